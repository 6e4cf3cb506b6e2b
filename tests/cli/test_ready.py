"""--static, --opset and cut, judged by onnx's checker and onnxruntime."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import oracle
import pytest

from graphedit.graph.build import respell
from graphedit.graph.io.files import load
from graphedit.graph.ir.assemble import assemble
from graphedit.graph.manual_edits.conversions import MakeStatic, SetOpset
from graphedit.graph.manual_edits.interface import SetInputShape
from graphedit.session.recipe import read_recipe, recipe_text, replay
from graphedit.session.session import Session

MODELS = Path(__file__).parents[1] / "models"
X = "float[2,4,5,6] x"


def text(opset, body, inputs=X, outputs="float[?,?,?,?] y", weights="", functions=""):
    header = f'<ir_version: 8, opset_import: ["": {opset}, "my": 1, "com.microsoft": 1]>'
    weights = weights and f"<{weights}>"
    return onnx.parser.parse_model(f"{header} g ({inputs}) => ({outputs}) {weights} {{ {body} }} {functions}")


def function(opset, definition):
    return f'<domain: "my", opset_import: ["": {opset}, "my": 1]> {definition}'


def converted(model, worker, *wishes, sizes=None):
    """Valid, the same in onnxruntime, checked, and gone after an undo."""
    session = Session(load(model), worker=worker)
    original = assemble(session.model)
    steps = [session.edit_by_hand(wish) for wish in wishes]
    session.save(out := model.parent / "out.onnx")
    assert all(step.verdict.passed for step in steps), [step.verdict for step in steps]
    before, after = onnx.load(model), onnx.load(out)
    onnx.checker.check_model(after, full_check=True)
    feed = oracle.random_feed(after, sizes or {})
    for wanted, got in zip(oracle.runner(before)(feed), oracle.runner(after)(feed), strict=True):
        np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-5)
    result = assemble(session.model)
    session.history.jump(0)
    assert assemble(session.model) == original
    session.history.jump(len(steps))
    assert assemble(session.model) == result
    return after


@pytest.fixture
def saved(tmp_path):
    def saved(model):
        onnx.save(onnx.load(model) if isinstance(model, Path) else model, path := tmp_path / "in.onnx")
        return path

    return saved


def opset(model):
    return next(each.version for each in model.opset_import if not each.domain)


def dims(info):
    return [dim.dim_value for dim in info.type.tensor_type.shape.dim]


SQUEEZE = function(
    11, "Thin <axes> (a) => (b) { t = Unsqueeze <axes: ints = @axes> (a)  b = Squeeze <axes = [0]> (t) }"
)
BRANCHES = """y = If (c) <
    then_branch = a () => (float[?,?,?,?] p) { p = Softmax <axis = 1> (x) },
    else_branch = b () => (float[?,?,?,?] q) { q = ReduceSum <axes = [1]> (x) }>"""
SPELLINGS = {
    "softmax over several axes": (text(11, "y = Softmax <axis = 1> (x)"), 13),
    "softmax over an inner axis": (text(13, "y = Softmax <axis = 1> (x)"), 11),
    "resize, which moved its corners": (
        text(10, 'y = Resize <mode = "linear"> (x, s)', weights="float[4] s = {1,1,2,2}"),
        17,
    ),
    "nearest, shrinking": (text(10, "y = Resize (x, s)", weights="float[4] s = {1,1,0.6,0.7}"), 13),
    "nearest, growing": (text(10, "y = Resize (x, s)", weights="float[4] s = {1,1,1.5,1.7}"), 11),
    "nearest, both ways": (text(10, "y = Resize (x, s)", weights="float[4] s = {1,1,0.6,1.5}"), 19),
    "nearest, by computed scales": (
        text(10, "n = Neg (s)  y = Resize (x, n)", X + ", float[4] s", weights="float[4] s = {-1,-1,-0.6,-1.5}"),
        13,
    ),
    "a mask that nothing reads": (text(9, "y, mask = Dropout <ratio = 0.5> (x)"), 13),
    "dropout outside training": (text(13, "y, mask = Dropout (x, r, t)", weights="float r = {0.5}, bool t = {0}"), 9),
    "negative axes": (
        text(11, "u = Unsqueeze <axes = [-1, 0]> (x)  s = Squeeze <axes = [-1, 0]> (u)  y = Concat <axis = -3> (s, x)"),
        9,
    ),
    "negative axes as an input": (
        text(13, "y = Slice (x, b, e, a)", weights="int64[1] b = {1}, int64[1] e = {3}, int64[1] a = {-2}"),
        10,
    ),
    "resize without a roi": (text(13, 'y = Resize (x, "", s)', weights="float[4] s = {1,1,2,2}"), 11),
    "upsample": (text(9, "y = Upsample (x, s)", weights="float[4] s = {1,1,2,2}"), 13),
    "clip's bounds": (text(9, "y = Clip <min = 0.0> (x)"), 13),
    "pad's fill": (text(13, "y = Pad (x, p, v)", weights="int64[8] p = {0,0,1,1,0,0,1,1}, float v = {2}"), 9),
    "axes as an attribute": (text(18, "a = Constant <value_ints = [1]> ()  y = ReduceMean (x, a)"), 11),
    "a count of parts": (text(13, "y, z = Split <axis = 1> (x)"), 18),
    "a shorter last part": (text(18, "z, y = Split <axis = 2, num_outputs = 2> (x)"), 11),
    "part of a shape": (text(17, "s = Shape <start = 1> (x)  y = Expand (x, s)"), 13),
    "allowzero": (text(17, "y = Reshape <allowzero = 1> (x, s)", weights="int64[4] s = {1,2,3,-1}"), 13),
    "an op that is new": (text(14, "y = HardSwish (x)"), 11),
    "layer norm": (text(17, "y = LayerNormalization (x, s)", weights="float[6] s = {1,2,3,4,5,6}"), 13),
    "layer norm over two axes": (
        text(17, "y, mean, scale = LayerNormalization <axis = 2> (x, s, s)", weights="float[6] s = {1,2,3,4,5,6}"),
        9,
    ),
    "layer norm over many cells": (
        text(17, "y = LayerNormalization <axis = 1> (x, s)", weights="float[6] s = {1,2,3,4,5,6}"),
        13,
    ),
    "a reduction that has axes": (
        text(18, "y = ReduceMean <noop_with_empty_axes = 1> (x, a)", weights="int64[1] a = {1}"),
        13,
    ),
    "an axis with one scale": (
        text(
            13, "q = QuantizeLinear <axis = 0> (x, s)  y = DequantizeLinear <axis = 0> (q, s)", weights="float s = {2}"
        ),
        11,
    ),
    "a contrib op": (text(11, "g = com.microsoft.Gelu (x)  y = ReduceSum <axes = [1]> (g)"), 17),
    "bodies": (text(11, BRANCHES, X + ", bool c"), 18),
    "a function": (
        text(11, "y = my.Sum (x)", functions=function(11, "Sum (a) => (b) { b = ReduceSum <axes = [1]> (a) }")),
        13,
    ),
    "a caller's attribute": (text(11, "y = my.Thin <axes = [0]> (x)", functions=SQUEEZE), 13),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_an_op_computes_the_same_at_another_opset(name, saved, worker):
    model, version = SPELLINGS[name]
    result = converted(saved(model), worker, SetOpset(str(version)))
    assert opset(result) == version
    assert len(result.functions) == (name == "a function")


@pytest.mark.parametrize("versions", [(11, 19), (10, 13)])
def test_our_own_functions_follow_the_opset(versions, saved, worker, tmp_path):
    model = text(
        13,
        'p = Pad <mode = "edge"> (x, a)  y = Conv (p, w)',
        weights="int64[8] a = {0,0,1,1,0,0,1,1}, float[1,4,1,1] w = {1,2,3,4}",
    )
    session = Session(load(saved(model)), worker=worker)
    session.apply_all(next(rule for rule in session.rules if rule.name == "fuse-pad-mode"))
    session.save(fused := tmp_path / "fused.onnx")
    result = converted(fused, worker, *(SetOpset(str(version)) for version in versions))
    assert [node.op_type for node in result.graph.node] == ["PaddedConv"]


def test_external_data_stays_external(cli, tmp_path):
    model = MODELS / "torchdynamo_resnext_external_data.onnx"
    out = tmp_path / "out.onnx"
    assert cli("apply", model, "--opset", 13, "--strict", "-o", out)[0] == 0
    assert (tmp_path / "out.onnx.data").exists()
    oracle.assert_equivalent(onnx.load(model), onnx.load(out))


def test_a_newer_opset_brings_its_ir_version(saved, worker):
    assert converted(saved(text(13, "y = Relu (x)")), worker, SetOpset("21")).ir_version == 10


@pytest.mark.parametrize(
    ("model", "version", "cause"),
    [
        (text(13, "y = ReduceSum (x, a)", X + ", int64[1] a"), 11, "only known at run time"),
        (text(19, 'y = Pad <mode = "wrap"> (x, p)', weights="int64[8] p = {0,0,1,1,0,0,1,1}"), 17, "no mode wrap"),
        (text(9, "d, mask = Dropout (x)  y = Mul (d, mask)"), 13, "its mask is read"),
        (text(11, "u = my.Unknown (x)  y = ReduceSum <axes = [-1]> (u)"), 10, "no negative axes"),
        (text(28, "y = Mod (x, x)"), 13, "no remainder of floats"),
        (text(13, "q = QuantizeLinear (x, s)  y = Cast <to = 1> (q)", X + ", float[4] s"), 11, "for each channel"),
        (text(14, "y = Trilu (x)"), 13, "no such op"),
        (text(14, "y = Add (x, x)", "int8[1,1,1,2] x", "int8[1,1,1,2] y"), 13, "int8"),
        (text(13, "y = Relu (x)"), 99, "give one from 7"),
    ],
)
def test_what_an_opset_cannot_say_is_refused(model, version, cause, cli, saved, tmp_path):
    code, _, error = cli("apply", saved(model), "--opset", version, "-o", tmp_path / "out.onnx")
    assert (code, cause in error, (tmp_path / "out.onnx").exists()) == (2, True, False)


@pytest.mark.parametrize("ending", ["y = Relu (s)", "y = my.Unknown (s)"])
def test_a_wrong_conversion_is_caught_even_where_the_model_cannot_run(ending, cli, saved, tmp_path, monkeypatch):
    monkeypatch.delitem(respell._SPECIAL, "Softmax")  # onnx's converter keeps the axis, which then means more
    model = saved(text(13, f"s = Softmax <axis = 1> (x)  {ending}"))
    code, _, error = cli("apply", model, "--opset", 11, "-o", tmp_path / "out.onnx")
    assert (code, "differs: at s," in error, (tmp_path / "out.onnx").exists()) == (1, True, False)


@pytest.mark.parametrize("draw", ["RandomNormalLike (x)", "RandomUniform <shape = [6]> ()"])
@pytest.mark.parametrize("version", [17, 22])
def test_a_random_op_is_converted_only_where_onnxruntime_still_runs_it(draw, version, cli, saved, tmp_path):
    body = f"r = {draw}  y = Add (x, r)"
    try:
        runs = bool(oracle.runner(text(version, body)))
    except Exception:
        runs = False
    code, *_ = cli("apply", saved(text(13, body)), "--opset", version, "-o", tmp_path / "out.onnx")
    assert (code == 0) == runs


FLAT = "Flat (a) => (b) { s = Shape (a)  n = ReduceProd (s)  b = Reshape (a, n) }"
SQUEEZE_IF_ONE = """s = Shape (x)  n = Gather (s, zero)  c = Equal (n, one)
t = If (c) <
    then_branch = a () => (float[] p) { p = Neg (x) },
    else_branch = b () => (float[] q) { m = Shape (x)  k = ReduceProd (m)  q = Reshape (x, k) }>
u = Shape (t)  y = Expand (t, u)"""
TORCH_SQUEEZE = """s = Shape (x)  n = Gather (s, zero)  c = Equal (n, one)
t = If (c) <
    then_branch = a () => (float[] p) { axes = Constant <value_ints = [0]> ()  p = Squeeze (x, axes) },
    else_branch = b () => (float[] q) { q = Identity (x) }>
y = Relu (t)"""
DYNAMIC = {
    "a branch that does not fit the sizes": text(
        13, TORCH_SQUEEZE, "float[n,4] x", "float[m,4] y", "int64 zero = {0}, int64 one = {1}"
    ),
    "a function at two sizes": text(
        13,
        "a = my.Flat (x)  z = Concat <axis = 0> (x, x)  b = my.Flat (z)  y = Concat <axis = 0> (a, b)",
        "float[n,4] x",
        "float[m] y",
        functions=function(13, FLAT),
    ),
    "an If on a size": text(13, SQUEEZE_IF_ONE, "float[n,4] x", "float[m] y", "int64 zero = {0}, int64 one = {1}"),
}


@pytest.mark.parametrize("name", DYNAMIC)
def test_static_leaves_no_shape(name, saved, worker):
    result = converted(saved(DYNAMIC[name]), worker, MakeStatic("x=3,4"))
    assert not oracle.nodes(result, "Shape", "If")
    assert dims(result.graph.input[0]) == [3, 4]
    assert all(dims(result.graph.output[0]))


@pytest.mark.parametrize("rows", [1, 3])
def test_set_input_drops_only_a_branch_that_no_longer_fits(rows, saved, worker, tmp_path):
    model = text(13, TORCH_SQUEEZE, "float[n,4] x", "float[] y", "int64 zero = {0}, int64 one = {1}")
    session = Session(load(saved(model)), worker=worker)
    original = assemble(session.model)
    session.edit_by_hand(SetInputShape("x", f"{rows}, 4"))
    onnx.checker.check_model(result := assemble(session.model), full_check=True)
    feed = oracle.random_feed(result, {})
    np.testing.assert_array_equal(oracle.runner(result)(feed)[0], oracle.runner(model)(feed)[0])
    assert len(oracle.nodes(result, "If")) == (rows == 1)
    session.history.jump(0)
    assert assemble(session.model) == original


def test_an_old_opset_has_no_constant_node_for_integers(saved, worker):
    model = text(8, "s = Shape (x)  y = Relu (x)", "float[n,4] x", "float[n,4] y, int64[2] s")
    assert not oracle.nodes(converted(saved(model), worker, MakeStatic("x=3,4")), "Shape", "Constant")


def test_one_command_and_verify_in_either_order(cli, tmp_path):
    model, out = MODELS / "torchjit_pad_same_dynhw.onnx", tmp_path / "out.onnx"
    [x] = oracle.inputs(onnx.load(model))
    shape = f"{x.name}=1,{dims(x)[1]},21,30"
    code, printed, _ = cli(
        "apply", model, "-p", "tidy", "--shape", shape, "--static", "--opset", 18, "-o", out, "--json"
    )
    steps = json.loads(printed)["steps"]
    assert code == 0
    assert {"static", "opset"} <= {step["pass"] for step in steps}
    assert {step["verdict"] for step in steps} <= {"identical", "within tolerance"}
    assert (oracle.nodes(onnx.load(out), "Shape"), opset(onnx.load(out))) == ([], 18)
    assert cli("verify", model, out)[0] == cli("verify", out, model)[0] == 0


def test_static_says_what_it_lacks_and_what_it_leaves(cli, saved, tmp_path):
    model = saved(text(13, "i = NonZero (x)  y = Shape (i)", "float[n] x", "int64[2] y"))
    code, _, error = cli("apply", model, "--static", "-o", tmp_path / "out.onnx")
    assert (code, "needs the sizes of x" in error) == (2, True)
    code, _, error = cli("apply", model, "--static", "--shape", "x=9", "-o", tmp_path / "out.onnx")
    assert (code, "leaves 1 Shape node: y" in error) == (0, True)


def test_both_replay_from_a_recipe(saved, worker, tmp_path):
    first, second = (Session(load(saved(DYNAMIC["an If on a size"])), worker=worker) for _ in range(2))
    first.edit_by_hand(MakeStatic("x=3,4"))
    first.edit_by_hand(SetOpset("18"))
    (recipe := tmp_path / "ready.toml").write_text(recipe_text(first.history.applied, tmp_path))
    replay(second, read_recipe(recipe))
    assert assemble(second.model) == assemble(first.model)


def test_fix_judges_the_file_that_it_writes(cli, saved, tmp_path):
    model = saved(text(13, "y = Conv (x, w)", "float[1,4,h,v] x", weights="float[1,4,1,1] w = {1,2,3,4}"))
    fix = ("fix", model, "--target", "tensorrt-dla", "--shape", "x=1,4,8,8", "-o", out := tmp_path / "out.onnx")
    lint = ("lint", out, "--target", "tensorrt-dla")
    assert cli(*fix)[0] == cli(*lint)[0] == 1
    assert cli(*fix, "--static", "--opset", 17)[0] == cli(*lint)[0] == 0


def test_cut_takes_tensors_or_nodes(cli, saved, tmp_path):
    model = text(13, "a = Neg (x)  [middle] b = Relu (a)  c = Exp (b)  y = Abs (c)", "float[n,4] x", "float[n,4] y")
    cut = ("cut", saved(model), "-o", out := tmp_path / "out.onnx")
    assert cli(*cut, "--inputs", "a", "--outputs", "middle,c", "--shape", "x=2,4", "--static")[0] == 0
    part = onnx.load(out)
    assert [node.op_type for node in part.graph.node] == ["Relu", "Exp"]
    assert ([each.name for each in part.graph.output], dims(part.graph.input[0])) == (["b", "c"], [2, 4])
    assert cli(*cut)[0] == cli(*cut, "--outputs", "nowhere")[0] == 2

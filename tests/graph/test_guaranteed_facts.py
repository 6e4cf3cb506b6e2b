"""Models whose declarations or corners once led to a wrong file. Each is judged with its declared shapes erased."""

from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest
from oracle import census, graphs, runner

from graphedit.graph.analysis.declared import believing
from graphedit.graph.analysis.facts import Facts
from graphedit.graph.analysis.sizes import shape_text
from graphedit.graph.errors import UserError
from graphedit.graph.ir.assemble import assemble
from graphedit.graph.ir.model import Model
from graphedit.graph.ir.parts import Tensor
from graphedit.graph.manual_edits.base import scope_name
from graphedit.graph.manual_edits.interface import SetInputShape
from graphedit.graph.manual_edits.nodes import SetAttribute
from graphedit.passes.catalogue import TIDY
from graphedit.session.recipe import read_recipe, replay
from graphedit.session.session import Session

FAULTS = Path(__file__).parent / "faults"


def parsed(text, opset=18):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}, "com.microsoft": 1, "acme": 1]>{text}')


def shapes(proto, *names, facts=Facts):
    model = Model(proto)
    known = facts(model)
    return [shape_text(known[Tensor(model.main, name)].shape) for name in names]


def tidied(proto):
    session = Session(Model(proto), verify=False)
    for rule in [*TIDY] * 2:
        session.apply_all(rule)
    return assemble(session.model)


def assert_computes_the_same(before, after, magnitude=1):
    onnx.checker.check_model(after, full_check=True)
    free = onnx.ModelProto.FromString(before.SerializeToString())
    names = [output.name for output in after.graph.output]
    for graph in graphs(free):
        del graph.value_info[:]
        for dim in (dim for each in (*graph.input, *graph.output) for dim in each.type.tensor_type.shape.dim):
            dim.Clear()
    del free.graph.output[:]
    free.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names))
    random = np.random.default_rng(0)
    for size in 2, 7:
        feed = {}
        for each in after.graph.input:
            tensor = each.type.tensor_type
            dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
            cells = random.uniform(-1, 1, [dim.dim_value or size for dim in tensor.shape.dim])
            feed[each.name] = np.asarray(abs(cells) * 100 if dtype.kind in "iu" else cells * magnitude).astype(dtype)
        for wanted, got in zip(runner(free)(feed), runner(after)(feed), strict=True):
            np.testing.assert_allclose(
                got, wanted, atol=2e-3 * np.abs(wanted.astype(float)).max(initial=0), strict=True
            )


@pytest.mark.parametrize("path", sorted(FAULTS.glob("*.onnx")), ids=lambda path: path.stem)
def test_its_recipe_or_tidy_keeps_what_it_computes(path):
    before = onnx.load(path)
    if (recipe := path.with_suffix(".toml")).exists():
        session = Session(Model(onnx.load(path)), verify=False)
        replay(session, read_recipe(recipe))
        after = assemble(session.model)
    else:
        after = tidied(onnx.load(path))
    assert_computes_the_same(before, after, 32768 if "half" in path.name else 1)


@pytest.mark.parametrize(
    ("name", "left"),
    [
        ("if_constant_condition", {"Squeeze", "Relu", "Sigmoid"}),
        ("reshape_round_trip", {"Relu", "Sigmoid"}),
        *((path.stem, {"Add", "Mul"}) for path in sorted(FAULTS.glob("fold_*"))),
    ],
)
def test_what_tidy_leaves(name, left):
    assert set(census(tidied(onnx.load(FAULTS / f"{name}.onnx")))) <= left


def test_hardmax_before_opset_13_takes_all_axes_from_its_own_as_one():
    text = "g (float[1,2,2] x) => (float[1,2,2] y) <float[1,2,2] c = {1,4,3,2}> { h = Hardmax(c)  y = Add(x, h) }"
    (weight,) = tidied(parsed(text, opset=11)).graph.initializer
    assert onnx.numpy_helper.to_array(weight).ravel().tolist() == [0, 1, 0, 0]


def loop(step, trips="three", condition='""'):
    """Its body declares that the value keeps its shape."""
    return f"""g (float[N,4] x, int64 count, bool go) => (float[?,?] y, float[?,?,?] rows) <int64 three = {{3}}> {{
        y, rows = Loop({trips}, {condition}, x) <
            body = body (int64 i, bool c, float[2,4] v) => (bool d, float[2,4] w, float[?,?] r) {{
            d = Identity(c)  w = {step}  r = Relu(x)
        }}>
    }}"""


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (loop("Add(v, x)"), ["N×4", "3×N×4"]),
        (loop("Concat<axis=0>(v, x)"), ["n₁×4", "3×N×4"]),
        (loop("Transpose(v)"), ["n₁×n₂", "3×N×4"]),
        (loop("Add(v, x)", trips="count"), ["N×4", "n₁×n₂×n₃"]),
        (loop("Add(v, x)", condition="go"), ["N×4", "n₁×n₂×n₃"]),
    ],
)
def test_a_loop_keeps_only_the_sizes_that_every_round_keeps(text, wanted):
    assert shapes(parsed(text), "y", "rows") == wanted


def test_facts_around_a_loop_follow_an_edit_in_its_body_and_the_undo():
    session = Session(Model(parsed(loop("Transpose<perm=[0,1]>(v)"))), verify=False)
    (body,) = session.model.main.producers["y"].bodies
    watched = [Tensor(body, "v"), Tensor(session.model.main, "y")]

    def known():
        return [session.facts[tensor].shape for tensor in watched]

    before = known()
    session.edit_by_hand(SetAttribute("w", "perm", "1, 0", inside=scope_name(body)))
    assert known() == [Facts(session.model)[tensor].shape for tensor in watched]
    assert (shape_text(before[1]), shape_text(known()[1])) == ("N×4", "n₁×n₂")
    session.undo()
    assert known() == before


SCAN = """g (float[2,3] state, float[2,5,3] x) => (float[2,3] last, float[2,3,5] rows) {
    last, rows = Scan(state, x) <num_scan_inputs = 1, scan_input_axes = [1], scan_output_axes = [2],
        body = body (float[2,3] s, float[2,3] row) => (float[2,3] t, float[2,3] r) { t = Add(s, row)  r = Relu(t) }>
}"""

IF = """g (float[N,4] x, bool c) => (float[N,8] y) {
    y = If(c) <then_branch = a () => (float[N,8] p) { p = Concat<axis=1>(x, x) },
               else_branch = b () => (float[N,8] q) { q = Relu(x) }>
}"""


def test_a_scan_stacks_along_its_own_axes():
    assert shapes(parsed(SCAN), "last", "rows") == ["2×3", "2×3×5"]


def test_an_if_has_what_its_branches_agree_on_whatever_they_declare():
    assert shapes(parsed(IF), "y") == ["N×n₁"]


def test_behind_an_unknown_op_the_declared_shape_is_shown_but_not_believed():
    text = """g (float[1,4] x) => (int64[2] y) <float[1,4] q> { q = acme.Grow(x)  y = Shape(q) }"""
    assert shapes(parsed(text), "q") == [""]
    assert shapes(parsed(text), "q", facts=lambda model: believing(Facts(model))) == ["1×4"]
    assert census(tidied(parsed(text)))["Shape"] == 1


def resized(text, name, shape):
    session = Session(Model(parsed(text)), verify=False)
    session.edit_by_hand(SetInputShape(name, shape))
    return assemble(session.model)


def test_set_input_reaches_into_a_body_and_moves_the_state_along():
    after = resized(SCAN, "x", "4,6,3")
    assert shapes(after, "state", "rows") == ["4×3", "4×3×6"]
    assert_computes_the_same(parsed(SCAN), after)


def test_only_the_inputs_that_have_to_follow_do():
    text = """g (float[1,8] a, float[1,8] b, float[1,8] c) => (float[1,8] y, float[1,8] z) {
        y = Sub(a, b)  z = Relu(c)
    }"""
    assert shapes(resized(text, "a", "1,5"), "a", "b", "c") == ["1×5", "1×5", "1×8"]


def test_a_size_that_a_weight_fixes_is_refused():
    text = "g (float[1,2] a) => (float[1,2] y) <float[2] w = {1,2}> { y = Sub(a, w) }"
    with pytest.raises(UserError, match="would make y invalid"):
        resized(text, "a", "1,5")


def test_an_if_in_the_taken_branch_stays_and_keeps_what_it_captures():
    text = """g (float[2] x, bool c) => (float[2] y, float[2] z) <bool yes = {1}> {
        y, z = If(yes) <
            then_branch = a () => (float[2] p, float[2] same) <float[2] k = {1,2}> {
                m = Mul(x, k)  same = Identity(x)
                p = If(c) <then_branch = t () => (float[2] u) { u = Neg(m) },
                           else_branch = e () => (float[2] v) { v = Abs(m) }>
            },
            else_branch = b () => (float[2] q, float[2] r) { q = Relu(x)  r = Exp(x) }>
    }"""
    after = tidied(parsed(text))
    assert (census(after)["If"], census(after)["Exp"]) == (1, 0)
    assert_computes_the_same(parsed(text), after)


def reshaped(cells, attributes=""):
    return parsed(f"""g (float[A,B,6] x) => (float[?,?,?] y)
    <int64[1] two = {{2}}, int64[1] three = {{3}}, int64[1] rest = {{-1}}> {{
        a = Shape<end=1>(x)  b = Shape<start=1, end=2>(x)  both = Mul(a, b)  twice = Mul(b, two)
        shape = Concat<axis=0>({cells})  y = Reshape{attributes}(x, shape)
    }}""")


@pytest.mark.parametrize(
    ("cells", "attributes", "stored"),
    [
        ("a, rest, three", "", [0, -1, 3]),
        ("both, two, three", "", [-1, 2, 3]),
        ("a, twice, three", "", None),  # an empty batch would leave the −1 open
        ("b, a, rest", "", None),
        ("a, rest, three", "<allowzero=1>", None),
    ],
)
def test_a_computed_shape_is_stored_where_0_and_minus_1_say_the_same(cells, attributes, stored):
    after = tidied(reshaped(cells, attributes))
    weights = {weight.name: onnx.numpy_helper.to_array(weight).tolist() for weight in after.graph.initializer}
    assert weights.get(after.graph.node[-1].input[1]) == stored
    assert_computes_the_same(reshaped(cells, attributes), after)

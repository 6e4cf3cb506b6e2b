import numpy as np
import onnx
import pytest
from onnx import TensorProto
from oracle import census

from graphedit.graph.ir.model import Model
from graphedit.graph.manual_edits.nodes import Reconnect
from graphedit.passes.catalogue import fold_constants
from graphedit.session.session import Session
from tests.passes.lowered import plain
from tests.passes.sketch import END, Sketch, matches, refusal, seeds

NO_OPS = {
    "Identity": ([], {}),
    "Dropout": ([], {}),
    "Cast": ([], {"to": TensorProto.FLOAT}),
    "Concat": ([], {"axis": 1}),
    "Reshape": ([[0, 4, -1]], {}),
    "Expand": ([[1, 4, 1]], {}),
    "Transpose": ([], {"perm": [0, 1, 2]}),
    "Pad": ([], {"pads": [0] * 6}),
    "Slice": ([], {"starts": [0], "ends": [END], "axes": [2]}),
    "Mul": ([np.ones((4, 1), np.float32)], {}),
    "Sub": ([np.float32(0)], {}),
}

LOOKALIKES = [
    ("Slice", [], {"starts": [-1], "ends": [-END], "axes": [2], "steps": [-1]}),
    ("Transpose", [], {"perm": [0, 2, 1]}),
    ("Pad", [], {"pads": [0, 0, 1, 0, 0, -1]}),
    ("Mul", [np.ones((2, 1, 1), np.float32)], {}),
    ("Dropout", [np.float32(0.5), np.array(True)], {}),
    ("Cast", [], {"to": TensorProto.FLOAT16}),
]


@seeds(25)
def test_only_the_work_on_data_remains(seed, rewrite):
    net = Sketch(seed, form="float", least_opset=9)
    x = net.add("Relu", net.data([2, 4, net.symbolic("time", 6)]))
    for op in net.shuffled(NO_OPS)[:4]:
        x = net.add(op, x, *NO_OPS[op][0], **NO_OPS[op][1])
    weight = net.add("Transpose", net.add("Mul", net.noise(4, 3, 3), net.add("Exp", net.noise(3, 1))), perm=[1, 0, 2])
    y = net.add("Conv", x, weight)
    shape = net.vector([net.compute("Mul", net.size(y, 0), net.size(y, 1)), -1])
    model = net.packaged(net.add("Reshape", y, shape))
    left = set(census(rewrite(fold_constants, model, **net.runs()).model))
    assert left - {"Constant", "If", "Loop", "Block"} <= {"Relu", "Conv", "Reshape"} | (
        {"Identity", "Neg"} if census(model)["Loop"] else set()
    )


@pytest.mark.parametrize(("op", "operands", "settings"), LOOKALIKES)
def test_an_op_that_keeps_the_shape_may_still_do_something(op, operands, settings):
    net, x = plain(sizes=[4])
    assert matches(fold_constants, net.finish(net.add("Neg", net.add(op, x, *operands, **settings)))) == []


def test_outputs_keep_their_names(rewrite):
    net, x = plain()
    outputs = net.add("Identity", net.add("Relu", x)), net.add("Identity", x), net.add("Neg", net.noise(3))
    assert census(rewrite(fold_constants, net.finish(*outputs)).model) == {"Relu": 1, "Identity": 1, "Constant": 1}


def test_what_is_random_or_may_be_overridden_is_no_constant():
    net, x = plain(sizes=[4])
    default = net.add("Neg", net.weight(net.input("default", [4]), 4))
    assert (
        matches(fold_constants, net.model(net.add("Sum", x, default, net.add("RandomNormalLike", net.noise(4))))) == []
    )


def test_rounding_is_folded_and_dequantizing_is_not(rewrite):
    net, x = plain()
    grid = np.float32(0.02), np.int8(0)
    weight = net.add("DequantizeLinear", net.add("QuantizeLinear", net.noise(4, 4, 3, 3), *grid), *grid)
    result = rewrite(fold_constants, net.finish(net.add("Conv", x, weight)))
    assert census(result.model) == {"DequantizeLinear": 1, "Conv": 1}
    assert result.refusals == ["it would store a quantized weight as floats"]


@pytest.mark.parametrize("way", ["widened", "repeated", "shared"])
def test_the_file_does_not_grow(way):
    net, x = plain(sizes=[40, 40])
    if way == "widened":
        constant = net.add("Cast", net.noise(40, 40).astype(np.float16), to=TensorProto.FLOAT)
    elif way == "repeated":
        constant = net.add("Expand", net.noise(40), [40, 40])
    else:
        x = net.add("Add", x, net.weight("tied", 40, 40))
        constant = net.add("Transpose", "tied")
    assert refusal(fold_constants, net.finish(net.add("Add", x, constant))).startswith("it would grow by")


@pytest.mark.parametrize(("opset", "refusals"), [(8, ["the opset is 8"]), (9, [])])
def test_a_branch_is_taken_only_where_its_weights_can_be_constants(opset, refusals, rewrite):
    model = onnx.parser.parse_model(f"""<ir_version: 4, opset_import: ["" : {opset}]>
        net (float[2,3] x) => (float[3,2] y) <bool yes = {{1}}> {{
            y = If (yes) <
                then_branch = a () => (float[3,2] p) <int64[2] shape = {{3, 2}}> {{ p = Reshape (x, shape) }},
                else_branch = b () => (float[3,2] q) {{ q = Transpose (x) }}
            >
        }}""")
    result = rewrite(fold_constants, model)
    assert (result.refusals, census(result.model)["If"]) == (refusals, len(refusals))


def test_an_edit_in_the_branch_lifts_the_refusal_at_its_if():
    model = onnx.parser.parse_model("""<ir_version: 4, opset_import: ["" : 8]>
        net (float[2,3] x) => (float[3,2] y) <bool yes = {1}, int64[2] outer = {3, 2}> {
            y = If (yes) <
                then_branch = a () => (float[3,2] p) <int64[2] inner = {3, 2}> { p = Reshape (x, inner) },
                else_branch = b () => (float[3,2] q) { q = Reshape (x, outer) }
            >
        }""")
    session = Session(Model(model), [fold_constants], verify=False)
    assert [match.reason for match in session.matches(fold_constants)] == ["the opset is 8"]
    session.edit_by_hand(Reconnect("p", "1", "outer", inside="If.then_branch"))
    assert [match.status for match in session.matches(fold_constants)] == ["match"]

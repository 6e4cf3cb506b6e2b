import numpy as np
import onnx
import pytest
from oracle import random_feed, runner
from shelf import MODELS

from graphedit.graph.analysis.facts import Facts
from graphedit.graph.analysis.sizes import Source
from graphedit.graph.analysis.what_if import Probe
from graphedit.graph.errors import Undecided
from graphedit.graph.ir.model import Model
from graphedit.graph.ir.parts import Tensor
from graphedit.samples.net import Net


@pytest.mark.parametrize("path", sorted(MODELS.glob("*.onnx")), ids=lambda path: path.stem)
def test_shapes_and_values_are_those_of_a_real_run(path):
    proto = onnx.load(path)
    model = Model(proto)
    facts = Facts(model)
    inputs = {entry.name: facts[Tensor(model.main, entry.name)] for entry in model.inputs()}
    sizes = {origin: 13 + 3 * axis for fact in inputs.values() for axis, origin in enumerate(fact.origins)}
    probe, names = Probe(facts, sizes), list(model.main.producers)

    exposed = onnx.ModelProto.FromString(proto.SerializeToString())
    del exposed.graph.output[:]
    exposed.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names))
    for each in exposed.graph.input:
        for dim, size in zip(
            each.type.tensor_type.shape.dim,
            (inputs.get(each.name) and inputs[each.name].at(sizes).shape) or (),
            strict=False,
        ):
            dim.dim_value = size
    del exposed.graph.value_info[:]
    known = 0
    for name, real in zip(names, runner(exposed)(random_feed(exposed, {})), strict=True):
        fact = probe[Tensor(model.main, name)]
        known += fact.static is not None
        assert fact.static in (None, real.shape), name
        if fact.source == Source.CONSTANT:
            np.testing.assert_allclose(probe.constant(Tensor(model.main, name)), real, rtol=1e-5, err_msg=name)
    assert known >= 0.8 * len(names) or "loop" in path.name


def facts_of(net, output):
    model = Model(net.model(output))
    return Facts(model), lambda name: Tensor(model.main, name)


def test_a_shared_dimension_name_proves_nothing():
    net = Net()
    shapes = [net.op("Shape", f"{name}_shape", net.input(name, ["n"])) for name in "ab"]
    net.op("Sub", "same", shapes[0], shapes[0])
    facts, tensor = facts_of(net, net.op("Sub", "other", *shapes))
    assert facts.constant(tensor("same")).tolist() == [0]
    assert facts[tensor("other")].source == Source.SIZES


def test_random_ops_are_not_constants():
    net = Net()
    facts, tensor = facts_of(net, net.op("RandomNormalLike", "noise", net.weight("w", 3)))
    assert facts[tensor("noise")].source == Source.DATA


def test_a_stale_stored_shape_is_ignored():
    net = Net()
    net.graph.value_info.append(onnx.helper.make_tensor_value_info("relu", onnx.TensorProto.FLOAT, [9, 9]))
    facts, tensor = facts_of(net, net.op("Relu", "relu", net.input("x", [2, 3])))
    assert facts[tensor("relu")].shape == (2, 3)


def test_a_huge_declared_constant_is_not_evaluated():
    net = Net()
    huge = net.op("ConstantOfShape", "huge", net.constant("shape", np.array([1 << 20, 1 << 20])))
    facts, tensor = facts_of(net, net.op("ReduceSum", "sum", huge))
    with pytest.raises(Undecided, match="too large"):
        facts.constant(tensor("sum"))


def test_sizes_that_are_known_in_part_are_scaled_in_their_own_type():
    """10 × 0.7 is 7 in float32, and just under 7 in float64."""
    net = Net()
    sizes = net.op("Cast", "floats", net.op("Shape", "shape", net.input("x", ["n", 10])), to=onnx.TensorProto.FLOAT)
    scaled = net.op("Floor", "floor", net.op("Mul", "scaled", sizes, net.constant("by", np.float32(0.7))))
    whole = net.op("Cast", "whole", scaled, to=onnx.TensorProto.INT64)
    facts, tensor = facts_of(net, net.op("ConstantOfShape", "zeros", whole))
    assert facts[tensor("zeros")].shape[1] == 7


def test_the_broadcast_of_opset_6_along_an_axis_is_not_taken_for_numpys():
    net = Net(opset=6)
    square, column = net.constant("square", np.zeros((2, 2), "f")), net.constant("column", np.array([1, 2], "f"))
    proto = net.model(net.op("Add", "sum", square, column))
    proto.graph.node[0].attribute.extend(map(onnx.helper.make_attribute, ("broadcast", "axis"), (1, 0)))
    model = Model(proto)
    with pytest.raises(Undecided, match="opset 7"):
        Facts(model).constant(Tensor(model.main, "sum"))


@pytest.mark.parametrize(
    ("op", "disputed", "agreed"),
    [
        ("Resize", {"scales": np.float32([1, 1, 0.7])}, {"scales": np.float32([1, 1, 0.75])}),
        ("Slice", *({"starts": [9], "ends": [end], "axes": [2], "steps": [-1]} for end in (2**63 - 1, -(2**63)))),
        ("MaxPool", *({"kernel_shape": [size], "strides": [2], "ceil_mode": 1} for size in (1, 3))),
        ("MaxPool", *({"kernel_shape": [3], "dilations": [gap], "auto_pad": "SAME_UPPER"} for gap in (2, 1))),
    ],
)
def test_a_size_is_unknown_just_where_onnx_and_onnxruntime_disagree(op, disputed, agreed):
    def widths(settings):
        net = Net()
        proto = net.model(net.op(op, "y", net.input("x", [1, 1, 10]), **settings))
        model, (real,) = Model(proto), runner(proto)(random_feed(proto, {}))
        inferred = proto.graph.output[0].type.tensor_type.shape.dim[2].dim_value
        return Facts(model)[Tensor(model.main, "y")].shape[2], inferred, real.shape[2]

    ours, inferred, real = widths(disputed)
    assert (isinstance(ours, int), inferred == real) == (False, False)
    assert len(set(widths(agreed))) == 1

import numpy as np
import pytest
from onnx import TensorProto
from oracle import attribute, census, nodes

from graphedit.passes.catalogue import (
    depthwise_to_mul,
    dilation_to_kernel,
    fold_scale,
    fuse_pad,
    fuse_pad_mode,
    split_grouped,
    split_stride,
)
from tests.passes.pads import padded_input
from tests.passes.sketch import Geometry, Sketch, matches, onnx_pads, refusal, seeds

BORDER = onnx_pads([(1, 1), (1, 1)])


@seeds(40)
def test_a_copied_border_becomes_a_padding_mode(seed, rewrite):
    net = Sketch(seed)
    if net.holds_integers:
        net.opset = max(net.opset, 11)
    rank, mode = net.between(1, 3), net.pick("reflect", "edge", *["wrap"] * 2 * (net.opset >= 19))
    spatial = [net.several(2, 0, 3) for _ in range(rank)]
    x = padded_input(net, 4, spatial, mode, symbolic=net.chance(0.4))
    outputs = []
    for _ in range(net.between(1, 2)):
        settings = {"strides": net.several(rank, 1, 3), "dilations": net.several(rank, 1, 2)}
        settings |= net.pick({}, {"auto_pad": "VALID"}, {"pads": [0] * 2 * rank})
        outputs.append(net.convolve(x, 4, 6, Geometry(net.several(rank, 1, 3), settings), net.between(1, 2)))

    result = rewrite(fuse_pad_mode, net.packaged(*outputs), **net.runs())

    assert census(result.model)["Pad"] == 0, result.refusals
    calls = [node for node in nodes(result.model) if node.domain == "graphedit"]
    assert {attribute(call, "padding_mode") for call in calls} == {mode.encode()}
    assert matches(fuse_pad, result.model) + matches(fuse_pad_mode, result.model) == []


def reflected(pads=BORDER, form="float", opset=18, channels=2, **settings):
    net = Sketch(form=form, opset=opset)
    x = net.data([1, 2, "h", "w"])
    padded = net.padded(x, pads(net, x) if callable(pads) else pads, "reflect")
    return net.model(net.convolve(padded, channels, 2, Geometry([3, 3], settings)))


def padded_before_it_is_quantized():
    net = Sketch(form="qlinear", opset=10)
    padded = net.add("Pad", net.input("x", [1, 2, 8, 8]), pads=BORDER, mode="edge")
    return net.model(net.convolve(net.quantized(padded), 2, 2, Geometry([3, 3])))


def to_even(net, x):
    return net.vector(onnx_pads([(0, net.compute("Mod", net.size(x, 2), 2)), (0, 0)]))


REFUSALS = {
    "its own pads are up to 2": lambda: reflected(auto_pad="SAME_UPPER", dilations=[2, 1]),
    "it pads the channels": lambda: reflected([0, 1, 0, 0, 0, 0, 0, 0], channels=3),
    "the least amount is -1": lambda: reflected(onnx_pads([(1, -1), (1, 1)])),
    "the amounts follow the input's size": lambda: reflected(to_even),
    "the amounts are only known at run time": lambda: reflected(lambda net, _: net.input("p", [8], TensorProto.INT64)),
    "the opset is 10": padded_before_it_is_quantized,
}


@pytest.mark.parametrize("reason", REFUSALS)
def test_refusal(reason):
    assert refusal(fuse_pad_mode, REFUSALS[reason]()) == reason


def test_the_preview_says_who_gains():
    [match] = matches(fuse_pad_mode, reflected())
    assert any("Only a backend with its own kernel" in note.text for note in match.site.notes if note.topic == "gain")


def test_a_range_taken_over_the_border_is_that_of_the_input(rewrite):
    """DynamicQuantizeLinear sees no new value in a copied border, so it may run before the Pad."""
    net = Sketch(form="dynamic", opset=13)
    x = net.add("Mul", net.data([1, 2, 6, 6]), np.linspace(9, 1, 6, dtype=np.float32))
    result = rewrite(fuse_pad_mode, net.finish(net.convolve(net.padded(x, BORDER, "edge"), 2, 2, Geometry([3, 3]))))
    assert (result.steps, census(result.model)["DynamicQuantizeLinear"]) == (1, 1)


@pytest.mark.parametrize("opset", [11, 18])
@pytest.mark.parametrize(
    ("rule", "groups", "kernel", "left"),
    [
        (split_grouped, 2, 3, {"PaddedConv": 2, "Concat": 1}),
        (split_stride, 1, 3, {"PaddedConv": 1, "MaxPool": 1}),
        (dilation_to_kernel, 1, 2, {"PaddedConv": 1}),
        (fold_scale, 1, 3, {"PaddedConv": 1, "Mul": 0, "Add": 0}),
        (depthwise_to_mul, 4, 1, {"PaddedConv": 0, "Pad": 1, "Conv": 0}),
    ],
    ids=lambda value: getattr(value, "name", None),
)
def test_rules_match_a_conv_with_a_padding_mode(rule, groups, kernel, left, opset, rewrite):
    net = Sketch(form="float", opset=opset)
    padded = net.padded(net.data([1, 4, "h", "w"]), onnx_pads([(1, 2), (2, 0)]), "reflect")
    conv = net.convolve(padded, 4, 4, Geometry([kernel] * 2, {"strides": [2, 1], "dilations": [1, 2]}), groups)
    model = net.model(net.add("Add", net.add("Mul", conv, net.noise(4, 1, 1)), net.noise(4, 1, 1)))

    sizes = [{"h": 7, "w": 8}]
    result = rewrite(rule, rewrite(fuse_pad_mode, model, sizes).model, sizes)

    assert (result.steps > 0, result.refusals) == (True, [])
    assert {op: census(result.model)[op] for op in left} == left


def test_the_function_hides_its_amounts_from_the_shape_inference_of_old_runtimes(rewrite):
    [function] = rewrite(fuse_pad_mode, reflected(), [{"h": 6, "w": 6}]).model.functions
    assert [node.op_type for node in function.node] == ["Constant", "Identity", "Pad", "Conv"]

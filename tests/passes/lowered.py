"""A random model with one conv in it, for the passes that rebuild a conv."""

import pytest
from oracle import attribute, graphs, nodes

from tests.passes.sketch import Sketch

CONVS = ("Conv", "ConvTranspose", "FusedConv", "QLinearConv", "ConvInteger")


def one_conv(net, geometry, symbolic=0.3):
    """Of any groups, at static or run-time sizes. SAME with a stride has fixed pads only at static ones."""
    rank, groups = len(geometry.kernel), net.between(1, 3)
    channels, outputs = groups * net.between(1, 2), groups * net.between(1, 3)
    if geometry.settings.get("auto_pad", "").startswith("SAME") and not geometry.transposed:
        symbolic *= max(geometry.settings["strides"]) == 1
    sizes = [net.symbolic(f"s{axis}", 10) if net.chance(symbolic) else net.between(10, 12) for axis in range(rank)]
    x = net.data([net.symbolic("n", 1) if net.chance(0.3) else 2, channels, *sizes])
    return net.packaged(net.convolve(x, channels, outputs, geometry, groups))


def one_deconv(seed):
    net = Sketch(seed, form=("float", "qdq", "float", "half")[seed % 4])
    return net, one_conv(net, net.geometry(net.between(1, 3), transposed=True), symbolic=0.5)


def plain(channels=4, sizes=(6, 6), form="float", opset=18):
    net = Sketch(form=form, opset=opset)
    return net, net.data([1, channels, *(net.symbolic(s, 6) if isinstance(s, str) else s for s in sizes)])


def rearranged(result):
    """Now and then the dice put scales along an axis that cannot be kept. Those refusals have tests of their own."""
    if result.refusals and all("cannot follow" in reason for reason in result.refusals):
        pytest.skip(result.refusals[0])
    assert result.steps
    return result.model


def largest(model, name):
    """Of one attribute, over all convs."""
    return max(value for conv in nodes(model, *CONVS) for value in attribute(conv, name) or [0])


def assert_still_quantized(net, after):
    """No weight has become floats, and from opset 11 each Q/DQ conv still stands between its DQ and its Q."""

    def float_kernels(model):
        stored = [weight for graph in graphs(model) for weight in getattr(graph, "initializer", ())]
        stored += [attribute(node, "value") for node in nodes(model, "Constant")]
        return [tensor for tensor in stored if tensor and len(tensor.dims) > 2 and tensor.data_type == 1]

    if net.form in ("qdq", "qlinear", "integer", "dynamic"):
        assert not float_kernels(after)
    if net.form == "qdq" and net.opset >= 11:
        dequantized = {node.output[0] for node in nodes(after, "DequantizeLinear")}
        quantized = {node.input[0] for node in nodes(after, "QuantizeLinear")}
        assert all(conv.input[0] in dequantized and conv.output[0] in quantized for conv in nodes(after, *CONVS))


def normalised(net, x, channels):
    variance = net.random.uniform(0.5, 2, channels).astype(net.real)
    return net.add("BatchNormalization", x, *net.noise(3, channels), variance, epsilon=net.pick(None, 0.3))

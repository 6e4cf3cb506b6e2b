import numpy as np
import onnx
import pytest
from onnx import TensorProto
from oracle import census, direct_conv, nodes, random_feed, runner

from graphedit.passes.catalogue import depthwise_to_mul
from tests.passes.shown import explained, results
from tests.passes.sketch import Geometry, Sketch, matches, refusal, seeds


@seeds(75)
def test_a_one_tap_depthwise_conv_becomes_a_mul(seed, rewrite):
    net = Sketch(seed)
    rank, channels, multiplier = net.between(1, 3), net.between(1, 4), net.pick(1, 1, 2, 3)
    sizes = [net.symbolic(f"s{axis}", 3) if net.chance(0.3) else net.between(3, 6) for axis in range(rank)]
    x = net.data([net.symbolic("n", 1) if net.chance(0.3) else 2, channels, *sizes])
    geometry = net.geometry(rank, [1] * rank)
    model = net.packaged(net.convolve(x, channels, channels * multiplier, geometry, channels))

    result = rewrite(depthwise_to_mul, model, **net.runs())

    needs_steps = max(geometry.settings["strides"]) > 1
    pads_integers = net.holds_integers and any(geometry.settings.get("pads", []))
    if (needs_steps and net.opset < 10) or (pads_integers and net.opset < 11):
        assert set(result.refusals) == {f"the opset is {net.opset}"}
    else:
        assert not nodes(result.model, "Conv", "FusedConv", "QLinearConv", "ConvInteger"), result.refusals


def plain(form="float", opset=18):
    net = Sketch(form=form, opset=opset)
    return net, net.data([2, 3, 5, 6])


def test_with_a_multiplier_of_one_nothing_is_reshaped(rewrite):
    net, x = plain()
    result = rewrite(depthwise_to_mul, net.finish(net.conv("conv", x, 3, 3, (1, 1), group=3)))
    assert census(result.model) == {"Mul": 1, "Add": 1}


@pytest.mark.parametrize("multiplier", [1, 2])
def test_run_time_weights(multiplier, rewrite):
    net, x = plain()
    y = net.add("Conv", x, net.input("w", [3 * multiplier, 1, 1, 1]), net.input("b", [3 * multiplier]), group=3)
    assert rewrite(depthwise_to_mul, net.finish(y)).steps == 1


@pytest.mark.parametrize("opset", [9, 18])
@pytest.mark.parametrize(("activation", "numbers"), [("Relu", None), ("Sigmoid", None), ("HardSigmoid", [0.3, 0.4])])
def test_a_fused_sum_comes_before_the_activation(activation, numbers, opset, rewrite):
    net, x = plain(opset=opset)
    operands = (net.noise(3, 1, 1, 1), net.noise(3), net.input("z", [2, 3, 5, 6]))
    y = net.add("com.microsoft:FusedConv", x, *operands, group=3, activation=activation, activation_params=numbers)
    assert census(rewrite(depthwise_to_mul, net.finish(y)).model) == {"Mul": 1, "Add": 2, activation: 1}


def test_a_zero_point_for_each_channel_goes_with_its_weight(rewrite):
    """onnxruntime cannot run this ConvInteger, so numpy is the witness."""
    net, _ = plain()
    del net.graph.input[:]
    weight, zeros = net.random.integers(0, 256, (6, 1, 1, 1), np.uint8), net.random.integers(0, 256, 6, np.uint8)
    x = net.input("x", [2, 3, 5, 6], TensorProto.UINT8)
    y = net.add("ConvInteger", x, weight, np.uint8(7), zeros, group=3, pads=[1, 0, 0, 2], strides=[2, 1])

    def judge(before, after, *_):
        onnx.checker.check_model(after, full_check=True)
        feed = random_feed(before, {})
        centred = np.pad(feed[x].astype(int) - 7, [(0, 0), (0, 0), (1, 0), (0, 2)])
        wanted = direct_conv(centred, weight.astype(int) - zeros.reshape(6, 1, 1, 1), groups=3, strides=[2, 1])
        np.testing.assert_array_equal(runner(after)(feed)[0], wanted)

    assert rewrite(depthwise_to_mul, net.model(y), judge=judge).steps == 1


def grouped(form="float", opset=18, kernel=(1, 1), channels=3, **settings):
    net = Sketch(form=form, opset=opset)
    return net.model(net.convolve(net.data([1, channels, "h", "w"]), channels, 3, Geometry(kernel, settings), 3))


def with_weight(op, shape, **settings):
    net, x = plain()
    return net.model(net.add(op, x, net.input("w", shape), group=3, **settings))


REFUSALS = {
    "a group has 2 input channels": lambda: grouped(channels=6),
    "the kernel has 1×3 taps": lambda: grouped(kernel=(1, 3)),
    "the kernel has 2×2 taps": lambda: grouped(kernel=(2, 2), dilations=[2, 3]),
    "the opset is 9": lambda: grouped(opset=9, strides=[1, 2]),
    "the opset is 10": lambda: grouped("integer", 10, pads=[1, 0, 0, 0]),
    "it is Softsign": lambda: with_weight("com.microsoft:FusedConv", [3, 1, 1, 1], activation="Softsign"),
    "the number of channels is not known": lambda: with_weight("Conv", ["m", 1, 1, 1]),
    "with SAME and a stride this far above the kernel, onnxruntime and the spec disagree": lambda: grouped(
        auto_pad="SAME_UPPER", strides=[3, 3]
    ),
}


@pytest.mark.parametrize("reason", REFUSALS)
def test_refusal(reason):
    assert refusal(depthwise_to_mul, REFUSALS[reason]()) == reason


def test_an_ordinary_conv_is_not_even_a_near_miss():
    net, x = plain()
    assert matches(depthwise_to_mul, net.model(net.conv("conv", x, 3, 3, (1, 1)))) == []


@pytest.mark.parametrize(("form", "pads"), [("float", [0] * 4), ("float", [0, 0, 0, 1]), ("qlinear", [1, 0, 0, 0])])
def test_the_maths_gives_the_multiplier_and_the_sizes(form, pads):
    net, x = plain(form)
    model = net.finish(net.convolve(x, 3, 12, Geometry([1, 1], {"pads": pads, "strides": [2, 1]}), 3))
    maths, found = explained("depthwise-to-mul", model)
    assert found[:2] == ["a group has 1 input channel", "the kernel has 1×1 tap"]
    assert results(maths, "channels each", "H size", "W size") == [4, 3, 6 + pads[3]]
    assert ("channels border" in maths, "channels scale" in maths) == (any(pads), form == "qlinear")
    assert "x[c]·w[c·m + j]" in maths["channels output"]


@pytest.mark.parametrize(
    ("form", "opset", "settings"),
    [
        ("float", 10, {"strides": [1, 2]}),
        ("float", 9, {}),
        ("integer", 11, {"pads": [1, 0, 0, 0]}),
        ("integer", 10, {}),
    ],
)
def test_the_first_opset_that_can_do_it(form, opset, settings, rewrite):
    net, x = plain(form, opset)
    assert rewrite(depthwise_to_mul, net.finish(net.convolve(x, 3, 3, Geometry([1, 1], settings), 3))).steps == 1


@pytest.mark.parametrize(
    ("channels", "outputs", "kernel", "groups", "reasons"),
    [
        (2, 2, (3, 3), 2, ["the kernel has 3×3 taps"]),
        (2, 4, (3, 3), 2, ["the kernel has 3×3 taps"]),
        (1, 3, (3, 3), 1, []),
        (3, 1, (1, 1), 1, []),
        (4, 4, (1, 1), 2, []),
    ],
)
def test_only_what_looks_depthwise_is_a_near_miss(channels, outputs, kernel, groups, reasons):
    net = Sketch(form="float", opset=18)
    model = net.model(net.conv("conv", net.data([1, channels, 6, 6]), channels, outputs, kernel, group=groups))
    assert [match.reason for match in matches(depthwise_to_mul, model)] == reasons


@pytest.mark.parametrize(("width", "ops"), [(6, set()), ("w", {"Squeeze"})])
def test_only_run_time_sizes_need_a_squeeze(width, ops, rewrite):
    net = Sketch(form="float", opset=18)
    x = net.data([2, 3, 5, net.symbolic(width, 6) if width == "w" else width])
    result = rewrite(depthwise_to_mul, net.finish(net.conv("conv", x, 3, 6, (1, 1), group=3)), **net.runs())
    assert census(result.model).keys() == {"Unsqueeze", "Mul", "Reshape", "Add", *ops}
    assert census(result.model)["Reshape"] == 1  # the weights are reshaped in the file


@pytest.mark.parametrize("scales", [(), (3,)])
def test_quantized_weights_are_reshaped_in_the_file(scales, rewrite):
    net, x = plain()
    scale = net.random.uniform(0.1, 0.2, scales).astype(np.float32)
    weight = net.add("DequantizeLinear", net.random.integers(1, 9, (3, 1, 1, 1), np.int8), scale, axis=0)
    result = rewrite(depthwise_to_mul, net.finish(net.add("Conv", x, weight, group=3)))
    assert census(result.model) == {"DequantizeLinear": 1, "Mul": 1}


def test_a_conv_integer_needs_no_zero_points(rewrite):
    net, _ = plain()
    del net.graph.input[:]
    y = net.add(
        "ConvInteger", net.input("x", [2, 3, 5, 6], TensorProto.UINT8), np.full((3, 1, 1, 1), 5, np.uint8), group=3
    )
    assert census(rewrite(depthwise_to_mul, net.finish(y)).model)["Sub"] == 0
    assert [match.status for match in matches(depthwise_to_mul, net.finish(y))] == ["match"]


def test_unknown_input_channels_are_not_taken_for_one():
    assert refusal(depthwise_to_mul, with_weight("Conv", [3, "c", 1, 1])) == "the number of channels is not known"


def test_a_multiplier_with_a_scale_for_each_weight(rewrite):
    net, x = plain()
    scale = net.random.uniform(0.1, 0.2, 6).astype(np.float32)
    weight = net.add("DequantizeLinear", net.random.integers(1, 9, (6, 1, 1, 1), np.int8), scale, axis=0)
    assert rewrite(depthwise_to_mul, net.finish(net.add("Conv", x, weight, group=3))).steps == 1


def test_a_multiplier_on_data_of_unknown_rank(rewrite):
    net = Sketch(form="float", opset=18)
    x = net.add("Squeeze", net.data([2, 3, net.symbolic("one", 1), 5, 6]))
    net.sizes = [{"one": 1}]
    model = net.finish(net.conv("conv", x, 3, 6, (1, 1), group=3))
    assert rewrite(depthwise_to_mul, model, **net.runs()).steps == 1

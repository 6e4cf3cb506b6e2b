import numpy as np
from onnx import numpy_helper

from graphedit.passes.catalogue import dilation_to_kernel
from tests.passes.lowered import assert_still_quantized, largest, one_conv, plain, rearranged
from tests.passes.sketch import Geometry, Sketch, refusal, seeds


@seeds(40)
def test_any_dilation_becomes_zero_taps(seed, rewrite):
    net = Sketch(seed)
    rank = net.between(1, 3)
    dilations = net.shuffled([net.between(2, 3), *net.several(rank - 1, 1, 3)])
    settings = {"dilations": dilations, "strides": net.several(rank, 1, 2), "pads": net.several(2 * rank, 0, 2)}
    model = one_conv(net, Geometry(net.several(rank, 1, 3), settings, net.may_transpose()))
    result = rewrite(dilation_to_kernel, model, **net.runs())
    assert largest(rearranged(result), "dilations") <= 1
    assert_still_quantized(net, result.model)


def test_a_gap_holds_the_zero_point_of_its_own_channel(rewrite):
    net, x = plain(channels=1, sizes=[6])
    grid = np.float32([0.1, 0.2]), np.uint8([100, 7])
    weight = net.add("DequantizeLinear", np.uint8([[[1, 2]], [[3, 4]]]), *grid, axis=0)
    result = rewrite(dilation_to_kernel, net.finish(net.add("Conv", x, weight, dilations=[2]))).model
    [stored] = (numpy_helper.to_array(each) for each in result.graph.initializer if len(each.dims) == 3)
    assert stored.tolist() == [[[1, 100, 2]], [[3, 7, 4]]]


def test_an_output_padding_that_needs_the_dilation_is_refused():
    net, x = plain(sizes=[5])
    model = net.model(net.deconv("up", x, 4, 2, [2], dilations=[3], output_padding=[2]))
    assert refusal(dilation_to_kernel, model) == "only the dilation allows it: a = 2, s = 1 on L"


def test_run_time_weights_are_refused():
    net, x = plain()
    model = net.finish(net.add("Conv", x, net.input("w", [4, 4, 2, 2]), dilations=[2, 2]))
    assert refusal(dilation_to_kernel, model) == "w is only known at run time"


def test_scales_along_the_taps_are_refused():
    net, x = plain()
    weight = net.add("DequantizeLinear", np.ones((4, 4, 2, 2), np.int8), np.float32([1, 2]), axis=2)
    assert "cannot follow" in refusal(dilation_to_kernel, net.finish(net.add("Conv", x, weight, dilations=[2, 2])))


def test_a_huge_kernel_is_refused():
    net, x = plain(sizes=["h", "w"])
    model = net.model(net.conv("conv", x, 4, 4, dilations=[5000, 5000]))
    assert refusal(dilation_to_kernel, model) == "it has 1,600,320,016 weights"

from oracle import attribute, census, nodes

from graphedit.passes.catalogue import deconv_to_subpixel
from tests.passes.lowered import assert_still_quantized, one_deconv, plain, rearranged
from tests.passes.sketch import refusal, seeds


@seeds(40)
def test_any_deconv_becomes_one_conv_and_a_shuffle(seed, rewrite):
    net, model = one_deconv(seed)
    result = rearranged(rewrite(deconv_to_subpixel, model, **net.runs()))
    assert (census(result)["ConvTranspose"], census(result)["Conv"]) == (0, census(model)["ConvTranspose"])
    assert census(result)["Pad"] == 0
    assert_still_quantized(net, result)


def test_a_4x4_at_stride_2_is_four_2x2_kernels(rewrite):
    net, x = plain()
    result = rewrite(deconv_to_subpixel, net.finish(net.deconv("up", x, 4, 3, [4, 4], strides=[2, 2]))).model
    assert [node.op_type for node in nodes(result)] == ["Conv", "DepthToSpace"]
    assert attribute(nodes(result)[0], "kernel_shape") == [2, 2]
    assert [12, 4, 2, 2] in [weight.dims for weight in result.graph.initializer]


def test_a_phase_that_no_tap_reaches_is_the_bias(rewrite):
    net, x = plain(sizes=[4])
    model = net.finish(net.deconv("up", x, 4, 2, [2], strides=[5], pads=[6, 1], output_padding=[4]))
    assert rewrite(deconv_to_subpixel, model).steps == 1


def test_a_run_time_bias_is_refused():
    net, x = plain()
    model = net.finish(net.add("ConvTranspose", x, net.noise(4, 2, 2, 2), net.input("b", [2]), strides=[2, 2]))
    assert refusal(deconv_to_subpixel, model) == "b is only known at run time"

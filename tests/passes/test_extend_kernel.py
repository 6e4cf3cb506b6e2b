from oracle import attribute, nodes

from graphedit.passes.catalogue import extend_kernel
from tests.passes.lowered import assert_still_quantized, largest, one_conv, plain, rearranged
from tests.passes.sketch import Geometry, Sketch, matches, refusal, seeds


@seeds(20)
def test_any_output_padding_becomes_zero_taps(seed, rewrite):
    net = Sketch(seed, form=("float", "qdq", "half")[seed % 3])
    rank = net.between(1, 3)
    strides = net.several(rank, 2, 3)
    extra = [1, *(net.between(0, stride - 1) for stride in strides[1:])]
    settings = {"strides": strides, "dilations": net.several(rank, 1, 2), "pads": net.several(2 * rank, 0, 2)}
    model = one_conv(net, Geometry(net.several(rank, 1, 3), settings | {"output_padding": extra}, True))
    result = rewrite(extend_kernel, model, **net.runs())
    assert largest(rearranged(result), "output_padding") == 0
    assert_still_quantized(net, result.model)


@seeds(20)
def test_a_kernel_outgrows_any_leading_pad(seed, rewrite):
    net = Sketch(seed)
    rank = net.between(1, 2)
    pads = [3, *net.several(2 * rank - 1, 0, 3)]
    settings = {"strides": net.several(rank, 1, 2), "dilations": net.several(rank, 1, 2), "pads": pads}
    kernel = net.several(rank, 1, 3)
    result = rearranged(rewrite(extend_kernel, one_conv(net, Geometry(kernel, settings)), **net.runs()))
    assert largest(result, "kernel_shape") == 4
    assert_still_quantized(net, result)


def test_a_pad_before_the_conv_counts(rewrite):
    net, x = plain()
    model = net.finish(net.conv("conv", net.pad("pad", x, [(2, 0), (0, 5)]), 4, 4, pads=[1, 0, 0, 0]))
    assert attribute(*nodes(rewrite(extend_kernel, model).model, "Conv"), "kernel_shape") == [4, 3]


def test_a_centred_row_gets_one_more_tap(rewrite):
    net, x = plain(sizes=(1, 8))
    result = rewrite(extend_kernel, net.finish(net.conv("conv", x, 4, 4, (1, 3), dilations=[1, 2], pads=[0, 2] * 2)))
    [conv] = nodes(result.model, "Conv")
    assert (attribute(conv, "kernel_shape"), attribute(conv, "pads")) == ([1, 4], [0, 2, 0, 4])


def test_usual_convs_do_not_match():
    net, x = plain()
    y = net.deconv("up", net.conv("conv", x, 4, 4, pads=[2, 2, 9, 9]), 4, 4, (3, 3), strides=[2, 2], pads=[3] * 4)
    assert matches(extend_kernel, net.finish(y)) == []


def test_run_time_weights_are_refused():
    net, x = plain()
    model = net.finish(net.add("Conv", x, net.input("w", [4, 4, 2, 2]), pads=[2] * 4))
    assert refusal(extend_kernel, model) == "w is only known at run time"

import numpy as np
import pytest
from oracle import census

from graphedit.passes.catalogue import deconv_to_conv
from tests.passes.lowered import assert_still_quantized, one_deconv, plain, rearranged
from tests.passes.sketch import refusal, seeds


@seeds(40)
def test_any_deconv_becomes_a_conv(seed, rewrite):
    net, model = one_deconv(seed)
    result = rearranged(rewrite(deconv_to_conv, model, **net.runs()))
    assert (census(result)["ConvTranspose"], census(result)["Conv"]) == (0, census(model)["ConvTranspose"])
    assert_still_quantized(net, result)


def test_at_stride_1_only_the_kernel_and_pads_change(rewrite):
    net, x = plain()
    assert census(rewrite(deconv_to_conv, net.finish(net.deconv("up", x, 4, 2, [3, 2]))).model) == {"Conv": 1}


def by_input_channel(groups):
    net, x = plain()
    weight = net.random.integers(-99, 99, (4, 3, 2, 2), np.int8)
    weight = net.add("DequantizeLinear", weight, np.float32([0.01, 0.02, 0.03, 0.04]), axis=0)
    return net.finish(net.add("ConvTranspose", x, weight, strides=[2, 2], group=groups))


def test_scales_by_input_channel_move_to_that_axis(rewrite):
    assert census(rewrite(deconv_to_conv, by_input_channel(1)).model)["DequantizeLinear"] == 1


def test_with_groups_such_scales_would_need_two_axes():
    assert "cannot follow" in refusal(deconv_to_conv, by_input_channel(2))


@pytest.mark.parametrize(
    ("given", "settings", "reason"),
    [(True, {}, "w is only known at run time"), (False, {"output_shape": [12, 12]}, "other pads at each input size")],
)
def test_refusals(given, settings, reason):
    net, x = plain(sizes=("h", 6))
    weight = net.input("w", [4, 2, 3, 3]) if given else net.noise(4, 2, 3, 3)
    assert reason in refusal(deconv_to_conv, net.model(net.add("ConvTranspose", x, weight, strides=[2, 2], **settings)))

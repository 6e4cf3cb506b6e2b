import pytest
from oracle import attribute, census, nodes

from graphedit.passes.catalogue import conv1d_to_conv2d
from tests.passes.lowered import CONVS, assert_still_quantized, one_conv, plain
from tests.passes.sketch import Sketch, matches, seeds


@seeds(30)
def test_any_1d_conv_gets_a_row(seed, rewrite):
    net = Sketch(seed)
    model = one_conv(net, net.geometry(1, transposed=net.may_transpose()))
    result = rewrite(conv1d_to_conv2d, model, **net.runs()).model
    assert {attribute(conv, "strides")[0] for conv in nodes(result, *CONVS)} == {1}
    assert {len(attribute(conv, "strides")) for conv in nodes(result, *CONVS)} == {2}
    assert_still_quantized(net, result)


@pytest.mark.parametrize("settings", [{"strides": [2], "auto_pad": "SAME_LOWER"}, {"pads": [1, 2]}])
def test_run_time_weights_and_sizes_stay_so(settings, rewrite):
    net, x = plain(sizes=["time"])
    model = net.finish(net.add("Conv", x, net.input("w", [2, 4, 3]), **settings))
    assert census(rewrite(conv1d_to_conv2d, model, **net.runs()).model) == {"Reshape": 3, "Conv": 1}


def test_output_shape_gets_a_row_too(rewrite):
    net, x = plain(sizes=[5])
    model = net.finish(net.deconv("up", x, 4, 2, [3], strides=[2], output_shape=[10]))
    assert attribute(nodes(rewrite(conv1d_to_conv2d, model).model, "ConvTranspose")[0], "output_shape") == [1, 10]


def test_a_2d_conv_is_no_candidate():
    net, x = plain()
    assert matches(conv1d_to_conv2d, net.finish(net.conv("conv", x, 4, 4))) == []

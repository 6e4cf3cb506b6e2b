import pytest
from oracle import attribute, nodes

from graphedit.passes.catalogue import explicit_pads
from tests.passes.lowered import CONVS, one_conv, plain
from tests.passes.sketch import Geometry, Sketch, refusal, seeds


@seeds(25)
def test_any_auto_pad_becomes_numbers(seed, rewrite):
    net = Sketch(seed)
    kernel = net.several(net.between(1, 3), 1, 4)
    settings = {
        "strides": [net.between(1, k) for k in kernel],
        "auto_pad": net.pick("SAME_UPPER", "SAME_LOWER", "VALID"),
    }
    result = rewrite(explicit_pads, one_conv(net, Geometry(kernel, settings, net.may_transpose())), **net.runs())
    assert {attribute(conv, "auto_pad") for conv in nodes(result.model, *CONVS)} == {None}


@pytest.mark.parametrize(("mode", "pads"), [("SAME_UPPER", [1, 2]), ("SAME_LOWER", [2, 1])])
def test_the_odd_cell_goes_where_the_mode_says(mode, pads, rewrite):
    net, x = plain(sizes=[6])
    [conv] = nodes(rewrite(explicit_pads, net.finish(net.conv("conv", x, 4, 4, [4], auto_pad=mode))).model)
    assert attribute(conv, "pads") == pads


def test_output_shape_becomes_pads(rewrite):
    net, x = plain(sizes=[5])
    [conv] = nodes(
        rewrite(explicit_pads, net.finish(net.deconv("up", x, 4, 2, [4], strides=[2], output_shape=[9]))).model
    )
    assert (attribute(conv, "pads"), attribute(conv, "output_shape")) == ([2, 1], None)


def test_pads_that_follow_the_size_are_refused():
    net, x = plain(sizes=["time"])
    model = net.finish(net.conv("conv", x, 4, 4, [3], strides=[2], auto_pad="SAME_UPPER"))
    assert refusal(explicit_pads, model) == "SAME_UPPER at stride 2 gives other pads at each input size"


def test_same_with_an_output_padding_is_refused():
    net, x = plain(sizes=[5])
    model = net.model(net.deconv("up", x, 4, 2, [3], strides=[2], output_padding=[1], auto_pad="SAME_UPPER"))
    assert refusal(explicit_pads, model).endswith("onnx's shape inference and the runtimes disagree")

from oracle import attribute, nodes

from graphedit.passes.catalogue import trim_pads
from tests.passes.lowered import assert_still_quantized, one_conv, plain
from tests.passes.sketch import Sketch, matches, refusal, seeds


@seeds(30)
def test_no_cell_is_left_over(seed, rewrite):
    net = Sketch(seed)
    result = rewrite(trim_pads, one_conv(net, net.geometry(net.between(1, 3)), symbolic=0), **net.runs())
    assert matches(trim_pads, result.model) == []
    assert_still_quantized(net, result.model)


def test_the_pad_goes_first_and_then_the_input(rewrite):
    net, x = plain(sizes=(8, 8))
    model = net.finish(net.conv("conv", x, 4, 4, strides=[2, 3], pads=[1, 0, 1, 0]))
    crop, conv = nodes(rewrite(trim_pads, model).model)
    assert (crop.op_type, attribute(conv, "pads")) == ("Slice", [1, 0, 0, 0])


def test_run_time_sizes_are_no_candidate():
    net, x = plain(sizes=("h", 8))
    assert matches(trim_pads, net.finish(net.conv("conv", x, 4, 4, strides=[2, 2]))) == []


def test_windows_that_see_only_padding_are_refused():
    net, x = plain(sizes=[3])
    model = net.finish(net.conv("conv", x, 4, 4, [1], strides=[8], pads=[1, 0]))
    assert refusal(trim_pads, model) == "on L they read only padding"

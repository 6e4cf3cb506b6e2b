from oracle import attribute, nodes

from graphedit.passes.catalogue import trim_pads
from tests.passes.lowered import CONVS, assert_still_quantized, plain
from tests.passes.sketch import Geometry, Sketch, matches, refusal, seeds


@seeds(30)
def test_no_cell_is_left_over(seed, rewrite):
    net = Sketch(seed)
    rank, channels = net.between(1, 3), net.between(1, 2)
    kernel, strides, dilations = net.several(rank, 1, 4), net.several(rank, 2, 4), net.several(rank, 1, 2)
    pads, over = net.several(2 * rank, 0, 2), [net.between(axis == 0, strides[axis] - 1) for axis in range(rank)]
    read = [3 * s + d * (k - 1) + 1 for k, s, d in zip(kernel, strides, dilations, strict=True)]  # by four windows
    sizes = [read[axis] + over[axis] - pads[axis] - pads[rank + axis] for axis in range(rank)]
    geometry = Geometry(kernel, {"strides": strides, "dilations": dilations, "pads": pads})
    model = net.packaged(net.convolve(net.data([2, channels, *sizes]), channels, 2, geometry))

    result = rewrite(trim_pads, model, **net.runs())

    ends = [max(end - cells, 0) for end, cells in zip(pads[rank:], over, strict=True)]
    assert result.steps and matches(trim_pads, result.model) == []
    assert all(attribute(conv, "pads") == pads[:rank] + ends for conv in nodes(result.model, *CONVS))
    assert_still_quantized(net, result.model)


def test_the_pad_goes_first_and_then_the_input(rewrite):
    net, x = plain(sizes=(8, 8))
    model = net.finish(net.conv("conv", x, 4, 4, strides=[2, 3], pads=[1, 0, 1, 0]))
    crop, conv = nodes(rewrite(trim_pads, model).model)
    assert (crop.op_type, attribute(conv, "pads")) == ("Slice", [1, 0, 0, 0])


def test_same_that_leaves_a_cell_over_is_written_out(rewrite):
    net, x = plain(sizes=[6])
    crop, conv = nodes(
        rewrite(trim_pads, net.finish(net.conv("conv", x, 4, 4, [1], strides=[2], auto_pad="SAME_UPPER"))).model
    )
    assert (crop.op_type, attribute(conv, "auto_pad"), attribute(conv, "pads")) == ("Slice", None, [0, 0])


def test_run_time_sizes_are_no_candidate():
    net, x = plain(sizes=("h", 8))
    assert matches(trim_pads, net.finish(net.conv("conv", x, 4, 4, strides=[2, 2]))) == []


def test_windows_that_see_only_padding_are_refused():
    net, x = plain(sizes=[3])
    model = net.finish(net.conv("conv", x, 4, 4, [1], strides=[8], pads=[1, 0]))
    assert refusal(trim_pads, model) == "they read only padding: i = 3, q₁′ = −3 on L"

"""A conv's own pads beside a border that another node makes, on each side alone."""

import pytest
from oracle import census

from graphedit.passes.catalogue import flatten_atrous, fuse_pad_mode
from tests.passes.pairs import Pair
from tests.passes.sketch import Sketch, onnx_pads

SIDES = range(4)
"""Top, left, bottom and right, as a conv lists its pads."""


def one_on(side):
    return [int(side == each) for each in SIDES]


@pytest.mark.parametrize("side", SIDES)
def test_zeros_around_a_copied_border_are_not_a_padding_mode(side, rewrite):
    net = Sketch(form="float", opset=18)
    padded = net.padded(net.data([1, 2, 6, 6]), onnx_pads([(1, 1), (1, 1)]), "reflect")
    result = rewrite(fuse_pad_mode, net.finish(net.conv("conv", padded, 2, 2, pads=one_on(side))))
    assert (result.steps, result.refusals) == (0, ["its own pads are up to 1"])


def stacked(op, pads, crops):
    """Two convs between one pair. The second is an `op` with those pads."""
    net = Sketch(form="float", opset=18)
    x, _ = Pair(net, [2, 2]).to_batch(net.data([1, 2, 12, 12]), 2, [12, 12], [(0, 0)] * 2)
    y = net.add(op, net.conv("first", x, 2, 2), net.noise(2, 2, 3, 3), pads=pads)
    inner = [6] * 2 if op == "ConvTranspose" else [2 + pads[axis] + pads[axis + 2] for axis in (0, 1)]
    return net.finish(Pair(net, [2, 2]).to_space(y, 2, inner, [(crops[axis], crops[axis + 2]) for axis in (0, 1)]))


@pytest.mark.parametrize("cropped", SIDES)
@pytest.mark.parametrize("padded", SIDES)
def test_a_later_conv_may_have_pads_only_where_nothing_is_cropped(padded, cropped, rewrite):
    result = rewrite(flatten_atrous, stacked("Conv", one_on(padded), one_on(cropped)))
    if padded == cropped:
        assert ["reads cropped cells" in reason for reason in result.refusals] == [True]
    else:
        assert census(result.model)["Reshape"] == 0, result.refusals


@pytest.mark.parametrize("cropped", SIDES)
def test_a_later_conv_transpose_reads_what_is_cropped_on_any_side(cropped, rewrite):
    result = rewrite(flatten_atrous, stacked("ConvTranspose", [0] * 4, one_on(cropped)))
    assert ["reads cropped cells" in reason for reason in result.refusals] == [True]

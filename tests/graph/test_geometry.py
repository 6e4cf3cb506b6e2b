import pytest

from graphedit.graph.analysis.facts import Facts
from graphedit.graph.analysis.geometry import (
    ANY_SIZE,
    SAME_DISPUTED,
    resolved_window,
    same_is_disputed,
    written_windows,
)
from graphedit.graph.analysis.tracked_graph import TrackedGraph
from graphedit.graph.errors import Undecided
from graphedit.graph.ir.model import Model
from graphedit.graph.limits import LONGEST_WINDOW
from graphedit.maths.window import Window
from graphedit.samples.net import Net


def operands_of(op="Conv", kernel=(3, 3), **settings):
    net = Net()
    x, w = net.input("x", [1, 1, *[9] * len(kernel)]), net.input("w", [1, 1, *kernel])
    model = Model(net.model(net.op(op, "conv", x, w, **settings)))
    [node] = model.main.nodes
    return TrackedGraph(Facts(model), model.main).operands(node)


@pytest.mark.parametrize(
    ("settings", "window"),
    [
        ({"kernel": ["k"], "kernel_shape": [2]}, Window(2)),
        ({"kernel": [3], "pads": [1, 2], "auto_pad": ""}, Window(3, begin=1, end=2)),
        ({"kernel": [3], "pads": [1, 2], "auto_pad": "VALID"}, Window(3)),
        ({"kernel": [3], "pads": [1, 2], "op": "graphedit:PaddedConv"}, Window(3)),
        ({"kernel": [LONGEST_WINDOW]}, Window(LONGEST_WINDOW)),
    ],
)
def test_the_window_as_it_is_written(settings, window):
    assert written_windows(operands_of(**settings)) == [window]


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"kernel": []}, "is not known"),
        ({"kernel": [3, "k"]}, "is not known"),
        ({"strides": [1]}, "do not describe a 2-D kernel"),
        ({"dilations": [0, 1]}, "do not describe a 2-D kernel"),
        ({"dilations": [LONGEST_WINDOW // 2, 1]}, "reach over more than"),
        ({"strides": [300, 300]}, "reach over more than"),
        ({"pads": [0, 0, 0, -LONGEST_WINDOW - 1]}, "reach over more than"),
        ({"op": "ConvTranspose", "output_padding": [0, LONGEST_WINDOW + 1]}, "reach over more than"),
    ],
)
def test_attributes_that_give_no_window(settings, reason):
    with pytest.raises(Undecided, match=reason):
        written_windows(operands_of(**settings))


@pytest.mark.parametrize(("mode", "most"), [("SAME_UPPER", 1), ("SAME_LOWER", 2)])
def test_same_is_disputed_once_onnxruntime_would_skip_a_leading_cell(mode, most):
    """Of the cells that are left over it skips half, rounded as the mode says, at the beginning."""
    window, node = Window(1, stride=4), operands_of(kernel=[1], strides=[4], auto_pad=mode).node
    assert [same_is_disputed(window, 5 + over, mode) for over in range(4)] == [over > most for over in range(4)]
    with pytest.raises(Undecided, match=SAME_DISPUTED):
        resolved_window(node, window, -1, 8)


def test_that_dispute_is_only_about_a_conv():
    node = operands_of("ConvTranspose", [1], strides=[4], auto_pad="SAME_UPPER").node
    with pytest.raises(Undecided, match="larger than the kernel reaches"):
        resolved_window(node, Window(1, stride=4, transposed=True), -1, 8)


def test_any_size_may_be_one_cell():
    assert ANY_SIZE.bounds[0] == 1

from shelf import printed

from graphedit.draw.maths import Maths
from graphedit.draw.preview import cost_line, explanation
from graphedit.graph.ir.model import Model
from graphedit.passes.core.fuse_pad import fuse_pad
from graphedit.passes.kit.notes import Remark
from graphedit.samples.net import Net
from graphedit.session.session import Session


def preview_of_a_computed_pad():
    """As PyTorch exports it: the amounts come from nodes, and a size has a long name."""
    net = Net()
    pads = net.op("Cast", "amounts", net.op("Constant", "list", value_ints=[0, 0, 1, 0, 0, 1]), to=7)
    x = net.op("Pad", "pad", net.input("x", ["batch", 192, "phonemes"]), pads)
    session = Session(Model(net.model(net.conv("conv", x, 192, 8, [3]))), [fuse_pad], verify=False)
    return session.preview(session.match_at(fuse_pad, "conv"))


def test_nodes_that_the_picture_leaves_out_are_counted_apart():
    line = printed(cost_line(preview_of_a_computed_pad().costs()))
    assert line.startswith("nodes 2 → 1 · constant and size nodes 2 → 0 · weights same")


def test_a_narrow_pane_drops_the_shapes_on_wires_to_keep_both_sides_in_view():
    body = explanation(preview_of_a_computed_pad())
    wide, narrow = printed(body, 80), printed(body, 46)
    assert wide.split()[:2] == narrow.split()[:2] == ["before", "after"]
    assert "(phonemes+2)" in wide.partition("✓")[0]
    assert "pad L 1+1" in narrow.partition("✓")[0]


def test_a_remark_is_not_broken_inside_a_formula():
    remark = Maths([Remark("c", "", "outside training, it is y = α·x + β at most")])
    for width in range(16, 50):
        assert "y = α·x + β" in printed(remark, width)

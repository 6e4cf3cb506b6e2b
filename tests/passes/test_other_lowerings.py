"""The lowerings of ops that repairs add: Pad, Concat and DepthToSpace."""

import pytest
from oracle import census, nodes

from graphedit.passes.catalogue import crop_to_slice, expand_pixel_shuffle, nest_concat
from tests.passes.lowered import plain
from tests.passes.sketch import Sketch, matches, refusal, seeds


@seeds(20)
def test_any_crop_becomes_a_slice(seed, rewrite):
    net = Sketch(seed, form="float")
    x = net.data([1, 2, net.symbolic("h", 8), 8])
    amounts = [(net.between(-2, -1), net.between(-2, 2))[:: net.pick(1, -1)], net.several(2, -2, 2)]
    result = rewrite(crop_to_slice, net.finish(net.pad("pad", x, amounts, fill=net.pick(0, 1.5))), **net.runs())
    left = census(result.model)
    assert (result.steps, left["Slice"], left["Pad"]) == (1, 1, max(*amounts[0], *amounts[1]) > 0)


def test_a_pad_may_copy_cells_on_an_axis_that_it_does_not_crop(rewrite):
    net, x = plain()
    assert rewrite(crop_to_slice, net.finish(net.pad("pad", x, [(-1, 0), (2, 1)], mode="reflect"))).steps == 1
    net, x = plain()
    assert refusal(crop_to_slice, net.finish(net.pad("pad", x, [(-1, 2), (0, 0)], mode="edge"))) == "its mode is edge"


@pytest.mark.parametrize(("count", "widest"), [(4, 2), (5, 3), (9, 3), (10, 4)])
def test_one_step_nests_a_concat_by_its_square_root(count, widest, rewrite):
    net, x = plain()
    parts = [net.conv(f"part{index}", x, 4, 1 + index % 2, (1, 1)) for index in range(count)]
    result = rewrite(nest_concat, net.finish(net.op("Concat", "joined", *parts, axis=-3)), at="joined").model
    assert max(len(node.input) for node in nodes(result, "Concat")) == widest


@pytest.mark.parametrize("sizes", [(2, 3), ("h", 3), ("h", "w")])
@pytest.mark.parametrize(("block", "opset"), [(1, 13), (2, 11), (3, 18)])
def test_a_pixel_shuffle_is_spelled_out(sizes, block, opset, rewrite):
    net, x = plain(channels=36, sizes=sizes, opset=opset)
    model = net.finish(net.add("DepthToSpace", x, blocksize=block, mode="CRD"))
    assert census(rewrite(expand_pixel_shuffle, model, **net.runs()).model)["DepthToSpace"] == 0


def test_only_a_pixel_shuffle_of_known_channels():
    net, x = plain()
    assert matches(expand_pixel_shuffle, net.finish(net.add("DepthToSpace", x, blocksize=2))) == []
    net, x = plain()
    y = net.add("DepthToSpace", net.input("any", [1, "c", 2, 2]), blocksize=2, mode="CRD")
    assert refusal(expand_pixel_shuffle, net.model(y)) == "it is c"

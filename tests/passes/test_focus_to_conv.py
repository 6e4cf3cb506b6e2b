import itertools
import math

import pytest
from oracle import attribute, census, nodes

from graphedit.passes.catalogue import focus_to_conv
from tests.passes.lowered import assert_still_quantized, plain, rearranged
from tests.passes.sketch import END, Sketch, matches, refusal, seeds


def by_slices(net, x, blocks, phases=None):
    pieces = []
    for phase in phases or net.shuffled(list(itertools.product(*map(range, blocks)))):
        piece = x
        for axis, (start, step) in enumerate(zip(phase, blocks, strict=True), 2):
            piece = net.add("Slice", piece, starts=[start], ends=[END], axes=[axis], steps=[step])
        pieces.append(piece)
    return net.add("Concat", *pieces, axis=1)


def by_reshapes(net, x, blocks, tiles=False):
    rank, cut = len(blocks), [size for block in blocks for size in (7, block)]
    deep, spatial = range(3 - tiles, 2 + 2 * rank, 2), range(2 + tiles, 2 + 2 * rank, 2)
    x = net.add("Reshape", x, [0, 2, *(cut[::-1] if tiles else cut)])
    x = net.add("Transpose", x, perm=[0, *net.shuffled([1, *deep]), *spatial])
    return net.add("Reshape", x, [0, -1, *[7] * rank])


@seeds(36)
def test_any_spelling_becomes_one_conv(seed, rewrite):
    way = ("slices", "reshapes", "op")[seed % 3]
    net = Sketch(seed, form=("float", "qdq", "qlinear", "fused")[seed % 4], least_opset=10)
    blocks = [2, 2] if way == "op" else net.shuffled([net.between(2, 3), *net.several(net.between(0, 2), 1, 2)])
    x = net.input("x", [net.symbolic("n", 1), 2, *(7 * block for block in blocks)])
    x = (
        net.add("SpaceToDepth", x, blocksize=2)
        if way == "op"
        else (by_slices if way == "slices" else by_reshapes)(net, x, blocks)
    )
    model = net.packaged(net.convolve(net.quantized(x), 2 * math.prod(blocks), 3, net.geometry(len(blocks))))
    result = rewrite(focus_to_conv, model, **net.runs())
    assert {"Slice", "Concat", "SpaceToDepth"}.isdisjoint(census(rearranged(result)))
    assert_still_quantized(net, result.model)


@pytest.mark.parametrize("sliced", [True, False])
def test_yolos_stem_is_a_6x6_conv_at_any_size(sliced, rewrite):
    net = Sketch(form="float", opset=13)
    net.sizes = [{"h": 8, "w": 12}, {"h": 6, "w": 10}]
    x = net.input("x", [1, 3, "h", "w"])
    x = by_slices(net, x, [2, 2]) if sliced else net.add("SpaceToDepth", x, blocksize=2)
    [conv] = nodes(rewrite(focus_to_conv, net.finish(net.conv("stem", x, 12, 4, pads=[1] * 4)), **net.runs()).model)
    assert [attribute(conv, name) for name in ("kernel_shape", "strides", "pads")] == [[6, 6], [2, 2], [2] * 4]


@pytest.mark.parametrize(
    ("phases", "groups", "reason"),
    [
        ([[0], [0]], 1, "a phase is missing or repeated"),
        ([[1]], 1, "a phase is missing or repeated"),
        (None, 2, "it has 2"),
    ],
)
def test_refusals(phases, groups, reason):
    net, x = plain(sizes=[8])
    y = net.conv("conv", by_slices(net, x, [2], phases), 4 * len(phases or "ab"), 2, [3], group=groups)
    assert refusal(focus_to_conv, net.finish(y)) == reason


def test_tiles_are_no_candidate():
    net, x = plain(channels=2, sizes=[14])
    assert matches(focus_to_conv, net.finish(net.conv("conv", by_reshapes(net, x, [2], tiles=True), 4, 2, [3]))) == []

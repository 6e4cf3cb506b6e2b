from dataclasses import dataclass

import numpy as np
import pytest
from onnx import TensorProto
from oracle import assert_equivalent, attribute, census, direct_conv, nodes, random_feed, runner

from graphedit.passes.catalogue import flatten_atrous
from tests.passes.pairs import Pair
from tests.passes.sketch import Geometry, Sketch, matches, refusal, seeds

REGROUPING = {"Reshape", "Transpose", "SpaceToDepth", "DepthToSpace", "Shape"}
CHANNELS = 2


@dataclass
class Blocked:
    """A random input behind its space-to-batch."""

    pair: Pair
    x: str
    inner: list
    pads: list
    alignment: list
    """What was added to each end pad so that the block divides the size."""

    @staticmethod
    def at_random(net, least_inner):
        rank = net.pick(1, 2, 2, 3)
        pair = Pair(
            net, net.shuffled([net.between(2, 3), *net.several(rank - 1, 1, 3)]), net.pick("torch", "tensorflow")
        )
        pair.order = net.shuffled(range(rank + 1))
        if rank == 2 and net.form in ("float", "fused", "qdq", "dynamic") and net.chance(0.4):
            pair = Pair(net, [net.between(2, 3)] * 2, "depth")
        symbolic = net.opset >= 11 and net.chance(0.3)
        least = [block * least_inner + net.between(0, 3) for block in pair.blocks]
        shape = [net.symbolic(f"s{axis}", n) if symbolic and net.chance(0.8) else n for axis, n in enumerate(least)]
        x = net.data([net.symbolic("n", 1) if net.chance(0.3) else net.between(1, 3), CHANNELS, *shape])
        sizes = [net.size(x, axis) if isinstance(size, str) else size for axis, size in enumerate(shape, 2)]
        pads, alignment = [], []
        for size, block in zip(sizes, pair.blocks, strict=True):
            begin, end = net.several(2, 0, 3)
            over = net.compute("Mod", net.compute("Add", size, begin + end), block)
            alignment.append(net.compute("Mod", net.compute("Sub", block, over), block))
            pads.append((begin, net.compute("Add", alignment[-1], end)))
        return Blocked(pair, *pair.to_batch(x, CHANNELS, sizes, pads), pads, alignment)

    @property
    def rank(self):
        return len(self.inner)

    def crops(self):
        net = self.pair.net
        return [(net.between(0, 1), net.compute("Add", extra, net.between(0, 1))) for extra in self.alignment]

    def convolve(self, x, sizes, channels, outputs, transposed=False, most_pad=1):
        """A conv of stride 1, and the sizes that it gives."""
        net = self.pair.net
        kernel, dilations = net.several(self.rank, 1, 3), net.several(self.rank, 1, 2)
        dilations = [1 if k == 3 else d for k, d in zip(kernel, dilations, strict=True)]
        pads = net.several(2 * self.rank, 0, most_pad)
        growth = [
            pads[axis] + pads[axis + self.rank] - dilations[axis] * (kernel[axis] - 1) for axis in range(self.rank)
        ]
        settings = {"dilations": dilations, "pads": pads}
        if most_pad and max(dilations) == 1 and net.chance(0.3):
            settings, growth = {"auto_pad": net.pick("SAME_UPPER", "SAME_LOWER")}, [0] * self.rank
        y = net.convolve(x, channels, outputs, Geometry(kernel, settings, transposed), net.pick(1, 1, 2))
        return y, [net.compute("Sub" if transposed else "Add", *each) for each in zip(sizes, growth, strict=True)]


def sketch(seed, *forms):
    net = Sketch(seed, form=forms[seed % len(forms)] if forms else None)
    if net.holds_integers:
        net.opset = max(net.opset, 11)
    return net


def assert_flat(result):
    assert result.steps, result.refusals
    constants = {name for node in nodes(result.model, "Constant") for name in node.output}
    constants |= {weight.name for weight in result.model.graph.initializer}
    assert not [node.name for node in nodes(result.model, *REGROUPING) if node.input[0] not in constants]


@seeds(50)
def test_a_pair_becomes_a_dilated_conv(seed, rewrite):
    net = sketch(seed)
    blocked = Blocked.at_random(net, least_inner=6)
    y, sizes = blocked.convolve(blocked.x, blocked.inner, CHANNELS, 4, net.may_transpose())
    model = net.packaged(blocked.pair.to_space(y, 4, sizes, blocked.crops()))
    assert_flat(rewrite(flatten_atrous, model, **net.runs()))


@seeds(40)
def test_axes_of_size_one_do_not_hide_a_pair(seed, rewrite):
    """One image, one channel, or one cell per block: each leaves a digit that says nothing."""
    net = sketch(seed, "float")
    rank = net.between(1, 3)
    pair = Pair(
        net, [net.between(2, 3) for _ in range(rank)], net.pick("torch", "tensorflow"), net.shuffled(range(rank + 1))
    )
    inner, (batch, channels, outputs) = net.several(rank, 1, 2), net.several(3, 1, 2)
    inner[net.between(0, rank - 1)] = 4
    pads = [net.pick((0, 0), (0, 1), (1, 0)) for _ in range(rank)]
    sizes = [cells * block - sum(pad) for cells, block, pad in zip(inner, pair.blocks, pads, strict=True)]
    x, _ = pair.to_batch(net.data([batch, channels, *sizes]), channels, sizes, pads)
    kernel, own = zip(*(net.pick((3, 1), (min(cells, 2), 0), (2, 1)) for cells in inner), strict=True)
    y = net.conv("conv", x, channels, outputs, kernel, pads=own * 2)
    if net.chance(0.5):
        y = net.add("Add", y, by_channel(net, outputs, rank))
    inner = [cells + 2 * q - k + 1 for cells, k, q in zip(inner, kernel, own, strict=True)]
    crops = [net.pick((0, 0), (0, 1), (1, 0)) if size > 1 else (0, 0) for size in sizes]
    model = net.finish(pair.to_space(y, outputs, inner, crops))
    assert_flat(rewrite(flatten_atrous, model))


@pytest.mark.parametrize("spelling", ["torch", "tensorflow"])
def test_one_image_of_one_cell_per_block_is_flattened_whole(spelling, rewrite):
    net = Sketch(form="float", opset=18)
    pair = Pair(net, [2], spelling)
    x, _ = pair.to_batch(net.data([1, 2, 6]), 2, [6], [(0, 0)])
    y = net.add("Tanh", net.conv("conv", x, 2, 3, [3]))
    model = net.finish(pair.to_space(y, 3, [1], [(0, 0)]))
    assert census(rewrite(flatten_atrous, model).model) == {"Conv": 1, "Tanh": 1}


def by_channel(net, channels, rank):
    return net.noise(channels, *[1] * rank)


def keeping_zero(net, x, rank):
    op = net.pick("Relu", "Tanh", "Mul", "PRelu")
    return net.quantized(net.add(op, x, *[by_channel(net, CHANNELS, rank)] * (op in ("Mul", "PRelu"))))


def any_by_channel(net, x, channels, rank):
    op = net.pick("Sigmoid", "Add", "BatchNormalization", "swish", *["Softmax"] * (net.opset >= 13))
    if op == "swish":
        return net.add("Mul", x, net.add("Sigmoid", x))
    if op == "BatchNormalization":
        return net.add(op, x, *net.noise(3, channels), 1 + net.noise(channels) ** 2)
    return net.add(op, x, *[by_channel(net, channels, rank)] * (op == "Add"), axis=1 if op == "Softmax" else None)


@seeds(25)
def test_ops_and_unpadded_convs_may_lie_inside(seed, rewrite):
    net = sketch(seed, "float", "half", "fused", "qdq")
    blocked = Blocked.at_random(net, least_inner=8)
    y = keeping_zero(net, blocked.x, blocked.rank) if net.chance(0.5) else blocked.x
    y, sizes = blocked.convolve(y, blocked.inner, CHANNELS, 4)
    for _ in range(net.between(0, 2)):
        y = any_by_channel(net, y, 4, blocked.rank)
    if net.chance(0.5):
        y, sizes = blocked.convolve(y, sizes, 4, 4, most_pad=0)
    model = net.packaged(blocked.pair.to_space(y, 4, sizes, blocked.crops()))
    assert_flat(rewrite(flatten_atrous, model, **net.runs()))


@seeds(15)
def test_branches_may_share_a_space_to_batch(seed, rewrite):
    net = sketch(seed)
    blocked = Blocked.at_random(net, least_inner=6)
    branches = [blocked.convolve(blocked.x, blocked.inner, CHANNELS, 2) for _ in range(2)]
    model = net.packaged(*(blocked.pair.to_space(y, 2, sizes, blocked.crops()) for y, sizes in branches))
    assert_flat(rewrite(flatten_atrous, model, **net.runs()))


@seeds(20)
def test_a_residual_or_a_gate_may_lie_inside(seed, rewrite):
    net = sketch(seed, "float", "half", "qdq")
    blocked = Blocked.at_random(net, least_inner=4)
    same = Geometry([3] * blocked.rank, {"pads": [1] * 2 * blocked.rank})
    y, channels = net.convolve(blocked.x, CHANNELS, CHANNELS, same), CHANNELS
    if net.chance(0.5):
        other, crops = net.add("Sigmoid", net.convolve(blocked.x, CHANNELS, CHANNELS, same)), blocked.crops()
    else:
        other, crops = blocked.x, blocked.pads
    if net.chance(0.3):
        y, channels = net.add("Concat", y, other, axis=1), 2 * CHANNELS
    else:
        y = net.add(net.pick("Add", "Mul"), *net.shuffled([y, other]))
    model = net.packaged(blocked.pair.to_space(y, channels, blocked.inner, crops))
    assert_flat(rewrite(flatten_atrous, model, **net.runs()))


@seeds(30)
def test_a_lookalike_is_refused_or_comes_out_right(seed, rewrite):
    """Each twist breaks the identity unless the dice happen to make it harmless. Then the oracle has the word."""
    net = sketch(seed, "float")
    blocked = Blocked.at_random(net, least_inner=8)
    pair, rank, twist = blocked.pair, blocked.rank, net.pick("fill", "order", "stack", "space", "shortcut", "peek")
    y = any_by_channel(net, blocked.x, CHANNELS, rank) if twist == "fill" else blocked.x
    y, sizes = blocked.convolve(y, blocked.inner, CHANNELS, CHANNELS)
    outputs = [y] * (twist == "peek")
    if twist == "order":
        pair = Pair(net, pair.blocks, "torch", net.shuffled(range(rank + 1)))
    elif twist == "stack":
        y, sizes = blocked.convolve(y, sizes, CHANNELS, CHANNELS, net.chance(0.3))
    elif twist == "space":
        y = net.add("Softmax", y, axis=net.between(0, rank + 1))
    elif twist == "shortcut":
        same = Geometry([3] * rank, {"auto_pad": "SAME_UPPER"})
        outputs.append(pair.to_space(y, CHANNELS, sizes, blocked.crops()))
        y, sizes = net.add("Add", net.convolve(blocked.x, CHANNELS, CHANNELS, same), blocked.x), blocked.inner
    model = net.finish(*outputs, pair.to_space(y, CHANNELS, sizes, blocked.crops()))

    result = rewrite(flatten_atrous, model, **net.runs())

    assert result.steps or result.refusals


def simple(inside=None, pads=((2, 2), (2, 2)), crops=((0, 0), (0, 0)), back=None, inner=4, form="float", peek=False):
    """8×8 in blocks of 2×2. `inside` writes what lies between the two ends, which gives `inner` cells per axis."""
    net = Sketch(form=form, opset=18)
    x, _ = Pair(net, [2, 2]).to_batch(net.data([2, 2, 8, 8]), 2, [8, 8], pads)
    y = inside(net, x) if inside else net.conv("conv", x, 2, 2)
    return net.finish(Pair(net, **({"blocks": [2, 2]} | (back or {}))).to_space(y, 2, [inner] * 2, crops), *[y] * peek)


def test_valid_padding_stays_valid(rewrite):
    """TVM assumes SAME here. The witness is the definition of a dilated conv."""

    def judge(before, after, *_):
        assert_equivalent(before, after)
        feed = random_feed(before, {})
        np.testing.assert_allclose(runner(after)(feed)[0], direct_conv(feed["x"], weight, dilations=[2, 2]), atol=1e-5)

    weight = np.random.default_rng(0).normal(size=(2, 2, 3, 3)).astype(np.float32)
    model = simple(lambda net, x: net.add("Conv", x, weight), pads=[(0, 0)] * 2, inner=2)
    [conv] = nodes(rewrite(flatten_atrous, model, judge=judge).model)
    assert (attribute(conv, "dilations"), attribute(conv, "pads")) == ([2, 2], [0] * 4)


def test_a_crop_beyond_the_pad_is_a_slice(rewrite):
    result = rewrite(flatten_atrous, simple(crops=[(3, 0), (1, 0)])).model
    assert [node.op_type for node in nodes(result)] == ["Conv", "Slice"]
    assert attribute(nodes(result)[0], "pads") == [0, 1, 2, 2]


def stacked(net, x):
    return net.conv("second", net.conv("first", x, 2, 2, pads=[1] * 4), 2, 2, pads=[1] * 4)


def test_stacked_convs_with_pads_are_flattened_where_nothing_is_cropped(rewrite):
    assert census(rewrite(flatten_atrous, simple(stacked, pads=[(0, 0)] * 2)).model) == {"Conv": 2}


def test_quantizers_may_lie_inside_where_the_opset_cannot_pad_integers(rewrite):
    net = Sketch(form="qlinear", opset=10)
    x = net.pad("pad", net.input("x", [2, 2, 8, 8]), [(2, 2), (2, 2)])
    y = net.convolve(net.quantized(net.to_batch("in", x, 2, [12, 12], [2, 2])), 2, 2, Geometry([3, 3]))
    y = net.to_space("out", net.add("DequantizeLinear", y, np.float32(0.1), net.zero), 2, [4, 4], [2, 2])
    assert census(rewrite(flatten_atrous, net.finish(y)).model).keys() == {
        "QuantizeLinear",
        "QLinearConv",
        "DequantizeLinear",
    }


def test_a_pad_that_copies_cells_stays_before_the_conv(rewrite):
    net = Sketch(form="float", opset=18)
    x = net.to_batch(
        "in", net.pad("pad", net.data([2, 2, 8, 8]), [(2, 2), (2, 2)], mode="reflect"), 2, [12, 12], [2, 2]
    )
    model = net.finish(net.to_space("out", net.conv("conv", x, 2, 2), 2, [4, 4], [2, 2]))
    assert census(rewrite(flatten_atrous, model).model) == {"Pad": 1, "Conv": 1}


def test_a_blocked_input_that_something_else_reads_stays(rewrite):
    net = Sketch(form="float", opset=18)
    x = net.to_batch("in", net.data([2, 2, 8, 8]), 2, [8, 8], [2, 2])
    model = net.finish(x, net.to_space("out", net.conv("conv", x, 2, 2), 2, [2, 2], [2, 2]))
    assert census(rewrite(flatten_atrous, model).model) == {"Reshape": 2, "Transpose": 1, "Conv": 1}


def test_a_run_time_bias_may_lie_inside(rewrite):
    def biased_channels_last(net, x):
        x = net.add("Transpose", net.conv("conv", x, 2, 2), perm=[0, 2, 3, 1])
        return net.add("Transpose", net.add("Add", x, net.input("bias", [2])), perm=[0, 3, 1, 2])

    result = rewrite(flatten_atrous, simple(biased_channels_last)).model
    assert census(result) == {"Conv": 1, "Reshape": 1, "Add": 1}


def test_a_fused_sum_is_a_shortcut(rewrite):
    def fused(net, x):
        return net.add(
            "com.microsoft:FusedConv", x, net.noise(2, 2, 3, 3), net.noise(2), x, pads=[1] * 4, activation="Relu"
        )

    assert census(rewrite(flatten_atrous, simple(fused, ALIGNING, ALIGNING, inner=5)).model) == {"FusedConv": 1}


def growing_block():
    """Always four cells per image, so the block follows the length."""
    net = Sketch(form="float", opset=18)
    x = net.add("Reshape", net.data([1, 2, "length"]), [1, 2, 4, -1])
    x = net.add("Reshape", net.add("Transpose", x, perm=[3, 0, 1, 2]), [-1, 2, 4])
    y = net.add("Reshape", net.conv("conv", x, 2, 2, [3]), [-1, 1, 2, 2])
    return net.model(net.add("Reshape", net.add("Transpose", y, perm=[1, 2, 3, 0]), [1, 2, -1]))


def open_sized(pad, crop):
    """A 1-D pair of block 2 whose end pad and crop are functions of the length."""
    net = Sketch(form="float", opset=18)
    x, pair = net.data([1, 2, net.symbolic("length", 8)]), Pair(net, [2])
    length = net.size(x, 2)
    x, [inner] = pair.to_batch(x, 2, [length], [(2, pad(net, length))])
    y = net.conv("conv", x, 2, 2, [3])
    return net.model(pair.to_space(y, 2, [net.compute("Sub", inner, 2)], [(0, crop(net, length))]))


def test_sizes_at_which_the_crop_leaves_nothing_raise_no_false_alarm(rewrite):
    """There the pair gives an empty tensor, where the second dilated conv has too few cells to run at all."""
    net = Sketch(form="float", opset=18)
    x, pair = net.data([1, 2, net.symbolic("length", 30)]), Pair(net, [2])
    length = net.size(x, 2)
    extra = odd(net, length)
    x, [inner] = pair.to_batch(x, 2, [length], [(0, extra)])
    y = net.conv("second", net.conv("first", x, 2, 2, [1]), 2, 2, [3])
    model = net.finish(pair.to_space(y, 2, [net.compute("Sub", inner, 2)], [(6, extra)]))
    assert_flat(rewrite(flatten_atrous, model, **net.runs()))


def odd(net, length):
    return net.compute("Mod", length, 2)


def test_the_conditions_print_the_regrouping_and_say_how_sizes_were_covered():
    [static], [symbolic] = matches(flatten_atrous, simple()), matches(flatten_atrous, open_sized(odd, odd))
    assert {"n c (h bh) (w bw) → (bh bw n) c h w", "all sizes are static"} <= {c.found for c in static.site.conditions}
    assert any("every remainder of the block more than once" in c.found for c in symbolic.site.conditions)


def tiled():
    net = Sketch(form="float", opset=18)
    x = net.to_batch("in", net.data([2, 2, 8, 8]), 2, [8, 8], [2, 2], tiles=True)
    return net.model(net.to_space("out", net.conv("conv", x, 2, 2), 2, [2, 2], [2, 2], tiles=True))


def residual(net, x):
    return net.op("Add", "sum", x, net.conv("conv", x, 2, 2, pads=[1] * 4))


def quantized_twice(net, x):
    return net.convolve(net.convolve(x, 2, 2, Geometry([3, 3])), 2, 2, Geometry([1, 1]))


def ranged_shortcut(net, x):
    net.op("DynamicQuantizeLinear", "range", net.add("Exp", x), outputs=["cells", "scale", "zero"])
    return net.add("Add", net.add("Cast", "cells", to=TensorProto.FLOAT), net.conv("conv", x, 2, 2, pads=[1] * 4))


def scaled_while_cut():
    """The gain is one number, but has the six axes of the tensor that it meets."""
    net = Sketch(form="float", opset=18)
    x = net.conv("conv", net.to_batch("in", net.data([1, 2, 8, 8]), 2, [8, 8], [2, 2]), 2, 3)
    x = net.op("Mul", "gain", net.add("Reshape", x, [2, 2, 1, 3, 2, 2]), net.weight("number", 1, 1, 1, 1, 1, 1))
    return net.model(net.add("Reshape", net.add("Transpose", x, perm=[2, 3, 4, 0, 5, 1]), [1, 3, 4, 4]))


ALIGNING = [(0, 2), (0, 2)]
AT_THE_OUTPUT = "the blocks are not undone before the graph's output"
REFUSALS = [
    ("it holds tiles: n c (bh h) (bw w) → (bh bw n) c h w", tiled),
    (AT_THE_OUTPUT, lambda: simple(peek=True)),
    (AT_THE_OUTPUT, lambda: simple(back={"order": [0, 1, 2]})),
    (AT_THE_OUTPUT, lambda: simple(back={"blocks": [4, 1]})),
    (
        "the blocks are not undone before softmax",
        lambda: simple(lambda net, x: net.op("Softmax", "softmax", net.conv("conv", x, 2, 2), axis=3)),
    ),
    ("the blocks are not undone before gain", scaled_while_cut),
    (
        "the stride is not 1: s = 2 on H",
        lambda: simple(lambda net, x: net.conv("conv", x, 2, 2, strides=[2, 2]), inner=2),
    ),
    ("the fill reaches it as 0.5, not 0", lambda: simple(lambda net, x: net.conv("conv", net.add("Sigmoid", x), 2, 2))),
    (
        "the fill reaches it as not one known value, not 0",
        lambda: simple(lambda net, x: net.conv("conv", net.add("Add", x, by_channel(net, 2, 2)), 2, 2)),
    ),
    ("pad minus crop is not one number", lambda: open_sized(odd, lambda *_: 0)),
    ("it is not the same pair at every size", growing_block),
    ("second has pads and reads cropped cells", lambda: simple(stacked, ALIGNING, ALIGNING, inner=5)),
    ("they differ at sum", lambda: simple(residual, inner=6)),
    ("range takes one", lambda: simple(ranged_shortcut, ALIGNING, ALIGNING, inner=5)),
    ("dynamicquantizelinear9 takes one", lambda: simple(quantized_twice, crops=ALIGNING, form="dynamic")),
]


@pytest.mark.parametrize(("reason", "model"), REFUSALS, ids=[reason for reason, _ in REFUSALS])
def test_refusal(reason, model):
    assert refusal(flatten_atrous, model()) == reason

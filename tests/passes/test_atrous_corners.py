"""The edges of flatten-atrous. Mostly, two images of 2 channels and 8 cells go into blocks of 2."""

import numpy as np
import pytest
from onnx import TensorProto

from graphedit.passes.catalogue import flatten_atrous
from tests.passes.corners import Corner, Ops, corners, judged_working
from tests.passes.pairs import Pair
from tests.passes.sketch import END, with_last_node_in_if, with_last_nodes_in_loop


def blocked(n, x=None, size=8, channels=2, **settings):
    return n.to_batch(f"in{len(n.graph.node)}", x or n.x(2, channels, size), channels, [size], [2], **settings)


def undone(n, y, inner=4, channels=2, **settings):
    return n.to_space(f"out{len(n.graph.node)}", y, channels, [inner], [2], **settings)


def conv(n, x, op="Conv", kernel=3, **settings):
    return n.add(op, x, n.w(2, 2, kernel), **({"pads": [kernel // 2] * 2} | settings))


def after(inside, **settings):
    """What `inside` makes of the conv's result is undone."""
    return lambda n: undone(n, inside(n, conv(n, blocked(n))), **settings)


def behind(outside):
    """The whole pair, and then `outside`."""
    return lambda n: outside(n, undone(n, conv(n, blocked(n))))


def padded(n, pads=(0, 0, 2, 0, 0, 0), shape=(2, 2, 6), **settings):
    return n.Pad(n.x(*shape), pads=list(pads), **settings)


def cropped(n, y, starts=(2,), ends=(END,), axes=(2,), **settings):
    return n.Slice(y, starts=list(starts), ends=list(ends), axes=list(axes), **settings)


def regrouped(n, x, cut, perm, shape):
    return n.Reshape(n.Transpose(n.Reshape(x, cut), perm=perm), shape)


def ranged(n, x):
    cells, scale, _ = n.several_of("DynamicQuantizeLinear", 3, x)
    return n.Mul(n.Cast(cells, to=TensorProto.FLOAT), scale)


def quantized_after_the_pad(n):
    cells, scale, zero = n.several_of("DynamicQuantizeLinear", 3, padded(n))
    y = n.ConvInteger(blocked(n, cells), np.ones((2, 2, 1), np.uint8), zero)
    return undone(n, n.Mul(n.Cast(y, to=TensorProto.FLOAT), scale))


def while_cut(n, change, channels=2):
    """Between the Reshape and the Transpose of the batch-to-space."""
    y = n.Reshape(n.Conv(blocked(n, channels=2), n.w(channels, 2, 1)), [2, 2, channels, 4])
    return n.Reshape(n.Transpose(change(y), perm=[1, 2, 3, 0]), [2, channels, 8])


def open_sized(n, pads, crops, blocks=(2,), inside=None, tiles=False):
    """`pads` and `crops` give the margins from what fills the last block."""
    x, pair = n.x(2, 2, *"tu"[: len(blocks)]), Pair(n, list(blocks))
    sizes = [n.size(x, axis) for axis in range(2, 2 + len(blocks))]
    extra = [n.compute("Mod", n.compute("Sub", 60, s), b) for s, b in zip(sizes, blocks, strict=True)]
    x, inner = pair.to_batch(x, 2, sizes, [pads(each) for each in extra])
    y = inside(x) if inside else n.Conv(x, n.w(2, 2, *[1] * len(blocks)))
    return pair.to_space(y, 2, inner, [crops(each) for each in extra])


def cropping_when_short(n):
    def short(more):
        """Negative for fewer than 6 rows. The columns get nothing."""
        return n.compute("Add", n.compute("Min", n.compute("Sub", n.size("x", 2), 6), 0), more)

    def margins(more):
        rows = iter([True, False])
        return lambda extra: (0, n.compute("Add", extra, short(more)) if next(rows) else 0)

    return open_sized(n, margins(0), margins(2), [2, 1])


def in_2d(n, inside, pads, crops, inner=(5, 4)):
    x, _ = Pair(n, [2, 2]).to_batch(n.x(2, 2, 8, 8), 2, [8, 8], pads)
    return Pair(n, [2, 2]).to_space(inside(x), 2, list(inner), crops)


def image_conv(n, x):
    return n.Conv(x, n.w(2, 2, 3, 3), pads=[1] * 4)


def fused(n, x, summand):
    return n.add("com.microsoft:FusedConv", x, n.w(2, 2, 1), n.w(2), summand, activation="Relu")


def swapped(n, x):
    """The same shape, with the old batch as the high digit."""
    return regrouped(n, x, [2, 2, 2, 4], [1, 0, 2, 3], [4, 2, 4])


def behind_a(source, **settings):
    """A whole pair, which must not take what lies before it for a part of its space-to-batch."""
    return lambda n: undone(n, conv(n, blocked(n, source(n))), **settings)


def one_cell_per_block(n):
    """Still in blocks, and yet a mere permutation of the plain tensor."""
    return n.Conv(blocked(n, n.x(1, 2, 6), 6), n.w(2, 2, 3))


def rows_are_one_block(n, x):
    return n.to_space("out", image_conv(n, n.to_batch("in", x, 2, [4, 8], [1, 2])), 2, [4, 4], [1, 2])


SOURCES = {
    "channels cut into the batch": lambda n: conv(n, regrouped(n, n.x(1, 4, 8), [2, 2, 4, 2], [3, 0, 1, 2], [4, 2, 4])),
    "two digits in space": lambda n: conv(n, regrouped(n, n.x(3, 2, 8), [3, 2, 4, 2], [3, 1, 0, 2], [2, 2, 12])),
    "two digits in the channels": lambda n: n.Conv(
        regrouped(n, n.x(3, 2, 8), [3, 2, 4, 2], [3, 1, 0, 2], [2, 6, 4]), n.w(2, 6, 1)
    ),
    "two digits of one axis in the batch": lambda n: conv(
        n, regrouped(n, n.x(1, 2, 12), [2, 2, 3, 2], [3, 1, 0, 2], [4, 2, 3])
    ),
    "one axis on two": lambda n: image_conv(n, regrouped(n, n.x(1, 2, 18), [2, 3, 3, 2], [3, 0, 1, 2], [2, 2, 3, 3])),
    "more whole axes than there is room for": lambda n: conv(
        n, regrouped(n, n.x(2, 3, 2, 8), [2, 3, 2, 4, 2], [4, 0, 1, 2, 3], [12, 2, 4])
    ),
    "no cut between digits": lambda n: conv(n, regrouped(n, n.x(1, 2, 6), [3, 2, 2], [2, 1, 0], [2, 2, 3])),
    "tiles of three": lambda n: undone(n, conv(n, blocked(n, size=4, tiles=True)), 2, tiles=True),
    "tiles on one axis": lambda n: image_conv(
        n, regrouped(n, n.x(1, 2, 6, 6), [2, 2, 3, 3, 2], [1, 4, 0, 2, 3], [4, 2, 3, 3])
    ),
    "one image of one channel": lambda n: undone(
        n, n.Conv(blocked(n, n.x(1, 1, 8), channels=1), n.w(1, 1, 1)), channels=1
    ),
    "a source with an axis of 1 to spare": lambda n: undone(n, conv(n, blocked(n, n.x(2, 1, 2, 8)))),
    "a source without a batch": lambda n: undone(n, conv(n, blocked(n, n.x(2, 8)))),
    "a row that the source lacks": lambda n: n.to_space(
        "out", image_conv(n, n.to_batch("in", n.x(2, 2, 8), 2, [1, 8], [1, 2])), 2, [1, 4], [1, 2]
    ),
    "one cell per block, and a batch": lambda n: n.to_space(
        "out", image_conv(n, n.to_batch("in", n.x(3, 2, 2, 8), 2, [2, 8], [2, 2])), 2, [1, 4], [2, 2]
    ),
    "one cell per block, and one image": lambda n: n.to_space(
        "out", image_conv(n, n.to_batch("in", n.x(1, 2, 2, 8), 2, [2, 8], [2, 2])), 2, [1, 4], [2, 2]
    ),
    "one cell per block, channels first": lambda n: image_conv(
        n, regrouped(n, n.x(2, 3, 2, 8), [2, 3, 2, 4, 2], [2, 4, 1, 0, 3], [12, 2, 1, 4])
    ),
    "one cell per block, channels last": lambda n: image_conv(
        n, regrouped(n, n.x(1, 2, 8, 2), [2, 4, 2, 2], [0, 2, 3, 1], [4, 2, 1, 4])
    ),
    "one cell per block, and one channel": lambda n: n.Conv(
        regrouped(n, n.x(3, 2, 8), [3, 2, 4, 2], [1, 3, 0, 2], [12, 1, 1, 4]), n.w(1, 1, 1, 1)
    ),
    "one cell per block, channels first and one image": lambda n: image_conv(
        n, regrouped(n, n.x(2, 1, 2, 8), [2, 2, 4, 2], [1, 3, 0, 2], [4, 2, 1, 4])
    ),
    "the batch is last": lambda n: undone(
        n, conv(n, regrouped(n, n.x(2, 8, 3), [2, 4, 2, 3], [2, 3, 0, 1], [6, 2, 4]))
    ),
    "SpaceToDepth": lambda n: n.Transpose(
        n.DepthToSpace(
            n.Transpose(
                image_conv(n, n.Transpose(n.SpaceToDepth(n.x(2, 1, 4, 4), blocksize=2), perm=[1, 0, 2, 3])),
                perm=[1, 0, 2, 3],
            ),
            blocksize=2,
        ),
        perm=[1, 0, 2, 3],
    ),
    "before it, two axes become the channels": lambda n: undone(
        n, n.Conv(blocked(n, n.Reshape(n.x(2, 2, 3, 8), [2, 6, 8]), channels=6), n.w(2, 6, 1))
    ),
    "before it, the channels are cut": behind_a(lambda n: n.Reshape(n.x(1, 4, 8), [2, 2, 8])),
    "before it, every other channel goes to the batch": behind_a(
        lambda n: regrouped(n, n.x(1, 4, 8), [2, 2, 8], [1, 0, 2], [2, 2, 8])
    ),
    "before it, the images are shuffled": behind_a(
        lambda n: regrouped(n, n.x(4, 2, 8), [2, 2, 2, 8], [1, 0, 2, 3], [4, 2, 8])
    ),
    "the images are shuffled on the way": lambda n: undone(
        n, conv(n, regrouped(n, n.x(4, 2, 8), [2, 2, 2, 4, 2], [4, 1, 0, 2, 3], [8, 2, 4]))
    ),
    "a gain for each place before the conv": lambda n: undone(n, conv(n, n.Mul(blocked(n), n.w(4)))),
    "before it, the row is cut into images": behind_a(
        lambda n: regrouped(n, n.x(1, 2, 16), [2, 2, 8], [1, 0, 2], [2, 2, 8])
    ),
    "before it, a row is cut into rows": lambda n: rows_are_one_block(n, n.Reshape(n.x(2, 2, 32), [2, 2, 4, 8])),
    "before it, the rows are cut into tiles": lambda n: rows_are_one_block(
        n, regrouped(n, n.x(1, 2, 8, 8), [2, 2, 4, 8], [1, 0, 2, 3], [2, 2, 4, 8])
    ),
    "before it, a pool and a Transpose": behind_a(
        lambda n: n.MaxPool(n.Transpose(n.x(2, 8, 2), perm=[0, 2, 1]), kernel_shape=[1])
    ),
    "before it, a quantizer": behind_a(
        lambda n: n.DequantizeLinear(n.QuantizeLinear(n.x(2, 2, 8), np.float32(0.1)), np.float32(0.1))
    ),
    "before it, the channels are cut and joined": lambda n: undone(
        n, n.Conv(blocked(n, n.Reshape(n.Reshape(n.x(2, 6, 8), [2, 2, 3, 8]), [2, 6, 8]), channels=6), n.w(2, 6, 1))
    ),
}

PADS = {
    "a Pad of the channels": lambda n: undone(n, conv(n, blocked(n, padded(n, [0, 1, 2, 0, 0, 0], [2, 1, 6])))),
    "a Pad that crops": lambda n: undone(n, conv(n, blocked(n, padded(n, [0, 0, 3, 0, 0, -1])))),
    "a Pad of ones on one side of one axis": lambda n: n.to_space(
        "out",
        image_conv(n, n.to_batch("in", n.pad("pad", n.x(2, 2, 6, 8), [(2, 0), (0, 0)], fill=1), 2, [8, 8], [2, 2])),
        2,
        [4, 4],
        [2, 2],
    ),
    "a Pad by run-time amounts": Corner(
        lambda n: undone(n, conv(n, blocked(n, n.Reshape(n.Pad(n.x(2, 2, 6), n.x(6, dtype=7)), [2, 2, 8])))), runs=False
    ),
    "an op between the Pad and the blocks": lambda n: undone(n, conv(n, blocked(n, n.Mul(n.w(2, 1), padded(n))))),
    "ops before the blocks, and no Pad": lambda n: undone(n, conv(n, blocked(n, n.Relu(n.Neg(n.x(2, 2, 8)))))),
    "a constant as first operand inside": lambda n: undone(n, conv(n, n.Mul(n.w(2, 1), blocked(n, padded(n))))),
    "a Softmax of the fill": lambda n: undone(n, conv(n, n.Softmax(blocked(n, padded(n)), axis=1))),
    "a ConvTranspose that is cropped and extended": Corner(
        lambda n: cropped(
            n, undone(n, conv(n, blocked(n, padded(n)), "ConvTranspose", dilations=[2], output_padding=[1]), 7), [3]
        ),
        runs=False,
    ),
    "quantized between the Pad and the blocks": quantized_after_the_pad,
    "a range between the Pad and the blocks": lambda n: undone(n, conv(n, blocked(n, ranged(n, padded(n))))),
}

INSIDE = {
    "the batch's digits change places": lambda n: undone(n, conv(n, swapped(n, conv(n, blocked(n))))),
    "a reshape across digits": lambda n: n.Reshape(conv(n, blocked(n, size=6)), [3, 8]),
    "an op that is no carrier": after(lambda n, y: n.MaxPool(y, kernel_shape=[1])),
    "an axis is dropped": lambda n: n.ReduceSum(conv(n, blocked(n)), axes=[1], keepdims=0),
    "an operand from outside": after(lambda n, y: n.Add(y, n.x(4, 2, 4))),
    "operands in other orders": after(lambda n, y: n.Add(y, swapped(n, y))),
    "a gain with as many axes as the conv": after(lambda n, y: n.Mul(y, n.w(1, 1, 1))),
    "a bias while it is cut": lambda n: while_cut(n, lambda y: n.Add(y, n.w(1, 1, 3, 1)), 3),
    "a gain with too many axes": lambda n: while_cut(n, lambda y: n.Mul(y, n.w(1, 1, 1, 1))),
    "an op where the channels are no axis": after(lambda n, y: n.Reshape(n.Relu(n.Reshape(y, [4, 8])), [4, 2, 4])),
    "there, a constant along the second axis": after(
        lambda n, y: n.Reshape(n.Add(n.Reshape(y, [4, 8]), n.w(8)), [4, 2, 4])
    ),
    "there, operands in other orders": after(
        lambda n, y: n.Reshape(n.Add(n.Reshape(y, [4, 8]), n.Reshape(swapped(n, y), [4, 8])), [4, 2, 4])
    ),
    "there, operands with the channels in other places": after(
        lambda n, y: n.Reshape(
            n.Add(n.Reshape(y, [4, 8]), n.Reshape(n.Transpose(y, perm=[0, 2, 1]), [4, 8])), [4, 2, 4]
        )
    ),
    "a blocked input that is read outside": lambda n: (undone(n, conv(n, x := n.Relu(blocked(n)))), x),
    "one channel becomes three": lambda n: undone(n, n.Add(n.Conv(blocked(n), n.w(1, 2, 1)), n.w(3, 1)), channels=3),
    "branches of other widths are joined": lambda n: undone(
        n, n.Concat(conv(n, x := blocked(n)), n.Conv(x, n.w(3, 2, 1)), axis=1), channels=5
    ),
    "a Softmax over channels and cells": Corner(after(lambda n, y: n.Softmax(y, axis=1)), opset=11),
    "a Softmax over channels that are last": Corner(
        after(lambda n, y: n.Transpose(n.Softmax(n.Transpose(y, perm=[0, 2, 1]), axis=2), perm=[0, 2, 1])), opset=11
    ),
    "a summand from outside": lambda n: undone(n, fused(n, conv(n, blocked(n)), n.x(4, 2, 4))),
    "a summand in another order": lambda n: undone(n, fused(n, y := conv(n, blocked(n)), swapped(n, y))),
    "a size inside is an output": lambda n: (undone(n, y := conv(n, blocked(n))), n.Neg(n.Shape(y))),
    "a size inside meets data": lambda n: (undone(n, y := conv(n, blocked(n))), n.Neg(n.Expand(n.x(1), n.Shape(y)))),
    "a body reads the blocks": Corner(
        lambda n: n.Add(n.Reshape(undone(n, y := conv(n, blocked(n))), [4, 2, 4]), y), packaging=with_last_node_in_if
    ),
    "a body holds the conv": Corner(lambda n: conv(n, blocked(n)), packaging=with_last_node_in_if),
    "nothing reads the result": Corner(lambda n: [n.Neg(x := n.x(2, 2, 8)), conv(n, blocked(n, x))][:1], runs=False),
    "a range with nothing padded": lambda n: undone(n, conv(n, ranged(n, n.Exp(blocked(n))))),
    "a range over zeros": lambda n: undone(n, ranged(n, conv(n, blocked(n, padded(n))))),
    "two ranges over a crop on one axis": lambda n: in_2d(
        n, lambda x: ranged(n, ranged(n, image_conv(n, x))), [(0, 2), (0, 0)], [(0, 2), (0, 0)]
    ),
    "a shortcut that lines up": lambda n: cropped(n, undone(n, n.Add(x := blocked(n, padded(n)), conv(n, x)))),
    "a shortcut that is off on one side": lambda n: in_2d(
        n, lambda x: n.Add(x, image_conv(n, x)), [(0, 2), (0, 0)], [(0, 0), (0, 0)]
    ),
    "a reshape to a run-time shape": Corner(lambda n: n.Reshape(conv(n, blocked(n)), n.x(3, dtype=7)), runs=False),
    "a conv of something else is added": after(lambda n, y: n.Add(y, conv(n, n.x(4, 2, 4)))),
    "the cells of a range are read outside": lambda n: (
        undone(n, conv(n, ranged(n, blocked(n)))),
        n.Identity("dynamicquantizelinear3:0"),
    ),
    "the scale of a range is read outside": lambda n: (
        undone(n, ranged(n, conv(n, blocked(n)))),
        n.Neg("dynamicquantizelinear4:1"),
    ),
    "the second conv has a stride": lambda n: undone(n, conv(n, conv(n, blocked(n)), strides=[2]), 2),
    "both convs have strides": lambda n: undone(n, conv(n, conv(n, blocked(n), strides=[2]), strides=[3]), 1),
    "two convs": lambda n: undone(n, conv(n, conv(n, blocked(n)))),
    "a body reads a size inside": Corner(
        lambda n: n.Reshape(undone(n, y := conv(n, blocked(n))), n.Shape(y)), packaging=with_last_nodes_in_loop(2)
    ),
    "a body reads a size inside under a constant's name": Corner(
        lambda n: [undone(n, y := conv(n, blocked(n))), n.Shape(y)][1:],
        packaging=with_last_nodes_in_loop(namesake=True),
        runs=False,
    ),
    "a body adds blocks from outside": Corner(
        lambda n: undone(n, n.Add(blocked(n, x := n.x(2, 2, 8)), conv(n, blocked(n, x)))),
        packaging=with_last_nodes_in_loop(8),
    ),
    "a branch is undone, turned and blocked again": lambda n: undone(
        n, n.Add(y := conv(n, blocked(n)), blocked(n, n.Transpose(n.Transpose(undone(n, y)))))
    ),
}

EXITS = {
    "a Slice in steps": behind(lambda n, y: cropped(n, y, steps=[2])),
    "a Slice of the channels": behind(lambda n, y: cropped(n, y, [1], axes=[1])),
    "a Slice of the batch": behind(lambda n, y: cropped(n, y, [1], axes=[0])),
    "a Slice of channels and cells": behind(lambda n, y: cropped(n, y, [1, 1], [END, END], [1, 2])),
    "a Slice that names all axes": behind(lambda n, y: cropped(n, y, [0, 0, 1], [END] * 3, [0, 1, 2])),
    "two Slices of one axis": behind(lambda n, y: cropped(n, cropped(n, y))),
    "an op before the crop": behind(lambda n, y: n.Neg(cropped(n, n.Relu(y)))),
    "an op and no crop": behind(lambda n, y: n.Transpose(n.Relu(y))),
    "a range before the crop": behind(lambda n, y: cropped(n, ranged(n, y))),
    "a join before the crop": behind(lambda n, y: cropped(n, n.Add(y, n.x(2, 2, 8)))),
    "a join with the source": lambda n: cropped(n, n.Add(undone(n, conv(n, blocked(n, x := n.x(2, 2, 8)))), x)),
    "a Split": behind(
        lambda n, y: tuple(cropped(n, each) for each in n.several_of("Split", 2, y, axis=1, split=[1, 1]))
    ),
    "a reshape that joins axes": behind(lambda n, y: n.Reshape(y, [2, 16])),
    "a Transpose whose input's shape is read": behind(lambda n, y: (n.Transpose(y), n.Shape(y))),
    "a crop behind an axis of 1": behind(lambda n, y: n.Transpose(cropped(n, n.Reshape(y, [2, 1, 2, 8]), axes=[3]))),
    "a run-time start": behind(lambda n, y: n.Slice(y, n.x(1, dtype=7), [END], [2])),
    "a run-time end": behind(lambda n, y: n.Slice(y, [0], n.x(1, dtype=7), [2])),
    "a Slice of nothing": behind(lambda n, y: cropped(n, y, [0], axes=[1])),
    "one image is cropped": lambda n: n.Transpose(cropped(n, undone(n, conv(n, blocked(n, n.x(1, 2, 8)))))),
    "one cell per block, and a pool": lambda n: n.MaxPool(one_cell_per_block(n), kernel_shape=[1]),
    "one cell per block, and a conv before the crop": lambda n: cropped(
        n, n.Transpose(conv(n, n.Transpose(n.Transpose(one_cell_per_block(n))), kernel=1)), [1]
    ),
}

SIZES = {
    "filled and cropped": lambda n: open_sized(n, lambda extra: (0, extra), lambda extra: (0, extra)),
    "at the beginning": lambda n: open_sized(n, lambda extra: (extra, 0), lambda extra: (extra, 0)),
    "blocks of 2 and 3": lambda n: open_sized(n, lambda extra: (0, extra), lambda extra: (0, extra), [2, 3]),
    "filled and not cropped": lambda n: open_sized(n, lambda extra: (0, extra), lambda extra: (0, 0)),
    "a later conv reads the filling at the end": lambda n: open_sized(
        n, lambda extra: (0, extra), lambda extra: (0, extra), inside=lambda x: conv(n, conv(n, x))
    ),
    "a later conv reads the filling at the beginning": lambda n: open_sized(
        n, lambda extra: (extra, 0), lambda extra: (extra, 0), inside=lambda x: conv(n, conv(n, x))
    ),
    "the filling is no zero": lambda n: open_sized(
        n, lambda extra: (0, extra), lambda extra: (0, extra), inside=lambda x: conv(n, n.Exp(x))
    ),
    "a Pad that crops at odd sizes": lambda n: open_sized(
        n, lambda extra: (0, n.compute("Sub", 0, extra)), lambda extra: (0, n.compute("Sub", 1, extra)), [2, 1]
    ),
    "a run-time batch behind a Pad and a scale": lambda n: undone(
        n, conv(n, blocked(n, n.Mul(n.w(2, 1), padded(n, shape=["n", 2, 6]))))
    ),
    "a run-time batch behind a MatMul": lambda n: undone(n, conv(n, blocked(n, n.MatMul(n.w(2, 2), n.x("n", 2, 8))))),
    "a block that the first sizes tried do not hold": Corner(
        lambda n: conv(n, regrouped(n, n.Transpose(n.x("t", 2)), [2, -1, 13], [2, 0, 1], [13, 2, -1])), runs=False
    ),
    "a Pad that crops only short inputs": cropping_when_short,
    "a run-time batch": lambda n: undone(n, conv(n, blocked(n, n.x("n", 2, 8)))),
    "a run-time batch that is not undone": lambda n: conv(n, blocked(n, n.x("n", 2, 8))),
    "a run-time batch of tiles": lambda n: undone(n, conv(n, blocked(n, n.x("n", 2, 8), tiles=True)), tiles=True),
}


@corners({flatten_atrous: SOURCES | PADS | INSIDE | EXITS | SIZES})
def test_corner(rule, corner, snapshot):
    assert judged_working(rule, corner) == snapshot


@pytest.mark.parametrize(
    "outputs", [INSIDE["a branch is undone, turned and blocked again"], quantized_after_the_pad], ids=["again", "range"]
)
def test_a_pair_ends_only_behind_its_conv_and_outside_itself(outputs, rewrite, snapshot):
    n = Ops(form="float", opset=18)
    nodes = rewrite(flatten_atrous, n.finish(outputs(n))).model.graph.node
    assert [f"{node.output} = {node.op_type}{node.input}" for node in nodes] == snapshot

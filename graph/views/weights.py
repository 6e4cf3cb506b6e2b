"""A conv's constant weights, rearranged in the file. Integers stay integers, and scales follow their channels."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..analysis.sizes import Array
from ..analysis.tracked_graph import TrackedGraph
from ..build.draft import Draft
from ..ir import ops
from ..ir.parts import Node
from ..limits import check_size
from .conv import Conv
from .stored import Scales, Stored

Taps = Sequence[Sequence[int | None]]
"""For each spatial axis, which old tap each new one is. None is a tap that weighs nothing."""

Regroup = Callable[[Array], Array]
"""Moves or repeats cells, and looks at no value."""

PER_AXIS_FROM = 13
"""The first opset in which a DequantizeLinear has a scale for each channel."""


class Weights(NamedTuple):
    conv: Conv
    stored: Stored

    @staticmethod
    def of(conv: Conv) -> Weights | None:
        """None for run-time weights, and for scales that would not lie along one axis of the result."""
        reader = conv.reader
        if (stored := Stored.of(reader, conv.operand("weight"))) is None:
            return None
        channel_axes = {None, 1 if conv.transposed else 0}  # one scale, or one for each output
        if conv.groups == 1:
            channel_axes.add(0)
        if any(axis not in channel_axes for _, axis in stored.layers):
            return None
        if conv.integer and (stored.layers or ((zero := conv.operand("weight_zero")) and not reader.is_constant(zero))):
            return None
        return Weights(conv, stored)

    def rearranged(self, draft: Draft, name: str, taps: Taps, regroup: Regroup = lambda cells: cells) -> str:
        values = self.stored.values
        check_size([*values.shape[:2], *map(len, taps)], name, 4 * values.size)
        for axis, picks in enumerate(taps, 2):
            blank = np.broadcast_to(self._blank(), (*values.shape[:axis], 1, *values.shape[axis + 1 :]))
            extended = np.concatenate([values, blank.astype(values.dtype)], axis)
            values = extended.take([-1 if pick is None else pick for pick in picks], axis)
        return regrouped(draft, name, self.stored, regroup, values)

    def _blank(self) -> Array:
        """What is stored for a weight of 0: the zero point, which each channel may have its own of."""
        zero, axis = self.conv.operand("weight_zero"), 0
        node, along = next(((n, a) for n, a in self.stored.layers if n.op in ops.QDQ), (None, None))
        if node and node.op in ops.DEQUANTIZE:
            zero, axis = node.input(2), along or 0
        values: Array = self.conv.reader.constant(zero) if zero else np.zeros(1, np.int8)
        return _along(values, axis, len(self.stored.shape))


def spaced(kernel: int, dilation: int) -> list[int | None]:
    """The taps of a dilated kernel, written out over its span."""
    return [None if place % dilation else place // dilation for place in range(dilation * (kernel - 1) + 1)]


def regrouped(draft: Draft, name: str, stored: Stored, regroup: Regroup, values: Array | None = None) -> str:
    """The scales find their new axis by sending each cell's channel number through the same moves."""
    values = stored.values if values is None else values

    def scales(node: Node, axis: int | None) -> Scales:
        if axis is None:
            return Scales(None)
        numbers = _along(np.array(range(values.shape[axis])), axis, values.ndim)
        channels = regroup(np.broadcast_to(numbers, values.shape))
        for new in range(channels.ndim):
            rows = np.moveaxis(channels, new, 0).reshape(channels.shape[new], -1)
            if (rows == rows[:, :1]).all():
                return Scales(new, {place: each[rows[:, 0]] for place, each in stored.scales_of(node).items()})
        raise AssertionError("`Weights.of` admits only scales that stay on one axis")

    return stored.written(draft, name, regroup(values), [scales(*layer) for layer in stored.layers])


def stacked_scales(parts: Sequence[Stored]) -> list[Scales] | None:
    """The scales that these constants need once their rows are stacked. None if no one node can hold them."""
    first = parts[0]

    def form(part: Stored) -> object:
        layers = [
            (node.op, part.reader.fact(node.outputs[0]).dtype, [*map(bool, node.inputs)]) for node, _ in part.layers
        ]
        return part.reader.fact(part.leaf).dtype, part.shape, layers

    if any(form(part) != form(first) for part in parts):
        return None
    found: list[Scales] = []
    for layers in zip(*(part.layers for part in parts), strict=True):
        axes, each = {axis for _, axis in layers}, [first.scales_of(node) for node, _ in layers]
        alike = all(np.array_equal(scales[place], each[0][place]) for scales in each for place in each[0])
        if alike and len(axes) == 1 and axes != {0}:
            found.append(Scales(axes.pop()))
        elif axes <= {None, 0} and first.reader.opset >= PER_AXIS_FROM:
            found.append(Scales(0, {place: per_row([s[place] for s in each], first.shape[0]) for place in each[0]}))
        else:
            return None
    return found


def per_row(values: Sequence[Array], rows: int) -> Array:
    """Each holds one value, or one for each of its rows."""
    return np.concatenate([np.broadcast_to(each.ravel(), rows) for each in values])


def float_obstacle(reader: TrackedGraph, name: str) -> str:
    """Why a tensor cannot be computed with in the file, or "" if it can or is left out."""
    if not name:
        return ""
    if not reader.is_constant(name):
        return f"{name} is only known at run time"
    stored = Stored.of(reader, name)
    return f"{name} is quantized" if stored is None or any(node.op in ops.QDQ for node in stored.nodes) else ""


def as_conv(values: Array, groups: int) -> Array:
    """A ConvTranspose's `C M/g …` as a Conv's `M C/g …`, and back again."""
    rows, columns, *kernel = values.shape
    return values.reshape(groups, rows // groups, columns, *kernel).swapaxes(1, 2).reshape(-1, rows // groups, *kernel)


def _along(values: Array, axis: int, rank: int) -> Array:
    return values.reshape([-1 if each == axis else 1 for each in range(rank)])

"""A node together with what is known of its inputs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...maths.assuming import can_be_one
from ..errors import Disputed, Undecided
from ..ir.parts import Node
from .sizes import UNKNOWN, Dim, Fact, Shape, Size


class Operands(NamedTuple):
    """Reads a setting by its name in the schema, whether this opset makes it an attribute or an input."""

    node: Node
    facts: Sequence[Fact]

    def shape(self, position: int = 0) -> Shape:
        if (shape := self.facts[position].shape) is None:
            raise Undecided(f"the rank of {self.node.inputs[position]} is not known")
        return shape

    def has(self, name: str) -> bool:
        return bool(self.node.input(self.node.position(name))) or self.node.attribute(name) is not None

    def cells(self, name: str, default: Sequence[Any] = ()) -> list[Any]:
        """The setting as a flat list, with a `Size` wherever there is no number yet."""
        position = self.node.position(name)
        if position is None or not self.node.input(position):
            setting = self.node.attribute(name)
            return list(default) if setting is None else np.ravel(setting).tolist()
        fact = self.facts[position]
        if fact.value is not None:
            return fact.value.ravel().tolist()
        if fact.count is None or fact.count > LONGEST_SETTING:
            raise self._undecided(name)
        return [UNKNOWN] * fact.count

    def ints(self, name: str, default: Sequence[int] = ()) -> list[int]:
        cells: list[Dim] = self.cells(name, default)
        numbers = [cell for cell in cells if isinstance(cell, int)]
        if len(numbers) < len(cells):
            raise self._undecided(name)
        return numbers

    def axes(self, rank: int, default: Sequence[int] = ()) -> list[int]:
        axes = self.ints("axes", default)
        if not all(-rank <= axis < rank for axis in axes):
            raise Undecided(f"{self.node.label} is malformed: it names an axis that its input lacks")
        return [axis % rank for axis in axes]

    def _undecided(self, name: str) -> Undecided:
        return Undecided(f"the {self.node.proto.op_type}'s {name} are only known at run time")


LONGEST_SETTING = 1024
NO_END = 2**31 - 1
"""From here up, a Slice's end means "to the end"."""
_LARGEST = (NO_END, 2**63 - 1)


def pad_amounts(operands: Operands, rank: int) -> list[tuple[Dim, Dim]]:
    """A Pad's (begin, end) for every axis. ONNX lists all beginnings, then all ends, for its `axes` only."""
    pads = operands.cells("pads")
    if len(pads) == 2 * rank and not operands.has("axes"):
        return list(zip(pads[:rank], pads[rank:], strict=True))
    axes = operands.axes(rank, range(rank))
    listed = dict(zip(axes, zip(pads[: len(axes)], pads[len(axes) :], strict=True), strict=True))
    return [listed.get(axis, (0, 0)) for axis in range(rank)]


def slice_bounds(operands: Operands, rank: int) -> dict[int, tuple[Dim, Dim, Dim]]:
    """A Slice's (start, end, step) for each axis that it names."""
    starts, ends = operands.cells("starts"), operands.cells("ends")
    steps = operands.cells("steps", [1] * len(starts))
    if any(end in _LARGEST and isinstance(step, int) and step < 0 for end, step in zip(ends, steps, strict=False)):
        raise Disputed("backwards to the largest integer is no cell by the spec, and every cell in onnxruntime")
    return dict(zip(operands.axes(rank, range(len(starts))), zip(starts, ends, steps, strict=True), strict=True))


def sliced(size: int, start: int, end: int, step: int) -> range:
    """The cells that a Slice keeps. Unlike Python, ONNX clamps a backward start to the first cell."""
    return range(size)[slice(max(start, -size), end, step)]


def squeezed_axes(operands: Operands) -> list[int]:
    """A Squeeze with no `axes` takes every axis of size 1."""
    shape = operands.shape()
    if operands.has("axes"):
        if not (axes := operands.axes(len(shape))):
            raise Disputed("with an empty list of axes, onnx squeezes no axis and onnxruntime every one")
        return axes
    if any(isinstance(size, Size) and can_be_one(size) for size in shape):
        raise Undecided("which axes are 1 is only known at run time")
    return [axis for axis, size in enumerate(shape) if size == 1]


def reduced_axes(operands: Operands, rank: int) -> list[int]:
    return operands.axes(rank) or ([] if operands.node.attribute("noop_with_empty_axes") else [*range(rank)])


def resize_scales(operands: Operands) -> dict[int, Any]:
    """For each axis that a Resize names. Empty if it is given sizes."""
    rank, scales = len(operands.shape()), operands.cells("scales")
    return dict(zip(operands.axes(rank, range(rank)), scales, strict=True)) if scales else {}


def permutation(node: Node, rank: int) -> tuple[int, ...]:
    """A Transpose with no `perm` reverses the axes."""
    perm = tuple(axis + rank if axis < 0 else axis for axis in node.attribute("perm", range(rank - 1, -1, -1)))
    if sorted(perm) != [*range(rank)]:
        raise Undecided(f"{node.label} is malformed: its perm does not name each of {rank} axes once")
    return perm

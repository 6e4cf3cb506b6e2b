"""One model of Reshape, Transpose, SpaceToDepth, DepthToSpace, Flatten, Squeeze and Unsqueeze.

An index is a number, and an axis can be cut into its digits: row 7 in blocks of 2 is block 3, phase 1. These ops
compute nothing. They only deal the digits of the original axes out to new axes.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..analysis.operands import permutation
from ..analysis.sizes import UNKNOWN, Shape, cell_count
from ..ir.parts import Node


class Digit(NamedTuple):
    """`index // step % size` along one of the original axes."""

    axis: int
    step: int
    size: int


Grouping = tuple[tuple[Digit, ...], ...]
"""For each axis of a tensor, its digits, most significant first. Digits of size 1 say nothing and are left out."""


def ungrouped(shape: Sequence[int], axes: Iterable[int] | None = None) -> Grouping:
    """A tensor whose axes are the original ones, or are `axes` of those."""
    return tuple(merged([Digit(axis, 1, size)]) for axis, size in zip(axes or range(len(shape)), shape, strict=True))


def regrouped(grouping: Grouping, node: Node, before: Sequence[int], after: Sequence[int]) -> Grouping | None:
    """None where the op cuts an axis at a place that is no boundary of digits."""
    if node.op == "Transpose":
        return _transposed(grouping, permutation(node, len(grouping)))
    if node.op not in ("SpaceToDepth", "DepthToSpace"):
        return _reshaped(grouping, after)
    block = node.attribute("blocksize")
    n, c, h, w = before
    channels_first = node.attribute("mode", "DCR") == "CRD"
    if node.op == "SpaceToDepth":
        cut = (n, c, h // block, block, w // block, block)
        perm = (0, 1, 3, 5, 2, 4) if channels_first else (0, 3, 5, 1, 2, 4)
    elif channels_first:
        cut, perm = (n, c // block**2, block, block, h, w), (0, 1, 4, 2, 5, 3)
    else:
        cut, perm = (n, block, block, c // block**2, h, w), (0, 3, 4, 1, 5, 2)
    apart = _reshaped(grouping, cut)
    return None if apart is None else _reshaped(_transposed(apart, perm), after)


def whole_axes(grouping: Grouping, shape: Sequence[int]) -> list[int | None] | None:
    """Which original axis each axis is, if the grouping is a mere permutation. None stands for an axis of size 1."""
    if any(digit.size != shape[digit.axis] or len(digits) > 1 for digits in grouping for digit in digits):
        return None
    return [digits[0].axis if digits else None for digits in grouping]


def merged(digits: Iterable[Digit]) -> tuple[Digit, ...]:
    """The normal form: neighbouring digits of one axis are one digit."""
    result: list[Digit] = []
    for digit in digits:
        if result and result[-1].axis == digit.axis and result[-1].step == digit.step * digit.size:
            result[-1] = Digit(digit.axis, digit.step, result[-1].size * digit.size)
        elif digit.size != 1:
            result.append(digit)
    return tuple(result)


def kept_axes(before: Shape, after: Shape) -> dict[int, int]:
    """The axes that a reshape leaves whole, as old place → new place. This needs no numbers for run-time sizes."""
    return {
        old: new
        for old, size in enumerate(before)
        for new in range(len(after))
        if size != 1 and after[new] == size and cell_count(before[:old]) == cell_count(after[:new]) != UNKNOWN
    }


def _transposed(grouping: Grouping, perm: Sequence[int]) -> Grouping:
    return tuple(grouping[axis] for axis in perm)


def _reshaped(grouping: Grouping, shape: Sequence[int]) -> Grouping | None:
    waiting = list(reversed(merged(digit for digits in grouping for digit in digits)))
    result: list[tuple[Digit, ...]] = []
    for size in shape:
        taken: list[Digit] = []
        while size > 1 and waiting:
            axis, step, have = waiting.pop()
            if have > size and have % size == 0:
                waiting.append(Digit(axis, step, have // size))
                step, have = step * (have // size), size
            if size % have:
                return None
            taken.append(Digit(axis, step, have))
            size //= have
        if size != 1:
            return None
        result.append(tuple(taken))
    return None if waiting else tuple(result)

"""The Pad that feeds a conv, seen in the conv's own axes whatever lies between them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from ...maths.solving import every_case
from ..analysis.operands import pad_amounts, permutation
from ..analysis.sizes import UNKNOWN, Dim, Shape
from ..analysis.tracked_graph import TrackedGraph
from ..build import emit
from ..build.draft import Draft
from ..errors import Undecided
from ..ir import ops
from ..ir.parts import Node
from ..lazy import cached_property
from . import sampling
from .conv import Conv
from .fill import Fill, fill_after, pad_fill
from .layout_ops import Carrier, hand_over_range
from .regroup import kept_axes

_SAME_PLACES = ops.QDQ | {"DynamicQuantizeLinear", "Cast", "Identity"}
_BETWEEN = _SAME_PLACES | ops.RESHAPES | {"Transpose"}

Border = tuple[tuple[int, int], ...]
"""What is added at the beginning and the end of each spatial axis."""


class Amounts(NamedTuple):
    """What a Pad adds at one choice of sizes."""

    sizes: Shape
    """Of the conv's spatial axes, before padding."""
    spatial: Border
    elsewhere: tuple[str, ...]
    """What else it pads, such as "the batch"."""


@dataclass(frozen=True)
class Padding:
    conv: Conv
    node: Node
    between: tuple[Node, ...]
    """From the Pad to the conv."""
    places: Mapping[str, tuple[int | None, ...]]
    """For each tensor on the way, where the conv's axes are in it."""
    rank: int

    @staticmethod
    def way_to(conv: Conv) -> list[Node]:
        """The Pad, then the nodes between it and the conv. Empty if there is no Pad."""
        name = conv.data
        between: list[Node] = []
        while (node := conv.reader.producer(name)) and node.op in _BETWEEN and node.outputs[0] == name:
            between.insert(0, node)
            name = node.inputs[0]
        return [node, *between] if node and node.op == "Pad" else []

    @staticmethod
    def feeding(conv: Conv) -> Padding | None:
        if not (way := Padding.way_to(conv)):
            return None
        reader, (node, *between) = conv.reader, way
        rank = conv.rank + 2
        axes: tuple[int | None, ...] = tuple(range(rank))
        places: dict[str, tuple[int | None, ...]] = {conv.data: axes}
        for step in reversed(between):
            rank, origin = _origins(reader, step, rank)
            places[step.inputs[0]] = axes = tuple(None if axis is None else origin.get(axis) for axis in axes)
        if None in axes and any(axis is None and size != 1 for axis, size in zip(axes[2:], conv.sizes, strict=True)):
            return None  # a Reshape cuts the padded axis up, as a space-to-batch does
        return Padding(conv, node, tuple(between), places, rank)

    @cached_property
    def mode(self) -> str:
        return self.node.attribute("mode", "constant")

    @property
    def fill(self) -> Fill:
        """As it reaches the conv."""
        reader = self.conv.reader
        fill = pad_fill(reader, self.node)
        for node in self.between:
            carrier = Carrier.of(reader, node)
            fill = fill_after(reader, node, {node.inputs[0]: fill}, carrier.axes if carrier else ())
        return fill

    @property
    def sizes(self) -> Shape:
        return self.sizes_in(self.conv.reader)

    def sizes_in(self, reader: TrackedGraph) -> Shape:
        """Of the conv's spatial axes, before padding."""
        shape = reader.fact(self.node.inputs[0]).shape or (UNKNOWN,) * self.rank
        if not self.between and len(shape) == self.rank:
            return shape[2:]
        places = zip(self.places[self.node.outputs[0]][2:], self.conv.sizes, strict=True)
        return tuple([padded if axis is None else shape[axis] for axis, padded in places])

    @cached_property
    def amounts(self) -> list[Amounts]:
        """One if they are constant. If they follow the input's size, one for each case, or else those at many sizes."""
        return self._derived or self._sampled()

    @cached_property
    def _derived(self) -> list[Amounts]:
        reader = self.conv.reader
        if fixed := self._amounts(reader):
            return [fixed]
        listed, axes = self._listed(reader), self.places[self.node.outputs[0]][2:]
        if listed is None or any(pair != (0, 0) for axis, pair in enumerate(listed) if axis not in axes):
            return []
        columns: list[Sequence[tuple[Any, ...]]] = []
        for axis, size, window in zip(axes, self.sizes, self.conv.written, strict=True):
            pair = (0, 0) if axis is None else listed[axis]
            is_plain = all(isinstance(dim, int) for dim in (size, *pair))
            if (cases := [(size, *pair)] if is_plain else every_case(size, window.stride, pair)) is None:
                return []
            columns.append(cases)
        rows = ([cases[turn % len(cases)] for cases in columns] for turn in range(max(map(len, columns))))
        return [Amounts(tuple(case[0] for case in row), tuple(case[1:] for case in row), ()) for row in rows]

    def _sampled(self) -> list[Amounts]:
        reader = self.conv.reader
        sizes = sampling.run_time_sizes(reader.fact(self.node.inputs[0]).shape)
        strides = [window.stride for window in self.conv.written]
        tried = sampling.small(sizes, max(strides))
        tried += sampling.around(sizes, next(sampling.roomy(sizes)), max(2, *strides), math.lcm(*strides))
        found = [self._amounts(reader.at(assignment)) for assignment in tried]
        if not all(found):
            raise Undecided("the amounts are only known at run time")
        return [amounts for amounts in found if amounts]

    @cached_property
    def border(self) -> Border | None:
        """What it adds on each spatial axis. None if that follows the input's size."""
        first, *others = {amounts.spatial for amounts in self.amounts}
        return None if others else first

    @property
    def evidence(self) -> str:
        """How its amounts are known."""
        return "at every size" if self._derived else f"at {len(self.amounts)} sampled sizes, since no formula is known"

    def can_be_left_out(self) -> bool:
        """Whether each reshape on the way can be spelled for the unpadded sizes."""
        return all(emit.can_reshape(*self._unpadded(node)) for node in self.between if self._names_sizes(node))

    def left_out(self, draft: Draft) -> dict[int, str]:
        """Redo the way to the conv without the Pad, and return the conv's new inputs."""
        reader = self.conv.reader
        data = self.node.inputs[0]
        renamed: dict[str, str] = {}
        for index, node in enumerate(self.between):
            if self._names_sizes(node):
                data = emit.reshape(draft, node.label, data, *self._unpadded(node))
                continue
            outputs = draft.copy(node, {0: data} | {p: renamed[n] for p, n in enumerate(node.inputs) if n in renamed})
            renamed.update(zip(node.outputs, outputs, strict=True))
            onward = zip(self.between[index:], (*self.between[index + 1 :], self.conv.node), strict=True)
            alone = all(reader.readers(a.outputs[0]) == [b] and not reader.is_output(a.outputs[0]) for a, b in onward)
            if alone and node.scope is draft.scope:
                hand_over_range(draft, node, outputs)
            data = outputs[0]
        return {p: renamed[name] for p, name in enumerate(self.conv.node.inputs) if name in renamed} | {0: data}

    def _listed(self, reader: TrackedGraph) -> list[tuple[Dim, Dim]] | None:
        try:
            return pad_amounts(reader.operands(self.node), self.rank)
        except Undecided:
            return None
        except ValueError:
            raise Undecided(f"the Pad does not list two amounts for each of {self.rank} axes") from None

    def _amounts(self, reader: TrackedGraph) -> Amounts | None:
        if (listed := self._listed(reader)) is None:
            return None
        numbers = [(begin, end) for begin, end in listed if isinstance(begin, int) and isinstance(end, int)]
        if len(numbers) < len(listed):
            return None
        return Amounts(self.sizes_in(reader), *_split(self.places[self.node.outputs[0]], *numbers))

    def _names_sizes(self, node: Node) -> bool:
        """A Squeeze with no axes goes by sizes too."""
        return node.op in ("Reshape", "Flatten") or (
            node.op == "Squeeze" and not self.conv.reader.operands(node).has("axes")
        )

    def _unpadded(self, node: Node) -> tuple[Shape, Shape]:
        def shape(name: str) -> Shape:
            sizes: dict[int | None, Dim] = dict(zip(self.places[name][2:], self.sizes, strict=True))
            return tuple(sizes.get(axis, dim) for axis, dim in enumerate(self.conv.reader.fact(name).shape or ()))

        return shape(node.inputs[0]), shape(node.outputs[0])


@lru_cache(maxsize=1024)
def _split(places: tuple[int | None, ...], *numbers: tuple[int, int]) -> tuple[Border, tuple[str, ...]]:
    """A Pad's amounts on the conv's spatial axes, and what else it pads."""
    batch, channels, *axes = places
    others = [axis for axis, amounts in enumerate(numbers) if any(amounts) and axis not in axes]
    elsewhere = tuple({batch: "the batch", channels: "the channels"}.get(axis, f"its axis {axis}") for axis in others)
    return tuple((0, 0) if axis is None else numbers[axis] for axis in axes), elsewhere


def zeros_around(conv: Conv) -> list[tuple[int, int]]:
    """For each spatial axis, the zeros that a Pad right before the conv adds. Runtimes fold those into it."""
    with suppress(Undecided):
        pad = Padding.feeding(conv) if len(Padding.way_to(conv)) == 1 else None
        if pad and pad.mode == "constant" and pad.fill == 0:
            return [(max(begin, 0), max(end, 0)) for begin, end in pad.amounts[-1].spatial]
    return [(0, 0)] * conv.rank


def centred_row(conv: Conv) -> tuple[int, int] | None:
    """The length and the pad of a conv over a single row, which is padded alike at both ends to keep its length."""
    *others, size = conv.sizes
    if not isinstance(size, int) or any(other != 1 for other in others):
        return None
    window, (begin, end) = conv.windows[-1], zeros_around(conv)[-1]
    is_centred = window.stride == 1 and 2 * (window.begin + begin) == 2 * (window.end + end) == window.span - 1 > 0
    return (size - begin - end, window.begin + begin) if is_centred else None


def _origins(reader: TrackedGraph, node: Node, rank: int) -> tuple[int, dict[int, int]]:
    """The rank of the node's input, and for each axis of its output that padding can cross, which input axis it is."""
    if node.op == "Transpose":
        return rank, dict(enumerate(permutation(node, rank)))
    if node.op in _SAME_PLACES:
        scaled = node.op in ops.QDQ and reader.fact(node.inputs[1]).count != 1
        fixed = range(rank) if node.attribute("block_size") else [node.attribute("axis", 1) % rank] if scaled else []
        return rank, {axis: axis for axis in range(rank) if axis not in fixed}
    before, after = reader.fact(node.inputs[0]).shape, reader.fact(node.outputs[0]).shape
    if before is None or after is None:
        raise Undecided(f"the shapes around {node.label} are not known")
    return len(before), {new: old for old, new in kept_axes(before, after).items()}

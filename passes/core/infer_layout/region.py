"""A connected run of Transposes and of ops that can work in any layout."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ....graph.analysis.operands import permutation
from ....graph.analysis.sizes import Dim, Source
from ....graph.analysis.tracked_graph import TrackedGraph
from ....graph.build.emit import without_units
from ....graph.errors import Undecided
from ....graph.ir import ops
from ....graph.ir.parts import Node
from ....graph.views.layout_ops import CARRIERS, Carrier, data_outputs

Layout = tuple[int, ...]
"""The order in which a tensor stores the region's axes. An axis keeps its number through every Transpose."""

MOVES = frozenset({"Transpose", "Reshape"})
_MEMBERS = CARRIERS | MOVES


class Move(NamedTuple):
    """A Transpose, or a Reshape that only moves axes of size 1."""

    node: Node
    perm: tuple[int, ...]

    @staticmethod
    def of(reader: TrackedGraph, node: Node) -> Move | None:
        if node.op not in MOVES:
            return None
        before, after = reader.fact(node.inputs[0]).shape, reader.fact(node.outputs[0]).shape
        if not after or (before is not None and len(before) != len(after)):
            return None
        if node.op == "Transpose":
            try:
                return Move(node, permutation(node, len(after)))
            except Undecided:
                return None
        if before is None or without_units(before) != without_units(after):
            return None
        units = (axis for axis, dim in enumerate(before) if dim == 1)
        others = (axis for axis, dim in enumerate(before) if dim != 1)
        return Move(node, tuple(next(units if dim == 1 else others) for dim in after))


@dataclass
class Region:
    reader: TrackedGraph
    moves: dict[Node, Move] = field(default_factory=dict[Node, Move])
    carriers: dict[Node, Carrier] = field(default_factory=dict[Node, Carrier])
    layouts: dict[str, Layout] = field(default_factory=dict[str, Layout])
    orders: dict[Node, Layout] = field(default_factory=dict[Node, Layout])
    """The layout that each carrier works in."""

    @staticmethod
    def from_first(reader: TrackedGraph, transpose: Node) -> Region | None:
        """None unless `transpose` is the region's first, so that each region is found once."""
        if (first := _member(reader, transpose)) is None:
            return None
        members: dict[Node, Move | Carrier] = {transpose: first}
        tensors = list(_tensors(first))
        seen, outside = set(tensors), set[Node]()
        for name in tensors:
            reader.give_way()
            for node in (reader.producer(name), *reader.readers(name)):
                if node is None or node in members or node in outside:
                    continue
                if (member := _member(reader, node)) is None:
                    outside.add(node)
                elif name in (own := _tensors(member)):
                    if node.op == "Transpose" and node < transpose:
                        return None
                    members[node] = member
                    tensors += [other for other in own if other not in seen]
                    seen.update(own)
        region, numbers = Region(reader), itertools.count()
        for member in members.values():  # each is next to an earlier one
            region._place(member, numbers)
        return region

    @cached_property
    def origins(self) -> dict[str, str]:
        """For each tensor, the one that it is a transposed form of."""
        sources = {node.outputs[0]: node.inputs[0] for node in self.moves}
        origins = dict(zip(self.layouts, self.layouts, strict=True))
        for name in sources:
            while origins[name] in sources:
                origins[name] = origins[sources[origins[name]]]
        return origins

    @cached_property
    def pinned(self) -> set[str]:
        """The tensors that something needs as they are, since it cannot change its layout."""
        return {
            name
            for name in self.layouts
            if self.reader.is_output(name) or not all(self._follows(node, name) for node in self.reader.readers(name))
        }

    @cached_property
    def working_on(self) -> dict[str, list[Node]]:
        """For each tensor, the carriers that read it."""
        return {name: [node for node in self.reader.readers(name) if node in self.carriers] for name in self.layouts}

    def reads_sizes(self, node: Node) -> bool:
        return node.op in ops.SIZE_READERS and node.scope is self.reader.scope

    def sizes(self, name: str) -> dict[int, Dim]:
        """Of a tensor, by the region's axes. Empty if its rank is not known."""
        return dict(zip(self.layouts[name], self.reader.fact(name).shape or (), strict=False))

    def _follows(self, node: Node, name: str) -> bool:
        """Whether the node can read the tensor in any layout."""
        if (carrier := self.carriers.get(node)) is None:
            return node in self.moves or self.reads_sizes(node)
        return all(p in carrier.data for p, read in enumerate(node.inputs) if read == name)

    def _place(self, member: Move | Carrier, numbers: Iterator[int]) -> None:
        """Number the axes of a node's tensors. A node that would give one two layouts, as in x + xᵀ, is left out."""
        node = member.node
        if isinstance(member, Move):
            rank = len(member.perm)
            views = [(node.inputs[0], tuple(range(rank))), (node.outputs[0], member.perm)]
        else:
            rank = member.rank
            reading = tuple(axis for axis in range(rank) if axis not in member.added)
            writing = tuple(axis for axis in range(rank) if axis not in member.dropped)
            views = [(node.inputs[position], reading) for position in member.data]
            views += [(name, writing) for name in data_outputs(node)]
        known: dict[int, int] = {}
        for name, axes in views:
            layout = self.layouts.get(name, ())
            if name in self.layouts and len(layout) != len(axes):
                return
            if any(known.setdefault(axis, number) != number for axis, number in zip(axes, layout, strict=False)):
                return
        order = tuple(known[axis] if axis in known else next(numbers) for axis in range(rank))
        self.layouts.update((name, tuple(order[axis] for axis in axes)) for name, axes in views)
        if isinstance(member, Move):
            self.moves[node] = member
        else:
            self.carriers[node], self.orders[node] = member, order


def _member(reader: TrackedGraph, node: Node) -> Move | Carrier | None:
    if node.op not in _MEMBERS or node.scope is not reader.scope or reader.fact(node.outputs[0]).source != Source.DATA:
        return None
    if not any(map(reader.is_read, data_outputs(node))):
        return None  # unused already, so it stays as it is
    member = Move.of(reader, node) or Carrier.of(reader, node)
    return member if member and not any(map(reader.is_constant, _tensors(member))) else None


def _tensors(member: Move | Carrier) -> Sequence[str]:
    positions = (0,) if isinstance(member, Move) else member.data
    return [*map(member.node.inputs.__getitem__, positions), *data_outputs(member.node)]

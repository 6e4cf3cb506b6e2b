"""A model's blocks with what each costs, kept up to date across edits. An edit recounts only the blocks it touches."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ..analysis.cost import count_weights
from ..analysis.data_nodes import captured_by, data_read, is_folded
from ..analysis.facts import CallFacts, Facts
from ..analysis.macs import macs_of
from ..ir.edit import Edit
from ..ir.parts import IN_FILE_ORDER, Key, Node, Part, Tensor, nodes_at
from .block import Block
from .example import ExampleFacts
from .hierarchy import Hierarchy
from .roles import ATTENTION, role_of

FAR_REACHING = 100
"""Tensors whose facts change though their nodes stay."""


@dataclass(slots=True)
class Tally:
    """Of one block. A weight that several blocks share counts in the first, so that the blocks add up."""

    nodes: int = 0
    ops: Counter[str] = field(default_factory=Counter[str])
    """The nodes that compute on data."""
    layers: Counter[str] = field(default_factory=Counter[str])
    """By their titles, such as `Conv 3×3`."""
    macs: int = 0
    uncounted: int = 0
    """Nodes whose MACs are missing, since their sizes are not known or they are a fused attention."""
    weights: int = 0
    reads: dict[str, None] = field(default_factory=dict[str, None])
    """The data that comes from outside."""


class _Share(NamedTuple):
    """What one node adds to a tally."""

    weights: int
    op: str = ""
    """Empty for a node that computes only constants and sizes."""
    layer: str = ""
    macs: int = 0
    uncounted: int = 0
    reads: tuple[str, ...] = ()


class Overview:
    """Tell it of each edit with `follow`, and `catch_up` before reading it again.

    MACs at run-time sizes wait for `choose_sizes`, which takes as long again as all the rest. So does the recount
    after an edit that changes the inputs, or many shapes.
    """

    def __init__(self, facts: Facts, progress: Callable[[int, int], None]) -> None:
        self.facts, self.scope = facts, facts.model.main
        self.hierarchy = Hierarchy(self.scope, facts, progress)
        self._tallies: dict[Block, Tally] = {}
        self._shares: dict[Node, _Share] = {}
        self._owners: dict[str, Node] = {}
        """For each weight, the reader that it counts with."""
        self._touched: set[Node] = set()
        self._changed: set[Key] = set()
        self._inputs = facts.model.inputs()
        self.example: ExampleFacts | None = None
        self.needs_sizes = self._has_open_sizes()
        for done, leaf in enumerate(self.hierarchy.leaves):
            progress(done, len(self.hierarchy.leaves))
            self.tally(leaf)

    def choose_sizes(self, progress: Callable[[int, int], None], afresh: bool = False) -> bool:
        """Count the MACs at example sizes. False if there was no need. `afresh` is for when others may fit by now."""
        if not self.needs_sizes and not (afresh and (self.example or self._has_open_sizes())):
            return False
        self.example = ExampleFacts.that_fit(self.facts, progress) if self._has_open_sizes() else None
        self.needs_sizes, self._tallies, self._shares = False, {}, {}
        return True

    def follow(self, edit: Edit, changed: set[Key]) -> None:
        self._changed |= changed
        self._touched.update(part for part in (*edit.removed, *edit.added) if isinstance(part, Node))

    def catch_up(self) -> None:
        touched, changed, scope = self._touched, self._changed, self.scope
        if not touched and not changed:
            return
        self._touched, self._changed = set(), set()
        if (leaves := self.hierarchy.follow([node for node in touched if node.scope is scope])) is None:
            self.hierarchy = Hierarchy(scope, self.facts, lambda _done, _total: None)
            self._tallies = {}
        read = {name for node in touched for name in node.inputs}
        read.update(*map(captured_by, touched & scope.holders))
        touched |= self._reached({key for key in changed if type(key) is Tensor}, touched) | self._new_owners(read)
        # A node's role may depend on who reads it.
        touched.update(map(scope.producers.__getitem__, read & scope.producers.keys()))
        for node in touched & self._shares.keys():
            del self._shares[node]
        for leaf in {*(leaves or ()), *filter(None, map(self.hierarchy.leaf_of, touched))}:
            for block in leaf.lineage():
                self._tallies.pop(block, None)

    def tally(self, block: Block) -> Tally:
        if block not in self._tallies:
            tally = self._of_parts(block) if block.parts else self._of_leaf(block)
            inside = (name for name in tally.reads if (leaf := self.hierarchy.source_of(name)) and leaf in block)
            for name in list(inside):
                del tally.reads[name]
            self._tallies[block] = tally
        return self._tallies[block]

    def results(self, block: Block) -> list[str]:
        """The tensors that leave a block: for a later one, or as the model's outputs."""
        later = (part for outer in block.lineage()[:-1] for part in outer.parts if part.span.start >= block.span.stop)
        names = [name for part in sorted(later, key=lambda part: part.span.start) for name in self.tally(part).reads]
        names += [entry.name for entry in self.scope.entries("output")]
        return [name for name in dict.fromkeys(names) if (leaf := self.hierarchy.source_of(name)) and leaf in block]

    def _reached(self, tensors: set[Tensor], swapped: set[Node]) -> set[Node]:
        """The nodes whose sizes have changed with these tensors; none if all have to be recounted."""
        inputs, self._inputs = self._inputs, self.facts.model.inputs()
        writers = (scope.producers.get(name) for scope, name in tensors)
        self.needs_sizes |= inputs != self._inputs
        self.needs_sizes |= sum(node not in swapped for node in writers if node) > FAR_REACHING
        self.needs_sizes |= self.example is not None and not tensors.isdisjoint(self.example.assumed)
        if not self.needs_sizes:
            nodes = nodes_at(tensors | self.example.refresh(tensors) if self.example else tensors)
            if not (self.example and self.example.would_assume_otherwise(nodes)):
                return nodes
        self.needs_sizes, self.example = True, None
        return set()

    def _new_owners(self, read: set[str]) -> set[Node]:
        """Of those weights whose owner has left, or may no longer read them in its body."""
        owners = self._owners
        names = [name for name in read & owners.keys() if owners[name] not in self.scope.nodes or owners[name].bodies]
        for name in names:
            del owners[name]
        return set(filter(None, map(self._owner, names)))

    def _has_open_sizes(self) -> bool:
        known = (self.facts[Tensor(self.scope, name)] for name in self.scope.readers)
        return any(fact.shape is not None and fact.static is None for fact in known)

    def _of_parts(self, block: Block) -> Tally:
        total = Tally()
        for tally in map(self.tally, block.parts):
            total.nodes += tally.nodes
            total.ops.update(tally.ops)
            total.layers.update(tally.layers)
            total.macs += tally.macs
            total.uncounted += tally.uncounted
            total.weights += tally.weights
            total.reads |= tally.reads
        return total

    def _of_leaf(self, leaf: Block) -> Tally:
        tally, scope = Tally(len(leaf.nodes)), self.scope
        read = {name for node in leaf.nodes for name in node.inputs}
        read.update(*map(captured_by, leaf.nodes & scope.holders))
        stored = (name for name in read if name not in scope.producers)
        weights = [entry for name in stored if (entry := scope.entry("initializer", name))]
        owned = (entry for entry in weights if self._owner(entry.name) in leaf.nodes)
        tally.weights = count_weights(owned, self.facts)
        shares = [self._shares.get(node) or self._share(node) for node in sorted(leaf.nodes, key=IN_FILE_ORDER)]
        for share in shares:
            tally.weights += share.weights
            tally.macs += share.macs
            tally.uncounted += share.uncounted
        tally.ops.update([share.op for share in shares if share.op])
        tally.layers.update([share.layer for share in shares if share.layer])
        tally.reads = dict.fromkeys([name for share in shares for name in share.reads])
        return tally

    def _share(self, node: Node) -> _Share:
        facts = self.facts
        share = _Share(count_weights(self._within(node), facts))
        if not is_folded(node, facts):
            role, macs = role_of(node, facts), list(_macs_within(node, self.example or facts))
            counted, uncounted = sum(filter(None, macs)), macs.count(None) + (role.letter == ATTENTION)
            share = _Share(share.weights, node.proto.op_type, role.title, counted, uncounted, data_read(node, facts))
        if not node.bodies and not facts.model.callee(node):  # those change with the nodes inside them
            self._shares[node] = share
        return share

    def _owner(self, name: str) -> Node | None:
        if name not in self._owners and (readers := self.scope.readers.get(name)):
            self._owners[name] = min(map(self.scope.beside, readers))
        return self._owners.get(name)

    def _within(self, node: Node) -> Iterator[Part]:
        """A function's own constants count with its first call."""
        yield node
        callee = self.facts.model.callee(node)
        for body in [callee] if callee and self.facts.model.callers(callee)[0] is node else node.bodies:
            yield from body.entries("initializer")
            yield from (part for inner in body.nodes for part in self._within(inner))


def _macs_within(node: Node, facts: Facts) -> Iterator[int | None]:
    """A loop's body counts once, and an If with both its branches."""
    yield (macs := macs_of(node, facts))
    callee = None if macs != 0 else facts.model.callee(node)
    inside = CallFacts(facts, node) if callee else facts
    for inner in (inner for body in ([callee] if callee else node.bodies) for inner in body.nodes):
        if not is_folded(inner, inside):
            yield from _macs_within(inner, inside)

"""A sum of branches that start at one tensor: each a conv or nothing, and then any scales and shifts."""

from __future__ import annotations

from typing import NamedTuple

from ....graph.analysis.tracked_graph import TrackedGraph
from ....graph.ir.parts import Node
from ....graph.views.affine import Affine
from ....graph.views.conv import Conv

SUMS = frozenset({"Add", "Sum"})


class Branch(NamedTuple):
    source: str
    conv: Conv | None
    after: tuple[Affine, ...]
    output: str

    @property
    def nodes(self) -> list[Node]:
        return [*([self.conv.node] if self.conv else []), *(step.node for step in self.after)]


class Branches(NamedTuple):
    sums: tuple[Node, ...]
    parallel: tuple[Branch, ...]
    others: tuple[str, ...]
    """What else the sum adds."""

    @staticmethod
    def summed_by(reader: TrackedGraph, root: Node) -> Branches | None:
        """Only at the last Add of a sum, so that a block is one place."""
        if not _is_sum(reader, root):
            return None
        if _is_private(reader, root.outputs[0]) and _is_sum(reader, reader.readers(root.outputs[0])[0]):
            return None
        sums, terms = [root], list[Branch]()
        for node in sums:
            for name in node.inputs:
                inner = _private_producer(reader, name)
                if inner and _is_sum(reader, inner):
                    sums.append(inner)
                else:
                    terms.append(_branch(reader, name))
        for source in dict.fromkeys(term.source for term in terms if term.conv):
            if len(parallel := [term for term in terms if term.source == source]) > 1:
                others = tuple(term.output for term in terms if term.source != source)
                return Branches(tuple(reversed(sums)), tuple(parallel), others)
        return None


def _is_sum(reader: TrackedGraph, node: Node) -> bool:
    return node.op in SUMS and not node.attribute("broadcast") and Affine.of(reader, node) is None


def _is_private(reader: TrackedGraph, name: str) -> bool:
    return (only := reader.only_reader(name, sizes_too=True)) is not None and only.inputs.count(name) == 1


def _private_producer(reader: TrackedGraph, name: str) -> Node | None:
    """The node behind a tensor that is read just once, and so can go."""
    node = reader.producer(name)
    return node if node and node.scope is reader.scope and _is_private(reader, name) else None


def _branch(reader: TrackedGraph, output: str) -> Branch:
    name, after = output, list[Affine]()
    while step := Affine.of(reader, _private_producer(reader, name)):
        after.insert(0, step)
        name = step.data
    if (node := _private_producer(reader, name)) and node.op == "Conv":
        return Branch(node.inputs[0], Conv(reader, node), tuple(after), output)
    return Branch(name, None, tuple(after), output)

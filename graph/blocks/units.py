"""Blocks while they are being found. A unit is one node, or several units that stand side by side in the order."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..ir.parts import Node
from .flow import Flow


@dataclass(eq=False, slots=True)
class Unit:
    """What it takes and gives is kept, so that joining units costs nothing for the nodes inside them."""

    parts: Sequence[Unit]
    node: Node | None
    reads: dict[str, int]
    """The tensors from outside, each with its number of readers inside."""
    writes: dict[str, int]
    """The tensors that leave, each with its number of readers outside."""
    feeds: list[str]
    """Those of `reads` that are not shared."""
    word: str
    """See `roles.py`."""
    size: int
    """Nodes."""
    layers: int
    """Convs, pools, linear layers and the like."""
    resizes: bool
    title: str = ""
    """Of its last layer."""
    is_scope: bool = False
    is_stack: bool = False
    """Whether its parts are copies of one another."""

    @staticmethod
    def of(node: Node, flow: Flow) -> Unit:
        reads, (letter, title, resizes) = dict.fromkeys(flow.reads[node], 1), flow.roles[node]
        writes = {name: uses for name in node.outputs if (uses := flow.uses[name] - (name in flow.caches))}
        return Unit((), node, reads, writes, flow.feeds[node], letter, 1, bool(title), resizes, title)

    def nodes(self) -> Iterator[Node]:
        waiting: list[Unit] = [self]
        while waiting:
            if (unit := waiting.pop()).node:
                yield unit.node
            waiting += reversed(unit.parts)


def joined(parts: Sequence[Unit]) -> Unit:
    if len(parts) == 1:
        return parts[0]
    reads: dict[str, int] = {}
    writes: dict[str, int] = {}
    feeds: dict[str, None] = {}
    size, layers, resizes, title = 0, 0, False, ""
    for part in parts:
        for name, count in part.reads.items():
            if name not in writes:
                reads[name] = reads.get(name, 0) + count
            elif writes[name] == count:
                del writes[name]
            else:
                writes[name] -= count
        feeds.update((name, None) for name in part.feeds if name in reads)
        writes.update(part.writes)
        size += part.size
        layers += part.layers
        resizes = resizes or part.resizes
        title = part.title or title
    return Unit(parts, None, reads, writes, list(feeds), "".join(p.word for p in parts), size, layers, resizes, title)


def feeds_only(first: Unit, second: Unit) -> bool:
    """Whether the two are links of a chain, with no way in or out between them."""
    return len(first.writes) == 1 and second.feeds == [*first.writes] and first.writes.items() <= second.reads.items()

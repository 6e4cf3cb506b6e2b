"""The one way in which a model changes."""

from __future__ import annotations

from dataclasses import dataclass

from .parts import Entry, Node, Part


@dataclass(frozen=True, eq=False)
class Edit:
    """What leaves a model and what enters it. Undo is the same edit reversed; a preview is one not yet applied.

    A tensor name that is on both sides must keep its value. A new value gets a new name.
    """

    removed: tuple[Part, ...]
    added: tuple[Part, ...]
    rewired: tuple[tuple[Node, Node], ...] = ()
    """Nodes on both sides that differ only in reading the same value under another name."""

    def reversed(self) -> Edit:
        return Edit(self.added, self.removed, tuple((new, old) for old, new in self.rewired))

    @property
    def old_nodes(self) -> list[Node]:
        return _nodes(self.removed, {old for old, _ in self.rewired})

    @property
    def new_nodes(self) -> list[Node]:
        return _nodes(self.added, {new for _, new in self.rewired})


def _nodes(parts: tuple[Part, ...], rewired: set[Node]) -> list[Node]:
    """A node that leaves or enters stands for all that is in its bodies."""
    nodes = [part for part in parts if isinstance(part, Node) and part not in rewired]
    emptied = {part.scope for part in parts if isinstance(part, Entry) and part.field == "output"}
    held = emptied.intersection(body for node in nodes for body in node.bodies) if emptied else emptied
    return [node for node in nodes if node.scope not in held]

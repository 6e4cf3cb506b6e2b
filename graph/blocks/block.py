"""A box of the overview."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

from ..ir.parts import Node

ScopePath = tuple[str, ...]
"""From a node's name, such as ("encoder", "layer.0")."""


@dataclass(eq=False, slots=True)
class Block:
    """It has either `parts` or, if it is a leaf, `nodes`."""

    title: str
    parent: Block | None
    copies: int = 1
    """How many times it holds what its title says."""
    signature: Hashable = None
    """Equal for copies, wherever they are."""
    path: ScopePath = ()
    siblings: str = ""
    """Where it is only some of the numbered scopes in `path`, such as `layer.2–5`."""
    parts: list[Block] = field(default_factory=list["Block"])
    nodes: set[Node] = field(default_factory=set[Node])
    span: range = range(0)
    """Its leaves, by their numbers."""

    def __repr__(self) -> str:
        return f"<Block {self.copies} × {self.title}>"

    def __contains__(self, other: Block) -> bool:
        return self.span.start <= other.span.start < self.span.stop

    def lineage(self) -> list[Block]:
        """From the whole graph down to itself."""
        return [*self.parent.lineage(), self] if self.parent else [self]

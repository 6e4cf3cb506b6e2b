"""Finding a node by its name, its op or a tensor of its own, as you type."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from rich.text import Text
from textual import work

from ...draw import palette
from ...draw.text import clipped, counted, tail
from ...graph.errors import UserError
from ...graph.ir.model import Model
from ...graph.ir.parts import Node
from ..state.driver import Driver
from ..widgets.rows import Row
from .search import Search


class Candidate(NamedTuple):
    node: Node
    names: tuple[str, ...]
    """Its op, its own name, and its tensors', in lower case."""


def candidates(model: Model) -> list[Candidate]:
    return [_candidate(node) for scope in model.scopes() for node in sorted(scope.nodes)]


def _candidate(node: Node) -> Candidate:
    """A weight or an input of the model is found at the nodes that read it."""
    loose = [name for name in node.inputs if name and name not in node.scope.producers]
    return Candidate(node, tuple(name.lower() for name in (node.proto.op_type, node.label, *node.outputs, *loose)))


def search(everything: Sequence[Candidate], query: str) -> list[Node]:
    """Every word must occur. Whole names come first, then the op's own name, and constants last."""
    words, whole = query.lower().split(), query.lower().strip()
    hits = [each for each in everything if all(any(word in name for name in each.names) for word in words)]
    hits.sort(key=lambda each: (whole not in each.names, whole not in each.names[0], each.node.op == "Constant"))
    return [each.node for each in hits]


class Find(Search[Node]):
    def __init__(self, driver: Driver) -> None:
        super().__init__("Find", "name, op or tensor")
        self._driver = driver
        self._everything: list[Candidate] = []

    @work
    async def on_mount(self) -> None:
        with suppress(UserError):
            self._everything = await self._driver.ask(lambda state: candidates(state.session.model))
            self.refill()

    def rows_for(self, query: str) -> Sequence[Row]:
        found = search(self._everything, query) if query else []
        self.frame.border_subtitle = f"{counted(len(found), 'node')} · enter goes there"
        return [Row(node, partial(_line, node)) for node in found]


def _line(node: Node, width: int) -> Text:
    inside = f"  in {clipped(node.scope.title, 24)}" if node.scope.inside else ""
    op = clipped(node.proto.op_type, 18).ljust(19)
    return Text.assemble(
        (op, palette.STRONG), tail(node.label, max(width - 19 - len(inside), 8)), (inside, palette.QUIET)
    )

"""The nodes of a rewrite before and after, side by side where there is room."""

from __future__ import annotations

import graphlib
import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.style import Style

from ..graph.analysis.facts import Facts
from ..graph.analysis.sizes import Fact
from ..graph.analysis.what_if import FactsAfterEdit
from ..graph.ir.edit import Edit
from ..graph.ir.parts import Entry, Node
from . import palette
from .graph.box import Box, Frame, Look
from .graph.labels import WIDEST, wire_label
from .graph.outline import bare, outline_part, worth_drawing
from .graph.picture import Picture
from .text import clipped, counted

MOST_FRAMED = 4
MOST_DRAWN = 20
MOST_OUTLINED = 300
"""Up to here, like branches may still fold into a few boxes."""
ARROW = "  ⇒  "


Sides = list[Picture]
"""Before and, unless it is a near miss, after."""


@dataclass(frozen=True)
class Manner:
    """One way to draw both sides. It is laid out only if it comes into question."""

    outlines: list[list[Box]]

    @cached_property
    def pictures(self) -> Sides:
        return [Picture(boxes) for boxes in self.outlines]


@dataclass(frozen=True)
class Subgraphs:
    beside: list[Manner]
    """For side by side, ever narrower."""
    stacked: list[Manner]
    """For one above the other, where none of them fits."""

    @staticmethod
    def of(nodes: Sequence[Node], facts: Facts, edit: Edit | None, after: Facts | None = None) -> Subgraphs:
        """`after` is for an edit that changes the shapes of tensors that keep their names."""
        sides = [(_producers_first(nodes), facts)]
        if edit:
            sides.append((_producers_first(edit.new_nodes), after or FactsAfterEdit(facts, edit)))

        def drawn(outlines: Iterable[list[Box]]) -> Manner:
            return Manner([boxes or _nothing(edit) for boxes in outlines])

        census = drawn(_census(worth_drawing(*side)) for side in sides)
        if len(nodes) > MOST_OUTLINED:
            return Subgraphs([census], [census])
        framed = [outline_part(*side) for side in sides]
        longest = max(sum(any(isinstance(key, Node) for key in box.keys) for box in boxes) for boxes in framed)
        if longest > MOST_DRAWN:
            return Subgraphs([census], [census])
        unframed = [[*map(bare, boxes)] for boxes in framed]
        with_shapes = drawn(unframed)
        manners = [with_shapes, drawn([box._replace(label="") for box in boxes] for boxes in unframed)]
        if longest <= MOST_FRAMED:
            manners.insert(0, drawn(framed))
        return Subgraphs(manners, [with_shapes, census])

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        width = options.max_width
        for line in self._lines(width):
            yield from Segment.adjust_line_length(line, width, pad=False)
            yield Segment.line()

    def _lines(self, width: int) -> list[list[Segment]]:
        for pictures in (manner.pictures for manner in self.beside):
            if sum(picture.width for picture in pictures) + len(ARROW) * (len(pictures) - 1) <= width:
                return _side_by_side(pictures)
        fitting = (each for each in self.stacked if all(picture.width <= width for picture in each.pictures))
        return [line for side in _titled(next(fitting, self.stacked[-1]).pictures) for line in side]


def _titled(pictures: Sequence[Picture]) -> list[list[list[Segment]]]:
    titles = ("before", "after") if len(pictures) > 1 else ("found",)
    quiet = Style.parse(palette.QUIET)
    return [[[Segment(title, quiet)], *picture.lines({})] for title, picture in zip(titles, pictures, strict=True)]


def _side_by_side(pictures: Sequence[Picture]) -> list[list[Segment]]:
    sides = _titled(pictures)
    if len(sides) == 1:
        return sides[0]
    arrow = min(len(side) for side in sides) // 2
    return [
        [
            *Segment.adjust_line_length(left, pictures[0].width),
            Segment(ARROW if y == arrow else " " * len(ARROW)),
            *right,
        ]
        for y, (left, right) in enumerate(itertools.zip_longest(*sides, fillvalue=list[Segment]()))
    ]


def _producers_first(nodes: Sequence[Node]) -> list[Node]:
    producers = {name: node for node in nodes for name in node.outputs if name}
    needs = {node: [producers[name] for name in node.inputs if name in producers] for node in nodes}
    return list(graphlib.TopologicalSorter(needs).static_order())


def _census(live: Sequence[Node]) -> list[Box]:
    """For a region too large to draw here. The graph pane shows it."""
    counts = Counter(node.proto.op_type for node in live).most_common()
    lines = tuple(clipped(f"{count} × {op}", WIDEST) for op, count in counts)
    return [Box((), Look(counted(len(live), "node"), "other", lines))] if live else []


def _nothing(edit: Edit | None) -> list[Box]:
    """What stands where no node is: a stored weight, or just the wire."""
    for part in edit.added if edit else ():
        if isinstance(part, Entry) and part.field == "initializer":
            shape = wire_label(Fact(part.proto.data_type, tuple(part.proto.dims)))
            return [Box((), Look("stored as", "terminal", (shape,)), frame=Frame.BARE)]
    return [Box((), Look("no node", "terminal"), frame=Frame.BARE)]

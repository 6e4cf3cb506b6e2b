"""The nodes of a rewrite before and after, side by side where there is room."""

from __future__ import annotations

import graphlib
import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.style import Style

from ..graph.analysis.facts import Facts, FactsAfterEdit
from ..graph.analysis.sizes import Fact
from ..graph.ir.edit import Edit
from ..graph.ir.parts import Entry, Node
from . import palette
from .graph.box import Box, Frame, Look
from .graph.labels import WIDEST, wire_label
from .graph.outline import outline_part
from .graph.picture import Picture
from .text import clipped, counted

MOST_FRAMED = 4
MOST_DRAWN = 20
ARROW = "  ⇒  "


Sides = list[Picture]
"""Before and, unless it is a near miss, after."""


@dataclass(frozen=True)
class Subgraphs:
    beside: list[Sides]
    """The styles for side by side, ever narrower."""
    stacked: list[Sides]
    """Those for one above the other, where none of them fits."""

    @staticmethod
    def of(nodes: Sequence[Node], facts: Facts, edit: Edit | None, after: Facts | None = None) -> Subgraphs:
        """`after` is for an edit that changes the shapes of tensors that keep their names."""
        sides = [(_producers_first(nodes), facts)]
        if edit:
            sides.append((_producers_first(edit.new_nodes), after or FactsAfterEdit(facts, edit)))

        def drawn(outlines: Iterable[list[Box]]) -> Sides:
            return [Picture(boxes or _nothing(edit)) for boxes in outlines]

        framed = [outline_part(*side, framed=True) for side in sides]
        longest = max(sum(bool(_nodes_in([box])) for box in boxes) for boxes in framed)
        census = drawn(map(_census, framed))
        if longest > MOST_DRAWN:
            return Subgraphs([census], [census])
        bare = [outline_part(*side, framed=False) for side in sides]
        with_shapes = drawn(bare)
        styles = [with_shapes, drawn([box._replace(label="") for box in boxes] for boxes in bare)]
        if longest <= MOST_FRAMED:
            styles.insert(0, drawn(framed))
        return Subgraphs(styles, [with_shapes, census])

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        width = options.max_width
        for line in self._lines(width):
            yield from Segment.adjust_line_length(line, width, pad=False)
            yield Segment.line()

    def _lines(self, width: int) -> list[list[Segment]]:
        for pictures in self.beside:
            if sum(picture.width for picture in pictures) + len(ARROW) * (len(pictures) - 1) <= width:
                return _side_by_side(pictures)
        fitting = (pictures for pictures in self.stacked if all(picture.width <= width for picture in pictures))
        return [line for side in _titled(next(fitting, self.stacked[-1])) for line in side]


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


def _nodes_in(boxes: Sequence[Box]) -> list[Node]:
    return [key for box in boxes for key in box.keys if isinstance(key, Node)]


def _census(boxes: Sequence[Box]) -> list[Box]:
    """For a region too large to draw here. The graph pane shows it."""
    live = _nodes_in(boxes)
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

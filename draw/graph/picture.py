"""A whole graph, any line of which can be had without the rest. It never changes, so any thread may read it."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from functools import cache, cached_property

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from .. import palette
from .box import Box, Frame, Ink
from .edges import within
from .paint import Placement, Rectangle, Run, placement_of
from .segments import Cutting, as_column, segmented


class Mark(IntEnum):
    """Where a box has several, the highest shows."""

    NONE = 0
    CHEAP = 1
    COSTLY = 2
    COSTLIEST = 3
    NEAR_MISS = 4
    MATCH = 5
    VIOLATION = 6
    CHANGED = 7
    ADDED = 8
    REMOVED = 9
    SELECTED_NEAR_MISS = 10
    SELECTED = 11


Marks = Mapping[Hashable, Mark]

# Each mark has its own frame or sign as well as its own colour.
FRAMES = {
    Mark.NONE: ("╭╮╰╯─│┬", "", palette.QUIET),
    Mark.CHEAP: ("╭╮╰╯─│┬", "▂", palette.ACCENT),
    Mark.COSTLY: ("┏┓┗┛━┃┯", "▅", palette.CAUTION),
    Mark.COSTLIEST: ("┏┓┗┛━┃┯", "█", f"bold {palette.BAD}"),
    Mark.NEAR_MISS: ("╭╮╰╯╌╎┬", palette.NEAR_MISS, f"dim {palette.CAUTION}"),
    Mark.MATCH: ("╭╮╰╯─│┬", palette.MATCH, palette.ACCENT),
    Mark.VIOLATION: ("╭╮╰╯─│┬", palette.VIOLATION, f"bold {palette.BAD}"),
    Mark.CHANGED: ("╔╗╚╝═║╤", "~", palette.CAUTION),
    Mark.ADDED: ("╔╗╚╝═║╤", "+", palette.GOOD),
    Mark.REMOVED: ("╭╮╰╯╌╎┬", "−", palette.BAD),
    Mark.SELECTED_NEAR_MISS: ("┏┓┗┛╍╏┯", palette.NEAR_MISS, palette.CAUTION),
    Mark.SELECTED: ("┏┓┗┛━┃┯", "", f"bold {palette.ACCENT}"),
}
_GLYPHS = {mark: str.maketrans(FRAMES[Mark.NONE][0], frame) for mark, (frame, _, _) in FRAMES.items()}
_INKS = {
    Ink.WIRE: palette.QUIET,
    Ink.LABEL: palette.QUIET,
    Ink.DETAIL: "",
    Ink.NAME: f"italic {palette.QUIET}",
    Ink.BAR: palette.BAR,
    Ink.MATCH: palette.ACCENT,
    Ink.VIOLATION: f"bold {palette.BAD}",
}


class Picture:
    """Boxes come with producers first. `in_a_column` keeps that order, with the wires that skip on the right."""

    def __init__(self, boxes: Sequence[Box], in_a_column: bool = False) -> None:
        cuttings = [as_column(boxes)] if in_a_column and boxes else segmented(boxes)
        self.is_column = in_a_column
        self._stack([(cutting, placement_of(cutting.segment)) for cutting in cuttings])

    def spliced(self, old: range, new: Sequence[Cutting]) -> Picture:
        """With some segments replaced. The others keep their layout."""
        parts = list(zip(self.cuttings, self._placements, strict=True))
        parts[old.start : old.stop] = [(cutting, placement_of(cutting.segment)) for cutting in new]
        picture = Picture([])
        picture._stack(parts)
        return picture

    def __contains__(self, key: Hashable) -> bool:
        return key in self._places

    def segment_of(self, key: Hashable) -> int | None:
        return self._places[key][0] if key in self._places else None

    def _stack(self, parts: Sequence[tuple[Cutting, Placement]]) -> None:
        self.cuttings = [cutting for cutting, _ in parts]
        self._placements = [placed for _, placed in parts]
        self._boxes = [cutting.boxes for cutting in self.cuttings]
        self._tops = [0, *itertools.accumulate(placed.height for placed in self._placements)]
        self._places = {
            key: (number, index)
            for number, members in enumerate(self._boxes)
            for index, box in enumerate(members)
            for key in box.keys
        }
        self.trunk = -min((placed.left for placed in self._placements), default=0)
        """The column of the trunk."""
        self.width = self.trunk + 1 + max((placed.right for placed in self._placements), default=0)
        self.height = self._tops[-1]

    def line(self, y: int, marks: Marks, cursor: Hashable | None = None, in_view: range | None = None) -> list[Segment]:
        """The whole line, or exactly the columns `in_view`, with its text fitted to those."""
        number = bisect.bisect_right(self._tops, y) - 1
        row = self._placements[number].rows[y - self._tops[number]] if 0 <= y < self.height else []
        columns = range(in_view.start - self.trunk, in_view.stop - self.trunk) if in_view else None
        segments: list[Segment] = []
        x = columns.start if columns else -self.trunk
        for run in within(row, columns) if columns else row:
            segment = _styled(run, None if run.piece is None else self._boxes[number][run.piece], marks, cursor)
            start, end = run.x, run.x + cell_len(run.text)
            if columns and (start < x or end > columns.stop):
                if end <= x or start >= columns.stop:
                    continue
                segment = segment.split_cells(columns.stop - start)[0].split_cells(max(x - start, 0))[1]
            segments += [Segment(" " * (start - x)), segment] if start > x else [segment]
            x = end
        if columns and x < columns.stop:
            segments.append(Segment(" " * (columns.stop - x)))
        return segments

    def paint_between(self, top: int, bottom: int) -> None:
        """Make the characters of these rows now, and not when they come into view."""
        first, last = (max(bisect.bisect_right(self._tops, y) - 1, 0) for y in (top, bottom))
        for placement in self._placements[first : last + 1]:
            _ = placement.rows

    def lines(self, marks: Marks) -> Iterator[list[Segment]]:
        return (self.line(y, marks) for y in range(self.height))

    def find(self, key: Hashable) -> Rectangle | None:
        if key not in self._places:
            return None
        number, index = self._places[key]
        x, y, width, height = self._placements[number].rectangles[index]
        return Rectangle(x + self.trunk, y + self._tops[number], width, height)

    def placed(self) -> Iterator[tuple[Box, Rectangle]]:
        for boxes, placement, top in zip(self._boxes, self._placements, self._tops, strict=False):
            for index, (x, y, width, height) in placement.rectangles.items():
                yield boxes[index], Rectangle(x + self.trunk, y + top, width, height)

    def bands(self, marks: Marks, rows: int) -> list[Mark]:
        """The highest mark in each of so many equal bands."""
        bands = [Mark.NONE] * rows
        for key, mark in marks.items():
            if place := self._places.get(key):
                number, index = place
                band = (self._tops[number] + self._placements[number].rectangles[index].y) * rows // self.height
                bands[band] = max(bands[band], mark)
        return bands

    def bounds(self, keys: Iterable[Hashable]) -> Rectangle | None:
        if not (found := [rectangle for key in keys if (rectangle := self.find(key))]):
            return None
        x, y = min(r.x for r in found), min(r.y for r in found)
        return Rectangle(x, y, max(r.x + r.width for r in found) - x, max(r.y + r.height for r in found) - y)

    def keys_between(self, top: int, bottom: int) -> Iterator[Hashable]:
        """A key for each box that has a row in this range, from the top down."""
        for number in range(max(bisect.bisect_right(self._tops, top) - 1, 0), len(self._placements)):
            if (offset := self._tops[number]) >= bottom:
                return
            for index, rectangle in self._placements[number].rectangles.items():
                if top < offset + rectangle.y + rectangle.height and offset + rectangle.y < bottom:
                    yield self._boxes[number][index].keys[0]

    def key_at(self, x: int, y: int) -> Hashable | None:
        hits = (key for key in self.keys_between(y, y + 1) if (r := self.find(key)) and r.x <= x < r.x + r.width)
        return next(hits, None)

    def box(self, key: Hashable) -> Box:
        number, index = self._places[key]
        return self._boxes[number][index]

    def sources(self, key: Hashable) -> list[Box]:
        """In the order of the box's inputs."""
        return [self._wiring[name][0] for name in self.box(key).inputs]

    def users(self, key: Hashable) -> list[Box]:
        return [user for name in self.box(key).outputs for user in self._wiring[name][1:]]

    @cached_property
    def _wiring(self) -> dict[str, list[Box]]:
        """For each tensor, the box that writes it and then those that read it."""
        wiring: dict[str, list[Box]] = {}
        for box in itertools.chain(*self._boxes):
            for name in (*box.outputs, *box.inputs):
                wiring.setdefault(name, []).append(box)
        return wiring


def _styled(run: Run, box: Box | None, marks: Marks, cursor: Hashable | None) -> Segment:
    if box is None or run.ink in _INKS:
        return Segment(run.text, _style(_INKS[run.ink]))
    mark = max((marks.get(key, Mark.NONE) for key in box.keys), default=Mark.NONE)
    _, sign, style = FRAMES[mark]
    if run.ink is Ink.TITLE:
        style = f"{style} underline" if mark and box.frame is not Frame.BOX else palette.FAMILIES[box.look.family]
        return Segment(run.text, _style(f"{style} reverse" if cursor in box.keys else style))
    text = run.text[:-2] + sign + run.text[-1] if sign and run.text[0] == "╭" else run.text
    return Segment(text.translate(_GLYPHS[mark]) if mark else text, _style(style))


@cache
def _style(name: str) -> Style:
    return Style.parse(name)

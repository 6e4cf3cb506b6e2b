"""Panes that say what their visible lines are.

Textual's own widgets lay the whole screen out again when their content changes, and repaint all of it. That takes
longer than a step may. These keep their size, and repaint only the lines that differ.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Self

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.containers import Horizontal, Vertical
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from ...draw import palette
from ...draw.text import key_hints, plain

Line = list[Segment]

WHEEL = 3
"""Rows."""


class Column(Vertical):
    """Textual renders every container in every frame, unless it is blank."""

    BLANK = True


class Columns(Horizontal):
    BLANK = True


class Titled(Widget):
    """It renders only the rows that were refreshed. Textual would go through all, in every frame."""

    def __init__(self, id: str | None = None) -> None:
        self._titles, self._retitling = ("", ""), False
        self._strips: dict[int, Strip] = {}
        """By row, with the border."""
        self._strips_at = Size()
        super().__init__(id=id)

    def entitle(self, title: str, subtitle: str = "") -> None:
        """Textual repaints a whole widget when the title in its border is set, even to the same."""
        if (title, subtitle) != self._titles:
            self._titles, self._retitling = (title, subtitle), True
            self.border_title = plain(title) if title else None
            self.border_subtitle = key_hints(subtitle) if subtitle else None
            self._retitling = False

    def refresh(self, *regions: Region, repaint: bool = True, layout: bool = False, recompose: bool = False) -> Self:
        if self._retitling and (outer := self.outer_size):
            regions = tuple(self.whole_rows(y - self.content_offset.y for y in (0, outer.height - 1)))
        if regions:
            first = self.content_offset.y
            for y in (y for region in regions for y in region.line_range):
                self._strips.pop(first + y, None)
        else:  # as after a change of focus, theme or size
            self.forget()
        return super().refresh(*regions, repaint=repaint, layout=layout, recompose=recompose)

    def forget(self) -> None:
        self._strips = {}

    def whole_rows(self, rows: Iterable[int]) -> list[Region]:
        """From border to border, which spares Textual cutting each line."""
        left, width = -self.content_offset.x, self.outer_size.width
        return [Region(left, run[0], width, len(run)) for run in _runs(rows)]

    def render_lines(self, crop: Region) -> list[Strip]:
        if self.outer_size != self._strips_at:
            self.forget()
            self._strips_at = self.outer_size
        if missing := [y for y in crop.line_range if y not in self._strips]:
            self._strips |= self.rendered(missing)
        strips = [self._strips[y] for y in crop.line_range]
        return strips if crop.width == self._strips_at.width else [strip.crop(*crop.column_span) for strip in strips]

    def rendered(self, rows: Sequence[int]) -> dict[int, Strip]:
        strips: dict[int, Strip] = {}
        for run in _runs(rows):
            region = Region(0, run[0], self.outer_size.width, len(run))
            strips.update(zip(run, super().render_lines(region), strict=True))
        return strips


class Bordered(Titled):
    """A container. Its children cover all but its border, so each row between the first and the last is the same."""

    def rendered(self, rows: Sequence[int]) -> dict[int, Strip]:
        ends = (0, self.outer_size.height - 1)
        like = {y: y if y in ends else 1 for y in rows}
        strips = super().rendered(sorted({*like.values()}))
        return {y: strips[like[y]] for y in rows}


def _runs(rows: Iterable[int]) -> Iterator[list[int]]:
    """Those that follow each other."""
    for _, numbered in itertools.groupby(enumerate(rows), lambda pair: pair[1] - pair[0]):
        yield [y for _, y in numbered]


class Lines(Titled):
    def __init__(self, id: str | None = None) -> None:
        self._frame: _Frame | None = None
        super().__init__(id)
        self._visible: list[Line] = []
        self._drawn_at = Size()

    def visible_lines(self, width: int, height: int) -> list[Line]:
        """Each exactly as wide as the pane."""
        raise NotImplementedError

    def redraw(self) -> None:
        size, before = self.size, self._visible
        if size != self._drawn_at or not size.area:
            self._drawn_at = Size()
            self.refresh()
            return
        self._visible = self.visible_lines(*size)
        rows = [y for y, (old, new) in enumerate(zip(before, self._visible, strict=True)) if old != new]
        if rows:
            self.refresh(*self.whole_rows(rows))

    def forget(self) -> None:
        super().forget()
        self._frame = None

    def rendered(self, rows: Sequence[int]) -> dict[int, Strip]:
        if (size := self.size) != self._drawn_at:
            self._visible, self._drawn_at = self.visible_lines(*size) if size.area else [], size
        first = self.content_offset.y
        lines = {y: self._visible[y - first] for y in rows if 0 <= y - first < len(self._visible)}
        frame = self._frame = self._frame or _Frame(self, super().rendered([first])[first])
        return super().rendered([y for y in rows if y not in lines]) | {y: frame.around(lines[y]) for y in lines}

    def render_line(self, y: int) -> Strip:
        return Strip.blank(self.size.width, self.rich_style)


class _Frame:
    """Gives a line its pane's border and colours, in a fifth of the time that Textual takes."""

    def __init__(self, pane: Widget, blank: Strip) -> None:
        """`blank` is an empty row as Textual has finished it."""
        left, self._width = pane.content_offset.x, blank.cell_length
        self._left, self._right = blank.crop(0, left), blank.crop(left + pane.size.width)
        base, filters, (_, background) = pane.rich_style, pane.get_line_filters(), pane.background_colors

        @cache
        def finished(style: Style | None) -> Style | None:
            segments = [Segment(" ", base + style)]
            for each in filters:
                segments = each.apply(segments, background)
            return segments[0].style

        self._finished = finished

    def around(self, line: Line) -> Strip:
        inside = [Segment(text, self._finished(style)) for text, style, _ in line]
        return Strip([*self._left, *inside, *self._right], self._width)


class Scrolled(Lines):
    """With a scroll bar in the last column."""

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id)
        self.top = 0
        self._extent = (0, 0)
        """The rows that fit, and those that there are."""

    def scroll_by(self, rows: int) -> None:
        self.scroll_to_row(self.top + rows)

    def scroll_to_row(self, top: int) -> None:
        self.top = top
        self.redraw()

    def window(self, height: int, length: int) -> range:
        """The rows in view."""
        self._extent = height, length
        self.top = max(0, min(self.top, length - height))
        return range(self.top, self.top + height)

    def with_bar(self, lines: list[Line]) -> list[Line]:
        height, length = self._extent
        if length <= height:
            return [[*line, Segment(" ")] for line in lines]
        size = max(height * height // length, 1)
        first = round(self.top * (height - size) / (length - height))
        return [[*line, _THUMB if first <= y < first + size else Segment(" ")] for y, line in enumerate(lines)]

    def is_on_bar(self, event: events.MouseEvent) -> bool:
        offset, (height, length) = event.get_content_offset(self), self._extent
        return offset is not None and offset.x == self.size.width - 1 and length > height

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if self.is_on_bar(event):
            self.capture_mouse()
            self.on_mouse_move(event)

    def on_mouse_move(self, event: events.MouseEvent) -> None:
        if self.app.mouse_captured is self:
            height, length = self._extent
            self.scroll_to_row(event.get_content_offset_capture(self).y * (length - height) // max(height - 1, 1))

    def on_mouse_up(self) -> None:
        self.release_mouse()

    def on_mouse_scroll_down(self) -> None:
        self.scroll_by(WHEEL)

    def on_mouse_scroll_up(self) -> None:
        self.scroll_by(-WHEEL)


_THUMB = Segment("▐", Style.parse(palette.QUIET))

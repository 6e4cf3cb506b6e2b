"""Panes that say what their visible lines are.

Textual's own widgets lay the whole screen out again when their content changes, and repaint all of it. That takes
longer than a step may. These keep their size, and repaint only the lines that differ.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import Self

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from ...draw import palette
from ...draw.text import key_hints, plain

Line = list[Segment]

WHEEL = 3
"""Rows."""
MOST_FRAMED = 500


class Titled(Widget):
    """Textual repaints a whole widget when the title in its border is set, even to the same."""

    _titles = ("", "")
    _retitling = False

    def entitle(self, title: str, subtitle: str = "") -> None:
        if (title, subtitle) != self._titles:
            self._titles, self._retitling = (title, subtitle), True
            self.border_title = plain(title) if title else None
            self.border_subtitle = key_hints(subtitle) if subtitle else None
            self._retitling = False

    def refresh(self, *regions: Region, repaint: bool = True, layout: bool = False, recompose: bool = False) -> Self:
        if self._retitling and (outer := self.outer_size):
            regions = tuple(self.whole_rows(y - self.content_offset.y for y in (0, outer.height - 1)))
        return super().refresh(*regions, repaint=repaint, layout=layout, recompose=recompose)

    def whole_rows(self, rows: Iterable[int]) -> list[Region]:
        """From border to border, which spares Textual cutting each line."""
        left, width = -self.content_offset.x, self.outer_size.width
        return [Region(left, y, width, 1) for y in rows]


class Lines(Titled):
    def __init__(self, id: str | None = None) -> None:
        self._framed: dict[tuple[Segment, ...] | None, Strip] = {}
        """Lines as Textual finished them, with their border and colours. Most come back after a scroll."""
        super().__init__(id=id)
        self._visible: list[Line] = []
        self._drawn_at = Size()
        self._background = Style()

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

    def render_lines(self, crop: Region) -> list[Strip]:
        if (size := self.size) != self._drawn_at:
            self._visible, self._drawn_at = self.visible_lines(*size) if size.area else [], size
            self._framed = {}
        self._background = self.rich_style
        if crop.width != self.outer_size.width:
            return super().render_lines(crop)
        first = self.content_offset.y
        keys = {y: tuple(line) for y, line in enumerate(self._visible, first)}
        strips: list[Strip] = []
        for is_known, run in itertools.groupby(crop.line_range, lambda y: keys.get(y) in self._framed):
            rows = list(run)
            if is_known:
                strips += [self._framed[keys[y]] for y in rows]
            else:
                strips += super().render_lines(Region(0, rows[0], crop.width, len(rows)))
        if len(self._framed) > MOST_FRAMED:
            self._framed.clear()
        self._framed.update((keys[y], strip) for y, strip in zip(crop.line_range, strips, strict=True) if y in keys)
        return strips

    def refresh(self, *regions: Region, repaint: bool = True, layout: bool = False, recompose: bool = False) -> Self:
        if not regions:  # as after a change of focus, theme or size
            self._framed = {}
        return super().refresh(*regions, repaint=repaint, layout=layout, recompose=recompose)

    def render_line(self, y: int) -> Strip:
        line = self._visible[y] if y < len(self._visible) else []
        return Strip(Segment.apply_style(line, self._background), self._drawn_at.width)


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

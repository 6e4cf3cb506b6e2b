"""The graph, with a cursor and a strip that shows the marks. Only the lines in view are drawn."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cache
from typing import ClassVar

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Offset
from textual.message import Message

from ...draw import palette
from ...draw.graph import moves
from ...draw.graph.paint import Rectangle
from ...draw.graph.picture import FRAMES, Mark, Marks, Picture
from ...draw.text import tail
from ...graph.ir.parts import Node
from ..state.snapshot import GraphContent
from ..widgets.lines import WHEEL, Line, Lines

STRIP = 2
"""Columns of the strip: the marks, and the viewport."""
RIGHT_BUTTON = 3


class GraphPane(Lines, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "along(False)", show=False),
        Binding("down,j", "along(True)", show=False),
        Binding("left,h", "sideways(False)", show=False),
        Binding("right,l", "sideways(True)", show=False),
        Binding("shift+left,H", "pan(-16, 0)", show=False),
        Binding("shift+right,L", "pan(16, 0)", show=False),
        Binding("shift+up,K", "pan(0, -4)", show=False),
        Binding("shift+down,J", "pan(0, 4)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown,space", "page(1)", show=False),
        Binding("home", "end(False)", show=False),
        Binding("end", "end(True)", show=False),
        Binding("g", "through_stub", "go through a stub", show=False),
        Binding("b,backspace", "back", "back through a stub", show=False),
        Binding("enter", "choose", show=False),
    ]

    @dataclass
    class Pointed(Message):
        key: Hashable

    @dataclass
    class Chosen(Message):
        key: Hashable
        clicked: bool

    @dataclass
    class Forked(Message):
        """A stub has several far ends."""

        keys: list[Hashable]

    @dataclass
    class NearEdge(Message):
        """The view is close to an end of the window that is drawn."""

        key: Hashable

    @dataclass
    class WantsEnd(Message):
        last: bool

    @dataclass
    class Resized(Message):
        room: int
        """Columns for the picture."""

    class Closed(Message):
        """By a click on the title, or with the right button."""

    def __init__(self) -> None:
        super().__init__(id="graph")
        self.entitle("Graph")
        self.picture = Picture([])
        self.cursor: Hashable = None
        self.corner = Offset()
        """The cell of the picture at the top left."""
        self._marks: Marks = {}
        self._bands: list[Mark] | None = None
        self._revealed: tuple[Hashable, ...] | None = None
        self._unplaced = False
        self._goes_on = (False, False)
        """Whether the graph has more above the picture, and below."""
        self._rows: dict[int, Line] = {}
        """Those in view, most of which are still in view after a scroll."""
        self._rows_for: object = None
        self._trail: list[Hashable] = []
        self._content = GraphContent(self.picture, {})
        self._level: tuple[str, ...] = ()
        self._corners: dict[tuple[str, ...], Offset] = {}
        """For each level of the overview, so that closing a box brings back the view that it was opened from."""

    @property
    def keys(self) -> tuple[Hashable, ...]:
        """All that the box under the cursor stands for."""
        return self.picture.box(self.cursor).keys if self.picture.find(self.cursor) else ()

    def show(self, content: GraphContent) -> None:
        places, total = content.window or (range(0), 0)
        self._goes_on = places.start > 0, places.stop < total
        self._content = content
        self._entitle()
        if content.picture is self.picture and content.reveal is self._revealed and content.marks == self._marks:
            return
        # The session knows where it has sent the cursor, but not where it fell when its box went.
        falls = content.reveal is self._revealed and content.picture.find(self.cursor) is None
        corner = self.corner
        if content.picture is not self.picture:
            self._keep_place(content.picture, content.marks)
        if content.trail != self._level:
            self._corners[self._level] = corner
            self.corner, self._level = self._corners.get(content.trail, Offset()), content.trail
        self._marks, self._bands = content.marks, None
        if content.reveal is not self._revealed:
            self._revealed = content.reveal
            self._reveal()
        if falls:
            self.post_message(self.Pointed(self.cursor))
        self._moved()

    def on_resize(self) -> None:
        self.post_message(self.Resized(self.size.width - STRIP))
        self._entitle()
        if self._unplaced:
            self._reveal()
        elif here := self.picture.find(self.cursor):
            self._bring_in(here, 1)
        self._moved()

    def visible_lines(self, width: int, height: int) -> list[Line]:
        if self._unplaced:  # a pane is painted before it hears of its size
            self._reveal()
        left, top = self.corner
        state = (self.picture, self._marks, self.cursor, left, width)
        kept = self._rows if state == self._rows_for else {}
        rows, columns = range(top, top + height), range(left, left + width - STRIP)
        self._rows = {y: kept.get(y) or self.picture.line(y, self._marks, self.cursor, columns) for y in rows}
        self._rows_for = state
        return [row + strip for row, strip in zip(self._rows.values(), self._strip(height), strict=True)]

    def go(self, key: Hashable, remember: bool = False) -> None:
        if here := self.picture.find(key):
            if remember:
                self._trail.append(self.cursor)
            self.cursor = key
            self._bring_in(here, 3)
            self._moved()
            self.post_message(self.Pointed(key))

    def action_along(self, down: bool) -> None:
        if self.keys:
            target = moves.along_wire(self.picture, self.cursor, down)
            self.go(target, remember=target in moves.through_stubs(self.picture, self.cursor))

    def action_sideways(self, right: bool) -> None:
        self.go(moves.sideways(self.picture, self.cursor, right))

    def action_through_stub(self) -> None:
        ends = moves.through_stubs(self.picture, self.cursor) if self.keys else []
        if len(ends) > 1:
            self.post_message(self.Forked(ends))
        elif ends:
            self.go(ends[0], remember=True)

    def action_back(self) -> None:
        if self._trail:
            self.go(self._trail.pop())

    def action_pan(self, x: int, y: int) -> None:
        self._place(self.corner.x + x, self.corner.y + y)
        self._moved()

    def action_page(self, pages: int) -> None:
        self._place(self.corner.x, self.corner.y + pages * (self.size.height - 2))
        if in_view := list(self.picture.keys_between(self.corner.y + 3, self.corner.y + self.size.height - 3)):
            self.cursor = in_view[0 if pages < 0 else -1]
            self.post_message(self.Pointed(self.cursor))
        self._moved()

    def action_end(self, last: bool) -> None:
        if self._goes_on[last]:
            self.post_message(self.WantsEnd(last))
        else:
            self.action_page(self.picture.height if last else -self.picture.height)

    def action_choose(self) -> None:
        self.post_message(self.Chosen(self.cursor, clicked=False))

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if event.button == RIGHT_BUTTON or (offset is None and event.y == 0):
            self.post_message(self.Closed())
        elif offset is None:
            return
        elif offset.x >= self.size.width - STRIP:
            row = (2 * offset.y + 1) * self.picture.height // (2 * self.size.height)
            self._place(self.corner.x, row - self.size.height // 2)
            self._moved()
        elif (key := self.picture.key_at(*(offset + self.corner))) is not None:
            self.go(key)
            self.post_message(self.Chosen(key, clicked=event.chain == 1))

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self.action_pan(*((2 * WHEEL, 0) if event.shift or event.ctrl else (0, WHEEL)))

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self.action_pan(*((-2 * WHEEL, 0) if event.shift or event.ctrl else (0, -WHEEL)))

    def on_mouse_scroll_left(self) -> None:
        self.action_pan(-2 * WHEEL, 0)

    def on_mouse_scroll_right(self) -> None:
        self.action_pan(2 * WHEEL, 0)

    def _entitle(self) -> None:
        content, room = self._content, self.size.width - 4
        if content.trail:
            is_cut = content.picture.width > self.size.width - STRIP and not self.screen.has_class("zoomed")
            self.entitle(_overview_title(content, room, is_cut and content.picture.is_column), content.caption)
            return
        places, total = content.window or (range(0), 0)
        extent = f"{places.start + 1:,} to {places.stop:,} of {total:,}" if total else ""
        if extent and room > len(extent) + 6:
            extent = f"nodes {extent}"
        self.entitle(" › ".join(filter(None, ["Graph", *content.path, content.comparing])), extent)

    def _keep_place(self, new: Picture, marks: Marks) -> None:
        """Some box that is on both pictures stays where it is on the screen."""
        old, self.picture = self.picture, new
        top, height = self.corner.y, self.size.height
        in_view, was = list(old.keys_between(top, top + height)), old.find(self.cursor)
        anchors = [*sorted(in_view, key=lambda key: key != self.cursor), *old.keys_between(top - 2 * height, top)]
        for key in anchors:
            if (before := old.find(key)) and (after := new.find(key)):
                shift = Offset(after.x + after.width // 2 - before.x - before.width // 2, after.y - before.y)
                self.corner += shift
                was = was and was._replace(y=was.y + shift.y)
                break
        else:
            self._unplaced = True
        if new.is_column and new.trunk != old.trunk:  # its cards have been fitted to the pane
            self._place(0, self.corner.y)
        if new.find(self.cursor) is None:
            near = list(new.keys_between(was.y, was.y + height)) if was else []
            self.cursor = next((key for key in near if marks.get(key) == Mark.CHANGED), next(iter(near), None))
        if self._unplaced:
            self._revealed = None

    def _reveal(self) -> None:
        keys = [key for key in self._revealed or () if self.picture.find(key)]
        keys = keys or list(self.picture.keys_between(0, 1))[:1]
        self._unplaced = not self.size.height
        if not keys or self._unplaced:
            return
        self.cursor = keys[-1]
        whole, last = self.picture.bounds(keys), self.picture.find(self.cursor)
        assert whole and last
        box = whole if whole.height <= self.size.height and whole.width <= self.size.width - STRIP else last
        self._place(0 if self.picture.is_column else self.picture.trunk - (self.size.width - STRIP) // 3, self.corner.y)
        if not self.corner.y <= box.y <= self.corner.y + self.size.height - box.height:
            self._place(self.corner.x, box.y - (self.size.height - box.height) // 2)
        self._bring_in(box, 0)

    def _bring_in(self, box: Rectangle, margin: int) -> None:
        width, height = self.size.width - STRIP, self.size.height
        # The label of its wire reaches further right than a narrow box does.
        right = max(box.x + box.width + 1, min(box.x + box.width // 2 + 20, self.picture.width))
        x = min(max(self.corner.x, right - width), box.x - (box.width + 2 <= width))
        self._place(x, min(max(self.corner.y, box.y + box.height + margin - height), box.y - margin))

    def _place(self, x: int, y: int) -> None:
        spare = self.picture.width - (self.size.width - STRIP)
        x = spare // 2 if spare < 0 else max(-1, min(x, spare))
        self.corner = Offset(x, max(0, min(y, self.picture.height - self.size.height)))

    def _moved(self) -> None:
        self.redraw()
        top, height = self.corner.y, self.size.height
        more_above, more_below = self._goes_on
        if (more_above and top < 3 * height) or (more_below and top > self.picture.height - 4 * height):
            in_view = (key for key in self.picture.keys_between(top, top + height) if isinstance(key, Node))
            if key := next(in_view, None):
                self.post_message(self.NearEdge(key))

    def _strip(self, height: int) -> list[Line]:
        total, top = self.picture.height, self.corner.y
        if total <= height:
            return [[Segment(" " * STRIP)]] * height
        if self._bands is None or len(self._bands) != height:
            self._bands = self.picture.bands(self._marks, height)
        in_view = range(top * height // total, (top + height - 1) * height // total + 1)
        return [_strip_row(mark, y in in_view) for y, mark in enumerate(self._bands)]


def _overview_title(content: GraphContent, room: int, is_cut: bool) -> str:
    """The way to the open box, and then as many of the keys as there is room for."""
    is_inside = len(content.trail) > 1
    title = "‹ " * is_inside + tail(" › ".join(content.trail), max(room - 2, 8))
    hints = ["z zooms"] * is_cut + ["esc closes"] * is_inside
    hints += ["enter opens a box", "x applies a pass", f"{palette.MATCH} matches"] * content.picture.is_column
    titles = (" · ".join([title, *hints[:shown]]) for shown in range(len(hints), 0, -1))
    return next((hinted for hinted in titles if cell_len(hinted) <= room), title)


@cache
def _strip_row(mark: Mark, in_view: bool) -> Line:
    _, sign, colour = FRAMES[mark]
    return [
        Segment("▸" if mark >= Mark.SELECTED_NEAR_MISS else sign or " ", Style.parse(colour)),
        Segment("┃" if in_view else "┊", Style.parse(palette.ACCENT if in_view else palette.QUIET)),
    ]

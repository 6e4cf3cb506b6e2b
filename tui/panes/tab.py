"""A tab that shows its content: a body that scrolls, and closing lines that stay in view."""

from typing import ClassVar

from rich.console import Group, RenderableType
from rich.segment import Segment
from rich.style import Style
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll

from ...draw import palette
from ..state.snapshot import TabContent, notice
from ..widgets.lines import Line, Scrolled

MOST_CLOSING = 6
"""Lines."""
MOST_BODIES = 5
"""One for each tab, and the upcoming one."""
ROOMY = 24
"""Rows."""


class Scroller(VerticalScroll):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("k", "scroll_up", show=False),
        Binding("j", "scroll_down", show=False),
    ]


class ContentPane(Scrolled, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", show=False),
        Binding("down,j", "move(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown,space", "page(1)", show=False),
        Binding("home", "page(-1000000)", show=False),
        Binding("end", "page(1000000)", show=False),
    ]

    def __init__(self) -> None:
        super().__init__(id="content")
        self._content = notice("", "")
        self._bodies: list[tuple[RenderableType, int, list[Line]]] = []
        """The latest, each with a width and its lines."""

    def show(self, content: TabContent) -> None:
        if content.body is not self._content.body:
            self.top = 0
        self._content = content
        self.redraw()
        if content.upcoming and self.size.width:
            self._lines_of(content.upcoming, self.size.width - 1)

    def visible_lines(self, width: int, height: int) -> list[Line]:
        body, asides, kept = self._lines_of(self._content.body, width - 1), self._content.asides, self._content.closing
        if asides and height < ROOMY:
            body, asides = [*body, *self._rendered(Group("", *asides), width - 1)], ()
        closing = self._rendered(Group(*asides, *kept), width)[:MOST_CLOSING]
        if closing:
            closing = [[Segment("─" * width, Style.parse(f"dim {palette.QUIET}"))], *closing][:height]
        blank = [Segment(" " * (width - 1))]
        in_view = [body[y] if y < len(body) else blank for y in self.window(height - len(closing), len(body))]
        return self.with_bar(in_view) + closing

    def action_move(self, rows: int) -> None:
        self.scroll_by(rows)

    def action_page(self, pages: int) -> None:
        self.scroll_by(pages * max(self._extent[0] - 1, 1))

    def _lines_of(self, body: RenderableType, width: int) -> list[Line]:
        known = next((each for each in self._bodies if each[0] is body and each[1] == width), None)
        latest = known or (body, width, self._rendered(body, width))
        self._bodies = [*(each for each in self._bodies if each is not known), latest][-MOST_BODIES:]
        return latest[2]

    def _rendered(self, content: RenderableType, width: int) -> list[Line]:
        console = self.app.console
        options = console.options.update(width=max(width, 1), highlight=False, markup=False).reset_height()
        return console.render_lines(content, options)

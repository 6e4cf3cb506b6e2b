"""A figure, with a pointer that the arrows and the mouse move from cell to cell."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from rich.segment import Segment
from textual import events
from textual.binding import Binding, BindingType

from ...draw import palette
from ...draw.text import plain
from ..widgets.lines import Line, Scrolled

if TYPE_CHECKING:
    from ...draw.figure import Drawing
    from ...teach.figures.figure import Cell, Figure


class FigurePane(Scrolled, can_focus=True):
    """Figures are imported late: the first picture of the graph should not wait for them."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1, 0)", show=False),
        Binding("down,j", "move(1, 0)", show=False),
        Binding("left,h", "move(0, -1)", show=False),
        Binding("right,l", "move(0, 1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
    ]

    def __init__(self, id: str = "picture") -> None:
        super().__init__(id)
        self.figure: Figure | None = None
        self.pointed: Cell | None = None
        self.notice = ""
        """In place of a figure."""
        self.drawing: Drawing | None = None
        self._margin = 0

    def show_figure(self, figure: Figure | None, notice: str = "") -> None:
        if figure is not self.figure or notice != self.notice:
            self.figure, self.notice, self.pointed = figure, notice, figure.start if figure else None
            self.drawing, self.top = None, 0
            self.redraw()

    def visible_lines(self, width: int, height: int) -> list[Line]:
        from ...draw.figure import Drawing

        width = max(width - 1, 1)
        if self.figure is None:
            console = self.app.console
            lines = console.render_lines(plain(self.notice, palette.QUIET), console.options.update(width=width))
        else:
            if self.drawing is None or self.drawing.room != (width, height):
                self.drawing = Drawing(self.figure, width, height)
            self._margin = max(height - self.drawing.height, 0) // 3
            lines = [*[list[Segment]()] * self._margin, *self.drawing.lines(self.pointed)]
        in_view = (lines[y] if y < len(lines) else [] for y in self.window(height, len(lines)))
        return self.with_bar([Segment.adjust_line_length(line, width) for line in in_view])

    def action_move(self, down: int, right: int) -> None:
        if self.drawing and (cell := self.drawing.next_to(self.pointed, down, right)):
            self.point_at(cell)
        else:
            self.scroll_by(down)

    def action_page(self, pages: int) -> None:
        self.scroll_by(pages * max(self.size.height - 1, 1))

    def point_at(self, cell: Cell) -> None:
        self.pointed = cell
        self.redraw()

    def on_click(self, event: events.Click) -> None:
        self._follow(event)

    def on_mouse_move(self, event: events.MouseEvent) -> None:
        self._follow(event)

    def _follow(self, event: events.MouseEvent) -> None:
        offset = event.get_content_offset(self)
        if offset and self.drawing and (cell := self.drawing.cell_at(offset.x, offset.y + self.top - self._margin)):
            self.point_at(cell)

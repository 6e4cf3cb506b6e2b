"""The Taps tab: move over the output, or let it play, and see what feeds each cell."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, ClassVar

from rich.segment import Segment
from rich.style import Style
from textual.binding import Binding, BindingType

from ...draw import palette
from ...draw.text import key_hints
from ...graph.errors import Undecided
from ..state.memo import Memo
from ..widgets.lines import Line
from .figure import FigurePane

if TYPE_CHECKING:
    from ...draw.figure import Drawing
    from ...teach.figures.figure import Cell
    from ...teach.taps import Taps

SECONDS_PER_CELL = 0.5


class TapsPane(FigurePane):
    """The figure of the part of an output that there is room for. The view follows the pointer."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("c", "channel(1)", show=False),
        Binding("C", "channel(-1)", show=False),
        Binding("space", "play", show=False),
    ]

    def __init__(self) -> None:
        super().__init__(id="taps")
        self.taps: Taps | None = None
        self.position = (0, 0)
        self.channel = 0
        self.playing = False
        self._corner, self._extent_in_view = (0, 0), (1, 1)
        self._fitted: object = None
        self._made: object = None
        self._memo = Memo()

    def on_mount(self) -> None:
        self.set_interval(SECONDS_PER_CELL, self.tick)

    def show(self, taps: Taps | None, upcoming: Taps | None = None) -> None:
        if taps is not self.taps:
            self.taps, self._fitted, self._made = taps, None, None
            self.redraw()
        if upcoming:
            self.call_after_refresh(self._fit_ahead, upcoming)

    def tick(self) -> None:
        if self.playing and self.taps:
            rows, columns = self.taps.output.grid
            self.position = divmod((self.position[0] * columns + self.position[1] + 1) % (rows * columns), columns)
            self.redraw()

    def action_move(self, down: int, right: int) -> None:
        self.position = self.position[0] + down, self.position[1] + right
        self.redraw()

    def action_channel(self, by: int) -> None:
        self.channel += by
        self.redraw()

    def action_play(self) -> None:
        self.playing = not self.playing
        self.redraw()

    def watch_has_focus(self, _has_focus: bool) -> None:
        super().watch_has_focus(_has_focus)
        self.redraw()

    def point_at(self, cell: Cell) -> None:
        self.position = next((at for at, each in self._outputs().items() if each is cell), self.position)
        self.redraw()

    def visible_lines(self, width: int, height: int) -> list[Line]:
        if self.taps:
            try:  # cells are traced as they come into view, and each may take another way back
                self._follow_position(self.taps, width - 1, height - 1)
            except Undecided as unknown:
                self.figure, self.notice = None, f"There are no taps to show: {unknown}"
        keys = "arrows move" if self.has_focus else "2 gives it the arrows"
        hints = keys, f"space {'stops' if self.playing else 'plays'}", "c channel"
        hint = key_hints(" · ".join(hints[len(" · ".join(hints)) > width :]))
        hint.align("center", width)
        last = Segment.apply_style(hint.render(self.app.console, end=""), Style.parse(palette.QUIET))
        return [*super().visible_lines(width, max(height - 1, 0)), list(last)][:height]

    def _follow_position(self, taps: Taps, width: int, height: int) -> None:
        from ...teach.figures.taps import taps_figure

        self.channel %= taps.output.shape[taps.output.channel]
        if self._fitted != (width, height):
            self.drawing, self._extent_in_view = self._largest_fit(taps, width, height)
            self.figure = self.drawing.figure
            self._fitted, self._made = (width, height), (self.channel, (0, 0), self._extent_in_view)
        axes = zip(self.position, self._corner, self._extent_in_view, taps.output.grid, strict=True)
        (row, top), (column, left) = (_followed(*axis) for axis in axes)
        self.position, self._corner = (row, column), (top, left)
        if self._made != (view := (self.channel, self._corner, self._extent_in_view)):
            self.figure, self.drawing, self._made = taps_figure(taps, *view), None, view
        self.pointed = self._outputs().get(self.position)

    def _fit_ahead(self, taps: Taps) -> None:
        if self.size.area:
            with suppress(Undecided):
                drawing, _ = self._largest_fit(taps, self.size.width - 1, self.size.height - 1)
                drawing.lines(None)  # it keeps its characters

    def _largest_fit(self, taps: Taps, width: int, height: int) -> tuple[Drawing, tuple[int, int]]:
        """From the first cell on, with the rows and columns of the output that it has."""
        from ...draw.figure import Drawing
        from ...teach.figures.taps import extents, taps_figure

        channel, width = self.channel % taps.output.shape[taps.output.channel], max(width, 1)

        def drawn(extent: tuple[int, int]) -> tuple[Drawing, tuple[int, int]]:
            return Drawing(taps_figure(taps, channel, (0, 0), extent), width, height), extent

        def fit() -> tuple[Drawing, tuple[int, int]]:
            *larger, smallest = extents(taps)
            least = drawn(smallest)
            return next((each for each in map(drawn, larger if least[0].fits else ()) if each[0].fits), least)

        return self._memo("fit", (taps, channel, width, height), fit)

    def _outputs(self) -> dict[tuple[int, int], Cell]:
        rows = next((grid.rows for grid in self.figure.grids if grid.title == "y"), ()) if self.figure else ()
        top, left = self._corner
        return {(y, x): cell for y, row in enumerate(rows, top) for x, cell in enumerate(row, left) if cell}


def _followed(place: int, first: int, count: int, size: int) -> tuple[int, int]:
    """The place within an axis, and the first place in view, moved no further than it has to."""
    place = max(0, min(place, size - 1))
    return place, max(0, place - count + 1, min(first, place, size - count))

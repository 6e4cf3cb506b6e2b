"""The Taps tab: move over the output, or let it play, and see what feeds each cell."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from rich.console import Group
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import Static

from ...draw import palette
from ...draw.flow import Flow

if TYPE_CHECKING:
    from ...teach.taps import Taps

SECONDS_PER_CELL = 0.5


class TapsPane(VerticalScroll):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1, 0)", show=False),
        Binding("down,j", "move(1, 0)", show=False),
        Binding("left,h", "move(0, -1)", show=False),
        Binding("right,l", "move(0, 1)", show=False),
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
        self._body = Static()

    def compose(self) -> ComposeResult:
        yield self._body

    def on_mount(self) -> None:
        self.set_interval(SECONDS_PER_CELL, self.tick)

    def show(self, taps: Taps | None) -> None:
        if taps is not self.taps:
            self.taps = taps
            self._redraw()

    def on_resize(self) -> None:
        self._redraw()

    def tick(self) -> None:
        if self.playing and self.taps:
            rows, columns = self.taps.output.grid
            self.position = divmod((self.position[0] * columns + self.position[1] + 1) % (rows * columns), columns)
            self._redraw()

    def action_move(self, down: int, right: int) -> None:
        self.position = self.position[0] + down, self.position[1] + right
        self._redraw()

    def _redraw(self) -> None:
        if (taps := self.taps) is None:
            return
        from ...draw.taps import TapsPicture  # the first picture of the graph should not wait for this

        (row, column), (rows, columns) = self.position, taps.output.grid
        self.position = max(0, min(row, rows - 1)), max(0, min(column, columns - 1))
        self.channel %= taps.output.shape[taps.output.channel]
        most_rows = max(5, min(11, self.size.height // len(taps.sides) - 7))
        keys = (
            "arrows move" if self.has_focus else "2 gives it the arrows",
            f"space {'stops' if self.playing else 'plays'}",
            "c channel",
        )
        hint = Flow([Text(key, palette.QUIET) for key in keys], " · ")
        self._body.update(Group(TapsPicture(taps, self.channel, self.position, most_rows), hint))

    def action_channel(self, by: int) -> None:
        self.channel += by
        self._redraw()

    def action_play(self) -> None:
        self.playing = not self.playing
        self._redraw()

    def watch_has_focus(self, _has_focus: bool) -> None:
        super().watch_has_focus(_has_focus)
        self._redraw()

    def on_click(self, event: events.Click) -> None:
        self._point(event)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        # Where the grid is a window on more, it moves with the cell, and would run away under the pointer.
        if self.taps and max(self.taps.output.grid) <= 7:
            self._point(event)

    def _point(self, event: events.MouseEvent) -> None:
        if (cell := event.style.meta.get("cell")) and tuple(cell) != self.position:
            self.position = cell[0], cell[1]
            self._redraw()

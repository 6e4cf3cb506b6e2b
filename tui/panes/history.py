"""The steps taken. Choosing one goes back or forward to it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.message import Message

from ...draw import palette
from ...draw.text import printable, tail
from ..state.snapshot import Snapshot, StepSummary
from ..widgets.rows import Row, Rows, fixed


class HistoryPane(Rows):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("d", "compare", "diff"), Binding("M", "time", "time")]

    @dataclass
    class Jumped(Message):
        position: int

    @dataclass
    class Compared(Message):
        position: int

    @dataclass
    class Timed(Message):
        position: int

    def __init__(self) -> None:
        super().__init__(id="history")
        self.entitle("History")
        self._position = -1

    def show(self, snapshot: Snapshot) -> None:
        now = snapshot.position
        rows = [fixed(0, Text.assemble("▸" if now == 0 else " ", ("  opened", palette.QUIET)))]
        rows += [Row(number, partial(_line, step, number - now)) for number, step in enumerate(snapshot.steps, 1)]
        self.fill(rows, now if now != self._position else None)
        self._position = now

    def on_rows_chosen(self, event: Rows.Chosen) -> None:
        event.stop()
        self.post_message(self.Jumped(event.key))

    def action_compare(self) -> None:
        self.post_message(self.Compared(self.key))

    def action_time(self) -> None:
        self.post_message(self.Timed(self.key))


def _line(step: StepSummary, ahead: int, width: int) -> Text:
    if effect := step.effect:
        sign, colour = palette.HAND_EDITS[effect], palette.CAUTION
    else:
        sign, colour = palette.OUTCOMES[verdict.outcome] if (verdict := step.verdict) else palette.PENDING
    name, _, place = printable(step.title).partition(" ")
    title = f"{name} {tail(place, max(width - len(name) - 4, 4))}"
    if ahead > 0:
        return Text(f" ↷ {title}", palette.QUIET)
    return Text.assemble(" " if ahead else "▸", (sign, colour), f" {title}")

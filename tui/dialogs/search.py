"""A field above a list that follows it as you type."""

from collections.abc import Sequence
from typing import ClassVar, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input

from ..widgets.rows import Row, Rows
from .questions import Dialog

T = TypeVar("T")


class Search(Dialog[T]):
    """It answers with the key of a row."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)", show=False),
        Binding("down", "move(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
    ]

    def __init__(self, title: str, placeholder: str, hint: str = "") -> None:
        super().__init__()
        self._rows, self._field = Rows(), Input(placeholder=placeholder, compact=True, select_on_focus=False)
        self._rows.always_lit, self._rows.can_focus = True, False
        self.frame = self.framed(title, hint, self._field, self._rows)
        self._listed: str | None = None

    def rows_for(self, query: str) -> Sequence[Row]:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        self.refill()
        yield self.frame

    def refill(self) -> None:
        self._listed = self._field.value
        rows = self.rows_for(self._listed.strip())
        self._rows.fill(rows, rows[0].key if rows else None)

    def on_input_changed(self) -> None:
        if self._field.value != self._listed:
            self.refill()

    def action_move(self, by: int) -> None:
        self._rows.action_move(by)

    def action_page(self, pages: int) -> None:
        self._rows.action_page(pages)

    def on_input_submitted(self) -> None:
        self.dismiss(self._rows.key)

    def on_rows_chosen(self, event: Rows.Chosen) -> None:
        self.dismiss(event.key)

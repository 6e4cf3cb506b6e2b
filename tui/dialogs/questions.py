"""Small questions. Each answers None when it is escaped."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self, TypeVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.await_complete import AwaitComplete
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.geometry import Region, Size
from textual.screen import ModalScreen
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Input, Static

from ...draw import palette
from ...draw.text import key_hints, plain
from ..widgets.rows import Row, Rows, fixed
from .backdrop import backdrop

T = TypeVar("T")


class Dialog(ModalScreen[T | None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss(None)", show=False)]
    _backdrop: tuple[Size, list[Strip]] | None = None

    def refresh(self, *regions: Region, repaint: bool = True, layout: bool = False, recompose: bool = False) -> Self:
        if regions:  # as the screen behind does when it has changed
            self._backdrop = None
        return super().refresh(*regions, repaint=repaint, layout=layout, recompose=recompose)

    def render_lines(self, crop: Region) -> list[Strip]:
        if self._backdrop is None or self._backdrop[0] != self.outer_size:
            self._backdrop = self.outer_size, backdrop(self)
        return [strip.crop(*crop.column_span) for strip in self._backdrop[1][crop.y : crop.bottom]]

    def dismiss(self, result: T | None = None) -> AwaitComplete:
        """Once, though a repeating key may answer several times: the next would remove the screen below."""
        return super().dismiss(result) if self.is_active else AwaitComplete.nothing()

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:  # beside the frame
            self.dismiss(None)

    def framed(self, title: str, hint: str, *widgets: Widget) -> Vertical:
        frame = Vertical(*widgets, classes="dialog")
        frame.border_title, frame.border_subtitle = plain(title), key_hints(hint)
        return frame


class Choose(Dialog[Any]):
    def __init__(self, title: str, rows: Sequence[Row], text: str = "") -> None:
        super().__init__()
        self._title, self._rows, self._text = title, rows, text

    def compose(self) -> ComposeResult:
        rows = Rows(self._rows)
        rows.styles.height = min(len(self._rows), 16)
        above = [Static(plain(self._text), classes="question")] if self._text else []
        yield self.framed(self._title, "enter chooses · escape cancels", *above, rows)

    def on_rows_chosen(self, event: Rows.Chosen) -> None:
        self.dismiss(event.key)


class Confirm(Choose):
    """Answers with the key of the choice, which also picks it."""

    def __init__(self, title: str, text: str, **choices: str) -> None:
        rows = [
            fixed(key, Text.assemble((f" {key} ", f"bold {palette.ACCENT}"), f" {words}"))
            for key, words in choices.items()
        ]
        super().__init__(title, rows, text)
        self._keys = set(choices)

    def on_key(self, event: events.Key) -> None:
        if event.key in self._keys:
            event.stop()
            self.dismiss(event.key)


class Ask(Dialog[str]):
    def __init__(self, title: str, suggestion: str = "") -> None:
        super().__init__()
        self._title, self._suggestion = title, suggestion

    def compose(self) -> ComposeResult:
        yield self.framed(self._title, "enter accepts · escape cancels", Input(self._suggestion, compact=True))

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(event.value.strip() or None)

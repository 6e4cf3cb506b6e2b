"""A tab that shows a sheet: a body that scrolls, and closing lines that stay in view."""

from typing import ClassVar

from rich.console import Group, RenderableType
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.widgets import Static

from ..snapshot import Sheet


class Scroller(VerticalScroll):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("k", "scroll_up", show=False),
        Binding("j", "scroll_down", show=False),
    ]


class SheetPane(Vertical):
    def __init__(self) -> None:
        super().__init__(id="sheet")
        self.scroller = Scroller(body := Static(id="body"))
        self._body, self._foot = body, Static(id="closing")
        self._shown: RenderableType | None = None

    def compose(self) -> ComposeResult:
        yield self.scroller
        yield self._foot

    def show(self, sheet: Sheet) -> None:
        if sheet.body is not self._shown:
            self._shown = sheet.body
            self._body.update(Group(sheet.body))
            self.scroller.scroll_home(animate=False)
        self._foot.update(Group(*sheet.closing))
        self._foot.display = bool(sheet.closing)

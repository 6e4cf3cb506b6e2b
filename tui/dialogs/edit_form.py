"""A form for any hand edit, made from the edit's own fields. The preview follows every key."""

from __future__ import annotations

import dataclasses
from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.suggester import SuggestFromList
from textual.widgets import Input, Static

from ...draw import palette
from ...draw.hand_edit import hand_edit_preview
from ...draw.text import plain, printable
from ...graph.errors import UserError
from ...graph.manual_edits.base import HandEdit
from ..panes.tab import Scroller
from ..state.driver import Driver
from ..state.editor_state import EditorState
from ..state.suggestions import Suggestions
from .questions import Dialog


def menu_title(kind: type[HandEdit]) -> str:
    return (kind.__doc__ or "").partition("\n")[0]


def own_fields(kind: type[HandEdit]) -> list[dataclasses.Field[str]]:
    return [field for field in dataclasses.fields(kind) if "prompt" in field.metadata]


class EditForm(Dialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "app.focus_previous", show=False),
        Binding("down", "app.focus_next", show=False),
    ]

    def __init__(self, driver: Driver, kind: type[HandEdit], suggested: Suggestions) -> None:
        super().__init__()
        self._driver, self._kind, self._suggested = driver, kind, suggested
        self._starts: dict[str, str] = {}
        self._inputs: dict[str, Input] = {}
        self._preview = Static(id="edit-preview")
        self._applying = False

    def compose(self) -> ComposeResult:
        rows: list[Horizontal] = []
        suggested = self._suggested
        for field in own_fields(self._kind):
            default = field.default if isinstance(field.default, str) else ""
            self._starts[field.name] = start = suggested.value(self._kind.kind, field.name) or default
            suggester = SuggestFromList([*map(printable, suggested.completions(field.name))])
            entry = self._inputs[field.name] = Input(
                printable(start), compact=True, suggester=suggester, name=field.name
            )
            rows.append(Horizontal(Static(Text(field.metadata["prompt"]), classes="prompt"), entry, classes="field"))
        yield self.framed(
            menu_title(self._kind),
            "enter applies · tab next field · escape cancels",
            *rows,
            Scroller(self._preview, can_focus=False),
        )

    def on_mount(self) -> None:
        """On the field that is most likely to be typed in."""
        likely = next((name for name in ("value", "to", "file", "shape", "op") if name in self._inputs), None)
        self._inputs[likely or list(self._inputs)[-1]].focus()
        self._try()

    def on_input_changed(self, event: Input.Changed) -> None:
        if event.input.name == "name" and event.input.has_focus and event.value in self._suggested.attributes:
            self._inputs["value"].value = self._suggested.attributes[event.value]
        self._try()

    @work(group="submit")
    async def on_input_submitted(self) -> None:
        if self._applying:  # on a large model that takes long enough for a second enter
            return
        self._applying, wish = True, self._wish()

        def apply(state: EditorState) -> None:
            state.stepped(state.session.edit_by_hand(wish))

        try:
            await self._driver.ask(apply)
        except UserError:
            self._applying = False
            self.app.bell()  # the preview says why
        else:
            self.dismiss(True)

    def _wish(self) -> HandEdit:
        """A name that had to be escaped for the screen still means itself, as long as it is not touched."""
        typed = {name: field.value for name, field in self._inputs.items()}
        values = {
            name: start if printable(start) == typed[name] else typed[name].strip()
            for name, start in self._starts.items()
        }
        return self._kind(**values, inside=self._suggested.inside)

    @work(group="preview", exclusive=True)
    async def _try(self) -> None:
        wish = self._wish()
        try:
            self._preview.update(await self._driver.ask(lambda state: hand_edit_preview(state.session, wish)))
        except UserError as refusal:
            self._preview.update(plain(f"✗ {refusal}", palette.BAD))

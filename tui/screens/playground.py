"""Turn the knobs of a small real model, and watch the real pass follow."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widget import Widget
from textual.widgets import Static

from ...draw import palette
from ...passes.catalogue import RULES
from ...passes.kit.rule import Rule
from ...session.check.worker import Worker
from ...session.session import Session
from ...teach.figures.catalogue import own_figure
from ...teach.figures.figure import Figure
from ...teach.knobs import CHOICES, MEANINGS, Value
from ...teach.lesson import Stage
from ...teach.scenes import SCENES
from ..panes.figure import FigurePane
from ..state.driver import Refused
from ..state.editor_state import EditorState
from ..state.snapshot import TAB_NAMES, Snapshot
from ..widgets.rows import Row, Rows
from .workspace import Workspace


class Knobs(Rows):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left,h", "screen.turn(-1)", "less"),
        Binding("right,l", "screen.turn(1)", "more"),
    ]


class Playground(Workspace):
    CSS_PATH = "../teaching.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("a", "apply(False)", "apply"),
        Binding("u", "travel(-1)", "undo"),
        Binding("U", "travel(1)", show=False),
        Binding("f", "force", "force"),
        Binding("r", "reset", "reset"),
        Binding("question_mark", "help", "help"),
        Binding("q", "close", "quit"),
    ]
    OWN_TABS = ("picture",)
    WATCHED = (*TAB_NAMES, "graph", "picture")
    FIRST_FOCUS = "knobs"

    def __init__(self, scene: str, known: Sequence[Rule] = RULES) -> None:
        """The rules of plugins among those `known` are tried before the scene's own."""
        super().__init__()
        self._known = known
        self.scene = SCENES[scene]
        self.values: dict[str, Value] = dict(self.scene.defaults)
        self.tab = "taps" if scene.endswith(("conv", "pool")) else "preview"
        self.problem = ""
        self._figure: Figure | None = None
        """Made with the model, on the session's thread, and shown with its first snapshot."""
        self._build()

    def own_panes(self) -> list[Widget]:
        self.knobs, self._meaning = Knobs(id="knobs"), Static(id="meaning")
        self.knobs.always_lit = True
        pane = Vertical(self.knobs, self._meaning, id="board")
        pane.border_title = "Knobs"
        self._relabel()
        self.picture = FigurePane()
        return [pane, self.picture]

    def heading(self) -> Text:
        return Text.assemble((" graphedit · playground · ", palette.QUIET), (self.scene.name, palette.STRONG))

    def show(self, snapshot: Snapshot) -> None:
        super().show(snapshot)
        self.picture.show_figure(self._figure, "These knobs have no picture. Try fewer cells, or axes = 1.")

    def action_turn(self, by: int) -> None:
        choices = CHOICES[name := self.knobs.key]
        place = choices.index(self.values[name]) + by
        if 0 <= place < len(choices):
            self.values[name] = choices[place]
            self._build()
            self._relabel()

    def action_reset(self) -> None:
        self.values = dict(self.scene.defaults)
        self._build()
        self._relabel()

    def on_rows_moved(self) -> None:
        self._relabel()

    def on_rows_chosen(self) -> None:
        """Enter or a click turns the knob on, and round."""
        last = self.values[self.knobs.key] == CHOICES[self.knobs.key][-1]
        self.action_turn(1 - len(CHOICES[self.knobs.key]) if last else 1)

    def on_refused(self, event: Refused) -> None:
        if event.opening:
            event.prevent_default()
            self.problem = event.text
            self._relabel()

    def _build(self) -> None:
        passes = ",".join([*(rule.name for rule in self._known if rule not in RULES), *self.scene.passes])
        stage, tab = Stage(self.scene.name, dict(self.values), passes=passes, known=self._known), self.tab
        self.problem = ""

        def make(worker: Worker) -> EditorState:
            state = EditorState(Session(stage.model(), stage.rules(), worker=worker))
            state.tab = tab if tab in TAB_NAMES else "preview"
            self._figure = own_figure(state.session, state.selection.current(search=True), stage.scene, stage.knobs)
            return state

        self.driver.open(make)

    def _relabel(self) -> None:
        self.knobs.fill([Row(name, partial(_knob, name, value)) for name, value in self.values.items()])
        problem = Text(f"{self.problem} The last valid one is shown.", palette.BAD)
        self._meaning.update(problem if self.problem else Text(MEANINGS[self.knobs.key], palette.QUIET))


def _knob(name: str, value: Value, width: int) -> Text:
    shown = f"‹ {value} ›"
    return Text.assemble(name.replace("_", " ").ljust(width - len(shown)), (shown, f"bold {palette.ACCENT}"))

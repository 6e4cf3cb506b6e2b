"""A lesson: a step of text beside a live model."""

from __future__ import annotations

from fractions import Fraction
from typing import ClassVar

from rich.console import Group, RenderableType
from rich.text import Text
from textual import events, work
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widget import Widget
from textual.widgets import Static

from ...draw import palette
from ...draw.maths import Maths
from ...draw.prose import Prose
from ...draw.text import plain
from ...session.check.worker import Worker
from ...session.session import Session
from ...teach.lesson import Lesson, Question, Step
from ...teach.lesson_file import next_lesson, open_lesson
from ...teach.typed import LONGEST, Unreadable, read_number
from ..panes.tab import Scroller
from ..state.editor_state import EditorState
from ..state.snapshot import TAB_NAMES, Snapshot
from .workspace import Workspace

ANSWER_KEYS = "0123456789.,+-−*/×x·()= "
_DOING = {"apply": ("a", "applies the rewrite"), "force": ("f", "forces the rewrite")}


class LessonScreen(Workspace):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "onward", "go on", priority=True),
        Binding("n", "turn(1)", show=False),
        Binding("N", "turn(-1)", "back"),
        Binding("a", "apply(False)", "apply"),
        Binding("u", "travel(-1)", "undo"),
        Binding("f", "force", "force"),
        Binding("question_mark", "help", "symbols"),
        Binding("q", "close", "quit"),
    ]
    FIRST_FOCUS = "prose"

    def __init__(self, lesson: Lesson) -> None:
        super().__init__()
        self.lesson = lesson
        self.index = 0
        self.typed = ""
        self.given: Fraction | None = None
        self.question: Question | None = None
        """Known once the student has answered."""
        self.passing = False
        """Whether enter was pressed once with no answer."""
        self.done = False
        """Whether the step's action has been taken."""

    @property
    def step(self) -> Step:
        return self.lesson.steps[self.index]

    @property
    def is_asking(self) -> bool:
        return bool(self.step.ask) and self.question is None

    def own_panes(self) -> list[Widget]:
        self._text, self._prompt = Static(), Static(id="prompt")
        self._scroller = Scroller(self._text, id="prose")
        self._pane = Vertical(self._scroller, self._prompt, id="lesson")
        return [self._pane]

    def heading(self) -> Text:
        progress = f" · step {self.index + 1} of {len(self.lesson.steps)}"
        return Text.assemble(
            (" graphedit · ", palette.QUIET), plain(self.lesson.title, palette.STRONG), (progress, palette.QUIET)
        )

    def on_mount(self) -> None:
        self.action_turn(0)

    def show(self, snapshot: Snapshot) -> None:
        super().show(snapshot)
        if self.step.do and not self.done:
            self.done = snapshot.position > 0 if self.step.do == "apply" else snapshot.forced
            if self.done and self.step.do == "apply":
                self.open_tab("graph" if self.narrow else "node")
        self._write()

    def action_turn(self, by: int) -> None:
        self.index = max(0, min(self.index + by, len(self.lesson.steps) - 1))
        self.typed, self.question, self.done, self.passing = "", None, False, False
        step = self.step
        tab = "graph" if step.ask else step.show
        if tab not in self.tabs.names:  # on a wide screen the graph is a pane of its own
            tab = "node" if step.show == "graph" else step.show
        self.open_tab(tab, focus=tab == "taps" and not step.ask)

        def make(worker: Worker) -> EditorState:
            state = EditorState(Session(step.stage.model(), step.rules(), worker=worker))
            state.tab, state.concealed = self.tab if self.tab in TAB_NAMES else "preview", bool(step.ask)
            state.selection.current(search=True)
            return state

        self.driver.open(make)
        self._scroller.scroll_home(animate=False)
        self._write()

    def action_onward(self) -> None:
        """Enter does whatever comes next, so a student can get through with that one key."""
        step = self.step
        if self.is_asking and not self.typed and not self.passing:
            self.passing = True
            self._write()
        elif self.is_asking:
            try:
                self.given = read_number(self.typed) if self.typed else None
            except Unreadable as reason:
                self.notify(f"That cannot be read: {reason}.", markup=False)
            else:
                self._answer()
        elif step.do == "force" and not self.done:
            self.action_force()
        elif step.do == "apply" and not self.done:
            self.action_apply(False)
        elif self.index + 1 < len(self.lesson.steps):
            self.action_turn(1)
        elif following := next_lesson(self.lesson.name):
            self.lesson, self.index = open_lesson(following), 0
            self.action_turn(0)
        else:
            self.end()

    def on_key(self, event: events.Key) -> None:
        """While a question is open, digits are the answer and not tabs."""
        if self.is_asking and (event.key == "backspace" or (event.character or "?") in ANSWER_KEYS):
            event.stop()
            event.prevent_default()
            self.typed = (
                self.typed[:-1] if event.key == "backspace" else (self.typed + (event.character or ""))[:LONGEST]
            )
            self._write()

    @work(group="answer", exclusive=True, exit_on_error=False)
    async def _answer(self) -> None:
        step = self.step

        def reveal(state: EditorState) -> Question:
            state.concealed = False
            return Question.of(step, state.session)

        question = await self.driver.ask(reveal)
        if step is self.step:
            self.question = question
            self.open_tab(step.show, focus=step.show == "taps")
            self._write()
            self._scroller.scroll_end(animate=False)

    def _write(self) -> None:
        self._pane.border_title = plain(self.step.heading)
        self._text.update(Group(Prose(self.step.text), *self._feedback()))
        self._prompt.update(self._next_move())
        self._header.update(self.heading())

    def _feedback(self) -> list[RenderableType]:
        if self.question is None:
            return []
        if self.given == self.question.answer:
            verdict = Text(f"✓ Yes, {self.typed}.", f"bold {palette.GOOD}")
        else:
            wrong = f"✗ Not {self.typed}. " if self.typed else ""
            verdict = Text(f"{wrong}The working:", f"bold {palette.CAUTION}")
        return [Text(), verdict, Maths(self.question.working, labels=False)]

    def _next_move(self) -> Text:
        accent = f"bold {palette.ACCENT}"
        if self.is_asking:
            hint = "or enter again for the working" if self.passing else "type a number, then enter"
            return Text.assemble("Your answer: ", (f"{self.typed}▏", accent), (f"\n{hint}", palette.QUIET))
        if self.step.do and not self.done:
            key, effect = _DOING[self.step.do]
        elif self.index + 1 < len(self.lesson.steps):
            key, effect = "enter", "goes on"
        elif following := next_lesson(self.lesson.name):
            key, effect = "enter", f"starts the next lesson, {following}"
        else:
            key, effect = "enter", "ends the lesson"
        return Text.assemble((key, accent), f" {effect}")

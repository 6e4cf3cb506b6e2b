"""A lesson: a step of text beside a live model."""

from __future__ import annotations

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
from ..desk import Desk
from ..panes.sheet import Scroller
from ..snapshot import Snapshot
from .workspace import SHEETS, Workspace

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
        self.question: Question | None = None
        """Known once the student has answered."""
        self.passing = False
        """Whether enter was pressed once with no answer."""
        self.done = False
        """Whether the step's question is answered, or its action taken."""

    @property
    def step(self) -> Step:
        return self.lesson.steps[self.index]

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
        step, self.typed, self.question, self.done, self.passing = self.step, "", None, False, False
        tab = "graph" if step.ask else step.show
        self.open_tab(
            tab if tab in self.tabs.names else "node" if step.show == "graph" else step.show, focus=tab == "taps"
        )

        def make(worker: Worker) -> Desk:
            desk = Desk(Session(step.stage.model(), step.rules(), worker=worker))
            desk.tab, desk.concealed = self.tab if self.tab in SHEETS else "preview", bool(step.ask)
            desk.selection.current(search=True)
            return desk

        self.driver.open(make)
        self._scroller.scroll_home(animate=False)
        self._write()

    def action_onward(self) -> None:
        """Enter does whatever comes next, so a student can get through with that one key."""
        step = self.step
        if step.ask and self.question is None and not self.typed and not self.passing:
            self.passing = True
            self._write()
        elif step.ask and self.question is None:
            self._answer()
        elif step.do and not self.done:
            self.action_force() if step.do == "force" else self.action_apply(False)
        elif self.index + 1 < len(self.lesson.steps):
            self.action_turn(1)
        elif following := next_lesson(self.lesson.name):
            self.lesson, self.index = open_lesson(following), 0
            self.action_turn(0)
        else:
            self.dismiss()

    def on_key(self, event: events.Key) -> None:
        """While a question is open, digits are the answer and not tabs."""
        if (
            self.step.ask
            and self.question is None
            and (event.key == "backspace" or (event.character or " ") in "-0123456789")
        ):
            event.stop()
            event.prevent_default()
            self.typed = self.typed[:-1] if event.key == "backspace" else (self.typed + (event.character or ""))[:9]
            self._write()

    @work(group="answer", exclusive=True)
    async def _answer(self) -> None:
        step = self.step

        def reveal(desk: Desk) -> Question:
            desk.concealed = False
            return Question.of(step, desk.session)

        question = await self.driver.ask(reveal)
        if step is self.step:
            self.question = question
            self.open_tab(step.show, focus=step.show == "taps")
            self._write()
            self._scroller.scroll_end(animate=False)

    def _write(self) -> None:
        step = self.step
        self._pane.border_title = plain(step.heading)
        feedback: list[RenderableType] = []
        following = next_lesson(self.lesson.name)
        ending = f" starts the next lesson, {following}" if following else " ends the lesson"
        last = self.index + 1 == len(self.lesson.steps)
        prompt = Text.assemble(("enter", f"bold {palette.ACCENT}"), ending if last else " goes on")
        if self.question:
            right = self.typed == str(self.question.answer)
            verdict = (
                f"✓ Yes, {self.typed}."
                if right
                else f"✗ Not {self.typed}. The working:"
                if self.typed
                else "The working:"
            )
            feedback = [
                Text(),
                Text(verdict, f"bold {palette.GOOD if right else palette.CAUTION}"),
                Maths(self.question.working, labels=False),
            ]
        elif step.ask:
            prompt = Text.assemble(
                "Your answer: ",
                (f"{self.typed}▏", f"bold {palette.ACCENT}"),
                (
                    f"\n{'or enter again for the working' if self.passing else 'type a number, then enter'}",
                    palette.QUIET,
                ),
            )
        if step.do and not self.done and (self.question or not step.ask):
            prompt = Text.assemble((_DOING[step.do][0], f"bold {palette.ACCENT}"), f" {_DOING[step.do][1]}")
        self._text.update(Group(Prose(step.text), *feedback))
        self._prompt.update(prompt)
        self._header.update(self.heading())

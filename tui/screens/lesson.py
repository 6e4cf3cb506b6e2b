"""A lesson: a step of text, and the picture or the live model that it is about."""

from __future__ import annotations

from typing import ClassVar

from rich.console import RenderableType
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.widget import Widget

from ...draw import palette
from ...draw.prose import Prose
from ...draw.question import answer_line, feedback, next_move
from ...draw.text import plain
from ...passes.toml_rules.syntax import RuleText
from ...session.check.worker import Worker
from ...session.session import Session
from ...teach.lesson import Lesson, Step, run_passes
from ...teach.lesson_file import next_lesson, open_lesson
from ...teach.progress import Progress
from ...teach.question import Attempt
from ..panes.figure import FigurePane
from ..panes.tutor import SIDE_BY_SIDE, Tutor, take_key
from ..state.editor_state import EditorState
from ..state.snapshot import TAB_NAMES, Snapshot
from .rule_task import RuleTask
from .workspace import Workspace

_DOING = {"apply": ("a", "applies the rewrite"), "force": ("f", "forces the rewrite"), "run": ("a", "runs the passes")}


class LessonScreen(Workspace):
    """It opens at the step where it was left."""

    CSS_PATH = "../teaching.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "onward", "go on"),
        Binding("n", "turn(1)", show=False),
        Binding("N", "turn(-1)", "back"),
        Binding("a", "apply(False)", "apply"),
        Binding("u", "travel(-1)", "undo"),
        Binding("f", "force", "force"),
        Binding("z", "zoom", "zoom"),
        Binding("question_mark", "help", "symbols"),
        Binding("q", "close", "quit"),
    ]
    WIDE = 160
    OWN_TABS = ("picture",)
    FIRST_FOCUS = "prose"

    def __init__(self, lesson: Lesson) -> None:
        super().__init__()
        self.lesson = lesson
        self.index = Progress.load().steps.get(lesson.name, 0)
        self.attempt: Attempt | None = None
        self.done = False
        """Whether the step's action has been taken."""
        self._acted = False
        """Whether it has been asked for. Until then, a snapshot that shows it may be the last step's."""
        self._drafts: dict[RuleText, RuleText] = {}
        """For each rule that was given, what the student has made of it."""
        self._zoomed = False
        self._written: object = None

    @property
    def step(self) -> Step:
        return self.lesson.steps[self.index]

    @property
    def is_asking(self) -> bool:
        return self.attempt is not None and not self.attempt.is_over

    @property
    def is_stacked(self) -> bool:
        return self._zoomed or self.app.size.width < SIDE_BY_SIDE

    def own_panes(self) -> list[Widget]:
        self.tutor, self.picture = Tutor(), FigurePane()
        return [self.tutor, self.picture]

    def heading(self) -> Text:
        progress = (f" · {self._position()}", palette.QUIET)
        return Text.assemble((" graphedit · ", palette.QUIET), plain(self.lesson.title, palette.STRONG), progress)

    def on_mount(self) -> None:
        self.action_turn(0)
        self.call_later(lambda: self.open_tab(self.tab, focus=not self.is_asking))  # after the panes have settled in

    def on_resize(self, event: events.Resize) -> None:
        self._write()

    def show(self, snapshot: Snapshot) -> None:
        super().show(snapshot)
        if self.step.do and self._acted and not self.done and not self.is_asking:
            self.done = snapshot.forced if self.step.do == "force" else snapshot.position > 0
            if self.done and self.step.do != "force":
                self._open("graph")
        self._write()

    def action_turn(self, by: int) -> None:
        self.index = max(0, min(self.index + by, len(self.lesson.steps) - 1))
        step, compact = self.step, self.is_stacked
        self.attempt, self.done, self._acted = step.question and Attempt(step.question), False, False
        self._open(step.show if not step.question else "picture" if step.figure else "graph")

        def make(worker: Worker) -> EditorState:
            state = EditorState(Session(step.stage.model(), step.rules(), worker=worker))
            state.tab, state.concealed = self.tab if self.tab in TAB_NAMES else "preview", bool(step.ask)
            state.previews.maths_first = step.show == "maths" or bool(step.ask)
            state.forces_here = True
            if compact:
                state.navigation.change_detail(-1)
            state.selection.current(search=True)
            return state

        self.driver.open(make)
        Progress.load().reach(self.lesson.name, self.index)
        self._write()

    def action_onward(self) -> None:
        """Enter does whatever comes next, so a student can get through with that one key."""
        if self.attempt and not self.attempt.is_over:
            self.attempt.submit()
            if self.attempt.is_over:
                self.driver.send(lambda state: setattr(state, "concealed", False))
                self._open(self.step.show)
            self._write()
        elif self.step.do == "force" and not self.done:
            self.action_force()
        elif (self.step.do and not self.done) or (self.step.rule and not self._acted):
            self.action_apply(False)
        elif self.index + 1 < len(self.lesson.steps):
            self.action_turn(1)
        else:
            Progress.load().finish(self.lesson.name)
            if following := next_lesson(self.lesson.name):
                self.lesson, self.index = open_lesson(following, self.step.stage.known), 0
                self.action_turn(0)
            else:
                self.end()

    def action_force(self) -> None:
        self._acted = True
        super().action_force()

    def action_apply(self, whole_pass: bool) -> None:
        self._acted = True
        if self.step.rule:
            self._edit(self.step.rule)
        elif self.step.do == "run":
            self.driver.send(lambda state: run_passes(state.session) and state.stepped())
        else:
            super().action_apply(whole_pass)

    def action_zoom(self) -> None:
        """The text stays, above what is zoomed."""
        self._zoomed = not self._zoomed
        self.set_class(self._zoomed and self.graph.has_focus, "on-graph")
        self._write()

    def action_leave(self) -> None:
        if self._zoomed:
            self.action_zoom()
        else:
            super().action_leave()

    def on_key(self, event: events.Key) -> None:
        if take_key(event, self.attempt, self.action_onward):
            self._write()

    def _edit(self, given: RuleText) -> None:
        def came_back(_failure: str | None) -> None:
            self._drafts[given], self.done = editor.rule, editor.is_mended
            self._write()

        if self.is_active:
            editor = RuleTask(self.step.text.rpartition("\n\n")[2], given, self._drafts.get(given, given))
            self.app.push_screen(editor, came_back)

    def _open(self, show: str) -> None:
        """On a wide screen the graph is a pane of its own."""
        tab = "preview" if show == "maths" else show if show in self.tabs.names else "node"
        self.open_tab(tab, focus=not self.is_asking)

    def _position(self) -> str:
        return f"step {self.index + 1} of {len(self.lesson.steps)}"

    def _write(self) -> None:
        step, attempt, stacked = self.step, self.attempt, self.is_stacked
        self.set_class(stacked, "stacked")
        self.set_class(self._zoomed, "enlarged")
        figure = attempt.question.figure if attempt and self.is_asking else step.figure
        self.picture.show_figure(figure, "This step has no picture of its own. The Taps tab draws its model.")
        prompt = answer_line(attempt, "  " if stacked else "\n") if attempt and self.is_asking else self._next_move()
        if self._written == (
            written := (id(step), stacked, prompt, self.done, len(self._drafts), attempt and attempt.remark)
        ):
            return
        self._written, said = written, feedback(attempt) if attempt else []
        if step.rule in self._drafts and self._acted:
            said = [Text("✓ Your rule holds.", palette.GOOD) if self.done else Prose(f"Not proved yet. {step.hint}")]
        # Where room is short, the working takes the place of what led up to the question.
        text = step.text.rpartition("\n\n")[2] if stacked and attempt and attempt.is_over else step.text
        body: list[RenderableType] = [Prose(text, dense=stacked), *[Text()] * (bool(said) and not stacked), *said]
        self.tutor.write(f"{step.heading} · {self._position()}" if stacked else step.heading, body, prompt, bool(said))
        self._head()

    def _next_move(self) -> Text:
        if self.step.rule and not self._acted:
            return next_move("enter", "opens the rule")
        if self.step.rule and not self.done:
            return Text(" · ").join([next_move("a", "opens it again"), next_move("enter", "goes on")])
        if self.step.do and not self.done:
            return next_move(*_DOING[self.step.do])
        if self.index + 1 < len(self.lesson.steps):
            return next_move("enter", "goes on")
        following = next_lesson(self.lesson.name)
        return next_move("enter", f"starts the next lesson, {following}" if following else "ends the lesson")

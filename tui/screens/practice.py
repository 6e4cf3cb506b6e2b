"""Practice: one question after another, each with fresh numbers."""

import secrets
from collections.abc import Sequence
from typing import ClassVar

from rich.console import RenderableType
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.screen import Screen
from textual.widgets import Static

from ...draw import palette
from ...draw.prose import Prose
from ...draw.question import answer_line, feedback, next_move, options
from ...teach.exercises.practice import next_question
from ...teach.progress import Progress
from ...teach.question import Attempt
from ..panes.figure import FigurePane
from ..panes.tutor import SIDE_BY_SIDE, Tutor, take_key
from ..widgets.keys import KeyBar


class Practice(Screen[str | None]):
    """With a seed, the questions are the same for the same answers."""

    CSS_PATH = "../teaching.tcss"
    AUTO_FOCUS = "#picture"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "onward", "go on"),
        Binding("n", "ask", "skip"),
        Binding("question_mark", "help", "symbols"),
        Binding("q", "close", "quit"),
    ]

    def __init__(self, topics: Sequence[str], seed: str = "") -> None:
        super().__init__()
        self._topics, self._seed, self._count = topics, seed or secrets.token_hex(8), 0
        self._draw()

    def compose(self) -> ComposeResult:
        self.tutor, self.picture = Tutor(), FigurePane()
        yield Static(Text.assemble((" graphedit · ", palette.QUIET), ("practice", palette.STRONG)), id="header")
        yield Horizontal(Vertical(self.tutor, id="left"), Vertical(self.picture, id="side"))
        yield KeyBar()

    def on_resize(self) -> None:
        self._write()

    def on_key(self, event: events.Key) -> None:
        if take_key(event, self.attempt, self.action_onward):
            self._write()

    def action_onward(self) -> None:
        attempt = self.attempt
        if attempt.is_over:
            self._draw()
        else:
            was_fresh = not attempt.misses
            attempt.submit()
            if was_fresh and (attempt.is_over or attempt.misses):
                Progress.load().practise(self.topic, attempt.is_right)
        self._write()

    def action_ask(self) -> None:
        self._draw()
        self._write()

    def action_close(self) -> None:
        if self.is_active:
            self.dismiss(None)

    def action_help(self) -> None:
        from ..dialogs.help import Help

        self.app.push_screen(Help(symbols_first=True))

    def _draw(self) -> None:
        self._count += 1
        self.topic, question = next_question(self._topics, Progress.load(), f"{self._seed}/{self._count}")
        self.attempt = Attempt(question)

    def _write(self) -> None:
        attempt, question = self.attempt, self.attempt.question
        stacked, figure = self.app.size.width < SIDE_BY_SIDE, question.solved if attempt.is_over else question.figure
        self.set_class(stacked, "stacked")
        self.set_class(figure is None, "unillustrated")
        self.picture.show_figure(figure)
        said = feedback(attempt)
        text = question.text.rpartition("\n\n")[2] if stacked and attempt.is_over and figure else question.text
        body: list[RenderableType] = [Prose(text, dense=stacked and figure is not None), *options(question)]
        body += [*[Text()] * (bool(said) and not stacked), *said]
        prompt = answer_line(attempt, "  " if stacked else "\n")
        record = Progress.load().of_topic(self.topic)
        title = f"{self.topic} · {record} right at once" if record else self.topic
        self.tutor.write(title, body, next_move("enter", "asks another") if attempt.is_over else prompt, bool(said))

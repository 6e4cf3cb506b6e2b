"""What `graphedit` alone offers: samples, lessons, the playground and the models nearby."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widgets import Static

from ...draw import palette
from ...draw.text import printable, scaled, tail
from ...graph.errors import UserError
from ...samples.catalogue import samples
from ...session.plugins import with_plugins
from ...teach.exercises.topics import TOPICS
from ...teach.lesson_file import lesson_titles, open_lesson
from ...teach.progress import Progress
from ...teach.scenes import SCENES
from ..widgets.keys import KeyBar
from ..widgets.rows import Row, Rows, fixed
from .editor import Editor, Options
from .lesson import LessonScreen
from .playground import Playground
from .practice import Practice
from .rule_editor import RuleEditor
from .workspace import Workspace

FIRST_FILES = 4
NAME_WIDTH = 20
Entry = tuple[str, str, Callable[[], Screen[str | None]]]
"""A name, a line about it, and what opens it."""


def _playground(scene: str, options: Options) -> Workspace:
    return Playground(scene, with_plugins(options.plugins))


def _lesson(name: str) -> Workspace:
    return LessonScreen(open_lesson(name))


class Start(Screen[str | None]):
    CSS_PATH = "../teaching.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q", "app.quit", "quit")]

    def __init__(self, options: Options, lessons_only: bool = False) -> None:
        super().__init__()
        self._options, self._lessons_only = options, lessons_only

    def compose(self) -> ComposeResult:
        motto = "See why a convolution rewrite is right, and when it is not."
        yield Static(Text.assemble(("graphedit", f"bold {palette.ACCENT}"), (f"  {motto}", palette.QUIET)), id="motto")
        rows = Rows(list(self._rows()))
        rows.entitle("", "enter opens")
        yield rows
        yield KeyBar()

    def on_rows_chosen(self, event: Rows.Chosen) -> None:
        try:
            self.app.push_screen(event.key(), self._came_back)
        except UserError as error:
            self._came_back(str(error))

    def _came_back(self, failure: str | None) -> None:
        rows, relabelled = self.query_one(Rows), list(self._rows())  # with the progress just made
        rows.fill(relabelled, relabelled[min(rows.cursor, len(relabelled) - 1)].key)
        if failure:
            self.notify(printable(failure), severity="error", markup=False)

    def _rows(self) -> Iterator[Row]:
        options, progress = self._options, Progress.load()
        files = sorted(path for path in Path().glob("*.[oO][nN][nN][xX]") if path.is_file())
        nearby: list[Entry] = [(p.name, scaled(p.stat().st_size, "B"), partial(Editor, p, options)) for p in files]
        shipped: list[Entry] = [(name, about, partial(Editor, path, options)) for name, path, about in samples()]
        sections: dict[str, Sequence[Entry]] = {
            "In this folder": nearby[:FIRST_FILES],
            "Start here": shipped[:1],
            "Lessons": [
                (name, f"{title}  {progress.of_lesson(name)}", partial(_lesson, name))
                for name, title in lesson_titles().items()
            ],
            "Practice": [("all", "fresh questions on every topic", partial(Practice, [*TOPICS]))]
            + [(n, f"{topic.about}  {progress.of_topic(n)}", partial(Practice, [n])) for n, topic in TOPICS.items()],
            "Playground": [
                *((name, scene.about, partial(_playground, name, options)) for name, scene in SCENES.items()),
                ("your-own-rule", "write a rewrite, and see it proved or refuted as you type", RuleEditor),
            ],
            "More in this folder": nearby[FIRST_FILES:],
            "Samples": shipped[1:],
        }
        for heading, entries in sections.items():
            if entries and (heading in ("Lessons", "Practice", "Playground") or not self._lessons_only):
                yield fixed(None, Text(heading, palette.STRONG))
                for name, about, opener in entries:
                    label = f"  {tail(name, 2 * NAME_WIDTH).ljust(NAME_WIDTH)} "
                    yield fixed(opener, Text.assemble((label, palette.ACCENT), (about, palette.QUIET)))
                yield fixed(None, Text())

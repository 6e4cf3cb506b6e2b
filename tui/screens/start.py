"""What `graphedit` alone offers: samples, lessons, the playground and the models nearby."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widgets import Footer, Static

from ...draw import palette
from ...draw.text import printable, scaled, tail
from ...samples.catalogue import samples
from ...teach.lesson_file import lesson_titles, open_lesson
from ...teach.scenes import SCENES
from ..panes.rows import Row, Rows, fixed
from .editor import Editor, Options
from .lesson import LessonScreen
from .playground import Playground
from .workspace import Workspace

MOST_FILES = 12
NAME_WIDTH = 20
Opener = Callable[[], Workspace]


class Start(Screen[str | None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q", "dismiss", "quit")]

    def __init__(self, options: Options, lessons_only: bool = False) -> None:
        super().__init__()
        self._options, self._lessons_only = options, lessons_only

    def compose(self) -> ComposeResult:
        motto = "See why a convolution rewrite is right, and when it is not."
        yield Static(Text.assemble(("graphedit", f"bold {palette.ACCENT}"), (f"  {motto}", palette.QUIET)), id="motto")
        rows = Rows(list(self._rows()))
        rows.border_subtitle = "enter opens"
        yield rows
        yield Footer(compact=True, show_command_palette=False)

    def on_rows_chosen(self, event: Rows.Chosen) -> None:
        self.app.push_screen(event.key(), self._came_back)

    def _came_back(self, failure: str | None) -> None:
        if failure:
            self.notify(printable(failure), severity="error", markup=False)

    def _rows(self) -> Iterator[Row]:
        options = self._options
        nearby = itertools.islice(
            sorted(path for path in Path().glob("*.[oO][nN][nN][xX]") if path.is_file()), MOST_FILES
        )
        shipped = [(name, about, partial(Editor, path, options)) for name, path, about in samples()]
        sections: dict[str, list[tuple[str, str, Opener]]] = {
            "In this folder": [
                (path.name, scaled(path.stat().st_size, "B"), partial(Editor, path, options)) for path in nearby
            ],
            "Start here": shipped[:1],
            "Lessons": [
                (name, title, lambda name=name: LessonScreen(open_lesson(name)))
                for name, title in lesson_titles().items()
            ],
            "Playground": [(name, scene.about, partial(Playground, name)) for name, scene in SCENES.items()],
            "Samples": shipped[1:],
        }
        for heading, entries in sections.items():
            if entries and (heading in ("Lessons", "Playground") or not self._lessons_only):
                yield fixed(None, Text(heading, palette.STRONG))
                for name, about, opener in entries:
                    label = f"  {tail(name, 2 * NAME_WIDTH).ljust(NAME_WIDTH)} "
                    yield fixed(opener, Text.assemble((label, palette.ACCENT), (about, palette.QUIET)))
                yield fixed(None, Text())

"""The commands that open the screen."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from rich.table import Table
from rich.text import Text
from textual.screen import Screen

from ..draw import palette
from ..graph.errors import UserError
from ..teach.lesson_file import lesson_titles, open_lesson
from ..teach.scenes import SCENES
from ..tui.app import GraphEdit
from ..tui.screens.editor import Editor, Options
from ..tui.screens.lesson import LessonScreen
from ..tui.screens.playground import Playground
from ..tui.screens.start import Start
from .arguments import parse_shapes
from .terminal import Output


def edit(model: Path | None, output: Path | None, target: str, shapes: Iterable[str], plugins: Iterable[Path]) -> int:
    options = Options(output, parse_shapes(shapes), tuple(plugins), target)
    return _run(lambda: Editor(model, options) if model else Start(options))


def learn(name: str, as_list: bool, scene: str) -> int:
    if as_list:
        table = Table.grid(padding=(0, 2))
        scenes = {f"--playground {name}": each.about for name, each in SCENES.items()}
        for argument, about in (lesson_titles() | scenes).items():
            table.add_row(Text(argument, palette.STRONG), about)
        Output().print(table)
        return 0
    if scene and scene not in SCENES:
        raise UserError(f'The playground has no scene "{scene}"; it has {", ".join(SCENES)}.')
    lesson = open_lesson(name) if name else None
    return _run(lambda: Playground(scene) if scene else LessonScreen(lesson) if lesson else Start(Options(), True))


def _run(first: Callable[[], Screen[str | None]]) -> int:
    if not sys.stdout.isatty():
        raise UserError("The output is not a terminal, so there is no screen to open; see `graphedit --help`.")
    app = GraphEdit(first)
    if failure := app.run():
        raise UserError(failure)
    return app.return_code or 0

"""Opening the screen."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from textual.screen import Screen

from ..graph.errors import UserError
from ..tui.app import GraphEdit
from ..tui.screens.editor import Editor, Options
from .arguments import parse_shapes


def edit(
    model: Path | None,
    output: Path | None = None,
    target: str = "",
    shapes: Iterable[str] = (),
    plugins: Iterable[Path] = (),
) -> int:
    options = Options(output, parse_shapes(shapes), tuple(plugins), target)
    if model:
        return run_screen(lambda: Editor(model, options))
    from ..tui.screens.start import Start  # brings in the lessons and every pass

    return run_screen(lambda: Start(options))


def run_screen(first: Callable[[], Screen[str | None]]) -> int:
    if not sys.stdout.isatty():
        raise UserError("The output is not a terminal, so there is no screen to open; see `graphedit --help`.")
    app = GraphEdit(first)
    if failure := app.run():
        raise UserError(failure)
    return app.return_code or 0

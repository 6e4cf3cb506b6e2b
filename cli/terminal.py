"""Results go to stdout, and progress to stderr."""

from __future__ import annotations

import json
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.segment import Segment, Segments
from rich.text import Text

from ..draw import palette
from ..draw.text import plain
from ..graph.errors import UserError

if TYPE_CHECKING:
    from ..draw.graph.picture import Marks, Picture
    from ..session import index

BAR_STEPS = 200
"""Moving the bar costs about as much as searching a site."""


class Output(Console):
    def __init__(self, stderr: bool = False) -> None:
        super().__init__(markup=False, emoji=False, highlight=False, stderr=stderr)

    def say(self, *lines: str | Text, style: str = "") -> None:
        """Unwrapped, so that a script can read them. A string may come from the model, and is shown in `style`."""
        for line in lines:
            self.print(plain(line, style) if isinstance(line, str) else line, soft_wrap=True)

    def picture(self, picture: Picture, marks: Marks) -> None:
        """At its own width: a wrapped graph is no use."""
        self.print(Segments(each for line in picture.lines(marks) for each in (*line, Segment.line())), crop=False)

    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # Rich would exit with 1, which here means "no"


def warn(text: str) -> None:
    Output(stderr=True).say(f"graphedit: {text}", style=palette.CAUTION)


def write_text(path: Path, text: str, encoding: str = "utf-8") -> None:
    try:
        path.write_text(text, encoding, newline="")
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}; choose another place.") from None
    Output().say(f"Wrote {path}")


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


@contextmanager
def progress_bar(doing: str) -> Generator[index.Progress]:
    """Only on a terminal, and gone when the work is done."""
    console = Output(stderr=True)
    if not console.is_terminal:
        yield lambda _done, _total: None
        return
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn  # a script need not wait for it

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True) as bar:
        task = bar.add_task(doing, total=None)

        def report(done: int, total: int) -> None:
            if done % (total // BAR_STEPS + 1) == 0:
                bar.update(task, completed=done, total=total)

        yield report

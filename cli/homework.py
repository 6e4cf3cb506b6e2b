"""Setting a sheet, and marking what comes back."""

import sys
from collections.abc import Sequence
from pathlib import Path

from ..draw.sheet import sheet_markdown
from ..draw.web.sheet import sheet_page
from ..graph.errors import UserError
from ..teach.exercises.marking import marked, table
from ..teach.exercises.sheet import Sheet
from ..teach.exercises.topics import topics_named
from .terminal import Output, write_text

_WRITERS = {".md": sheet_markdown, ".html": sheet_page, ".htm": sheet_page}


def quiz(seed: str, out: Path | None, key: bool, topics: str, count: int) -> int:
    sheet = Sheet(seed, topics_named(topics), count)
    if out is None:
        sys.stdout.write(sheet_markdown(sheet, key))
    elif writer := _WRITERS.get(out.suffix.lower()):
        write_text(out, writer(sheet, key))
    else:
        raise UserError(f"Cannot tell what to write to {out}; end its name in .md or .html.")
    return 0


def grade(paths: Sequence[Path], out: Path | None, code: str) -> int:
    """A file that cannot be marked does not keep the others from being marked."""
    if not paths:
        raise UserError("Name the files of answers to mark.")
    if (expected := Sheet.named_in(code)) is None and code:
        raise UserError(f'"{code}" is not the code of a sheet, which begins with graphedit-sheet/.')
    if out and out.suffix.lower() != ".csv":
        raise UserError(f"The marks are CSV, so end the name of {out} in .csv.")
    papers = [marked(path, expected) for path in paths]
    for paper in papers:
        for remark in paper.remarks:
            Output(stderr=True).say(f"{paper.path}: {remark}")
    if out:
        write_text(out, table(papers), "utf-8-sig")  # without the mark, Excel reads × as two other signs
    else:
        sys.stdout.write(table(papers))
    return 0 if all(paper.sheet for paper in papers) else 2

"""Text at the edges of a view. Cut without a sign, 1×16×112 would read as 1×16×11."""

from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size, split_text

from .box import Ink
from .paint import Run


def within(row: Sequence[Run], columns: range) -> list[Run]:
    """A label that does not fit beside its wire lies across it if it can. Other cut text gets an ellipsis."""
    runs: list[Run] = []
    for run in row:
        if run.ink in (Ink.WIRE, Ink.FRAME) or (run.x >= columns.start and _end(run) <= columns.stop):
            runs.append(run)
        elif moved := _across_its_wire(run, runs, columns):
            runs[-1] = moved
        else:
            runs.append(_with_ellipses(run, columns))
    return runs


def _across_its_wire(label: Run, before: Sequence[Run], columns: range) -> Run | None:
    if label.ink is not Ink.LABEL or not before or before[-1] != Run(wire := label.x - 2, "│", Ink.WIRE):
        return None
    width = cell_len(label.text)
    first = max(columns.start, _end(before[-2]) + 1) if len(before) > 1 else columns.start
    x = max(min(wire - width // 2, columns.stop - width), first)
    return label._replace(x=x) if x <= wire < x + width <= columns.stop else None


def _with_ellipses(run: Run, columns: range) -> Run:
    """Each takes the place of the outermost cell in view. What is out of view turns blank."""
    text, written = run.text, cell_len(run.text.rstrip())
    if 0 < (shown := columns.stop - run.x) < written:
        text = set_cell_size(set_cell_size(text, shown - 1) + "…", cell_len(text))
    if 0 < (hidden := columns.start - run.x) < written and set_cell_size(text, hidden).strip():
        text = " " * hidden + "…" + split_text(text, hidden + 1)[1]
    return run._replace(text=text)


def _end(run: Run) -> int:
    return run.x + cell_len(run.text)

"""A law's counterexample op by op, with the cells behind each, so that it can be checked by hand."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from ..maths import rows
from ..maths.calls import call_text, is_idle
from ..maths.cells import Cells, cells_of
from ..maths.law import Law
from ..maths.notation import number_text
from ..maths.proof.claim import data_of, valid
from ..maths.proof.search import differing
from ..maths.proof.verdict import Counterexample, Failure
from ..teach.figures.figure import Cell, Figure, Grid, Tone
from . import palette
from .flow import Flow, Hanging
from .text import plain

MOST_CELLS = 12
LEAD = 8


class _Step(NamedTuple):
    side: str
    label: str
    cells: list[list[Cell]]
    """A list for each channel or phase."""
    per_group: int = 1
    """How many of those belong together, as the taps to one output channel do."""
    problem: str = ""

    @property
    def text(self) -> Text:
        def cell(each: Cell) -> Text:
            return Text(each.text, f"bold {palette.BAD}" if each.tone == Tone.WRONG else "")

        lines = [_bracketed([*map(cell, line)]) for line in self.cells]
        if 1 < self.per_group < len(lines):
            lines = [_bracketed(lines[n : n + self.per_group]) for n in range(0, len(lines), self.per_group)]
        return Text(f"✗ {self.problem}", palette.BAD) if self.problem else Text(" ").join(lines)


class Worked:
    """For the terminal, or as a figure."""

    def __init__(self, law: Law, example: Counterexample) -> None:
        self._example = example
        self._numbers = [f"{name} = {number_text(value)}" for name, value in example.values.items()]
        self._steps = [_step("given", name, cells) for name, cells in example.arrays.items()]
        self._steps += [*self._side("before", law.before), *self._side("after", law.after)]
        ran = "before was run" if example.failure == Failure.INVALID else "* differs · both sides were run"
        self._remark = f"{ran} in {example.engine}"

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Flow([*map(plain, self._numbers)], "   ")
        column = max(cell_len(step.label) for step in self._steps) + 2
        is_stacked = LEAD + column + max(step.text.cell_len for step in self._steps) > options.max_width
        for earlier, step in zip([None, *self._steps], self._steps, strict=False):
            lead = Text(("" if earlier and earlier.side == step.side else step.side).ljust(LEAD), palette.QUIET)
            gap = 2 if is_stacked else column - cell_len(step.label)
            if is_stacked and step.side != "given":
                yield Hanging(lead, [plain(step.label), Text("  ") + step.text])
            else:
                yield Hanging(lead, [plain(step.label + " " * gap) + step.text])
        yield Text(self._remark, palette.QUIET)

    def figure(self) -> Figure:
        grids = [Grid(f"{step.side}: {step.label}", step.cells, note=step.problem) for step in self._steps]
        return Figure(grids, remark=f"{', '.join(self._numbers)} · {self._remark}")

    def _side(self, side: str, row: rows.Row) -> Iterator[_Step]:
        example, data = self._example, data_of(row).name
        if not (ops := [op for op in rows.ops_of(row) if not is_idle(op, example.values)]):
            yield _step(side, data, example.arrays[data], self._wrong(example.arrays[data]))
        for op in ops:
            label = call_text(op, data if op is ops[0] else "·", example.values)
            if broken := next((each for each in valid(op) if not each.holds.evaluate(example.values)), None):
                yield _Step(side, label, [], problem=broken.otherwise)
                return
            with np.errstate(invalid="ignore"):
                cells = cells_of(op, example.values, example.arrays)
            yield _step(side, label, cells, self._wrong(cells) if op is ops[-1] else None)

    def _wrong(self, result: Cells) -> NDArray[np.bool_] | None:
        """A cell that only one side has is wrong too."""
        before, after = self._example.before, self._example.after
        if after is None or before.shape[:2] != after.shape[:2]:
            return None
        wrong, common = np.ones(result.shape, bool), min(before.shape[-1], after.shape[-1])
        wrong[..., :common] = differing(before[..., :common], after[..., :common])
        return wrong


def _step(side: str, label: str, cells: Cells, wrong: NDArray[np.bool_] | None = None) -> _Step:
    """Of a long row, the cells around the first that is wrong."""
    length = cells.shape[-1]
    marks = (np.zeros(cells.shape, bool) if wrong is None else wrong).reshape(-1, length)
    start = max(0, min(int(marks.any(0).argmax()) - MOST_CELLS // 2, length - MOST_CELLS))
    shown, gap = slice(start, start + MOST_CELLS), [Cell("…", Tone.QUIET)]
    lines = [
        gap * (start > 0) + [*map(_cell, line[shown].tolist(), marked[shown].tolist())] + gap * (shown.stop < length)
        for line, marked in zip(cells.reshape(-1, length), marks, strict=True)
    ]
    return _Step(side, label, lines, cells.shape[1] if cells.ndim == 3 else 1)


def _cell(value: float, is_wrong: bool) -> Cell:
    text = number_text(int(value) if value.is_integer() else value)
    return Cell(f"{text}*", Tone.WRONG) if is_wrong else Cell(text)


def _bracketed(parts: list[Text]) -> Text:
    return Text.assemble("[", Text(" ").join(parts), "]")

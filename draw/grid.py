"""One grid of a figure in characters. Its size is known before they are made, so that many scales can be tried."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from rich.cells import cell_len
from rich.style import Style

from ..teach.figures.figure import SIGNS, Cell, Grid, Tone
from . import palette
from .text import printable

COLOURS = {
    Tone.PLAIN: "",
    Tone.QUIET: palette.QUIET,
    Tone.WEIGHT: "yellow",
    Tone.OWN_PAD: "blue",
    Tone.FILL: "magenta",
    Tone.COPY: "green",
    Tone.CROPPED: palette.BAD,
    Tone.WRONG: f"bold {palette.BAD}",
    Tone.A: "cyan",
    Tone.B: "yellow",
    Tone.C: "green",
    Tone.D: "magenta",
    Tone.E: "blue",
    Tone.F: "red",
}
_UP, _DOWN, _LEFT, _RIGHT = 1, 2, 4, 8
_JOINTS = " ╵╷│╴┘┐┤╶└┌├─┴┬┼"
_QUIET = Style.parse(palette.QUIET)


class Scale(Enum):
    """From the largest down."""

    WIDE_BOXES = auto()
    BOXES = auto()
    ROOMY = auto()
    TIGHT = auto()


class Piece(NamedTuple):
    """Text at a place."""

    x: int
    y: int
    text: str
    style: Style = _QUIET
    cell: Cell | None = None


class Sign:
    """What stands between grids, such as an arrow."""

    def __init__(self, text: str) -> None:
        self._text = printable(text)
        self.width, self.height = cell_len(self._text), 1

    def pieces(self) -> Iterator[Piece]:
        yield Piece(0, 0, self._text)


def cell_texts(grid: Grid) -> dict[Cell, str]:
    return {cell: SIGNS.get(cell.tone, "") + printable(cell.text) for cell in grid.cells}


class ScaledGrid:
    def __init__(self, grid: Grid, texts: dict[Cell, str], scale: Scale) -> None:
        self._grid, self._texts, self._scale = grid, texts, scale
        self._boxed = boxed = scale in (Scale.WIDE_BOXES, Scale.BOXES)
        self._longest = longest = max([1, *map(cell_len, {*texts.values()}), *map(len, grid.heads)])
        inner = {Scale.WIDE_BOXES: max(longest + 2, 5), Scale.BOXES: max(longest, 3)}.get(scale)
        self._inner = inner or longest + (2 if scale is Scale.ROOMY else 1)
        self._left = max((cell_len(printable(label)) for label in grid.labels), default=-1) + 1
        self._tops = [*itertools.accumulate((1 + (boxed and bool(row)) for row in grid.rows), initial=0)]
        ends = [(piece.x + cell_len(piece.text), piece.y + 1) for piece in self._captions()]
        for index, row in enumerate(grid.rows):
            if columns := [column for column, cell in enumerate(row) if cell]:
                ends.append((self._x(columns[-1]) + self._inner + boxed, self._y(index) + 1 + boxed))
        self.width, self.height = map(max, zip(*ends, strict=True))

    def pieces(self) -> Iterator[Piece]:
        yield from self._captions()
        joints: defaultdict[tuple[int, int], int] = defaultdict(int)
        for index, row in enumerate(self._grid.rows):
            for column, cell in enumerate(row):
                if cell:
                    x, y, text = self._x(column), self._y(index), self._texts[cell] or ("" if self._boxed else "□")
                    yield Piece(x, y, self._fitted(text), Style.parse(COLOURS[cell.tone] or "none"), cell)
                    if self._boxed:
                        _frame(joints, x - 1, y - 1, x + self._inner, y + 1)
        yield from _runs(joints)

    def _captions(self) -> Iterator[Piece]:
        """All but the cells: the title, the heads, the labels and the rules."""
        grid, left = self._grid, self._left
        yield Piece(left, 0, title := printable(grid.title), Style(bold=True))
        if grid.note:
            yield Piece(left + cell_len(title) + 1, 0, printable(grid.note))
        yield from (Piece(self._x(column), 1, self._fitted(head)) for column, head in enumerate(grid.heads))
        for index, row in enumerate(grid.rows):
            if not row and not self._boxed:
                yield Piece(left, self._y(index), "─" * (self._inner * grid.columns))
            elif row and (label := printable("".join(grid.labels[index : index + 1]))):
                yield Piece(left - 1 - cell_len(label), self._y(index), label)

    def _x(self, column: int) -> int:
        return self._left + self._boxed + column * (self._inner + self._boxed)

    def _y(self, row: int) -> int:
        return 1 + bool(self._grid.heads) + self._boxed + self._tops[row]

    def _fitted(self, text: str) -> str:
        return text.rjust(self._inner) if self._scale is Scale.TIGHT else text.rjust(self._longest).center(self._inner)


def _frame(joints: defaultdict[tuple[int, int], int], left: int, top: int, right: int, bottom: int) -> None:
    for y, x in itertools.product((top, bottom), range(left, right + 1)):
        joints[y, x] |= _LEFT * (x > left) | _RIGHT * (x < right)
    for y, x in itertools.product(range(top, bottom + 1), (left, right)):
        joints[y, x] |= _UP * (y > top) | _DOWN * (y < bottom)


def _runs(joints: dict[tuple[int, int], int]) -> list[Piece]:
    """Neighbours in a row as one piece."""
    ordered = enumerate(sorted(joints))
    runs = ([place for _, place in run] for _, run in itertools.groupby(ordered, lambda n: (n[1][0], n[1][1] - n[0])))
    return [Piece(run[0][1], run[0][0], "".join(_JOINTS[joints[place]] for place in run)) for run in runs]

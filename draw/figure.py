"""A figure in characters, as large as the room allows."""

from __future__ import annotations

import heapq
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.style import Style
from rich.text import Text

from ..teach.figures.figure import SIGNS, Cell, Figure, Grid, Tone
from . import palette
from .flow import Flow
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
GAP = 2
_UP, _DOWN, _LEFT, _RIGHT = 1, 2, 4, 8
_JOINTS = " ╵╷│╴┘┐┤╶└┌├─┴┬┼"
_QUIET = Style.parse(palette.QUIET)


class _Scale(Enum):
    """From the largest down."""

    WIDE_BOXES = auto()
    BOXES = auto()
    ROOMY = auto()
    TIGHT = auto()


_PREFERRED = [
    (scale, wraps)
    for scales in ((_Scale.WIDE_BOXES, _Scale.BOXES), (_Scale.ROOMY, _Scale.TIGHT))
    for wraps in (False, True)
    for scale in scales
]
"""Boxes if they fit, and all parts side by side if they fit."""


@dataclass(frozen=True)
class _Piece:
    """Text at a place."""

    x: int
    y: int
    text: str
    style: Style = _QUIET
    cell: Cell | None = None


@dataclass(frozen=True)
class _Block:
    """Pieces, with the corner at 0, 0."""

    pieces: list[_Piece]

    @property
    def width(self) -> int:
        return max((piece.x + cell_len(piece.text) for piece in self.pieces), default=0)

    @property
    def height(self) -> int:
        return max((piece.y + 1 for piece in self.pieces), default=0)

    def at(self, x: int, y: int) -> list[_Piece]:
        return [_Piece(piece.x + x, piece.y + y, piece.text, piece.style, piece.cell) for piece in self.pieces]


class Drawing:
    """A figure laid out for a width and a height. Pointing at another cell moves nothing."""

    def __init__(self, figure: Figure, width: int, height: int) -> None:
        self.figure, self.width = figure, width
        self._legend = _legend(figure, width)
        longest = heapq.nlargest(4, (cell.says for cell in figure.cells), key=lambda says: len("".join(says)))
        self._said = max((sum(len(_wrapped(line, width)) for line in says) for says in longest), default=0)
        below = self._said + len(self._legend)
        for scale, wraps in _PREFERRED:
            parts = [_part(part, scale) for part in figure.parts]
            self._block = _flowed(parts, width if wraps else math.inf)
            if self._block.width <= width and self._block.height + below + bool(below) <= height:
                break
        self._gap = int(below > 0 and self._block.height + below < height)
        self.height = self._block.height + self._gap + below
        self.fits = self._block.width <= width and self.height <= height
        self.left = max(0, (width - self._block.width) // 2)

    @property
    def places(self) -> dict[Cell, tuple[int, int]]:
        """The middle column and the row of each cell that can be pointed at."""
        pieces = self._block.pieces
        return {p.cell: (self.left + p.x + len(p.text) // 2, p.y) for p in pieces if p.cell and p.cell.says}

    def next_to(self, cell: Cell | None, down: int, right: int) -> Cell | None:
        """The nearest in that direction, and one in the same row or column before any other."""
        places = self.places
        if cell is None or cell not in places:
            return next(iter(places), None)
        left, top = places[cell]
        ways = {other: (y - top, x - left) for other, (x, y) in places.items()}
        ahead = [other for other, (y, x) in ways.items() if y * down + x * right > 0]
        weights = (1, 1) if down else (100, 1)
        return min(ahead, key=lambda c: sum(abs(n) * w for n, w in zip(ways[c], weights, strict=True)), default=None)

    def cell_at(self, x: int, y: int) -> Cell | None:
        under = (p.cell for p in self._block.pieces if p.y == y and 0 <= x - self.left - p.x < len(p.text))
        return next((cell for cell in under if cell and cell.says), None)

    def lines(self, pointed: Cell | None) -> list[list[Segment]]:
        lit = {*pointed.sources} if pointed else set[Cell]()
        rows: list[list[_Piece]] = [[] for _ in range(self._block.height)]
        for piece in self._block.pieces:
            rows[piece.y].append(piece)
        lines = [list(self._row(row, pointed, lit)) for row in rows]
        said = [text for line in (pointed.says if pointed else ()) for text in _wrapped(line, self.width)]
        below = [*[Text()] * self._gap, *said, *[Text()] * (self._said - len(said)), *self._legend]
        return lines + [self._centred(text) for text in below]

    def _row(self, pieces: list[_Piece], pointed: Cell | None, lit: set[Cell]) -> Iterator[Segment]:
        x = -self.left
        for piece in sorted(pieces, key=lambda each: each.x):
            style = piece.style
            if piece.cell and piece.cell is pointed:
                style += Style(reverse=True, bold=True, underline=True, color=style.color or palette.ACCENT)
            elif piece.cell in lit:
                style += Style(reverse=True)
            yield from (Segment(" " * (piece.x - x)), Segment(piece.text, style))
            x = piece.x + cell_len(piece.text)

    def _centred(self, text: Text) -> list[Segment]:
        return [Segment(" " * ((self.width - text.cell_len) // 2)), *text.render(_CONSOLE, end="")]


_CONSOLE = Console()


@dataclass(frozen=True)
class Still:
    """A figure to print, at its first cell."""

    figure: Figure

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for line in Drawing(self.figure, options.max_width, 0).lines(self.figure.start):
            yield from (*line, Segment.line())


def _wrapped(line: str, width: int) -> list[Text]:
    """Broken only between terms, where it has any."""
    terms = printable(line).replace(" + ", "\n+ ").replace(" = ", "\n= ").split("\n")
    pieces = [piece for term in terms for piece in ([term] if len(term) <= width // 2 else term.split(" "))]
    return list(Flow([Text(piece) for piece in pieces]).lines(width))


def _legend(figure: Figure, width: int) -> list[Text]:
    entries = [
        Text.assemble((SIGNS.get(tone, "■"), COLOURS[tone]), (f" {meaning}", palette.QUIET))
        for tone, meaning in figure.legend.items()
    ]
    if figure.remark:
        entries.append(Text.assemble((printable(figure.remark), palette.QUIET)))
    lines = Flow(entries, "  ").lines(width) if entries else ()
    return [part for line in lines for part in line.wrap(_CONSOLE, width)]


def _flowed(blocks: list[tuple[_Block, bool]], width: float) -> _Block:
    """Grids hang from their titles, and a sign stands at half the height of the smaller of its neighbours."""
    bands: list[list[tuple[_Block, bool]]] = [[]]
    too_wide = sum(block.width + GAP for block, _ in blocks) - GAP > width
    for block, is_sign in blocks:
        is_full = sum(each.width + GAP for each, _ in bands[-1]) + block.width > width
        # The first break comes at the first sign, so that what goes in and what comes out each stay together.
        if bands[-1] and (is_full or (too_wide and is_sign and len(bands) == 1)):
            leads_on = len(bands[-1]) > 1 and bands[-1][-1][1]  # a sign stays with what it points at
            bands.append([bands[-1].pop()] if leads_on else [])
        bands[-1].append((block, is_sign))
    pieces: list[_Piece] = []
    widths, top = [sum(block.width + GAP for block, _ in band) - GAP for band in bands], 0
    for band, own_width in zip(bands, widths, strict=True):
        x = (max(widths) - own_width) // 2
        for index, (block, is_sign) in enumerate(band):
            beside = [other.height for other, sign in band[max(index - 1, 0) : index + 2] if not sign]
            pieces += block.at(x, top + (min(beside, default=0) // 2 if is_sign else 0))
            x += block.width + GAP
        top += max(block.height for block, _ in band) + 1
    return _Block(pieces)


def _part(part: Grid | str, scale: _Scale) -> tuple[_Block, bool]:
    if isinstance(part, str):
        return _Block([_Piece(0, 0, printable(part))]), True
    return _grid(part, scale), False


def _grid(grid: Grid, scale: _Scale) -> _Block:
    boxed = scale in (_Scale.WIDE_BOXES, _Scale.BOXES)
    texts = {cell: SIGNS.get(cell.tone, "") + printable(cell.text) for cell in grid.cells}
    longest = max([1, *map(cell_len, texts.values()), *map(len, grid.heads)])
    inner = {_Scale.WIDE_BOXES: max(longest + 2, 5), _Scale.BOXES: max(longest, 3)}.get(scale)
    inner = inner or longest + (2 if scale is _Scale.ROOMY else 1)
    labels = [printable(label) for label in grid.labels]
    left, pitch = max(map(cell_len, labels), default=-1) + 1, inner + boxed

    def fitted(text: str) -> str:
        return text.rjust(longest).center(inner) if scale is not _Scale.TIGHT else text.rjust(inner)

    title = printable(grid.title)
    pieces = [_Piece(left, 0, title, Style(bold=True))]
    if grid.note:
        pieces.append(_Piece(left + cell_len(title) + 1, 0, printable(grid.note)))
    pieces += [_Piece(left + boxed + n * pitch, 1, fitted(head)) for n, head in enumerate(grid.heads)]
    y = 1 + bool(grid.heads) + boxed
    joints: defaultdict[tuple[int, int], int] = defaultdict(int)
    for row, label in itertools.zip_longest(grid.rows, labels, fillvalue=""):
        if isinstance(row, str) or not row:
            pieces += [] if boxed else [_Piece(left, y, "─" * (pitch * grid.columns))]
            y += 1
            continue
        if label:
            pieces.append(_Piece(left - 1 - cell_len(label), y, label))
        for column, cell in enumerate(row):
            if cell:
                x = left + boxed + column * pitch
                text = texts[cell] or ("" if boxed else "□")
                pieces.append(_Piece(x, y, fitted(text), Style.parse(COLOURS[cell.tone] or "none"), cell))
                if boxed:
                    _frame(joints, x - 1, y - 1, x + inner, y + 1)
        y += 1 + boxed
    return _Block(pieces + _runs(joints))


def _frame(joints: defaultdict[tuple[int, int], int], left: int, top: int, right: int, bottom: int) -> None:
    for y, x in itertools.product((top, bottom), range(left, right + 1)):
        joints[y, x] |= _LEFT * (x > left) | _RIGHT * (x < right)
    for y, x in itertools.product(range(top, bottom + 1), (left, right)):
        joints[y, x] |= _UP * (y > top) | _DOWN * (y < bottom)


def _runs(joints: dict[tuple[int, int], int]) -> list[_Piece]:
    """Neighbours in a row as one piece."""
    ordered = enumerate(sorted(joints))
    runs = ([place for _, place in run] for _, run in itertools.groupby(ordered, lambda n: (n[1][0], n[1][1] - n[0])))
    return [_Piece(run[0][1], run[0][0], "".join(_JOINTS[joints[place]] for place in run)) for run in runs]

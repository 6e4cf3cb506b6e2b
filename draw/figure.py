"""A figure in characters, as large as the room allows."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.style import Style
from rich.text import Text

from ..teach.figures.figure import SIGNS, Cell, Figure
from . import palette
from .flow import Flow
from .grid import COLOURS, Piece, Scale, ScaledGrid, Sign, cell_texts
from .text import printable

GAP = 2

_PREFERRED = [
    (scale, wraps)
    for scales in ((Scale.WIDE_BOXES, Scale.BOXES), (Scale.ROOMY, Scale.TIGHT))
    for wraps in (False, True)
    for scale in scales
]
"""Boxes if they fit, and all parts side by side if they fit."""

_Part = ScaledGrid | Sign


class _Layout(NamedTuple):
    corners: list[tuple[_Part, int, int]]
    width: int
    height: int


class Drawing:
    """A figure laid out for a width and a height. Pointing at another cell moves nothing."""

    def __init__(self, figure: Figure, width: int, height: int) -> None:
        self.figure, self.width, self.room = figure, width, (width, height)
        self._legend = _legend(figure, width)
        longest = heapq.nlargest(4, (cell.says for cell in figure.cells), key=lambda says: len("".join(says)))
        self._said = max((sum(len(_wrapped(line, width)) for line in says) for says in longest), default=0)
        below = self._said + len(self._legend)
        texts = [{} if isinstance(part, str) else cell_texts(part) for part in figure.parts]

        @cache
        def parts(scale: Scale) -> list[_Part]:
            pairs = zip(figure.parts, texts, strict=True)
            return [Sign(part) if isinstance(part, str) else ScaledGrid(part, own, scale) for part, own in pairs]

        for scale, wraps in _PREFERRED:
            self._layout = _flowed(parts(scale), width if wraps else math.inf)
            if self._layout.width <= width and self._layout.height + below + bool(below) <= height:
                break
        self._gap = int(below > 0 and self._layout.height + below < height)
        self.height = self._layout.height + self._gap + below
        self.fits = self._layout.width <= width and self.height <= height
        self.left = max(0, (width - self._layout.width) // 2)

    @cached_property
    def _pieces(self) -> list[Piece]:
        corners = self._layout.corners
        return [each._replace(x=each.x + x, y=each.y + y) for part, x, y in corners for each in part.pieces()]

    @property
    def places(self) -> dict[Cell, tuple[int, int]]:
        """The middle column and the row of each cell that can be pointed at."""
        return {p.cell: (self.left + p.x + len(p.text) // 2, p.y) for p in self._pieces if p.cell and p.cell.says}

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
        under = (p.cell for p in self._pieces if p.y == y and 0 <= x - self.left - p.x < len(p.text))
        return next((cell for cell in under if cell and cell.says), None)

    def lines(self, pointed: Cell | None) -> list[list[Segment]]:
        lit = {*pointed.sources} if pointed else set[Cell]()
        rows: list[list[Piece]] = [[] for _ in range(self._layout.height)]
        for piece in self._pieces:
            rows[piece.y].append(piece)
        lines = [list(self._row(row, pointed, lit)) for row in rows]
        said = [text for line in (pointed.says if pointed else ()) for text in _wrapped(line, self.width)]
        below = [*[Text()] * self._gap, *said, *[Text()] * (self._said - len(said)), *self._legend]
        return lines + [self._centred(text) for text in below]

    def _row(self, pieces: list[Piece], pointed: Cell | None, lit: set[Cell]) -> Iterator[Segment]:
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


def _flowed(parts: list[_Part], width: float) -> _Layout:
    """Grids hang from their titles, and a sign stands at half the height of the smaller of its neighbours."""
    bands: list[list[_Part]] = [[]]
    too_wide = sum(part.width + GAP for part in parts) - GAP > width
    for part in parts:
        is_full = sum(each.width + GAP for each in bands[-1]) + part.width > width
        # The first break comes at the first sign, so that what goes in and what comes out each stay together.
        if bands[-1] and (is_full or (too_wide and isinstance(part, Sign) and len(bands) == 1)):
            leads_on = len(bands[-1]) > 1 and isinstance(bands[-1][-1], Sign)  # a sign stays with what it points at
            bands.append([bands[-1].pop()] if leads_on else [])
        bands[-1].append(part)
    corners: list[tuple[_Part, int, int]] = []
    widths, top = [sum(part.width + GAP for part in band) - GAP for band in bands], 0
    for band, own_width in zip(bands, widths, strict=True):
        x = (max(widths) - own_width) // 2
        for index, part in enumerate(band):
            beside = [each.height for each in band[max(index - 1, 0) : index + 2] if isinstance(each, ScaledGrid)]
            corners.append((part, x, top + (min(beside, default=0) // 2 if isinstance(part, Sign) else 0)))
            x += part.width + GAP
        top += max(part.height for part in band) + 1
    return _Layout(corners, max(widths), top - 1)

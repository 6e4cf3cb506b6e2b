"""The cells that feed each output cell, and their sum, as the tracer finds them in real nodes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from ..by_hand import small_input, written
from ..taps import MOST_CHANNELS, Taps, TapSide
from ..tracer import Index, Kind, Term, leaves
from .figure import Cell, Figure, Grid, Role, Tone

Position = tuple[int, int]

MOST_TERMS = 16
MOST_TRACED = 500
"""Terms, of all the outputs in view."""
MOST_UNREAD = 6
"""Rows or columns that no output in view reads. If there are more, they are all left out."""
_TONES = {Kind.OWN_PAD: Tone.OWN_PAD, Kind.FILL: Tone.FILL, Kind.COPY: Tone.COPY}
KEY = {Tone.OWN_PAD: "conv's own padding", Tone.FILL: "Pad", Tone.COPY: "copied by a Pad"}


def extents(taps: Taps) -> list[Position]:
    """Rows and columns of the output that are quick enough to trace, from the most down to one cell."""
    rows, columns = taps.output.grid
    middle = taps.output.index(0, rows // 2, columns // 2)
    terms = sum(len(leaves(side.terms(middle))) for side in taps.sides)
    longer = 1 if rows > 1 else 2  # one row has room for more columns
    sizes = [(min(side, rows), min(side * longer, columns)) for side in (8, 6, 4, 3, 2)]
    return [*dict.fromkeys([*(size for size in sizes if math.prod(size) * terms <= MOST_TRACED), (1, 1)])]


def taps_figure(taps: Taps, channel: int = 0, corner: Position = (0, 0), extent: Position = (6, 6)) -> Figure:
    """Of `extent` rows and columns of the output from `corner` on. Raises `Undecided` if a cell cannot be traced."""
    rows, columns = (range(at, min(at + n, size)) for at, n, size in zip(corner, extent, taps.output.grid, strict=True))
    outputs = list(itertools.product(rows, columns))
    sides = [_Side.traced(taps, side, channel, outputs) for side in taps.sides]
    gaps = list(dict.fromkeys(gap for side in sides for gap in side.gaps))
    y: dict[Position, Cell] = {}
    for at in outputs:
        name = _name(taps, channel, at)
        y[at] = Cell("" if gaps else total(sides[0].terms[at], taps), Tone.PLAIN, Role.RESULT, name)
        y[at].sources = [cell for side in sides for cell in side.read_by(at)]
        y[at].says = [side.sum_at(at, f"part of {name}" if gaps else name) for side in sides]
    output = _grid("y", y, rows, columns, taps.output.grid)
    parts: list[Grid | str] = [side.input() for side in sides]
    parts += [*sides[0].kernel(), "→", output, *_wirings(taps, channel, outputs[0])]
    remarks = [f"not in the sum: {', '.join(gaps)}"] * bool(gaps)
    remarks += ["a colour for each image of the batch"] * (taps.blocks(taps.sides[0]) != (1, 1))
    return Figure(parts, KEY, y[outputs[0]], " · ".join(remarks))


def total(terms: Sequence[Term], taps: Taps) -> float:
    return sum((term.weight * _operand(term, taps) for term in terms), 0.0)


def _operand(term: Term, taps: Taps) -> float:
    """What its weight is multiplied by."""
    if term.kind == Kind.MAX:
        return max(total(rival, taps) for rival in term.rivals)
    if term.cell is None:
        return 1 if term.kind == Kind.BIAS else term.fill
    return _input_at(taps, term.cell) if term.source == taps.source else math.nan


def _input_at(taps: Taps, index: Index) -> int:
    return small_input((index[taps.input.channel], *taps.input.position(index)))


@dataclass(frozen=True)
class _Side:
    """Before or after, with the cells that the outputs in view read."""

    taps: Taps
    side: TapSide
    terms: dict[Position, list[Term]]
    cells: dict[Position, Cell]
    weights: dict[int, Cell]
    """By the number of the tap, where there is just one conv."""

    @staticmethod
    def traced(taps: Taps, side: TapSide, channel: int, outputs: Sequence[Position]) -> _Side:
        traced = _Side(taps, side, {at: side.terms(taps.output.index(channel, *at)) for at in outputs}, {}, {})
        role = Role.RESULT if side is not taps.sides[0] else Role.GIVEN
        blocks, one_conv = taps.blocks(side), len(side.convs) == 1 and not side.pools
        every = [term for terms in traced.terms.values() for term in traced._drawn(terms)]
        is_whole = one_conv and blocks == (1, 1) and len(outputs) == math.prod(taps.output.grid)
        unread = traced._drawn(_padding(side)) if is_whole else []
        reads = {taps.input.position(term.place): term for term in (*unread, *every)}
        (height, width), layer = taps.input.grid, every[0].place[taps.input.channel] if every else 0
        rows, columns = _in_view({row for row, _ in reads}, height), _in_view({column for _, column in reads}, width)
        for row, column in itertools.product(rows, columns):
            term = reads.get((row, column))
            if term and term.kind != Kind.INPUT:
                value = _operand(term, taps)
                traced.cells[row, column] = Cell("?" if math.isnan(value) else value, _TONES[term.kind], role)
            elif 0 <= row < height and 0 <= column < width:
                phase = Tone.of_class(row % blocks[0] * blocks[1] + column % blocks[1])
                value = _input_at(taps, term.place if term else taps.input.index(layer, row, column))
                traced.cells[row, column] = Cell(value, Tone.PLAIN if blocks == (1, 1) else phase, role)
        for term in every:
            if one_conv and term.taps and not math.isnan(term.weight):
                traced.weights.setdefault(term.taps[0], Cell(term.weight, Tone.WEIGHT))
        return traced

    @property
    def gaps(self) -> Iterator[str]:
        """Why the sum is not the whole value of the output."""
        convs = self.side.convs
        if others := max((n - 1 for conv in convs if isinstance(n := conv.channels[0], int)), default=0):
            yield f"{others} more input channel{'s' * (others > 1)}"
        yield from self.side.left_out
        if any(math.isnan(total([leaf], self.taps)) for terms in self.terms.values() for leaf in leaves(terms)):
            yield "what only a run knows"

    def read_by(self, output: Position) -> Iterator[Cell]:
        for term in self._drawn(self.terms[output]):
            yield self.cells[self.taps.input.position(term.place)]
            if term.taps and term.taps[0] in self.weights:
                yield self.weights[term.taps[0]]

    def sum_at(self, output: Position, name: str) -> str:
        terms, lead = self.terms[output], f"{self.side.title}: " * bool(self.side.title)
        if not terms:
            return f"{lead}{name} = 0: nothing reaches it"
        value = total(terms, self.taps)
        exact = all(n.is_integer() or float(f"{n:.3g}") == n for n in (value, *(t.weight for t in leaves(terms))))
        result = "" if math.isnan(value) else f" {'=' if exact else '≈'} {written(value)}"
        return f"{lead}{name} = {self._written(terms)}{result}"

    def input(self) -> Grid:
        if not self.cells:
            return Grid("x", [[Cell("·", Tone.QUIET)]])
        rows, columns = (sorted(set(places)) for places in zip(*self.cells, strict=True))
        title = f"x {self.side.title}".rstrip()
        return _grid(title, self.cells, rows, columns, self.taps.input.grid)

    def kernel(self) -> list[Grid]:
        """Only of small whole numbers: others are in the sum, and would take the room of the input."""
        if not self.weights or any(len(cell.text) > 2 for cell in self.weights.values()):
            return []
        *others, width = (window.kernel for window in self.side.convs[0].written)
        rows = range(math.prod(others))
        return [Grid("w", [[self.weights.get(row * width + n + 1) for n in range(width)] for row in rows])]

    def _drawn(self, terms: Sequence[Term]) -> list[Term]:
        """Of 3-D data, the layer of the middle tap."""
        own = [term for term in leaves(terms) if term.source == self.taps.source and term.kind != Kind.BIAS]
        deep = self.taps.input.spatial[:-2]
        return [term for term in own if all(term.place[axis] == own[len(own) // 2].place[axis] for axis in deep)]

    def _written(self, terms: Sequence[Term]) -> str:
        """Each product is a cell times its weight."""
        cells = sorted((term for term in terms if term.kind != Kind.BIAS), key=lambda term: term.taps[::-1])
        parts = [self._product(term) for term in cells[:MOST_TERMS]]
        parts += [f"{len(cells) - MOST_TERMS} more"] * (len(cells) > MOST_TERMS)
        if bias := sum(term.weight for term in terms if term.kind == Kind.BIAS):
            parts.append("bias" if math.isnan(bias) else f"bias {written(bias, True)}")
        return " + ".join(parts) or "0"

    def _product(self, term: Term) -> str:
        if term.kind == Kind.MAX:
            operand = f"max({', '.join(map(self._written, term.rivals))})"
        else:
            operand = "x" if math.isnan(value := _operand(term, self.taps)) else written(value, True)
        if term.weight == 1 and not term.taps:
            return operand
        return f"{operand}·{'w' if math.isnan(term.weight) else written(term.weight, True)}"


def _padding(side: TapSide) -> list[Term]:
    """All of it, around a small input of one conv: the size formula also counts the cells that no window reads."""
    [conv] = side.convs
    sizes = side.tracer.shape(conv.data)[2:]
    axes = [range(-window.begin, size + window.end) for window, size in zip(conv.windows, sizes, strict=True)]
    if conv.transposed or len(axes) > 2 or math.prod(map(len, axes)) > MOST_TRACED // 2:
        return []
    terms = (term for at in itertools.product(*axes) for term in side.tracer.under_a_tap(conv, (0, 0, *at), 1, None))
    return [term for term in terms if term.kind in _TONES]


def _name(taps: Taps, channel: int, at: Position) -> str:
    axes = taps.output
    index = axes.index(channel, *at)
    channels = [axes.channel] * (axes.shape[axes.channel] > 1)
    return f"y[{','.join(str(index[axis]) for axis in (*channels, *axes.spatial))}]"


def _in_view(read: Collection[int], size: int) -> Sequence[int]:
    for ends in ([*read, 0, size - 1], read):
        if len(spanned := range(min(ends, default=0), max(ends, default=0) + 1)) - len(read) <= MOST_UNREAD:
            return spanned
    return sorted(read)


def _grid(title: str, cells: dict[Position, Cell], rows: Sequence[int], columns: Sequence[int], size: Position) -> Grid:
    """A part of a tensor has the numbers of its rows and columns."""
    plane = size[0] > 1
    whole = all(set(range(n)) <= set(shown) for shown, n in zip((rows, columns), size, strict=True))
    labels, heads = ([] if whole else [written(place) for place in places] for places in (rows, columns))
    table = [[cells.get((row, column)) for column in columns] for row in rows]
    return Grid(title, table, labels * plane, heads, f"{size[0]}×{size[1]}" if plane else "")


def _wirings(taps: Taps, channel: int, at: Position) -> list[Grid]:
    """Of a grouped conv, which input channels each output reads."""
    if all(conv.groups == 1 for conv in taps.sides[0].convs):
        return []
    inputs = range(min(taps.input.shape[taps.input.channel], MOST_CHANNELS))
    rows = [
        [Cell("■", Tone.A if output == channel else Tone.PLAIN) if n in read else Cell("·", Tone.QUIET) for n in inputs]
        for output, read in enumerate(taps.channels_read(taps.sides[0], *at))
    ]
    return [Grid("channels", rows, note="out × in")]

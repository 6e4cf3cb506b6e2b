"""Turning a placed segment into rows of characters."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

from .box import Frame, Ink, Row
from .layout import Cell, lay_out
from .segments import Piece, Segment

UP, DOWN, LEFT, RIGHT = 1, 2, 4, 8
GLYPHS = dict(enumerate(" ╵╷│╴╯╮┤╶╰╭├─┴┬┼"))


class Run(NamedTuple):
    x: int
    text: str
    ink: Ink
    piece: int | None = None


class Rectangle(NamedTuple):
    x: int
    y: int
    width: int
    height: int


class Net(NamedTuple):
    """One tensor on its way from a layer to the next."""

    source: int
    targets: list[int]
    track: int | None = None
    """The row of the channel on which it runs sideways."""


@dataclass
class Placement:
    """A segment with every row and column decided. Characters are only made when it comes into view."""

    segment: Segment
    layers: list[list[Cell]]
    tops: list[int]
    channels: list[tuple[int, list[Net]]]
    """Below each layer: the first row, and the nets."""
    left: int
    right: int

    @property
    def height(self) -> int:
        return self.tops[-1]

    @cached_property
    def rectangles(self) -> dict[int, Rectangle]:
        return {
            cell.index: Rectangle(cell.x - cell.half, top, 2 * cell.half + 1, _height(self.segment.pieces[cell.index]))
            for layer, top in zip(self.layers, self.tops, strict=True)
            for cell in layer
            if cell.index is not None
        }

    @cached_property
    def rows(self) -> list[list[Run]]:
        rows: list[list[Run]] = [[] for _ in range(self.height)]
        wires = _Wires()
        for layer, top, (start, nets), bottom in zip(
            self.layers, self.tops, self.channels, self.tops[1:], strict=False
        ):
            for cell in layer:
                below = top
                if cell.index is not None:
                    below += _box(rows, top, cell, cell.index, self.segment.pieces[cell.index])
                for tensor in cell.outputs:
                    wires.vertical(cell.port(tensor), below, start)
            for net in nets:
                wires.route(net, start, bottom)
        for (y, x), directions in wires.cells.items():
            rows[y].append(Run(x, GLYPHS[directions], Ink.WIRE))
        return [_joined(sorted(row, key=lambda run: run.x)) for row in rows]


@lru_cache(maxsize=1 << 14)
def placement_of(segment: Segment) -> Placement:
    layers = lay_out(segment)
    tops, channels = [0], list[tuple[int, list[Net]]]()
    for layer, following in itertools.pairwise(layers):
        pieces = [segment.pieces[cell.index] for cell in layer if cell.index is not None]
        height = max((_height(piece) + _has_label_row(piece) for piece in pieces), default=0)
        nets = _nets(following)
        channels.append((tops[-1] + height, nets))
        tops.append(tops[-1] + height + max((net.track + 1 for net in nets if net.track is not None), default=0))
    cells = [cell for layer in layers for cell in layer]
    return Placement(
        segment, layers, tops, channels, min(c.x - c.half for c in cells), max(c.x + c.right for c in cells)
    )


def _height(piece: Piece) -> int:
    return len(piece.look.written) + 2 * (piece.frame is Frame.BOX)


def _has_label_row(piece: Piece) -> bool:
    return piece.frame is not Frame.LINE and bool(piece.outputs or piece.label)


def _nets(layer: list[Cell]) -> list[Net]:
    targets: defaultdict[int, list[int]] = defaultdict(list)
    for cell in layer:
        for source, tensor, column in cell.sockets():
            targets[source.port(tensor)].append(column)
    # Outer wires turn first on the way out, and inner ones on the way in, so that a fan has no crossing.
    order = sorted(targets, key=lambda source: (0, -source) if max(targets[source]) > source else (1, source))
    nets: list[Net] = []
    taken: list[tuple[int, int, int]] = []
    for source in order:
        low, high = min(source, *targets[source]), max(source, *targets[source])
        track = max((track + 1 for a, b, track in taken if a <= high and low <= b), default=0) if low < high else None
        nets.append(Net(source, targets[source], track))
        if track is not None:
            taken.append((low, high, track))
    return nets


class _Wires:
    """Wires that meet are joined only if they are one net. Otherwise the vertical one passes over: ─│─."""

    def __init__(self) -> None:
        self.cells: dict[tuple[int, int], int] = {}

    def vertical(self, x: int, top: int, bottom: int) -> None:
        for y in range(top, bottom):
            self.cells[y, x] = UP | DOWN

    def route(self, net: Net, top: int, bottom: int) -> None:
        if net.track is None:
            self.vertical(net.source, top, bottom)
            return
        y, low, high = top + net.track, min(net.source, *net.targets), max(net.source, *net.targets)
        self.vertical(net.source, top, y)
        for x in range(low, high + 1):
            sideways = LEFT * (x > low) | RIGHT * (x < high)
            self.cells.setdefault((y, x), sideways | UP * (x == net.source) | DOWN * (x in net.targets))
        for x in net.targets:
            self.vertical(x, y + 1, bottom)


def _box(rows: list[list[Run]], top: int, cell: Cell, index: int, piece: Piece) -> int:
    """Draw a box and its label, and return its height."""
    look, left, width = piece.look, cell.x - cell.half, 2 * cell.half + 1
    texts = look.written
    ports = [cell.port(tensor) for tensor in cell.outputs] or ([cell.x] if piece.label else [])
    if piece.frame is Frame.BOX:
        numbers = dict(zip(piece.inputs, piece.sockets, strict=False))
        sockets = {column: numbers.get(tensor, "▼") for _, tensor, column in cell.sockets()}
        exits = dict(zip(ports, piece.ports or "┬" * len(ports), strict=True))
        inner = range(left + 1, left + width - 1)
        lid, base = ("".join(marks.get(x, "─") for x in inner) for marks in (sockets, exits))
        rows[top].append(Run(left, f"╭{lid}╮", Ink.FRAME, index))
        for y, row in enumerate(texts, top + 1):
            body = _filled(row, left + 1, width - 2, index)
            rows[y] += [Run(left, "│", Ink.FRAME, index), *body, Run(left + width - 1, "│", Ink.FRAME, index)]
        rows[top + len(texts) + 1].append(Run(left, f"╰{base}╯", Ink.FRAME, index))
    else:
        for y, row in enumerate(texts, top):
            x = cell.x - sum(cell_len(text) for text, _ in row) // 2
            for text, ink in row:
                rows[y].append(Run(x, text, ink, index))
                x += cell_len(text)
    height = _height(piece)
    if piece.label and piece.frame is Frame.LINE:
        rows[top].append(Run(cell.x + cell.half + 2, piece.label, Ink.LABEL))
    elif piece.label:
        rows[top + height].append(Run(ports[-1] + 2, piece.label, Ink.LABEL))
        if not cell.outputs:
            rows[top + height].append(Run(cell.x, "╵", Ink.WIRE))
    return height


def _filled(row: Row, x: int, width: int, index: int) -> Iterator[Run]:
    """A line of a box, from frame to frame."""
    end = x + width
    for place, (text, ink) in enumerate(row):
        text = text if place else f" {text}"
        yield (run := Run(x, text if place < len(row) - 1 else set_cell_size(text, end - x), ink, index))
        x += cell_len(run.text)


def _joined(runs: list[Run]) -> list[Run]:
    joined: list[Run] = []
    for run in runs:
        if joined and (last := joined[-1]).ink is run.ink is Ink.WIRE and last.x + len(last.text) == run.x:
            joined[-1] = last._replace(text=last.text + run.text)
        else:
            joined.append(run)
    return joined

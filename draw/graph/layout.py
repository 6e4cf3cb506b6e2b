"""Placing one segment: boxes in layers, one lane for each tensor that skips a layer, and everything on straight runs.

The longest way through is the trunk, in column 0. Each other run is packed to the right of those before it.
The overview is laid out as a column instead: a layer for each box, all in column 0, with the lanes to their right.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from rich.cells import cell_len

from .box import Frame
from .segments import Piece, Segment

GAP = 2


@dataclass(eq=False)
class Cell:
    """A box, or one layer of a lane."""

    layer: int
    index: int | None
    """Of its piece. None for a lane."""
    outputs: tuple[int, ...]
    half: int = 0
    """Columns on each side of its centre."""
    right: int = 0
    """Columns to the right of its centre, with its label."""
    x: int = 0
    feeds: list[tuple[Cell, int]] = field(default_factory=list[tuple["Cell", int]])
    """The cells of the layer above that it reads, each with the tensor."""
    up: tuple[Cell, int] | None = None
    """The feed that comes straight down."""
    down: tuple[Cell, int] | None = None

    def port(self, tensor: int) -> int:
        """The column where a tensor leaves. These are all even."""
        straight = self.outputs.index(self.down[1]) if self.down else 0
        return self.x + 2 * (self.outputs.index(tensor) - straight)

    def sockets(self) -> list[tuple[Cell, int, int]]:
        """Each feed with the column where it arrives. Those off the centre are odd, so never on a leaving wire."""
        if not self.feeds:
            return []
        centre = self.up or self.feeds[0]
        others = sorted((feed for feed in self.feeds if feed != centre), key=lambda feed: feed[0].port(feed[1]))
        left = [feed for feed in others if feed[0].port(feed[1]) < self.x][::-1]
        right = others[len(left) :]
        sides = [
            (*feed, self.x + sign * (3 + 2 * n))
            for sign, side in ((-1, left), (1, right))
            for n, feed in enumerate(side)
        ]
        return [(*centre, self.x), *sides]


def lay_out(segment: Segment) -> list[list[Cell]]:
    """The cells of each layer. The first and last layers hold only the wires that enter and leave."""
    layers = _cells(segment)
    (_link_alike if segment.is_column else _straighten)(layers)
    for cell in (cell for layer in layers for cell in layer):
        if cell.index is not None:
            _measure(cell, segment.pieces[cell.index])
    _pack(layers, segment.is_column)
    return layers


def _layers(segment: Segment) -> list[int]:
    """As early as possible; but what does not hang from the entry waits until just before it is needed."""
    made: dict[int, int] = {} if segment.entry is None else {segment.entry: 0}
    hanging = set(made)
    layers: list[int] = []
    for piece in segment.pieces:
        layers.append(1 + max((made[tensor] for tensor in piece.inputs), default=0))
        made.update(dict.fromkeys(piece.outputs, layers[-1]))
        hanging.update(piece.outputs if hanging.intersection(piece.inputs) else ())
    needed: dict[int, int] = {}
    for index, piece in reversed(list(enumerate(segment.pieces))):
        if not hanging.intersection(piece.inputs) and (uses := [needed[t] for t in piece.outputs if t in needed]):
            layers[index] = min(uses) - 1
        for tensor in piece.inputs:
            needed[tensor] = min(needed.get(tensor, layers[index]), layers[index])
    return layers


def _cells(segment: Segment) -> list[list[Cell]]:
    depths = range(1, len(segment.pieces) + 1) if segment.is_column else _layers(segment)
    layers: list[list[Cell]] = [[] for _ in range(max(depths) + 2)]
    lanes: dict[int, list[Cell]] = {}

    def add(cell: Cell, inputs: tuple[int, ...]) -> Cell:
        for tensor in inputs:
            lane = lanes[tensor]
            while lane[-1].layer < cell.layer - 1:
                lane.append(Cell(lane[-1].layer + 1, None, (tensor,), feeds=[(lane[-1], tensor)]))
                layers[lane[-1].layer].append(lane[-1])
            cell.feeds.append((lane[cell.layer - 1 - lane[0].layer], tensor))
        layers[cell.layer].append(cell)
        return cell

    if segment.entry is not None:
        lanes[segment.entry] = [add(Cell(0, None, (segment.entry,)), ())]
    for index, (piece, depth) in enumerate(zip(segment.pieces, depths, strict=True)):
        cell = add(Cell(depth, index, piece.outputs), piece.inputs)
        lanes.update((tensor, [cell]) for tensor in piece.outputs)
    if segment.exit is not None:
        add(Cell(len(layers) - 1, None, (segment.exit,)), (segment.exit,))
    return layers


def _straighten(layers: list[list[Cell]]) -> None:
    """Link cells into vertical runs: the trunk, then the lanes, then whatever is free."""

    def link(cell: Cell, feed: tuple[Cell, int]) -> None:
        if cell.up is None and feed[0].down is None:
            cell.up, feed[0].down = feed, (cell, feed[1])

    cells = [cell for layer in layers for cell in layer]
    weight: dict[Cell, tuple[bool, int]] = {}
    for cell in cells:
        entered, boxes = max((weight[source] for source, _ in cell.feeds), default=(cell.layer == 0, 0))
        weight[cell] = entered, boxes + (cell.index is not None)
    cell = layers[-1][0] if layers[-1] else max(cells, key=weight.__getitem__)
    # A trunk that does not come from the entry would have to share column 0 with the run that does.
    while cell.feeds and (weight[cell][0] or not layers[0]):
        link(cell, feed := max(cell.feeds, key=lambda feed: weight[feed[0]]))
        cell = feed[0]
    for cell in sorted(cells, key=lambda cell: cell.index is not None):
        for feed in cell.feeds if cell.layer < len(layers) - 1 else ():
            link(cell, feed)


def _link_alike(layers: list[list[Cell]]) -> None:
    """In a column a lane never continues a box, so it runs beside the boxes."""
    for cell in (cell for layer in layers for cell in layer):
        for source, tensor in cell.feeds:
            if (source.index is None) == (cell.index is None):
                cell.up, source.down = (source, tensor), (cell, tensor)


def _measure(cell: Cell, piece: Piece) -> None:
    text = max(sum(cell_len(text) for text, _ in row) for row in piece.look.written)
    wires = max(2 * len(piece.inputs) + 1, 2 * len(piece.outputs))
    cell.half = max(text // 2 + 2, wires) if piece.frame is Frame.BOX else max(text // 2, wires - 2)
    last_port = cell.port(piece.outputs[-1]) - cell.x if piece.outputs else 0
    cell.right = max(cell.half, (cell.half if piece.frame is Frame.LINE else last_port) + 1 + cell_len(piece.label))


def _pack(layers: list[list[Cell]], is_column: bool) -> None:
    runs: list[list[Cell]] = []
    for cell in (cell for layer in layers for cell in layer if cell.up is None):
        runs.append([cell])
        while below := runs[-1][-1].down:
            runs[-1].append(below[0])
    ends = [run for run in runs if run[0].layer == 0 or run[-1].layer == len(layers) - 1]
    ends = [run for run in runs if run[0].index is not None] if is_column else ends
    ends = ends or [max(runs, key=lambda run: sum(cell.index is not None for cell in run))]
    skyline: defaultdict[int, int] = defaultdict(lambda: -(1 << 30))
    for run in ends + _inner_first([run for run in runs if run not in ends], ends):
        claims = [(cell.layer, cell.half, cell.right) for cell in run]
        if run[0].feeds:  # it also claims the column above its head, where its wire comes down
            claims.append((run[0].layer - 1, 0, 0))
        x = 0 if run in ends else max(0, *(skyline[layer] + GAP + half for layer, half, _ in claims))
        for cell in run:
            cell.x = x + x % 2
        for layer, _, right in claims:
            skyline[layer] = max(skyline[layer], run[0].x + right)


def _inner_first(runs: list[list[Cell]], placed: list[list[Cell]]) -> list[list[Cell]]:
    """Short runs go nearest the trunk, so that nested branches do not cross, and each is followed by its own."""
    run_of = {cell: index for index, run in enumerate(runs) for cell in run}
    neighbours: defaultdict[int, set[int]] = defaultdict(set)
    for cell in (cell for run in (*placed, *runs) for cell in run):
        for source, _ in cell.feeds:
            a, b = run_of.get(cell, -1), run_of.get(source, -1)
            neighbours[a].add(b)
            neighbours[b].add(a)
    order: dict[int, None] = {}
    waiting = [*reversed(range(len(runs))), -1]
    while waiting:
        if (index := waiting.pop()) not in order:
            order[index] = None
            waiting += sorted(neighbours[index] - {-1}, key=lambda other: (len(runs[other]), other), reverse=True)
    return [runs[index] for index in order if index >= 0]

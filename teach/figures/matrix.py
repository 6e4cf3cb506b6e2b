"""A conv is linear, so it is a matrix: a row for each output cell, and a column for each input cell."""

import itertools

from ...graph.errors import Undecided
from ..by_hand import small_input
from ..taps import Taps, TapSide
from ..tracer import Kind
from .figure import Cell, Figure, Grid, Role, Tone, numbered, summed

MOST_CELLS = 16


def matrices(taps: Taps) -> Figure:
    """Of each side, traced through its real nodes. What is added to every input goes in a last column, times 1."""
    inputs, outputs = (list(itertools.product(*map(range, axes.grid))) for axes in (taps.input, taps.output))
    if max(len(inputs), len(outputs)) > MOST_CELLS or taps.input.shape[taps.input.channel] > 1:
        raise Undecided(f"a matrix is drawn for one channel of at most {MOST_CELLS} cells")
    tables = [_coefficients(taps, side, inputs, outputs) for side in taps.sides]
    x = [Cell(small_input((0, *at))) for at in inputs]
    heads = numbered(len(x))
    if any(row[-1] for table in tables for row in table):
        x, heads = [*x, Cell(1, Tone.FILL)], [*heads, "+"]
    y: list[Cell] = []
    grids: list[Grid] = []
    for side, table in zip(taps.sides, tables, strict=True):
        rows = [[Cell(n, Tone.WEIGHT) if n else Cell("·", Tone.QUIET) for n in row[: len(x)]] for row in table]
        for number, row in enumerate(rows):
            pairs = [(cell, entry) for cell, entry in zip(x, row, strict=True) if entry.tone is Tone.WEIGHT]
            if len(y) == number:
                y.append(summed(f"y[{number}]", pairs))
            y[number].sources = [*y[number].sources, *(entry for _, entry in pairs)]
            for column, entry in enumerate(row if not grids else ()):
                entry.name, entry.role = f"A[{number},{column}]", Role.WORKING
        for entry in itertools.chain(*rows) if grids else ():
            entry.role = Role.WORKING
        grids.append(Grid(f"A {side.title}".rstrip(), rows, numbered(len(rows)), heads))
    parts: list[Grid | str] = [grids[0], *(part for after in grids[1:] for part in ("=", after))]
    parts += [Grid("x", [[cell] for cell in x], heads=[""]), "→", Grid("y", [[cell] for cell in y], heads=[""])]
    return Figure(parts, {Tone.FILL: "for what is added"}, y[len(y) // 2], "· is 0")


def _coefficients(
    taps: Taps, side: TapSide, inputs: list[tuple[int, ...]], outputs: list[tuple[int, ...]]
) -> list[list[float]]:
    if side.left_out:
        raise Undecided(f"its {side.left_out[0]} is not in a matrix")
    table = [[0.0] * (len(inputs) + 1) for _ in outputs]
    for row, at in zip(table, outputs, strict=True):
        for term in side.terms(taps.output.index(0, *at)):
            if term.kind == Kind.MAX or (term.cell and term.source != taps.source):
                raise Undecided("it is not linear in one input")
            if term.cell:
                row[inputs.index(taps.input.position(term.cell))] += term.weight
            else:
                row[-1] += term.weight * (1 if term.kind == Kind.BIAS else term.fill)
    return table

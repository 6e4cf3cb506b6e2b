"""Numbers that move into a conv's weights: a BatchNorm's, and those of parallel branches."""

import itertools
from collections.abc import Sequence

from ...graph.analysis.sizes import Array
from ..by_hand import written
from .figure import RULE, Cell, Figure, Grid, Role, Row, Tone, numbered, summed

Weights = tuple[Sequence[float], float]
"""The taps along one axis, and the bias."""


def normalised(inputs: Sequence[float], old: Weights, scale: float, shift: float, new: Weights) -> Figure:
    """A conv, then α·z + β. Below it, the conv with the `new` weights that the pass wrote."""
    x, alpha, beta = [Cell(value) for value in inputs], Cell(scale, Tone.C), Cell(shift, Tone.C)
    w, b, z = _convolved("z", x, old, Role.GIVEN)
    folded_w, folded_b, folded = _convolved("y′", x, new, Role.WORKING)
    y = [Cell(scale * float(cell.value) + shift, Tone.PLAIN, Role.RESULT, f"y[{n}]") for n, cell in enumerate(z)]
    for raw, cell, twin in zip(z, y, folded, strict=True):
        line = f"{cell.name} = α·z + β = {written(scale, True)}·{raw.text} + {written(shift, True)} = {cell.text}"
        cell.says = twin.says = [line, *twin.says]
        cell.sources = twin.sources = [raw, alpha, beta, cell, twin, *twin.sources]
    for number, (tap, scaled) in enumerate(zip(w, folded_w, strict=True)):
        scaled.name, scaled.sources = f"w′[{number}]", [alpha, tap]
        scaled.says = [f"{scaled.name} = α·w[{number}] = {written(scale, True)}·{tap.text} = {scaled.text}"]
    folded_b.name, folded_b.sources = "b′", [alpha, b, beta]
    folded_b.says = [f"b′ = α·b + β = {written(scale, True)}·{b.text} + {written(shift, True)} = {folded_b.text}"]
    numbers: list[tuple[str, Row]] = [("w", w), ("b", [b]), ("α, β", [alpha, beta]), RULE]
    numbers += [("w′", folded_w), ("b′", [folded_b])]
    cells: list[tuple[str, Row]] = [("x", x), ("conv: z", z), ("BatchNorm: y", y), RULE, ("one conv: y′", folded)]
    return Figure([Grid.table("weights", numbers), Grid.table("cells", cells, numbered(len(x)))], start=y[0])


def _convolved(name: str, x: Sequence[Cell], weights: Weights, role: Role) -> tuple[list[Cell], Cell, list[Cell]]:
    w, bias = [Cell(value, Tone.WEIGHT, role) for value in weights[0]], Cell(weights[1], Tone.WEIGHT, role)
    places = range(len(x) - len(w) + 1)
    return w, bias, [summed(f"{name}[{n}]", [*zip(x[n:], w, strict=False)], role=role, bias=bias) for n in places]


def kernels(branches: Sequence[tuple[str, Array]]) -> Figure:
    """Square kernels of odd sizes with one centre, each grown with zeros to the largest, and their sum."""
    size = max(len(kernel) for _, kernel in branches)
    parts: list[Grid | str] = []
    grown: list[list[list[Cell]]] = []
    for number, (title, kernel) in enumerate(branches):
        rows, margin = [[Cell(0, Tone.QUIET) for _ in range(size)] for _ in range(size)], (size - len(kernel)) // 2
        for row, column in itertools.product(range(len(kernel)), repeat=2):
            rows[margin + row][margin + column] = Cell(float(kernel[row, column]), Tone.of_class(number))
        grown.append(rows)
        parts += ["+", Grid(title, rows)]
    merged: list[list[Cell]] = [[] for _ in range(size)]
    for row, column in itertools.product(range(size), repeat=2):
        cells, name = [rows[row][column] for rows in grown], f"w′[{row},{column}]"
        value = sum(float(cell.value) for cell in cells)
        line = f"{name} = {' + '.join(cell.text for cell in cells)} = {written(value)}"
        merged[row].append(Cell(value, Tone.WEIGHT, Role.RESULT, name, cells, [line]))
    return Figure([*parts[1:], "=", Grid("w′", merged)], start=merged[size // 2][size // 2])

"""A conv along one axis, from numbers alone."""

from collections.abc import Sequence

from ...maths.window import Window
from .figure import Cell, Figure, Grid, Row, Tone, numbered, shifted, summed
from .taps import KEY


def sliding(inputs: Sequence[float], weights: Sequence[float], window: Window, pad: tuple[int, int] = (0, 0)) -> Figure:
    """Each output stands below its first tap. `pad` is what a Pad of zeros adds first."""
    w = [Cell(value, Tone.WEIGHT) for value in weights]
    x = pad_cells(
        pad_cells([Cell(value) for value in inputs], pad, Tone.FILL), (window.begin, window.end), Tone.OWN_PAD
    )
    starts = range(0, len(x) - window.span + 1, window.stride)
    y = [summed(f"y[{n}]", [*zip(x[start :: window.dilation], w, strict=False)]) for n, start in enumerate(starts)]
    rows: list[tuple[str, Row]] = [("x", x), ("y", shifted(0, y, window.stride))]
    return Figure([Grid("w", [w]), Grid.table("", rows, numbered(len(inputs), window.begin + pad[0]))], KEY, y[0])


def pad_cells(cells: list[Cell], amounts: tuple[int, int], tone: Tone) -> list[Cell]:
    before, after = ([Cell(0, tone) for _ in range(amount)] for amount in amounts)
    return [*before, *cells, *after]

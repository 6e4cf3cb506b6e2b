"""Space-to-batch: an image dealt into small ones, and why a conv on each is a dilated conv on the whole."""

import itertools
from collections.abc import Sequence

from ...graph.analysis.geometry import Window
from .figure import RULE, Cell, Figure, Grid, Role, Row, Tone, numbered, shifted, summed
from .window import pad_cells

LETTERS = "ABCDEFGHIJKLMNOP"
_KEY = {Tone.FILL: "Pad", Tone.OWN_PAD: "conv's own padding", Tone.CROPPED: "cropped"}


def deal(size: int, block: int, kernel: int = 1, tiles: bool = False) -> Figure:
    """Pointing lights a window of `kernel` cells a side in a small image, and the same cells in the large one."""
    inner = size // block
    x = [[Cell(row * size + column + 1) for column in range(size)] for row in range(size)]

    def source(phase: int, at: int) -> int:
        return phase * inner + at if tiles else at * block + phase

    images: list[Grid] = []
    for number, (down, across) in enumerate(itertools.product(range(block), repeat=2)):
        letter, tone = LETTERS[number], Tone.of_class(number)
        large = [[x[source(down, r)][source(across, c)] for c in range(inner)] for r in range(inner)]
        small = [
            [Cell(cell.value, tone, Role.WORKING, f"{letter}[{r},{c}]") for c, cell in enumerate(row)]
            for r, row in enumerate(large)
        ]
        for r, c in itertools.product(range(inner), repeat=2):
            tile = x[down * inner + r][across * inner + c].number
            small[r][c].slips = [(tile, f"Did you cut tiles? One step in a phase is {block} steps in x.")]
        for cell in itertools.chain(*large):
            cell.tone = tone
        for top, left in itertools.product(range(inner - kernel + 1), repeat=2):
            window = list(itertools.product(range(top, top + kernel), range(left, left + kernel)))
            rows = ", ".join(str(source(down, r)) for r in range(top, top + kernel))
            columns = ", ".join(str(source(across, c)) for c in range(left, left + kernel))
            line = f"{letter}[{top},{left}] is x[{rows},{columns}]"
            if kernel > 1:
                line = f"a {kernel}×{kernel} window on phase {letter} reads rows {rows} and columns {columns} of x"
            for cell in (small[top][left], large[top][left]):
                cell.sources, cell.says = [grid[r][c] for grid in (small, large) for r, c in window], [line]
        images.append(Grid(letter, small))
    whole = Grid("x", x, numbered(size), numbered(size))
    return Figure([whole, "→", *images], start=images[1].rows[0][0])


def phases(
    inputs: Sequence[float],
    weights: Sequence[float],
    block: int,
    pad: tuple[int, int],
    inner: Window,
    crop: tuple[int, int],
    flat: Window,
) -> Figure:
    """Along one axis, with a column for each place. Below it is the one conv, `flat`, which reads the same columns."""
    w = [Cell(value, Tone.WEIGHT) for value in weights]
    padded = pad_cells([Cell(v, Tone.of_class(n % block)) for n, v in enumerate(inputs, pad[0])], pad, Tone.FILL)
    dealt = [
        pad_cells([Cell(cell.value, cell.tone) for cell in padded[r::block]], (inner.begin, inner.end), Tone.OWN_PAD)
        for r in range(block)
    ]
    count = block * (len(dealt[0]) - inner.span + 1)
    y: list[Cell] = []
    for place in range(count):
        at, phase = divmod(place, block)
        pairs = [(dealt[phase][at + t * inner.dilation], tap) for t, tap in enumerate(w)]
        y.append(summed(f"y[{place - crop[0]}]", pairs, Tone.of_class(phase)))
        if not crop[0] <= place < count - crop[1]:
            y[-1] = Cell(y[-1].value, Tone.CROPPED, Role.RESULT)
    plain = [Cell(cell.value, cell.tone) for cell in padded[pad[0] : len(padded) - pad[1]]]
    again = pad_cells(plain, (flat.begin, flat.end), Tone.OWN_PAD)
    for cell in again:
        cell.role = Role.RESULT if cell.tone is Tone.OWN_PAD else cell.role
    twins: list[Cell] = []
    for at, cell in enumerate(each for each in y if each.name):
        twin = summed(f"y′[{at}]", [(again[at + t * flat.dilation], tap) for t, tap in enumerate(w)], cell.tone)
        cell.sources = twin.sources = [*cell.sources, *twin.sources, cell, twin]
        twins.append(twin)
    rows: list[tuple[str, Row]] = [
        ("x", shifted(block * inner.begin, padded)),
        *((f"phase {LETTERS[r]}", shifted(r, cells, block)) for r, cells in enumerate(dealt)),
        ("y", y),
        RULE,
        ("one conv: x", shifted(crop[0], again)),
        ("y′", shifted(crop[0], twins)),
    ]
    kept = [cell for cell in y if cell.name]
    return Figure([Grid("w", [w]), Grid.table("space-to-batch, conv, and back", rows)], _KEY, kept[len(kept) // 2])

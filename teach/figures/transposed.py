"""A transposed conv as overlapping stamps, and the same sums sorted by phase."""

import itertools
from collections.abc import Sequence

from ...graph.analysis.geometry import Window
from .figure import RULE, Cell, Figure, Grid, Role, Row, Tone, numbered, shifted, summed
from .window import pad_cells

Plane = Sequence[Sequence[float]]

_KEY = {Tone.CROPPED: "cropped by the padding", Tone.OWN_PAD: "added by output_padding", Tone.FILL: "Pad"}


def stamps(inputs: Sequence[float], weights: Sequence[float], window: Window, pad: tuple[int, int] = (0, 0)) -> Figure:
    """Along one axis, as a sum on paper: a row for each input cell's stamp, and their total below."""
    x = pad_cells([Cell(value, Tone.of_class(place)) for place, value in enumerate(inputs)], pad, Tone.FILL)
    w = [Cell(value, Tone.WEIGHT) for value in weights]
    full = window.with_pads(0, 0).output(len(x))
    columns: list[list[tuple[Cell, Cell, Cell]]] = [[] for _ in range(full)]
    rows: list[tuple[str, Row]] = []
    for j, cell in enumerate(x):
        stamp = [summed(f"x[{j}]·w[{t}]", [(cell, tap)], cell.tone, Role.WORKING) for t, tap in enumerate(w)]
        for t, part in enumerate(stamp):
            columns[j * window.stride + t * window.dilation].append((cell, w[t], part))
            part.name = ""
        cell.sources, cell.says = [*w, *stamp], [f"x[{j}] stamps {cell.text}·w from cell {j * window.stride} on"]
        rows.append((f"{cell.text}·w", shifted(j * window.stride, stamp, window.dilation)))
    y: list[Cell] = []
    for place, column in enumerate(columns):
        kept = window.begin <= place < full - window.end
        total = summed(f"y[{place - window.begin}]" if kept else "cropped", [(a, b) for a, b, _ in column])
        total.sources = [cell for three in column for cell in three]
        if not kept:
            total.tone, total.name = Tone.CROPPED, ""
        elif place >= full - window.end - window.output_padding:
            total.tone = Tone.OWN_PAD
        if kept or place < full - window.output_padding:  # output_padding only takes back some of the crop
            y.append(total)
    if any(pad):  # a question about the new crop hides y, and needs the old one
        crop = [Cell(" ", Tone.CROPPED) if cell.tone is Tone.CROPPED else None for cell in y]
        rows.append(("crop", crop))
    heads = numbered(full - window.begin - window.end, window.begin)
    table = Grid.table("stamps", [*rows, RULE, ("y", y)], heads)
    start = max((cell for cell in y if cell.name), key=lambda cell: len(cell.sources))
    return Figure([Grid("x", [x]), Grid("w", [w]), "→", table], _KEY, start)


def stamps_in_a_plane(inputs: Plane, weights: Plane, windows: Sequence[Window], by_count: bool = False) -> Figure:
    """Point at an input cell for its stamp, or at an output cell for what lands on it."""
    x = [[Cell(value) for value in row] for row in inputs]
    w = [[Cell(value, Tone.WEIGHT) for value in row] for row in weights]
    down, across = (_landings(window, size) for window, size in zip(windows, (len(x), len(x[0])), strict=True))
    y: list[list[Cell]] = [[] for _ in down]
    for (row, vertical), (column, horizontal) in itertools.product(enumerate(down), enumerate(across)):
        pairs = [(x[a][b], w[t][u]) for (a, t), (b, u) in itertools.product(vertical, horizontal)]
        y[row].append(total := summed(f"y[{row},{column}]", pairs))
        for cell, tap in pairs:
            cell.sources = [*cell.sources, total, tap]
    for row, column in itertools.product(range(len(x)), range(len(x[0]))):
        x[row][column].says = [f"x[{row},{column}] stamps {x[row][column].text}·w"]
    counts = sorted({len(cell.sources) // 2 for row in y for cell in row}) if by_count else []
    for cell in itertools.chain(*y) if by_count else ():
        cell.tone = Tone.of_class(counts.index(len(cell.sources) // 2))
    key = {Tone.of_class(n): f"{count} stamp{'s' * (count != 1)}" for n, count in enumerate(counts[:6])}
    output = Grid("y", y, note=f"{len(down)}×{len(across)}")
    return Figure([Grid("x", x), Grid("w", w), "→", output], key, None if by_count else x[0][0])


def subpixel(inputs: Sequence[float], weights: Sequence[float], window: Window) -> Figure:
    """Output s·u + r meets only every s-th tap, so each phase r is a small conv of its own."""
    stride = window.stride
    x = [Cell(value) for value in inputs]
    w = [Cell(value, Tone.of_class(t * window.dilation % stride)) for t, value in enumerate(weights)]
    landings = _landings(window.with_pads(0, 0), len(x))
    phased: list[Cell] = []
    y: list[Cell] = []
    for place, landing in enumerate(landings):
        pairs, tone = [(x[j], w[t]) for j, t in landing], Tone.of_class(place % stride)
        phased.append(summed(f"phase {place % stride}, cell {place // stride}", pairs, tone, Role.WORKING))
        phased[-1].name = ""
        kept = window.begin <= place < len(landings) - window.end
        y.append(summed(f"y[{place - window.begin}]", pairs, tone) if kept else Cell(phased[-1].value, Tone.CROPPED))
        y[-1].role, y[-1].sources = Role.RESULT, [*y[-1].sources, phased[-1]]
    rows = [(f"phase {r}", shifted(r, phased[r::stride], stride)) for r in range(stride)]
    heads = numbered(len(y) - window.begin - window.end, window.begin)
    table = Grid.table("a small conv for each phase", [*rows, RULE, ("y", y)], heads)
    start = max((cell for cell in y if cell.name), key=lambda cell: len(cell.sources))
    return Figure([Grid("x", [x]), Grid("w", [w]), "→", table], {Tone.CROPPED: _KEY[Tone.CROPPED]}, start)


def _landings(window: Window, size: int) -> list[list[tuple[int, int]]]:
    """For each output cell, the input cells and taps that land on it."""
    places: list[list[tuple[int, int]]] = [[] for _ in range(window.with_pads(0, 0).output(size))]
    for cell, tap in itertools.product(range(size), range(window.kernel)):
        places[cell * window.stride + tap * window.dilation].append((cell, tap))
    return places[window.begin : len(places) - window.end]

"""Layouts as orders in memory, and Transposes as permutations of axes."""

import itertools
from collections.abc import Sequence

from .figure import RULE, Cell, Figure, Grid, Role, Row, Tone, numbered

_AXES = "NCHW"
_BACKWARDS = "Did you read perm backwards? It says where each new axis comes from, not where an old one goes."


def memory(channels: int, height: int, width: int) -> Figure:
    """One image, and its cells in the order of NCHW and of NHWC. Channel c counts from 10·c + 1."""
    tens = 10 ** len(str(height * width))
    indices = list(itertools.product(range(channels), range(height), range(width)))
    planes = {(c, h, w): Cell(tens * c + h * width + w + 1, Tone.of_class(c)) for c, h, w in indices}
    first, last = ({at: Cell(cell.value, cell.tone, Role.WORKING) for at, cell in planes.items()} for _ in range(2))
    for c, h, w in indices:
        nchw, nhwc = (c * height + h) * width + w, (h * width + w) * channels + c
        first[c, h, w].name, last[c, h, w].name = f"NCHW[{nchw}]", f"NHWC[{nhwc}]"
        same = [cells[c, h, w] for cells in (planes, first, last)]
        lines = [
            f"c = {c}, h = {h}, w = {w} in NCHW: (c·H + h)·W + w = ({c}·{height} + {h})·{width} + {w} = {nchw}",
            f"c = {c}, h = {h}, w = {w} in NHWC: (h·W + w)·C + c = ({h}·{width} + {w})·{channels} + {c} = {nhwc}",
        ]
        for cell in same:
            cell.sources, cell.says = same, lines[::-1] if cell is last[c, h, w] else lines
    images = [
        Grid(f"channel {c}", [[planes[c, h, w] for w in range(width)] for h in range(height)]) for c in range(channels)
    ]
    by_pixel = sorted(indices, key=lambda at: (*at[1:], at[0]))
    for planar, interleaved in zip(indices, by_pixel, strict=True):
        first[planar].slips = [(planes[interleaved].number, "That is NHWC's order. In NCHW, w changes fastest.")]
        last[interleaved].slips = [(planes[planar].number, "That is NCHW's order. In NHWC, c changes fastest.")]
    orders = [("NCHW", [first[at] for at in indices]), ("NHWC", [last[at] for at in by_pixel])]
    strips = Grid.table("in memory, by offset", orders, numbered(len(indices)))
    return Figure([*images, strips], start=planes[min(1, channels - 1), 0, min(1, width - 1)])


def permutations(shape: Sequence[int], perms: Sequence[Sequence[int]]) -> Figure:
    """The axes and their sizes after each Transpose, and the one Transpose that does it all."""
    order = list(range(len(shape)))
    axes = [Cell(letter, Tone.of_class(axis)) for axis, letter in enumerate(_AXES)]
    sizes = [Cell(size, Tone.of_class(axis)) for axis, size in enumerate(shape)]
    parts: list[Grid | str] = [_axes("x", [], axes, sizes)]
    original, start = axes, None
    for number, perm in enumerate(perms, 1):
        order = [order[old] for old in perm]
        picks = [Cell(old, Tone.QUIET) for old in perm]
        earlier = list(zip(axes, sizes, strict=True))
        axes = [Cell(_AXES[axis], Tone.of_class(axis), Role.WORKING) for axis in order]
        sizes = [Cell(shape[a], Tone.of_class(a), Role.WORKING, f"shape{number}[{n}]") for n, a in enumerate(order)]
        for new, old in enumerate(perm):
            sizes[new].slips = [(earlier[perm.index(new)][1].number, _BACKWARDS)]
            for cell in (axes[new], sizes[new]):
                cell.sources = [*earlier[old], picks[new], axes[new], sizes[new]]
                cell.says = [f"perm[{new}] = {old}, so new axis {new} is old axis {old}: {axes[new].text}"]
        parts += ["→", _axes("Transpose", picks, axes, sizes)]
        start = start or axes[1]
    if len(perms) == 2:
        merged = [Cell(axis, Tone.of_class(axis), Role.WORKING, f"merged[{n}]") for n, axis in enumerate(order)]
        for new, cell in enumerate(merged):
            cell.slips = [(perms[1][perms[0][new]], "Did you swap the two? The second perm picks from the first.")]
            cell.sources = [axes[new], original[order[new]]]
            cell.says = [f"merged[{new}] = first[second[{new}]] = first[{perms[1][new]}] = {order[new]}"]
        parts.append(Grid.table("both in one", [("perm", merged)], numbered(len(order))))
    return Figure(parts, start=start)


def _axes(title: str, perm: Row, axes: Row, sizes: Row) -> Grid:
    rows = [("perm" if perm else "", perm or [None]), RULE, ("axis", axes), ("size", sizes)]
    return Grid.table(title, rows, numbered(len(axes)))

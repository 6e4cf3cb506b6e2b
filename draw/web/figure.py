"""A figure in SVG. Each grid is a picture of its own, so that they wrap on a phone."""

import itertools
from collections.abc import Iterator, Mapping

from ...teach.figures.figure import SIGNS, Cell, Figure, Grid
from .markup import Html, tag

SIDE = 30
CHARACTER = 8
HEAD = 16
RULE = 12
"""Pixels."""


def figure_html(figure: Figure) -> Html:
    """It shows its first cell pointed at, which is what stays on paper."""
    numbers, start = {cell: number for number, cell in enumerate(figure.cells)}, figure.start
    parts = [
        tag("span", part, class_="sign") if isinstance(part, str) else _grid(part, numbers, start)
        for part in figure.parts
    ]
    key = [
        tag("span", tag("b", SIGNS.get(tone, "■"), class_=f"tone-{tone}"), f" {meaning}")
        for tone, meaning in figure.legend.items()
    ]
    lines = max((len(cell.says) for cell in figure.cells), default=0)
    says = (tag("span", line) for line in (start.says if start else ()))
    return tag(
        "figure",
        tag("div", *parts, class_="parts"),
        tag("p", *says, class_="says", aria_live="polite", style=f"min-height: {1.5 * lines}em") if lines else "",
        tag("figcaption", *key, tag("span", figure.remark)) if key or figure.remark else "",
    )


def _grid(grid: Grid, numbers: Mapping[Cell, int], start: Cell | None) -> Html:
    longest = max([1, *(len(cell.text) for cell in grid.cells), *map(len, grid.heads)])
    pitch, left = max(SIDE, CHARACTER * longest + 10), max((7 * len(label) + 8 for label in grid.labels), default=1)
    tops = [*itertools.accumulate((SIDE if row else RULE for row in grid.rows), initial=HEAD if grid.heads else 1)]
    width, height = left + pitch * grid.columns + 2, tops[-1] + 2

    def drawn() -> Iterator[Html]:
        for column, head in enumerate(grid.heads):
            yield tag("text", head, x=left + pitch * column + pitch // 2, y=HEAD // 2, class_="head")
        for top, label in zip(tops, grid.labels, strict=False):
            yield tag("text", label, x=left - 6, y=top + SIDE // 2, class_="label")
        for top, row in zip(tops, grid.rows, strict=False):
            if not row:
                yield tag("path", d=f"M{left} {top + RULE // 2}H{width - 2}", class_="rule")
            yield from (_cell(cell, left + pitch * n, top, pitch, numbers, start) for n, cell in enumerate(row) if cell)

    picture = tag("svg", *drawn(), viewBox=f"0 0 {width} {height}", width=width, role="group", aria_label=grid.title)
    title = tag("div", tag("b", grid.title), f" {grid.note}", class_="title", style=f"margin-left: {left}px")
    return tag("div", title, picture, class_="grid")


def _cell(cell: Cell, x: int, y: int, pitch: int, numbers: Mapping[Cell, int], start: Cell | None) -> Html:
    state = " pointed" if cell is start else " lit" if start and cell in start.sources else ""
    sign = SIGNS.get(cell.tone)
    return tag(
        "g",
        tag("rect", x=x + 1, y=y + 1, width=pitch - 2, height=SIDE - 2, rx=4),
        tag("text", sign, x=x + 7, y=y + 7, class_="kind") if sign else "",
        tag("text", cell.text, x=x + pitch // 2, y=y + SIDE // 2),
        class_=f"cell tone-{cell.tone}{state}",
        data_cell=numbers[cell],
        data_sources=" ".join(str(numbers[each]) for each in cell.sources if each in numbers) or None,
        data_says="\n".join(cell.says) or None,
        data_name=cell.name or None,
        tabindex=0 if cell.says else None,
    )

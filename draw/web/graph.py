"""A graph in SVG, with the terminal's layout: its line characters become paths, and its boxes are filled."""

import itertools
from collections.abc import Iterator

from rich.cells import cell_len

from ..graph.box import Frame
from ..graph.picture import Picture
from .markup import Html, tag

WIDTH, HEIGHT = 8, 18
"""Of a character, in pixels."""
_UP, _DOWN, _LEFT, _RIGHT = "v-9", "v9", "h-4", "h4"
_ARMS = {
    **dict.fromkeys("─╌", (_LEFT, _RIGHT)),
    **dict.fromkeys("│╎", (_UP, _DOWN)),
    **{"├": (_UP, _DOWN, _RIGHT), "┤": (_UP, _DOWN, _LEFT), "┬": (_LEFT, _RIGHT, _DOWN), "┴": (_LEFT, _RIGHT, _UP)},
    "┼": (_UP, _DOWN, _LEFT, _RIGHT),
}
_CORNERS = {"╭": "m4 0q-4 0-4 4v5", "╮": "m-4 0q4 0 4 4v5", "╰": "m4 0q-4 0-4-4v-5", "╯": "m-4 0q4 0 4-4v-5"}


def graph_html(picture: Picture, title: str = "") -> Html:
    strokes: list[str] = []
    texts: list[Html] = []
    for row, line in enumerate(picture.lines({})):
        column, y = 0, row * HEIGHT + HEIGHT // 2
        for segment in line:
            colour = segment.style.color.name if segment.style and segment.style.color else "default"
            look = f"ink-{colour}{' bold' * bool(segment.style and segment.style.bold)}"
            for is_line, run in itertools.groupby(segment.text, lambda char: char in _ARMS or char in _CORNERS):
                text = "".join(run)
                if is_line:
                    strokes += _strokes(text, column, y)
                elif words := text.strip():
                    x, length = (column + text.index(words)) * WIDTH, cell_len(words) * WIDTH
                    texts.append(tag("text", words, x=x, y=y, textLength=length, class_=look))
                column += cell_len(text)
    width, height = picture.width * WIDTH, picture.height * HEIGHT
    drawn = (*_fills(picture), tag("path", d="".join(strokes)), *texts)
    svg = tag("svg", *drawn, viewBox=f"0 0 {width} {height}", width=width, class_="graph", role="img", aria_label=title)
    return tag("div", tag("div", title, class_="title"), svg, class_="grid")


def _strokes(text: str, column: int, y: int) -> Iterator[str]:
    for place, char in enumerate(text, column):
        centre = f"M{place * WIDTH + WIDTH // 2} {y}"
        yield from (centre + way for way in _ARMS.get(char) or [_CORNERS[char]])


def _fills(picture: Picture) -> Iterator[Html]:
    for box, (x, y, width, height) in picture.placed():
        if box.frame is Frame.BOX:
            left, top = x * WIDTH + WIDTH // 2, y * HEIGHT + HEIGHT // 2
            yield tag("rect", x=left, y=top, width=(width - 1) * WIDTH, height=(height - 1) * HEIGHT, rx=4)

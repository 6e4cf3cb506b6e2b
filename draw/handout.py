"""Explanations as a file to hand out. All three kinds stand alone, and show text from the model as text."""

import io
import re
import textwrap
from collections.abc import Sequence

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.terminal_theme import TerminalTheme

from .section import Section
from .text import printable
from .web.explanation import explanations_page

WIDTH = 100

_ANSI = [
    (36, 41, 47),
    (207, 34, 46),
    (17, 122, 55),
    (154, 103, 0),
    (9, 105, 218),
    (130, 80, 223),
    (14, 116, 130),
    (110, 119, 129),
]
PAPER = TerminalTheme((255, 255, 255), _ANSI[0], _ANSI, [_ANSI[7], *_ANSI[1:]])

# Rich's own template fetches a font from the web.
_SVG = """<svg viewBox="0 0 {terminal_width} {terminal_height}" xmlns="http://www.w3.org/2000/svg" xml:space="preserve">
<style>.{unique_id}-matrix {{
font-family: "DejaVu Sans Mono", Menlo, Consolas, monospace; font-size: {char_height}px; }}
{styles}</style><defs>{lines}</defs><rect width="100%" height="100%" fill="#fff"/>
{backgrounds}<g class="{unique_id}-matrix">{matrix}</g></svg>
"""


def markdown(sections: Sequence[Section]) -> str:
    blocks: list[str] = []
    for section in sections:
        closing = "\n".join(f"- {_escaped(line.plain)}" for line in section.closing)
        blocks += [
            f"## {_escaped(printable(section.title))}",
            _escaped(section.identity),
            fenced(section.body),
            closing,
        ]
    return "\n\n".join(blocks) + "\n"


def fenced(content: RenderableType, width: int = WIDTH) -> str:
    """As the terminal shows it, in a block of Markdown that nothing in it can end."""
    lines = _recorded([content], 0, width).export_text().splitlines()
    body = textwrap.dedent("\n".join(line.rstrip() for line in lines)).strip("\n")
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", body)), default=0))
    return f"{fence}text\n{body}\n{fence}"


def svg(sections: Sequence[Section]) -> str:
    return _recorded(sections).export_svg(theme=PAPER, code_format=_SVG, font_aspect_ratio=0.602)


WRITERS = {".md": markdown, ".html": explanations_page, ".htm": explanations_page, ".svg": svg}


def _recorded(parts: Sequence[RenderableType], margin: int = 1, width: int = WIDTH) -> Console:
    console = Console(file=io.StringIO(), record=True, width=width, markup=False, emoji=False, highlight=False)
    for part in parts:
        console.print(Padding(part, (margin, 2 * margin, 0, 2 * margin)))
    return console


def _escaped(text: str) -> str:
    """CommonMark lets a backslash disarm any ASCII punctuation."""
    return re.sub(r"[\\`*_{}\[\]<>#|~&!$@:]|(?<=www)\.", r"\\\g<0>", text)

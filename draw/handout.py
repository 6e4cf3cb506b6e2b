"""Explanations as a file to hand out. All three kinds stand alone, and show text from the model as text."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.terminal_theme import TerminalTheme
from rich.text import Text

from . import palette
from .flow import Flow
from .text import plain, printable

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


@dataclass(frozen=True)
class Section:
    title: str
    identity: str
    body: RenderableType
    closing: Sequence[Text | Flow]
    """Cost and verdict."""

    def __rich__(self) -> RenderableType:
        heading = [plain(self.title, f"underline {palette.STRONG}"), Text(f"{self.identity}\n", palette.QUIET)]
        return Group(*heading, self.body, *self.closing, Text())


def markdown(sections: Sequence[Section]) -> str:
    blocks: list[str] = []
    for section in sections:
        body = "\n".join(line.rstrip() for line in _recorded([section.body], 0).export_text().splitlines()).strip("\n")
        fence = "`" * max(3, 1 + max(map(len, re.findall("`+", body)), default=0))
        closing = "\n".join(f"- {_escaped(line.plain)}" for line in section.closing)
        blocks += [
            f"## {_escaped(printable(section.title))}",
            _escaped(section.identity),
            f"{fence}text\n{body}\n{fence}",
            closing,
        ]
    return "\n\n".join(blocks) + "\n"


def html(sections: Sequence[Section]) -> str:
    return _recorded(sections).export_html(theme=PAPER, inline_styles=True)


def svg(sections: Sequence[Section]) -> str:
    return _recorded(sections).export_svg(theme=PAPER, code_format=_SVG, font_aspect_ratio=0.602)


WRITERS = {".md": markdown, ".html": html, ".htm": html, ".svg": svg}


def _recorded(parts: Sequence[RenderableType], margin: int = 1) -> Console:
    console = Console(file=io.StringIO(), record=True, width=WIDTH, markup=False, emoji=False, highlight=False)
    for part in parts:
        console.print(Padding(part, (margin, 2 * margin, 0, 2 * margin)))
    return console


def _escaped(text: str) -> str:
    """CommonMark lets a backslash disarm any ASCII punctuation."""
    return re.sub(r"[\\`*_{}\[\]<>#|~&!$@:]|(?<=www)\.", r"\\\g<0>", text)

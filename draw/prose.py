"""A lesson's Markdown, in our colours."""

import re
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown
from rich.theme import Theme

from . import palette
from .text import printable

_THEME = Theme(
    {"markdown.code": palette.ACCENT, "markdown.block_quote": palette.ACCENT, "markdown.item.bullet": palette.ACCENT}
)
_GLUE = "\ue000"


@dataclass(frozen=True)
class Prose:
    """Dense, its paragraphs have no empty line between them."""

    text: str
    dense: bool = False

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        safe = "\n".join(map(printable, self.text.expandtabs(4).replace("\u00a0", " ").splitlines()))
        # A formula in backticks stays on one line: its spaces are another character until the lines are broken.
        safe = re.sub(r"`[^`\n]+`", lambda code: _glued(code[0], options.max_width), safe)
        with console.use_theme(_THEME):
            markdown = Markdown(safe, code_theme="ansi_dark", hyperlinks=False)
            lines = console.render_lines(markdown, options.reset_height(), new_lines=True)
        for line in lines:
            if not self.dense or any(segment.text.strip() for segment in line):
                yield from (segment._replace(text=segment.text.replace(_GLUE, " ")) for segment in line)


def _glued(code: str, width: int) -> str:
    return code.replace(" ", _GLUE) if len(code) <= width else code

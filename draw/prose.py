"""A lesson's Markdown, in our colours."""

from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown
from rich.theme import Theme

from . import palette
from .text import printable

_THEME = Theme(
    {"markdown.code": palette.ACCENT, "markdown.block_quote": palette.ACCENT, "markdown.item.bullet": palette.ACCENT}
)


@dataclass(frozen=True)
class Prose:
    text: str

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        safe = "\n".join(map(printable, self.text.expandtabs(4).replace("\u00a0", " ").splitlines()))
        with console.use_theme(_THEME):
            yield from list(console.render(Markdown(safe, code_theme="ansi_dark", hyperlinks=False), options))

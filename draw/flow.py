"""Pieces of text that wrap as wholes, such as the terms of a sum."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text


@dataclass(frozen=True)
class Flow:
    parts: Sequence[Text]
    gap: str = " "
    indent: str = ""

    @property
    def plain(self) -> str:
        return self.gap.join(part.plain for part in self.parts)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        line = Text()
        for part in self.parts:
            if line and line.cell_len + len(self.gap) + part.cell_len > options.max_width:
                yield line
                line = Text(self.indent)
            elif line:
                line.append(self.gap)
            line.append_text(part)
        yield line

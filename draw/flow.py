"""Ways of wrapping text. They yield segments: Rich's tables would take most of the time that a step may."""

from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len, set_cell_size
from rich.console import Console, ConsoleOptions, Group, RenderResult
from rich.segment import Segment
from rich.text import Text

from . import palette
from .text import clipped, printable

LONGEST_NAME = 32
"""Columns."""


class Flow:
    """Pieces that wrap as wholes, such as the terms of a sum."""

    def __init__(self, parts: Sequence[Text], gap: str = " ") -> None:
        self.parts, self.gap = parts, gap

    @property
    def plain(self) -> str:
        return self.gap.join(part.plain for part in self.parts)

    def lines(self, width: int) -> Iterator[Text]:
        line = Text()
        for part in self.parts:
            if line and line.cell_len + len(self.gap) + part.cell_len > width:
                yield line
                line = Text()
            elif line:
                line.append(self.gap)
            line.append_text(part)
        yield line

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        return Hanging(Text(), [self]).__rich_console__(console, options)


class Hanging:
    """Paragraphs behind a lead, with every further line indented to its width."""

    def __init__(self, lead: Text, paragraphs: Sequence[Text | Flow]) -> None:
        self.lead, self.paragraphs = lead, paragraphs

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        indent = self.lead.cell_len
        lead, room = list(_segments(self.lead, console)), max(options.max_width - indent, 1)
        for paragraph in self.paragraphs:
            for text in paragraph.lines(room) if isinstance(paragraph, Flow) else [paragraph]:
                fits = text.cell_len <= room and "\n" not in text.plain
                for line in [text] if fits else text.wrap(console, room, overflow="fold"):
                    yield from (*lead, *_segments(line, console), Segment.line())
                    lead = [Segment(" " * indent)]


def two_columns(rows: Sequence[tuple[str, Text]], gap: int = 1) -> Group:
    """Quiet names, each with a text beside it."""
    names = [clipped(printable(name), LONGEST_NAME) for name, _ in rows]
    width = max(map(cell_len, names), default=0) + gap
    leads = (Text(set_cell_size(name, width), palette.QUIET) for name in names)
    return Group(*(Hanging(lead, [text]) for lead, (_, text) in zip(leads, rows, strict=True)))


def _segments(line: Text, console: Console) -> Iterable[Segment]:
    segments = line.render(console)
    # Without spans, `render` leaves out the text's own style.
    return Segment.apply_style(segments, console.get_style(line.style)) if line.style else segments

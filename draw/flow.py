"""Ways of wrapping text. They yield segments: Rich's tables would take most of the time that a step may."""

from collections.abc import Iterable, Iterator, Sequence

from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.text import Text

from . import palette
from .text import plain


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


class TwoColumns:
    """Quiet names, each with a text beside it. A name that would take over half of the width has a line of its own."""

    def __init__(self, rows: Sequence[tuple[str, Text | Flow]], gap: int = 1) -> None:
        self.rows, self.gap = [(plain(name, palette.QUIET), text) for name, text in rows], gap

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        widths = (name.cell_len + self.gap for name, _ in self.rows)
        indent = max((width for width in widths if width <= options.max_width // 2), default=2)
        for name, text in self.rows:
            if is_long := name.cell_len + self.gap > indent:
                yield Hanging(Text(), [name])
            yield Hanging(Text(" " * indent) if is_long else name + " " * (indent - name.cell_len), [text])


def _segments(line: Text, console: Console) -> Iterable[Segment]:
    segments = line.render(console)
    # Without spans, `render` leaves out the text's own style.
    return Segment.apply_style(segments, console.get_style(line.style)) if line.style else segments

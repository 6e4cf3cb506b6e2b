"""Input and output grids, with the cells that feed one output cell and the sum that they make."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.style import Style
from rich.table import Table
from rich.text import Text

from ..graph.errors import Undecided
from ..teach.taps import MOST_CHANNELS, Taps, TapSide
from ..teach.tracer import Kind, Term
from . import palette
from .flow import Flow
from .text import counted, plain

Position = tuple[int, int]

_CELLS = {
    Kind.INPUT: ("□■", ""),
    Kind.OWN_PAD: ("◇◆", "blue"),
    Kind.FILL: ("○●", "magenta"),
    Kind.COPY: ("△▲", "yellow"),
}
_NAMES = {Kind.INPUT: "input", Kind.OWN_PAD: "conv's pad", Kind.FILL: "Pad", Kind.COPY: "copied"}
_PHASES = ("cyan", "green", "yellow", "red", "magenta", "blue")
_PHASE_LETTERS = "abcdefghijklmnopqrstuvwxyz"
HOLE = "·"
MOST_TERMS = 12


@dataclass(frozen=True)
class TapsPicture:
    taps: Taps
    channel: int
    position: Position
    rows: int = 9
    """The most that a grid may have."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        try:  # cells are traced as they are drawn, and each may take another way back
            parts = list(self._parts(options.max_width))
        except Undecided as unknown:
            parts = [plain(f"There are no taps to show: {unknown}", palette.QUIET)]
        yield from parts

    def _parts(self, width: int) -> Iterator[RenderableType]:
        taps = self.taps
        legend: set[str] = set()
        beside_whole_input = (width - 3 * taps.input.grid[1] - 14) // 2
        output_columns = min(taps.output.grid[1], max(3, width // 7, beside_whole_input))
        output, shown = self._output(output_columns)
        for side in taps.sides:
            terms = side.terms(taps.output.index(self.channel, *self.position))
            grids = Table.grid(padding=(0, 2))
            grids.add_row(self._input(side, terms, shown, width - 2 * output_columns - 2, legend), output)
            if side.title:
                yield Text(side.title, palette.STRONG)
            yield grids
            yield self._sum(side, terms)
            yield Text()
        if taps.input.shape[taps.input.channel] > 1:
            yield self._channels()
            yield Text()
        yield Flow([Text(entry, palette.QUIET) for entry in ["■1 under tap 1", *sorted(legend, reverse=True)]], "  ")

    def _output(self, width: int) -> tuple[Text, list[Position]]:
        rows, columns = (
            _window(0, size, at, at, most)
            for size, at, most in zip(self.taps.output.grid, self.position, (self.rows, width), strict=True)
        )
        lines = [_caption("y", self.taps.output.grid, len(rows) * len(columns) < math.prod(self.taps.output.grid))]
        for row in rows:
            lines.append(Text())
            for column in columns:
                sign, style = (
                    ("■", f"bold {palette.ACCENT}") if (row, column) == self.position else ("□", palette.QUIET)
                )
                lines[-1].append(f"{sign} ", Style.parse(style) + Style(meta={"cell": (row, column)}))
        return Text("\n", no_wrap=True).join(lines), list(itertools.product(rows, columns))

    def _input(self, side: TapSide, terms: list[Term], outputs: list[Position], width: int, seen: set[str]) -> Text:
        taps, (height, length) = self.taps, self.taps.input.grid
        tapped = self._placed(terms)
        # Padding is drawn where an output in view reads it, so it too comes from the trace.
        kinds = {
            at: term.kind
            for each in outputs
            for at, term in self._placed(side.terms(taps.output.index(self.channel, *each))).items()
        }
        digits = max((len(str(term.taps[-1])) for term in tapped.values() if term.taps), default=1)
        extents = zip(*kinds, (0, 0), (height - 1, length - 1), strict=True)
        spans = [(min(axis), max(axis)) for axis in zip(*(tapped or [self.position]), strict=True)]
        limits = (self.rows, max(3, width // (digits + 2)))
        rows, columns = (
            _window(min(e), max(e) + 1, *span, most) for e, span, most in zip(extents, spans, limits, strict=True)
        )
        blocks = taps.blocks(side)
        lines = [
            _caption(
                "x",
                (height, length),
                rows.start > 0 or columns.start > 0 or rows.stop < height or columns.stop < length,
            )
        ]
        for row in rows:
            line = Text()
            for column in columns:
                inside = 0 <= row < height and 0 <= column < length
                kind = kinds.get((row, column), Kind.INPUT if inside else None)
                glyphs, colour = _CELLS[kind] if kind else ("  ", "")
                seen.update([f"{glyphs[0]} {_NAMES[kind]}"] if kind else [])
                sign = glyphs[0]
                if blocks != (1, 1) and kind == Kind.INPUT:
                    phase = row % blocks[0] * blocks[1] + column % blocks[1]
                    sign, colour = _PHASE_LETTERS[phase % 26], _PHASES[phase % len(_PHASES)]
                    seen.add("a b … phases: each is one image of the batch")
                elif (
                    kind
                    and tapped
                    and all(low <= at <= high for at, (low, high) in zip((row, column), spans, strict=True))
                ):
                    sign = HOLE
                if term := tapped.get((row, column)):
                    line.append(
                        f"{glyphs[1]}{term.taps[-1] if term.taps else ''}".ljust(digits + 2),
                        f"bold {colour or palette.ACCENT}",
                    )
                else:
                    seen.update([f"{HOLE} hole between taps"] * (sign == HOLE))
                    line.append(sign.ljust(digits + 2), colour or palette.QUIET)
            lines.append(line)
        return Text("\n", no_wrap=True).join(lines)

    def _placed(self, terms: list[Term]) -> dict[Position, Term]:
        """By row and column. Of 3-D data, the layer of the middle tap."""
        axes = self.taps.input
        own = [term for term in terms if term.source == self.taps.source and term.kind != Kind.BIAS]
        deep = axes.spatial[:-2]
        layer = [own[len(own) // 2].place[axis] for axis in deep] if own else []
        return {axes.position(term.place): term for term in own if [term.place[axis] for axis in deep] == layer}

    def _sum(self, side: TapSide, terms: list[Term]) -> Flow:
        taps = self.taps
        index = taps.output.index(self.channel, *self.position)
        where = ",".join(str(index[axis]) for axis in (taps.output.channel, *taps.output.spatial))
        cells = sorted((term for term in terms if term.kind != Kind.BIAS), key=lambda term: term.taps[::-1])
        parts = [self._term(term) for term in cells[:MOST_TERMS]]
        if len(cells) > MOST_TERMS:
            parts.append(Text(f"+ {len(cells) - MOST_TERMS} more", palette.QUIET))
        others = max((inputs - 1 for conv in side.convs if isinstance(inputs := conv.channels[0], int)), default=0)
        if others and cells:
            parts.append(Text(f"+ likewise for {counted(others, 'more channel')}", palette.QUIET))
        if biases := [term.weight for term in terms if term.kind == Kind.BIAS]:
            parts.append(Text(_signed(sum(biases), "b")).append(" (bias)", palette.QUIET))
        if side.left_out:
            parts.append(plain(f"(not shown: {', '.join(side.left_out)})", palette.QUIET))
        if parts and parts[0].plain.startswith("+"):
            parts[0] = parts[0][2:]
        return Flow([Text(f"y[{where}] =", f"bold {palette.ACCENT}"), *(parts or [Text("0")])], indent="  ")

    def _term(self, term: Term) -> Text:
        axes = self.taps.input
        if term.cell is None:
            value = "fill" if math.isnan(term.fill) else f"{term.fill:g}"
        elif term.source == self.taps.source:
            value = f"x[{','.join(str(term.cell[axis]) for axis in (axes.channel, *axes.spatial))}]"
        else:
            value = "another input"
        return Text.assemble(
            f"{_signed(term.weight, f'w{term.taps[-1]}' if term.taps else 'w')}·", (value, _CELLS[term.kind][1])
        )

    def _channels(self) -> RenderableType:
        taps = self.taps
        inputs = min(taps.input.shape[taps.input.channel], MOST_CHANNELS)
        if all(side.convs and all(conv.groups == 1 for conv in side.convs) for side in taps.sides):
            return Text.assemble(
                ("channels", palette.STRONG), (": no groups, so every output reads them all", palette.QUIET)
            )
        table = Table.grid(padding=(0, 3))
        columns: list[Text] = []
        for side in taps.sides:
            lines = [Text(side.title, palette.QUIET)] * bool(side.title)
            for output, read in enumerate(taps.channels_read(side, *self.position)):
                style = f"bold {palette.ACCENT}" if output == self.channel else ""
                spacer = " " * (inputs <= 8)
                lines.append(
                    Text(spacer).join(
                        Text("■", style) if c in read else Text(HOLE, palette.QUIET) for c in range(inputs)
                    )
                )
            columns.append(Text("\n", no_wrap=True).join(lines))
        table.add_row(*columns)
        framed = Table.grid()
        framed.add_row(
            Text.assemble(
                ("channels", palette.STRONG), (": a row per output, ■ where it reads that input", palette.QUIET)
            )
        )
        framed.add_row(table)
        return framed


def _signed(value: float, unknown: str) -> str:
    return f"+ {unknown}" if math.isnan(value) else f"{'−' if value < 0 else '+'} {abs(value):.2g}"


def _caption(name: str, grid: Position, partial: bool) -> Text:
    return Text(f"{name} {grid[0]}×{grid[1]}" + ", in part" * partial, palette.QUIET)


def _window(start: int, stop: int, first: int, last: int, most: int) -> range:
    """At most `most` of start…stop, around first…last."""
    begin = max(start, min(first - max(most - (last - first + 1), 0) // 2, stop - most))
    return range(begin, min(stop, begin + most))

"""Input and output grids, with the cells that feed one output cell and the sum that they make."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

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


class _Look(NamedTuple):
    free: str
    tapped: str
    colour: str
    name: str


_CELLS = {
    Kind.INPUT: _Look("□", "■", "", "input"),
    Kind.OWN_PAD: _Look("◇", "◆", "blue", "conv's pad"),
    Kind.FILL: _Look("○", "●", "magenta", "Pad"),
    Kind.COPY: _Look("△", "▲", "yellow", "copied"),
}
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
        (height, length), (row, column) = self.taps.output.grid, self.position
        rows = _window(range(height), range(row, row + 1), self.rows)
        columns = _window(range(length), range(column, column + 1), width)
        lines = [_caption("y", (height, length), len(rows) * len(columns) < height * length)]
        for row in rows:
            lines.append(Text())
            for column in columns:
                sign, style = (
                    ("■", f"bold {palette.ACCENT}") if (row, column) == self.position else ("□", palette.QUIET)
                )
                lines[-1].append(f"{sign} ", Style.parse(style) + Style(meta={"cell": (row, column)}))
        return Text("\n", no_wrap=True).join(lines), list(itertools.product(rows, columns))

    def _input(self, side: TapSide, terms: list[Term], outputs: list[Position], width: int, legend: set[str]) -> Text:
        """Adds what it draws to `legend`."""
        taps, (height, length) = self.taps, self.taps.input.grid
        tapped = self._placed(terms)
        # Padding is drawn where an output in view reads it, so it too comes from the trace.
        kinds = {
            at: term.kind
            for each in outputs
            for at, term in self._placed(side.terms(taps.output.index(self.channel, *each))).items()
        }
        cell_width = 2 + max((len(str(term.taps[-1])) for term in tapped.values() if term.taps), default=1)
        all_rows, all_columns = _bounds([*kinds, (0, 0), (height - 1, length - 1)])
        tap_rows, tap_columns = _bounds(tapped or [self.position])
        rows = _window(all_rows, tap_rows, self.rows)
        columns = _window(all_columns, tap_columns, max(3, width // cell_width))
        blocks = taps.blocks(side)

        def cell(row: int, column: int) -> tuple[str, str]:
            """Its sign and style."""
            inside = 0 <= row < height and 0 <= column < length
            if (kind := kinds.get((row, column), Kind.INPUT if inside else None)) is None:
                return "", palette.QUIET
            look = _CELLS[kind]
            legend.add(f"{look.free} {look.name}")
            sign, colour = look.free, look.colour
            if blocks != (1, 1) and kind == Kind.INPUT:
                phase = row % blocks[0] * blocks[1] + column % blocks[1]
                sign, colour = _PHASE_LETTERS[phase % len(_PHASE_LETTERS)], _PHASES[phase % len(_PHASES)]
                legend.add("a b … phases: each is one image of the batch")
            elif tapped and row in tap_rows and column in tap_columns:
                sign = HOLE
            if term := tapped.get((row, column)):
                return f"{look.tapped}{term.taps[-1] if term.taps else ''}", f"bold {colour or palette.ACCENT}"
            if sign == HOLE:
                legend.add(f"{HOLE} hole between taps")
            return sign, colour or palette.QUIET

        partial = rows.start > 0 or columns.start > 0 or rows.stop < height or columns.stop < length
        lines = [_caption("x", (height, length), partial)]
        for row in rows:
            cells = [cell(row, column) for column in columns]
            lines.append(Text.assemble(*((sign.ljust(cell_width), style) for sign, style in cells)))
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
            f"{_signed(term.weight, f'w{term.taps[-1]}' if term.taps else 'w')}·", (value, _CELLS[term.kind].colour)
        )

    def _channels(self) -> RenderableType:
        taps = self.taps
        inputs = min(taps.input.shape[taps.input.channel], MOST_CHANNELS)
        if all(side.convs and all(conv.groups == 1 for conv in side.convs) for side in taps.sides):
            return Text.assemble(
                ("channels", palette.STRONG), (": no groups, so every output reads them all", palette.QUIET)
            )
        table = Table.grid(padding=(0, 3))
        table.add_row(*(self._wiring(side, inputs) for side in taps.sides))
        heading = (": a row per output, ■ where it reads that input", palette.QUIET)
        framed = Table.grid()
        framed.add_row(Text.assemble(("channels", palette.STRONG), heading))
        framed.add_row(table)
        return framed

    def _wiring(self, side: TapSide, inputs: int) -> Text:
        lines = [Text(side.title, palette.QUIET)] if side.title else []
        spacer = Text(" " if inputs <= 8 else "")
        for output, read in enumerate(self.taps.channels_read(side, *self.position)):
            reads = Text("■", f"bold {palette.ACCENT}" if output == self.channel else "")
            lines.append(spacer.join(reads if each in read else Text(HOLE, palette.QUIET) for each in range(inputs)))
        return Text("\n", no_wrap=True).join(lines)


def _signed(value: float, unknown: str) -> str:
    return f"+ {unknown}" if math.isnan(value) else f"{'−' if value < 0 else '+'} {abs(value):.2g}"


def _caption(name: str, grid: Position, partial: bool) -> Text:
    return Text(f"{name} {grid[0]}×{grid[1]}{', in part' if partial else ''}", palette.QUIET)


def _bounds(positions: Collection[Position]) -> tuple[range, range]:
    """The rows and the columns that hold them all."""
    rows, columns = [row for row, _ in positions], [column for _, column in positions]
    return range(min(rows), max(rows) + 1), range(min(columns), max(columns) + 1)


def _window(whole: range, around: range, most: int) -> range:
    """At most `most` of `whole`, with `around` in the middle."""
    spare = max(most - len(around), 0)
    begin = max(whole.start, min(around.start - spare // 2, whole.stop - most))
    return range(begin, min(whole.stop, begin + most))

"""A rule's notes: formulas with this node's numbers, and a row of cells for each axis."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rich.cells import cell_len, set_cell_size
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from ..graph.analysis.sizes import Size
from ..passes.kit.notes import Derivation, Note, Remark, Strip
from . import palette
from .flow import Flow, Hanging
from .text import plain, printable

INPUT, PADDED, OWN_PAD, CROPPED, INSERTED = "□■", "○●", "◇◆", "××", "·•"
"""A cell, and the same cell under a tap."""
_COLOURS = {INPUT: "", PADDED: "magenta", OWN_PAD: "blue", CROPPED: palette.BAD, INSERTED: "magenta"}
_OUTSIDE_FORMULAS = re.compile("(?<![=+−≤≥]) (?![=+−≤≥])")


@dataclass(frozen=True)
class Maths:
    notes: Sequence[Note]
    labels: bool = True

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if not self.notes or not self.labels:
            yield from (line for note in self.notes for line in _written(note, options.max_width))
            return
        notes = without_repeats(self.notes)
        topics, whats = (
            max(cell_len(printable(getattr(note, field))) for note in notes) for field in ("topic", "what")
        )
        room = max(options.max_width - topics - whats - 2, 4)
        for previous, note in zip([None, *notes], notes, strict=False):
            topic = note.topic if previous is None or previous.topic != note.topic else ""
            lead = Text.assemble(
                (set_cell_size(printable(topic), topics + 1), palette.STRONG),
                (set_cell_size(printable(note.what), whats + 1), palette.QUIET),
            )
            yield Hanging(lead, _written(note, room))
        if strips := [note for note in self.notes if isinstance(note, Strip)]:
            yield Text()
            yield _legend(strips)


def without_repeats(notes: Sequence[Note]) -> list[Note]:
    """Axes with the very same working are shown once, under both names."""
    groups: list[tuple[list[str], list[Note]]] = []
    for topic, members in itertools.groupby(notes, lambda note: note.topic):
        nameless = [replace(note, topic="") for note in members]
        if groups and list(map(_essence, groups[-1][1])) == list(map(_essence, nameless)):
            groups[-1][0].append(topic)
        else:
            groups.append(([topic], nameless))
    return [replace(note, topic=",".join(topics)) for topics, members in groups for note in members]


def _essence(note: Note) -> object:
    if isinstance(note, Derivation):
        return note.what, note.name, note.term.working, note.remark
    return note.what, note.text if isinstance(note, Remark) else _cells(note, 1000).plain


def _written(note: Note, width: int) -> Sequence[Text | Flow]:
    if isinstance(note, Remark):
        return [Flow([*map(plain, _OUTSIDE_FORMULAS.split(note.text))])]
    return _equation(note, width) if isinstance(note, Derivation) else [_cells(note, width)]


def _equation(note: Derivation, width: int) -> list[Text]:
    """Name = formula = numbers = result, broken only before an equals sign."""
    term = note.term
    unknown = not term.result
    *steps, last = map(printable, term.working)
    parts = [Text(f"= {step}") for step in steps]
    parts.append(Text.assemble("= ", (last, "" if unknown else f"bold {palette.ACCENT}")))
    if note.remark:
        parts[-1].append(f", {note.remark}", palette.QUIET)
    lines = [Text(note.name)]
    for index, part in enumerate(parts):
        if index and lines[-1].cell_len + 1 + part.cell_len > width:
            lines.append(Text(" " * cell_len(note.name)))
        lines[-1].append(" ").append(part)
    return lines


def _cells(strip: Strip, width: int) -> Text:
    runs, taps = _runs(strip)
    total = sum(count for _, count in runs)
    # Keep the beginning, where the taps are, and the end, where the other padding is.
    tail = min(sum(count for _, count in runs[3:]) + 1, width // 4)
    spaced = 2 * min(total, taps.stop + tail + 2) <= width
    room = width // 2 if spaced else width
    head = min(total, room) - tail - 1 if total > room or isinstance(strip.size, Size) else total
    first_cell = max(strip.window.begin, 0) + max(strip.pad[0], 0)
    text = Text(no_wrap=True)
    for place in range(total) if head == total else [*range(head), None, *range(total - tail, total)]:
        if place is None:
            text.append("⋯", palette.QUIET)
        else:
            kind = _kind(runs, place)
            if kind == INPUT and (place - first_cell) % strip.spread:
                kind = INSERTED
            free, tapped = kind[0], kind[1]
            text.append(tapped if place in taps else free, _COLOURS[kind])
        if spaced:
            text.append(" ")
    return text


def _runs(strip: Strip) -> tuple[list[tuple[str, int]], range]:
    """The kinds of cell along the axis, and where the first window's taps are."""
    window, (before, after) = strip.window, strip.pad
    size = strip.spread * (strip.size if isinstance(strip.size, int) else window.span + 3)
    if window.transposed:  # the output axis: each input cell spreads its taps over it, and the pads crop it
        full = window.with_pads(0, 0).output(size + before + after)
        outer, inner, first = (max(window.begin, 0), max(window.end, 0)), (0, 0), window.stride * max(before, 0)
        middle = full - sum(outer)
    else:
        outer, inner = (window.begin, window.end), (before, after)
        first = max(-window.begin, 0) + max(-before, 0)
        middle = size + sum(min(amount, 0) for amount in (*outer, *inner))
    sides = [(OWN_PAD, outer[0]), (PADDED, inner[0]), (INPUT, max(middle, 0)), (PADDED, inner[1]), (OWN_PAD, outer[1])]
    runs = [(kind if count >= 0 else CROPPED, abs(count)) for kind, count in sides]
    return runs, range(first, first + window.span, window.dilation)


def _kind(runs: list[tuple[str, int]], place: int) -> str:
    for kind, count in runs:
        if place < count:
            return kind
        place -= count
    return INPUT


def _legend(strips: list[Strip]) -> Flow:
    kinds = {kind for strip in strips for kind, count in _runs(strip)[0] if count}
    kinds |= {INSERTED for strip in strips if strip.spread > 1}
    transposed = strips[0].window.transposed
    names = {
        INPUT: "output" if transposed else "input",
        INSERTED: "inserted zero",
        PADDED: "Pad",
        OWN_PAD: "cropped by pads" if transposed else "conv's pad",
        CROPPED: "cropped",
    }
    entries = [(kind[0], _COLOURS[kind], name) for kind, name in names.items() if kind in kinds]
    entries.append((INPUT[1], "", "filled: first input's taps" if transposed else "filled: first window's taps"))
    return Flow([Text.assemble((sign, colour), (f" {name}", palette.QUIET)) for sign, colour, name in entries], "  ")

"""Every key and every symbol, on one screen."""

from collections.abc import Iterable, Iterator
from typing import ClassVar

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from ...draw import palette
from ...maths.symbols import MEANINGS
from ..panes.tab import Scroller
from .questions import Dialog

KEYS = {
    "Rewrites": {
        "n N": "next, previous match",
        "a A": "apply this match, all of this pass",
        "u U": "undo, redo",
        "f": "force a near miss, in the preview only",
        "e": "edit the node under the cursor, or the model",
        "m M": "colour the graph by cost; time this match, before and after",
        "t T": "run the target's compiler; repair all that is rejected",
        "s": "save",
    },
    "Panes": {
        "tab  z": "next pane, zoom the pane",
        "1 … 6": "open a tab; again to scroll in it",
        "ctrl+p": "commands: targets, recipes, themes",
        "? q": "this help, quit",
    },
    "Graph": {
        "arrows hjkl": "move along wires, and sideways",
        "HJKL pgup pgdn": "scroll; so does the wheel",
        "/": "find a node, op or tensor",
        "enter escape": "go into a body or to the node's match; come back",
        "g b": "go through a stub, back again",
        "o": "open or close a fold",
        "+ −": "more, less detail",
    },
    "Overview": {
        "v": "the model as blocks, or node by node",
        "enter escape": "open a box, close it; or double click, right click",
        "x X": "apply a pass to this box, to all its copies",
    },
    "History": {"enter": "go to this step", "d": "show what has changed since it", "M": "time it"},
    "Taps": {"arrows": "move over the output", "space": "play", "c C": "next, previous output channel"},
}

SIGNS = {
    "In the maths": MEANINGS
    | {
        "w, n": "number of weights, and of multiply-accumulates (MACs)",
        "x, y": "input and output, as x[channel, row, column]",
    },
    "Cells": {
        "□ ◇ ○ △": "input, the conv's own padding, a Pad's fill, a Pad's copy",
        "■ ◆ ● ▲": "the same under a tap",
        "× ⊘": "cropped",
        "⋯ *": "cells left out; a value that differs",
    },
    "In the graph": {
        "3×3 s2 d2 g4": "kernel, stride, dilation, groups",
        "H 1+2": "padding of an axis: beginning + end",
        "NCHW": "layout: batch, channels, height, width (L length, D depth)",
        "?": "a run-time size for which no formula was found",
        "┏━┓ ● ◌": "the selected match, another match, a near miss",
        "~ + − !": "changed, added, removed; rejected by the target",
        "▂ ▅ █": "at least 5%, 20% and 50% of the costliest node",
        "⊞": "a fold: shape arithmetic, a Q/DQ pair, or like branches",
        "← name  name →": "a stub: a wire too long to draw",
        "─│─  ─0─1─": "wires that cross; the order of operands",
    },
    "Verdicts": {
        "✓ ≈": "the check found identical outputs; within tolerance",
        "? ✗ …": "not checked; differs; still checking",
        "∀ ≤ ∅": "a rule is proved for all sizes; up to a bound; never applies",
        "✎ ⇄ ≠": "a hand edit: harmless, to inputs or outputs, to the behaviour",
        "↷": "undone, and can be redone",
    },
}


class Help(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("question_mark,q", "dismiss(None)", show=False)]

    def __init__(self, symbols_first: bool) -> None:
        super().__init__()
        self._order = (SIGNS, KEYS) if symbols_first else (KEYS, SIGNS)

    def compose(self) -> ComposeResult:
        sides = [Group(*_sections(side.items())) for side in self._order]
        table = Table.grid(padding=(0, 3))
        table.add_row(*sides)
        content = table if self.app.size.width >= 130 else Group(*sides)
        yield self.framed("Keys and symbols", "arrows scroll · escape closes", Scroller(Static(content)))


def _sections(sections: Iterable[tuple[str, dict[str, str]]]) -> Iterator[RenderableType]:
    for heading, entries in sections:
        table = Table.grid(padding=(0, 1))
        table.add_column(style=f"bold {palette.ACCENT}", width=14)
        for sign, meaning in entries.items():
            table.add_row(Text(sign), Text(meaning))
        yield from (Text(heading, palette.STRONG), table, Text())

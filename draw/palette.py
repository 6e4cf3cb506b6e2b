"""Colours by meaning. They are ANSI names, so that they suit a light terminal as well as a dark one."""

from ..graph.manual_edits.base import Effect
from ..session.check.verdict import Outcome

GOOD = "green"
BAD = "red"
CAUTION = "yellow"
ACCENT = "cyan"
QUIET = "bright_black"
STRONG = "bold"
BAR = "blue"

FAMILIES = {
    "conv": "bold blue",
    "movement": "magenta",
    "quantizer": "yellow",
    "terminal": "bold italic",
    "control": "bold red",
    "activation": "green",
    "reduction": "cyan",
    "other": "bold",
}

MATCH, NEAR_MISS, VIOLATION = "●", "◌", "!"
HAND_EDITS = {Effect.NONE: "✎", Effect.INTERFACE: "⇄", Effect.BEHAVIOUR: "≠"}
PENDING = ("…", QUIET)
OUTCOMES = {
    Outcome.IDENTICAL: ("✓", GOOD),
    Outcome.CLOSE: ("≈", GOOD),
    Outcome.UNCHECKED: ("?", CAUTION),
    Outcome.DIFFERS: ("✗", BAD),
}

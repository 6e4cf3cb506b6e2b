"""Colours by meaning. They are ANSI names, so that they suit a light terminal as well as a dark one."""

from ..session.check.verdict import Outcome

GOOD = "green"
BAD = "red"
CAUTION = "yellow"
ACCENT = "cyan"
QUIET = "bright_black"
STRONG = "bold"

FAMILIES = {
    "conv": "bold blue",
    "movement": "magenta",
    "quantizer": "yellow",
    "terminal": "bold green",
    "control": "bold red",
    "other": "bold",
}

MATCH, NEAR_MISS = "●", "◌"
PENDING = ("…", QUIET)
OUTCOMES = {
    Outcome.IDENTICAL: ("✓", GOOD),
    Outcome.CLOSE: ("≈", GOOD),
    Outcome.UNCHECKED: ("?", CAUTION),
    Outcome.DIFFERS: ("✗", BAD),
}

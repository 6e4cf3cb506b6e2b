"""Our two themes. Pictures use ANSI names, and each theme says what those look like."""

import os

from rich.terminal_theme import TerminalTheme
from textual.color import Color
from textual.theme import BUILTIN_THEMES, Theme


def _ansi(background: str, foreground: str, quiet: str, colours: str) -> TerminalTheme:
    normal = [Color.parse(each).rgb for each in (background, *colours.split(), foreground)]
    return TerminalTheme(normal[0], normal[-1], normal, [Color.parse(quiet).rgb, *normal[1:]])


DARK = Theme(
    "graphedit-dark",
    "#6cc7d9",
    accent="#6cc7d9",
    foreground="#d5dae3",
    background="#14171f",
    surface="#1b1f2a",
    panel="#232838",
)
LIGHT = Theme(
    "graphedit-light",
    "#0e7482",
    accent="#0e7482",
    foreground="#24292f",
    background="#fcfcfa",
    surface="#f1f2f0",
    panel="#e4e6e4",
    dark=False,
)
OURS = {theme.name: theme for theme in (DARK, LIGHT)}
DARK_ANSI = _ansi("#14171f", "#d5dae3", "#7d879c", "#f27983 #8fd18a #e8c476 #82aaff #c79bf0 #6cc7d9")
LIGHT_ANSI = _ansi("#fcfcfa", "#24292f", "#6a737d", "#cf222e #117a37 #9a6700 #0969da #8250df #0e7482")


def first() -> str:
    wanted = os.environ.get("TEXTUAL_THEME", "")
    return wanted if wanted in OURS | BUILTIN_THEMES else DARK.name

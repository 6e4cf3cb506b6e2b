"""Times a key of each kind other than next, apply and undo, in milliseconds until the last of its frames."""

import statistics
from collections.abc import Iterable

from screen import BOX, FRAME_GAP, Screen

KINDS = ("move", "move, Node tab", "box", "tab", "focus", "zoom", "dialog", "next, Taps tab", "rename")
REPEATS = 7
LAST_GAP = 0.1
"""Seconds of silence after which no further frame belongs to a key."""
HOME = "\x1b[H"
ENTER = "\r"
ESCAPE = "\x1b[27u"
"""As the kitty keyboard protocol sends it. After a bare one, Textual waits 0.1 s for more."""


def key_times(screen: Screen) -> dict[str, float]:
    screen.seconds_until(BOX)
    _press(screen, "jj" if screen.has_shown("Overview") else "vjj")
    times = {"box": _slowest(screen, ENTER, ESCAPE)}
    for kind, before, timed in (
        ("move", ["v", HOME], ["j"]),
        ("tab", "", ["4", "1"]),
        ("move, Node tab", "3", ["j"]),
        ("next, Taps tab", "2n", ["n"]),
        ("focus", "1", ["\t"]),
        ("zoom", "", ["z", "z"]),
        ("dialog", "", ["e", ESCAPE]),
    ):
        _press(screen, before)
        times[kind] = _slowest(screen, *timed)
    return times | {"rename": statistics.median(_rename(screen) for _ in range(REPEATS))}


def _press(screen: Screen, keys: Iterable[str]) -> None:
    for key in keys:
        screen.settle()
        screen.press(key)


def _slowest(screen: Screen, *keys: str) -> float:
    """Of their medians, when they are pressed in turn."""

    def timed(key: str) -> float:
        _press(screen, [key])
        return 1000 * screen.seconds_until(".", LAST_GAP)

    rounds = [[*map(timed, keys)] for _ in range(REPEATS)]
    return max(map(statistics.median, zip(*rounds, strict=True)))


def _rename(screen: Screen) -> float:
    """From enter in the form, until that has gone and the step shows."""
    _press(screen, ["e", "j", ENTER, "q", ENTER])
    took = 1000 * screen.seconds_until("modified", 3 * FRAME_GAP)
    _press(screen, "u")
    return took

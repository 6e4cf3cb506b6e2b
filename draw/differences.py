"""The differences between two models, as text."""

from collections import Counter

from rich.text import Text

from ..graph.diff.report import Diff, Difference
from . import palette
from .text import plain

_SIGNS = {"added": ("+", palette.GOOD), "removed": ("−", palette.BAD), "changed": ("~", palette.CAUTION)}


def difference_line(difference: Difference) -> Text:
    sign, colour = _SIGNS[difference.change]
    return Text.assemble(
        (f"{sign} {difference.kind:6} ", colour), plain(difference.name), plain(f"  {difference.detail}", palette.QUIET)
    )


def diff_tally(diff: Diff) -> Text:
    counts = Counter(difference.change for difference in diff.differences)
    parts = [Text(f"{counts[change]} {change}", colour) for change, (_, colour) in _SIGNS.items() if counts[change]]
    return Text(", ").join(parts) if parts else Text("No difference, names aside", palette.GOOD)

"""The command palette. Textual's own fills its list later, and fails on keys that come before that."""

from collections.abc import Iterable, Sequence

from rich.text import Text
from textual.app import SystemCommand

from ...draw import palette
from ..widgets.rows import Row, fixed
from .search import Search


class Commands(Search[SystemCommand]):
    def __init__(self, commands: Iterable[SystemCommand], title: str) -> None:
        super().__init__(title, "type to narrow the list", "enter chooses · escape cancels")
        self._commands = list(commands)

    def rows_for(self, query: str) -> Sequence[Row]:
        """Every word must occur. A whole title comes first, then those that have the words in their title."""
        words, width = query.lower().split(), max(len(each.title) for each in self._commands) + 2
        hits = [each for each in self._commands if all(w in f"{each.title} {each.help}".lower() for w in words)]
        hits.sort(key=lambda each: (each.title != query, not all(word in each.title.lower() for word in words)))
        return [
            fixed(each, Text.assemble((each.title.ljust(width), palette.STRONG), (each.help, palette.QUIET)))
            for each in hits
        ]

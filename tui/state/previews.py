"""What the Preview tab says of the selected match, and of the one that `n` leads to."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

from rich.console import RenderableType

from ...draw.preview import explanation
from ...passes.kit.rule import Match
from ...session.preview import Costs, Preview
from ...session.session import Session
from .selection import Selection

LARGE = 50
"""Nodes of a match or a step."""


class Explained(NamedTuple):
    body: RenderableType
    costs: Costs | None


class Previews:
    """The next one is made while the user reads this one, so that the key only has to paint it."""

    def __init__(self, session: Session, selection: Selection) -> None:
        self._session, self._selection = session, selection
        self._explained: WeakKeyDictionary[Preview, Explained] = WeakKeyDictionary()
        self._looked_from: tuple[Match, int] | None = None
        self._upcoming: Preview | None = None
        self.maths_first = False
        """Whether a preview begins with the maths."""

    def explained(self, preview: Preview) -> Explained:
        if preview not in self._explained:
            self._explained[preview] = Explained(explanation(preview, maths_first=self.maths_first), preview.costs())
        return self._explained[preview]

    def after(self, match: Match) -> Preview | None:
        """The next one, if that has been made."""
        return self._upcoming if self._looked_from == (match, self._session.revision) else None

    def is_long(self, match: Match) -> bool:
        return len(match.site.nodes) > LARGE and not self._session.has_preview(match)

    def look_ahead(self) -> Match | None:
        """The next match, if its preview was made just now. That cannot give way to a key, so a large one is left."""
        now, revision = self._selection.current(), self._session.revision
        if now is None or self._looked_from == (now, revision):
            return None
        self._looked_from, self._upcoming, match = (now, revision), None, self._selection.neighbour(now, 1)
        if match is now or self.is_long(match) or Preview(match).is_heavy:
            return None
        self._upcoming = self._session.preview_ahead(match)
        self.explained(self._upcoming)
        return match

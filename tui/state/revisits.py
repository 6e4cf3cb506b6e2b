"""What the screen showed on the other side of a large step, so that undo and redo can show it again at once."""

from collections.abc import Hashable
from typing import NamedTuple

from ...graph.ir.edit import Edit
from ...graph.ir.parts import Key
from ...session.history import Step
from ...session.session import Session
from .snapshot import GraphContent

SLOW_TO_DRAW = 500
"""Tensors that read differently since the last picture, or have other readers."""
MOST_KEPT = 4


class Visit(NamedTuple):
    viewpoint: Hashable
    """All but the model that decides the picture."""
    summary: str
    graph: GraphContent


class Revisits:
    """The latest step that is applied stands for the whole model, since no other history leads to it."""

    def __init__(self, session: Session) -> None:
        self._history = session.history
        self._visits: dict[Step | None, Visit] = {}
        self._undrawn = 0
        session.followers.append(self._follow)

    @property
    def follows_a_large_step(self) -> bool:
        """Whether the next picture does."""
        return self._undrawn > SLOW_TO_DRAW

    def note(self, visit: Visit) -> None:
        """It is kept if the next step is a large one."""
        visits = self._visits
        if visits and not self.follows_a_large_step:
            visits.popitem()
        visits.pop(self._history.latest, None)
        self._visits = dict(list(visits.items())[-MOST_KEPT:]) | {self._history.latest: visit}
        self._undrawn = 0

    def recall(self, viewpoint: Hashable) -> Visit | None:
        """None if it is as quick to draw anew."""
        visit = self._visits.get(self._history.latest)
        return visit if visit and visit.viewpoint == viewpoint and self.follows_a_large_step else None

    def _follow(self, _edit: Edit, changed: set[Key]) -> None:
        self._undrawn += len(changed)

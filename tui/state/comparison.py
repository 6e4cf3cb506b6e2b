"""Showing what has changed since a point of the history."""

from ...graph.diff.report import Diff
from ...session.session import Session
from .memo import Memo


class Comparison:
    """The point of the history that the model is compared with, if any."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._memo = Memo()
        self.position: int | None = None

    def start(self, position: int) -> None:
        self.position = position

    def end(self) -> None:
        self.position = None

    def follow_step(self) -> None:
        if (self.position or 0) > len(self._session.history.steps):
            self.end()

    @property
    def title(self) -> str:
        return f"changes since step {self.position}" if self.position else "changes since opening"

    @property
    def diff(self) -> Diff | None:
        session, position = self._session, self.position
        if position is None:
            return None
        key = session.revision, position
        return self._memo("diff", key, lambda: Diff.between(session.model_at(position), session.model))

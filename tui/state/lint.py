"""The violations of the chosen target, which are looked for while the screen is idle."""

from ...session.index import Progress
from ...session.repair import Violation, violations
from ...session.session import Session
from ...targets import load_target


class Lint:
    """After a step it keeps the old list until it has the new one, so that the screen does not flicker."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._found: list[Violation] = []
        self._revision = -1
        self._target: str | None = None

    @property
    def violations(self) -> list[Violation] | None:
        """None until the model has been looked through for this target."""
        return self._found if self._target == self._session.target else None

    def search_more(self, progress: Progress) -> bool:
        session = self._session
        if (self._revision, self._target) == (session.revision, session.target):
            return False
        self._found = violations(session, load_target(session.target), progress) if session.target else []
        self._revision, self._target = session.revision, session.target
        return True

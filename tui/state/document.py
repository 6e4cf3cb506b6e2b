"""The file behind a session: saving it, and the journal of what is not saved."""

from pathlib import Path

from ...session.journal import Journal
from ...session.session import Session


class Document:
    """Without a `source`, as in a lesson, nothing is journalled."""

    def __init__(self, session: Session, source: Path | None) -> None:
        self._session, self._source = session, source
        self.journal = Journal(source) if source else None

    @property
    def journalled(self) -> bool:
        return self.journal is None or self.journal.reaches(self._session.history.applied)

    def follow_step(self) -> None:
        if self.journal:
            self.journal.keep(self._session.history.applied if self._session.modified else [])

    def discard_journal(self) -> None:
        if self.journal:
            self.journal.keep([])

    def save(self, path: Path) -> None:
        self._session.save(path)
        self.discard_journal()
        if self._source and path.resolve() == self._source.resolve():
            self.journal = Journal(path, self._session.history.latest)

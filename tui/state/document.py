"""The file behind a session: saving it, and the journal of what is not saved."""

from collections.abc import Sequence
from pathlib import Path

from ...session.check.verdict import Verdict
from ...session.check.worker import Worker
from ...session.history import Step
from ...session.journal import Journal
from ...session.session import Session


class Document:
    """Without a `source`, as in a lesson, nothing is journalled."""

    def __init__(self, session: Session, source: Path | None) -> None:
        self._session, self._source = session, source
        self.journal = Journal(source) if source else None

    @property
    def journalled(self) -> bool:
        return self.journal is None or self.journal.holds(self._session.history.applied)

    def follow_step(self) -> None:
        if self.journal:
            self.journal.keep(self._session.history.applied if self._session.modified else [])

    def discard_journal(self) -> None:
        if self.journal:
            self.journal.keep([])

    def write(self, steps: Sequence[Step], path: Path, worker: Worker, overwrite: bool) -> Verdict | None:
        """Steps that were taken while the checks ran stay in the journal."""
        verdict = self._session.saver.write(steps, path, worker, overwrite)
        if self._source and path.resolve() == self._source.resolve():
            self.discard_journal()
            self.journal = Journal(path, self._session.saver.saved)
        self.follow_step()
        return verdict

    def close(self) -> None:
        if self.journal:
            self.journal.close()

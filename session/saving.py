"""The one way from a session to a file: every step's verdict, the whole model's, a look at the disk, and the write."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path

from ..graph.io import files
from ..graph.io.watch import FileWatch
from ..graph.ir.assemble import assemble
from ..graph.ir.model import Model
from .check.final import FinalCheck
from .check.verdict import TURNED_OFF, Outcome, Verdict
from .check.worker import Worker
from .history import History, Step
from .rejected import StepRejected
from .shapes import Shapes


class Saver:
    """It saves the model after given steps, so that the screen can take others while the checks run."""

    def __init__(self, model: Model, history: History, shapes: Shapes, verify: bool, watch: FileWatch) -> None:
        self._model, self._history, self.watch = model, history, watch
        self._final = FinalCheck(self._model_after, shapes) if verify else None
        self.saved: Step | None = None
        """The last step of the latest save."""

    def checks(self, steps: Sequence[Step], worker: Worker) -> Iterator[Future[Verdict]]:
        """Each is to be waited for before the next is asked for. Raises `Rejected` at the first that differs."""
        for change in (change for step in steps for change in step.changes):
            if not change.check.done():
                yield change.check
            if change.check.result().outcome == Outcome.DIFFERS:
                raise StepRejected(change, 0)
        if self._final:
            yield from self._final.run(steps, worker)

    def write(self, steps: Sequence[Step], path: Path, worker: Worker, overwrite: bool = False) -> Verdict | None:
        """Waits for the checks that have not ended. Gives the whole model's verdict, or None if nothing was rewritten.

        Raises `ChangedOnDisk` unless `overwrite` is set.
        """
        for check in self.checks(steps, worker):
            check.result()
        if not overwrite:
            self.watch.require_unchanged(path)
        with self._visiting(steps):
            files.save(self._model, path)
        self.watch.note(path)
        self.saved = steps[-1] if steps else None
        return self._final.verdict(steps) if self._final else TURNED_OFF

    def copy_after(self, steps: Sequence[Step]) -> Model:
        with self._visiting(steps):
            return Model(assemble(self._model), self._model.folder)

    def _model_after(self, steps: Sequence[Step]) -> Model:
        """Only to be read, so a copy is spared where it can be."""
        if not steps:
            return Model(self._model.proto, self._model.folder)
        return self.copy_after(steps) if self._history.way_to(steps) else self._model

    @contextmanager
    def _visiting(self, steps: Sequence[Step]) -> Generator[None]:
        """Not through the history: the model comes back as it is, so facts and matches need not hear of it."""
        edits = self._history.way_to(steps)
        for edit in edits:
            self._model.apply(edit)
        try:
            yield
        finally:
            for edit in reversed(edits):
                self._model.apply(edit.reversed())

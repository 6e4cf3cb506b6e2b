"""Handing trials to the process in which models run, so that a crash or a hang there is only a verdict here."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from ...graph.child import Child, NoAnswer
from .verdict import Outcome, Verdict

if TYPE_CHECKING:
    from ..proof.prover import Prover
    from .measurement import Measurement, Timing
    from .trial import Trial, Witness

PATIENCE = 120.0
"""Seconds for one check."""

MOST_WAITING = 512
MOST_WAITING_BYTES = 256 << 20
"""Waiting checks hold copies of their weights, so a pass does not run further ahead of them than these."""

BATCH = 128
"""Checks that are sent together. A busy session lets this thread run only every few milliseconds."""
BATCH_BYTES = 16 << 20

NOTHING_TO_RUN = Verdict(Outcome.IDENTICAL, "no output depends on what was removed, so nothing was run")
"""Earned without a run: a draft refuses any edit that takes away a tensor that is still read."""

_CLOSED = Verdict(Outcome.UNCHECKED, "the session was closed")


class _Job(NamedTuple):
    trials: Sequence[Trial | Measurement]
    wants_witness: bool
    answer: Future[Any]

    @property
    def size(self) -> int:
        return sum(trial.size for trial in self.trials)


class Worker:
    """The process starts on first use, and again after a crash."""

    def __init__(self, patience: float = PATIENCE) -> None:
        self._child = Child(f"{__package__}.server", patience)
        self._jobs: deque[_Job] = deque()
        """Those that have no answer yet, oldest first."""
        self._bytes = 0
        self._change = threading.Condition()
        self._closed = False
        self._prover: Prover | None = None
        self._thread = threading.Thread(target=self._serve, name="graphedit-check", daemon=True)

    @property
    def prover(self) -> Prover:
        """It has a process of its own, so that no check waits for a proof."""
        if self._prover is None:
            from ..proof.prover import Prover

            self._prover = Prover()
        return self._prover

    @property
    def proofs(self) -> list[Future[Any]]:
        return self._prover.begun if self._prover else []

    def warm_up(self) -> None:
        """Start the process ahead of the first check, since it takes a while to import onnxruntime."""
        with suppress(NoAnswer):  # the first check will say so
            self._child.start()

    def submit(self, trials: Sequence[Trial], answer: Future[Verdict] | None = None) -> Future[Verdict]:
        """The worst of their verdicts."""
        answer = answer or Future()
        if trials:
            return self._ask(_Job(trials, False, answer))
        answer.set_result(NOTHING_TO_RUN)
        return answer

    def witness(self, trial: Trial) -> Future[Witness | Verdict]:
        """The arrays of a run on which the two models differ, or else the verdict."""
        return self._ask(_Job([trial], True, Future()))

    def time(self, measurement: Measurement) -> Future[list[Timing] | Verdict]:
        """A timing for each of its models, or else a verdict that says why there is none."""
        return self._ask(_Job([measurement], False, Future()))

    def keep_up(self) -> None:
        """Wait until there is room for more checks."""
        while len(self._jobs) > MOST_WAITING or self._bytes > MOST_WAITING_BYTES:
            with self._change:
                waiting = [job.answer for job in self._jobs]
            # For half of them: waking for each would keep the two processes in step, one idle at a time.
            wait(waiting[len(waiting) // 2 :][:1])

    def close(self) -> None:
        with self._change:
            self._closed = True
            self._change.notify_all()
        self._child.close()
        if self._prover:
            self._prover.close()
        if self._thread.is_alive():
            self._thread.join()

    def _ask(self, job: _Job) -> Future[Any]:
        with self._change:
            if self._closed:
                job.answer.set_result(_CLOSED)
                return job.answer
            self._jobs.append(job)
            self._bytes += job.size
            self._change.notify_all()
            if self._thread.ident is None:
                self._thread.start()
        return job.answer

    def _serve(self) -> None:
        while batch := self._next_batch():
            try:
                for reply in self._child.ask([(job.trials, job.wants_witness) for job in batch], len(batch)):
                    self._answer(reply)
            except NoAnswer as error:  # only the job that caused it is answered; the others go to the next process
                self._answer(Verdict(Outcome.UNCHECKED, str(error)))
            batch.clear()  # or its weights would stay until the next check

    def _next_batch(self) -> list[_Job]:
        """The oldest jobs that are still wanted. Empty once the worker is closed and all have their answer."""
        with self._change:
            while True:
                batch: list[_Job] = []
                room = BATCH_BYTES
                while len(batch) < min(BATCH, len(self._jobs)) and room > 0:
                    job = self._jobs[len(batch)]
                    if job.answer.running() or job.answer.set_running_or_notify_cancel():
                        batch.append(job)
                        room -= job.size
                    else:
                        self._drop(len(batch))
                if batch or self._closed:
                    return batch
                self._change.wait()

    def _answer(self, reply: Witness | Verdict) -> None:
        with self._change:
            job = self._drop(0)
        job.answer.set_result(reply)

    def _drop(self, position: int) -> _Job:
        job = self._jobs[position]
        del self._jobs[position]
        self._bytes -= job.size
        return job


class _Settled(Future[Verdict]):
    """It needs no lock, and a pass asks it several times for each step."""

    def __init__(self, verdict: Verdict) -> None:
        super().__init__()
        self._verdict = verdict
        self.set_result(verdict)

    def done(self) -> bool:
        return True

    def result(self, timeout: float | None = None) -> Verdict:
        return self._verdict


def settled(verdict: Verdict) -> Future[Verdict]:
    """A check that needs no run."""
    return _Settled(verdict)

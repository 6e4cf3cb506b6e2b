"""The process in which models run. It ends when its input closes or its parent dies, so it cannot outlive us."""

import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from ...graph.limits import CHECK_MEMORY
from .trial import Trial, Witness
from .verdict import Outcome, Verdict, worst

PATIENCE = 120.0
"""Seconds for one trial."""

WEIGHT_COPIES = 6
"""How often an engine may hold a model: as bytes, parsed, as tensors and packed for its kernels."""

NOTHING_TO_RUN = Verdict(Outcome.IDENTICAL, "no output depends on what was removed, so nothing was run")
"""Earned without a run: a draft refuses any edit that takes away a tensor that is still read."""


class Worker:
    """Starts on first use, and again after a crash."""

    def __init__(self, patience: float = PATIENCE) -> None:
        self._patience = patience
        self._queue = ThreadPoolExecutor(1, "graphedit-check")
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self._closed = False

    def submit(self, trials: Sequence[Trial]) -> Future[Verdict]:
        return self._queue.submit(lambda: worst(map(self._judge, trials)) if trials else NOTHING_TO_RUN)

    def witness(self, trial: Trial) -> Future[Witness | Verdict]:
        """The arrays of a run on which the two models differ, or else the verdict."""
        return self._queue.submit(self._judge, trial, True)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._process:
                self._process.kill()
        self._queue.shutdown(cancel_futures=True)
        self._discard()

    def _judge(self, trial: Trial, arrays: bool = False) -> Any:
        with self._lock:
            if self._closed:
                return Verdict(Outcome.UNCHECKED, "the session was closed")
            # A session of its own keeps Ctrl-C from it; -P keeps the current folder out of its imports.
            process = self._process = self._process or subprocess.Popen(
                [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({os.getpid()})"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        assert process.stdin and process.stdout
        alarm = threading.Timer(self._patience, process.kill)
        alarm.start()
        try:
            pickle.dump((trial, arrays), process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            self._discard()
            slow = f"it ran for more than {self._patience:g} s"
            return Verdict(Outcome.UNCHECKED, slow if alarm.finished.wait(0.1) else "the engine crashed")
        finally:
            alarm.cancel()

    def _discard(self) -> None:
        with self._lock:
            process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                process.kill()


def serve(parent: int) -> None:
    from .compare import judge
    from .witness import witness

    threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever an engine prints must not get among the replies
    with suppress(EOFError):
        while True:
            trial, arrays = pickle.load(sys.stdin.buffer)
            _cap_memory(CHECK_MEMORY + WEIGHT_COPIES * (len(trial.before) + len(trial.after)))
            pickle.dump((arrays and witness(trial)) or judge(trial), replies)
            replies.flush()
            _cap_memory(None)


def _end_with(parent: int) -> None:
    """In the middle of a run, nothing reads the input and finds it closed."""
    while os.name != "posix" or os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def _cap_memory(most: int | None) -> None:
    if sys.platform == "linux":  # elsewhere the limit does not count mapped memory, or does not exist
        import resource

        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        allowed = hard if most is None else most if hard == resource.RLIM_INFINITY else min(most, hard)
        resource.setrlimit(resource.RLIMIT_DATA, (allowed, hard))

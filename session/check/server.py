"""The process in which models run. It ends when its input closes or its parent dies, so it cannot outlive us."""

import gc
import os
import pickle
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ...graph.limits import CHECK_MEMORY
from .compare import judge
from .measurement import Measurement, Timing
from .profiler import timed
from .trial import Witness
from .verdict import Verdict, worst
from .witness import witness

WEIGHT_COPIES = 6
"""How often an engine may hold a model: as bytes, parsed, as tensors and packed for its kernels."""


def serve(parent: int) -> None:
    gc.freeze()
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever an engine prints must not get among the replies
    with suppress(EOFError):
        while True:
            for trials, wants_witness in pickle.load(sys.stdin.buffer):
                pickle.dump(_answer(trials, wants_witness), replies)
                replies.flush()


def _answer(trials: Sequence[Any], wants_witness: bool) -> Witness | Verdict | list[Timing]:
    _cap_memory(CHECK_MEMORY + WEIGHT_COPIES * sum(trial.size for trial in trials))
    try:
        if isinstance(trials[0], Measurement):
            return timed(trials[0])
        return (witness(trials[0]) if wants_witness else None) or worst(map(judge, trials))
    finally:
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


if __name__ == "__main__":
    serve(int(sys.argv[1]))

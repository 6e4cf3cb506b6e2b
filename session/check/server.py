"""The process in which checks run."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ...graph.child import memory_cap, serve
from ...graph.limits import CHECK_MEMORY
from .measurement import Measurement, Timing
from .profiler import timed
from .repeats import judge_once
from .trial import Witness
from .verdict import Verdict, worst
from .witness import witness

WEIGHT_COPIES = 8
"""How often an engine may hold a model: as bytes, parsed, as tensors and packed, also to measure its rounding."""


def _answers(jobs: Iterable[tuple[Sequence[Any], bool]]) -> Iterator[Witness | Verdict | list[Timing]]:
    for trials, wants_witness in jobs:
        with memory_cap(CHECK_MEMORY + WEIGHT_COPIES * sum(trial.size for trial in trials)):
            if isinstance(trials[0], Measurement):
                answer = timed(trials[0])
            else:
                answer = witness(trials[0]) if wants_witness else worst(map(judge_once, trials))
        yield answer


if __name__ == "__main__":
    serve(_answers)

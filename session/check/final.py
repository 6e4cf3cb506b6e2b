"""The last check before a save: whole models, so that it shares no belief about a region with the steps' checks.

A hand edit changes the function on purpose, so each run of rewrites between hand edits is compared by itself:

    opened ─ fuse-pad ─ tidy ─ ✎ cut ─ split-grouped ─ saved
    └────── compared ──────┘          └─── compared ───┘
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future

from ...graph.errors import Undecided, UserError
from ...graph.ir.model import Model
from ..history import Step
from ..rejected import ModelRejected
from ..shapes import Shapes, at_common_sizes, fitting
from .verdict import Outcome, Verdict, worst
from .whole import interface, trial_between
from .worker import Worker, settled


class FinalCheck:
    """It remembers the runs that it has compared, so that saving again does not repeat them."""

    def __init__(self, model_after: Callable[[Sequence[Step]], Model], shapes: Shapes) -> None:
        self._model_after, self._shapes = model_after, shapes
        self._checks: dict[tuple[Step, Step], Future[Verdict]] = {}

    def run(self, steps: Sequence[Step], worker: Worker) -> Iterator[Future[Verdict]]:
        """Each check is to be waited for before the next is asked for. Raises `ModelRejected` if one differs."""
        for run in _runs_of_rewrites(steps):
            if (ends := (steps[run[0]], steps[run[-1]])) not in self._checks:
                before, after = self._model_after(steps[: run.start]), self._model_after(steps[: run.stop])
                shapes = fitting(after, fitting(before, self._shapes))
                self._checks[ends] = compare_models(before, after, shapes, worker)
                del before, after  # they may be large, and the wait long
                yield self._checks[ends]
            if (verdict := self._checks[ends].result()).outcome == Outcome.DIFFERS:
                raise ModelRejected(steps[run.start : run.stop], verdict)

    def verdict(self, steps: Sequence[Step]) -> Verdict | None:
        """Once they have been run. None if no step is a rewrite."""
        verdicts = [self._checks[steps[run[0]], steps[run[-1]]].result() for run in _runs_of_rewrites(steps)]
        return worst(verdicts) if verdicts else None


def compare_models(first: Model, second: Model, shapes: Shapes, worker: Worker) -> Future[Verdict]:
    if interface(first) != interface(second):
        ends = (f"{', '.join(inputs)} → {', '.join(outputs)}" for inputs, outputs in map(interface, (first, second)))
        detail = "the inputs and outputs are {} in one and {} in the other".format(*ends)
        return settled(Verdict(Outcome.DIFFERS, detail))
    facts = at_common_sizes(first, second, shapes)
    try:
        return worker.submit([trial_between(facts, second)])
    except (Undecided, UserError) as unknown:
        return settled(Verdict(Outcome.UNCHECKED, str(unknown).rstrip(".")))


def _runs_of_rewrites(steps: Sequence[Step]) -> Iterator[range]:
    for by_hand, run in itertools.groupby(range(len(steps)), lambda index: bool(steps[index].changes[0].effect)):
        if not by_hand:
            indices = list(run)
            yield range(indices[0], indices[-1] + 1)

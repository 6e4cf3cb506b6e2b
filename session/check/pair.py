"""The two models of a trial, loaded once in one engine and compared on one input at a time."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ...graph.analysis.sizes import Array
from ...graph.engines import Engine
from .difference import Difference, distance, tensors
from .rounding import Jittered
from .tolerance import PRECISION, coarsest
from .trial import Trial
from .verdict import Outcome, Verdict

MOST_DRAWS = 8
"""Of the jitter. One may happen to leave a cell where it is, so a difference stands only after all of them."""

_THE_SAME = Verdict(Outcome.IDENTICAL, "the same outputs")

T = TypeVar("T")


class ResultFails(Exception):
    """The original ran, and the result does not."""


class Finding(NamedTuple):
    """What one input showed."""

    verdict: Verdict
    inputs: Mapping[str, Array]
    wrong: tuple[Difference, ...] = ()
    counts: bool = True
    """Not where the outputs are apart, but rounding alone moves them as far as they are large."""


class Runs(NamedTuple):
    """Of both models, on one input."""

    inputs: Mapping[str, Array]
    outputs: list[Any]
    results: Callable[[], list[Any]]
    """Gives the other model's outputs."""


class Pair:
    """Raises whatever the engine does where it cannot load the original."""

    def __init__(self, trial: Trial, engine: Engine) -> None:
        self.trial, self.engine = trial, engine
        self._before, after = self._both(lambda: engine.start(trial.before), lambda: engine.start(trial.after))
        self._after = cache(after)
        self.dtype = coarsest(trial.tolerance.dtype, engine.finest)
        usual = PRECISION[self.dtype]
        self._precision = usual._replace(close=min(usual.close * trial.tolerance.slack, max(usual.close, 1e-2)))
        self._jittered: dict[int, Jittered] = {}

    def _both(self, first: Callable[[], T], second: Callable[[], T]) -> tuple[T, Callable[[], T]]:
        """Costly models work side by side. Either way, the second's error is raised only when it is asked for."""
        if not self.trial.is_costly:
            return first(), second
        with ThreadPoolExecutor(1) as other_core:
            later = other_core.submit(second)
            return first(), later.result

    def run(self, inputs: Mapping[str, Array]) -> Runs:
        """Raises the engine's error where the original does not take the input."""
        return Runs(inputs, *self._both(lambda: self._before(inputs), lambda: self._after()(inputs)))

    def compare(self, run: Runs, ordinary: bool) -> Finding:
        inputs, outputs = run.inputs, run.outputs
        try:
            results = run.results()
        except Exception as error:  # the engines raise whatever they like
            raise ResultFails(brief(error)) from error
        found: dict[tuple[int, int], Difference] = {}
        for place, (name, before, after) in enumerate(zip(self.trial.outputs, outputs, results, strict=True)):
            if len(before := tensors(before)) != len(after := tensors(after)):
                detail = f"{name} had the length {len(before)} and has {len(after)}"
                return Finding(Verdict(Outcome.DIFFERS, detail, np.inf), inputs)
            for item, (wanted, got) in enumerate(zip(before, after, strict=True)):
                if difference := Difference.between(name, wanted, got, self._precision, not ordinary):
                    found[place, item] = difference
        if not found:
            return Finding(_THE_SAME, inputs)
        suspects = {key: difference for key, difference in found.items() if not difference.is_close}
        wrong, counts = self._unexplained(suspects, inputs, ordinary) if suspects else ((), True)
        if wrong:
            worst = max(wrong, key=lambda difference: difference.share)
            return Finding(Verdict(Outcome.DIFFERS, str(worst), worst.share), inputs, wrong)
        share = max(difference.share for difference in found.values())
        return Finding(Verdict(Outcome.CLOSE, f"relative error up to {share:.0e}", share), inputs, counts=counts)

    def _unexplained(
        self, suspects: Mapping[tuple[int, int], Difference], inputs: Mapping[str, Array], ordinary: bool
    ) -> tuple[tuple[Difference, ...], bool]:
        """The differences that rounding does not explain, and whether the input says anything at all."""
        moved = {key: np.zeros(each.wanted.shape) for key, each in suspects.items()}
        wrong = tuple(suspects.values())
        most = dict.fromkeys(moved, np.inf)
        for draw, side in enumerate([0] * MOST_DRAWS + [1] * (0 if ordinary else MOST_DRAWS)):
            if draw == MOST_DRAWS:  # where the original is exact, the result's rounding excuses no jump
                most |= {key: self._slight(inputs, each) for key, each in suspects.items() if not moved[key].any()}
            try:
                up, down = self._jitter(side)(inputs)
                for (place, item), so_far in moved.items():
                    found = _spread(suspects[place, item], tensors(up[place])[item], tensors(down[place])[item])
                    np.maximum(so_far, np.minimum(found, most[place, item]), out=so_far)
            except Exception as error:
                if is_out_of_memory(error):
                    raise
                if side not in self._jittered:  # it does not load, so rounding explains nothing
                    break
            if not (wrong := tuple(each for key, each in suspects.items() if not each.is_explained_by(moved[key]))):
                break
        return wrong, not any(each.is_swamped_by(moved[key]) for key, each in suspects.items())

    def _slight(self, inputs: Mapping[str, Array], difference: Difference) -> float:
        """The error that cancellation may leave among numbers of this size."""
        numbers = (cells for cells in (*inputs.values(), difference.wanted) if cells.dtype.kind == "f")
        return self._precision.close * max(
            [1, *(float(np.abs(cells[np.isfinite(cells)]).max(initial=0)) for cells in numbers)]
        )

    def _jitter(self, side: int) -> Jittered:
        if side not in self._jittered:
            model = (self.trial.before, self.trial.after)[side]
            self._jittered[side] = Jittered(model, self.engine, self.dtype, self.trial.tolerance.longest_sum)
        return self._jittered[side]


def _spread(difference: Difference, up: Array, down: Array) -> Array | float:
    """How far apart the two jittered copies are. A length may follow from the data, as that of speech does."""
    wanted = difference.wanted
    if up.shape == down.shape:
        return distance(up, down) if up.shape == wanted.shape else 0
    if difference.errors is None:
        return np.inf
    return next((2 * distance(each, wanted) for each in (up, down) if each.shape == wanted.shape), 0)


def is_out_of_memory(error: BaseException | None) -> bool:
    """That is our cap, and says nothing about the rewrite."""
    return isinstance(error, MemoryError) or bool(re.search("bad_alloc|Failed to allocate memory", str(error)))


def brief(error: Exception) -> str:
    """The cause, without onnxruntime's error codes and source paths."""
    text = " ".join(str(error).split())
    text = re.sub(r"^.*Status Message: |^\[ONNXRuntimeError\] : \d+ : \w+ : |\S+\.(cc|h):\d+ ", "", text)
    return text[-160:] or type(error).__name__

"""At which sizes and on which inputs the two models of a trial are run."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import cycle
from typing import Any

import numpy as np

from ...graph.analysis.sizes import Array, numpy_type
from ...graph.views.trial_sizes import reduced
from .aim import aimed
from .difference import tensors
from .pair import Finding, Pair, ResultFails, Runs
from .stimuli import LOUD, NEGATIVE, RANDOM, VERY_LOUD, ZERO, Stimulus, against, drawn
from .survey import Survey
from .trial import Feed, Noise
from .verdict import NOTHING_TO_TELL, Outcome, Verdict, worst

FEWEST_SIZES, USUAL_SIZES, MOST_SIZES = 2, 3, 5
"""Of run-time sizes. Those beyond the usual are taken only from the first candidates, which are small."""

LARGEST_FALLBACK = 1 << 21
"""Cells of a size that is tried because smaller ones failed. With three open axes, the last candidates are huge."""

FEW_CELLS = 8
"""So few, such as one flag, may come out the same in several runs by chance."""

ENOUGH_CELLS, MOST_ROUNDS = 1 << 9, 8
"""A small output gets more random inputs, until it has shown about as many cells as a larger one."""
QUANTIZED_EFFORT = 12
"""So many times more. An error of a fraction of a step shows only in that fraction of the cells."""

MANY_CELLS = 1 << 14
"""From here on, most inputs are tried at a reduced size."""

ENOUGH_SECONDS = 30
"""After these, no further input is tried, so that the verdict comes before the worker's patience ends."""

UNSTEADY = Verdict(Outcome.UNCHECKED, "their outputs are apart, but rounding alone moves the original's as far")


class Comparison:
    """All the runs of one trial, up to the first that shows a difference."""

    def __init__(self, pair: Pair, where: str) -> None:
        self.pair, self._trial = pair, pair.trial
        self._random = np.random.default_rng(0)
        self._survey = Survey.of([self._trial.before, self._trial.after])
        self._output_cells = 0
        self._is_always_empty = False
        """Whether some output has no cells at any size. The others are then judged as usual."""
        self._edge_sizes: set[tuple[tuple[int, ...], ...]] = set()
        self.feeds: list[Feed] = []
        """Those that the original runs on."""
        self._reduced: dict[int, list[Feed]] = {}
        self._values: set[float] = set()
        """Up to two that the original has given."""
        self.wrong: Finding | None = None
        self.verdict = self._verdict(where)

    def _verdict(self, where: str) -> Verdict:
        trial, verdicts, left_out, is_steady = self._trial, list[Verdict](), 0, False
        deadline = time.monotonic() + ENOUGH_SECONDS
        for stimulus, finding in self._findings():
            if (found := finding.verdict).outcome == Outcome.DIFFERS:
                self.wrong = finding
                on = "" if stimulus.ordinary else f" on {stimulus.name}"
                return replace(found, detail=f"{found.detail}{on}{where}{trial.remark}")
            verdicts += [found] * finding.counts
            left_out += not finding.counts
            is_steady |= finding.counts and stimulus.ordinary
            if time.monotonic() > deadline:
                where += "; more would take too long"
                break
        if not is_steady:
            return UNSTEADY
        if trial.must_vary and self.feeds[0] and len(self._values) < 2:
            return NOTHING_TO_TELL
        how = f"on {len(verdicts)} input{'s' * (len(verdicts) > 1)}" if self.feeds[0] else "as constants"
        if (sizes := len({*map(_shapes, self.feeds), *self._edge_sizes})) > 1:
            how += f" of {sizes} sizes"
        if left_out:
            where += f"; on {left_out} more, rounding alone moves the original as far"
        found = worst(verdicts)
        return replace(found, detail=f"{found.detail} {how}{where}{trial.remark}")

    def _findings(self) -> Iterator[tuple[Stimulus, Finding]]:
        yield from self._at_each_size()
        if not (cells := cell_count(self.feeds[0])):
            return
        for feed in self._trial.edge_feeds:
            if found := self._tried(RANDOM[0], feed):
                self._edge_sizes.add(_shapes(feed))
                yield RANDOM[0], found
        places = cycle(sorted(range(len(self.feeds)), key=lambda place: cell_count(self.feeds[place])))
        for stimulus in self._stimuli(cells):
            everywhere = stimulus.at_every_size and not self._trial.is_costly
            for place in range(len(self.feeds)) if everywhere else [next(places)]:
                may_reduce = cells > MANY_CELLS and not everywhere
                found = self._at_reduced_size(stimulus, place) if may_reduce else None
                if found := found or self._tried(stimulus, self.feeds[place]):
                    yield stimulus, found
        models, first = [self._trial.before, self._trial.after], self.feeds[0]
        for stimulus in aimed(self._survey, models, self.pair.engine, lambda each: self._drawn(each, first)):
            if found := self._tried(stimulus, first):
                yield stimulus, found

    def _stimuli(self, cells: int) -> Sequence[Stimulus]:
        more_random = RANDOM[len(self.feeds) :]
        if self._trial.is_costly and not any(map(_takes_patterns, self.feeds[0].values())):
            return more_random
        if self._trial.is_costly and self._survey.bends_alike:
            return [*more_random, NEGATIVE, ZERO, LOUD]
        if self._survey.is_linear and cells > FEW_CELLS and not self._survey.table_rows:
            more_random = []
        elif not self._trial.is_costly:
            effort = QUANTIZED_EFFORT if self._survey.is_quantized else 1
            rounds = effort * ENOUGH_CELLS // max(1, self._output_cells, cells // 16)
            kinds = [*RANDOM, LOUD, VERY_LOUD] if self._survey.is_quantized else RANDOM
            more_random += kinds * min(effort * MOST_ROUNDS, rounds)
        return [*more_random, *against(self._survey, self.pair.dtype)]

    def _at_each_size(self) -> Iterator[tuple[Stimulus, Finding]]:
        """One random input for each candidate that the original takes. Raises its error if it takes none."""
        failures: list[Exception] = []
        too_small: list[Feed] = []
        largest = max(LARGEST_FALLBACK, 8 * cell_count(self._trial.feeds[0]))
        candidates, most = [feed for feed in self._trial.feeds if cell_count(feed) <= largest], MOST_SIZES
        if not self._survey.is_size_sensitive or self._trial.is_costly:
            first, *others = candidates[:MOST_SIZES]
            candidates, most = [first, *sorted(others, key=cell_count), *candidates[MOST_SIZES:]], FEWEST_SIZES
            if self._survey.is_size_sensitive:
                most = USUAL_SIZES
        for place, feed in enumerate(candidates):
            if len(self.feeds) >= (min(most, USUAL_SIZES) if place > MOST_SIZES else most):
                break
            inputs = self._drawn(stimulus := RANDOM[len(self.feeds) % len(RANDOM)], feed)
            try:
                run = self.pair.run(inputs)
            except Exception as error:
                failures.append(error)
                continue
            if _is_empty(run.outputs):
                too_small.append(feed)
            else:
                self.feeds.append(feed)
                self._output_cells += sum(each.size for each in tensors(run.outputs))
                yield stimulus, self._compared(stimulus, run)
        if not self.feeds:
            if not too_small:
                raise failures[0]
            self.feeds.append(too_small[-1])
            self._is_always_empty = True
            yield RANDOM[0], self._compared(RANDOM[0], self.pair.run(self._drawn(RANDOM[0], too_small[-1])))

    def _at_reduced_size(self, stimulus: Stimulus, place: int) -> Finding | None:
        """Only agreement counts there: a rewrite need not be right at a size that the model cannot have."""
        feed = self.feeds[place]
        if place not in self._reduced:
            self._reduced[place] = [each for last in (False, True) if (each := _reduced(feed, last))]
        while candidates := self._reduced[place]:
            with suppress(ResultFails):
                if (found := self._tried(stimulus, candidates[0])) and found.verdict.passed:
                    return found
            del candidates[0]
        return None

    def _tried(self, stimulus: Stimulus, feed: Feed) -> Finding | None:
        """None where the original does not take it."""
        inputs = self._drawn(stimulus, feed)
        try:
            run = self.pair.run(inputs)
        except Exception:
            return None
        if _is_empty(run.outputs) and not self._is_always_empty:
            return None
        return self._compared(stimulus, run)

    def _drawn(self, stimulus: Stimulus, feed: Feed) -> dict[str, Array]:
        return drawn(feed, stimulus, self._random, self._survey)

    def _compared(self, stimulus: Stimulus, run: Runs) -> Finding:
        for output in tensors(run.outputs) if len(self._values) < 2 else ():
            if output.size and output.dtype.kind != "O":
                cells = np.nan_to_num(output.astype(float))
                self._values |= {cells.min(), cells.max()}
        return self.pair.compare(run, stimulus.ordinary)


def _takes_patterns(given: Noise | Array) -> bool:
    """Indices, lengths and settings do not."""
    if not isinstance(given, Noise) or given.positive:
        return False
    return (dtype := numpy_type(given.dtype)).kind not in "iu" or dtype.itemsize == 1


def _shapes(feed: Feed) -> tuple[tuple[int, ...], ...]:
    return tuple(each.shape for each in feed.values())


def _is_empty(outputs: list[Any]) -> bool:
    """A size at which a crop leaves nothing proves nothing, and a right result need not run at it."""
    return any(isinstance(output, np.ndarray) and not output.size for output in outputs)


def cell_count(feed: Feed) -> int:
    return sum(math.prod(each.shape) for each in feed.values() if isinstance(each, Noise))


def _reduced(feed: Feed, channels_last: bool) -> Feed | None:
    smaller: Feed = {
        name: replace(each, shape=reduced(each.shape, channels_last), seen=None) if isinstance(each, Noise) else each
        for name, each in feed.items()
    }
    return smaller if cell_count(smaller) < cell_count(feed) else None

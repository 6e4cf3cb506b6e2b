"""Finding runs of units that repeat, as `abcabcabc` does, and making each a stack of copies."""

import itertools
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..analysis.sizes import Array
from .kinds import signature
from .units import Unit, joined

LONGEST_PERIOD = 160
MOST_STAGES = 8
"""A run is cut into stages unless that would leave more than this."""


class Run(NamedTuple):
    """Between `start` and `stop`, each unit equals the one `period` places before."""

    start: int
    stop: int
    period: int

    @property
    def copies(self) -> int:
        return (self.stop - self.start) // self.period


def stacked(units: Sequence[Unit]) -> list[Unit]:
    """The run that hides the most goes first. What is left on each side of it is searched again."""
    if len(units) < 2:
        return list(units)
    numbers: dict[Hashable, int] = {}
    codes = np.array([numbers.setdefault(signature(unit), len(numbers)) for unit in units])
    worth = [0, *itertools.accumulate(10 * unit.layers + 1 for unit in units)]

    def hidden(run: Run) -> int:
        each = worth[run.start + run.period] - worth[run.start]
        return each * (run.copies - 1) if run.copies > 2 or each > 10 else 0

    result: list[Unit] = []
    waiting: list[list[Unit] | tuple[int, int, list[Run]]] = [(0, len(units), list(_runs(codes)))]
    while waiting:
        if isinstance(top := waiting.pop(), list):
            result += top
            continue
        low, high, runs = top
        clipped = (Run(max(run.start, low), min(run.stop, high), run.period) for run in runs)
        runs = [run for run in clipped if run.copies > 1 and hidden(run)]
        if not runs:
            result += units[low:high]
            continue
        middle = (low + high) // 2  # among equals, so that the search halves
        best = max(runs, key=lambda run: (hidden(run), -run.period, -abs(run.start - middle)))
        if (start := _phase(units, codes, best)) is None:
            waiting.append((low, high, [run for run in runs if run != best]))
            continue
        stop = start + best.copies * best.period
        copies = [joined(stacked(units[at : at + best.period])) for at in range(start, stop, best.period)]
        waiting += [(stop, high, runs), [_stack(stage) for stage in _stages(copies)], (low, start, runs)]
    return result


def _runs(codes: Array) -> Iterator[Run]:
    for period in range(1, min(len(codes) // 2, LONGEST_PERIOD) + 1):
        same = np.concatenate([[False], codes[:-period] == codes[period:], [False]])
        starts, stops = np.flatnonzero(same[1:] != same[:-1]).reshape(-1, 2).T
        long = stops - starts >= period
        for start, stop in zip(starts[long].tolist(), stops[long].tolist(), strict=True):
            yield Run(start, stop + period, period)


def _phase(units: Sequence[Unit], codes: Array, run: Run) -> int | None:
    """Where a run has part of a copy to spare, it starts where the fewest wires are cut, or else at a change of size.

    None if it is a coincidence: in `aab aab aaaa`, what repeats is `a`.
    """
    length = run.copies * run.period

    def cuts_a_stack(at: int) -> bool:
        alike = run.period > 1 and 0 < at < len(units) and codes[at - 1] == codes[at]
        return alike and units[at].layers > (run.copies > 3)

    def cost(start: int) -> tuple[int, bool]:
        copy = joined(units[start : start + run.period])
        return len(copy.feeds) + len(copy.writes), not units[start].resizes

    starts = range(run.start, run.stop - length + 1)
    return min((at for at in starts if not cuts_a_stack(at) and not cuts_a_stack(at + length)), key=cost, default=None)


def _stages(copies: list[Unit]) -> list[list[Unit]]:
    """A stage ends where the resolution changes, and where a skip leaves or arrives, so that its wire shows."""
    whole = joined(copies)
    if not any(name in copies[0].writes for name in copies[1].feeds):  # side by side
        return [copies]
    resizing = {at for at, copy in enumerate(copies) if copy.resizes}
    leaving = {at + 1 for at, copy in enumerate(copies) if not whole.writes.keys().isdisjoint(copy.writes)}
    own = set(whole.feeds).difference(copies[0].feeds)
    arriving = {at for at, copy in enumerate(copies) if not own.isdisjoint(copy.feeds)}
    skips = leaving | arriving if resizing else set[int]()
    for cuts in (resizing | skips, resizing):
        if len(ends := sorted({0, len(copies), *cuts})) - 1 <= MOST_STAGES:
            return [copies[start:stop] for start, stop in itertools.pairwise(ends)]
    return [copies]


def _stack(copies: list[Unit]) -> Unit:
    unit = joined(copies)
    unit.is_stack = unit.is_stack or len(copies) > 1
    return unit

"""Many choices of numbers for a law's symbols at once: a column for each symbol, and a row for each case."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..term import Term
from .claim import names_in

MOST_CASES = 60_000
_NEAR_ZERO = [0, *(sign * number for number in range(1, 65) for sign in (1, -1))]


def _ceil_divide(dividend: Any, divisor: Any) -> Any:
    return -np.floor_divide(-dividend, divisor)


_OPERATIONS: Mapping[str, Callable[..., Any]] = {
    **{"+": np.add, "-": np.subtract, "*": np.multiply, "neg": np.negative, "max": np.maximum, "min": np.minimum},
    **{"/": np.floor_divide, "//": np.floor_divide, "%": np.mod, "ceil": _ceil_divide},
    **{"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt, "==": operator.eq, "!=": operator.ne},
    **{"and": np.logical_and, "or": np.logical_or, "not": np.logical_not},
}

Numbers = dict[str, float]
"""One case. Whole numbers are ints."""


@dataclass(frozen=True)
class Cases:
    """A fast sieve. What it lets through is worked out again by `Term.evaluate`, which knows undefined results."""

    names: Sequence[str]
    table: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.table)

    def __iter__(self) -> Iterator[Numbers]:
        for row in self.table:
            yield {name: int(n) if n.is_integer() else n for name, n in zip(self.names, row.tolist(), strict=True)}

    def __getitem__(self, which: slice | NDArray[np.bool_]) -> Cases:
        return Cases(self.names, self.table[which])

    def where(self, conditions: Iterable[Term]) -> Cases:
        cases = self
        for condition in conditions:
            if not (holds := cases.hold([condition])).all():
                cases = cases[holds]
        return cases

    def hold(self, conditions: Iterable[Term]) -> NDArray[np.bool_]:
        columns, holds = dict(zip(self.names, self.table.T, strict=True)), np.ones(len(self), bool)
        with np.errstate(all="ignore"):
            for condition in conditions:
                holds &= condition.fold(lambda leaf: columns.get(leaf.name, leaf.value), _OPERATIONS)
        return holds


def smallest(names: Sequence[str], conditions: Sequence[Term], extra: Mapping[str, Sequence[float]]) -> Cases:
    """Those that meet the conditions, by how far their numbers are from the least that each may be."""
    domains = [_domain(name, conditions, [*_NEAR_ZERO[:5], *extra.get(name, ()), *_NEAR_ZERO[5:]]) for name in names]
    counts = np.ones(1)
    for domain in domains:
        counts = np.convolve(counts, np.ones(max(len(domain), 1)))
    budget = int(np.searchsorted(counts.cumsum(), MOST_CASES)) - 1
    table, costs = np.zeros((1, 0)), np.zeros(1, int)
    for domain in domains:
        row, choice = np.nonzero(costs[:, None] + np.arange(min(len(domain), budget + 1)) <= budget)
        table, costs = np.column_stack([table[row], domain[choice]]), costs[row] + choice
    return Cases(names, table[np.argsort(costs, kind="stable")]).where(conditions)


def scattered(
    names: Sequence[str], conditions: Sequence[Term], sizes: Collection[str], marks: Iterable[float]
) -> Cases:
    """Larger ones, drawn with a fixed seed. Some lie next to `marks`, where a rule may change its ways."""
    random, count = np.random.default_rng(0), MOST_CASES // 3
    near = [sign * round(mark) + by for mark in marks if 4 < abs(mark) < math.inf for sign in (1, -1) for by in (-1, 1)]
    table = np.zeros((count, len(names)))
    for column, name in enumerate(names):
        domain = _domain(name, conditions, _NEAR_ZERO)
        if not len(domain):
            return Cases(names, table[:0])
        table[:, column] = domain[random.geometric(0.06 if name in sizes else 0.3, count).clip(1, len(domain)) - 1]
        if near:
            table[:, column] += (random.random(count) < 0.25) * random.choice(near, count)
    return Cases(names, table).where(conditions)


def _domain(name: str, conditions: Sequence[Term], tried: Sequence[float]) -> NDArray[np.float64]:
    own = [condition for condition in conditions if names_in(condition) == [name]]
    return Cases([name], np.array(list(dict.fromkeys(tried)), float)[:, None]).where(own).table[:, 0]

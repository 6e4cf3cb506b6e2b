"""Going back from a size to its variables: which input makes a tensor 7 cells high, or two sizes equal?"""

from __future__ import annotations

import bisect
import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from weakref import WeakKeyDictionary

from .assuming import FEW
from .size import Dim, Size, Variable, at_most, constant_value, period, size_of

LONGEST_CYCLE = 1024
"""Remainders that are gone through."""

FARTHEST = 1 << 40
"""The largest value that a variable is given."""

_reached: WeakKeyDictionary[Size, dict[int, range]] = WeakKeyDictionary()
"""Every preview asks for the same few."""


def reaching(dim: Dim, number: int, turn: int = 0) -> dict[Hashable, int]:
    """Values for its variables at which a size is `number`, or the least above it that it can be.

    `⌈H/4⌉` is 7 for H from 25 to 28. The answer is the last, which is the roundest, and `turn` counts back from there.
    Several variables get the same value. A size that does not grow with them gets there only by chance.
    """
    if not isinstance(dim, Size) or not dim.is_known:
        return {}
    if dim.origin is not None:
        return {dim.origin: number - dim.offset}
    found = _reached.setdefault(dim, {})
    if number not in found:
        found[number] = _values_reaching(dim, number)
    return dict.fromkeys((each.origin for each in dim.variables), found[number][-1 - turn % len(found[number])])


def _values_reaching(dim: Size, number: int) -> range:
    origins = [each.origin for each in dim.variables]

    def size_at(value: int) -> int:
        try:
            return size if isinstance(size := dim.at(dict.fromkeys(origins, value)), int) else 0
        except ZeroDivisionError:
            return 0

    def first_reaching(wanted: int) -> int | None:
        far = next((1 << power for power in range(0, FARTHEST.bit_length(), 2) if size_at(1 << power) >= wanted), None)
        return far and bisect.bisect_left(range(far), wanted, lo=1, key=size_at)

    first = first_reaching(number) or max(number, 1)
    return range(first, max(first_reaching(size_at(first) + 1) or 0, first + 1))


@dataclass(frozen=True)
class Remainders:
    """The values of a variable that leave one of some remainders."""

    of: Variable
    modulus: int
    allowed: frozenset[int]

    def __and__(self, other: Remainders) -> Remainders:
        modulus = math.lcm(self.modulus, other.modulus)
        both = (r for r in range(modulus) if r % self.modulus in self.allowed and r % other.modulus in other.allowed)
        return Remainders(self.of, modulus, frozenset(both))

    def __str__(self) -> str:
        name, modulus, count = self.of.label, self.modulus, len(self.allowed)
        multiple = f"{name} is {'even' if modulus == 2 else f'a multiple of {modulus}'}"
        for sign, side in (-1, "less"), (1, "more"):
            if self.allowed.issuperset(sign * step % modulus for step in range(count)):
                return multiple if count == 1 else f"{multiple}, or {'up to ' * (count > 2)}{count - 1} {side}"
        runs = ([r for _, r in run] for _, run in groupby(enumerate(sorted(self.allowed)), lambda p: p[1] - p[0]))
        listed = (f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
        return f"{name} mod {modulus} is {' or '.join(listed)}"


def where_zero(size: Dim) -> Remainders | None:
    """For a size of one variable that repeats, such as `2·⌈H/32⌉ − ⌈H/16⌉`. None for any other."""
    if not isinstance(size, Size) or len(size.variables) != 1 or not size.is_known:
        return None
    (only,) = size.variables
    if (cycle := period(size, only)) > LONGEST_CYCLE or _step(size, only, cycle, 0) != 0:
        return None
    return Remainders(only, cycle, frozenset(r for r in range(cycle) if size.at({only.origin: r}) == 0))


def every_case(size: Dim, stride: int, amounts: Sequence[Dim]) -> list[tuple[int, ...]] | None:
    """Each (size, *amounts) that there is, but for whole strides of the size. None unless the amounts repeat.

    This is a proof and no sample: the first few values, where a clamp may act, are taken one by one, and that the
    rest repeat is shown with the variable left open.
    """
    sizes = [dim for dim in (size, *amounts) if isinstance(dim, Size)]
    variables = {each for dim in sizes for each in dim.variables}
    if len(variables) != 1 or not isinstance(size, Size) or not size.is_known:
        return None
    (only,) = variables
    cycle = math.lcm(stride * period(size, only), *(period(dim, only) for dim in sizes))
    if cycle > LONGEST_CYCLE:
        return None
    try:
        first = next(n for n in range(LONGEST_CYCLE) if at_most(1, size.at({only.origin: n})))
        growth, *changes = (_step(dim, only, cycle, first + FEW) for dim in (size, *amounts))
        if growth is None or growth <= 0 or growth % stride or any(change != 0 for change in changes):
            return None
        values = range(first, first + FEW + cycle)
        rows = [[_number(dim, {only.origin: n}) for dim in (size, *amounts)] for n in values]
    except (StopIteration, ZeroDivisionError):
        return None
    return list({(row[0] % stride, *row[1:]): tuple(row) for row in rows}.values())


def _step(dim: Dim, of: Variable, cycle: int, first: int) -> int | None:
    """By how much a size grows in one cycle of its variable, if that is the same everywhere from `first` on."""
    if not isinstance(dim, Size):
        return 0
    here = size_of(of) + first
    return constant_value(dim.at({of.origin: here + cycle}) - dim.at({of.origin: here}))


def _number(dim: Dim, values: Mapping[Hashable, int]) -> int:
    number = dim.at(values) if isinstance(dim, Size) else dim
    assert isinstance(number, int)
    return number

"""Reasoning about sizes with more than their own ranges.

A tensor with an axis of `T − 2` exists only where T ≥ 2, and there `max(T − 1, 0)` is `T − 1`. To use that, write
T as T′ + 2, let the normal form simplify with T′ ≥ 0, and write T′ as T − 2 again.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache

from .size import UNKNOWN, Dim, Extremum, Size, Variable, at_most, atoms_in, maximum, size_of

FARTHEST = 1024
"""Values of a variable that are tried for the least one that is possible."""

FEW = 16
"""Values of a variable that are taken one by one, since a clamp may act there."""


class Assuming:
    """That each of some sizes is at least `least`."""

    def __init__(self, sizes: Iterable[Dim], least: int = 0) -> None:
        self._least = least
        self._sizes = {size for size in sizes if isinstance(size, Size) and size.is_known and size.bounds[0] < least}
        self._shifts: dict[Variable, int] = {}
        for size in self._sizes:
            if len(size.variables) == 1 and (shift := _ruled_out(size, least)):
                self._shifts[size.variables[0]] = max(shift, self._shifts.get(size.variables[0], 0))

    def at_most(self, left: Dim, right: Dim) -> bool | None:
        if right in self._sizes and at_most(left, self._least):
            return True
        if left in self._sizes and at_most(right, self._least - 1):
            return False
        return at_most(0, _shifted(right - left, self._shifts))

    def simplified(self, dim: Dim) -> Dim:
        return self._shifted_back(_shifted(dim, self._shifts))

    def computed(self, function: Callable[..., Dim], *dims: Dim) -> Dim:
        """The function's result, simplified as far as the assumption allows."""
        return self._shifted_back(function(*(_shifted(dim, self._shifts) for dim in dims)))

    def _shifted_back(self, dim: Dim) -> Dim:
        return _shifted(dim, {each: -shift for each, shift in self._shifts.items()})


def can_be_one(size: Size) -> bool:
    """False only where that can be shown: `2·⌈H/32⌉` is even, and `H + 2` too large."""
    step = math.gcd(*(n for product, n in size.terms if product))
    return size.bounds[0] <= 1 <= size.bounds[1] and (1 - size.offset) % step == 0


@lru_cache(maxsize=1024)
def in_closed_form(function: Callable[..., Dim], *dims: Dim) -> Dim:
    """The result of a function with many cases, such as the length of a slice, in as few cases as it really has.

    Past its first few values, a single variable has usually decided them all. The formula from there on is the
    answer if it also gives each of those first values, as it is or clamped at 0. So this is no sampling.
    """
    direct = function(*dims)
    variables = list({each: None for dim in dims if isinstance(dim, Size) for each in dim.variables})
    if not _cases(direct) or len(variables) != 1 or variables[0].origin is None:
        return direct
    (only,) = variables
    tail = _shifted(function(*(_shifted(dim, {only: FEW}) for dim in dims)), {only: -FEW})
    if _cases(tail) >= _cases(direct):
        return direct
    firsts: Sequence[dict[Hashable, Dim]] = [{only.origin: only.least + value} for value in range(FEW)]
    wanted = [function(*(_at(dim, first) for dim in dims)) for first in firsts]
    return next((form for form in (tail, maximum(tail, 0)) if [_at(form, first) for first in firsts] == wanted), direct)


def _cases(dim: Dim) -> float:
    return math.inf if dim is UNKNOWN else sum(isinstance(atom, Extremum) for atom in atoms_in(dim))


@lru_cache(maxsize=1024)
def _ruled_out(size: Size, least: int) -> int:
    """How many of its variable's first values make the size too small."""
    (only,) = size.variables
    try:
        return next((n for n in range(FARTHEST) if at_most(least, size.at({only.origin: only.least + n}))), 0)
    except ZeroDivisionError:
        return 0


def _shifted(dim: Dim, shifts: dict[Variable, int]) -> Dim:
    return _at(dim, {each.origin: size_of(each) + shift for each, shift in shifts.items()}) if shifts else dim


def _at(dim: Dim, values: dict[Hashable, Dim]) -> Dim:
    return dim.at(values) if isinstance(dim, Size) else dim

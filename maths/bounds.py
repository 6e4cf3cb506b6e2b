"""The range of a size, which is how `max(H + 2, 0)` loses its max and `H mod 4` is known to be below 4."""

import math
from functools import reduce

from .size import Atom, Quotient, Size, Variable, bounds, size_of

Interval = tuple[float, float]


def bounds_of(size: Size) -> Interval:
    terms = [reduce(_times, map(_of_atom, product), (n, n)) for product, n in size.terms]
    low, high = sum(low for low, _ in terms), sum(high for _, high in terms)
    if sum(bool(product) for product, _ in size.terms) > 1 and (related := _with_outermost_opened(size)):
        return max(low, related[0]), min(high, related[1])
    return low, high


def _with_outermost_opened(size: Size) -> Interval | None:
    """Term by term, H − 2·⌊H/2⌋ could be anything. With the quotient written out, H cancels."""
    alone = [(product[0], n) for product, n in size.terms if len(product) == 1]
    for atom, n in sorted(alone, key=lambda term: -term[0].age):
        if isinstance(atom, Variable):
            continue
        rest = size - n * size_of(atom)
        if not isinstance(atom, Quotient):
            pick = max if atom.is_max == (n > 0) else min
            lows, highs = zip(*(bounds(rest + n * dim) for dim in atom.among), strict=True)
            return pick(lows), pick(highs)
        if isinstance(divisor := atom.divisor, int):
            low, high = bounds(divisor * rest + n * atom.dividend)
            least, most = sorted((0, n * (divisor - 1)))  # what the remainder takes away
            return -_divided(most - low, divisor), _divided(high - least, divisor)
    return None


def _of_atom(atom: Atom) -> Interval:
    if isinstance(atom, Variable):
        return atom.least, math.inf
    if not isinstance(atom, Quotient):
        lows, highs = zip(*map(bounds, atom.among), strict=True)
        return (max(lows), max(highs)) if atom.is_max else (min(lows), min(highs))
    low, high = bounds(atom.dividend)
    if isinstance(atom.divisor, int):
        return _divided(low, atom.divisor), _divided(high, atom.divisor)
    return (0, high) if low >= 0 and bounds(atom.divisor)[0] >= 0 else (-math.inf, math.inf)


def _times(left: Interval, right: Interval) -> Interval:
    corners = [a * b if a and b else 0 for a in left for b in right]
    return min(corners), max(corners)


def _divided(bound: float, divisor: int) -> float:
    return bound if math.isinf(bound) else bound // divisor

"""Run-time sizes at which to evaluate shape arithmetic, where its formulas do not settle a question.

Exporters compute pads and crops from sums, products and divisions by a block or stride, so the result repeats with
that period. Sizes that cover every remainder twice show the whole pattern; tiny and huge ones catch a clamp.
"""

import random
from collections.abc import Hashable, Iterable, Iterator, Sequence

from ...maths.solving import reaching
from ..analysis.sizes import Assignment, Dim, Size, assigned
from ..errors import Undecided

LONGEST_PERIOD = 2048


def run_time_sizes(shape: Sequence[Dim] | None) -> list[Size]:
    return list({dim.origin or dim: dim for dim in shape or () if isinstance(dim, Size)}.values())


def multiples(sizes: Sequence[Size], unit: int, remainder: int = 0) -> Assignment:
    """Unequal ones."""
    return _giving(sizes, (unit * place + remainder for place in range(1, len(sizes) + 1)))


def roomy(sizes: Sequence[Size]) -> Iterator[Assignment]:
    """Large, unequal sizes. The first ones divide by most blocks, and a few remainders follow."""
    for unit, remainder in ((5040, 0), (4096, 0), *((5040, remainder) for remainder in range(1, 8))):
        yield multiples(sizes, unit, remainder)


def around(sizes: Sequence[Size], start: Assignment, period: int, aligned_to: int) -> list[Assignment]:
    """Large sizes with every remainder twice on each axis, in unrelated orders, and some with those of `start`."""
    if period > LONGEST_PERIOD:
        raise Undecided(f"a block or stride of {period:,} has too many remainders to try")
    shuffler = random.Random(0)
    steps = [[*shuffler.sample(range(2 * period), 2 * period), *(n * aligned_to for n in (1, 7, 2003))] for _ in sizes]
    firsts = [number if isinstance(number := assigned(size, start), int) else 0 for size in sizes]
    return [
        _giving(sizes, (first + each[turn] for first, each in zip(firsts, steps, strict=True)), turn)
        for turn in range(2 * period + 3)
    ]


def small(sizes: Sequence[Size], period: int) -> list[Assignment]:
    values = sorted({*range(1, min(2 * period, 32) + 1), *(period * turns for turns in (3, 5, 11, 37))})
    return [_giving(sizes, [value] * len(sizes), turn) for turn, value in enumerate(values)]


def _giving(sizes: Sequence[Size], numbers: Iterable[int], turn: int = 0) -> Assignment:
    """Many inputs give the same size behind a stride, and each `turn` takes another."""
    found: dict[Hashable, int] = {}
    for size, number in zip(sizes, numbers, strict=True):
        found |= reaching(assigned(size, found), number, turn)
    return found

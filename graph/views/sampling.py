"""Run-time sizes at which to evaluate shape arithmetic.

Exporters compute pads and crops from sums, products and divisions by a block or stride, so the result repeats with
that period. Sizes that cover every remainder twice show the whole pattern; tiny and huge ones catch a clamp.
"""

import random
from collections.abc import Hashable, Iterator, Sequence

from ..analysis.sizes import Assignment, Dim, Size
from ..errors import Undecided

LONGEST_PERIOD = 2048


def run_time_sizes(shape: Sequence[Dim] | None) -> list[Size]:
    return list({dim.origin: dim for dim in shape or () if isinstance(dim, Size)}.values())


def roomy(sizes: Sequence[Size]) -> Iterator[Assignment]:
    """Large, unequal sizes. The first ones divide by most blocks, and a few remainders follow."""
    for unit, remainder in ((5040, 0), (4096, 0), *((5040, remainder) for remainder in range(1, 8))):
        yield {size.origin: unit * place + remainder - size.offset for place, size in enumerate(sizes, 1)}


def around(start: Assignment, period: int, aligned_to: int) -> list[Assignment]:
    """Large sizes with every remainder twice on each axis, in unrelated orders, and some with those of `start`."""
    if period > LONGEST_PERIOD:
        raise Undecided(f"a block or stride of {period:,} has too many remainders to try")
    shuffler = random.Random(0)
    steps: dict[Hashable, list[int]] = {origin: shuffler.sample(range(2 * period), 2 * period) for origin in start}
    found: list[Assignment] = [
        {origin: size + steps[origin][turn] for origin, size in start.items()} for turn in range(2 * period)
    ]
    found += ({origin: size + turns * aligned_to for origin, size in start.items()} for turns in (1, 7, 2003))
    return found


def small(sizes: Sequence[Size], period: int) -> list[Assignment]:
    values = sorted({*range(1, min(2 * period, 32) + 1), *(period * turns for turns in (3, 5, 11, 37))})
    return [{size.origin: value - size.offset for size in sizes} for value in values]

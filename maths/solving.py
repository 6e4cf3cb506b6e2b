"""Going back from a size to its variables: which input makes a tensor deep in a network 7 cells high?"""

import bisect
from collections.abc import Hashable

from .size import Dim, Size

FARTHEST = 1 << 40
"""The largest value that a variable is given."""


def reaching(dim: Dim, number: int, turn: int = 0) -> dict[Hashable, int]:
    """Values for its variables at which a size is `number`, or the least above it that it can be.

    `⌈H/4⌉` is 7 for H from 25 to 28. The answer is the last, which is the roundest, and `turn` counts back from there.
    Several variables get the same value. A size that does not grow with them gets there only by chance.
    """
    if not isinstance(dim, Size) or not dim.is_known:
        return {}
    if dim.origin is not None:
        return {dim.origin: number - dim.offset}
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
    beyond = max(first_reaching(size_at(first) + 1) or 0, first + 1)
    return dict.fromkeys(origins, beyond - 1 - turn % (beyond - first))

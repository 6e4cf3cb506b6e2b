"""How much we take on. Each limit is far above real models, and docs/files.md states them."""

import math
from collections.abc import Iterable

from .errors import Undecided

LARGEST_FILE = (1 << 31) - 1
"""Bytes. Protobuf's own limit."""

MOST_NODES = 1_000_000
"""A function's nodes count once for each call."""

DEEPEST_CALLS = 32

HIGHEST_RANK = 64
"""numpy's own limit."""

MOST_COMPUTED = 1 << 26
"""Cells that may be worked out for one constant or one rewrite, beyond what the file's own weights account for."""

MOST_GROWTH = 4 << 30
"""Bytes of new weights that one pass may make, beyond `GROWTH_PER_WEIGHT` times those of the file."""
GROWTH_PER_WEIGHT = 4

MOST_BRANCHES = 1 << 14
"""Copies of a node that one rewrite may make."""

LONGEST_WINDOW = 1 << 16
"""Cells: of a dilated kernel or a conv's padding along one axis, and of its strides multiplied."""

CHECK_MEMORY = 4 << 30
"""Bytes for the process that runs models, beyond what their weights take."""


def check_size(shape: Iterable[int], what: str, stored: int = 0) -> None:
    """Before making an array out of `stored` cells. An empty axis does not help: numpy still walks the others."""
    if math.prod(abs(size) or 1 for size in shape) > MOST_COMPUTED + stored:
        raise Undecided(f"{what} would have more than {MOST_COMPUTED:,} cells")

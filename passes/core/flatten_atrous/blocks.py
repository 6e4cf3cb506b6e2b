"""Space-to-batch as one fact about a regrouping of axes: `n c (h bh) (w bw) → (bh bw n) c h w`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ....graph.views.conv import axis_names
from ....graph.views.regroup import Digit, Grouping, merged


class Blocks(NamedTuple):
    """The *plain* axes are those of the conv once it is flattened: batch, channels, then the spatial ones."""

    source: tuple[int | None, ...]
    """For each plain axis, which axis of the source it is. None where it has size 1."""
    sizes: tuple[int, ...]
    """The block of each spatial axis."""
    batch: tuple[int, ...]
    """The plain axes that have a digit in the batch, most significant first."""
    tiles: bool = False
    """The lookalike: the batch got the high digit, so it holds contiguous tiles and not phases."""

    @staticmethod
    def read(grouping: Grouping, shape: Sequence[int]) -> Blocks | None:
        """From the grouping of a conv's input over a source of this shape."""
        if len(grouping) < 3 or any(len(digits) > 1 for digits in grouping[1:]):
            return None
        batch, channel, *spatial = grouping
        if channel and channel[0].size != shape[channel[0].axis]:
            return None
        source = [None, *(digits[0].axis if digits else None for digits in grouping[1:])]
        tiled = {digit.step > 1 for digit in batch if digit.axis in source}  # of each axis that is cut
        axes = [digit.axis for digit in batch]
        named = [axis for axis in source if axis is not None]
        if len(tiled) != 1 or len(set(axes)) < len(axes) or len(set(named)) < len(named):
            return None
        for axis in sorted(set(axes) - set(source)):
            # A whole axis in the batch is the batch itself, or a spatial axis of just one block. Nothing tells
            # several of those apart, but every layout keeps the spatial axes in order.
            free = [plain for plain, taken in enumerate(source) if taken is None and plain != 1]
            leads = axis == 0 or (axis == 1 and source[1] == 0)
            if not free:
                return None
            source[free[0] if leads else next((plain for plain in free if plain), 0)] = axis
        phases = {source.index(digit.axis): digit.size for digit in batch}
        sizes = tuple(phases.get(plain, 1) for plain in range(2, 2 + len(spatial)))
        return Blocks(tuple(source), sizes, tuple(phases), tiled.pop())

    def plain_shape(self, blocked: Sequence[int]) -> tuple[int, ...]:
        batch, channels, *sizes = blocked
        for block in self.sizes:
            batch //= block
        return (batch, channels, *(size * block for size, block in zip(sizes, self.sizes, strict=True)))

    def grouping(self, plain: Sequence[int]) -> Grouping:
        """How a conv inside the pair sees a plain tensor of this shape."""
        block = (plain[0], 1, *self.sizes)
        inner = [Digit(a, 1 if self.tiles else block[a], size // block[a]) for a, size in enumerate(plain)]
        outer = [Digit(a, plain[a] // block[a] if self.tiles else 1, block[a]) for a in self.batch]
        return (merged(outer), *(merged([digit]) for digit in inner[1:]))

    def describe(self, rank: int) -> str:
        """As einops would write it, for a source with `rank` axes."""
        names = ["n", "c", *(name.lower() for name in axis_names(len(self.sizes)))]
        outer = ["n", "", *(f"b{name}" for name in names[2:])]

        # An axis of size 1 has no digit to go by, so it takes the first name that is left.
        spare = (axis for axis in range(rank) if axis not in self.source)
        source = [next(spare, None) if axis is None else axis for axis in self.source]

        def before(axis: int) -> str:
            plain = source.index(axis) if axis in source else None
            if plain is None:
                return "1"
            if plain == 0 or plain not in self.batch:
                return names[plain]
            return f"({outer[plain]} {names[plain]})" if self.tiles else f"({names[plain]} {outer[plain]})"

        batch = [outer[plain] for plain in self.batch]
        if 0 not in self.batch and source[0] is not None:
            batch.append("n")
        right = ["1" if axis is None else name for name, axis in zip(names, source, strict=True)]
        return f"{' '.join(map(before, range(rank)))} → ({' '.join(batch)}) {' '.join(right[1:])}"

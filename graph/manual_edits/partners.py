"""Inputs that have to change along with another: two images that are subtracted, tokens and their mask."""

from collections.abc import Callable, Mapping

from ..ir.parts import Entry

Written = int | str | None
Sizes = tuple[Written, ...]
"""As a file declares them."""

Guess = Callable[[Sizes, int], Written]
"""The new size for one axis of another input."""


def written_sizes(entry: Entry) -> Sizes:
    dims = entry.proto.type.tensor_type.shape.dim
    return tuple(dim.dim_value if dim.dim_value > 0 else dim.dim_param or None for dim in dims)


def partner_sizes(
    old: Sizes, new: Sizes, others: Mapping[Entry, Sizes], is_valid: Callable[[dict[Entry, Sizes]], bool]
) -> dict[Entry, Sizes]:
    """New sizes for other inputs with which the model is valid again, and none that it can do without."""
    for guess in _guesses(old, new):
        moved = {
            (entry, axis): size
            for entry, sizes in others.items()
            for axis in range(len(sizes))
            if (size := guess(sizes, axis)) != sizes[axis]
        }
        if moved and is_valid(_with(others, moved)):
            for key in list(moved):
                if is_valid(_with(others, fewer := {other: size for other, size in moved.items() if other != key})):
                    moved = fewer
            return _with(others, moved)
    return {}


def _guesses(old: Sizes, new: Sizes) -> list[Guess]:
    """From the likeliest: the same axis, counted from either end; any axis of that size; the same proportion."""
    changes = dict(enumerate(zip(old, new, strict=True))) if len(old) == len(new) else {}
    by_size = {before: after for before, after in changes.values() if before != after}

    def same_axis(from_the_end: bool, scaled: bool = False) -> Guess:
        def guess(sizes: Sizes, axis: int) -> Written:
            size = sizes[axis]
            before, after = changes.get(axis + from_the_end * (len(old) - len(sizes)), (size, size))
            if scaled and isinstance(size, int) and isinstance(before, int) and isinstance(after, int):
                return size * after // before if size * after % before == 0 else size
            return after if size == before else size

        return guess

    def same_size(sizes: Sizes, axis: int) -> Written:
        return by_size.get(sizes[axis], sizes[axis])

    return [same_axis(False), same_axis(True), same_size, same_axis(False, scaled=True)]


def _with(others: Mapping[Entry, Sizes], moved: Mapping[tuple[Entry, int], Written]) -> dict[Entry, Sizes]:
    return {e: tuple(moved.get((e, axis), size) for axis, size in enumerate(others[e])) for e, _ in moved}

"""Holding one output against another, each channel on its own scale."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from ...graph.analysis.sizes import Array, shape_text
from .tolerance import Precision

LEEWAY = 2
"""How many times the measured effect of rounding is allowed."""

MOST_CHANNELS = 4096
"""A later axis that is longer holds samples or positions."""

SWAMPED = 0.1
"""Where rounding moves the cells by this share of their size on average, agreement says nothing."""


@dataclass(frozen=True)
class Difference:
    """Two tensors that are not identical."""

    name: str
    wanted: Array
    got: Array
    errors: Array | None = None
    """None where they differ in shape, type or length, or hold text."""
    beyond: Array | None = None
    """The cells whose error needs an explanation."""

    @staticmethod
    def between(name: str, wanted: Array, got: Array, precision: Precision, finite_only: bool) -> Difference | None:
        """With `finite_only`, cells where the original overflows or is undefined do not count."""
        if (wanted.shape, wanted.dtype) != (got.shape, got.dtype):
            return Difference(name, wanted, got)
        if np.array_equal(wanted, got):
            return None
        if wanted.dtype.kind in "OUS":
            return Difference(name, wanted, got)
        errors = distance(wanted, got)
        if wanted.dtype.kind in "iub":
            return Difference(name, wanted, got, errors, np.asarray(wanted != got))
        sizes = np.abs(_floats(wanted))
        if not (finite := np.isfinite(sizes)).all():
            sizes, errors = np.where(finite, sizes, 0), np.where(finite | (not finite_only), errors, 0)
        beyond = np.asarray(errors > scales(sizes, precision.close, precision.smallest))
        return Difference(name, wanted, got, errors, beyond) if errors.any() else None

    @property
    def is_close(self) -> bool:
        return self.beyond is not None and not self.beyond.any()

    @property
    def share(self) -> float:
        """The largest error, as a share of the largest value."""
        if self.errors is None:
            return np.inf
        return float(self.errors.max()) / (float(self._sizes().max()) or 1)

    def is_explained_by(self, moved: Array) -> bool:
        """Whether rounding, which was seen to move each cell so far, moves those channels as far, and as many cells.

        The count is for ties. They move a few cells of any large tensor by a whole step, which excuses no others.
        """
        if self.errors is None or self.beyond is None:
            return bool(np.isinf(moved).any())
        errors = self.errors[self.beyond]
        allowed = np.broadcast_to(scales(moved, LEEWAY), moved.shape)[self.beyond]
        return bool((errors <= allowed).all() and np.count_nonzero(LEEWAY * moved >= np.median(errors)) >= errors.size)

    def is_swamped_by(self, moved: Array) -> bool:
        return self.errors is None or bool(moved.mean() > SWAMPED * self._sizes().mean())

    def _sizes(self) -> Array:
        return np.nan_to_num(np.abs(_floats(self.wanted)), posinf=0)

    def __str__(self) -> str:
        if self.errors is not None and self.beyond is not None:
            cells = f"{np.count_nonzero(self.beyond)} of {self.wanted.size} cells"
            return f"{self.name} is off by up to {self.errors[self.beyond].max(initial=0):.3g} in {cells}"
        before, after = (f"{array.dtype} {shape_text(array.shape)}" for array in (self.wanted, self.got))
        return f"{self.name} holds other strings" if before == after else f"{self.name} was {before} and became {after}"


def scales(sizes: Array, factor: float, least: float = 0) -> Array:
    """For each cell the largest size in its channel, times `factor`.

    Any axis may hold the channels, so each is tried, and the smallest answer counts.
    """
    found, rest = np.asarray(np.inf, sizes.dtype), sizes
    for axis, length in enumerate(sizes.shape):
        if length > 1 and (length <= MOST_CHANNELS or axis <= 1):
            largest = rest.reshape(length, -1).max(1).reshape(length, *[1] * (sizes.ndim - axis - 1))
            found = np.minimum(found, largest * factor + least)
        rest = rest.max(0)
    return found if found.ndim else np.asarray(rest * factor + least)


def distance(first: Array, second: Array) -> Array:
    """0 between equal infinities and between NaNs, and infinite between a NaN and anything else."""
    errors = np.asarray(np.abs(_floats(first) - _floats(second)))
    if (undefined := np.isnan(errors)).any():
        same = (first == second) | ((first != first) & (second != second))
        return np.where(undefined, np.where(same, 0, np.inf), errors)
    return errors


def _floats(cells: Array) -> Array:
    return cells.astype(np.float32 if cells.itemsize < 4 or cells.dtype == np.float32 else np.float64, copy=False)


def tensors(output: Any) -> list[Array]:
    """An output may be a sequence or a map."""
    if isinstance(output, dict):
        output = list(cast(dict[Any, Any], output).values())
    if isinstance(output, list):
        return [tensor for item in cast(list[Any], output) for tensor in tensors(item)]
    return [np.asarray(output)]

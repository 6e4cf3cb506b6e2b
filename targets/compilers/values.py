"""Inputs for a compiled model, and how far its results are from the CPU's."""

from __future__ import annotations

import numpy as np

from ...graph.analysis.sizes import Array, Fact, numpy_type, shape_text


def noise(random: np.random.Generator, fact: Fact) -> Array:
    dtype, shape = numpy_type(fact.dtype), fact.static or ()
    if dtype.kind in "iub":  # wide integers are indices more often than data
        return np.asarray(random.integers(0, 256 if dtype.name in ("int8", "uint8") else 2, shape)).astype(dtype)
    # A short list of floats holds settings, such as a speed, and those are positive.
    return np.asarray(random.standard_normal(shape) if len(shape) > 1 else random.uniform(0.5, 1, shape)).astype(dtype)


def compared(wanted: Array, got: Array, least: float) -> tuple[float, str]:
    """How far apart two results are, as a share of their largest value or of `least`, and that in words."""
    if not hasattr(wanted, "shape") or not hasattr(got, "shape"):
        return 0.0, ""  # a sequence, whose tensors are compared where they are made
    if wanted.shape != got.shape:
        return np.inf, f"the result is {shape_text(got.shape)}, not {shape_text(wanted.shape)}"
    if not wanted.size or wanted.dtype.kind in "OUS":
        return 0.0, ""
    if wanted.dtype.kind == "b" or (wanted.dtype.kind in "iu" and wanted.dtype.itemsize > 2):
        share = int(np.count_nonzero(np.not_equal(wanted, got))) / wanted.size  # rounding flips a few indices
        return share, f"{share:.0%} of its cells are different"
    right, found = wanted.astype(float), got.astype(float)
    if (finite := np.isfinite(right)).any() and not np.isfinite(found[finite]).all():
        return np.inf, "it gives NaN or infinity where the CPU gives a number"
    off, largest = (float(np.abs(cells[finite]).max(initial=0)) for cells in (np.nan_to_num(right - found), right))
    share = off / max(largest, least)
    return share, f"off by {off:.3g}, {share:.0%} of its largest value"

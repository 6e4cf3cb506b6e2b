"""Finding an input on which two models differ, in the worker process. Its numbers are small enough to check by hand."""

import contextlib

import numpy as np

from ...graph.analysis.sizes import Array, numpy_type
from ...graph.engines import ENGINES
from .trial import Noise, Trial, Witness


def witness(trial: Trial) -> Witness | None:
    for start in ENGINES.values():
        for feed in trial.feeds:
            random = np.random.default_rng(0)
            inputs = {name: _digits(random, each) if isinstance(each, Noise) else each for name, each in feed.items()}
            with contextlib.suppress(Exception):  # a size that one of them does not take, in whatever way it says so
                before, after = (start(model)(inputs) for model in (trial.before, trial.after))
                if found := _difference(trial, next(iter(inputs.values())), before, after):
                    return found
    return None


def _digits(random: np.random.Generator, noise: Noise) -> Array:
    """Never 0, so that a data cell cannot be taken for padding."""
    dtype = numpy_type(noise.dtype)
    return np.asarray(random.integers(1, 100 if dtype.itemsize == 1 else 10, noise.shape)).astype(dtype)


def _difference(trial: Trial, given: Array, before: list[Array], after: list[Array]) -> Witness | None:
    for wanted, got in sorted(
        zip(*(map(np.atleast_1d, side) for side in (before, after)), strict=True), key=lambda p: -p[0].size
    ):
        if wanted.shape != got.shape:
            return Witness(np.atleast_1d(given), wanted, got, None)
        allowed = trial.tolerance.relative * np.abs(wanted.astype(float)).max(initial=0)
        if (differs := np.abs(wanted.astype(float) - got.astype(float)) > allowed).any():
            return Witness(np.atleast_1d(given), wanted, got, differs)
    return None

"""What a check feeds the two models. Random cells alone miss most faults of a Clip, a max or a bias."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from onnx import TensorProto

from ...graph.analysis.sizes import Array, numpy_type
from .survey import Survey
from .trial import Feed, Noise

Shape = tuple[int, ...]
Pattern = Callable[[np.random.Generator, Shape], Array]

_NOT_FINITE = (np.nan, np.inf, -np.inf, 1)

STEPS_PER_UNIT = 32
"""Integer data gets the same patterns, around its zero point. Loud ones reach the ends of its range."""


@dataclass(frozen=True)
class Stimulus:
    """One kind of input."""

    name: str
    pattern: Pattern
    ordinary: bool = False
    """Whether it is plain random data, on which a result has no excuse for rounding worse than the original."""
    at_every_size: bool = False


def _normal(magnitude: float) -> Pattern:
    return lambda random, shape: random.standard_normal(shape, np.float32) * np.float32(magnitude)


def _between(first: float, last: float) -> Pattern:
    return lambda random, shape: random.random(shape, np.float32) * np.float32(last - first) + np.float32(first)


def _border(random: np.random.Generator, shape: Shape) -> Array:
    cells = np.array(random.standard_normal(shape, np.float32))
    cells[tuple(slice(1, -1) if axis > 1 and size > 2 else slice(None) for axis, size in enumerate(shape))] = 0
    return cells


def _balanced(gains: Array, axis: int) -> Pattern:
    def pattern(random: np.random.Generator, shape: Shape) -> Array:
        cells = random.standard_normal(shape)
        if len(shape) <= max(axis, 0) or shape[axis] != len(gains):
            return cells
        return np.moveaxis(np.moveaxis(cells, axis, -1) * gains.min() / gains, -1, axis)

    return pattern


def constant(value: float) -> Stimulus:
    return Stimulus(f"an input of all {value:g}", lambda _, shape: np.full(shape, value))


def scaled(factor: float, name: str) -> Stimulus:
    """The same cells every time, but for the factor."""
    return Stimulus(name, lambda _, shape: np.random.default_rng(0).standard_normal(shape) * factor)


RANDOM = [Stimulus("a random input", _normal(magnitude), ordinary=True) for magnitude in (1, 1 / 8, 8)]
ZERO = constant(0)
LOUD, VERY_LOUD = (Stimulus(f"an input of magnitude {size}", _normal(size)) for size in (100, 10_000))
WIDE = Stimulus("an input from the whole range of its type", _normal(1e30))
NEGATIVE = Stimulus("a negative input", _between(-2, -0.25), at_every_size=True)


def against(survey: Survey, dtype: int) -> Iterator[Stimulus]:
    """Those beyond random ones that could tell the surveyed ops apart."""
    yield ZERO
    if survey.averages or not survey.is_linear:
        yield Stimulus("an input that is zero but for its border", _border)
    if survey.uneven:
        yield Stimulus("an input that is loud where the weights are small", _balanced(*survey.uneven))
    if survey.only_casts:  # any other op would overflow
        yield WIDE
    if survey.is_linear:
        return
    yield NEGATIVE
    yield Stimulus("a positive input", _between(0.25, 2))
    yield LOUD
    is_half = dtype == TensorProto.FLOAT16
    for size in (1e-2,) if is_half else (1e-2, 1e-4, 1e-6):
        yield Stimulus(f"an input of magnitude {size:g}", _normal(size))
    if not is_half:
        yield VERY_LOUD
    # Nearly flat, so that behind a conv too, one of the two is negative in a whole window.
    for level in (100,) if is_half else (100, 1e7):
        for signed in (-level, level):
            yield Stimulus(f"an input near {signed:g}", _between(signed, 1.01 * signed))
    if survey.tests_for_nan:
        yield Stimulus("an input with NaN and infinities", lambda random, shape: random.choice(_NOT_FINITE, shape))
    if survey.thresholds:
        cells = around(sorted(survey.thresholds))
        yield Stimulus("an input at and around the thresholds", lambda random, shape: random.choice(cells, shape))


def around(thresholds: Sequence[float]) -> list[float]:
    """Between each two neighbours of an ordered list, past both ends, and at each."""
    first, last = thresholds[0], thresholds[-1]
    between = [(low + high) / 2 for low, high in pairwise(thresholds)]
    return [*between, first - abs(first) - 1, last + abs(last) + 1, *thresholds]


def drawn(feed: Feed, stimulus: Stimulus, random: np.random.Generator, survey: Survey) -> dict[str, Array]:
    with np.errstate(over="ignore"):
        return {
            name: np.asarray(_cells(name, each, stimulus, random, survey)).astype(numpy_type(each.dtype), copy=False)
            if isinstance(each, Noise)
            else each
            for name, each in feed.items()
        }


def _cells(name: str, noise: Noise, stimulus: Stimulus, random: np.random.Generator, survey: Survey) -> Array:
    dtype = numpy_type(noise.dtype)
    if survey.blind == 2:
        return np.zeros(noise.shape, dtype)
    if noise.seen is not None and stimulus is RANDOM[0]:
        return noise.seen
    if noise.positive:
        return random.uniform(0.5, 1.0, noise.shape)
    if dtype.kind not in "iub":
        return stimulus.pattern(random, noise.shape)
    if dtype.kind == "b":
        return stimulus.pattern(random, noise.shape) > 0
    if (rows := survey.table_rows.get(name)) and stimulus is not RANDOM[0]:
        return _indices(stimulus.pattern(random, noise.shape), rows)
    if dtype.itemsize > 1 and (stimulus.ordinary or survey.has_indices):
        return random.integers(0, noise.below, noise.shape)
    if stimulus is WIDE:
        return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, noise.shape, dtype)
    low, high = max(np.iinfo(dtype).min, -(1 << 15)), min(np.iinfo(dtype).max, 1 << 15)
    if stimulus is RANDOM[0]:
        return random.integers(low, high + 1, noise.shape)
    zero = survey.zero_points.get(noise.dtype, 128 if dtype == np.uint8 else 0)
    return np.clip(np.rint(stimulus.pattern(random, noise.shape) * STEPS_PER_UNIT) + zero, low, high)


def _indices(cells: Array, rows: int) -> Array:
    """Negative ones count from the end. Loud cells give the first and the last."""
    return np.clip(np.floor(cells * rows / 2), -rows, rows - 1)

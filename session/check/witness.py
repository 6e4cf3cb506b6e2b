"""Finding an input on which two models differ, in the worker process.

Only a difference that the check itself finds is shown. It is then looked for again, with the same engine and tolerance,
in numbers that are small enough to follow by hand.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ...graph.analysis.sizes import Array, numpy_type
from ...graph.views.trial_sizes import PRINTABLE, printable
from .compare import Comparison
from .judge import compared
from .pair import Finding
from .trial import Feed, Noise, Trial, Witness
from .verdict import Verdict

SIGNS = ((1,), (-1,), (1, -1))


def witness(trial: Trial) -> Witness | Verdict:
    """The verdict, where there is no difference in the cells of a tensor to show."""
    if isinstance(comparison := compared(trial), Verdict):
        return comparison
    if not (found := comparison.wrong) or not found.wrong:
        return comparison.verdict
    # At a smaller size, another kind of difference would be one that the model does not have.
    alike = (each for each in _in_digits(comparison) if each.wrong and _is_of_shape(each) == _is_of_shape(found))
    shown = next(alike, found)
    difference = max(shown.wrong, key=lambda each: each.wanted.size)
    if difference.errors is None and difference.wanted.shape == difference.got.shape:
        return comparison.verdict
    given = max(shown.inputs.values(), key=lambda cells: cells.size, default=np.zeros(0))
    differs = None if difference.beyond is None else np.atleast_1d(difference.beyond)
    return Witness(np.atleast_1d(given), np.atleast_1d(difference.wanted), np.atleast_1d(difference.got), differs)


def _is_of_shape(finding: Finding) -> bool:
    return any(each.errors is None for each in finding.wrong)


def _in_digits(comparison: Comparison) -> Iterator[Finding]:
    pair, first = comparison.pair, comparison.feeds[0]
    small = [_printable(first, *sizes) for sizes in PRINTABLE] if pair.trial.any_size and len(first) == 1 else []
    for feed in (*small, *comparison.feeds):
        for signs in SIGNS:
            random = np.random.default_rng(0)
            inputs = {name: _digits(random, x, signs) if isinstance(x, Noise) else x for name, x in feed.items()}
            with suppress(Exception), np.errstate(all="ignore"):  # a size that one of them does not take
                yield pair.compare(pair.run(inputs), ordinary=False)


def _printable(feed: Feed, rows: int, columns: int) -> Feed:
    return {
        name: replace(each, shape=printable(each.shape, rows, columns)) if isinstance(each, Noise) else each
        for name, each in feed.items()
    }


def _digits(random: np.random.Generator, noise: Noise, signs: tuple[int, ...]) -> Array:
    """Never 0, so that a data cell cannot be taken for padding."""
    dtype = numpy_type(noise.dtype)
    cells = random.integers(1, 100 if dtype.itemsize == 1 else 10, noise.shape)
    return np.asarray(cells if noise.positive else cells * random.choice(signs, noise.shape)).astype(dtype)

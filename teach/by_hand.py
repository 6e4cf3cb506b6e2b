"""Small whole numbers for inputs and weights, so that a sum can be checked by hand."""

from collections.abc import Sequence

import numpy as np

from ..graph.analysis.sizes import Array

# Both lengths are prime and neither reads the same backwards, so a shift or a flip shows in the result.
_INPUTS = (2, 1, 3, 1, 4, 2, 1, 3, 2, 4, 1)
_WEIGHTS = (1, 2, 3, 1, 1, 2, 1)


def small_input(index: Sequence[int]) -> int:
    """Never 0, so that a cell cannot be taken for padding."""
    return _INPUTS[sum(at * 3**axis for axis, at in enumerate(reversed(index))) % len(_INPUTS)]


def small_weights(shape: Sequence[int]) -> Array:
    return np.resize(np.array(_WEIGHTS, np.float32), tuple(shape))


def written(number: float, as_factor: bool = False) -> str:
    """Whole numbers in full, and others to three digits. A negative factor is in brackets."""
    whole = abs(number) < 1e9 and abs(number - round(number)) < 1e-5 * min(abs(number), 1) + 1e-12
    text = (str(round(number)) if whole else f"{number:.3g}").replace("-", "−")
    return f"({text})" if as_factor and text[0] == "−" else text

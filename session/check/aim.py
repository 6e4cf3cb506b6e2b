"""Inputs that land on a threshold which only one of two models has, whatever gain and bias lie in front of it.

Up to the first kink a model is affine. So two runs, on zero and on some input u, give each cell of the kink's operand
as t₀ + a·(t₁ − t₀) on the input a·u, and that can be solved for a.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress

import numpy as np
import onnx

from ...graph.analysis.sizes import Array
from ...graph.engines import Engine
from ...graph.instrument import parsed
from .stimuli import Stimulus, around, constant, scaled
from .survey import Survey

MOST_KINKS = 2
"""Of each model."""
MOST_TARGETS = 16


def aimed(
    survey: Survey, models: Sequence[bytes], engine: Engine, draw: Callable[[Stimulus], Mapping[str, Array]]
) -> Iterator[Stimulus]:
    """`draw` makes the inputs, at the size at which the result will be used."""
    if survey.is_linear or not any(sides := survey.changed_kinks):
        return
    targets = around(sorted({each for kinks in sides for kink in kinks for each in kink.thresholds}))[:MOST_TARGETS]
    if any(kink.is_direct for kinks in sides for kink in kinks):
        yield from map(constant, targets)
    for model, kinks in zip(models, sides, strict=True):
        if operands := [*dict.fromkeys(kink.operand for kink in kinks if not kink.is_direct)][:MOST_KINKS]:
            with suppress(Exception):  # whatever keeps it from running has shown on the other inputs
                run = engine.start(_up_to(model, operands))
                for at_zero, at_one in zip(*(run(draw(scaled(factor, ""))) for factor in (0, 1)), strict=True):
                    yield from _solved(at_zero.astype(float).ravel(), at_one.astype(float).ravel(), targets)


def _solved(at_zero: Array, at_one: Array, targets: Sequence[float]) -> Iterator[Stimulus]:
    """For the cell that follows the input most closely."""
    gains = np.nan_to_num(at_one - at_zero, posinf=0, neginf=0)
    if gain := gains[cell := np.abs(gains).argmax()]:
        for target in targets:
            yield scaled((target - at_zero[cell]) / gain, f"an input that makes a value inside {target:g}")


def _up_to(data: bytes, outputs: Sequence[str]) -> bytes:
    model = parsed(data)
    del model.graph.output[:]
    model.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, outputs))
    return model.SerializeToString()

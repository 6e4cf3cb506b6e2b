"""Feeding a region from what onnxruntime computes in front of it, where no fact says what its inputs are like."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import onnx

from ...graph.analysis.sizes import Array
from ...graph.engines import in_onnxruntime
from .stimuli import RANDOM, drawn
from .survey import Survey
from .trial import Feed, Noise, Trial

MOST_SIZES = 2


def with_computed_feeds(trial: Trial) -> Trial:
    """They come first. Raises whatever onnxruntime does, if it runs at no size."""
    if (upstream := trial.upstream) is None:
        return trial
    run, random = in_onnxruntime(upstream.model), np.random.default_rng(0)
    computed: list[dict[str, Array]] = []
    failures: list[Exception] = []
    for feed in upstream.feeds:
        try:
            computed.append(dict(zip(upstream.outputs, run(drawn(feed, RANDOM[0], random, Survey())), strict=True)))
        except Exception as error:
            failures.append(error)
        if len(computed) == MOST_SIZES:
            break
    if not computed:
        raise failures[0]
    feeds: list[Feed] = [{name: _like(value) for name, value in values.items()} for values in computed]
    before, after = (_retyped(model, computed[0]) for model in (trial.before, trial.after))
    return replace(trial, before=before, after=after, feeds=feeds + trial.feeds, upstream=None)


def _like(value: Array) -> Noise | Array:
    """Data is varied. Wide integers may be indices or sizes, and stay as they are."""
    if value.dtype.kind != "f" and value.itemsize > 1:
        return value
    return Noise(onnx.helper.np_dtype_to_tensor_dtype(value.dtype), value.shape, seen=value)


def _retyped(data: bytes, values: Mapping[str, Array]) -> bytes:
    model = onnx.load_model_from_string(data)
    for info in model.graph.input:
        info.type.tensor_type.elem_type = onnx.helper.np_dtype_to_tensor_dtype(values[info.name].dtype)
    return model.SerializeToString()

"""The ops that slide a window over their input, or scale it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import onnx

from ....maths.window import Window
from ...errors import Undecided
from ...ir import ops
from ...ir.convs import weight_position
from ..geometry import resolved_window, written_windows
from ..onnx_inference import ask_onnx
from ..operands import Operands, resize_scales
from ..runtime_mismatches import pool_is_disputed, scale_is_disputed
from ..size_arithmetic import exact_factor
from ..sizes import UNKNOWN, Dim, Fact, Size
from .rule import Rule, shaped


def convolved(operands: Operands) -> list[Dim]:
    node = operands.node
    windows = written_windows(operands)
    batch, _, *sizes = operands.facts[0].shape or (UNKNOWN,) * (len(windows) + 2)
    weight = operands.facts[weight_position(node)].shape or (UNKNOWN, UNKNOWN)
    channels = weight[1] * node.attribute("group", 1) if node.op == "ConvTranspose" else weight[0]

    def output(axis: int, window: Window, size: Dim) -> Dim:
        if not window.transposed:
            return window.same_output(size) if _is_same(operands) else window.output(size)
        if wanted := node.attribute("output_shape"):
            return wanted[axis]
        try:
            return resolved_window(node, window, axis, size).output(size)
        except Undecided:
            return UNKNOWN

    pairs = enumerate(zip(windows, sizes, strict=True), -len(windows))
    spatial = [output(axis, window, size) for axis, (window, size) in pairs]
    if any(isinstance(size, int) and size < 1 for size in spatial):
        raise ValueError("the kernel does not fit")
    return [batch, channels, *spatial]


def pooled(operands: Operands) -> list[Dim]:
    ceil_mode = bool(operands.node.attribute("ceil_mode"))
    windows = [replace(window, ceil_mode=ceil_mode) for window in written_windows(operands)]
    batch, channels, *sizes = operands.facts[0].shape or (UNKNOWN,) * (len(windows) + 2)

    def output(window: Window, size: Dim) -> Dim:
        if pool_is_disputed(operands, window, size):
            return UNKNOWN
        if _is_same(operands):
            return window.same_output(size)
        # Unlike a conv, a pool whose window does not fit may still run, and runtimes round that differently.
        overhangs = isinstance(size, int) and size + window.begin + window.end < window.span and not ceil_mode
        return UNKNOWN if overhangs or (isinstance(count := window.output(size), int) and count < 1) else count

    return [batch, channels, *(output(window, size) for window, size in zip(windows, sizes, strict=True))]


def pooled_globally(operands: Operands) -> list[Dim]:
    batch, channels, *sizes = operands.shape()
    return [batch, channels, *[1] * len(sizes)]


def _is_same(operands: Operands) -> bool:
    return operands.node.attribute("auto_pad", "").startswith("SAME")


def _max_pool(operands: Operands) -> list[Fact]:
    (values,) = shaped(pooled)(operands)
    return [values, replace(values, dtype=onnx.TensorProto.INT64)]


def _resize(operands: Operands) -> Sequence[Dim]:
    node, shape = operands.node, operands.facts[0].shape
    try:
        sizes = operands.cells("sizes")
        shape = (
            (UNKNOWN,) * len(sizes or operands.cells("scales")) if shape is None and not operands.has("axes") else shape
        )
        if shape is None:
            raise ValueError("the rank is not known")
        changed = dict(zip(operands.axes(len(shape), range(len(shape))), sizes, strict=False))
        if operands.facts[0].shape is not None and not sizes:
            changed = {axis: _scaled(shape[axis], scale) for axis, scale in resize_scales(operands).items()}
    except Undecided:
        return [UNKNOWN] * len(operands.shape())
    if sizes and node.attribute("keep_aspect_ratio_policy", "stretch") != "stretch":
        inferred = ask_onnx(operands)[0].static if all(isinstance(size, int) for size in sizes) else None
        changed = {axis: inferred[axis] if inferred else UNKNOWN for axis in changed}
    elif not sizes and node.attribute("coordinate_transformation_mode") == "tf_crop_and_resize":
        changed = dict.fromkeys(changed, UNKNOWN)  # the spec scales the region, and onnxruntime the whole
    return [changed.get(axis, size) for axis, size in enumerate(shape)]


def _scaled(size: Dim, scale: Any) -> Dim:
    if not isinstance(scale, float):
        return size * scale if isinstance(scale, Size) else UNKNOWN
    if isinstance(size, int):
        return UNKNOWN if scale_is_disputed(size, scale) else math.floor(size * scale)
    return UNKNOWN if (factor := exact_factor(scale)) is None else size * factor.numerator // factor.denominator


def _stft(operands: Operands) -> list[Dim]:
    batch, length = operands.shape()[:2]  # onnxruntime also takes a real signal without its last axis
    (step,) = operands.ints("frame_step")
    (frame,) = operands.cells("frame_length") or operands.shape(2)
    frames = Window[int](frame, step).output(length) if isinstance(frame, int) else UNKNOWN
    return [batch, frames, frame // 2 + 1 if operands.node.attribute("onesided", 1) else frame, 2]


RULES: dict[str, Rule] = {
    **dict.fromkeys(ops.CONVS, shaped(convolved)),
    **dict.fromkeys(("AveragePool", "LpPool"), shaped(pooled)),
    **dict.fromkeys(("GlobalMaxPool", "GlobalAveragePool", "GlobalLpPool"), shaped(pooled_globally)),
    **dict.fromkeys(("Resize", "Upsample"), shaped(_resize)),
    "MaxPool": _max_pool,
    "STFT": shaped(_stft),
}

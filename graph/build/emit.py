"""Moving, padding and cutting axes, in the fewest nodes that work at any run-time size."""

from collections.abc import Sequence

import numpy as np
import onnx

from ..analysis.sizes import Dim, Shape
from .draft import Draft

TO_THE_END = np.iinfo(np.int64).max
STEPS_FROM = 10
"""The first opset in which a Slice has steps."""
INTEGER_PAD_FROM = 11
"""The first opset in which a Pad takes integers."""
COMPUTED_PADS_FROM = 11
"""The first opset in which a Pad's amounts are an input."""
BYTE_POOL_FROM = 12
"""The first opset in which a MaxPool takes int8 and uint8."""
BYTES = (onnx.TensorProto.INT8, onnx.TensorProto.UINT8)


def pad(draft: Draft, name: str, data: str, spatial: Sequence[tuple[int, int]], fill: str = "") -> str:
    """Add zeros, or the tensor `fill`, around the spatial axes of channels-first data."""
    if not any(begin or end for begin, end in spatial):
        return data
    return draft.add("Pad", name, [data], pads=listed_pads(spatial), constant_value=fill or None)


def listed_pads(spatial: Sequence[tuple[int, int]]) -> list[int]:
    """As a Pad of channels-first data lists them: the beginnings of all axes, then the ends."""
    begins, ends = zip((0, 0), (0, 0), *spatial, strict=True)
    return [*begins, *ends]


def crop(draft: Draft, name: str, data: str, spatial: Sequence[tuple[int, int]], first_axis: int = 2) -> str:
    cut = {axis: amounts for axis, amounts in enumerate(spatial, first_axis) if any(amounts)}
    if not cut:
        return data
    starts, ends = [begin for begin, _ in cut.values()], [-end or TO_THE_END for _, end in cut.values()]
    return draft.add("Slice", name, [data], starts=starts, ends=ends, axes=list(cut))


def subsample(draft: Draft, name: str, data: str, strides: Sequence[int]) -> str:
    steps = {axis: stride for axis, stride in enumerate(strides, 2) if stride > 1}
    if not steps:
        return data
    count = len(steps)
    return draft.add(
        "Slice", name, [data], starts=[0] * count, ends=[TO_THE_END] * count, axes=[*steps], steps=[*steps.values()]
    )


def pick(draft: Draft, name: str, data: str, strides: Sequence[int], dtype: int) -> str:
    """`subsample` by a MaxPool over one cell, which more backends have than steps. For the types that it takes."""
    if dtype == onnx.TensorProto.INT32 or (dtype in BYTES and draft.opset < BYTE_POOL_FROM):
        return subsample(draft, name, data, strides)
    return draft.add("MaxPool", name, [data], kernel_shape=[1] * len(strides), strides=strides)


def split(draft: Draft, name: str, data: str, axis: int, parts: int) -> list[str]:
    """Into equal parts. From opset 18 a Split has to say how many."""
    return draft.add_many("Split", name, [data], parts, axis=axis, num_outputs=parts if draft.opset >= 18 else None)


def rearrange(draft: Draft, name: str, data: str, rank: int, axes: Sequence[int | None]) -> str:
    """Bring `axes` of `data` into that order. None asks for an axis of size 1, and those not named are of size 1."""
    spare = [axis for axis in range(rank) if axis not in axes]
    filled = [spare.pop(0) if axis is None and spare else axis for axis in axes]
    kept = [axis for axis in filled if axis is not None]
    if spare:
        data = draft.add("Squeeze", f"{name}_squeeze", [data], axes=spare)
    if kept != sorted(kept):
        data = draft.add("Transpose", name, [data], perm=[sorted(kept).index(axis) for axis in kept])
    if missing := [place for place, axis in enumerate(filled) if axis is None]:
        data = draft.add("Unsqueeze", f"{name}_unsqueeze", [data], axes=missing)
    return data


def reshape_target(before: Shape, after: Sequence[Dim]) -> list[int] | None:
    """A constant shape for a Reshape. It can copy a size that stays in its place (0), and work out one more (-1)."""
    target = [
        dim if isinstance(dim, int) else 0 if before[axis : axis + 1] == (dim,) else -1
        for axis, dim in enumerate(after)
    ]
    return target if target.count(-1) <= 1 else None


def can_reshape(before: Shape, after: Sequence[Dim]) -> bool:
    return reshape_target(before, after) is not None or without_units(before) == without_units(after)


def reshape(draft: Draft, name: str, data: str, before: Shape, after: Sequence[Dim]) -> str:
    """Only where `can_reshape`."""
    if (target := reshape_target(before, after)) is not None:
        return draft.add("Reshape", name, [data], shape=target)
    if leaving := [axis for axis, dim in enumerate(before) if dim == 1]:
        data = draft.add("Squeeze", f"{name}_squeeze", [data], axes=leaving)
    if arriving := [axis for axis, dim in enumerate(after) if dim == 1]:
        data = draft.add("Unsqueeze", f"{name}_unsqueeze", [data], axes=arriving)
    return data


def without_units(shape: Sequence[Dim]) -> list[Dim]:
    return [dim for dim in shape if dim != 1]

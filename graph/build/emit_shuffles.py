"""Moving cells between the spatial axes and the channels or the batch, at any run-time size."""

from collections.abc import Sequence

import numpy as np

from ..analysis.sizes import UNKNOWN, Dim
from .draft import Draft
from .emit import reshape_target

CRD_FROM = 11
"""The first opset in which a DepthToSpace can take each channel's phases side by side."""


def insert_zeros(draft: Draft, name: str, data: str, sizes: Sequence[Dim], strides: Sequence[int], fill: str) -> str:
    """Follow each cell with stride − 1 cells of 0, or of the tensor `fill`."""
    if max(strides) == 1:
        return data
    rank = len(strides)
    if target := reshape_target((), [dim for size in sizes for dim in (size, 1)]):
        spread = draft.add("Reshape", f"{name}_spread", [data], shape=[0, 0, *target])
    else:
        spread = draft.add("Unsqueeze", f"{name}_spread", [data], axes=[*range(3, 2 + 2 * rank, 2)])
    ends = [0, 0, *(amount for stride in strides for amount in (0, stride - 1))]
    padded = draft.add("Pad", name, [spread], pads=[0] * len(ends) + ends, constant_value=fill or None)
    return _interleave(draft, name, padded, sizes, strides)


def pixel_shuffle(
    draft: Draft, name: str, data: str, channels: int, sizes: Sequence[Dim], blocks: Sequence[int], floats: bool
) -> str:
    """n (c bh bw) h w → n c (h bh) (w bw). DepthToSpace has square blocks only, and onnxruntime's few types."""
    rank = len(blocks)
    if max(blocks) == 1:
        return data
    if floats and rank == 2 and blocks[0] == blocks[1] and draft.opset >= CRD_FROM:
        return draft.add("DepthToSpace", name, [data], blocksize=blocks[0], mode="CRD")
    if (
        target := reshape_target((), sizes)
    ) is None:  # a 0 copies the size at the same place, so the rank has to grow first
        data, target = draft.add("Unsqueeze", f"{name}_spread", [data], axes=[*range(2, 2 + rank)]), [0] * rank
    cut = draft.add("Reshape", f"{name}_cut", [data], shape=[0, channels, *blocks, *target])
    perm = [0, 1, *(place for axis in range(2, 2 + rank) for place in (rank + axis, axis))]
    return _interleave(draft, name, draft.add("Transpose", name, [cut], perm=perm), sizes, blocks)


def _interleave(draft: Draft, name: str, data: str, sizes: Sequence[Dim], blocks: Sequence[int]) -> str:
    """n c h bh w bw → n c (h bh) (w bw). A Reshape works out one size, so with more it goes axis by axis."""
    rank = len(blocks)
    merged = [s * b if isinstance(s, int) else UNKNOWN for s, b in zip(sizes, blocks, strict=True)]
    if target := reshape_target((), merged):
        return draft.add("Reshape", f"{name}_merge", [data], shape=[0, 0, *target])
    for axis in range(rank):
        shape = [0, 0, *[0, 0] * axis, -1, 1, *[0, 0] * (rank - axis - 1)]
        data = draft.add("Reshape", f"{name}_merge", [data], shape=shape)
    return draft.add("Squeeze", f"{name}_squeeze", [data], axes=[*range(3, 2 + 2 * rank, 2)])


Sizes = list[int] | str
"""One number for each spatial axis, or the tensor that holds them at run time."""


def spatial_sizes(draft: Draft, name: str, data: str, sizes: Sequence[Dim]) -> Sizes:
    numbers = [size for size in sizes if isinstance(size, int)]
    if len(numbers) == len(sizes):
        return numbers
    shape = draft.add("Shape", f"{name}_shape", [data])
    return draft.add("Gather", name, [shape], indices=[*range(2, 2 + len(sizes))])


def compute(draft: Draft, op: str, name: str, left: Sizes, right: Sizes) -> Sizes:
    """Add, Sub, Mul or Div: now where both are numbers, and otherwise by a node."""
    if isinstance(left, list) and isinstance(right, list):
        return {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Div": np.floor_divide}[op](left, right).tolist()
    return draft.add(op, name, [_tensor(draft, f"{name}_by", each) for each in (left, right)])


def listed(draft: Draft, name: str, sizes: Sizes, template: Sequence[int | None]) -> Sizes:
    """`template` with the sizes, in order, at each None."""
    if isinstance(sizes, list):
        waiting = iter(sizes)
        return [next(waiting) if cell is None else cell for cell in template]
    fixed = [cell for cell in template if cell is not None]
    joined = draft.add("Concat", f"{name}_parts", [_tensor(draft, f"{name}_fixed", fixed), sizes], axis=0)
    sources = sorted(range(len(template)), key=lambda place: template[place] is None)
    return draft.add("Gather", name, [joined], indices=np.argsort(sources).tolist())


def space_to_batch(draft: Draft, name: str, data: str, channels: int, inner: Sizes, blocks: Sequence[int]) -> str:
    """n c (h bh) (w bw) → (bh bw n) c h w, where `inner` is h and w."""
    rank = len(blocks)
    apart = listed(draft, f"{name}_cut_shape", inner, [-1, channels, *(cell for b in blocks for cell in (None, b))])
    cut = draft.add("Reshape", f"{name}_cut", [data], shape=apart)
    perm = [*range(3, 2 + 2 * rank, 2), 0, 1, *range(2, 2 + 2 * rank, 2)]
    dealt = draft.add("Transpose", f"{name}_deal", [cut], perm=perm)
    return draft.add(
        "Reshape", name, [dealt], shape=listed(draft, f"{name}_shape", inner, [-1, channels, *[None] * rank])
    )


def batch_to_space(draft: Draft, name: str, data: str, channels: int, inner: Sizes, blocks: Sequence[int]) -> str:
    """The way back."""
    rank = len(blocks)
    apart = listed(draft, f"{name}_cut_shape", inner, [*blocks, -1, channels, *[None] * rank])
    cut = draft.add("Reshape", f"{name}_cut", [data], shape=apart)
    perm = [rank, rank + 1, *(place for axis in range(rank) for place in (rank + 2 + axis, axis))]
    dealt = draft.add("Transpose", f"{name}_deal", [cut], perm=perm)
    whole = compute(draft, "Mul", f"{name}_sizes", inner, [*blocks])
    return draft.add(
        "Reshape", name, [dealt], shape=listed(draft, f"{name}_shape", whole, [-1, channels, *[None] * rank])
    )


def _tensor(draft: Draft, name: str, sizes: Sizes) -> str:
    return sizes if isinstance(sizes, str) else draft.constant(name, np.array(sizes, np.int64))

"""The ops that combine, cut and rearrange tensors."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import onnx

from ....maths.assuming import Assuming, in_closed_form
from ....maths.size import at_most, maximum, minimum, size_of
from ...errors import Undecided
from ...ir import ops
from ..onnx_inference import ask_onnx
from ..operands import NO_END, Operands, pad_amounts, permutation, reduced_axes, slice_bounds, sliced, squeezed_axes
from ..size_arithmetic import whole
from ..sizes import UNKNOWN, Dim, Fact, Shape, Size, cell_count
from .rule import Rule, assuming, broadcast, common, known_sizes, normal_axis, shaped


def _broadcasting(operands: Operands) -> Sequence[Dim]:
    if operands.node.attribute("broadcast"):  # before opset 7, the first input set the shape
        return operands.shape()
    return broadcast([operands.shape(position) for position, name in enumerate(operands.node.inputs) if name])


def concatenated(shapes: Sequence[Shape | None], axis: int) -> list[Dim]:
    known = [shape for shape in shapes if shape is not None]
    axis = normal_axis(axis, len(known[0]))
    length = sum(shape[axis] for shape in known) if len(known) == len(shapes) else UNKNOWN
    return [length if place == axis else common(sizes) for place, sizes in enumerate(zip(*known, strict=True))]


def product_of_matrices(left: Shape, right: Shape) -> list[Dim]:
    common([left[-1], right[-min(len(right), 2)]])
    return [*broadcast([left[:-2], right[:-2]]), *left[-2:-1], *(right[-1:] if len(right) > 1 else ())]


def reduced(operands: Operands) -> list[Dim]:
    axes = reduced_axes(operands, len(shape := operands.shape()))
    keeps = operands.node.attribute("keepdims", 1)
    return [1 if axis in axes else size for axis, size in enumerate(shape) if keeps or axis not in axes]


def _reshape(operands: Operands) -> list[Dim]:
    before = operands.facts[0].shape
    copies = not operands.node.attribute("allowzero", 0)
    cells = operands.cells("shape")
    # An axis that is cut into blocks is taken to hold at least one, as a pool's input is to hold a window.
    blocks = {size // cell for size in before or () for cell in cells if isinstance(cell, int) and cell > 1}

    def meant(axis: int, cell: Dim) -> Dim:
        if cell == 0 and copies:
            return before[axis] if before is not None else UNKNOWN
        if isinstance(cell, Size) and cell not in blocks:
            return _literal(cell, operands)
        return UNKNOWN if cell == -1 else cell

    dims = [meant(axis, cell) for axis, cell in enumerate(cells)]
    if before is None or dims.count(UNKNOWN) > 1:
        return dims
    had, has = uncommon_factors(before, [dim for dim in dims if dim is not UNKNOWN])
    rest = cell_count(had)
    for factor in sorted(has, key=lambda each: isinstance(each, int)):
        rest = rest // factor if factor != 0 else UNKNOWN
    countable = all(isinstance(each, int) for each in (*had, *has, rest))
    if countable and cell_count(had) != cell_count(has) * (rest if UNKNOWN in dims else 1):
        raise ValueError("the number of cells changes")
    return [rest if dim is UNKNOWN else dim for dim in dims]


def _literal(cell: Size, operands: Operands) -> Dim:
    """A computed size, if it cannot come out as 0 or −1, which mean something else, unless a tensor is empty."""
    not_empty = Assuming([*known_sizes(operands), *map(size_of, cell.variables)], least=1)
    if not not_empty.at_most(1, cell):
        return UNKNOWN
    before = operands.facts[0].shape or ()
    # An exporter may compute a size anew that the tensor has, with divisions that allow for negative numbers.
    return plain if cell not in before and (plain := not_empty.simplified(cell)) in before else cell


def uncommon_factors(left: Sequence[Dim], right: Sequence[Dim]) -> tuple[list[Dim], list[Dim]]:
    """Two products of sizes, without the run-time factors that they share."""
    shared = Counter[Dim](size for size in left if isinstance(size, Size)) & Counter(right)
    return [*(Counter(left) - shared).elements()], [*(Counter(right) - shared).elements()]


def _flatten(operands: Operands) -> list[Dim]:
    shape, axis = operands.facts[0].shape, operands.node.attribute("axis", 1)
    return [UNKNOWN, UNKNOWN] if shape is None else [cell_count(shape[:axis]), cell_count(shape[axis:])]


def _squeeze(operands: Operands) -> list[Dim]:
    shape, axes = operands.shape(), squeezed_axes(operands)
    common([1, *(shape[axis] for axis in axes)])
    return [size for axis, size in enumerate(shape) if axis not in axes]


def _unsqueeze(operands: Operands) -> list[Dim]:
    dims = [*operands.shape()]
    for axis in sorted(operands.axes(len(dims) + len(operands.cells("axes")))):
        dims.insert(axis, 1)
    return dims


def _gather(operands: Operands) -> list[Dim]:
    axis = normal_axis(operands.node.attribute("axis", 0), len(shape := operands.shape()))
    return [*shape[:axis], *operands.shape(1), *shape[axis + 1 :]]


def _pad(operands: Operands) -> list[Dim]:
    shape = operands.shape()
    try:
        return [size + begin + end for size, (begin, end) in zip(shape, pad_amounts(operands, len(shape)), strict=True)]
    except Undecided:
        return [UNKNOWN] * len(shape)


def _slice(operands: Operands) -> list[Dim]:
    dims = [*operands.shape()]
    try:
        bounds = slice_bounds(operands, len(dims))
    except Undecided:
        return [UNKNOWN] * len(dims)
    for axis, (start, end, step) in bounds.items():
        length = partial(in_closed_form, _slice_length)
        dims[axis] = assuming(operands).computed(length, dims[axis], start, end, step)
    return dims


def _slice_length(size: Dim, start: Dim, end: Dim, step: Dim) -> Dim:
    """The least of the distances from each place where it may start to each where it may end."""
    if not isinstance(step, int):
        return UNKNOWN
    if isinstance(size, int) and isinstance(start, int) and isinstance(end, int):
        return len(sliced(size, start, end, step))

    def place(index: Dim) -> list[Dim]:
        """Counted from the first cell. There is none for an index that is beyond either end at every size."""
        if isinstance(index, int) and abs(index) >= NO_END:
            return []
        return [{True: index, False: index + size, None: UNKNOWN}[at_most(0, index)]]

    if at_most(NO_END, start if step > 0 else end) or (step > 0 and at_most(end, -NO_END)):
        return 0
    if step > 0:
        distances = (last - first for last in (*place(end), size) for first in (*place(start), 0))
    else:
        firsts = [maximum(first, 0) for first in place(start)] or [0] * bool(at_most(start, 0))
        distances = (first - last for first in (*firsts, size - 1) for last in (*place(end), -1))
    return -(-maximum(minimum(*distances), 0) // abs(step))


def _split(operands: Operands) -> list[Fact]:
    data, count = operands.facts[0], len(operands.node.outputs)
    if (shape := data.shape) is None:
        return [Fact(data.dtype)] * count
    axis = normal_axis(operands.node.attribute("axis", 0), len(shape))
    part = -(-shape[axis] // count)
    try:
        last = shape[axis] - part * (count - 1) if operands.node.attribute("num_outputs") else part
        lengths = operands.cells("split") or [*[part] * (count - 1), last]
    except Undecided:
        lengths = [UNKNOWN] * count
    return [Fact(data.dtype, (*shape[:axis], length, *shape[axis + 1 :])) for length in lengths]


def _tile(operands: Operands) -> list[Dim]:
    return [size * times for size, times in zip(operands.shape(), operands.cells("repeats"), strict=True)]


def _range(operands: Operands) -> Sequence[Dim]:
    start, limit, step = (whole(operands.cells(name)[0]) for name in ("start", "limit", "delta"))
    if UNKNOWN in (start, limit) or not isinstance(step, int):
        return ask_onnx(operands)[0].shape or [UNKNOWN]
    return [assuming(operands).computed(maximum, -((start - limit) // step), 0)]


def _top_k(operands: Operands) -> list[Fact]:
    if (shape := (data := operands.facts[0]).shape) is not None:
        axis = normal_axis(operands.node.attribute("axis", -1), len(shape))
        (count,) = operands.cells("K") or operands.cells("k")
        shape = (*shape[:axis], count, *shape[axis + 1 :])
    return [Fact(data.dtype, shape), Fact(onnx.TensorProto.INT64, shape)]


def _transpose(operands: Operands) -> list[Dim]:
    shape = operands.facts[0].shape or (UNKNOWN,) * len(operands.node.attribute("perm"))
    return [shape[axis] for axis in permutation(operands.node, len(shape))]


def _space_to_depth(operands: Operands) -> list[Dim]:
    batch, channels, *sizes = operands.facts[0].shape or (UNKNOWN,) * 4
    block: int = operands.node.attribute("blocksize")
    if any(isinstance(size, int) and size % block for size in sizes):
        raise ValueError("the block does not divide the size")
    return [batch, channels * block * block, *(size // block for size in sizes)]


def _depth_to_space(operands: Operands) -> list[Dim]:
    batch, channels, rows, columns = operands.facts[0].shape or (UNKNOWN,) * 4
    block: int = operands.node.attribute("blocksize")
    return [batch, channels // (block * block), rows * block, columns * block]


_SIZES = {
    **dict.fromkeys(ops.UNARY | {"Cast", "CastLike", "GroupNormalization"}, Operands.shape),
    **dict.fromkeys(ops.BROADCASTING, _broadcasting),
    **dict.fromkeys(ops.REDUCTIONS - {"ArgMax", "ArgMin"}, reduced),
    "DepthToSpace": _depth_to_space,
    "Flatten": _flatten,
    "Gather": _gather,
    "Pad": _pad,
    "Range": _range,
    "Reshape": _reshape,
    "Slice": _slice,
    "SpaceToDepth": _space_to_depth,
    "Squeeze": _squeeze,
    "Tile": _tile,
    "Transpose": _transpose,
    "Unsqueeze": _unsqueeze,
}

RULES: dict[str, Rule] = {
    **{op: shaped(sizes) for op, sizes in _SIZES.items()},
    "Concat": shaped(lambda o: concatenated([fact.shape for fact in o.facts], o.node.attribute("axis", 1))),
    "ConstantOfShape": shaped(lambda o: o.cells("input")),
    "Expand": shaped(lambda o: broadcast([o.shape(), tuple(o.cells("shape"))])),
    "MatMul": shaped(lambda o: product_of_matrices(o.shape(), o.shape(1))),
    "MatMulInteger": shaped(lambda o: product_of_matrices(o.shape(), o.shape(1))),
    "Split": _split,
    "TopK": _top_k,
}

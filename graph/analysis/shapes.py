"""The facts of one node's outputs, from those of its inputs.

onnx's own inference does most ops. The rules here are for speed, or for what it gives up on: settings that
are known in part, sizes that differ by a constant, and onnxruntime's own ops.
"""

import copy
import math
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

import numpy as np
import onnx

from ...maths.size import variable
from ..errors import Undecided
from ..ir import ops
from ..limits import HIGHEST_RANK
from .geometry import resolved_window, weight_position, written_windows
from .kernels import GROWING, KERNELS, evaluate
from .operands import Operands, pad_amounts, permutation, slice_bounds, sliced
from .runtime_mismatches import undisputed
from .sizes import ELEMENT_TYPES, UNKNOWN, Dim, Fact, Shape, Size, Source, declared, valued

SMALL = 64
"""Tensors of up to this many cells are evaluated along with the shapes."""

_BY_SHAPES_ALONE = ops.CONVS | ops.BROADCASTING | ops.QDQ | {"BatchNormalization"}

NO_END = 2**31 - 1
"""From here up, a Slice's end means "to the end"."""


def infer(operands: Operands) -> list[Fact]:
    """One fact for each output. A node that is not valid on these inputs gets facts with no shape."""
    node = operands.node
    given = [fact for name, fact in zip(node.inputs, operands.facts, strict=True) if name]
    source = max((fact.source for fact in given), default=Source.DATA)
    if node.op in ops.RANDOM or (node.schema is None and node.op not in ops.QDQ):
        source = Source.DATA
    try:
        if node.op in ops.SIZE_READERS:
            return [_read_sizes(operands)]
        known = source != Source.DATA and all(fact.value is not None for fact in given)
        if known and node.op in KERNELS and node.op not in GROWING and (values := _evaluated(operands)):
            return values
        facts = [replace(fact, source=source) for fact in _shaped(operands)]
        if not all(_possible(fact.shape or ()) for fact in facts):
            raise ValueError("no tensor has such a size")
        small = all(fact.count is not None and fact.count <= SMALL for fact in facts)
        return (known and small and node.op not in ops.QDQ and _evaluated(operands, facts)) or facts
    except (Undecided, ValueError, IndexError, TypeError, KeyError, ArithmeticError):
        return [Fact(_result_type(operands) if node.op in _RULES else 0, None, source)] * len(node.outputs)


def deciding(operands: Operands) -> Sequence[Hashable]:
    """As much of the operands as `infer` looks at. The cells of a bias or a scale do not decide a shape."""
    facts = operands.facts
    if operands.node.op in _BY_SHAPES_ALONE and facts and facts[0].source == Source.DATA and operands.node.inputs[0]:
        return [(fact.dtype, fact.shape) for fact in facts]
    return facts


def _possible(shape: Shape) -> bool:
    return len(shape) <= HIGHEST_RANK and all(
        0 <= dim < 1 << 63 if type(dim) is int else type(dim) is Size for dim in shape
    )


def _evaluated(operands: Operands, shaped: list[Fact] | None = None) -> list[Fact] | None:
    try:
        values = evaluate(operands.node, [fact.value for fact in operands.facts])
    except Undecided:
        return None
    dtypes = [fact.dtype for fact in shaped] if shaped else [_result_type(operands)] * len(values)
    if any(value.size > SMALL for value in values) or not all(dtypes):
        return None
    return [valued(dtype, value) for dtype, value in zip(dtypes, values, strict=True)]


def _result_type(operands: Operands) -> int:
    """For the ops that have a kernel or a rule of ours."""
    node, facts = operands.node, operands.facts
    if node.op in ops.COMPARISONS:
        return onnx.TensorProto.BOOL
    if node.op == "ConvInteger":
        return onnx.TensorProto.INT32
    if node.op == "Cast":
        return to if (to := node.attribute("to")) in ELEMENT_TYPES else 0
    position = {"Where": 1, "QLinearConv": 7, "Conv": 1, "ConvTranspose": 1}.get(node.op, 0)
    return facts[position].dtype if position < len(facts) else 0


def _read_sizes(operands: Operands) -> Fact:
    node, shape = operands.node, operands.facts[0].shape
    if shape is None:
        return Fact(onnx.TensorProto.INT64, (UNKNOWN,) if node.op == "Shape" else (), Source.SIZES)
    if node.op == "Size":
        count = operands.facts[0].count
        return valued(onnx.TensorProto.INT64, np.array(UNKNOWN if count is None else count, object))
    return valued(onnx.TensorProto.INT64, np.array(shape[node.attribute("start", 0) : node.attribute("end")], object))


def _shaped(operands: Operands) -> list[Fact]:
    node = operands.node
    if rule := _RULES.get(node.op):
        return [Fact(_result_type(operands), tuple(rule(operands)))] * len(node.outputs)
    if node.op in ops.QDQ and node.domain:
        typed = operands.facts[2 if node.op in ops.QUANTIZE and node.input(2) else 1]
        return [Fact(typed.dtype, operands.facts[0].shape)]
    facts = _ask_onnx(operands)
    if node.op == "ConstantOfShape":
        return [replace(facts[0], shape=tuple(operands.cells("input")))]
    return [replace(fact, shape=fact.shape and undisputed(operands, fact.shape)) for fact in facts]


def _ask_onnx(operands: Operands) -> list[Fact]:
    node = operands.node
    if (schema := node.schema) is None:
        return [Fact()] * len(node.outputs)
    # onnx gives a result one axis for each cell of such an input, however many that is.
    if node.op in ("ConstantOfShape", "Col2Im") and (operands.facts[node.op == "Col2Im"].count or 0) > HIGHEST_RANK:
        raise ValueError("no tensor has so many axes")
    # onnx carries sizes by name, so each gets a name of its own.
    sizes = list({dim: None for fact in operands.facts for dim in fact.shape or () if isinstance(dim, Size)})
    types, data = {"": onnx.TypeProto()}, dict[str, onnx.TensorProto]()
    for name, fact in zip(node.inputs, operands.facts, strict=True):
        named = [dim if isinstance(dim, int) else f"#{sizes.index(dim)}" for dim in fact.shape or ()]
        dims = None if fact.shape is None else named
        types[name] = onnx.helper.make_tensor_type_proto(fact.dtype, dims) if fact.dtype else onnx.TypeProto()
        if fact.value is not None and fact.source == Source.CONSTANT:
            data[name] = onnx.numpy_helper.from_array(fact.value)
    proto = node.proto
    if node.inputs[-1:] == ("",):  # some ops take a trailing empty name for an input of unknown value
        proto = copy.deepcopy(proto)
        proto.input.pop()
    try:
        opsets = [onnx.helper.make_opsetid(node.domain, node.scope.opset(node.domain))]
        found = onnx.shape_inference.infer_node_outputs(schema, proto, types, data, opset_imports=opsets)
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, RuntimeError):
        return [Fact()] * len(node.outputs)

    def restored(dim: Dim) -> Dim:
        return sizes[int(dim.label[1:])] if isinstance(dim, Size) and dim.label.startswith("#") else dim

    facts = [declared(found.get(name, types[""])) for name in node.outputs]
    return [replace(fact, shape=fact.shape and tuple(map(restored, fact.shape))) for fact in facts]


def broadcast(shapes: list[Shape]) -> list[Dim]:
    rank = max(map(len, shapes))
    result: list[Dim] = []
    for column in zip(*((1,) * (rank - len(shape)) + shape for shape in shapes), strict=True):
        numbers = {dim for dim in column if isinstance(dim, int)} - {1}
        sizes = list(dict.fromkeys(dim for dim in column if isinstance(dim, Size)))
        if len(numbers) > 1:
            raise ValueError("the shapes do not broadcast")
        if numbers or len(sizes) < 2:
            result.append(next(iter(numbers or sizes or [1])))
        else:  # either may be 1 at run time, so the result is neither
            result.append(variable(None, next((str(size) for size in sizes if size.label != "?"), "?")))
    return result


def _broadcasting(operands: Operands) -> list[Dim]:
    if operands.node.attribute("broadcast"):  # before opset 7, the first input set the shape
        return [*operands.shape()]
    return broadcast([operands.shape(position) for position, name in enumerate(operands.node.inputs) if name])


def _conv(operands: Operands) -> list[Dim]:
    node = operands.node
    windows = written_windows(operands)
    batch, _, *sizes = operands.facts[0].shape or (UNKNOWN,) * (len(windows) + 2)
    weight = operands.facts[weight_position(node)].shape or (UNKNOWN, UNKNOWN)
    channels = weight[0]
    if node.op == "ConvTranspose":
        channels = weight[1] * node.attribute("group", 1) if isinstance(weight[1], int) else UNKNOWN
    spatial: list[Dim] = []
    for axis, (window, size) in enumerate(zip(windows, sizes, strict=True), -len(windows)):
        try:
            spatial.append(resolved_window(node, window, axis, size).output(size))
        except Undecided:
            same = -(-size // window.stride) if isinstance(size, int) and not window.transposed else UNKNOWN
            spatial.append(wanted[axis] if (wanted := node.attribute("output_shape")) else same)
    if any(isinstance(size, int) and size < 1 for size in spatial):
        raise ValueError("the kernel does not fit")
    return [batch, channels, *spatial]


def _reshape(operands: Operands) -> list[Dim]:
    before = operands.facts[0].shape
    dims: list[Dim] = operands.cells("shape")
    if not operands.node.attribute("allowzero", 0):
        dims = [(before[axis] if before else UNKNOWN) if dim == 0 else dim for axis, dim in enumerate(dims)]
    if before is None:
        return [UNKNOWN if dim == -1 else dim for dim in dims]
    (had, had_sizes), (has, has_sizes) = factors(before), factors([dim for dim in dims if dim != -1])
    left = list((had_sizes - has_sizes).elements())
    rest: Dim = UNKNOWN
    if had_sizes == has_sizes:
        rest = had // has if has else 0
        if rest * has != had or (-1 not in dims and had != has):
            raise ValueError("the number of cells changes")
    elif has_sizes <= had_sizes and len(left) == 1 and had == has:
        rest = left[0]
    return [rest if dim == -1 else dim for dim in dims]


def factors(dims: Shape | list[Dim]) -> tuple[int, Counter[Size]]:
    """A product of sizes, as its number and its run-time factors."""
    return math.prod(d for d in dims if isinstance(d, int)), Counter(d for d in dims if isinstance(d, Size))


def _pad(operands: Operands) -> list[Dim]:
    shape = operands.shape()
    try:
        amounts = pad_amounts(operands, len(shape))
    except Undecided:
        return [UNKNOWN] * len(shape)
    return [
        dim + (begin + end) if isinstance(begin, int) and isinstance(end, int) else UNKNOWN
        for dim, (begin, end) in zip(shape, amounts, strict=True)
    ]


def _slice(operands: Operands) -> list[Dim]:
    dims = [*operands.shape()]
    try:
        bounds = slice_bounds(operands, len(dims))
    except Undecided:
        return [UNKNOWN] * len(dims)
    for axis, (start, end, step) in bounds.items():
        dim, dims[axis] = dims[axis], UNKNOWN
        if not (isinstance(start, int) and isinstance(end, int) and isinstance(step, int)):
            continue
        if isinstance(dim, int):
            dims[axis] = len(sliced(dim, start, end, step))
        elif step == 1 and start >= 0 and (end >= NO_END or end < 0):
            dims[axis] = dim + (min(end, 0) - start)
    return dims


def _transpose(operands: Operands) -> list[Dim]:
    shape = operands.facts[0].shape or (UNKNOWN,) * len(operands.node.attribute("perm"))
    return [shape[axis] for axis in permutation(operands.node, len(shape))]


def _space_to_depth(operands: Operands) -> list[Dim]:
    batch, channels, *sizes = operands.shape()
    block: int = operands.node.attribute("blocksize")
    if any(isinstance(size, int) and size % block for size in sizes):
        raise ValueError("the block does not divide the size")
    deeper = channels * block * block if isinstance(channels, int) else UNKNOWN
    return [batch, deeper, *(size // block if isinstance(size, int) else UNKNOWN for size in sizes)]


_RULES: dict[str, Callable[[Operands], list[Dim]]] = {
    **dict.fromkeys(ops.UNARY | {"Cast"}, lambda operands: [*operands.shape()]),
    **dict.fromkeys(ops.BROADCASTING, _broadcasting),
    **dict.fromkeys(ops.CONVS, _conv),
    "Expand": lambda operands: broadcast([operands.shape(), tuple(operands.cells("shape"))]),
    "Reshape": _reshape,
    "Pad": _pad,
    "Slice": _slice,
    "SpaceToDepth": _space_to_depth,
    "Transpose": _transpose,
}

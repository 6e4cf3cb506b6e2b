"""Evaluating one node on known values.

The ops of shape arithmetic are written here because they must also work where some cells are a `Size`.
onnx's reference evaluator does the rest.
"""

import math
import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
import onnx

from ..errors import Undecided
from ..ir import ops
from ..ir.parts import Node
from ..limits import check_size
from .operands import Operands, pad_amounts, permutation, slice_bounds, sliced
from .sizes import UNKNOWN, Array, Fact, Size, numpy_type

Kernel = Callable[[Operands, Sequence[Array]], Any]

MOST_WINDOW_WORK = 1 << 24


def evaluate(node: Node, inputs: Sequence[Array | None]) -> list[Array]:
    """Raises `Undecided` where the result cannot be had, or the node is not valid on these inputs."""
    if node.attribute("broadcast") and node.attribute("axis") is not None:
        raise Undecided(f"{node.label} broadcasts along an axis, as ops did before opset 7")
    operands = Operands(node, [Fact() if a is None else Fact(shape=a.shape, value=a) for a in inputs])
    for array in inputs:
        if array is not None and not array.size:
            check_size(array.shape, f"an input of {node.label}")
    try:
        with np.errstate(all="ignore"):
            if kernel := KERNELS.get(node.op):
                result = kernel(operands, [array for array in inputs if array is not None])
                return result if node.op == "Split" else [np.asarray(result)]
            return _reference(node, inputs)
    except Undecided:
        raise
    except Exception as error:  # numpy and the reference evaluator reject bad operands in many ways
        raise Undecided(f"{node.label} cannot be evaluated: {error}") from None


def _reference(node: Node, inputs: Sequence[Array | None]) -> list[Array]:
    from onnx.reference import ReferenceEvaluator  # slow to import, and seldom needed

    if any(array is not None and array.dtype == object for array in inputs):
        raise Undecided(f"{node.label} depends on run-time sizes")
    if node.op in ops.CONVS | ops.POOLS and _window_work(node, inputs) > MOST_WINDOW_WORK:
        raise Undecided(f"{node.label} is too slow to evaluate")
    feed = {name: array for name, array in zip(node.inputs, inputs, strict=True) if name}
    untyped = onnx.helper.make_empty_tensor_value_info
    graph = onnx.helper.make_graph([node.proto], "node", [*map(untyped, feed)], [*map(untyped, node.outputs)])
    opset = node.scope.opset()
    if node.op in ops.QDQ:
        # The evaluator has these only from opset 19, which added types and changed no result.
        graph.node[0].domain, opset = "", max(opset, 19)
    return [np.asarray(result) for result in ReferenceEvaluator(graph, opsets={"": opset}).run(None, feed)]


def _window_work(node: Node, inputs: Sequence[Array | None]) -> int:
    """A bound on the taps that the evaluator visits, one by one in Python and over all of the padding."""
    settings = (size for name in ("kernel_shape", "dilations", "pads") for size in node.attribute(name, ()))
    return math.prod(array.size for array in inputs[:2] if array is not None) * math.prod(abs(s) or 1 for s in settings)


def _cellwise(on_numbers: Callable[..., Any], on_sizes: Callable[[Any, Any], Any] | None = None) -> Kernel:
    def cell(*cells: Any) -> Any:
        if not any(isinstance(cell, Size) for cell in cells):
            return np.asarray(on_numbers(*cells)).item()
        return on_sizes(*cells) if on_sizes else UNKNOWN

    def kernel(_: Operands, arrays: Sequence[Array]) -> Any:
        if any(array.dtype == object for array in arrays):
            return np.array(np.frompyfunc(cell, len(arrays), 1)(*arrays), object)
        return on_numbers(*arrays)

    return kernel


def _divide(left: Any, right: Any) -> Any:
    """Integer division rounds towards zero in ONNX."""
    if np.asarray(left).dtype.kind not in "iu":
        return np.divide(left, right)
    return np.floor_divide(left - np.fmod(left, right), right)


def _add_sizes(left: Any, right: Any) -> Any:
    size, other = (left, right) if isinstance(left, Size) else (right, left)
    return size + other if isinstance(other, int) else UNKNOWN


def _subtract_sizes(left: Any, right: Any) -> Any:
    if isinstance(left, Size) and isinstance(right, Size):
        return left.offset - right.offset if left.origin == right.origin and left.origin is not None else UNKNOWN
    return left + -right if isinstance(right, int) else UNKNOWN


def _multiply_sizes(left: Any, right: Any) -> Any:
    size, other = (left, right) if isinstance(left, Size) else (right, left)
    return size if other == 1 else 0 if other == 0 else UNKNOWN


def _equal_sizes(left: Any, right: Any) -> Any:
    """Enough for the `size == -1` that PyTorch writes before every Expand."""
    size, other = (left, right) if isinstance(left, Size) else (right, left)
    return False if size.origin is not None and isinstance(other, int) and other < size.offset else UNKNOWN


def _where(_: Operands, arrays: Sequence[Array]) -> Array:
    if arrays[0].dtype == object:
        return np.full(np.broadcast_shapes(*(array.shape for array in arrays)), UNKNOWN, object)
    return np.where(arrays[0], arrays[1], arrays[2])


def _cast(operands: Operands, arrays: Sequence[Array]) -> Array:
    to = operands.node.attribute("to")
    if arrays[0].dtype != object:
        return arrays[0].astype(numpy_type(to)) if to in _PLAIN_TYPES else _reference(operands.node, arrays)[0]
    if to in (onnx.TensorProto.INT32, onnx.TensorProto.INT64):
        return arrays[0]  # `valued` gives the numbers their type
    return np.array([UNKNOWN if isinstance(c, Size) else c for c in arrays[0].flat], object).reshape(arrays[0].shape)


_PLAIN_TYPES = frozenset(range(onnx.TensorProto.FLOAT, onnx.TensorProto.UINT64 + 1)) - {onnx.TensorProto.STRING}


def _reshape(operands: Operands, arrays: Sequence[Array]) -> Array:
    copies = not operands.node.attribute("allowzero", 0)
    dims = operands.ints("shape")
    return arrays[0].reshape([arrays[0].shape[axis] if dim == 0 and copies else dim for axis, dim in enumerate(dims)])


def _slice(operands: Operands, arrays: Sequence[Array]) -> Array:
    result = arrays[0]
    for axis, (start, end, step) in slice_bounds(operands, result.ndim).items():
        if not (isinstance(start, int) and isinstance(end, int) and isinstance(step, int)):
            raise Undecided("the Slice depends on run-time sizes")
        result = result.take(np.array(sliced(result.shape[axis], start, end, step), np.int64), axis)
    return result


def _split(operands: Operands, arrays: Sequence[Array]) -> list[Array]:
    axis, count = operands.node.attribute("axis", 0), len(operands.node.outputs)
    lengths = operands.ints("split", [-(-arrays[0].shape[axis] // count)] * count)
    return np.split(arrays[0], np.cumsum(lengths[:-1], dtype=np.int64), axis)


def _pad(operands: Operands, arrays: Sequence[Array]) -> Array:
    amounts = np.array(pad_amounts(operands, arrays[0].ndim))
    check_size(np.maximum(amounts, 0).sum(1, dtype=object) + arrays[0].shape, "the Pad's result", 2 * arrays[0].size)
    if operands.node.attribute("mode", "constant") != "constant" or amounts.min() < 0:
        return _reference(operands.node, [fact.value for fact in operands.facts])[0]
    return np.pad(arrays[0], amounts, constant_values=operands.cells("constant_value", operands.cells("value", [0]))[0])


def _constant_of_shape(operands: Operands, arrays: Sequence[Array]) -> Array:
    value = operands.node.attribute("value")
    fill = np.zeros((), np.float32) if value is None else onnx.numpy_helper.to_array(value).reshape(())
    return np.broadcast_to(fill, arrays[0].tolist())


def _range(operands: Operands, arrays: Sequence[Array]) -> Array:
    if any(array.dtype.kind != "i" for array in arrays):
        return _reference(operands.node, arrays)[0]
    start, limit, step = (array.item() for array in arrays)
    return np.arange(start, limit, step, dtype=arrays[0].dtype)


KERNELS: dict[str, Kernel] = {
    "Add": _cellwise(operator.add, _add_sizes),
    "Sub": _cellwise(operator.sub, _subtract_sizes),
    "Mul": _cellwise(operator.mul, _multiply_sizes),
    "Div": _cellwise(_divide),
    "Mod": lambda o, a: _cellwise(np.fmod if o.node.attribute("fmod", 0) else np.mod)(o, a),
    "Neg": _cellwise(operator.neg),
    "Not": _cellwise(np.logical_not),
    "Ceil": _cellwise(np.ceil),
    "Floor": _cellwise(np.floor),
    "Sqrt": _cellwise(np.sqrt),
    "Exp": _cellwise(np.exp),
    "Equal": _cellwise(np.equal, _equal_sizes),
    "Max": lambda o, a: reduce(lambda x, y: _cellwise(np.maximum)(o, [x, y]), a),
    "Min": lambda o, a: reduce(lambda x, y: _cellwise(np.minimum)(o, [x, y]), a),
    "Where": _where,
    "Cast": _cast,
    "Identity": lambda _, a: a[0],
    "Concat": lambda o, a: np.concatenate(a, o.node.attribute("axis")),
    "Gather": lambda o, a: a[0].take(a[1], o.node.attribute("axis", 0)),
    "Transpose": lambda o, a: a[0].transpose(permutation(o.node, a[0].ndim)),
    "Squeeze": lambda o, a: a[0].squeeze(tuple(o.ints("axes")) or None),
    "Unsqueeze": lambda o, a: np.expand_dims(a[0], o.ints("axes")),
    "Reshape": _reshape,
    "Slice": _slice,
    "Split": _split,
    "Pad": _pad,
    "ConstantOfShape": _constant_of_shape,
    "Range": _range,
}

GROWING = frozenset({"Pad", "ConstantOfShape", "Range", "Max", "Min"})
"""Small inputs can ask these for a huge result, so their shape is worked out first."""

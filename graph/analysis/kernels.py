"""Evaluating one node on known values.

Simple ops have a kernel here, which the tests hold against onnxruntime. That needs no process, and leaves
onnxruntime free to check the result. onnxruntime computes the rest.
"""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
import onnx

from ..errors import Undecided
from ..ir import ops
from ..ir.parts import Node
from ..limits import check_size
from .operands import Operands, pad_amounts, permutation, reduced_axes, slice_bounds, sliced, squeezed_axes
from .sizes import NOTHING, Array, Fact, numpy_type

Kernel = Callable[[Operands, Sequence[Array]], Any]

_PLAIN_TYPES = frozenset(range(onnx.TensorProto.FLOAT, onnx.TensorProto.UINT64 + 1)) - {onnx.TensorProto.STRING}
"""Those that numpy has itself."""


def evaluate(node: Node, inputs: Sequence[Array | None]) -> list[Array]:
    """Raises `Undecided` where the result cannot be had, or the node is not valid on these inputs."""
    if node.attribute("broadcast") and node.attribute("axis") is not None:
        raise Undecided(f"{node.label} broadcasts along an axis, as ops did before opset 7")
    arrays = [array for array in inputs if array is not None]
    for array in arrays:
        if array.dtype == object:
            raise Undecided(f"{node.label} works on strings")
        if not array.size:
            check_size(array.shape, f"an input of {node.label}")
    facts = [
        NOTHING if a is None else Fact(onnx.helper.np_dtype_to_tensor_dtype(a.dtype), a.shape, value=a) for a in inputs
    ]
    try:
        if not has_kernel(operands := Operands(node, facts)):
            from .runtime_kernel import run_in_onnxruntime  # most models never need a second process

            return run_in_onnxruntime(node, inputs)
        with np.errstate(all="ignore"):
            result = KERNELS[node.op](operands, arrays)
        return result if node.op == "Split" else [np.asarray(result)]
    except Undecided:
        raise
    except Exception as error:  # numpy rejects bad operands in many ways
        raise Undecided(f"{node.label} cannot be evaluated: {error}") from None


def has_kernel(operands: Operands) -> bool:
    """Whether we compute this node ourselves. Where rounding or the order of a sum has a say, we do not."""
    node, facts = operands
    if node.op in ("Cast", "CastLike"):
        return {facts[0].dtype, _cast_to(operands)} <= _PLAIN_TYPES
    if node.op == "Pow":  # as in the side of a square grid
        base, exponent = (fact.value for fact in facts)
        return base is not None and exponent is not None and _is_exact_power(base, exponent)
    if node.op == "Pad":
        return node.attribute("mode", "constant") == "constant"
    if node.op == "Range" or node.op in ops.REDUCTIONS & KERNELS.keys():
        return facts[0].dtype in (onnx.TensorProto.INT32, onnx.TensorProto.INT64)
    if node.op in ops.QDQ:
        integers = _quantized_type(operands) if node.op in ops.QUANTIZE else facts[0].dtype
        plain = not any(node.attribute(name) for name in ("block_size", "output_dtype", "precision"))
        floats = {facts[1].dtype, *([facts[0].dtype] if node.op in ops.QUANTIZE else [])}
        return plain and floats == {onnx.TensorProto.FLOAT} and integers in _PLAIN_TYPES
    return node.op in KERNELS


def _plain(function: Callable[..., Any]) -> Kernel:
    return lambda _, arrays: function(*arrays)


def _checked_divisor(operands: Operands, divisor: Array) -> Array:
    if divisor.dtype.kind in "iu" and not divisor.all():
        raise Undecided(f"{operands.node.label} divides an integer by zero")
    return divisor


def _divide(operands: Operands, arrays: Sequence[Array]) -> Array:
    """Integer division rounds towards zero in ONNX."""
    left, right = arrays[0], _checked_divisor(operands, arrays[1])
    return np.floor_divide(left - np.fmod(left, right), right) if left.dtype.kind in "iu" else np.divide(left, right)


def _mod(operands: Operands, arrays: Sequence[Array]) -> Array:
    return (np.fmod if operands.node.attribute("fmod", 0) else np.mod)(arrays[0], _checked_divisor(operands, arrays[1]))


def _cast_to(operands: Operands) -> int:
    return operands.node.attribute("to") if operands.node.op == "Cast" else operands.facts[1].dtype


def _cast(operands: Operands, arrays: Sequence[Array]) -> Array:
    result = arrays[0].astype(numpy_type(_cast_to(operands)))
    if arrays[0].dtype.kind == "f" and result.dtype.kind in "iu" and (result != np.trunc(arrays[0])).any():
        raise Undecided(f"{operands.node.label} casts a float to an integer type that cannot hold it")
    return result


def _is_exact_power(base: Array, exponent: Array) -> bool:
    """A whole square or square root of a small whole number."""
    if base.size != 1 or exponent.size != 1 or base.dtype.name not in ("float32", "float64", "int32", "int64"):
        return False
    number, power = base.item(), exponent.item()
    return power in (0.5, 2) and 0 <= number < 1 << 12 and number % 1 == number**power % 1 == 0


def _clip(operands: Operands, arrays: Sequence[Array]) -> Array:
    """A bound that is left out is the type's last finite number."""
    ends = (np.iinfo if (dtype := arrays[0].dtype).kind in "iu" else np.finfo)(dtype)
    (low,), (high,) = operands.cells("min", [ends.min]), operands.cells("max", [ends.max])
    return np.minimum(np.maximum(arrays[0], np.array(low, dtype)), np.array(high, dtype))


def _reshape(operands: Operands, arrays: Sequence[Array]) -> Array:
    copies = not operands.node.attribute("allowzero", 0)
    dims = operands.ints("shape")
    return arrays[0].reshape([arrays[0].shape[axis] if dim == 0 and copies else dim for axis, dim in enumerate(dims)])


def _flattened(array: Array, axis: int) -> Array:
    return array.reshape(math.prod(array.shape[:axis]), math.prod(array.shape[axis:]))


def _slice(operands: Operands, arrays: Sequence[Array]) -> Array:
    result = arrays[0]
    for axis, (start, end, step) in slice_bounds(operands, result.ndim).items():
        if not (isinstance(start, int) and isinstance(end, int) and isinstance(step, int)):
            raise Undecided("the Slice depends on run-time sizes")
        result = result.take(np.array(sliced(result.shape[axis], start, end, step), np.int64), axis)
    return result


def _split(operands: Operands, arrays: Sequence[Array]) -> list[Array]:
    axis, count = operands.node.attribute("axis", 0), len(operands.node.outputs)
    lengths = operands.ints("split") or [-(-arrays[0].shape[axis] // count)] * count
    return np.split(arrays[0], np.cumsum(lengths[:-1], dtype=np.int64), axis)


def _pad(operands: Operands, arrays: Sequence[Array]) -> Array:
    amounts = np.array(pad_amounts(operands, arrays[0].ndim))
    added, cropped = np.maximum(amounts, 0), np.maximum(-amounts, 0)
    check_size(added.sum(1, dtype=object) + arrays[0].shape, "the Pad's result", 2 * arrays[0].size)
    if (cropped.sum(1) > arrays[0].shape).any():
        raise Undecided(f"{operands.node.label} crops more cells than there are")
    kept = arrays[0][*(slice(begin, size - end) for size, (begin, end) in zip(arrays[0].shape, cropped, strict=True))]
    return np.pad(kept, added, constant_values=operands.cells("constant_value", operands.cells("value", [0]))[0])


def _constant_of_shape(operands: Operands, arrays: Sequence[Array]) -> Array:
    value = operands.node.attribute("value")
    fill = np.zeros((), np.float32) if value is None else onnx.numpy_helper.to_array(value).reshape(())
    return np.broadcast_to(fill, arrays[0].tolist())


def _reducing(function: np.ufunc) -> Kernel:
    def kernel(operands: Operands, arrays: Sequence[Array]) -> Array:
        axes, keeps = tuple(reduced_axes(operands, arrays[0].ndim)), bool(operands.node.attribute("keepdims", 1))
        return function.reduce(arrays[0], axes, arrays[0].dtype, keepdims=keeps)

    return kernel


def _hardmax(operands: Operands, arrays: Sequence[Array]) -> Array:
    """Before opset 13, all axes from `axis` on count as one."""
    node, cells = operands.node, arrays[0]
    axis = node.attribute("axis", -1)
    if node.scope.opset() < 13:
        cells, axis = _flattened(cells, node.attribute("axis", 1)), 1
    result = np.zeros_like(cells)
    np.put_along_axis(result, cells.argmax(axis, keepdims=True), 1, axis)
    return result.reshape(arrays[0].shape)


def _quantized_type(operands: Operands) -> int:
    return operands.facts[2].dtype if operands.node.input(2) else onnx.TensorProto.UINT8


def _grid(operands: Operands, arrays: Sequence[Array]) -> list[Array]:
    """The scale and the zero point, ready to broadcast."""
    rank = arrays[0].ndim
    behind = rank - 1 - operands.node.attribute("axis", 1) % max(rank, 1)
    given = [*arrays[1:], np.zeros((), np.int64)][:2]
    return [each.reshape(-1, *[1] * behind) if each.size > 1 else each.reshape(()) for each in given]


def _quantize(operands: Operands, arrays: Sequence[Array]) -> Array:
    scale, zero = _grid(operands, arrays)
    ends = np.iinfo(dtype := numpy_type(_quantized_type(operands)))
    if np.isnan(steps := np.rint(arrays[0] / scale)).any():
        raise Undecided(f"{operands.node.label} quantizes what is not a number")
    return np.clip(steps + zero.astype(np.float32), ends.min, ends.max).astype(dtype)


def _dequantize(operands: Operands, arrays: Sequence[Array]) -> Array:
    scale, zero = _grid(operands, arrays)
    return (arrays[0].astype(np.int32) - zero.astype(np.int32)).astype(np.float32) * scale


CELLWISE: dict[str, Kernel] = {
    "Add": _plain(np.add),
    "Sub": _plain(np.subtract),
    "Mul": _plain(np.multiply),
    "Div": _divide,
    "Mod": _mod,
    "Neg": _plain(np.negative),
    "Abs": _plain(np.abs),
    "Ceil": _plain(np.ceil),
    "Floor": _plain(np.floor),
    "Round": _plain(np.rint),
    "Sqrt": _plain(np.sqrt),
    "Reciprocal": _plain(np.reciprocal),
    "Exp": _plain(np.exp),  # the one that may differ from onnxruntime's, in its last bits
    "Relu": lambda _, a: np.maximum(a[0], np.zeros((), a[0].dtype)),
    "Max": lambda _, a: reduce(np.maximum, a),
    "Min": lambda _, a: reduce(np.minimum, a),
    "Not": _plain(np.logical_not),
    "And": _plain(np.logical_and),
    "Or": _plain(np.logical_or),
    "Xor": _plain(np.logical_xor),
    "Equal": _plain(np.equal),
    "Less": _plain(np.less),
    "LessOrEqual": _plain(np.less_equal),
    "Greater": _plain(np.greater),
    "GreaterOrEqual": _plain(np.greater_equal),
    "Where": _plain(np.where),
    "Cast": _cast,
    "CastLike": _cast,
}

MOVING: dict[str, Kernel] = {
    "Identity": lambda _, a: a[0],
    "Concat": lambda o, a: np.concatenate(a, o.node.attribute("axis")),
    "Gather": lambda o, a: a[0].take(a[1], o.node.attribute("axis", 0)),
    "Transpose": lambda o, a: a[0].transpose(permutation(o.node, a[0].ndim)),
    "Squeeze": lambda o, a: a[0].squeeze(tuple(squeezed_axes(o))),
    "Unsqueeze": lambda o, a: np.expand_dims(a[0], o.ints("axes")),
    "Flatten": lambda o, a: _flattened(a[0], o.node.attribute("axis", 1)),
    "Expand": lambda o, a: np.broadcast_to(a[0], np.broadcast_shapes(a[0].shape, tuple(o.ints("shape")))),
    "Tile": lambda o, a: np.tile(a[0], o.ints("repeats")),
    "Reshape": _reshape,
    "Slice": _slice,
    "Split": _split,
    "Pad": _pad,
}
"""These compute nothing, so their cells may as well be sizes."""

KERNELS: dict[str, Kernel] = {
    **CELLWISE,
    **MOVING,
    **dict.fromkeys(ops.QUANTIZE, _quantize),
    **dict.fromkeys(ops.DEQUANTIZE, _dequantize),
    "Clip": _clip,
    "ConstantOfShape": _constant_of_shape,
    "Hardmax": _hardmax,
    "Pow": lambda _, a: np.power(a[0].astype(np.float64), a[1]).astype(a[0].dtype),
    "Range": lambda _, a: np.arange(*(each.item() for each in a), dtype=a[0].dtype),
    "ReduceMax": _reducing(np.maximum),
    "ReduceMin": _reducing(np.minimum),
    "ReduceProd": _reducing(np.multiply),
    "ReduceSum": _reducing(np.add),
}

GROWING = frozenset({"Pad", "ConstantOfShape", "Range", "Max", "Min", "Where", "Expand", "Tile"})
"""Small inputs can ask these for a huge result, so their shape is worked out first."""

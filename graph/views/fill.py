"""The value in the cells that padding adds, followed through the ops behind it."""

from collections.abc import Collection, Mapping

import numpy as np

from ..analysis.kernels import evaluate
from ..analysis.sizes import Array, numpy_type
from ..analysis.tracked_graph import TrackedGraph
from ..errors import Undecided
from ..ir import ops
from ..ir.parts import Node
from ..limits import check_size

Fill = float | str | None
"""A number; the name of a tensor that holds it at run time; or None where it is not one known value."""


def fill_in(reader: TrackedGraph, name: str) -> Fill:
    """The value of an optional operand such as a zero point, which is 0 when left out."""
    if not name:
        return 0.0
    return _uniform(reader.constant(name)) if reader.is_constant(name) else name


def pad_fill(reader: TrackedGraph, pad: Node) -> Fill:
    if (position := pad.position("constant_value")) is None:
        return pad.attribute("value", 0.0)
    return fill_in(reader, pad.input(position))


def fill_after(reader: TrackedGraph, node: Node, fills: Mapping[str, Fill], axes: Collection[int] = ()) -> Fill:
    """What `node` makes of the cells that hold `fills`. It may treat `axes` specially, and no others."""
    fill = fills.get(node.inputs[0])
    if node.op in ops.REGROUPING or node.op == "Identity":
        return fill
    if node.op == "DynamicQuantizeLinear":
        return node.outputs[2] if fill == 0 else None  # its range always includes 0, so 0 does not widen it
    if node.op in ops.QUANTIZE and fill == 0:
        return fill_in(reader, node.input(2))
    if node.op in ops.DEQUANTIZE and fill is not None and fill == fill_in(reader, node.input(2)):
        return 0.0

    def operand(name: str) -> Array:
        if name not in fills:
            return reader.constant(name)
        fact, value = reader.fact(name), fills[name]
        shape = [dim if axis in axes and isinstance(dim, int) else 1 for axis, dim in enumerate(fact.shape or ())]
        if not isinstance(value, float) or not fact.dtype:
            raise Undecided("the fill is not known")
        check_size(shape, name)
        return np.full(shape, value, numpy_type(fact.dtype))

    try:
        results = evaluate(node, [operand(name) if name else None for name in node.inputs])
    except Undecided:
        return None
    return _uniform(np.concatenate([result.ravel() for result in results]))


def describe(fill: Fill) -> str:
    if fill is None:
        return "not one known value"
    return f"{fill:g}" if isinstance(fill, float) else f"the run-time value {fill}"


def _uniform(array: Array) -> float | None:
    values = array.astype(np.float64).ravel()
    values = np.unique(values) if values.size > 1 else values
    return float(values[0]) if len(values) == 1 else None

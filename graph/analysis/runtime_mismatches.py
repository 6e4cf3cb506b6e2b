"""Sizes on which onnx's inference and onnxruntime disagree.

We treat them as known only at run time. A check feeds its region the sizes that we believe in, so it could not
catch a rewrite that rests on a wrong one.
"""

from collections.abc import Iterator

import numpy as np

from .operands import Operands
from .sizes import UNKNOWN, Shape


def undisputed(operands: Operands, inferred: Shape) -> Shape:
    """The shape that onnx inferred for the node's outputs, without the sizes that a run may contradict."""
    find, given = _DISPUTES.get(operands.node.op), operands.facts[0].shape if operands.facts else None
    if find is None or given is None:
        return inferred
    disputed = set(find(operands, given, inferred))
    return tuple(UNKNOWN if axis in disputed else dim for axis, dim in enumerate(inferred))


def _resize(operands: Operands, given: Shape, inferred: Shape) -> Iterator[int]:
    """10 × 0.7 is 7 in onnxruntime's float32, and just under 7 in onnx's float64."""
    scales = operands.cells("scales")
    for axis, scale in zip(operands.axes(len(given), range(len(given))), scales, strict=False):
        size = given[axis]
        if isinstance(size, int) and isinstance(scale, float) and int(np.float32(size * scale)) != inferred[axis]:
            yield axis


def _pool(operands: Operands, given: Shape, inferred: Shape) -> Iterator[int]:
    node, rank = operands.node, len(given) - 2
    strides, dilations = (node.attribute(name) or [1] * rank for name in ("strides", "dilations"))
    begins = node.attribute("pads") or [0] * rank
    for axis, stride, dilation, begin in zip(range(2, 2 + rank), strides, dilations, begins, strict=False):
        size, windows = given[axis], inferred[axis]
        ends_outside = isinstance(size, int) and isinstance(windows, int) and (windows - 1) * stride >= size + begin
        if ends_outside and node.attribute("ceil_mode"):
            yield axis  # onnxruntime drops a last window that starts behind the input, and onnx only from opset 22
        elif dilation > 1 and node.attribute("auto_pad", "").startswith("SAME"):
            yield axis  # onnxruntime pads as if there were no dilation


_DISPUTES = {
    **dict.fromkeys(("Resize", "Upsample"), _resize),
    **dict.fromkeys(("MaxPool", "AveragePool", "LpPool"), _pool),
}

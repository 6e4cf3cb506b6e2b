"""Sizes on which the spec, onnx's inference and onnxruntime disagree.

We treat them as known only at run time, since a rewrite that rests on one would be right in one runtime only.
"""

import math

import numpy as np

from ...maths.window import Window
from ..errors import Disputed, Undecided
from .operands import Operands, resize_scales, slice_bounds, squeezed_axes
from .sizes import Dim

DISPUTABLE = frozenset({"Squeeze", "Slice", "Resize", "Upsample"})


def dispute(operands: Operands) -> str:
    """What is disputed about the settings that a node gets as inputs, or "" if nothing is."""
    try:
        if operands.node.op == "Squeeze":
            squeezed_axes(operands)
        elif operands.node.op == "Slice":
            slice_bounds(operands, len(operands.shape()))
        elif operands.node.op in ("Resize", "Upsample"):
            for axis, scale in resize_scales(operands).items():
                if scale_is_disputed(size := operands.shape()[axis], scale):
                    return f"{size} × {scale:g} is rounded differently by onnx and onnxruntime"
    except Disputed as disputed:
        return str(disputed)
    except (Undecided, ValueError, IndexError):
        pass
    return ""


def scale_is_disputed(size: Dim, scale: object) -> bool:
    """10 × 0.7 is 7 in onnxruntime's float32, and just under 7 in onnx's float64."""
    if not isinstance(size, int) or not isinstance(scale, float) or not math.isfinite(size * scale):
        return False
    return np.floor(np.float32(size) * np.float32(scale)).item() != math.floor(size * scale)


def pool_is_disputed(operands: Operands, window: Window, size: Dim) -> bool:
    node = operands.node
    mode = node.attribute("auto_pad") or "NOTSET"
    if mode != "NOTSET" and node.attribute("pads"):
        return True  # the spec forbids both; onnx follows the pads and onnxruntime the mode
    if mode.startswith("SAME"):
        # onnxruntime pads as if there were no dilation, and onnx rounds up what the pads leave over.
        return window.dilation > 1 or (window.ceil_mode and window.span < window.stride)
    if not window.ceil_mode:
        return False
    room = size + window.begin + window.end - window.span
    if mode == "VALID":
        return room % window.stride != 0  # the spec's formula for VALID never rounds up
    # onnxruntime drops a last window that starts behind the input, and onnx only from opset 22.
    return not node.domain and node.scope.opset() < 22 and window.output(size) != 1 - -room // window.stride

"""What a target can put a limit on. Each measure of a node is one value, or one for each axis."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from ..graph.analysis.operands import pad_amounts
from ..graph.analysis.sizes import Shape, Source, shape_text
from ..graph.analysis.tracked_graph import TrackedGraph
from ..graph.errors import Undecided
from ..graph.ir import ops
from ..graph.ir.parts import Node
from ..graph.views.conv import Conv
from ..graph.views.fill import describe, pad_fill
from . import window_measures as windows
from .window_measures import Found, Value, numbers


@dataclass(frozen=True)
class Measure:
    """Something that a node has, and how to read it."""

    ops: frozenset[str] | None
    """None for what every op has: the sizes of its data."""
    kind: type[Value]
    take: Callable[[TrackedGraph, Node], Found]


def family(node: Node) -> str:
    """A target's "Conv" is the quantized and fused ones too."""
    return "Conv" if node.op in ops.CONVS - {"ConvTranspose"} else node.op


def data_input(reader: TrackedGraph, node: Node) -> str:
    return next((name for name in node.inputs if name and reader.fact(name).source == Source.DATA), node.inputs[0])


def _of_conv(names: frozenset[str], kind: type[Value], take: Callable[[Conv], Found]) -> Measure:
    """A pool's window is spelled as a conv's is."""
    return Measure(names, kind, lambda reader, node: take(Conv(reader, node)))


def _shapes(reader: TrackedGraph, node: Node) -> list[Shape]:
    return [reader.fact(name).shape or () for name in (data_input(reader, node), node.outputs[0])]


def _static(reader: TrackedGraph, node: Node) -> Found:
    fact = reader.fact(data_input(reader, node))
    return [fact.static is not None], shape_text(fact.shape) or "an unknown shape"


def _sizes(axes: slice) -> Measure:
    """Run-time sizes are left to `static`."""

    def take(reader: TrackedGraph, node: Node) -> Found:
        shapes = _shapes(reader, node)
        known = [size for shape in shapes for size in shape[axes] if isinstance(size, int)]
        return known, " → ".join(map(shape_text, shapes))

    return Measure(None, int, take)


def _tensor_rank(reader: TrackedGraph, node: Node) -> Found:
    for name in (data_input(reader, node), node.outputs[0]):
        if reader.fact(name).rank is None:
            raise Undecided(f"the rank of {name} is not known")
    ranks = list(dict.fromkeys(map(len, _shapes(reader, node))))
    return ranks, " → ".join(map(str, ranks))


def _step(reader: TrackedGraph, node: Node) -> Found:
    return numbers(reader.operands(node).ints("steps", [1]))


def _zero_fill(reader: TrackedGraph, node: Node) -> Found:
    if (mode := node.attribute("mode", "constant")) != "constant":
        return [False], f"mode {mode}"
    fill = pad_fill(reader, node)
    return [fill == 0], f"a fill of {describe(fill)}"


def _last_two_axes(reader: TrackedGraph, node: Node) -> Found:
    operands = reader.operands(node)
    amounts = pad_amounts(operands, len(operands.shape()))
    others = [axis for axis, pair in enumerate(amounts[:-2]) if pair != (0, 0)]
    return [not others], f"axis {others[0]} of {len(amounts)} is padded" if others else "only those"


def _static_beyond_batch(reader: TrackedGraph, node: Node) -> Found:
    shape = reader.fact(data_input(reader, node)).shape
    return [shape is not None and all(isinstance(size, int) for size in shape[1:])], _static(reader, node)[1]


def _crops(reader: TrackedGraph, node: Node) -> Found:
    amounts = [amount for amount in reader.operands(node).cells("pads") if isinstance(amount, int)]
    return [min(amounts, default=0) < 0], f"the least amount is {min(amounts, default=0)}"


def _axis_from_end(reader: TrackedGraph, node: Node) -> Found:
    if not (rank := reader.fact(node.outputs[0]).rank):
        raise Undecided(f"the rank of {node.outputs[0]} is not known")
    axis = node.attribute("axis", 0) % rank
    return [rank - axis], f"axis {axis} of {rank}"


def _plane(reader: TrackedGraph, node: Node) -> Found:
    sizes = _shapes(reader, node)[0][2:]
    return [math.prod(size for size in sizes if isinstance(size, int))], shape_text(sizes)


def _mode(_: TrackedGraph, node: Node) -> Found:
    mode = node.attribute("mode", _MODES[node.op])
    return [mode], mode


def _constant_shape(reader: TrackedGraph, node: Node) -> Found:
    constant = not node.input(1) or reader.is_constant(node.inputs[1])
    return [constant], "constant" if constant else f"{node.inputs[1]} is only known at run time"


_CONVS = frozenset({"Conv", "ConvTranspose"})
_MODES = {"DepthToSpace": "DCR", "Pad": "constant", "Resize": "nearest"}
"""The default of each."""
_WINDOWED = _CONVS | {"MaxPool", "AveragePool"}
_PAD, _RESHAPE = frozenset({"Pad"}), frozenset({"Reshape"})

MEASURES: dict[str, Measure] = {
    "rank": _of_conv(_WINDOWED, int, lambda conv: numbers([conv.rank])),
    "kernel": _of_conv(_WINDOWED, int, windows.per_axis(lambda window: window.kernel)),
    "stride": _of_conv(_WINDOWED, int, windows.per_axis(lambda window: window.stride)),
    "dilation": _of_conv(_WINDOWED, int, windows.per_axis(lambda window: window.dilation)),
    "dilated_kernel": _of_conv(_WINDOWED, int, windows.per_axis(lambda window: window.dilation * window.kernel)),
    "output_padding": _of_conv(_WINDOWED, int, windows.per_axis(lambda window: window.output_padding)),
    "padding": _of_conv(_WINDOWED, int, windows.padding),
    "padding_below_kernel": _of_conv(_WINDOWED, bool, windows.padding_below_kernel),
    "padding_below_span": _of_conv(_WINDOWED, bool, windows.padding_below_span),
    "leading_zeros_below_kernel": _of_conv(frozenset({"Conv"}), bool, windows.leading_zeros_below_kernel),
    "pad_fits_folded_row": _of_conv(frozenset({"Conv"}), bool, windows.pad_fits_folded_row),
    "symmetric_padding": _of_conv(_WINDOWED, bool, windows.symmetric_padding),
    "uniform_padding": _of_conv(_WINDOWED, bool, windows.uniform_padding),
    "explicit_padding": _of_conv(_WINDOWED, bool, windows.explicit_padding),
    "appended": _of_conv(frozenset({"ConvTranspose"}), int, windows.appended),
    "overhang": _of_conv(frozenset({"ConvTranspose"}), int, windows.overhang),
    "equal_strides": _of_conv(_WINDOWED, bool, windows.equal_strides),
    "square_stride": _of_conv(_WINDOWED, bool, windows.square_stride),
    "square_kernel": _of_conv(_WINDOWED, bool, windows.square_kernel),
    "exact_stride": _of_conv(_WINDOWED - {"ConvTranspose"}, bool, windows.exact_stride),
    "filter": _of_conv(_WINDOWED, str, windows.kernel_and_stride),
    "groups": _of_conv(_CONVS, int, lambda conv: numbers([conv.groups])),
    "depthwise": _of_conv(_CONVS, bool, windows.depthwise),
    "outputs_per_group": _of_conv(_CONVS, int, windows.outputs_per_group),
    "bias": _of_conv(_CONVS, bool, windows.bias),
    "constant_weights": _of_conv(_CONVS, bool, windows.constant_weights),
    "op": Measure(frozenset({"Conv"}), str, lambda _, node: ([node.proto.op_type], node.proto.op_type)),
    "static": Measure(None, bool, _static),
    "static_beyond_batch": Measure(None, bool, _static_beyond_batch),
    "batch": _sizes(slice(1)),
    "size": _sizes(slice(1, None)),
    "tensor_rank": Measure(None, int, _tensor_rank),
    "plane": Measure(frozenset({"GlobalAveragePool", "GlobalMaxPool"}), int, _plane),
    "inputs": Measure(frozenset({"Concat"}), int, lambda _, node: numbers([len(node.inputs)])),
    "outputs": Measure(frozenset({"MaxPool", "Split"}), int, lambda _, n: numbers([sum(map(bool, n.outputs))])),
    "axis_from_end": Measure(frozenset({"Concat", "Split"}), int, _axis_from_end),
    "constant_shape": Measure(_RESHAPE, bool, _constant_shape),
    "allowzero": Measure(_RESHAPE, int, lambda _, node: numbers([node.attribute("allowzero", 0)])),
    "mode": Measure(frozenset(_MODES), str, _mode),
    "step": Measure(frozenset({"Slice"}), int, _step),
    "zero_fill": Measure(_PAD, bool, _zero_fill),
    "last_two_axes": Measure(_PAD, bool, _last_two_axes),
    "crops": Measure(_PAD, bool, _crops),
}

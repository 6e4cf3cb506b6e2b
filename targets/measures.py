"""What a target can put a limit on. Each measure of a node is one value, or one for each axis."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..graph.analysis.geometry import Window
from ..graph.analysis.operands import pad_amounts
from ..graph.analysis.sizes import Shape, shape_text
from ..graph.analysis.tracked_graph import TrackedGraph
from ..graph.errors import Undecided
from ..graph.ir import ops
from ..graph.ir.parts import Node
from ..graph.views.conv import Conv
from ..graph.views.fill import describe, pad_fill
from ..passes.kit.lowering import by_axis

Value = int | bool | str
Found = tuple[Sequence[Value], str]
"""The values, and how they read."""


@dataclass(frozen=True)
class Measure:
    ops: frozenset[str]
    kind: type[Value]
    take: Callable[[TrackedGraph, Node], Found]


def family(node: Node) -> str:
    """A target's "Conv" is the quantized and fused ones too."""
    return "Conv" if node.op in ops.CONVS - {"ConvTranspose"} else node.op


def _of_conv(names: frozenset[str], kind: type[Value], take: Callable[[Conv], Found]) -> Measure:
    """A MaxPool's window is spelled as a conv's is."""
    return Measure(names, kind, lambda reader, node: take(Conv(reader, node)))


def _numbers(values: Sequence[int]) -> Found:
    return values, by_axis(values)


def _per_axis(take: Callable[[Window], int]) -> Measure:
    return _of_conv(_WINDOWED, int, lambda conv: _numbers([*map(take, conv.written)]))


def _padded(conv: Conv) -> list[Window]:
    """Where SAME follows a run-time size, with the most that it can add."""
    try:
        return conv.windows
    except Undecided:
        if conv.transposed:
            raise
        return [window.sharing(window.span - 1, conv.auto_pad) for window in conv.written]


def _padding(conv: Conv) -> Found:
    sides = [(window.begin, window.end) for window in _padded(conv)]
    text = ", ".join(f"{axis} {begin}+{end}" for axis, (begin, end) in zip(conv.axes, sides, strict=True))
    return [amount for pair in sides for amount in pair], text


def _padding_below_kernel(conv: Conv) -> Found:
    below = [max(window.begin, window.end) < window.kernel for window in _padded(conv)]
    return [all(below)], f"{_padding(conv)[1]} with kernel {by_axis(window.kernel for window in conv.written)}"


def _filter(conv: Conv) -> Found:
    strides = [window.stride for window in conv.written]
    text = f"{by_axis(w.kernel for w in conv.written)}s{by_axis(strides if len(set(strides)) > 1 else strides[:1])}"
    typed = text.replace("×", "x")
    return [typed], typed


def _equal_strides(conv: Conv) -> Found:
    strides = [window.stride for window in conv.written]
    return [len(set(strides)) == 1], by_axis(strides)


def _exact_stride(conv: Conv) -> Found:
    left: list[int] = []
    for window, size in zip(_padded(conv), conv.sizes, strict=True):
        if window.stride > 1 and not isinstance(size, int):
            raise Undecided("the size is only known at run time; give one with --shape")
        left.append(window.left_over(size) if isinstance(size, int) else 0)
    return [not any(left)], f"{by_axis(left)} cells left over"


def _depthwise(conv: Conv) -> Found:
    inputs, _ = conv.channels
    return [conv.groups > 1 and inputs == 1], f"{conv.groups} groups with {inputs} input channels each"


def _constant_weights(conv: Conv) -> Found:
    varying = [name for name in map(conv.operand, ("weight", "bias")) if name and not conv.reader.is_constant(name)]
    return [not varying], f"{varying[0]} is only known at run time" if varying else "constant"


def _shapes(reader: TrackedGraph, node: Node) -> list[Shape]:
    return [reader.fact(name).shape or () for name in (node.inputs[0], node.outputs[0])]


def _static(reader: TrackedGraph, node: Node) -> Found:
    fact = reader.fact(node.inputs[0])
    return [fact.static is not None], shape_text(fact.shape) or "an unknown shape"


def _sizes(axes: slice) -> Measure:
    """Run-time sizes are left to `static`."""

    def take(reader: TrackedGraph, node: Node) -> Found:
        shapes = _shapes(reader, node)
        numbers = [size for shape in shapes for size in shape[axes] if isinstance(size, int)]
        return numbers, " → ".join(map(shape_text, shapes))

    return Measure(OPS, int, take)


def _tensor_rank(reader: TrackedGraph, node: Node) -> Found:
    for name in (node.inputs[0], node.outputs[0]):
        if reader.fact(name).rank is None:
            raise Undecided(f"the rank of {name} is not known")
    ranks = list(dict.fromkeys(map(len, _shapes(reader, node))))
    return ranks, " → ".join(map(str, ranks))


def _step(reader: TrackedGraph, node: Node) -> Found:
    return _numbers(reader.operands(node).ints("steps", [1]))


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


_CONVS = frozenset({"Conv", "ConvTranspose"})
_WINDOWED = _CONVS | {"MaxPool"}
OPS = _WINDOWED | {"Pad", "Slice", "Split", "Concat", "Reshape", "Transpose", "DepthToSpace", "Squeeze", "Unsqueeze"}
"""Those that can have limits: the convs, and what repairs put around them."""

MEASURES: dict[str, Measure] = {
    "rank": _of_conv(_WINDOWED, int, lambda conv: _numbers([conv.rank])),
    "kernel": _per_axis(lambda window: window.kernel),
    "stride": _per_axis(lambda window: window.stride),
    "dilation": _per_axis(lambda window: window.dilation),
    "dilated_kernel": _per_axis(lambda window: window.dilation * window.kernel),
    "output_padding": _per_axis(lambda window: window.output_padding),
    "padding": _of_conv(_WINDOWED, int, _padding),
    "padding_below_kernel": _of_conv(_WINDOWED, bool, _padding_below_kernel),
    "equal_strides": _of_conv(_WINDOWED, bool, _equal_strides),
    "exact_stride": _of_conv(_WINDOWED - {"ConvTranspose"}, bool, _exact_stride),
    "filter": _of_conv(_WINDOWED, str, _filter),
    "groups": _of_conv(_CONVS, int, lambda conv: _numbers([conv.groups])),
    "depthwise": _of_conv(_CONVS, bool, _depthwise),
    "constant_weights": _of_conv(_CONVS, bool, _constant_weights),
    "static": Measure(OPS, bool, _static),
    "batch": _sizes(slice(1)),
    "size": _sizes(slice(1, None)),
    "tensor_rank": Measure(OPS, int, _tensor_rank),
    "step": Measure(frozenset({"Slice"}), int, _step),
    "zero_fill": Measure(frozenset({"Pad"}), bool, _zero_fill),
    "last_two_axes": Measure(frozenset({"Pad"}), bool, _last_two_axes),
}

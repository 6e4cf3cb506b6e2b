"""Real nodes in PyTorch's notation, which is what students know."""

from collections import Counter
from collections.abc import Sequence

from ..graph.analysis.facts import Facts
from ..graph.analysis.geometry import Window, written_windows
from ..graph.analysis.operands import NO_END, Operands, pad_amounts, permutation, slice_bounds
from ..graph.analysis.sizes import Dim, Source
from ..graph.analysis.tracked_graph import TrackedGraph
from ..graph.build.emit import TO_THE_END
from ..graph.errors import Undecided
from ..graph.ir import ops
from ..graph.ir.convs import PADDED_CONVS, conv_input, padding_of, weight_position
from ..graph.ir.parts import Node
from ..graph.views.conv import Conv

_MODES = {"edge": "replicate", "wrap": "circular"}
_INFIX = {"Add": "+", "Sub": "-", "Mul": "*", "Div": "/", "Pow": "**", "MatMul": "@", "Sum": "+"}
_WHOLE_AXIS = (0, TO_THE_END, 1)
_BOTH_ENDS = "  # nn.Conv pads both ends alike"


def in_pytorch(nodes: Sequence[Node], facts: Facts) -> list[str]:
    """A line for each node that computes on data, or more where PyTorch cannot say it in one. Producers first."""
    names: dict[str, str] = {}
    lines: list[str] = []
    reads = Counter(name for node in nodes for name in node.inputs)
    for node in nodes:
        reader = TrackedGraph(facts, node.scope)
        if reader.fact(node.outputs[0]).source != Source.DATA:
            continue
        first, *others = [_operand(reader, names, name) for name in node.inputs if name] or [""]
        # A tensor that is read once may be overwritten, as people write it.
        reuse = node.input(0) in names and reads[node.input(0)] == 1 and len(node.outputs) == 1
        for name in node.outputs:
            names[name] = first if reuse else _next_variable(names)
        result = ", ".join(names[name] for name in node.outputs)
        try:
            steps = _spelled(reader, node, others)
        except (Undecided, ValueError, TypeError, IndexError):
            steps = [f"{node.proto.op_type}({{}})  # with run-time settings"]
        for index, step in enumerate(steps):
            lines.append(f"{result} = {step.replace('{}', result if index else first, 1)}")
    return lines


def _next_variable(names: dict[str, str]) -> str:
    taken = len(set(names.values()))
    return f"x{taken}" if taken else "x"


def _operand(reader: TrackedGraph, names: dict[str, str], name: str) -> str:
    fact = reader.fact(name)
    if fact.source == Source.DATA:
        return names.setdefault(name, _next_variable(names))
    if fact.source == Source.CONSTANT and fact.value is not None and fact.count == 1:
        return f"{fact.value.item():g}"
    return f"w[{', '.join(map(str, fact.shape or ()))}]"


def _spelled(reader: TrackedGraph, node: Node, others: list[str]) -> list[str]:
    """Expressions to apply in turn, with {} for what came before. `others` are the inputs after the first."""
    operands = reader.operands(node)
    if node.op in ops.CONVS:
        return _conv(Conv(reader, node)) + _fused(node, others)
    if node.op in PADDED_CONVS:
        return _padded_conv(operands) + _fused(node, others)
    if node.op in _INFIX:
        return [f" {_INFIX[node.op]} ".join(["{}", *others])]
    match node.op:
        case "Pad":
            fill = operands.cells("constant_value", operands.cells("value", [0]))[0]
            return [_pad(pad_amounts(operands, len(operands.shape())), node.attribute("mode", "constant"), fill)]
        case "Transpose":
            return [f"{{}}.permute{permutation(node, len(operands.shape()))}"]
        case "Slice":
            bounds = slice_bounds(operands, len(operands.shape()))
            return [_sliced([bounds.get(axis, _WHOLE_AXIS) for axis in range(max(bounds) + 1)])]
        case "Split":
            axis, lengths = node.attribute("axis", 0), operands.ints("split")
            if len(set(lengths)) > 1:
                return [f"{{}}.split({lengths}, dim={axis})"]
            return [f"{{}}.chunk({len(node.outputs)}, dim={axis})"]
        case "Concat":
            return [f"torch.cat([{', '.join(['{}', *others])}], dim={node.attribute('axis')})"]
        case "Reshape" | "Squeeze" | "Unsqueeze" | "Flatten":
            return [f"{{}}.reshape({', '.join(map(str, reader.fact(node.outputs[0]).shape or ()))})"]
        case "Softmax" if reader.opset >= 13:  # before that it flattens from its axis
            return [f"{{}}.softmax(dim={node.attribute('axis', -1)})"]
        case _:
            return [_called(node.proto.op_type, others)]


def _called(op: str, others: Sequence[str] = ()) -> str:
    if op in ("Relu", "Sigmoid", "Tanh"):
        return f"torch.{op.lower()}({{}})"
    return f"{op}({', '.join(['{}', *others])})  # as in ONNX"


def _conv(conv: Conv) -> list[str]:
    windows = conv.windows
    sides = [(0, 0), (0, 0), *((window.begin, window.end) for window in windows)]
    if all(begin == end for begin, end in sides):
        return [_module(conv.node, windows, conv.channels)]
    unpadded = _module(conv.node, [window.with_pads(0, 0) for window in windows], conv.channels)
    if conv.transposed:
        return [unpadded, _sliced([(begin, -end or TO_THE_END, 1) for begin, end in sides]) + "  # unequal pads"]
    return [_pad(sides) + _BOTH_ENDS, unpadded]


def _padded_conv(operands: Operands) -> list[str]:
    node = operands.node
    mode, sides = padding_of(node)
    groups, (outputs, inputs, *_) = node.attribute("group", 1), operands.shape(weight_position(node))
    channels = (inputs, outputs // groups if isinstance(outputs, int) else outputs)
    windows = written_windows(operands)
    if any(begin != end for begin, end in sides):
        return [_pad([(0, 0), (0, 0), *sides], mode) + _BOTH_ENDS, _module(node, windows, channels)]
    windows = [window.with_pads(*pads) for window, pads in zip(windows, sides, strict=True)]
    return [_module(node, windows, channels, mode)]


def _module(node: Node, windows: Sequence[Window], channels: tuple[Dim, Dim], mode: str = "") -> str:
    """`channels` are those of one group, and the pads are the same at both ends."""
    groups = node.attribute("group", 1)
    arguments = [str(count * groups) if isinstance(count, int) else "?" for count in channels]
    arguments.append(_ints([window.kernel for window in windows]))
    settings = {
        "stride": ([window.stride for window in windows], 1),
        "padding": ([window.begin for window in windows], 0),
        "output_padding": ([window.output_padding for window in windows], 0),
        "dilation": ([window.dilation for window in windows], 1),
        "groups": ([groups], 1),
    }
    arguments += [f"{name}={_ints(values)}" for name, (values, default) in settings.items() if set(values) != {default}]
    if not conv_input(node, "bias"):
        arguments.append("bias=False")
    if mode:
        arguments.append(f'padding_mode="{_MODES.get(mode, mode)}"')
    kind = "ConvTranspose" if windows[0].transposed else "Conv"
    return f"nn.{kind}{len(windows)}d({', '.join(arguments)})({{}})"


def _fused(node: Node, others: list[str]) -> list[str]:
    """What a FusedConv does after the conv."""
    steps: list[str] = []
    if conv_input(node, "summand"):
        steps.append(f"{{}} + {others[-1]}")
    if activation := node.attribute("activation"):
        steps.append(_called(activation))
    return steps


def _pad(amounts: Sequence[tuple[Dim, Dim]], mode: str = "constant", fill: float = 0) -> str:
    first = next((axis for axis, pair in enumerate(amounts) if any(pair)), len(amounts) - 1)
    listed = ", ".join(str(amount) for pair in reversed(amounts[min(first, 2) :]) for amount in pair)
    if mode != "constant":
        return f'F.pad({{}}, ({listed}), mode="{_MODES.get(mode, mode)}")'
    return f"F.pad({{}}, ({listed}), value={fill:g})" if fill else f"F.pad({{}}, ({listed}))"


def _sliced(bounds: Sequence[tuple[Dim, Dim, Dim]]) -> str:
    def written(start: Dim, end: Dim, step: Dim) -> str:
        stop = "" if isinstance(end, int) and end >= NO_END else end
        return f"{start or ''}:{stop}" if step == 1 else f"{start or ''}:{stop}:{step}"

    return f"{{}}[{', '.join(written(*each) for each in bounds)}]"


def _ints(values: Sequence[Dim]) -> str:
    return str(values[0]) if len(set(values)) == 1 else f"({', '.join(map(str, values))})"

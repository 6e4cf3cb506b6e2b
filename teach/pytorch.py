"""Real nodes in PyTorch's notation, which is what students know."""

from collections.abc import Sequence

from ..graph import ops
from ..graph.errors import Undecided
from ..graph.facts import Facts
from ..graph.operands import Operands, pad_amounts, permutation, slice_bounds
from ..graph.parts import Node
from ..graph.reader import Reader
from ..graph.sizes import Dim, Source
from ..graph.views.conv import Conv

_MODES = {"edge": "replicate", "wrap": "circular"}
_INFIX = {"Add": "+", "Sub": "-", "Mul": "*", "Div": "/"}


def in_pytorch(nodes: Sequence[Node], facts: Facts) -> list[str]:
    """A line for each node that computes on data, or two where PyTorch cannot say it in one. Producers first."""
    names: dict[str, str] = {}
    lines: list[str] = []
    reads = [name for node in nodes for name in node.inputs]
    for node in nodes:
        reader = Reader(facts, node.scope)
        if reader.fact(node.outputs[0]).source != Source.DATA:
            continue
        inputs = [_operand(reader, names, name) for name in node.inputs if name]
        # A tensor that is read once may be overwritten, as people write it.
        reuse = inputs[0].isidentifier() and reads.count(node.inputs[0]) == 1 and len(node.outputs) == 1
        for name in node.outputs:
            names[name] = inputs[0] if reuse else f"x{len(set(names.values()))}"
        result = ", ".join(names[name] for name in node.outputs)
        try:
            steps = _spelled(reader, node, inputs)
        except (Undecided, ValueError, TypeError):
            steps = [f"{node.proto.op_type}({{}})  # with run-time settings"]
        for index, step in enumerate(steps):
            lines.append(f"{result} = {step.replace('{}', result if index else inputs[0], 1)}")
    return lines


def _operand(reader: Reader, names: dict[str, str], name: str) -> str:
    if (fact := reader.fact(name)).source == Source.DATA:
        return names.setdefault(name, f"x{len(set(names.values())) or ''}")
    return (
        f"{fact.value.item():g}"
        if fact.value is not None and fact.count == 1 and fact.source == Source.CONSTANT
        else f"w{list(fact.shape or ())}"
    )


def _spelled(reader: Reader, node: Node, inputs: list[str]) -> list[str]:
    """Expressions to apply in turn, with {} for what came before."""
    operands = reader.operands(node)
    if node.op in ops.CONVS:
        return _conv(Conv(reader, node))
    if node.domain == ops.OUR_DOMAIN:
        return _padded_conv(operands)
    if node.op in _INFIX:
        return [f"{{}} {_INFIX[node.op]} {inputs[1]}"]
    match node.op:
        case "Pad":
            fill = operands.cells("constant_value", operands.cells("value", [0]))[0]
            return [_pad(pad_amounts(operands, len(operands.shape())), node.attribute("mode", "constant"), fill)]
        case "Transpose":
            return [f"{{}}.permute{permutation(node, len(operands.shape()))}"]
        case "Slice":
            bounds = slice_bounds(operands, len(operands.shape()))
            return [_sliced([bounds.get(axis, (0, 1 << 62, 1)) for axis in range(max(bounds) + 1)])]
        case "Split":
            return [f"{{}}.chunk({len(node.outputs)}, dim={node.attribute('axis', 0)})"]
        case "Concat":
            return [f"torch.cat([{', '.join(['{}', *inputs[1:]])}], dim={node.attribute('axis')})"]
        case "Reshape" | "Squeeze" | "Unsqueeze" | "Flatten":
            return [f"{{}}.reshape({', '.join(map(str, reader.fact(node.outputs[0]).shape or ()))})"]
        case "Relu" | "Sigmoid" | "Tanh":
            return [f"torch.{node.op.lower()}({{}})"]
        case _:
            return [f"{node.proto.op_type}({{}})  # as in ONNX"]


def _conv(conv: Conv) -> list[str]:
    windows = conv.windows
    inputs, outputs = (dim * conv.groups if isinstance(dim, int) else "?" for dim in conv.channels)
    even = all(window.begin == window.end for window in windows)
    settings = {
        "stride": ([window.stride for window in windows], 1),
        "padding": ([window.begin * even for window in windows], 0),
        "output_padding": ([window.output_padding for window in windows], 0),
        "dilation": ([window.dilation for window in windows], 1),
        "groups": ([conv.groups], 1),
    }
    arguments = [str(inputs), str(outputs), _ints([window.kernel for window in windows])]
    arguments += [f"{name}={_ints(values)}" for name, (values, default) in settings.items() if set(values) != {default}]
    call = f"nn.Conv{'Transpose' * conv.transposed}{conv.rank}d({', '.join(arguments)})({{}})"
    if even:
        return [call]
    sides = [(0, 0), (0, 0), *((window.begin, window.end) for window in windows)]
    if conv.transposed:
        return [call, _sliced([(begin, -end or 1 << 62, 1) for begin, end in sides]) + "  # uneven pads"]
    return [_pad(sides) + "  # nn.Conv takes only even pads", call]


def _padded_conv(operands: Operands) -> list[str]:
    node = operands.node
    pads, rank = node.attribute("pads"), len(operands.shape())
    mode, (outputs, inputs, *kernel) = node.attribute("padding_mode"), operands.shape(1)
    groups, sides = node.attribute("group"), list(zip(pads[:rank], pads[rank:], strict=True))
    arguments = f"{inputs * groups}, {outputs}, {_ints(kernel)}, stride={_ints(node.attribute('strides'))}"
    arguments += f", dilation={_ints(node.attribute('dilations'))}" + f", groups={groups}" * (groups > 1)
    if any(begin != end for begin, end in sides):
        return [_pad(sides, mode) + "  # nn.Conv takes only even pads", f"nn.Conv{rank - 2}d({arguments})({{}})"]
    return [
        f'nn.Conv{rank - 2}d({arguments}, padding={_ints(pads[2:rank])}, padding_mode="{_MODES.get(mode, mode)}")({{}})'
    ]


def _pad(amounts: Sequence[tuple[Dim, Dim]], mode: str = "constant", fill: float = 0) -> str:
    first = next((axis for axis, pair in enumerate(amounts) if any(pair)), len(amounts) - 1)
    listed = ", ".join(str(amount) for pair in reversed(amounts[min(first, 2) :]) for amount in pair)
    extra = f', mode="{_MODES.get(mode, mode)}"' if mode != "constant" else f", value={fill:g}" if fill else ""
    return f"F.pad({{}}, ({listed}){extra})"


def _sliced(bounds: Sequence[tuple[Dim, Dim, Dim]]) -> str:
    def written(start: Dim, end: Dim, step: Dim) -> str:
        return f"{start or ''}:{'' if isinstance(end, int) and end >= 2**31 - 1 else end}" + f":{step}" * (step != 1)

    return f"{{}}[{', '.join(written(*each) for each in bounds)}]"


def _ints(values: Sequence[Dim]) -> str:
    return str(values[0]) if len(set(values)) == 1 else f"({', '.join(map(str, values))})"

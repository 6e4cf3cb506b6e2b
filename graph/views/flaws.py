"""Nodes that no runtime would accept. A model that has one still opens, but nothing is built on it."""

from collections.abc import Iterable, Sequence

import onnx

from .. import ops
from ..errors import Undecided
from ..hand.validity import fault
from ..parts import Node
from ..reader import Reader
from .conv import Conv


def first_flaw(reader: Reader, nodes: Iterable[Node]) -> str:
    """What is wrong with the first malformed node, or "" if none is."""
    for node in nodes:
        try:
            if flaw := _missing_input(node) or misfit(Reader(reader.facts, node.scope, reads=reader.reads), node):
                return f"{node.label} is malformed: {flaw}"
        except Undecided:
            continue
    return ""


def any_flaw(reader: Reader, nodes: Sequence[Node]) -> str:
    """Also by onnx's schemas and inference, which are too slow to ask at every match."""
    faults = (f"{node.label} is malformed: {found}" for node in nodes if (found := fault(reader.facts, node)))
    return first_flaw(reader, nodes) or next(faults, "")


def _missing_input(node: Node) -> str:
    if (schema := node.schema) is None:
        return "it has no weights" * (node.op in ops.CONVS and not node.input(1))
    optional = onnx.defs.OpSchema.FormalParameterOption.Optional
    needed = (
        formal.name
        for place, formal in enumerate(schema.inputs[: schema.min_input])
        if formal.option != optional and not node.input(place)
    )
    return next(
        (f"its input {name} is missing" for name in needed),
        "it has too many inputs" * (len(node.inputs) > schema.max_input),
    )


def misfit(reader: Reader, node: Node) -> str:
    """How a node's settings and operands contradict each other, or ""."""
    if node.op == "Slice":
        operands = reader.operands(node)
        lengths = {len(operands.cells(name)) for name in ("starts", "ends", "axes", "steps") if operands.has(name)}
        return "its starts, ends, axes and steps differ in length" * (len(lengths) > 1)
    if node.op not in ops.CONVS:
        return ""
    conv = Conv(reader, node)
    data, weight, bias = (reader.fact(conv.operand(role)) for role in ("data", "weight", "bias"))
    if {data.rank, weight.rank} - {None, conv.rank + 2} or weight.count == 0:
        return f"its data or weights are not those of a {conv.rank}-D conv"
    if weight.static and [window.kernel for window in conv.written] != [*weight.static[2:]]:
        return "its kernel_shape is not that of its weights"
    outputs = conv.channels[1]
    fits = bias.static is None or not isinstance(outputs, int) or bias.static == (outputs * conv.groups,)
    return "its bias is not one number for each output channel" * (not fits)

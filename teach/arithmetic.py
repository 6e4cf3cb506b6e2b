"""The maths of one conv on its own: sizes, work, and how much of the model's input one output cell sees."""

import math
from fractions import Fraction

from ..graph.analysis.facts import Facts
from ..graph.analysis.geometry import Window
from ..graph.analysis.operands import permutation
from ..graph.analysis.sizes import Source
from ..graph.analysis.tracked_graph import TrackedGraph
from ..graph.errors import Undecided
from ..graph.ir import ops
from ..graph.ir.parts import Node
from ..graph.views.conv import Conv
from ..maths.term import symbol
from ..passes.kit.maths import show_axes
from ..passes.kit.notes import Note
from ..passes.kit.site import Site

Field = list[tuple[Fraction, Fraction]]
"""For each axis of a tensor: how many cells of the model's input one cell sees, and how far apart neighbours are."""

_IN_PLACE = (
    ops.POINTWISE
    | ops.QDQ
    | {"Pad", "Concat", "Split", "BatchNormalization", "LRN", "Dropout", "DynamicQuantizeLinear"}
)


def conv_notes(facts: Facts, node: Node) -> list[Note]:
    site = Site(facts, facts, node)
    conv = site.conv()
    try:
        show_axes(site, conv)
        _show_work(site, conv)
    except Undecided as unknown:
        site.remark("conv", "", str(unknown))
        return site.notes
    try:
        field = _receptive_field(site, conv.output)[2:]
        site.remark(
            "sees", "field", "×".join(str(math.ceil(size)) for size, _ in field) + " cells of the model's input"
        )
    except Undecided as unknown:
        site.remark("sees", "field", f"not worked out: {unknown}")
    return site.notes


def _show_work(site: Site, conv: Conv) -> None:
    inputs, outputs = conv.channels
    if not (isinstance(inputs, int) and isinstance(outputs, int)):
        return
    weights = symbol("M", outputs * conv.groups)
    for window in conv.written:
        weights *= symbol("k", window.kernel)
    # The division comes last, or C/g·k·k would read as C/(g·k·k).
    weights *= symbol("C", inputs * conv.groups) / symbol("g", conv.groups)
    macs = site.derive("work", "weights", "w", weights)
    # Every weight is used once for each output cell; in a ConvTranspose, once for each input cell.
    name, letter = (conv.data, "i") if conv.transposed else (conv.output, "o")
    for size in (site.fact(name).shape or ())[2:]:
        macs *= symbol(letter, size)
    site.derive("work", "MACs", "n", macs, "per image")


def _receptive_field(reader: TrackedGraph, name: str) -> Field:
    if reader.scope is not reader.facts.model.main:
        raise Undecided("it is inside a body or function")
    fields: dict[str, Field] = {}
    waiting = [name]
    while waiting:
        top = waiting[-1]
        node = reader.producer(top)
        inputs = _data_inputs(reader, node) if node else []
        if missing := [each for each in inputs if each not in fields]:
            waiting += missing
            continue
        waiting.pop()
        if not (rank := reader.fact(top).rank):
            raise Undecided("a shape on the way is not known")
        if node and inputs:
            fields[top] = _after(reader, node, [fields[each] for each in inputs])
        else:
            fields[top] = [(Fraction(1), Fraction(1))] * rank
    return fields[name]


def _data_inputs(reader: TrackedGraph, node: Node) -> list[str]:
    """Without a conv's run-time weights, and without scalars: neither has a place."""
    inputs = [name for name in node.inputs if name and reader.fact(name).source == Source.DATA]
    return inputs[:1] if node.op in ops.CONVS else [name for name in inputs if reader.fact(name).rank != 0]


def _after(reader: TrackedGraph, node: Node, fields: list[Field]) -> Field:
    if node.op == "Transpose":
        return [fields[0][axis] for axis in permutation(node, len(fields[0]))]
    if node.op in _IN_PLACE and len({len(field) for field in fields}) == 1:
        return [max(column) for column in zip(*fields, strict=True)]
    if node.op not in ops.CONVS | ops.POOLS or node.op.startswith("Global"):
        raise Undecided(f"the way there has {node.proto.op_type} on it")
    windows = Conv(reader, node).written  # a pool spells its window as a conv does
    return [*fields[0][:2], *(_widened(window, *field) for window, field in zip(windows, fields[0][2:], strict=True))]


def _widened(window: Window, size: Fraction, jump: Fraction) -> tuple[Fraction, Fraction]:
    if window.transposed:
        return size + (window.span - 1) // window.stride * jump, jump / window.stride
    return size + (window.span - 1) * jump, jump * window.stride

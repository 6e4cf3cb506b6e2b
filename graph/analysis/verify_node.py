"""Nodes that no runtime would accept. A model that has one still opens, but nothing is built on it."""

from collections.abc import Iterable, Sequence
from functools import cache

import onnx

from ..errors import Undecided
from ..ir import ops
from ..ir.parts import Node
from .tracked_graph import TrackedGraph
from .validity import fault, misfit


def first_flaw(reader: TrackedGraph, nodes: Iterable[Node]) -> str:
    """What is wrong with the first malformed node, or "" if none is."""
    for node in nodes:
        there = reader if node.scope is reader.scope else TrackedGraph(reader.facts, node.scope, reads=reader.reads)
        try:
            if flaw := _missing_input(node) or misfit(there, node):
                return f"{node.label} is malformed: {flaw}"
        except Undecided:
            continue
    return ""


def any_flaw(reader: TrackedGraph, nodes: Sequence[Node]) -> str:
    """Also by onnx's schemas and inference, which are too slow to ask at every match."""
    faults = (f"{node.label} is malformed: {found}" for node in nodes if (found := fault(reader.facts, node)))
    return first_flaw(reader, nodes) or next(faults, "")


def _missing_input(node: Node) -> str:
    if (schema := node.schema) is None:
        return "it has no weights" if node.op in ops.CONVS and not node.input(1) else ""
    for place, name in _required_inputs(schema):
        if not node.input(place):
            return f"its input {name} is missing"
    return "it has too many inputs" if len(node.inputs) > schema.max_input else ""


@cache
def _required_inputs(schema: onnx.defs.OpSchema) -> list[tuple[int, str]]:
    optional = onnx.defs.OpSchema.FormalParameterOption.Optional
    formals = enumerate(schema.inputs[: schema.min_input])
    return [(place, formal.name) for place, formal in formals if formal.option != optional]

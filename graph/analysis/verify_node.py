"""Nodes that no runtime would accept. A model that has one still opens, but nothing is built on it."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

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
    return _missing_from(schema, *map(bool, node.inputs))


@lru_cache(maxsize=1024)
def _missing_from(schema: onnx.defs.OpSchema, *given: bool) -> str:
    optional = onnx.defs.OpSchema.FormalParameterOption.Optional
    for place, formal in enumerate(schema.inputs[: schema.min_input]):
        if formal.option != optional and not any(given[place : place + 1]):
            return f"its input {formal.name} is missing"
    return "it has too many inputs" if len(given) > schema.max_input else ""

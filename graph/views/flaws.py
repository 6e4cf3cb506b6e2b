"""Nodes that no runtime would accept. A model that has one still opens, but nothing is built on it."""

from collections.abc import Iterable, Sequence

import onnx

from .. import ops
from ..errors import Undecided
from ..parts import Node
from ..reader import Reader
from ..validity import fault, misfit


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

"""What the bodies of If, Loop and Scan read from the graphs around them."""

import onnx

from .model import subgraphs
from .parts import Scope


def captured(body: Scope) -> list[str]:
    """The names that a body reads from the graphs around it."""
    names = [*body.readers, *(entry.name for entry in body.entries("output"))]
    return [name for name in names if not body.defines(name)]


def free_names(node: onnx.NodeProto) -> list[str]:
    """All that a node reads: its inputs, and what its bodies capture."""
    names = list(node.input)
    for _, graph in subgraphs(node):
        read = [*(name for inner in graph.node for name in free_names(inner)), *(each.name for each in graph.output)]
        own = set(defined_names(graph))
        names += [name for name in read if name not in own]
    return names


def defined_names(graph: onnx.GraphProto) -> list[str]:
    names = [each.name for each in (*graph.input, *graph.initializer, *(s.values for s in graph.sparse_initializer))]
    return names + [name for node in graph.node for name in node.output if name]

"""Telling the nodes that compute on data from those that only compute constants and sizes."""

from collections.abc import Iterator

from ..ir.parts import Node
from .facts import Facts
from .sizes import Source


def is_folded(node: Node, facts: Facts) -> bool:
    """Whether it computes only constants and sizes."""
    for name in node.outputs:
        if name and facts[node.scope.own(name)].source == Source.DATA:
            return False
    return bool(node.outputs)


def captured_by(node: Node) -> Iterator[str]:
    """The tensors around an If, Loop or Scan that its bodies read."""
    for body in node.bodies:
        yield from sorted(name for name in body.readers if not body.defines(name))


def data_read(node: Node, facts: Facts) -> tuple[str, ...]:
    """A weight that a caller may override is still a weight."""
    scope = node.scope
    data = (
        name for name in (*node.inputs, *captured_by(node)) if name and facts[scope.find(name)].source == Source.DATA
    )
    return tuple(dict.fromkeys(name for name in data if not scope.entry("initializer", name)))

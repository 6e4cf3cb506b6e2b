"""A model in one line."""

from ..graph.facts import Facts
from ..session.cost import count_weights
from .text import counted, scaled


def summary(facts: Facts) -> str:
    scopes = list(facts.model.scopes())
    nodes = [node for scope in scopes for node in scope.nodes]
    weights = count_weights([*nodes, *(entry for scope in scopes for entry in scope.entries("initializer"))], facts)
    return f"opset {facts.model.main.opset()} · {counted(len(nodes), 'node')} · {scaled(weights)} weights"

"""A model in one line."""

from ..graph.ir.model import Model
from .text import counted, scaled


def summary(model: Model, weights: int) -> str:
    nodes = sum(len(scope.nodes) for scope in model.scopes())
    return f"opset {model.main.opset()} · {counted(nodes, 'node')} · {scaled(weights)} weights"

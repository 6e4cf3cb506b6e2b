"""A model in one line."""

from ..session.session import Session
from .text import counted, scaled


def summary(session: Session) -> str:
    nodes = sum(len(scope.nodes) for scope in session.model.scopes())
    return f"opset {session.model.main.opset()} · {counted(nodes, 'node')} · {scaled(session.weights)} weights"

"""A very large graph is drawn a window at a time, so that opening it and each step cost the same at any size."""

from __future__ import annotations

import bisect
from dataclasses import dataclass

from ...graph.ir.parts import Node, Order, Scope

DRAWN_WHOLE = 8_000
"""Nodes."""
LENGTH = 900
"""Nodes, in the order of the file."""


@dataclass(frozen=True)
class NodeWindow:
    """Between two places in the file, which an edit does not move."""

    start: Order
    stop: Order

    @staticmethod
    def around(scope: Scope, node: Node | None) -> NodeWindow | None:
        """None for a scope that is drawn whole."""
        if len(scope.nodes) <= DRAWN_WHOLE:
            return None
        nodes = scope.in_file_order()
        first = max(0, min((bisect.bisect(nodes, node) if node else 0) - LENGTH // 2, len(nodes) - LENGTH))
        return NodeWindow(nodes[first].order[:1] if first else (), (nodes[first + LENGTH - 1].order[0] + 1,))

    def places(self, scope: Scope) -> range:
        nodes = scope.in_file_order()
        return range(*(bisect.bisect_left(nodes, end, key=lambda node: node.order) for end in (self.start, self.stop)))

    def nodes(self, scope: Scope) -> list[Node]:
        places = self.places(scope)
        return scope.in_file_order()[places.start : places.stop]

    def __contains__(self, node: Node) -> bool:
        return self.start <= node.order < self.stop

"""What has been worked out for each node of a picture, so that drawing it again costs little."""

from collections.abc import Container, Hashable, Iterable, Mapping, Sequence

from ...graph.analysis.data_nodes import is_folded
from ...graph.analysis.facts import Facts
from ...graph.analysis.sizes import Fact
from ...graph.ir.parts import Node
from ...graph.views.layout_names import Hint, hint_of, letters_from
from .box import Box


class Kept:
    """Whoever keeps it has to `drop` the nodes whose facts change."""

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._folded: dict[Node, bool] = {}
        self._hints: dict[Node, Hint] = {}
        self.boxes: dict[Node, tuple[Hashable, Box]] = {}
        """Each with the layouts and wires that it was made for."""

    def drop(self, nodes: set[Node]) -> None:
        for known in (self._folded, self._hints, self.boxes):
            for node in known.keys() & nodes:
                del known[node]

    def with_a_box(self, nodes: Sequence[Node], unfolded: Container[Node]) -> list[Node]:
        folded = self._folded
        folded.update({node: is_folded(node, self._facts) for node in nodes if node not in folded})
        return [node for node in nodes if not folded[node] or node in unfolded]

    def letters(self, nodes: Iterable[Node], known: Mapping[str, str]) -> dict[str, str]:
        """For the axes of the tensors that these nodes connect to a conv, a pool or a `known` tensor."""
        hints = self._hints
        return letters_from((hints.get(n) or hints.setdefault(n, hint_of(n, self._fact)) for n in nodes), known)

    def _fact(self, node: Node, name: str) -> Fact:
        return self._facts[node.scope.find(name)]

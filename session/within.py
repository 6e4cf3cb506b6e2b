"""A part of the model for a pass to stay in, such as one box of the overview."""

from collections.abc import Iterable, Iterator

from ..graph.errors import UserError
from ..graph.ir.edit import Edit
from ..graph.ir.parts import Node
from ..graph.ir.scope import Scope


class Within:
    """The nodes of the main graph that write some tensors, with their bodies and whatever a pass makes of them.

    It goes by tensors because they keep their names when a node is replaced, and because a recipe can name them.
    """

    def __init__(self, main: Scope, tensors: Iterable[str]) -> None:
        self._main = main
        self._given = dict.fromkeys(filter(None, tensors))
        self._tensors = set(self._given)
        self.rewritten: dict[str, None] = {}
        """Those given at which a rewrite was rooted. They alone are enough to take the same step again."""
        for name in self._given:
            if name not in main.producers:
                raise UserError(f'No node of the main graph writes the tensor "{name}".')

    def nodes(self) -> Iterator[Node]:
        """In the order of the file."""
        producers = self._main.producers
        return _with_bodies(sorted({producers[name] for name in self._tensors if name in producers}))

    def follow(self, root: Node, edit: Edit) -> None:
        self.rewritten.update((name, None) for name in self._main.beside(root).outputs if name in self._given)
        self._tensors.update(name for node in edit.new_nodes if node.scope is self._main for name in node.outputs)


def _with_bodies(nodes: Iterable[Node]) -> Iterator[Node]:
    for node in nodes:
        yield node
        for body in node.bodies:
            yield from _with_bodies(body.in_file_order())

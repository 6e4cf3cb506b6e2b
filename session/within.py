"""A part of the model for a pass to stay in, such as one box of the overview."""

import json
from collections.abc import Iterable, Iterator

from ..graph.errors import UserError
from ..graph.io.typed_text import advice
from ..graph.ir.edit import Edit
from ..graph.ir.model import Model, with_bodies
from ..graph.ir.parts import Node, Scope
from ..graph.manual_edits.base import scope_name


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

    @property
    def in_recipe(self) -> dict[str, str]:
        return {"within": json.dumps(list(self.rewritten))}

    def nodes(self) -> Iterator[Node]:
        """In the order of the file."""
        producers = self._main.producers
        return nodes_under(sorted({producers[name] for name in self._tensors if name in producers}))

    def follow(self, root: Node, edit: Edit) -> None:
        self.rewritten.update((name, None) for name in self._main.beside(root).outputs if name in self._given)
        self._tensors.update(name for node in edit.new_nodes if node.scope is self._main for name in node.outputs)


class Inside:
    """A body or a function, by the name in the graph's title, with the bodies in it."""

    def __init__(self, model: Model, name: str) -> None:
        self._model, self._name = model, name
        self.in_recipe = {"inside": name}
        if name not in (names := [*filter(None, map(scope_name, model.scopes()))]):
            raise UserError(f'The model has no body or function "{name}"{advice(name, names) if names else ""}.')

    def nodes(self) -> Iterator[Node]:
        scopes = (scope for scope in self._model.scopes() if scope_name(scope) == self._name)
        return nodes_under(node for scope in scopes for node in scope.in_file_order())

    def follow(self, root: Node, edit: Edit) -> None:
        """What is rewritten in a body stays in it."""


Region = Within | Inside


def nodes_under(nodes: Iterable[Node]) -> Iterator[Node]:
    """Each, and then those of its bodies."""
    return (part for part in with_bodies(nodes) if isinstance(part, Node))

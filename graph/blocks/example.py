"""Numbers for the sizes that only a run decides, so that MACs can be counted."""

from collections.abc import Callable
from dataclasses import replace

from ..analysis.facts import Facts
from ..analysis.sizes import Fact, Source
from ..ir.parts import Node, Tensor

IMAGE_SIZE = 224
LENGTH = 128
"""Of a sequence, and of whatever depends on the data."""


class ExampleFacts(Facts):
    """Each run-time size gets its number where it arises, so that those computed from it stay in proportion."""

    def __init__(self, shown: Facts, progress: Callable[[int, int], None]) -> None:
        self.assumed: dict[Tensor, Fact] = {}
        """The tensors that were given numbers."""
        super().__init__(model := shown.model)
        self._shown, scope = shown, model.main
        self._inputs = {Tensor(scope, entry.name) for entry in model.inputs()}
        for tensor in [Tensor(scope, entry.name) for entry in model.inputs()]:
            self._assume(tensor, shown[tensor])
        for done, node in enumerate(scope.sorted_nodes()):
            progress(done, len(scope.nodes))
            for tensor in (Tensor(scope, name) for name in node.outputs if name):
                if self._arises_at(node, self[tensor]) and self._assume(tensor, self[tensor]):
                    self.refresh([tensor])

    def _stated(self, tensor: Tensor) -> Fact | None:
        return self.assumed.get(tensor) or (self._shown[tensor] if tensor in self._inputs else None)

    def _arises_at(self, node: Node, result: Fact) -> bool:
        """Behind an op that we know nothing of, a size is unknown rather than free, and any number would mislead."""
        if result.source != Source.DATA or result.static is not None or node.schema is None:
            return False
        return all(self[node.scope.find(name)].static is not None for name in node.inputs if name)

    def _assume(self, tensor: Tensor, fact: Fact) -> bool:
        if fact.shape is None or fact.static is not None:
            return False
        size = IMAGE_SIZE if len(fact.shape) > 3 and tensor in self._inputs else LENGTH
        sizes = [1 if len(fact.shape) > 1 or tensor in self._inputs else size] + [size] * len(fact.shape)
        shape = tuple(dim if isinstance(dim, int) else size for dim, size in zip(fact.shape, sizes, strict=False))
        self.assumed[tensor] = replace(fact, shape=shape)
        return True

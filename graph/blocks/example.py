"""Numbers for the sizes that only a run decides, so that MACs can be counted."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from ..analysis.facts import Facts
from ..analysis.sizes import Fact, Source
from ..ir.parts import Node, Tensor

IMAGE_SIZES = (224, 48, 32)
"""The first that fits. Models that read lines of text take only the lower ones, though their input does not say so."""
LENGTH = 128
"""Of a sequence, and of whatever depends on the data."""
SOUND = 16000
"""A second of it, for a model whose convs leave nothing of a usual length."""


class ExampleFacts(Facts):
    """Each run-time size gets its number where it arises, so that those computed from it stay in proportion."""

    @staticmethod
    def that_fit(shown: Facts, progress: Callable[[int, int], None]) -> "ExampleFacts":
        first = ExampleFacts(shown, IMAGE_SIZES[0], progress)
        if not first._misfits:
            return first
        others = (ExampleFacts(shown, size, progress) for size in (IMAGE_SIZES[1:] if first._has_an_image else [SOUND]))
        return next((facts for facts in others if not facts._misfits), first)

    def __init__(self, shown: Facts, input_size: int, progress: Callable[[int, int], None]) -> None:
        self._input_size, self._has_an_image, self._misfits = input_size, False, False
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
                if self._arises_at(node, fact := self[tensor]):
                    self._misfits |= fact.shape is None and not node.bodies
                    if self._assume(tensor, fact):
                        self.refresh([tensor])

    def would_assume_otherwise(self, nodes: Iterable[Node]) -> bool:
        """Whether a size may have become known at one of these nodes, or has become open."""
        scope = self.model.main
        results = ((node, scope.own(name)) for node in nodes if node in scope.nodes for name in node.outputs if name)
        return any(
            tensor in self.assumed or (self[tensor].shape is not None and self._arises_at(node, self[tensor]))
            for node, tensor in results
        )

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
        is_image = len(fact.shape) > 3 and tensor in self._inputs
        self._has_an_image |= is_image
        is_sound = self._input_size == SOUND and tensor in self._inputs
        size = self._input_size if is_image or is_sound else LENGTH
        sizes = [1 if len(fact.shape) > 1 or tensor in self._inputs else size] + [size] * len(fact.shape)
        shape = tuple(dim if isinstance(dim, int) else size for dim, size in zip(fact.shape, sizes, strict=False))
        self.assumed[tensor] = replace(fact, shape=shape)
        return True

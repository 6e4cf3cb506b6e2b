"""Looking at a model from one scope, with a record of everything that was looked at."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping

from ..errors import Undecided
from ..ir import ops
from ..ir.parts import IN_FILE_ORDER, Entry, Key, Node, Readers, Scope, Tensor, UnreadWeights
from .budget import check_affordable
from .facts import Facts
from .operands import Operands
from .sizes import NOTHING, Array, Assignment, Fact, Source
from .what_if import Probe

MANY = 4
"""Readers."""


def carry_on() -> None:
    pass


class TrackedGraph:
    """Whatever was concluded through a reader holds until an edit touches one of its `reads`."""

    def __init__(
        self, facts: Facts, scope: Scope, replaced: Mapping[Tensor, Array] | None = None, reads: set[Key] | None = None
    ) -> None:
        self.facts = facts
        self.scope = scope
        self.replaced = replaced
        self.reads: set[Key] = set() if reads is None else reads
        self.give_way: Callable[[], object] = carry_on
        """For long searches to call often. It raises when something more urgent waits."""

    @property
    def opset(self) -> int:
        return self.scope.opset()

    def at(self, sizes: Assignment) -> TrackedGraph:
        """The same view with numbers for some run-time sizes."""
        facts = Probe(self.facts, sizes, self.reads) if sizes else self.facts
        return TrackedGraph(facts, self.scope, self.replaced, self.reads)

    def fact(self, name: str) -> Fact:
        if not name:
            return NOTHING
        self.reads.add(tensor := self.scope.find(name))
        return self.facts.known.get(tensor) or self.facts[tensor]

    def operands(self, node: Node) -> Operands:
        return Operands(node, [*map(self.fact, node.inputs)])

    def is_constant(self, name: str) -> bool:
        return self.fact(name).source == Source.CONSTANT

    def constant(self, name: str) -> Array:
        if not name:
            raise Undecided("an input is left out")
        check_affordable(self.facts, tensor := self._tensor(name))
        return self.facts.constant(tensor, self.replaced)

    def producer(self, name: str) -> Node | None:
        self.reads.add(tensor := self.scope.find(name))
        node = (scope := tensor.scope).producers.get(name)
        if node and scope is not self.scope and any(scope.find(n) != self.scope.find(n) for n in node.inputs if n):
            return None  # a name in this body hides one of its inputs
        return node

    def readers(self, name: str) -> list[Node]:
        tensor = self.scope.find(name)
        self.reads.add(Readers(tensor))
        return sorted(tensor.scope.readers.get(name, ()), key=IN_FILE_ORDER)

    def reader_count(self, name: str) -> int:
        tensor = self.scope.find(name)
        self.reads.add(Readers(tensor))
        return len(tensor.scope.readers.get(name, ()))

    def data_readers(self, name: str) -> list[Node]:
        """The nodes that read the cells, and not only the shape."""
        return [node for node in self.readers(name) if node.op not in ops.SIZE_READERS]

    def is_output(self, name: str) -> bool:
        return self._tensor(name).scope.is_output(name) or self.scope.is_output(name)

    def only_reader(self, name: str, sizes_too: bool = False) -> Node | None:
        """The one node that needs the tensor's cells, if it is in this scope.

        With `sizes_too`, no other node may read even its shape, so that the tensor can go.
        """
        if self._is_shared(name):
            return None
        readers = self.data_readers(name)
        alone = len(readers) == 1 and readers[0].scope is self.scope and not self.is_output(name)
        return readers[0] if alone and not (sizes_too and len(self.readers(name)) > 1) else None

    def is_read(self, name: str) -> bool:
        if not name:
            return False
        readers = (tensor := self.scope.find(name)).scope.readers.get(name, ())
        if len(readers) >= MANY and self._is_shared(name):
            return True
        self.reads.add(Readers(tensor))
        return bool(readers) or self.is_output(name)

    def unread_weights(self) -> list[Entry]:
        self.reads.add(UnreadWeights(self.scope))
        return [weight for weight in self.scope.unread_weights() if not self.is_read(weight.name)]

    def _is_shared(self, name: str) -> bool:
        """Whether many nodes read the cells. Two of them prove that it has no single reader, so only they are watched.

        A thousand layers may share one constant, and a step at one must not wake all the others.
        """
        readers = self.scope.find(name).scope.readers.get(name, ())
        if len(readers) < MANY:
            return False
        proof = (node for node in readers if node.op not in ops.SIZE_READERS and node.outputs and node.outputs[0])
        if len(two := list(itertools.islice(proof, 2))) < 2:
            return False
        self.reads.update(Tensor(node.scope, node.outputs[0]) for node in two)
        return True

    def _tensor(self, name: str) -> Tensor:
        self.reads.add(tensor := self.scope.find(name))
        return tensor

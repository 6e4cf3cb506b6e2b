"""Which node of one model is which of the other: the surest evidence first."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping

from ..ir.parts import Node
from .wiring import Origin, Wiring, node_of

Clue = Callable[[Wiring, Node], Hashable]


def paired(old: Wiring, new: Wiring) -> dict[Node, Node]:
    pairing = _Pairing(old, new)
    # Equal all the way up, told apart by what follows; then each of the two on its own; then equal in themselves.
    above, below = _lineages(old, new, upstream=True), _lineages(old, new, upstream=False)
    pairing.by(lambda _, node: (above[node], below[node]), repeats=True)
    pairing.by(lambda _, node: above[node])
    pairing.by(lambda _, node: below[node])
    # Where the pairs so far have kept their names, the rest will have too.
    if sum(a.label == b.label for a, b in pairing.pairs.items()) > 0.95 * len(pairing.pairs):
        pairing.by(_name)
    pairing.by(Wiring.content)
    pairing.spread()
    pairing.by(_name)
    pairing.spread()
    return pairing.pairs


def _lineages(old: Wiring, new: Wiring, upstream: bool) -> dict[Node, int]:
    """The same number for nodes that are equal in themselves and in all before them, or all after."""
    numbers: dict[Hashable, int] = {}
    found: dict[Node, int] = {}
    for side in (old, new):
        for node in side.operands if upstream else reversed(side.operands):
            around = _sources(side, node, found) if upstream else _users(side, node, found)
            found[node] = numbers.setdefault((side.content(node), around), len(numbers))
    return found


def _sources(side: Wiring, node: Node, numbers: Mapping[Node, int]) -> Hashable:
    def numbered(origin: Origin) -> Hashable:
        source = node_of(origin)
        return (numbers[source], origin[1]) if source and isinstance(origin, tuple) else origin

    return tuple(map(numbered, side.operands[node]))


def _users(side: Wiring, node: Node, numbers: Mapping[Node, int]) -> Hashable:
    """The nodes that read it and at which inputs, and which outputs of the model it is."""
    readers = sorted((numbers[user], _reading(side, user, node)) for user in side.users[node])
    return tuple(readers), tuple(place for place, origin in enumerate(side.outputs) if node_of(origin) is node)


def _reading(side: Wiring, user: Node, source: Node) -> tuple[int, ...]:
    return tuple(place for place, origin in enumerate(side.operands[user]) if node_of(origin) is source)


class _Pairing:
    def __init__(self, old: Wiring, new: Wiring) -> None:
        self.old, self.new = old, new
        self.pairs: dict[Node, Node] = {}
        self._taken: set[Node] = set()

    def by(self, clue: Clue, repeats: bool = False) -> None:
        self._among(self.old.operands, self.new.operands, clue, repeats)

    def spread(self) -> None:
        """Pair the neighbours of pairs, and of the model's inputs and outputs, where they are the same op."""
        old, new = self.old, self.new
        waiting = list(self.pairs.items())
        waiting += self._writers(old.outputs, new.outputs)
        waiting += self._among(_starts(old), _starts(new), _op)
        for a, b in waiting:
            waiting += self._writers(old.operands[a], new.operands[b])
            for clue in (Wiring.content, _look, _op):
                waiting += self._among(old.users[a], new.users[b], clue, repeats=clue is Wiring.content)

    def _writers(self, old: list[Origin], new: list[Origin]) -> list[tuple[Node, Node]]:
        """Pair the nodes behind two lists of tensors, place by place."""
        nodes = zip(map(node_of, old), map(node_of, new), strict=False)
        return [pair for a, b in nodes if a and b for pair in self._among([a], [b], _op)]

    def _among(
        self, old: Iterable[Node], new: Iterable[Node], clue: Clue, repeats: bool = False
    ) -> list[tuple[Node, Node]]:
        """Pair those that the clue singles out, or with `repeats` also those that it cannot tell apart, in order."""
        groups: defaultdict[Hashable, tuple[list[Node], list[Node]]] = defaultdict(lambda: ([], []))
        for index, (side, nodes) in enumerate(((self.old, old), (self.new, new))):
            for node in dict.fromkeys(nodes):
                if node not in self._taken:
                    groups[clue(side, node)][index].append(node)
        found = [
            pair for a, b in groups.values() if repeats or len(a) == len(b) == 1 for pair in zip(a, b, strict=False)
        ]
        self.pairs.update(found)
        self._taken.update(node for pair in found for node in pair)
        return found


def _starts(side: Wiring) -> list[Node]:
    """The nodes that read no other node."""
    return [node for node, origins in side.operands.items() if not any(map(node_of, origins))]


def _look(side: Wiring, node: Node) -> Hashable:
    return side.looks[node]


def _name(_: Wiring, node: Node) -> Hashable:
    return node.op, node.label


def _op(_: Wiring, node: Node) -> Hashable:
    return node.op

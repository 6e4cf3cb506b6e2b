"""The nodes that compute on data, in an order that keeps each block in one piece."""

from collections import Counter, defaultdict
from collections.abc import Callable

from ..analysis.data_nodes import data_read, is_folded
from ..analysis.facts import Facts
from ..ir import ops
from ..ir.parts import Node, Scope
from .roles import ATTENTION, JOINS, OPAQUE, Role, role_of

JOINS_AT = 3
"""A tensor that joins the main way at so many depths is shared, as a mask is. Depths are counted in layers."""
READ_AT = 8
"""So is one that is read in any way at so many distances from the output, as a speaker's style is."""


class Flow:
    """A shared tensor reaches into many blocks, and so says nothing about where one ends. It is left out of `feeds`."""

    def __init__(self, scope: Scope, facts: Facts, progress: Callable[[int, int], None]) -> None:
        self.scope = scope
        self.reads: dict[Node, tuple[str, ...]] = {}
        self.roles: dict[Node, Role] = {}
        for done, node in enumerate(scope.sorted_nodes()):
            progress(done, len(scope.nodes))
            if not is_folded(node, facts):
                self.reads[node], self.roles[node] = data_read(node, facts), role_of(node, facts)
        self._drop_measuring()
        self.uses = Counter(name for names in self.reads.values() for name in names)
        self.uses.update(entry.name for entry in scope.entries("output"))
        self._depths: dict[str, tuple[int, int]] = defaultdict(lambda: (0, 0))
        """In layers, and then in nodes."""
        for node, names in self.reads.items():
            layers, nodes = max((self._depths[name] for name in names), default=(0, 0))
            self._depths.update(dict.fromkeys(node.outputs, (layers + bool(self.roles[node].title), nodes + 1)))
        self.caches = self._caches()
        self.shared = self._shared() | set(self.caches.values())
        self.feeds = {node: [name for name in names if name not in self.shared] for node, names in self.reads.items()}
        self._settle_letters()
        self.nodes = self._depth_first()

    def _drop_measuring(self) -> None:
        """Exporters cut up a tensor just to ask for the size of a piece. That is no way out of a block."""
        scope = self.scope
        for node in reversed(list(self.reads)):
            users = list(scope.users(node))
            is_needed = self.roles[node].title or any(user in self.reads for user in users)
            if users and not is_needed and not any(map(scope.is_output, node.outputs)):
                del self.reads[node]

    def _caches(self) -> dict[str, str]:
        """Each output that a decoder gets back in its next run, with the input where it does. No block ends at one."""
        scope, found = self.scope, dict[str, str]()
        for node, names in self.reads.items():
            if node.op == "Concat" or self.roles[node].letter == ATTENTION:
                pasts = (name for name in names if name not in scope.producers and self.uses[name] == 1)
                found.update(zip(filter(scope.is_output, node.outputs), pasts, strict=False))
        return found

    def _shared(self) -> set[str]:
        heights: dict[str, set[int]] = defaultdict(set)
        joins: dict[str, set[int]] = defaultdict(set)
        for node, names in reversed(self.reads.items()):
            below = max((height for name in node.outputs for height in heights[name]), default=0)
            if node.op == "Concat":  # a dense block concatenates all that went before
                names = sorted(names, key=self._depths.__getitem__)[-1:]
            depth = max((self._depths[name][0] for name in names), default=0)
            for name in names:
                heights[name].add(below + bool(self.roles[node].title))
                if len(names) > 1 and depth:
                    joins[name].add(depth)
        shared = {name for name, found in joins.items() if len(found) >= (JOINS_AT if self._depths[name][0] else 2)}
        shared.update(name for name, found in heights.items() if len(found) >= READ_AT)
        for node, names in self.reads.items():  # and a mask is one still when it has been cast or reshaped
            if names and shared.issuperset(names) and not self.roles[node].title:
                is_mask = not any(self._depths[name][0] for name in names) and node.op not in ops.REDUCTIONS
                shared.update(node.outputs if is_mask or node.op == "Cast" or node.op in ops.RESHAPES else ())
        return shared

    def _settle_letters(self) -> None:
        """A sum or product counts only where two ways meet, unlike those inside a GELU. Each opaque op has a letter."""
        origins: dict[str, object] = {}
        opaque: dict[str, str] = {}
        for node, names in self.feeds.items():
            role, met = self.roles[node], {origins.get(name, name) for name in names}
            if role.letter == OPAQUE:
                self.roles[node] = role._replace(letter=opaque.setdefault(node.op, chr(0x100 + len(opaque))))
            elif role.letter and role.letter in JOINS[:2] and len(met) < 2:
                self.roles[node] = role = Role()
            origins.update(dict.fromkeys(node.outputs, node if role.letter or len(met) != 1 else met.pop()))

    def _depth_first(self) -> list[Node]:
        """The deepest input first, so that a side branch stands right before the node that it joins."""
        producers = self.scope.producers
        ends = [node for node in self.reads if not any(self.uses[n] > self.scope.is_output(n) for n in node.outputs)]
        sharing = [node for node in self.reads if any(n in self.shared and self.uses[n] > 1 for n in node.outputs)]
        waiting = [(node, False) for node in reversed([*sharing, *ends, *self.reads])]
        order: dict[Node, None] = {}
        while waiting:
            node, ready = waiting.pop()
            if ready:
                order[node] = None
            elif node not in order:
                inputs = sorted(self.reads[node], key=self._depths.__getitem__, reverse=True)[::-1]
                waiting += [(node, True), *((producers[n], False) for n in inputs if producers.get(n) in self.reads)]
        return list(order)

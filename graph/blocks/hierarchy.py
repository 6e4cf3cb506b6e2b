"""The blocks of a graph, which stay as they are while the graph is edited.

They are found once, from the inside out: scopes from names (`scopes.py`), layers and forks (`motifs.py`), runs of
copies (`repeats.py`), and sections that make the rest fit a picture (`sections.py`). ResNet-50 comes out as

    stem · 3 × bottleneck block · 4 × … · 6 × … · 3 × … · classifier head

Every block is a stretch of one topological order, so no wire ever leads back to an earlier block. After an edit, a new
node joins the block of the node that it replaces.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping

from ..analysis.data_nodes import data_read, is_folded
from ..analysis.facts import Facts
from ..ir.parts import IN_FILE_ORDER, Node, Scope
from .block import Block, ScopePath
from .flow import Flow
from .kinds import core_of, is_nondescript, signature, title_of
from .roles import role_of
from .scopes import common, numbered_siblings, scope_paths, scoped
from .sections import shown_parts
from .units import Unit, joined

MOST_BOXES = 13
MOST_COPIES = 32
"""More are shown by tens."""
TALLEST = 80
"""Lines for the outermost blocks, besides the inputs and outputs."""


class Hierarchy:
    """Every node of a scope is in one leaf. Those that compute constants and sizes go with a node that uses them."""

    def __init__(self, scope: Scope, facts: Facts, progress: Callable[[int, int], None]) -> None:
        self.scope, self._facts = scope, facts
        self.leaves: list[Block] = []
        self._homes: dict[Node, Block] = {}
        """Also of nodes that have left, for when an undo brings them back."""
        flow = Flow(scope, facts, progress)
        paths = scope_paths(flow)
        self._scope_sizes = Counter(path[:depth] for path in paths.values() for depth in range(len(path) + 1))
        self.root = Block("", None)
        self.root.path = common(paths.values())
        self._fill(self.root, _top_parts(scoped(flow.nodes, flow, paths)), paths)
        if not self.leaves:
            self._add(self.root, Block("constants", self.root), ())
            self.root.span = range(1)
        self._place([node for node in scope.sorted_nodes() if node not in self._homes], {})

    def leaf_of(self, node: Node) -> Block | None:
        """Of a node in a body or a function, that of the node that holds it or first calls it."""
        while (node := self.scope.beside(node)).scope is not self.scope:
            if not node.scope.is_function or not (callers := self._facts.model.callers(node.scope)):
                return None
            node = callers[0]
        return self._homes.get(node)

    def leaf_numbers(self, nodes: Iterable[Node]) -> list[int]:
        homes = self._homes
        return [leaf.span.start for node in nodes if (leaf := homes.get(node) or self.leaf_of(node))]

    def source_of(self, name: str) -> Block | None:
        """The leaf that writes a tensor."""
        return self._homes[self.scope.producers[name]] if name in self.scope.producers else None

    def nodes_of(self, block: Block) -> Iterator[Node]:
        return (node for number in block.span for node in sorted(self.leaves[number].nodes))

    def copies_of(self, block: Block) -> list[Block]:
        """All that are like it, or like the copies that it holds. A stack counts as its copies."""
        found: list[Block] = []
        waiting = [self.root]
        while waiting:
            if (other := waiting.pop()).signature == block.signature and other.parent:
                found.append(other)
            else:
                waiting += reversed(other.parts)
        return found

    def follow(self, touched: Collection[Node]) -> set[Block] | None:
        """Take in the nodes that edits have added or removed.

        Gives the leaves that other nodes have had to leave or join; None if a wire leads back, so all must be redone.
        """
        arriving = sorted((node for node in touched if node in self.scope.nodes), key=IN_FILE_ORDER)
        vacated: dict[Hashable, Block] = {}
        for node in sorted(touched, key=IN_FILE_ORDER) if arriving else touched:
            if (home := self._homes.get(node)) and node in home.nodes:
                home.nodes.remove(node)
                if arriving:
                    vacated.update(dict.fromkeys(_traces(node), home))
        self._place(self.scope.sorted_nodes(arriving), vacated)
        changed: set[Block] = set()
        for node in (node for node in arriving if not is_folded(node, self._facts)):
            leaf = self.leaves[min(self._homes[each].span.start for each in (node, *self.scope.users(node)))]
            if (late := self._too_late(node, leaf)) is None:
                return None
            for each in late:
                changed |= {self._homes[each], leaf}
                self._homes[each].nodes.discard(each)
                self._settle(each, leaf)
        return changed

    def _too_late(self, node: Node, leaf: Block) -> set[Node] | None:
        """What must move up for `node` to be in `leaf`, as when the later of two equal nodes is the one that is kept.

        None if that would take a layer out of its block.
        """
        late: set[Node] = set()
        waiting = [node]
        for each in waiting:
            if each not in late and self._homes[each].span.start > leaf.span.start:
                if role_of(each, self._facts).title:
                    return None
                late.add(each)
                waiting += filter(None, map(self.scope.producers.get, data_read(each, self._facts)))
        return late

    def _fill(self, block: Block, units: list[Unit], paths: Mapping[Node, ScopePath]) -> None:
        first = len(self.leaves)
        for unit in units:
            core = core_of(unit)
            part = Block(title_of(unit), block, 1, signature(unit))
            if core.is_stack:
                part.title, part.copies, part.signature = title_of(core), len(core.parts), signature(core.parts[-1])
            nodes, is_leaf = list(unit.nodes()), _is_leaf(unit)
            scopes = [paths[node] for node in nodes if paths[node] or is_leaf or unit.size < 8]
            part.path = common(scopes)
            if len(scopes) < self._scope_sizes[part.path]:
                part.siblings = numbered_siblings(scopes)
            if is_leaf:
                self._add(block, part, nodes)
            else:
                block.parts.append(part)
                self._fill(part, _inner_parts(unit), paths)
        block.span = range(first, len(self.leaves))
        if block is self.root and len(units) > 2:
            _name_the_ends(block.parts, units)

    def _add(self, parent: Block, leaf: Block, nodes: Iterable[Node]) -> None:
        leaf.span = range(len(self.leaves), len(self.leaves) + 1)
        self.leaves.append(leaf)
        parent.parts.append(leaf)
        for node in nodes:
            self._settle(node, leaf)

    def _place(self, nodes: list[Node], vacated: Mapping[Hashable, Block]) -> None:
        """Each goes where it or its forerunner was, or else to its first reader; but never before its own inputs."""
        wanted: dict[Node, int] = {}
        for node in reversed(nodes):
            known = self._homes.get(node) or next(filter(None, map(vacated.get, _traces(node))), None)
            ranks = (
                wanted[user] if user in wanted else self._homes[user].span.start for user in self.scope.users(node)
            )
            wanted[node] = known.span.start if known else min(ranks, default=0)
        for node in nodes:
            sources = [leaf.span.start for name in data_read(node, self._facts) if (leaf := self.source_of(name))]
            self._settle(node, self.leaves[max([wanted[node], *sources])])

    def _settle(self, node: Node, leaf: Block) -> None:
        self._homes[node] = leaf
        leaf.nodes.add(node)


def _traces(node: Node) -> list[Hashable]:
    """What a node shares with one that takes its place: an output or, after a rename, its op and place in the file."""
    return [*filter(None, node.outputs), (node.op, node.order[0])]


def _top_parts(units: list[Unit]) -> list[Unit]:
    if not units:
        return []
    whole = joined(units)
    if core_of(whole).is_stack or whole.node:
        return [whole]
    attempts = (shown_parts(whole, most) for most in range(MOST_BOXES, 1, -1))
    return next(parts for parts in attempts if _height(parts) <= TALLEST)


def _height(parts: list[Unit]) -> int:
    """In lines, at most: five for a box, and one each time that a wire leaves the column or comes back."""
    writers = {name: place for place, part in enumerate(parts) for name in part.writes}
    wires = {(writers.get(name, name), place) for place, part in enumerate(parts) for name in part.reads}
    skips = Counter(source for source, place in wires if source != place - 1)
    inputs = [count for source, count in skips.items() if isinstance(source, str)]
    inner = [count for source, count in skips.items() if isinstance(source, int)]
    return 5 * len(parts) + sum(inner) + len(inner) + min(sum(inputs), 3 * len(parts))


def _inner_parts(unit: Unit) -> list[Unit]:
    """A stack with a few nodes around it opens straight to its copies."""
    if unit.is_stack:
        return shown_parts(unit, MOST_COPIES)
    parts: list[Unit] = []
    for part in shown_parts(unit, MOST_BOXES):
        parts += _inner_parts(part) if part.layers == unit.layers > 1 and not _is_leaf(part) else [part]
    return parts


def _is_leaf(unit: Unit) -> bool:
    """Whether its nodes take no more room than its parts would."""
    if (core := core_of(unit)).is_stack:
        return core.parts[-1].size < 3 and unit.size <= 8
    is_flat = all(part.layers < 2 and not (part.is_stack and part.size > 8) for part in unit.parts)
    if not unit.layers and any(part.is_scope for part in unit.parts):
        return unit.size <= 8
    return unit.size <= (40 if is_flat else 30 if unit.layers <= 4 else 12)


def _name_the_ends(blocks: list[Block], units: list[Unit]) -> None:
    first, last = units[0], units[-1]
    if is_nondescript(first) and first.resizes and first.word[0] in "cp":
        blocks[0].title = blocks[0].signature = "stem"
    if is_nondescript(last) and last.layers > 1 and len(last.feeds) == 1:
        blocks[-1].title = blocks[-1].signature = "head"

"""Where each rule matches, kept up to date by re-examining only the sites that read what an edit changed."""

import bisect
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from ..graph.analysis.facts import Facts
from ..graph.analysis.tracked_graph import carry_on
from ..graph.ir.edit import Edit
from ..graph.ir.ops import OUR_DOMAIN
from ..graph.ir.parts import IN_FILE_ORDER, Key, Node, Scope
from ..passes.kit.rule import Match, Rule
from ..passes.kit.site import Site

Progress = Callable[[int, int], None]
"""Told how many are done, and of how many."""

Place = tuple[Any, ...]

BATCH = 64
"""Sites between two reports of progress."""
MANY_KEYS = 500
"""Of a large edit: the tensors that read differently, and those that have other readers."""


def no_progress(_done: int, _total: int) -> None:
    pass


class Found(NamedTuple):
    """What is known of one rule at one moment. It never changes, so any thread may read it."""

    matches: Sequence[Match] = ()
    """With the near misses, in the order of the file."""
    places: Sequence[Place] = ()
    near_misses: int = 0
    complete: bool = False

    def position(self, root: Node) -> int:
        """Where the match at a node is, or would be."""
        return bisect.bisect_left(self.places, place_of(root))


class MatchIndex:
    """Sites are examined when somebody asks, so a pass that is not looked at costs nothing."""

    def __init__(self, facts: Facts, shown: Facts) -> None:
        self._facts, self._shown = facts, shown
        self._searches: dict[Rule, _Search] = {}
        # A pass makes thousands of edits with one rule. The searches of the others follow them in one go, afterwards.
        self._current: _Search | None = None
        self._moved: list[Node] = []
        self._changed: set[Key] = set()

    def matches(self, rule: Rule, progress: Progress = no_progress) -> list[Match]:
        """Matches and near misses, in the order of the file."""
        return list(self.found(rule, None, progress).matches)

    def found(self, rule: Rule, more: int | None = 0, progress: Progress = no_progress) -> Found:
        """Right for the sites that have been visited, after a visit to `more` others, or to all."""
        return self._search(rule).go_on(more, progress)

    def at(self, rule: Rule, root: Node) -> Match | None:
        return self._search(rule).at(root)

    def sweep(self, rule: Rule, progress: Progress) -> Iterator[Match]:
        """Down the file once, to each match, which the caller applies before it asks for the next.

        Those that this brings about further down are met too. So the order does not depend on what was searched before.
        """
        search, passed = self._search(rule), 0
        if not (due := search.begin_sweep()):
            return

        def report() -> None:
            progress(position, len(nodes))

        def first_match() -> Match | None:
            nonlocal passed, position
            for root in filter(due.__contains__, map(nodes.__getitem__, range(position, len(nodes)))):
                if match := search.take(root, report):
                    return match
                if (passed := passed + 1) % BATCH == 0:
                    position = scope.place(root)
                    report()
            return None

        for scope in list(_searched_scopes(self._facts)):
            nodes, position = scope.in_file_order(), 0
            while match := first_match():
                yield match
                self._search(rule)  # the caller may have asked about another meanwhile
                position = scope.place(match.root) + (match.root in scope.nodes)
                report()
        search.end_sweep()

    def follow(self, edit: Edit, changed: set[Key]) -> None:
        moved = [part for part in (*edit.removed, *edit.added) if isinstance(part, Node) and not is_ours(part.scope)]
        if self._current and len(changed) > MANY_KEYS:
            self._turn_to(None)  # so that its picture need not wait for any search
        if self._current:
            self._current.follow(moved, changed)
        if len(self._searches) > bool(self._current):
            self._moved += moved
            self._changed |= changed

    def _search(self, rule: Rule) -> "_Search":
        search = self._searches.get(rule)
        if search is None or search is not self._current:
            self._turn_to(search)
            search = self._current = self._searches[rule] = search or _Search(rule, self._facts, self._shown)
        return search

    def _turn_to(self, search: "_Search | None") -> None:
        for other in self._searches.values() if self._changed else ():
            if other is not self._current:
                other.follow(self._moved, self._changed)
        self._current, self._moved, self._changed = search, [], set()


class _Search:
    def __init__(self, rule: Rule, facts: Facts, shown: Facts) -> None:
        self._rule, self._facts, self._shown = rule, facts, shown
        self._unvisited = [root for scope in _searched_scopes(facts) for root in rule.roots_in(scope.in_file_order())]
        self._unvisited.reverse()
        self._woken: set[Node] = set()
        self._due: set[Node] = set()
        self._examined: dict[Node, Match | None] = {}
        self._watchers: defaultdict[Key, list[Node]] = defaultdict(list)
        self._matches: list[Match] = []
        self._places: list[Place] = []
        self._listed_at: dict[Node, Place] = {}
        self._near_misses = 0
        self._found: Found | None = None

    def begin_sweep(self) -> set[Node]:
        """The roots where the rule may apply. Those that edits wake from now on join the set."""
        self._due = {*self._unvisited, *self._woken, *(match.root for match in self._matches if not match.failed)}
        return self._due

    def end_sweep(self) -> None:
        self._due = set()
        self._unvisited = [node for node in self._unvisited if node not in self._examined and node in node.scope.nodes]

    def go_on(self, more: int | None, progress: Progress) -> Found:
        woken = sorted(self._woken, key=IN_FILE_ORDER)
        total = len(woken) + min(len(self._unvisited), len(self._unvisited) if more is None else more)
        for done in range(total):
            give_way = partial(progress, done, total)
            if done < len(woken):
                self.at(woken[done], give_way)
            else:
                self.at(self._unvisited[-1], give_way)
                self._unvisited.pop()
            progress(done + 1, total)
        complete = not self._unvisited
        if self._found is None or self._found.complete != complete:
            self._found = Found(self._matches[:], self._places[:], self._near_misses, complete)
        return self._found

    def at(self, root: Node, give_way: Callable[[], object] = carry_on) -> Match | None:
        if root not in self._examined and root in root.scope.nodes and root.op in self._rule.roots:
            self._keep(*self._examine(root, give_way))
        self._woken.discard(root)
        return self._examined.get(root)

    def take(self, root: Node, give_way: Callable[[], object]) -> Match | None:
        """The match at one of the rule's roots, unless it is a near miss. It is about to go, so it is not watched."""
        if root in self._examined:
            match = self._examined[root]
        else:
            site, match = self._examine(root, give_way)
            if match is None or match.failed:
                self._keep(site, match)
                self._woken.discard(root)
            else:
                self._woken.add(root)
        return None if match is None or match.failed else match

    def _examine(self, root: Node, give_way: Callable[[], object]) -> tuple[Site, Match | None]:
        site = Site(self._facts, self._shown, root)
        site.give_way = give_way
        match = self._rule.examine(site)
        site.give_way = carry_on  # the match outlives this search
        return site, match

    def _keep(self, site: Site, match: Match | None) -> None:
        root, watchers = site.root, self._watchers
        self._examined[root] = match
        for key in site.reads:
            watchers[key].append(root)
        if match:
            self._list(match)

    def follow(self, moved: Sequence[Node], changed: set[Key]) -> None:
        """`moved` are the nodes that have left or entered the model."""
        affected = set(self._rule.roots_in(moved))
        for key in self._watchers.keys() & changed:
            affected.update(self._watchers.pop(key))
        self._due |= affected
        for root in affected:
            self._forget(root)
            if root in root.scope.nodes:
                self._woken.add(root)
            else:
                self._woken.discard(root)

    def _list(self, match: Match) -> None:
        place = self._listed_at[match.root] = place_of(match.root)
        position = bisect.bisect(self._places, place)
        self._places.insert(position, place)
        self._matches.insert(position, match)
        self._near_misses += bool(match.failed)
        self._found = None

    def _forget(self, root: Node) -> None:
        if match := self._examined.pop(root, None):
            position = bisect.bisect_left(self._places, self._listed_at.pop(root))
            del self._places[position], self._matches[position]
            self._near_misses -= bool(match.failed)
            self._found = None


def _searched_scopes(facts: Facts) -> Iterator[Scope]:
    return (scope for scope in facts.model.scopes() if not is_ours(scope))


def is_ours(scope: Scope) -> bool:
    """Our own functions hold Pad → Conv on purpose."""
    return scope.is_function and getattr(scope.proto, "domain", "") == OUR_DOMAIN


def place_of(node: Node) -> Place:
    """Sorts a body's nodes behind the node that holds it, and functions after the main graph."""
    return (*_place_of_scope(node.scope), node.order, node.id)


def _place_of_scope(scope: Scope) -> Place:
    if (holder := scope.holder) is None:
        return scope.is_function, scope.title
    # An edit may hand the body to a new node, which keeps only the first part of the old one's order.
    return (*_place_of_scope(holder.scope), holder.order[:1], math.inf, scope.title)

"""Where each rule matches, kept up to date by re-examining only the sites that read what an edit changed."""

import bisect
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ..graph.edit import Edit
from ..graph.facts import Facts
from ..graph.ops import OUR_DOMAIN
from ..graph.parts import Key, Node
from ..graph.scope import Scope
from ..passes.kit.rule import Match, Rule
from ..passes.kit.site import Site

Progress = Callable[[int, int], None]
"""Told how many are done, and of how many."""


def no_progress(_done: int, _total: int) -> None:
    pass


class MatchIndex:
    """Sites are examined when somebody asks, so a pass that is not looked at costs nothing."""

    def __init__(self, facts: Facts, shown: Facts, rules: Sequence[Rule]) -> None:
        self._facts, self._shown = facts, shown
        self._found: dict[Rule, dict[Node, Match]] = {rule: {} for rule in rules}
        self._sorted: dict[Rule, list[Match]] = {}
        """Of the passes that have been listed; kept in order from then on."""
        self._stale: dict[Rule, set[Node]] = {rule: set() for rule in rules}
        self._watchers: dict[Key, set[tuple[Rule, Node]]] = {}
        self._add_roots(node for scope in facts.model.scopes() if not is_ours(scope) for node in scope.nodes)

    def matches(self, rule: Rule, progress: Progress = no_progress) -> list[Match]:
        """Matches and near misses, in the order of the file."""
        stale = sorted(self._stale[rule], key=lambda node: (node.order, node.id))
        for done, root in enumerate(stale, 1):
            self.at(rule, root)
            progress(done, len(stale))
        if rule not in self._sorted:
            self._sorted[rule] = sorted(self._found[rule].values(), key=lambda match: _place(match.root))
        return list(self._sorted[rule])

    def at(self, rule: Rule, root: Node) -> Match | None:
        if root in self._stale[rule]:
            if root in root.scope.nodes:
                site = Site(self._facts, self._shown, root)
                if match := rule.examine(site):
                    self._found[rule][root] = match
                    bisect.insort(self._sorted.get(rule, []), match, key=lambda each: _place(each.root))
                for key in site.reads:
                    self._watchers.setdefault(key, set()).add((rule, root))
            self._stale[rule].remove(root)
        return self._found[rule].get(root)

    def follow(self, edit: Edit, changed: Iterable[Key]) -> None:
        woken = [watcher for key in changed for watcher in self._watchers.pop(key, ())]
        removed = [part for part in edit.removed if isinstance(part, Node)]
        woken += [(rule, node) for node in removed for rule in self._found if node.op in rule.roots]
        for rule, root in woken:
            if (match := self._found[rule].pop(root, None)) and rule in self._sorted:
                self._sorted[rule].remove(match)
            self._stale[rule].add(root)
        self._add_roots(part for part in edit.added if isinstance(part, Node))

    def _add_roots(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            for rule, stale in self._stale.items():
                if node.op in rule.roots:
                    stale.add(node)


def is_ours(scope: Scope) -> bool:
    """Our own functions hold Pad → Conv on purpose."""
    return getattr(scope.proto, "domain", "") == OUR_DOMAIN


def _place(node: Node) -> tuple[Any, ...]:
    """Sorts a body's nodes at the node that holds it, and functions after the main graph."""
    scope = node.scope
    outer = (*_place(scope.holder), scope.title) if scope.holder else (scope.is_function, scope.title)
    return (*outer, node.order, node.id)

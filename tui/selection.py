"""The list of matches on screen, and which one is selected. It lives on the session's thread."""

from ..graph.parts import Node
from ..passes.kit.rule import Match, Rule
from ..session.index import Progress, no_progress
from ..session.session import Session


class Selection:
    """It remembers a pass and a place, not a match, so that it finds the next one when a step takes that away."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._found: dict[Rule, tuple[int, list[Match]]] = {}
        self._asked_for: set[Rule] = set()
        self._rule: Rule | None = None
        self._root: Node | None = None
        self._staying = False

    @property
    def rules(self) -> list[Rule]:
        """Passes that match nearly every conv are left out until they are asked for."""
        rules = self._session.rules
        return [rule for rule in rules if not rule.on_request or rule in self._asked_for or len(rules) == 1]

    @property
    def stale(self) -> list[Rule]:
        return [rule for rule in self.rules if self._found.get(rule, (None,))[0] != self._session.revision]

    @property
    def listing(self) -> dict[Rule, list[Match] | None]:
        """A pass that is being searched again keeps its old list, so that the screen does not flicker."""
        return {rule: self._found[rule][1] if rule in self._found else None for rule in self._session.rules}

    def matches(self, rule: Rule, progress: Progress = no_progress) -> list[Match]:
        revision = self._session.revision
        if self._found.get(rule, (None,))[0] != revision:
            self._found[rule] = revision, self._session.matches(rule, progress)
        return self._found[rule][1]

    def choose(self, rule: Rule, root: Node | None = None) -> None:
        self._asked_for.add(rule)
        self._rule, self._root, self._staying = rule, root, False

    def stay(self) -> None:
        """When this pass runs out, select nothing: one key too many must not apply another pass."""
        self._staying = True

    def why_none(self) -> str:
        others = any(not match.failed for _, found in self._found.values() for match in found)
        if self._staying and self._rule:
            return f"{self._rule.name} has no match left." + " n goes to the next pass." * others
        return "Searching…" if self.stale else "No rewrite matches here. The other tabs follow the graph's cursor."

    def current(self, search: bool = False) -> Match | None:
        """Without `search`, None while the answer lies in a pass that has not been searched yet."""
        if self._rule in self._session.rules and self._rule and (match := self._nearest(self._rule)):
            return self._chosen(match)
        if self._staying and self._rule in self._session.rules:
            return None
        fallback = None
        for rule in self.rules:
            if rule in self.stale and not search:
                return None
            listed = self.matches(rule)
            if match := next((match for match in listed if not match.failed), None):
                return self._chosen(match)
            fallback = fallback or next(iter(listed), None)
        return fallback and self._chosen(fallback)

    def step(self, by: int) -> None:
        """Through the matches of all passes. Through near misses only if there is no match at all."""
        now, self._staying = self.current(search=True), False
        if now is None:
            self.current(search=True)
        listed = [match for rule in self.rules for match in self.matches(rule)]
        if now:
            place = listed.index(now)
            onward = (listed[place + 1 :] + listed[: place + 1]) if by > 0 else (listed[place:] + listed[:place])[::-1]
            self._chosen(next((match for match in onward if not match.failed), onward[0]))

    def _nearest(self, rule: Rule) -> Match | None:
        listed, root = self.matches(rule), self._root
        if same := next((match for match in listed if match.root is root), None):
            return same
        usable = [match for match in listed if not match.failed] or (listed if root is None else [])
        later = (match for match in usable if root and match.root.scope is root.scope and root < match.root)
        return next(later, next(iter(usable), None))

    def _chosen(self, match: Match) -> Match:
        self._rule, self._root = match.rule, match.root
        return match

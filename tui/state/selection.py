"""The list of matches on screen, and which one is selected. It lives on the session's thread."""

import itertools
import time
from collections.abc import Hashable, Iterator

from ...graph.ir.parts import Node
from ...passes.kit.rule import Match, Rule
from ...session.index import Found, Progress, no_progress
from ...session.session import Session

SLICE = 100
"""Sites that are searched at a time, so that a huge model has its first matches at once."""


class _TooLong(BaseException):
    """It unwinds through rules, and a plugin must not catch it."""


class Selection:
    """It remembers a pass and a place, not a match, so that it finds the next one when a step takes that away."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._found: dict[Rule, Found] = {}
        self._found_at: dict[Rule, tuple[int, str]] = {}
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
        return [rule for rule in self.rules if not (self._is_fresh(rule) and self._found[rule].complete)]

    @property
    def searching(self) -> bool:
        """Whether some pass has not been searched through even once."""
        return not all(self._found.get(rule, Found()).complete for rule in self.rules)

    @property
    def listing(self) -> dict[Rule, Found]:
        """A pass that is being searched again keeps its old list, so that the screen does not flicker."""
        return {rule: self._found.get(rule, Found()) for rule in self._session.rules}

    def found(self, rule: Rule, more: int | None = 0, progress: Progress = no_progress) -> Found:
        self._found[rule] = self._session.found(rule, more, progress)
        self._found_at[rule] = self._session.revision, self._session.target
        return self._found[rule]

    def search_more(self, progress: Progress) -> bool:
        if stale := self.stale:
            self.found(stale[0], SLICE, progress)
        return bool(stale)

    def catch_up(self, progress: Progress) -> None:
        """Look again where the steps have touched the selected pass."""
        if self._rule and self._rule in self._session.rules:
            self.found(self._rule, 0, progress)

    def catches_up_within(self, seconds: float) -> bool:
        """If not, the sites that it got through stay done."""
        deadline = time.thread_time() + seconds

        def hurry(done: int, total: int) -> None:
            if done < total and time.thread_time() >= deadline:
                raise _TooLong

        try:
            self.catch_up(hurry)
        except _TooLong:
            return False
        return True

    def around(self, key: Hashable) -> Match | None:
        """The match that a node belongs to: in the selected pass if it can."""
        now = self.current()
        rules = sorted(self.rules, key=lambda rule: not now or rule is not now.rule)
        listed = (match for rule in rules for match in self.found(rule, None).matches)
        return min((match for match in listed if key in match.site.nodes), key=lambda each: each.status, default=None)

    def choose(self, rule: Rule, root: Node | None = None) -> None:
        self._asked_for.add(rule)
        self._rule, self._root, self._staying = rule, root, False

    def stay(self) -> None:
        """When this pass runs out, select nothing: one key too many must not apply another pass."""
        self._staying = True

    def why_none(self) -> str:
        if self._staying and self._rule and self._found[self._rule].complete:
            others = any(len(found.matches) > found.near_misses for found in self._found.values())
            return f"{self._rule.name} has no match left." + (" n goes to the next pass." if others else "")
        return "Searching…" if self.stale else "No rewrite matches here. The other tabs follow the graph's cursor."

    def current(self, search: bool = False) -> Match | None:
        """Without `search`, None while the answer lies in a pass that has not been searched yet."""
        if self._rule and self._rule in self._session.rules:
            if match := self._nearest(self._rule):
                return self._chosen(match)
            if self._staying:
                return None
        fallback = None
        for rule in self.rules:
            if not search and not self._is_fresh(rule):
                return None
            for match in self._onward(rule, 0) if search else self._found[rule].matches:
                if not match.failed:
                    return self._chosen(match)
                fallback = fallback or match
            if not self._found[rule].complete:
                return None
        return fallback and self._chosen(fallback)

    def step(self, by: int) -> None:
        now, self._staying = self.current(search=True), False
        if now is None:
            self.current(search=True)
        else:
            self._chosen(self.neighbour(now, by))

    def neighbour(self, match: Match, by: int) -> Match:
        """Among the matches of all passes. Among near misses only if there is no match at all."""
        others = self._after(match) if by > 0 else self._before(match)
        nearest = next(others)
        return next((each for each in itertools.chain([nearest], others) if not each.failed), nearest)

    def _after(self, match: Match) -> Iterator[Match]:
        """Once round, and back to itself."""
        rules = self.rules
        yield from self._onward(match.rule, self.found(match.rule).position(match.root) + 1)
        split = rules.index(match.rule) + 1
        for rule in rules[split:] + rules[:split]:
            yield from self._onward(rule, 0)

    def _before(self, match: Match) -> Iterator[Match]:
        rules, found = self.rules, self.found(match.rule)
        yield from reversed(found.matches[: found.position(match.root)])
        split = rules.index(match.rule)
        for rule in reversed(rules[split:] + rules[:split]):
            yield from reversed(self.found(rule, None).matches)

    def _onward(self, rule: Rule, position: int) -> Iterator[Match]:
        """Searches only as far as it is read."""
        found = self.found(rule)
        while position < len(found.matches) or not found.complete:
            if position < len(found.matches):
                yield found.matches[position]
                position += 1
            else:
                found = self.found(rule, SLICE)

    def _nearest(self, rule: Rule) -> Match | None:
        """The match at the remembered place, or else the next that applies."""
        root = self._root
        position = self.found(rule).position(root) if root else 0
        for match in itertools.chain(self._onward(rule, position), self._onward(rule, 0)):
            if match.root is root or not match.failed:
                return match
        return None if root else next(self._onward(rule, 0), None)

    def _is_fresh(self, rule: Rule) -> bool:
        return self._found_at.get(rule) == (self._session.revision, self._session.target)

    def _chosen(self, match: Match) -> Match:
        self._rule, self._root = match.rule, match.root
        return match

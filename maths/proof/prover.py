"""From a law to its verdict.

1. Find a case that the law speaks of. With none, it is vacuous.
2. Run the smallest cases. One that fails refutes it.
3. Ask the solver three small questions: is `after` valid, are the sizes equal, is one arbitrary cell equal?
4. Failing that, run what the solver suspects, and many more cases.
5. Failing that, fix the kernels and steps at each small number in turn, and ask again: it is bounded.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from .. import rows
from ..law import Law
from ..term import Term
from .cases import Numbers
from .claim import Claim, data_of, names_in, same_shape, steps_of, valid
from .encoding import Encoding
from .search import Search
from .smt import Expr
from .solver import EFFORTS, Answer, OutOfReach, Question
from .verdict import FOR_ALL, Counterexample, Proof, Verdict

FEW_RUNS, MANY_RUNS = 16, 400
HIGHEST_BOUND = 8
MOST_BOUNDED_CASES = 36


def prove(law: Law) -> Proof:
    """A conv has no bias in a law. Yet it is proved with one where it can be, since a model's convs do."""
    if not any(isinstance(op, rows.Conv) for op in rows.ops_of(law.before)):
        return _Attempt(Claim(law)).proof()
    biased = _Attempt(Claim(law, biased=True)).proof()
    if biased.verdict != Verdict.REFUTED:
        return biased
    plain = _Attempt(Claim(law)).proof()
    return replace(plain, detail=f"{plain.detail}, but only without a bias") if plain.verdict.holds else plain


class _Attempt:
    def __init__(self, claim: Claim) -> None:
        self._claim, self._search = claim, Search(claim)
        self._suspects: list[tuple[Question, Expr]] = []
        self._obstacle = "the solver gave up, and no case that was run fails"

    def proof(self) -> Proof:
        try:
            if self._search.witness() is None and (answer := self._applies({})) != Answer.PERHAPS:
                if answer == Answer.NEVER:
                    return Proof(Verdict.VACUOUS, "its conditions never hold where before is valid")
                return Proof(Verdict.UNKNOWN, "no case was found that meets its conditions")
            if not (found := self._search.first(FEW_RUNS)) and self._holds({}, EFFORTS):
                return Proof(Verdict.PROVED, FOR_ALL)
        except OutOfReach as beyond:
            found, self._obstacle = None, f"{beyond}, and no case that was run fails"
        if found := self._search.first(MANY_RUNS) or found or self._search.among(self._suspected()):
            return _refuted(found)
        return self._bounded() or Proof(Verdict.UNKNOWN, self._obstacle)

    def _applies(self, fixed: Mapping[str, int]) -> Answer:
        ask = Question(self._claim, fixed)
        answer = ask.can(ask(0) == 0)
        return Answer.GAVE_UP if answer == Answer.PERHAPS and not self._claim.applies(ask.numbers) else answer

    def _holds(self, fixed: Mapping[str, int], efforts: tuple[int, ...]) -> bool:
        """Ops that both sides end with need no thought if what they read is equal."""
        pairs = [(self._claim.law.before, self._claim.law.after)]
        while isinstance(left := pairs[-1][0], rows.Op) and isinstance(right := pairs[-1][1], rows.Op):
            if replace(left, x=right.x) != right:
                break
            pairs.append((left.x, right.x))
        return any(self._equal(left, right, fixed, efforts) for left, right in reversed(pairs))

    def _equal(self, before: rows.Row, after: rows.Row, fixed: Mapping[str, int], efforts: tuple[int, ...]) -> bool:
        if before == after:
            return True
        goals = [*(condition.holds for condition in valid(after)), *same_shape(before, after)]

        def never(ask: Question, happening: Expr) -> bool:
            if (answer := ask.can(happening, efforts)) != Answer.NEVER:
                self._suspects.append((ask, happening))
            return answer == Answer.NEVER

        def has_equal_cells(aims: bool) -> bool:
            ask = Question(self._claim, fixed)
            ask.assume(goals)
            return all(never(ask, each) for each in Encoding(ask, before, after, aims).differences())

        ask = Question(self._claim, fixed)
        for goal in goals:
            if not never(ask, ask(~goal)):
                return False
            ask.assume([goal])
        has_max = any(isinstance(op, rows.MaxPool) for op in self._claim.ops)
        return has_equal_cells(aims=False) or (has_max and has_equal_cells(aims=True))

    def _suspected(self) -> Iterator[Numbers]:
        while self._suspects:
            ask, happening = self._suspects.pop()
            for within in (6, 40, 2000, None):
                if ask.can(happening, EFFORTS[:2], within) == Answer.PERHAPS:
                    yield ask.numbers

    def _bounded(self) -> Proof | None:
        kernels = self._names(lambda op: [op.window.kernel] if isinstance(op, rows.Pool) else [])
        steps = self._names(steps_of)
        for names in dict.fromkeys(filter(None, (kernels, steps, tuple(dict.fromkeys(kernels + steps))))):
            bound = min(HIGHEST_BOUND, int((MOST_BOUNDED_CASES + 0.5) ** (1 / len(names))))
            cases = [
                dict(zip(names, ns, strict=True)) for ns in itertools.product(range(1, bound + 1), repeat=len(names))
            ]
            try:
                if bound > 1 and all(self._holds(fixed, EFFORTS[:3]) for fixed in reversed(cases)):
                    if any(self._applies(fixed) == Answer.PERHAPS for fixed in cases):
                        return Proof(Verdict.BOUNDED, f"for {', '.join(names)} from 1 to {bound}, and all else")
                elif found := self._search.among(itertools.islice(self._suspected(), 4)):
                    return _refuted(found)
            except OutOfReach:
                continue
        return None

    def _names(self, amounts: Callable[[rows.Op], list[Term | int]]) -> tuple[str, ...]:
        sizes = names_in(data_of(self._claim.law.before).size)
        found = (name for op in self._claim.ops for amount in amounts(op) for name in names_in(amount))
        return tuple(name for name in dict.fromkeys(found) if name not in sizes and name not in self._claim.pinned)


def _refuted(found: Counterexample) -> Proof:
    return Proof(Verdict.REFUTED, found.cause, found)

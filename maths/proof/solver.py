"""Terms in z3's arithmetic, and asking it one question."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Iterable, Mapping
from enum import Enum
from typing import Any

from ..term import Term, term
from .cases import Numbers
from .claim import Claim, steps_of
from .lemmas import Division, expanded, hints, multiples
from .smt import Expr, z3

PLAIN_EFFORT, HINTED_EFFORT = 300_000, 8_000_000
"""For the question with its products as unknowns of their own, without hints and with them."""
EFFORTS = (200_000, 200_000, 800_000, 800_000)
"""In z3's own count of resources, so that no verdict depends on the clock. Each try has another seed: how long a
nonlinear question takes varies so much with it that several short tries beat a long one."""


class Answer(Enum):
    """To whether something can happen."""

    NEVER = "never"
    PERHAPS = "perhaps"
    """The solver has numbers for it. They count only once they have been run."""
    GAVE_UP = "gave up"


class OutOfReach(Exception):
    """The method has no way to say this. The message is a clause."""


class Question:
    """Can something happen where a claim's assumptions hold? Each has a context of its own, to be repeatable."""

    def __init__(self, claim: Claim, fixed: Mapping[str, int]) -> None:
        self.claim, self.fixed = claim, {**claim.pinned, **fixed}
        self.context = z3.Context()
        self.facts: list[Expr] = []
        self.infinity = z3.Real("∞", self.context)
        """A number beyond all others in the question, which is all that a max or a Relu can tell of it."""
        self.numbers: Numbers = {}
        """What the solver found, after `Answer.PERHAPS`."""
        self._serial = itertools.count()
        self._symbols: dict[str, Expr] = {}
        self._terms: dict[Term, Expr] = {}
        self._divisions: dict[tuple[int, int], Division] = {}
        self._operations: Mapping[str, Callable[..., Expr]] = {
            **{"+": operator.add, "-": operator.sub, "*": operator.mul, "neg": operator.neg},
            **{"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt},
            **{"==": operator.eq, "!=": operator.ne, "and": z3.And, "or": z3.Or, "not": z3.Not},
            **{"max": larger, "min": smaller, "/": self.quotient, "//": self.quotient},
            **{"%": self._remainder, "ceil": self._rounded_up},
        }
        self.facts += [self.infinity > self(abs(each)) for each in (0, *claim.literals) if math.isfinite(each)]
        self.assume(claim.assumptions)

    def __call__(self, amount: Term | float) -> Expr:
        amount = term(amount)
        if amount.op == "number":  # 1 and 1.0 are one key, but not one sort
            return self._translate(amount)
        if amount not in self._terms:
            self._terms[amount] = self._translate(amount)
        return self._terms[amount]

    def assume(self, conditions: Iterable[Term]) -> None:
        for each in conditions:
            self.facts.append(self(each))

    def fresh(self, below: Expr | None = None) -> Expr:
        """Any whole number, or any from 0 up to `below`, which has to be positive."""
        unknown = z3.Int(f"#{next(self._serial)}", self.context)
        if below is None:
            return unknown
        if self.known(below) == 1:
            return self(0)
        self.facts += [unknown >= 0, unknown < below]
        return unknown

    def function(self, arity: int) -> Callable[..., Expr]:
        """Any real numbers, by whole indices."""
        whole, real = z3.IntSort(self.context), z3.RealSort(self.context)
        function = z3.Function(f"#{next(self._serial)}", *[whole] * arity, real)
        return lambda *indices: self.bounded(function(*indices))

    def bounded(self, value: Expr) -> Expr:
        self.facts += [-self.infinity <= value, value <= self.infinity]
        return value

    def known(self, amount: Expr) -> int | None:
        simple = z3.simplify(amount)
        return simple.as_long() if z3.is_int_value(simple) else None

    def quotient(self, dividend: Expr, divisor: Expr) -> Expr:
        return self.divide(dividend, divisor)[0]

    def _remainder(self, dividend: Expr, divisor: Expr) -> Expr:
        return self.divide(dividend, divisor)[1]

    def _rounded_up(self, dividend: Expr, divisor: Expr) -> Expr:
        return -self.quotient(-dividend, divisor)

    def divide(self, dividend: Expr, divisor: Expr) -> tuple[Expr, Expr]:
        """As Python's `divmod`. By zero, it gives any numbers.

        The solver is told `a = b·q + r`, which it handles far better than a quotient. Multiples of b are taken out
        first, so that (s·u + j) / s and j / s share their unknowns.
        """
        if not (z3.is_int(dividend) and z3.is_int(divisor)):
            raise OutOfReach("it divides a fill")
        divisor = expanded(divisor)
        if (number := self.known(divisor)) and number > 0:
            return dividend / divisor, dividend % divisor
        whole, rest = multiples(dividend, divisor)
        if self.known(rest) == 0:
            return whole, rest
        if (key := (rest.get_id(), divisor.get_id())) not in self._divisions:
            q, r = self.fresh(), self.fresh()
            within = z3.If(divisor > 0, z3.And(r >= 0, r < divisor), z3.And(r <= 0, r > divisor))
            self.facts.append(z3.Or(divisor == 0, z3.And(rest == divisor * q + r, within)))
            self._divisions[key] = Division(rest, divisor, q, r)
        return whole + self._divisions[key].quotient, self._divisions[key].remainder

    def can(self, happen: Expr, efforts: Iterable[int] = EFFORTS, within: int | None = None) -> Answer:
        """`within` keeps every symbol that near to zero."""
        if z3.is_false(z3.simplify(happen)):
            return Answer.NEVER
        near = [z3.And(-within <= each, each <= within) for each in self._symbols.values()] if within else []
        formula = expanded(z3.And(*self.facts, *near, happen))
        if self._check([formula], PLAIN_EFFORT, is_linear=True) == z3.unsat:
            return Answer.NEVER
        hinted = [formula, *hints(formula, list(self._divisions.values()), self._steps())]
        if self._check(hinted, HINTED_EFFORT, is_linear=True) == z3.unsat:
            return Answer.NEVER
        for seed, effort in enumerate(efforts):
            if (result := self._check([formula] if seed % 2 else hinted, effort, seed)) != z3.unknown:
                return Answer.NEVER if result == z3.unsat else Answer.PERHAPS
        return Answer.GAVE_UP

    def _check(self, formulas: list[Expr], effort: int, seed: int = 0, is_linear: bool = False) -> object:
        solver = z3.SimpleSolver(ctx=self.context)
        solver.set(rlimit=effort, random_seed=seed, **{"arith.nl": not is_linear})
        solver.add(formulas)
        if (result := solver.check()) == z3.sat:
            self.numbers = self._read(solver.model())
        return result

    def _steps(self) -> list[Expr]:
        known = [self._terms[each] for op in self.claim.ops for each in map(term, steps_of(op)) if each in self._terms]
        steps = [*map(expanded, known), *(division.divisor for division in self._divisions.values())]
        return list({each.get_id(): each for each in steps if not z3.is_int_value(each)}.values())

    def _translate(self, amount: Term) -> Expr:
        if amount.op == "symbol":
            return self._symbol(amount.name)
        if isinstance(value := amount.value, int | float) and amount.op == "number":
            return self._number(value)
        operands = [self(each) for each in amount.operands]
        if amount.op == "named":
            return operands[0]
        if amount.op not in self._operations:
            raise OutOfReach(f"it has a {amount.op}")
        if amount.op in ("+", "-", "*") and self.claim.has_infinity and any(map(z3.is_real, operands)):
            raise OutOfReach("it computes with fills that may be infinite")
        return self._operations[amount.op](*operands)

    def _symbol(self, name: str) -> Expr:
        if name in self.fixed:
            return self._number(self.fixed[name])
        if name in self.claim.reals:
            self._symbols[name] = self.bounded(z3.Real(name, self.context))
        else:  # an even s is 2·h, which still shows in s·d
            modulus, remainder = self.claim.residues.get(name, (1, 0))
            self._symbols[name] = z3.simplify(modulus * z3.Int(name, self.context) + remainder)
        return self._symbols[name]

    def _number(self, value: float) -> Expr:
        if isinstance(value, int):
            return z3.IntVal(value, self.context)
        if math.isinf(value):
            return self.infinity if value > 0 else -self.infinity
        return z3.RatVal(*value.as_integer_ratio(), self.context)

    def _read(self, model: Any) -> Numbers:
        def number(unknown: Expr) -> float:
            value: Any = model.eval(unknown, model_completion=True)
            if z3.is_int_value(value):
                return value.as_long()
            real = float((value if z3.is_rational_value(value) else value.approx()).as_fraction())
            return int(real) if real.is_integer() else real

        numbers = dict.fromkeys(self.claim.names, 0) | {name: number(each) for name, each in self._symbols.items()}
        beyond = number(self.infinity) if self.claim.has_infinity else None
        infinite = {name: math.copysign(math.inf, numbers[name]) for name in self.claim.reals}
        return {**numbers, **self.fixed, **{name: n for name, n in infinite.items() if abs(numbers[name]) == beyond}}


def larger(left: Expr, right: Expr) -> Expr:
    return z3.If(left >= right, left, right)


def smaller(left: Expr, right: Expr) -> Expr:
    return z3.If(left <= right, left, right)

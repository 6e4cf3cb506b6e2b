"""Arithmetic that remembers how it was done, so that the maths on screen is the maths that ran."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache

from ...graph.analysis.sizes import UNKNOWN, Dim, Size

SUM, PRODUCT, ATOM = range(3)


@dataclass(slots=True, unsafe_hash=True)  # never changed, but a frozen one takes four times as long to make
class Term:
    value: Dim
    symbolic: str
    """Such as `d·(k − 1) + 1`."""
    substituted: str
    """Such as `2·(3 − 1) + 1`."""
    binding: int = ATOM

    @property
    def working(self) -> list[str]:
        """The formula, the formula with numbers, and the result if there is one, without repeats."""
        value = self.value
        result = str(value).replace("-", "−") if isinstance(value, int) else "" if value.label == "?" else str(value)
        return [step for step in dict.fromkeys([self.symbolic, self.substituted, result]) if step]

    def __int__(self) -> int:
        if isinstance(self.value, Size):
            raise ValueError(f"{self.symbolic} has no number")
        return self.value

    def __add__(self, other: Term | int) -> Term:
        right = _term(other)
        return _joined(self, " + ", right, _sum(self.value, right.value), SUM, SUM)

    def __sub__(self, other: Term | int) -> Term:
        right = _term(other)
        value = _sum(self.value, -right.value) if isinstance(right.value, int) else UNKNOWN
        return _joined(self, " − ", right, value, SUM, PRODUCT)

    def __mul__(self, other: Term | int) -> Term:
        left, right = self.value, _term(other).value
        if isinstance(left, int) and isinstance(right, int):
            value = left * right
        else:
            value = left if right == 1 else right if left == 1 else UNKNOWN
        return _joined(self, "·", _term(other), value, PRODUCT, PRODUCT)

    def __truediv__(self, other: Term | int) -> Term:
        """For a division that leaves no remainder."""
        right = _term(other)
        return _joined(self, "/", right, _quotient(self.value, right.value), PRODUCT, ATOM)

    def __floordiv__(self, other: Term | int) -> Term:
        right = _term(other)
        return _within("⌊", _joined(self, " / ", right, _quotient(self.value, right.value), PRODUCT, ATOM), "⌋")


@dataclass(frozen=True, slots=True)
class Real:
    """The same for weights, which are not whole numbers. Its term is for showing only."""

    value: float
    working: Term

    def __add__(self, other: Real) -> Real:
        return Real(self.value + other.value, self.working + other.working)

    def __sub__(self, other: Real) -> Real:
        return Real(self.value - other.value, self.working - other.working)

    def __mul__(self, other: Real) -> Real:
        return Real(self.value * other.value, self.working * other.working)

    def __truediv__(self, other: Real) -> Real:
        return Real(self.value / other.value, self.working / other.working)

    @property
    def text(self) -> str:
        return f"{self.value + 0:.4g}".replace("-", "−")


def real(name: str, value: float) -> Real:
    text = Real(float(value), _term(0)).text
    return Real(float(value), Term(UNKNOWN, name, f"({text})" if value < 0 else text))


def root(number: Real) -> Real:
    return Real(math.sqrt(number.value), _within("√(", number.working, ")"))


@lru_cache(maxsize=1024, typed=True)
def symbol(name: str, value: Dim) -> Term:
    """A named quantity. One with no number stays a name."""
    if isinstance(value, Size):
        return Term(value, name, name if value.label == "?" else str(value))
    return Term(value, name, str(value) if value >= 0 else f"(−{-value})")


def _term(operand: Term | int) -> Term:
    return operand if isinstance(operand, Term) else symbol(str(operand), operand)


def _within(opening: str, term: Term, closing: str) -> Term:
    return Term(term.value, opening + term.symbolic + closing, opening + term.substituted + closing)


def _joined(left: Term, sign: str, right: Term, value: Dim, binding: int, right_binding: int) -> Term:
    left = left if left.binding >= binding else _within("(", left, ")")
    right = right if right.binding >= right_binding else _within("(", right, ")")
    return Term(value, left.symbolic + sign + right.symbolic, left.substituted + sign + right.substituted, binding)


def _sum(left: Dim, right: Dim) -> Dim:
    if isinstance(right, int):
        return left + right
    return right + left if isinstance(left, int) else UNKNOWN


def _quotient(left: Dim, right: Dim) -> Dim:
    if isinstance(left, int) and isinstance(right, int):
        return left // right
    return left if right == 1 else UNKNOWN

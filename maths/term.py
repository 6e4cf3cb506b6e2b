"""The expression tree. It keeps the form in which it was written: `d·(k − 1) + 1` teaches, and `dk − d + 1` does not.

    k, d = symbol("k", 3), symbol("d", 2)
    span = d * (k - 1) + 1
    span.symbolic, span.substituted, span.value      "d·(k − 1) + 1", "2·(3 − 1) + 1", 5

A symbol's value may be a run-time `Size`, and the term's value is then its normal form. A law's symbols have no value
until `at` gives them one. `fold` reads the same tree in any other arithmetic, such as a solver's.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Any, Literal, SupportsFloat, TypeVar, overload

from . import size
from .notation import LATEX, TEXT, Notation, number_text
from .size import Dim, Size

Value = int | float | Size | None
"""None where it is not known. A condition's is a bool."""

Values = Mapping[str, Value]
"""By the name of the symbol."""

Op = Literal["+", "-", "*", "/", "//", "%", "ceil", "neg", "max", "min", "sqrt", "<=", ">=", "<", ">", "==", "!="]
Logic = Literal["and", "or", "not"]
_T = TypeVar("_T")
_Function = Callable[..., Value]


@dataclass(slots=True, unsafe_hash=True)  # never changed, but a frozen one takes four times as long to make
class Term:
    """A formula, or a condition. `==` compares trees; the condition is `equals`."""

    op: Op | Logic | Literal["symbol", "number", "named"]
    operands: tuple[Term, ...] = ()
    value: Value = None
    name: str = ""
    what: str = ""
    """What a named term is, in a word, such as "span"."""
    remark: str = ""

    @property
    def symbolic(self) -> str:
        """Such as `d·(k − 1) + 1`."""
        return self.written(TEXT)

    @property
    def substituted(self) -> str:
        """Such as `2·(3 − 1) + 1`."""
        return self.written(TEXT, numbers=True)

    @property
    def latex(self) -> str:
        return self.written(LATEX)

    @property
    def result(self) -> str:
        """Its value as text, or "" if it has none that can be told."""
        return "" if self.value is None or (text := number_text(self.value)) == "?" else text

    @property
    def working(self) -> list[str]:
        """The formula, the formula with numbers, and the result if there is one, without repeats."""
        return [step for step in dict.fromkeys([self.symbolic, self.substituted, self.result]) if step]

    @property
    def definition(self) -> Term:
        return self.operands[0] if self.op == "named" else self

    def written(self, notation: Notation, numbers: bool = False) -> str:
        def write(term: Term) -> tuple[str, int]:
            if term.op in ("symbol", "number", "named"):
                is_number = term.op == "number" or (numbers and term.result)
                return notation.number(term.result) if is_number else notation.name(term.name)
            return notation.operation(term.op, [write(operand) for operand in term.operands])

        return write(self)[0]

    def walk(self) -> Iterator[Term]:
        """Each term after those that it is made of."""
        for operand in self.operands:
            yield from operand.walk()
        yield self

    def fold(self, leaf: Callable[[Term], _T], operations: Mapping[str, Callable[..., _T]]) -> _T:
        if not self.operands:
            return leaf(self)
        operands = [operand.fold(leaf, operations) for operand in self.operands]
        return operands[0] if self.op == "named" else operations[self.op](*operands)

    def evaluate(self, values: Values) -> Value:
        return self.fold(lambda leaf: values.get(leaf.name, leaf.value), OPERATIONS)

    def at(self, values: Values) -> Term:
        """The same formula, with these values behind its symbols."""
        if not self.operands:
            return symbol(self.name, values[self.name]) if self.name in values else self
        operands = [operand.at(values) for operand in self.operands]
        return (
            named(self.name, operands[0], self.what, self.remark) if self.op == "named" else apply(self.op, *operands)
        )

    def equals(self, other: Term | float) -> Term:
        return apply("==", self, other)

    def __int__(self) -> int:
        if not isinstance(self.value, int):
            raise ValueError(f"{self.symbolic} has no number")
        return self.value

    def __add__(self, other: Term | int) -> Term:
        return self if other == 0 else apply("+", self, other)

    def __radd__(self, other: int) -> Term:
        return apply("+", other, self)

    def __sub__(self, other: Term | int) -> Term:
        return self if other == 0 else apply("-", self, other)

    def __rsub__(self, other: int) -> Term:
        return apply("-", other, self)

    def __mul__(self, other: Term | int) -> Term:
        return term(other) if self == ONE else apply("*", self, other)

    def __rmul__(self, other: int) -> Term:
        return self if other == 1 else apply("*", other, self)

    def __truediv__(self, other: Term | int) -> Term:
        """Of whole numbers, for a division that leaves no remainder."""
        return apply("/", self, other)

    def __floordiv__(self, other: Term | int) -> Term:
        return apply("//", self, other)

    def __mod__(self, other: Term | int) -> Term:
        return apply("%", self, other)

    def __neg__(self) -> Term:
        return apply("neg", self)

    def __le__(self, other: Term | int) -> Term:
        return apply("<=", self, other)

    def __ge__(self, other: Term | int) -> Term:
        return apply(">=", self, other)

    def __lt__(self, other: Term | int) -> Term:
        return apply("<", self, other)

    def __gt__(self, other: Term | int) -> Term:
        return apply(">", self, other)

    def __and__(self, other: Term) -> Term:
        return apply("and", self, other)

    def __or__(self, other: Term) -> Term:
        return apply("or", self, other)

    def __invert__(self) -> Term:
        return apply("not", self)


ONE = Term("number", (), 1)


@lru_cache(maxsize=1024, typed=True)
def symbol(name: str, value: Value = None) -> Term:
    """A named quantity. One with no number stays a name."""
    return Term("symbol", (), value, name)


def real(name: str, value: SupportsFloat) -> Term:
    """A weight, which is no whole number even where it looks like one."""
    return symbol(name, float(value))


def term(operand: Term | float) -> Term:
    return operand if isinstance(operand, Term) else Term("number", (), operand)


def apply(op: Any, *operands: Term | float) -> Term:
    terms = tuple(map(term, operands))
    return Term(op, terms, OPERATIONS[op](*(each.value for each in terms)))


def named(name: str, definition: _T, what: str = "", remark: str = "") -> _T:
    """A step of a working: later formulas show it by its name. A plain number stays as it is."""
    made: Any = definition
    if isinstance(definition, Term):
        made = Term("named", (definition,), definition.value, name, what, remark)
    return made


def root(radicand: Term) -> Term:
    return apply("sqrt", radicand)


class _Operation:
    """One that Python has no operator for. Like an operator, it works on numbers, sizes and terms alike."""

    def __init__(self, op: Op) -> None:
        self._op = op

    @overload
    def __call__(self, left: int, right: int, /) -> int: ...
    @overload
    def __call__(self, left: Dim, right: Dim, /) -> Dim: ...
    @overload
    def __call__(self, left: Term, right: Term | int, /) -> Term: ...
    def __call__(self, left: Any, right: Any, /) -> Any:
        is_tree = isinstance(left, Term) or isinstance(right, Term)
        return apply(self._op, left, right) if is_tree else OPERATIONS[self._op](left, right)


maximum, minimum, ceil_div = _Operation("max"), _Operation("min"), _Operation("ceil")


def _strict(operation: _Function) -> _Function:
    """Unknown if an operand is, or the operation is not defined there."""

    def guarded(*operands: Value) -> Value:
        try:
            return None if None in operands else operation(*operands)
        except (ZeroDivisionError, ValueError):
            return None

    return guarded


def _on_sizes(for_sizes: _Function, for_numbers: _Function) -> _Function:
    return lambda *operands: (for_sizes if Size in map(type, operands) else for_numbers)(*operands)


def _sizes_equal(left: Dim, right: Dim) -> bool | None:
    if (difference := size.constant_value(left - right)) is not None:
        return difference == 0
    return False if False in (size.at_most(left, right), size.at_most(right, left)) else None


def _divide(left: Any, right: Any) -> Value:
    return left / right if float in (type(left), type(right)) else left // right


def _not(truth: Value) -> bool | None:
    return None if truth is None else not truth


def _and(*truths: Value) -> bool | None:
    return False if False in truths else None if None in truths else True


def _or(left: Value, right: Value) -> bool | None:
    return _not(_and(_not(left), _not(right)))


def _ceil(left: Dim, right: Dim) -> Dim:
    return -(-left // right)


def _swapped(comparison: _Function) -> _Function:
    return lambda *operands: comparison(*reversed(operands))


def _negated(comparison: _Function) -> _Function:
    return lambda *operands: _not(comparison(*operands))


_at_most, _equal = _on_sizes(size.at_most, operator.le), _on_sizes(_sizes_equal, operator.eq)
_ARITHMETIC: dict[str, Any] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "//": operator.floordiv,
    "%": operator.mod,
    "ceil": _ceil,
    "neg": operator.neg,
    "max": _on_sizes(size.maximum, max),
    "min": _on_sizes(size.minimum, min),
    "sqrt": math.sqrt,
    "<=": _at_most,
    ">=": _swapped(_at_most),
    "<": _negated(_swapped(_at_most)),
    ">": _negated(_at_most),
    "==": _equal,
    "!=": _negated(_equal),
}
OPERATIONS: Mapping[str, _Function] = {
    **{op: _strict(operation) for op, operation in _ARITHMETIC.items()},
    "and": _and,
    "or": _or,
    "not": _not,
}


def all_of(*conditions: Term) -> Term:
    return reduce(Term.__and__, conditions)

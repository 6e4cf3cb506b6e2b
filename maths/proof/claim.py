"""What a law assumes and what it promises, as terms."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from .. import rows
from ..condition import Condition
from ..law import Law, terms_in
from ..term import Term, Values, all_of, term

_DIVISIONS = ("/", "//", "%", "ceil")


@dataclass(frozen=True)
class Claim:
    """Wherever `assumptions` hold, so do `validity` and `same_shape`, and the cells are equal."""

    law: Law
    biased: bool = False
    """Whether each conv adds a bias."""

    @cached_property
    def assumptions(self) -> list[Term]:
        return _conjuncts(each.holds for each in (*valid(self.law.before), *self.law.conditions))

    @cached_property
    def validity(self) -> list[Condition]:
        return valid(self.law.after)

    @cached_property
    def same_shape(self) -> list[Term]:
        return same_shape(self.law.before, self.law.after)

    @cached_property
    def ops(self) -> list[rows.Op]:
        return [*rows.ops_of(self.law.before), *rows.ops_of(self.law.after)]

    @cached_property
    def names(self) -> list[str]:
        return list(dict.fromkeys(each.name for each in self.law.symbols))

    @cached_property
    def reals(self) -> set[str]:
        """The symbols of fills, scales and shifts. All others are whole numbers."""
        amounts = [op.fill for op in self.ops if isinstance(op, rows.Pad)]
        amounts += [each for op in self.ops if isinstance(op, rows.Affine) for each in (op.scale, op.shift)]
        return {name for amount in amounts for name in names_in(amount)}

    @cached_property
    def literals(self) -> list[float]:
        stated = (each for condition in self.law.conditions for each in condition.holds.walk())
        fills = (term(op.fill) for op in self.ops if isinstance(op, rows.Pad))
        written = (*terms_in(self.law.before), *terms_in(self.law.after), *stated, *fills)
        return sorted({each.value for each in written if each.op == "number" and isinstance(each.value, int | float)})

    @cached_property
    def has_infinity(self) -> bool:
        return any(map(math.isinf, self.literals))

    @cached_property
    def pinned(self) -> dict[str, int]:
        """The whole numbers that a condition such as `s == 1` leaves no choice in."""
        pairs = (each.operands for each in self.assumptions if each.op == "==")
        named = ((left.name, right.value) for left, right in pairs if left.op == "symbol" and right.op == "number")
        return {name: value for name, value in named if isinstance(value, int) and name not in self.reals}

    @cached_property
    def residues(self) -> dict[str, tuple[int, int]]:
        """The modulus and the remainder, from conditions such as `s % 2 == 0`."""
        found: dict[str, tuple[int, int]] = {}
        for each in self.assumptions:
            match each:
                case Term("==", (Term("%", (Term("symbol", name=name), Term(value=int(by)))), Term(value=int(left)))):
                    found[name] = by, left
                case _:
                    pass
        return found

    def applies(self, values: Values) -> bool:
        return all(each.evaluate(values) for each in self.assumptions)


def without(law: Law, *dropped: Condition) -> Law:
    return replace(law, conditions=[each for each in law.conditions if each not in dropped])


def valid(row: rows.Row) -> list[Condition]:
    divisors = dict.fromkeys(each.operands[1] for each in terms_in(row) if each.op in _DIVISIONS)
    defined = (
        Condition("nothing is divided by zero", ~each.equals(0), "it divides by zero", "", True) for each in divisors
    )
    x = data_of(row)
    counts = [x.size, x.batch, x.channels]
    counts += [count for op in rows.ops_of(row) if isinstance(op, rows.Conv) for count in _counts(op.w)]
    filled = Condition("nothing is empty", all_of(*(count >= 1 for count in counts)), "a tensor is empty", "", True)
    return [*defined, filled, *rows.validity(row)]


def _counts(w: rows.Taps) -> list[Term]:
    if isinstance(w, rows.Weights):
        return [w.kernel, w.inputs, w.outputs]
    match w:
        case rows.Dilated(inner, step) | rows.Phases(inner, step):
            return [*_counts(inner), step]
        case rows.Extended(inner, zeros):
            return [*_counts(inner), zeros + 1]
        case _:
            return _counts(w.w)


def same_shape(left: rows.Row, right: rows.Row) -> list[Term]:
    return [left.size.equals(right.size), left.batch.equals(right.batch), left.channels.equals(right.channels)]


def steps_of(op: rows.Op) -> list[Term | int]:
    """What indices are multiplied by. With these fixed, every question is linear."""
    match op:
        case rows.Windowed():
            return [op.window.stride, op.window.dilation]
        case rows.Slice():
            return [op.step]
        case rows.Spread():
            return [op.stride]
        case rows.SpaceToBatch() | rows.SpaceToDepth():
            return [op.block]
        case _:
            return []


def data_of(row: rows.Row) -> rows.Data:
    return data_of(row.x) if isinstance(row, rows.Op) else row


def names_in(amount: Term | float) -> list[str]:
    """Of the symbols that have no value yet."""
    return list(dict.fromkeys(each.name for each in term(amount).walk() if each.op == "symbol" and each.value is None))


def fingerprint(law: Law) -> str:
    """Changes with either side or any condition's formula."""
    text = repr((law.before, law.after, [condition.holds for condition in law.conditions]))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _conjuncts(terms: Iterator[Term]) -> list[Term]:
    def split(each: Term) -> list[Term]:
        return [part for operand in each.operands for part in split(operand)] if each.op == "and" else [each]

    return list(dict.fromkeys(part for each in terms for part in split(each)))

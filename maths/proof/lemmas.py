"""Hints that turn a question about products of unknowns into a linear one.

All are one fact: multiples of a positive b lie b apart. So `b·u + r < b·n` with 0 ≤ r < b gives u < n, and the quotient
of a sum is the sum of the quotients, plus 0 or 1. Each hint is true whatever it is applied to, so a badly chosen one
can only lose a proof.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .smt import Expr, z3

_COMPARISONS = (z3.Z3_OP_LE, z3.Z3_OP_GE, z3.Z3_OP_LT, z3.Z3_OP_GT, z3.Z3_OP_EQ)


class Division(NamedTuple):
    """dividend = divisor·quotient + remainder"""

    dividend: Expr
    divisor: Expr
    quotient: Expr
    remainder: Expr


def expanded(formula: Expr) -> Expr:
    """With its products multiplied out, so that equal monomials are one unknown to a linear solver."""
    return z3.simplify(formula, som=True, sort_sums=True)


def multiples(dividend: Expr, divisor: Expr) -> tuple[Expr, Expr]:
    """`whole` and `rest`, such that the dividend is whole·divisor + rest."""
    total, needed = expanded(dividend), _factors(divisor)
    whole = rest = z3.IntVal(0, dividend.ctx)
    for summand in total.children() if z3.is_add(total) else [total]:
        factors = _factors(summand)
        for factor in needed:
            if (place := next((n for n, each in enumerate(factors) if each.eq(factor)), None)) is None:
                rest += summand
                break
            del factors[place]
        else:
            whole += math.prod(factors)
    return expanded(whole), expanded(rest)


def hints(formula: Expr, divisions: Sequence[Division], steps: Sequence[Expr]) -> list[Expr]:
    """For each multiple of a step that is compared or chosen between, and for quotients by the same divisor."""
    parts = [*_parts(formula)]
    compared = [part.arg(0) - part.arg(1) for part in parts if _is_comparison(part)]
    counts = [(step, multiples(difference, step)[0]) for difference in compared for step in steps]
    counts += [*_between_branches(parts, steps)]
    counts += _between_quotients(divisions)
    once = {(step.get_id(), count.get_id()): (step, count) for step, count in counts if not z3.is_int_value(count)}
    return [expanded(_apart(step, count)) for step, count in once.values()]


def _apart(step: Expr, count: Expr) -> Expr:
    product = step * count
    bounds = [z3.Implies(count >= n, product >= n * step) for n in (-1, 0, 1, 2)]
    bounds += [z3.Implies(count <= n, product <= n * step) for n in (-2, -1, 0, 1)]
    return z3.Implies(step > 0, z3.And(bounds))


def _between_quotients(divisions: Sequence[Division]) -> Iterator[tuple[Expr, Expr]]:
    for first, second in itertools.combinations(divisions, 2):
        if first.divisor.eq(second.divisor):
            yield first.divisor, expanded(first.quotient - second.quotient)
            yield first.divisor, expanded(first.quotient + second.quotient)
            for total in divisions:
                is_third = total is not first and total is not second and total.divisor.eq(first.divisor)
                if is_third and z3.is_int_value(expanded(first.dividend + second.dividend - total.dividend)):
                    yield first.divisor, expanded(first.quotient + second.quotient - total.quotient)


def _between_branches(parts: Sequence[Expr], steps: Sequence[Expr]) -> Iterator[tuple[Expr, Expr]]:
    """s·min(a, b) is s·a or s·b."""
    for factors in (_factors(part) for part in parts if z3.is_mul(part)):
        for step, choice in itertools.product(steps, factors):
            if z3.is_app_of(choice, z3.Z3_OP_ITE) and any(map(step.eq, factors)):
                yield from ((step, expanded(choice - branch)) for branch in choice.children()[1:])


def _parts(formula: Expr) -> Iterator[Expr]:
    seen, waiting = set[int](), [formula]
    while waiting:
        if (part := waiting.pop()).get_id() not in seen:
            seen.add(part.get_id())
            waiting += part.children()
            yield part


def _is_comparison(part: Expr) -> bool:
    return part.decl().kind() in _COMPARISONS and z3.is_int(part.arg(0))


def _factors(product: Expr) -> list[Expr]:
    return [each for child in product.children() for each in _factors(child)] if z3.is_mul(product) else [product]

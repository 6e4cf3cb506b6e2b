"""Sizes as algebra: the normal form of an expression, in which equal sizes are one object.

A `Size` is a polynomial with whole coefficients over three kinds of atom: a variable, a rounded-down quotient, and a
max or min. Python's operators keep it normal, and give a plain `int` as soon as the variables cancel:

    ⌊(⌊(H + 1)/2⌋ + 1)/2⌋  is  ⌈H/4⌉          ⌊(2·H + 1)/2⌋ − H  is  0

Unequal forms mean "not known to be equal". `constant_value` looks further.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any, TypeVar
from weakref import WeakValueDictionary

MOST_CASES = 4096
"""Remainders that `constant_value` goes through."""

_T = TypeVar("_T")
_ages = itertools.count()
_living: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()


def _interned(kind: Callable[..., _T], *fields: Hashable) -> _T:
    return _living.get(key := (kind, *fields)) or _living.setdefault(key, kind(*fields))


@dataclass(frozen=True, eq=False)
class _Aged:
    age: int = field(default_factory=_ages.__next__, init=False, repr=False)
    """Orders the atoms of a product. An atom is younger than those inside it."""


@dataclass(frozen=True, eq=False)
class Variable(_Aged):
    """Equal origins mean equal sizes. The label is for people and proves nothing, since exporters reuse names."""

    origin: Hashable
    label: str
    least: int


@dataclass(frozen=True, eq=False)
class Quotient(_Aged):
    """Rounded down."""

    dividend: Dim
    divisor: Dim


@dataclass(frozen=True, eq=False)
class Extremum(_Aged):
    """A max or a min."""

    is_max: bool
    among: frozenset[Dim]


Atom = Variable | Quotient | Extremum
Product = tuple[Atom, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Size:
    """A size that is only known at run time. Make one with `variable`, and others from it with operators."""

    terms: frozenset[tuple[Product, int]]
    """Each product with its coefficient. The constant is that of the empty product."""

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        atoms = sorted({atom for product, _ in self.terms for atom in product}, key=_age)
        return tuple(dict.fromkeys(each for atom in atoms for each in _variables_in(atom)))

    @cached_property
    def is_known(self) -> bool:
        """False for `UNKNOWN` and for any variable with no origin: nothing can be computed from those."""
        return all(each.origin is not None for each in self.variables)

    @cached_property
    def length(self) -> int:
        """Its atoms as it is written out, and one more for each 8 bits of its coefficients."""
        inner = (size.length for atom in self.atoms if not isinstance(atom, Variable) for size in _inside(atom))
        return len(self.atoms) + sum(inner) + sum(n.bit_length() // 8 for _, n in self.terms)

    @cached_property
    def atoms(self) -> tuple[Atom, ...]:
        """The factors of its terms."""
        return tuple(atom for product, _ in self.terms for atom in product)

    @cached_property
    def offset(self) -> int:
        return dict(self.terms).get((), 0)

    @cached_property
    def origin(self) -> Hashable:
        """That of its variable, if it is one plus a constant. Else None."""
        return self.variables[0].origin if self._is_shifted_variable else None

    @property
    def label(self) -> str:
        return self.variables[0].label if self._is_shifted_variable else "?"

    @property
    def _is_shifted_variable(self) -> bool:
        return [term for term in self.terms if term[0]] == [(self.variables[:1], 1)]

    @cached_property
    def bounds(self) -> tuple[float, float]:
        from .bounds import bounds_of

        return bounds_of(self)

    def at(self, values: Mapping[Hashable, Dim]) -> Dim:
        """With numbers, or other sizes, put in for the origins that have one."""
        if self.origin is not None:
            return values[self.origin] + self.offset if self.origin in values else self
        if not any(each.origin in values for each in self.variables):
            return self
        return sum(math.prod((_atom_at(atom, values) for atom in product), start=n) for product, n in self.terms)

    def __add__(self, other: Dim) -> Dim:
        if other == 0:
            return self
        return _polynomial([*self.terms, *terms_of(other)]) if _known(self, other) else UNKNOWN

    def __mul__(self, other: Dim) -> Dim:
        if other in (0, 1):
            return self if other else 0
        if not _known(self, other):
            return UNKNOWN
        pairs = itertools.product(self.terms, terms_of(other))
        return _polynomial((tuple(sorted(left + right, key=_age)), m * n) for (left, m), (right, n) in pairs)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Dim:
        return self * -1

    def __sub__(self, other: Dim) -> Dim:
        return self + -other

    def __rsub__(self, other: int) -> Dim:
        return -self + other

    def __floordiv__(self, divisor: Dim) -> Dim:
        return self if divisor == 1 else _quotient(self, divisor)

    def __rfloordiv__(self, dividend: int) -> Dim:
        return _quotient(dividend, self)

    def __mod__(self, divisor: Dim) -> Dim:
        return 0 if divisor == 1 else self - divisor * (self // divisor)

    def __rmod__(self, dividend: int) -> Dim:
        return dividend - self * (dividend // self)

    def __str__(self) -> str:
        from .size_text import size_text

        return size_text(self)

    __repr__ = __str__


Dim = int | Size


def variable(origin: Hashable, label: str = "?", least: int = 0) -> Size:
    return size_of(_interned(Variable, origin, label, least))


def size_of(atom: Atom) -> Size:
    return _interned(Size, frozenset({((atom,), 1)}))


UNKNOWN = variable(None)


def terms_of(dim: Dim) -> frozenset[tuple[Product, int]]:
    return dim.terms if isinstance(dim, Size) else frozenset({((), operator.index(dim))})


def bounds(dim: Dim) -> tuple[float, float]:
    """It is never outside these, though it may not reach them."""
    return dim.bounds if isinstance(dim, Size) else (dim, dim)


def at_most(left: Dim, right: Dim) -> bool | None:
    """None where it depends on the sizes, or cannot be shown."""
    low, high = bounds(slack := right - left)
    return None if not _known(slack) else True if low >= 0 else False if high < 0 else None


def maximum(*dims: Dim) -> Dim:
    return _extremum(True, dims)


def minimum(*dims: Dim) -> Dim:
    return _extremum(False, dims)


def constant_value(dim: Dim, cases: int = MOST_CASES) -> int | None:
    """The one value that it has at all sizes, if that can be shown.

    With H = P·h + r, for each remainder r of the period P, every quotient comes out whole. So this is no sampling:
    h is still a variable, and has to cancel.
    """
    if not isinstance(dim, Size):
        return dim
    cycle, split = max(((period(dim, each), each) for each in dim.variables), key=operator.itemgetter(0))
    if not dim.is_known or not 1 < cycle <= cases:
        return None
    turns = cycle * variable(split.origin, split.label)
    values = (constant_value(dim.at({split.origin: turns + split.least + r}), cases // cycle) for r in range(cycle))
    first = next(values)
    return first if first is not None and all(value == first for value in values) else None


def atoms_in(dim: Dim) -> Iterator[Atom]:
    """With those inside others."""
    for atom in dim.atoms if isinstance(dim, Size) else ():
        yield atom
        if not isinstance(atom, Variable):
            yield from (inner for size in _inside(atom) for inner in atoms_in(size))


def _age(atom: Atom) -> int:
    return atom.age


def _known(*dims: Dim) -> bool:
    return all(dim.is_known for dim in dims if isinstance(dim, Size))


def _inside(atom: Quotient | Extremum) -> list[Size]:
    dims = atom.among if isinstance(atom, Extremum) else (atom.dividend, atom.divisor)
    return [dim for dim in dims if isinstance(dim, Size)]


def _variables_in(atom: Atom) -> list[Variable]:
    return [atom] if isinstance(atom, Variable) else [each for size in _inside(atom) for each in size.variables]


def period(size: Size, of: Variable) -> int:
    """A step of the variable after which every rounding in the size repeats."""
    periods = [1]
    for atom in (atom for product, _ in size.terms for atom in product):
        if not isinstance(atom, Variable) and of in _variables_in(atom):
            divisor = atom.divisor if isinstance(atom, Quotient) and isinstance(atom.divisor, int) else 1
            periods += [divisor * period(inner, of) for inner in _inside(atom)]
    return math.lcm(*periods)


def _atom_at(atom: Atom, values: Mapping[Hashable, Dim]) -> Dim:
    def at(dim: Dim) -> Dim:
        return dim.at(values) if isinstance(dim, Size) else dim

    if isinstance(atom, Variable):
        return values[atom.origin] if atom.origin in values else size_of(atom)
    if isinstance(atom, Quotient):
        return at(atom.dividend) // at(atom.divisor)
    return _extremum(atom.is_max, [at(dim) for dim in atom.among])


def _polynomial(terms: Iterable[tuple[Product, int]]) -> Dim:
    summed: dict[Product, int] = {}
    for product, coefficient in terms:
        summed[product] = summed.get(product, 0) + coefficient
    kept = frozenset(term for term in summed.items() if term[1])
    return _interned(Size, kept) if any(product for product, _ in kept) else summed.get((), 0)


def _quotient(dividend: Dim, divisor: Dim) -> Dim:
    if not _known(dividend, divisor):
        return UNKNOWN
    if isinstance(divisor, Size):
        exact = _exact_quotient(dividend, divisor)
        return size_of(_interned(Quotient, dividend, divisor)) if exact is None else exact
    if divisor < 0:
        return -dividend // -divisor
    terms = terms_of(dividend)
    if all(n < 0 for product, n in terms if product):
        return -((divisor - 1 - dividend) // divisor)
    whole = _polynomial((product, n // divisor) for product, n in terms)
    return whole + _proper_quotient(dividend - divisor * whole, divisor)


def _proper_quotient(dividend: Dim, divisor: int) -> Dim:
    """Of a dividend whose coefficients are all below the divisor."""
    if not isinstance(dividend, Size):
        return 0
    if (common := math.gcd(divisor, *(n for product, n in dividend.terms if product))) > 1:
        return _polynomial((product, n // common) for product, n in dividend.terms) // (divisor // common)
    alone = [product[0] for product, n in dividend.terms if n == 1 and len(product) == 1]
    for inner in sorted(alone, key=_age):
        if isinstance(inner, Quotient) and isinstance(inner.divisor, int):  # ⌊(⌊a/b⌋ + c)/d⌋ = ⌊(a + b·c)/(b·d)⌋
            return (inner.dividend + inner.divisor * (dividend - size_of(inner))) // (inner.divisor * divisor)
    low, high = dividend.bounds
    if math.isfinite(high - low) and low // divisor == high // divisor:
        return int(low) // divisor
    return size_of(_interned(Quotient, dividend, divisor))


def _exact_quotient(dividend: Dim, divisor: Size) -> Dim | None:
    """Long division, or None if it leaves a remainder."""

    def leading(dim: Dim) -> tuple[Product, int]:
        return max(terms_of(dim), key=lambda term: [atom.age for atom in reversed(term[0])])

    quotient: Dim = 0
    factors, coefficient = leading(divisor)
    while dividend != 0:
        product, n = leading(dividend)
        if n % coefficient or Counter(factors) - Counter(product):
            return None
        step = _polynomial([(tuple((Counter(product) - Counter(factors)).elements()), n // coefficient)])
        quotient, dividend = quotient + step, dividend - step * divisor
    return quotient


def _extremum(is_max: bool, dims: Iterable[Dim]) -> Dim:
    def members(dim: Dim) -> Iterable[Dim]:
        match list(terms_of(dim)):
            case [((Extremum() as inner,), 1)] if inner.is_max == is_max:
                return inner.among
            case _:
                return [dim]

    def beats(winner: Dim, loser: Dim) -> bool | None:
        return at_most(loser, winner) if is_max else at_most(winner, loser)

    def including(kept: list[Dim], dim: Dim) -> list[Dim]:
        if any(beats(other, dim) for other in kept):
            return kept
        return [*(other for other in kept if not beats(dim, other)), dim]

    if not _known(*(dims := list(dims))):
        return UNKNOWN
    kept = reduce(including, (member for dim in dims for member in members(dim)), list[Dim]())
    return kept[0] if len(kept) == 1 else size_of(_interned(Extremum, is_max, frozenset(kept)))

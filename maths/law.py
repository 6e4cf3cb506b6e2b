"""A window rewrite on one axis: two sides, and the conditions under which they are equal.

A law is data. The pass puts a model's numbers into it, the prover unknowns, and a quiz random draws, so there is no
second copy to drift.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property

from .condition import Condition
from .rows import Conv, Data, Op, Pad, Row, Slice, Taps, Weights, Windowed, ops_of
from .term import Term, term
from .window import Window


@dataclass(frozen=True, eq=False)
class Law:
    """It claims that wherever `before` is valid and the conditions hold, `after` is valid and equal to it."""

    name: str
    before: Row
    after: Row
    conditions: Sequence[Condition] = ()
    shown: Conv | None = None
    """The new conv as it is best explained, if that is not how `after` spells it: with pads that may be negative."""

    @cached_property
    def old(self) -> Windowed | None:
        """The last conv or pool of `before`."""
        return next((op for op in reversed([*ops_of(self.before)]) if isinstance(op, Windowed)), None)

    @cached_property
    def spelled(self) -> Windowed | None:
        """The first conv or pool of `after`."""
        return next((op for op in ops_of(self.after) if isinstance(op, Windowed)), None)

    @cached_property
    def new(self) -> Windowed | None:
        """The same, as it is explained."""
        return self.shown or self.spelled

    @cached_property
    def old_pads(self) -> tuple[Term, Term]:
        """What the Pad of `before` adds."""
        return _margins(self.before, Pad)

    @cached_property
    def pads(self) -> tuple[Term, Term]:
        """What the Pad of `after` adds."""
        return _margins(self.after, Pad)

    @cached_property
    def crops(self) -> tuple[Term, Term]:
        """What the Slice of `after` removes."""
        return _margins(self.after, Slice)

    @cached_property
    def steps(self) -> list[Term]:
        """The named terms that lead from the old symbols to `after`, each behind those that it uses."""
        return _once(each for each in terms_in(self.after) if each.op == "named" and each.what)

    @cached_property
    def symbols(self) -> list[Term]:
        stated = [each for condition in self.conditions for each in condition.holds.walk()]
        return _once(each for each in (*terms_in(self.before), *terms_in(self.after), *stated) if each.op == "symbol")


def terms_in(part: Row | Taps | Window[Term] | Term | object) -> Iterator[Term]:
    """All that is written in it, in the order of its fields."""
    if isinstance(part, Term):
        yield from part.walk()
    elif isinstance(part, Data | Op | Window | Weights | Taps):
        for each in fields(part):  # pyright: ignore[reportUnknownArgumentType]
            yield from terms_in(getattr(part, each.name))  # pyright: ignore[reportUnknownArgumentType]


def _margins(side: Row, kind: type[Pad | Slice]) -> tuple[Term, Term]:
    op = next((op for op in ops_of(side) if isinstance(op, kind)), kind(side))
    return term(op.begin), term(op.end)


def _once(terms: Iterator[Term]) -> list[Term]:
    return list(dict.fromkeys(terms))

"""A law applied to a conv, axis by axis: its conditions become the site's, and its steps the preview's."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, cast

from ...graph.analysis.geometry import ANY_SIZE
from ...graph.analysis.sizes import Dim
from ...graph.analysis.tracked_graph import TrackedGraph
from ...graph.views.conv import Conv
from ...maths.condition import Condition
from ...maths.law import Law
from ...maths.rows import validity
from ...maths.symbols import i, q0, q1, values_of
from ...maths.term import Term, Value
from ...maths.window import Window
from . import notes
from .maths import law_notes
from .site import Site, Unmet

Columns = Mapping[Any, Any]
"""For a symbol, one value or a list with one for each axis. For a pair of symbols, a list of pairs."""

Axis = tuple[tuple[str, Value], ...]
"""The value behind each symbol. A model has few different ones, so what follows from them is remembered."""


class Axes(NamedTuple):
    """What a law makes of each axis of one conv."""

    law: Law
    values: tuple[Axis, ...]

    @property
    def windows(self) -> list[Window]:
        """Of the new conv."""
        return [_window_at(self.law, axis) for axis in self.values]

    @property
    def pads(self) -> list[tuple[int, int]]:
        """What the new Pad adds."""
        return self._pairs(*self.law.pads)

    @property
    def crops(self) -> list[tuple[int, int]]:
        """What the new Slice removes."""
        return self._pairs(*self.law.crops)

    def numbers(self, term: Term) -> list[int]:
        return [int(term.at(dict(axis))) for axis in self.values]

    def _pairs(self, begin: Term, end: Term) -> list[tuple[int, int]]:
        return list(zip(self.numbers(begin), self.numbers(end), strict=True))


def per_axis(
    site: Site,
    law: Law,
    conv: Conv,
    columns: Columns | None = None,
    *,
    sizes: Callable[[TrackedGraph], Sequence[Dim]] | None = None,
    found: Mapping[Condition, str] | None = None,
    forcible: bool = True,
    suffix: str = "",
) -> Axes:
    """The conv gives k, s, d, q and a, and `columns` the law's other symbols.

    `sizes` reads those of the law's x, where that is not the conv's input. `found` words a condition better than its
    numbers would, or is "" for one that a failed condition has made moot. `suffix` tells several convs apart.
    """

    def values_in(graph: TrackedGraph) -> tuple[Axis, ...]:
        return axis_values(conv, sizes(graph) if sizes else conv.sizes_in(graph), columns or {})

    values, names = values_in(site), tuple([axis + suffix for axis in conv.axes])
    if law not in site.laws:
        site.laws.append(law)
    for name, axis in zip(names, values_in(site.shown) if site.has_shown_sizes else values, strict=True):
        site.notes += law_notes(law, name, axis)
    for condition, stated in _judged(law, names, values, tuple(found.items()) if found else ()):
        if stated.found:
            _state(site, stated)
        if not stated.holds and (condition.to_spell or not forcible):
            raise Unmet
    return Axes(law, values)


def axis_values(conv: Conv, sizes: Sequence[Dim], columns: Columns) -> tuple[Axis, ...]:
    windows = conv.written if (q0, q1) in columns else conv.windows
    axes = [{**values_of(window), i.name: known_or_any(size)} for window, size in zip(windows, sizes, strict=True)]
    for symbols, column in columns.items():
        cells = cast("Sequence[Any]", column if isinstance(column, list | tuple) else [column] * len(axes))
        for index, values in enumerate(axes):
            if isinstance(symbols, Term):
                values[symbols.name] = cells[index]
            else:
                values[symbols[0].name], values[symbols[1].name] = cells[index]
    return tuple([tuple(values.items()) for values in axes])


def known_or_any(size: Dim) -> Dim:
    return size if isinstance(size, int) or size.is_known else ANY_SIZE


def _state(site: Site, stated: notes.Condition) -> None:
    """A law that serves several convs lists each condition once, as it fails if it ever does."""
    for place, earlier in enumerate(site.conditions):
        if earlier.source is stated.source:
            if earlier.holds and not stated.holds:
                site.conditions[place] = stated
            return
    site.conditions.append(stated)


@lru_cache(maxsize=4096)
def _window_at(law: Law, axis: Axis) -> Window:
    assert law.spelled, "the law has no conv on its new side"
    return law.spelled.window.at(dict(axis))


@lru_cache(maxsize=4096)
def _judged(
    law: Law, names: tuple[str, ...], values: tuple[Axis, ...], found: tuple[tuple[Condition, str], ...]
) -> list[tuple[Condition, notes.Condition]]:
    axes = {name: dict(axis) for name, axis in zip(names, values, strict=True)}
    judged = [(condition, judge(condition, axes)) for condition in law.conditions]
    if not all(stated.holds for _, stated in judged):
        # The law vouches for its new side only under its conditions, and this one may be forced.
        broken = (c for c in validity(law.after) if any(c.holds.evaluate(axis) is False for axis in axes.values()))
        judged += [(condition, judge(condition, axes)) for condition in broken]
    wordings = dict(found)
    return [(each, stated._replace(found=wordings.get(each, stated.found))) for each, stated in judged]


def judge(condition: Condition, axes: Mapping[str, Mapping[str, Value]]) -> notes.Condition:
    truths = {name: _truth(condition.holds, axis) for name, axis in axes.items()}
    failing = next((name for name, truth in truths.items() if not truth), None)
    if failing is None:
        found = _numbers(condition.holds, [*axes.values()])
    elif truths[failing] is None:
        found = f"{condition.otherwise} at some sizes, on {failing}"
    else:
        found = f"{condition.otherwise}: {_numbers(condition.holds, [axes[failing]])} on {failing}"
    return notes.Condition(condition.claim, failing is None, found, condition.why, source=condition)


def _truth(claim: Term, axis: Mapping[str, Value]) -> Value | None:
    """A long formula for the size can hide what plainly holds for any size."""
    truth = claim.evaluate(axis)
    return (claim.evaluate({**axis, i.name: ANY_SIZE}) or None) if truth is None else truth


def _numbers(condition: Term, axes: Sequence[Mapping[str, Value]]) -> str:
    """Such as `s = 1, p₀ = 1×2`."""
    columns = {each.name: [each.at(axis).result or "?" for axis in axes] for each in _letters(condition)}
    return ", ".join(f"{name} = {'×'.join(c if len({*c}) > 1 else c[:1])}" for name, c in columns.items())


def _letters(term: Term) -> Iterator[Term]:
    if term.name:
        yield term
    else:
        yield from (letter for operand in term.operands for letter in _letters(operand))

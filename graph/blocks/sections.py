"""Choosing what one picture shows: a dozen boxes or so, with few wires between them."""

import itertools
import math
from collections.abc import Sequence

from .kinds import core_of, has_a_name
from .units import Unit, joined

MOST_UNITS = 120
"""More are first bundled evenly, since the search takes the square of their number."""
SHARE = 60
"""What it costs, in wires, to hide the whole model in one section. A tenth of it costs a hundredth of that."""
LANDMARK = 4
"""What it costs to hide a stack or a scope that is a fair part of the model."""
TRIFLE = 1.5
"""What it costs to spend a box on nodes that hold no layer."""
FEW = 4
"""Nodes."""


def shown_parts(unit: Unit, most: int, price: float = 0) -> list[Unit]:
    """At most `most` units that make up `unit`. The higher the `price` of a box, the fewer."""
    if unit.is_stack:
        return _bundled(unit.parts, most, are_copies=True)
    parts = _bundled(_unwrapped(unit), MOST_UNITS)
    reserved = sum(most * _weight(part) / _weight(unit) for part in parts if _is_wrapper(part, unit))
    sections = _sections(parts, most - min(round(reserved), most // 3), price)
    wrappers = sorted((part for part in sections if _is_wrapper(part, unit)), key=_weight)
    for rank, wrapper in enumerate(wrappers):
        share = _weight(wrapper) / sum(map(_weight, wrappers[rank:]))
        if room := math.ceil((most - len(sections)) * share - 0.2):
            at = sections.index(wrapper)
            sections[at : at + 1] = shown_parts(wrapper, 1 + room, price=1)
    return sections


def _unwrapped(unit: Unit) -> list[Unit]:
    """A part that is nearly all of it would only be one more box to open."""
    parts: list[Unit] = []
    for part in unit.parts:
        is_nearly_all = _is_wrapper(part, unit) and _weight(part) > 0.9 * _weight(unit)
        parts += _unwrapped(part) if is_nearly_all else [part]
    return parts


def _is_wrapper(part: Unit, whole: Unit) -> bool:
    """Such as a scope `backbone`: a large part, which says less than its own parts do."""
    says_enough = has_a_name(part) or part.layers < 8
    return not says_enough and 12 * _weight(part) > _weight(whole)


def _weight(unit: Unit) -> float:
    return unit.layers + unit.size / 20


def _bundled(units: Sequence[Unit], most: int, are_copies: bool = False) -> list[Unit]:
    """Copies go by tens, hundreds and so on."""
    if len(units) <= most:
        return list(units)
    length = 10 ** math.ceil(math.log10(len(units) / most)) if are_copies else math.ceil(len(units) / most)
    bundles = [joined(units[start : start + length]) for start in range(0, len(units), length)]
    for bundle in bundles:
        bundle.is_stack |= are_copies and bundle is not units[-1]
    return bundles


def _sections(units: list[Unit], most: int, price: float) -> list[Unit]:
    """The cheapest way to cut the list, at the lowest price for a box that leaves few enough."""
    if len(units) <= 2:
        return units
    costs = _costs(units)
    while True:
        best: list[tuple[float, list[int]]] = [(0, [0])]
        for stop, row in enumerate(costs, 1):
            total, start = min((best[start][0] + cost + price, start) for start, cost in row.items())
            best.append((total, [*best[start][1], stop]))
        if len(cuts := best[-1][1]) - 1 <= most:
            return [joined(units[start:stop]) for start, stop in itertools.pairwise(cuts)]
        price = 1.2 * price + 0.2


def _costs(units: list[Unit]) -> list[dict[int, float]]:
    """For each last unit and each first: the wires that enter that section, and what it hides."""
    total = sum(map(_weight, units))
    rows: list[dict[int, float]] = []
    shares, prominences = [_weight(unit) / total for unit in units], [_prominence(unit, total) for unit in units]
    for stop in range(1, len(units) + 1):
        row: dict[int, float] = {}
        needed: set[str] = set()
        read: dict[str, int] = {}
        share, landmarks, leaving = 0.0, 0.0, 0
        layered: list[Unit] = []
        projections = 0
        for start in reversed(range(stop == len(units), stop)):
            unit = units[start]
            for name, readers in unit.writes.items():
                leaving += read.get(name, 0) < readers
                needed.discard(name)
            needed.update(unit.feeds)
            for name, readers in unit.reads.items():
                read[name] = read.get(name, 0) + readers
            share += shares[start]
            landmarks += prominences[start]
            if unit.word.rstrip("/") in ("p", "m") and not unit.resizes:
                projections += 1
            elif unit.layers or (unit.is_scope and unit.size > FEW):
                layered.append(unit)
            if start == stop - 1:
                hidden = 0
            elif len(layered) == 1:  # it keeps its name, so only what is around it is hidden
                hidden = SHARE * (share - _weight(layered[0]) / total) ** 2 + TRIFLE / 2 + 0.7 * projections
            elif len(layered) == 2 and start and _opens_a_stage(unit, layered[0]):
                hidden = 0.3 + 0.7 * projections
            else:
                hidden = SHARE * share**2 + landmarks
            hidden += 0 if layered or projections else TRIFLE
            row[start] = (max(len(needed), 1) + max(leaving, 1)) / 2 + hidden
        rows.append(row)
    return rows


def _opens_a_stage(first: Unit, rest: Unit) -> bool:
    return first.resizes and first.layers == 1 and rest.layers > 2 and not (rest.resizes or core_of(rest).is_stack)


def _prominence(unit: Unit, total: float) -> float:
    if unit.layers < 2 and not unit.is_scope and not unit.is_stack:
        return 0
    is_named = unit.is_scope or has_a_name(unit)
    return LANDMARK * min(10 * _weight(unit) / total, 1) * (1 if is_named else 0.25)

"""The small blocks: a layer with what trails it, a fork with its join, and chains that have a name."""

import re
from collections import Counter
from collections.abc import Sequence

from ..ir import ops
from .kinds import known_kind
from .repeats import stacked
from .units import Unit, feeds_only, joined

LONGEST_LAYER = 40
"""Nodes."""
LONGEST_REGION = 200
"""Units, besides a few for each branch of the join."""

# One letter a unit: `l` is a pointwise conv with no activation, and the capitals are those of _LETTERS.
_PYRAMID = r"([pl]S?){1,2}(u([pl]S?){0,2}\+(c(?!S))?){2,}((cS?u?)+\|)?"
_CHAINS = re.compile(rf"pdS?l|dS?[pl](?!dS?l)|dS?l|AA?[FR]|p?Yp|lP|[pl]?G[mpl]+s?$|(?P<pyramid>{_PYRAMID})")
_LETTERS = {
    "squeeze-and-excitation": "S",
    "attention": "A",
    "feed-forward": "F",
    "residual block": "R",
    "spatial pyramid pooling": "Y",
    "CSP block": "Y",
}


def grouped(units: Sequence[Unit]) -> list[Unit]:
    """Like a shift-reduce parser: after each unit, the top of the stack is joined with what it completes."""
    stack: list[Unit] = []
    for unit in units:
        stack.append(unit)
        if len(unit.feeds) > 1 and (length := _region(stack)):
            stack[-length:] = [joined(_folded(_opened(stack[-length:])))]
        while len(stack) > 1 and (merged := _layer(stack[-2], stack[-1])):
            stack[-2:] = [merged]
    return _folded(stack)


def _folded(units: list[Unit]) -> list[Unit]:
    return stacked(_chained(units))


def _region(stack: list[Unit]) -> int:
    """How many units at the top have one way in and, through the join, one way out. 0 if none have."""
    join = stack[-1]
    needed, read = set(join.feeds), Counter(join.reads)
    directions = {_grows(join)} if join.resizes else set[bool]()
    for length in range(2, min(len(stack), LONGEST_REGION + 4 * len(needed)) + 1):
        unit = stack[-length]
        if any(read[name] != readers for name, readers in unit.writes.items()):
            return 0
        if unit.resizes:
            directions.add(_grows(unit))
        if len(directions) > 1:  # down and up again: a U-Net says more with its skips in view
            return 0
        read.update(unit.reads)
        needed.difference_update(unit.writes)
        needed.update(unit.feeds)
        if len(needed) < 2:
            return length
    return 0


def _grows(unit: Unit) -> bool:
    return "u" in unit.word or "t" in unit.word


def _opened(units: list[Unit]) -> list[Unit]:
    """Forks that share their input, as queries, keys and values do, are not worth a level each."""
    entry = joined(units).feeds

    def is_inner_fork(unit: Unit) -> bool:
        return unit.layers > 1 and unit.feeds == entry and "a" in unit.word and not (unit.is_scope or unit.is_stack)

    return [part for unit in units for part in (unit.parts if is_inner_fork(unit) else [unit])]


def _layer(first: Unit, second: Unit) -> Unit | None:
    """A layer or a join takes in the activation and normalization behind it, and a layer the padding before it."""
    if not feeds_only(first, second):
        return None
    if first.word and not second.word and not first.is_scope and not (second.node and second.node.op == "Pad"):
        light, parts = second, [*_loose_parts(first), second]
    elif second.layers == 1 and not first.word and not second.is_scope:
        light, parts = first, [first, *_loose_parts(second)]
    else:
        return None
    return joined(parts) if light.size + sum(part.size for part in parts if not part.word) <= LONGEST_LAYER else None


def _loose_parts(unit: Unit) -> Sequence[Unit]:
    return [unit] if unit.node or unit.is_stack else unit.parts


def _chained(units: list[Unit]) -> list[Unit]:
    if len(units) < 2:
        return units
    result: list[Unit] = []
    done = 0
    for found in _CHAINS.finditer("".join(map(_letter, units))):
        chain = units[found.start() : found.end()]
        if found["pyramid"] or all(map(feeds_only, chain, chain[1:])):
            result += [*units[done : found.start()], joined(chain)]
            done = found.end()
    return result + units[done:]


def _letter(unit: Unit) -> str:
    if unit.word == "p":
        return "p" if any(node.op in ops.UNARY or node.op == "PRelu" for node in unit.nodes()) else "l"
    return unit.word if len(unit.word) == 1 and unit.word in "cdmsuGP+|" else _LETTERS.get(known_kind(unit), " ")

"""What a model needs of its run-time sizes: an upsampled branch meets its skip connection only for some."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, reduce
from typing import NamedTuple

from ...maths.size import Variable, constant_value
from ...maths.size_text import size_text
from ...maths.solving import LONGEST_CYCLE, Remainders, where_zero
from ..errors import Undecided
from ..ir import ops
from ..ir.parts import Tensor
from .facts import Facts
from .operands import Operands
from .shape_rules.rule import columns
from .shape_rules.tensors import uncommon_factors
from .sizes import Dim, Fact, Size, cell_count

_DEMANDING = ops.BROADCASTING | {"Concat", "Reshape", "SpaceToDepth"}


class Meeting(NamedTuple):
    """Two sizes that a node needs to be equal, and the values of their variable at which they are."""

    left: Dim
    right: Dim
    remainders: Remainders | None

    def __str__(self) -> str:
        equation = f"{size_text(self.left, bare=True)} = {size_text(self.right, bare=True)}"
        return f"{equation}, so {self.remainders}" if self.remainders and self.remainders.allowed else equation


def meetings(operands: Operands, result: Fact) -> list[Meeting]:
    """Those that do not hold at every size."""
    found: list[Meeting] = []
    if operands.node.op in _DEMANDING and any(fact.origins for fact in operands.facts):
        with suppress(Undecided, ValueError, LookupError):
            found += filter(None, (_meeting(*pair) for pair in dict.fromkeys(_needed_equal(operands, result))))
    return found


def input_conditions(facts: Facts) -> list[Remainders]:
    """For each run-time size that needs one, the remainders with which all of the main graph's branches meet."""
    main, found = facts.model.main, dict[Variable, set[Remainders]]()
    if not any(facts[Tensor(main, entry.name)].origins for entry in facts.model.inputs()):
        return []
    for node in main.in_file_order():
        if node.op in _DEMANDING and node.outputs:
            for _, _, remainders in meetings(facts.operands(node), facts[Tensor(main, node.outputs[0])]):
                if remainders and remainders.of.label != "?":
                    found.setdefault(remainders.of, set()).add(remainders)
    short = (each for each in found.values() if math.lcm(*(r.modulus for r in each)) <= LONGEST_CYCLE)
    return [together for each in short if (together := reduce(Remainders.__and__, each)).allowed]


def _needed_equal(operands: Operands, result: Fact) -> Iterator[tuple[Dim, Dim]]:
    node, shapes = operands.node, [fact.shape for fact in operands.facts if fact.shape is not None]
    if result.shape is None:
        return
    if node.op == "Reshape":
        had, has = map(cell_count, uncommon_factors(operands.shape(), result.shape))
        if isinstance(had, Size) and len(had.variables) == 1:
            common = math.gcd(
                *(n for _, n in had.terms), *([n for _, n in has.terms] if isinstance(has, Size) else [has])
            )
            yield had // common, has // common
    elif node.op == "SpaceToDepth":
        yield from ((a, b * node.attribute("blocksize")) for a, b in zip(shapes[0][2:], result.shape[2:], strict=True))
    elif node.op == "Concat":
        joined = node.attribute("axis", 1) % max(len(result.shape), 1)
        yield from (
            pair for s in shapes for axis, pair in enumerate(zip(s, result.shape, strict=True)) if axis != joined
        )
    else:
        # Sizes of different inputs may broadcast on purpose. Two formulas of one variable are meant to be equal.
        for column in columns(shapes):
            sizes = [size for size in column if isinstance(size, Size)]
            yield from ((sizes[0], other) for other in sizes[1:] if other.variables == sizes[0].variables)


@lru_cache(maxsize=256)
def _meeting(left: Dim, right: Dim) -> Meeting | None:
    gap = left - right
    if constant_value(gap) == 0 or str(left) == str(right) or "?" in f"{left}{right}":
        return None
    return Meeting(left, right, where_zero(gap))

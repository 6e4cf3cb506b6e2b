"""A few bytes of ConstantOfShape can ask for any amount of memory, so a constant is priced before it is computed."""

from ..errors import Undecided
from ..ir import ops
from ..ir.parts import Node, Tensor
from ..limits import MOST_COMPUTED
from .facts import Facts
from .sizes import Source

STEPS_PER_WEIGHT = 16
"""How many times over the file's own weights may be copied on the way to one constant."""

_BOUNDED = (
    ops.REGROUPING
    | ops.UNARY
    | ops.REDUCTIONS
    | {"Cast", "Compress", "NonZero", "SequenceAt", "SequenceConstruct", "Slice", "Split", "SplitToSequence", "Unique"}
)
"""Their result is never much larger than their inputs, so its shape need not be known."""


def check_affordable(facts: Facts, tensor: Tensor) -> None:
    balance, waiting, seen = MOST_COMPUTED, [tensor], {tensor}
    while waiting:
        fact, part = facts[top := waiting.pop()], facts.definition(top)
        if fact.value is not None or fact.source != Source.CONSTANT:
            continue
        if not isinstance(part, Node) or part.op == "Constant":
            balance += STEPS_PER_WEIGHT * (fact.count or 0)
            continue
        if fact.count is None and part.op not in _BOUNDED:
            raise Undecided(f"the size of {top.name} is not known")
        balance -= abs(fact.count or 0)
        waiting += (fresh := {part.scope.find(name) for name in part.inputs if name} - seen)
        seen |= fresh
    if balance < 0:
        raise Undecided(f"{tensor.name} is too large to evaluate")

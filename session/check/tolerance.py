"""What each float type can be held to."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from onnx import TensorProto

from ...graph.analysis.facts import Facts
from ...graph.ir import ops
from ...graph.ir.parts import Node, Tensor
from .trial import Tolerance

USUAL_SUM = 1024
"""Terms. The figures below cover sums up to this length."""


class Precision(NamedTuple):
    """Of a float type."""

    close: float
    """An error up to this share of its channel's largest value needs no explanation."""
    jitter: float
    """The largest r."""
    smallest: float
    """An error up to this is an underflow."""


PRECISION: dict[int, Precision] = {
    TensorProto.DOUBLE: Precision(1e-12, 1e-13, 1e-300),
    TensorProto.FLOAT: Precision(1e-5, 2e-6, 1e-36),
    TensorProto.FLOAT16: Precision(4e-3, 1.5e-3, 3e-7),
    TensorProto.BFLOAT16: Precision(3e-2, 1.2e-2, 1e-36),
}
"""From fine to coarse."""


def coarsest(*dtypes: int) -> int:
    return max((dtype for dtype in dtypes if dtype in PRECISION), key=[*PRECISION].index, default=TensorProto.DOUBLE)


def tolerance(facts: Facts, nodes: Iterable[Node]) -> Tolerance:
    dtypes: set[int] = set()
    longest = 1
    for node in nodes:
        operands = facts.operands(node).facts
        results = [facts[Tensor(node.scope, name)] for name in node.outputs if name]
        dtypes.update(fact.dtype or TensorProto.FLOAT for fact in (*operands[:1], *results))
        if node.op in ops.CONVS and (weight := operands[1].static):
            longest = max(longest, math.prod(weight[1:]))
        elif node.op in ops.POOLS | ops.REDUCTIONS and results:
            longest = max(longest, (operands[0].count or 0) // (results[0].count or 1))
    return Tolerance(coarsest(*dtypes), longest_sum=longest)

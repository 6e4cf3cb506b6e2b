"""What a set of nodes costs: to store, to compute, and in memory traffic."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import onnx

from ..errors import Undecided
from ..ir.parts import Entry, Node, Part, Tensor
from .facts import Facts, stored
from .macs import macs_of
from .sizes import Fact, Source, numpy_type


class Cost(NamedTuple):
    nodes: int
    """Those that compute on data."""
    helpers: int
    """The other nodes: they compute only constants and sizes."""
    weights: int
    macs: int | None
    """Multiply-accumulates. None where a size is not known."""
    activation_bytes: int | None
    """The size of every tensor that the nodes write on each run."""

    @staticmethod
    def of(parts: Iterable[Part], facts: Facts) -> "Cost":
        parts = list(parts)
        nodes = [part for part in parts if isinstance(part, Node)]
        results = {node: [facts[Tensor(node.scope, name)] for name in node.outputs if name] for node in nodes}
        live = {node: outputs for node, outputs in results.items() if outputs and outputs[0].source == Source.DATA}
        macs = _total(macs_of(node, facts) for node in live)
        written = _total(_bytes(fact) for outputs in live.values() for fact in outputs)
        return Cost(len(live), len(nodes) - len(live), count_weights(parts, facts), macs, written)


def weights_of(facts: Facts) -> int:
    """Of the whole model."""
    parts = (part for scope in facts.model.scopes() for part in (*scope.nodes, *scope.entries("initializer")))
    return count_weights(parts, facts)


def count_weights(parts: Iterable[Part], facts: Facts) -> int:
    """The cells of stored constants. Those in int64 are settings, such as shapes and axes, and do not count."""
    return sum(cells for dtype, cells in (_stored(part, facts) for part in parts) if dtype != onnx.TensorProto.INT64)


def _stored(part: Part, facts: Facts) -> tuple[int, int]:
    if isinstance(part, Node) and part.op == "ConstantOfShape":
        fact = facts[Tensor(part.scope, part.outputs[0])]
        return fact.dtype, (fact.count or 0) if fact.source == Source.CONSTANT else 0
    is_weight = part.field == "initializer" if isinstance(part, Entry) else part.op == "Constant"
    if not is_weight:
        return 0, 0
    try:
        tensor = stored(part)
    except Undecided:
        return 0, 0
    return tensor.data_type, math.prod(tensor.dims)


def _bytes(fact: Fact) -> int | None:
    return fact.count * numpy_type(fact.dtype).itemsize if fact.count is not None and fact.dtype else None


def _total(amounts: Iterable[int | None]) -> int | None:
    known = list(amounts)
    return None if None in known else sum(filter(None, known))

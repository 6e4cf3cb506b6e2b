"""What a set of nodes costs: to store, to compute, and in memory traffic."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import onnx

from ..errors import Undecided
from ..ir.edit import Edit
from ..ir.parts import Entry, Node, Part, Tensor
from .facts import Facts, stored
from .macs import macs_of
from .sizes import Fact, Source, numpy_type

_SETTINGS = onnx.TensorProto.INT64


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


class WeightCount:
    """Of the whole model. Tell it of each edit with `follow`; what that brings is counted when `total` is next read."""

    def __init__(self, facts: Facts) -> None:
        self._facts, self._stored = facts, 0
        self._counted: dict[Part, int] = {}
        self._uncounted: set[Part] = {part for scope in facts.model.scopes() for part in scope.parts()}
        self._filled: set[Part] = set()
        """The nodes that are weights only while their sizes are constant, which an edit elsewhere may change."""

    def follow(self, edit: Edit) -> None:
        self._stored -= sum(map(self._counted.pop, self._counted.keys() & edit.removed))
        for parts in (self._uncounted, self._filled):
            parts.difference_update(edit.removed)
        self._uncounted.update(edit.added)

    @property
    def total(self) -> int:
        for part in self._uncounted:
            if _is_filled(part):
                self._filled.add(part)
            elif cells := _cells(part, self._facts):
                self._counted[part] = cells
                self._stored += cells
        self._uncounted = set()
        return self._stored + count_weights(self._filled, self._facts)


def count_weights(parts: Iterable[Part], facts: Facts) -> int:
    """The cells of stored constants. Those in int64 are settings, such as shapes and axes, and do not count."""
    return sum(_cells(part, facts) for part in parts)


def _cells(part: Part, facts: Facts) -> int:
    if isinstance(part, Node) and _is_filled(part):
        fact = facts[Tensor(part.scope, part.outputs[0])]
        return (fact.count or 0) if fact.source == Source.CONSTANT and fact.dtype != _SETTINGS else 0
    is_weight = part.field == "initializer" if isinstance(part, Entry) else part.op == "Constant"
    try:
        return math.prod(tensor.dims) if is_weight and (tensor := stored(part)).data_type != _SETTINGS else 0
    except Undecided:
        return 0


def _is_filled(part: Part) -> bool:
    return isinstance(part, Node) and part.op == "ConstantOfShape"


def _bytes(fact: Fact) -> int | None:
    return fact.count * numpy_type(fact.dtype).itemsize if fact.count is not None and fact.dtype else None


def _total(amounts: Iterable[int | None]) -> int | None:
    known = list(amounts)
    return None if None in known else sum(filter(None, known))

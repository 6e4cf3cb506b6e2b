"""Activations that exporters spell out in several nodes, and that compilers look for to fuse them again.

Each is a product, however its Muls and Divs are nested: `x · Clip(x + 3, 0, 6) / 6` has the factors `x` and
`Clip(…)`, and the coefficient 1/6.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import onnx

from ..analysis.tracked_graph import TrackedGraph
from ..ir.parts import Node

PRODUCTS = frozenset({"Mul", "Div"})
HARD_SWISH, HARD_SIGMOID, GELU = "hard-swish", "hard-sigmoid", "GELU"
LONGEST = 5
"""Nodes from any one of an idiom to its last."""


class Idiom(NamedTuple):
    """The nodes that compute one activation of `data`. The last gives its result."""

    name: str
    data: str
    nodes: tuple[Node, ...]

    @staticmethod
    def ending_at(graph: TrackedGraph, last: Node) -> Idiom | None:
        return next((found for way in _products(graph, last, 2) if (found := _recognised(graph, way))), None)

    @staticmethod
    def around(graph: TrackedGraph, node: Node) -> Idiom | None:
        last: Node | None = node
        for _ in range(LONGEST):
            if last is None or not last.outputs:
                break
            if (idiom := Idiom.ending_at(graph, last)) and node in idiom.nodes:
                return idiom
            last = graph.only_reader(last.outputs[0])
        return None


class _Product(NamedTuple):
    coefficient: float
    factors: tuple[str, ...]
    nodes: tuple[Node, ...] = ()


class _Gate(NamedTuple):
    """`height` times a function of `data` that rises from 0 to 1."""

    is_hard: bool
    data: str
    height: float
    nodes: tuple[Node, ...]


def _products(graph: TrackedGraph, node: Node, depth: int) -> list[_Product]:
    """Each way to read the node's result as a product. A factor may itself be one, as `x` often is."""
    if node.op not in PRODUCTS or len(node.inputs) != 2:
        return []
    left, right = node.inputs
    if node.op == "Div":
        divisor = _number(graph, right, left)
        rights = [_Product(1 / divisor, ())] if divisor else []
    else:
        rights = _readings(graph, right, left, depth)
    return [
        _Product(a.coefficient * b.coefficient, a.factors + b.factors, (*a.nodes, *b.nodes, node))
        for b in rights
        for a in _readings(graph, left, right, depth)
        if len(a.factors + b.factors) <= 2
    ]


def _readings(graph: TrackedGraph, name: str, beside: str, depth: int) -> list[_Product]:
    if graph.is_constant(name):
        return [] if (number := _number(graph, name, beside)) is None else [_Product(number, ())]
    node = graph.producer(name) if depth > 1 else None
    return [_Product(1, (name,)), *(_products(graph, node, depth - 1) if node and node.scope is graph.scope else ())]


def _recognised(graph: TrackedGraph, product: _Product) -> Idiom | None:
    for name in product.factors:
        others = [other for other in product.factors if other != name]
        gate = _gate(graph, name)
        if gate and _is_about(graph, name, gate.height * product.coefficient, 1):
            nodes = (*gate.nodes, *product.nodes)
            if gate.is_hard and len(product.factors) == 1:
                return Idiom(HARD_SIGMOID, gate.data, nodes)
            if len(others) == 1 and (others == [gate.data] or not gate.is_hard):
                return Idiom(HARD_SWISH if gate.is_hard else GELU, others[0], nodes)
    return None


def _gate(graph: TrackedGraph, name: str) -> _Gate | None:
    if (node := graph.producer(name)) is None or node.scope is not graph.scope:
        return None
    if node.op == "HardSigmoid":
        slope, middle = node.attribute("alpha", 0.2), node.attribute("beta", 0.5)
        return (
            _Gate(True, node.inputs[0], 1, (node,)) if _is_about(graph, name, slope, 1 / 6) and middle == 0.5 else None
        )
    if node.op == "Clip":
        low, high = (
            _number(graph, node.input(place), name) if graph.opset >= 11 else node.attribute(bound)
            for place, bound in ((1, "min"), (2, "max"))
        )
        if (low, high) == (0, 6) and (shifted := _plus(graph, graph.producer(node.inputs[0]), 3)):
            return _Gate(True, shifted[0], 6, (shifted[1], node))
    if (shifted := _plus(graph, node, 1)) and (curve := graph.producer(shifted[0])) and curve.op in ("Erf", "Tanh"):
        scaling = graph.producer(curve.inputs[0])
        return _Gate(False, curve.inputs[0], 2, (*filter(None, [scaling]), curve, node))
    return None


def _plus(graph: TrackedGraph, node: Node | None, amount: float) -> tuple[str, Node] | None:
    """What the node adds that amount to."""
    if node and node.op == "Add" and node.scope is graph.scope:
        for data, other in (node.inputs, node.inputs[::-1]):
            if _number(graph, other, data) == amount:
                return data, node
    return None


def _number(graph: TrackedGraph, name: str, beside: str) -> float | None:
    """Of a float constant with one cell, which gives the tensor beside it no further axes."""
    fact = graph.fact(name)
    if not graph.is_constant(name) or fact.count != 1 or fact.value is None or fact.value.dtype.kind != "f":
        return None
    return float(fact.value.item()) if (fact.rank or 0) <= (graph.fact(beside).rank or 0) else None


def _is_about(graph: TrackedGraph, tensor: str, number: float, wanted: float) -> bool:
    """No float is 1/6."""
    return math.isclose(number, wanted, rel_tol=1e-3 if graph.fact(tensor).dtype == onnx.TensorProto.FLOAT16 else 1e-6)

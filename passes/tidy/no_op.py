"""Nodes whose result is one of their inputs."""

from ...graph.analysis.operands import pad_amounts, permutation, slice_bounds
from ...graph.analysis.tracked_graph import TrackedGraph
from ...graph.ir import ops
from ...graph.ir.parts import Node
from ...graph.views.weights import float_obstacle

_NEUTRAL = {"Add": 0, "Sub": 0, "Mul": 1, "Div": 1, "Pow": 1}
_BY_SHAPE = ("Reshape", "Flatten", "Squeeze", "Expand", "Tile", "Slice")
_OF_PARTS = ("Concat", "Sum", "Max", "Min", "Mean", "Split")
_MAY_DO_NOTHING = {"Identity", "Dropout", "Cast", "CastLike", "Transpose", "Pad", *_NEUTRAL, *_BY_SHAPE, *_OF_PARTS}

LONGEST_TRIP = 16
"""Reshapes in a row."""


def round_trip(reader: TrackedGraph, last: Node) -> list[Node]:
    """The reshapes, ending with `last`, that give back the shape that the first one got. They move no cell."""
    chain, node = list[Node](), last
    while node and node.op in ops.RESHAPES and node.input(0) and len(chain) < LONGEST_TRIP:
        chain.insert(0, node)
        shape = reader.fact(node.inputs[0]).shape
        if len(chain) > 1 and shape is not None and shape == reader.fact(last.outputs[0]).shape:
            return chain
        node = reader.producer(node.inputs[0])
    return []


def passed_through(reader: TrackedGraph, node: Node) -> tuple[str, str] | None:
    """The input that the node hands on unchanged, and how that is known."""
    if node.op not in _MAY_DO_NOTHING or not node.inputs or not node.outputs:
        return None
    op, data = node.op, node.inputs[0]
    given, result = reader.fact(data), reader.fact(node.outputs[0])
    if op == "Identity":
        return data, "it is an Identity"
    if op == "Dropout" and reader.opset >= 7 and not any(reader.is_read(mask) for mask in node.outputs[1:]):
        training = node.input(2) and (not reader.is_constant(node.inputs[2]) or reader.constant(node.inputs[2]).any())
        return None if training else (data, "a Dropout drops nothing outside training")
    if op in ("Cast", "CastLike") and given.dtype and given.dtype == result.dtype:
        return data, "it casts to the type that is there"
    if op in _OF_PARTS and len(node.outputs if op == "Split" else node.inputs) == 1:
        return data, "there is only one part"
    if op in _NEUTRAL:
        return _beside_neutral(reader, node)
    if given.shape is None or given.shape != result.shape:
        return None
    rank = len(given.shape)
    if op == "Transpose" and permutation(node, rank) == tuple(range(rank)):
        return data, "it moves no axis"
    if op == "Pad" and set(pad_amounts(reader.operands(node), rank)) == {(0, 0)}:
        return data, "every amount is 0"
    if op == "Slice" and any(step != 1 for _, _, step in slice_bounds(reader.operands(node), rank).values()):
        return None
    return (data, "the shape stays as it is") if op in _BY_SHAPE else None


def _beside_neutral(reader: TrackedGraph, node: Node) -> tuple[str, str] | None:
    neutral, result = _NEUTRAL[node.op], reader.fact(node.outputs[0])
    for data, other in (node.inputs, node.inputs[::-1])[: 2 if node.op in ("Add", "Mul") else 1]:
        # The constant may broadcast the data to a larger shape, which is something.
        kept = reader.fact(other).shape == () or (result.shape is not None and reader.fact(data).shape == result.shape)
        if kept and not float_obstacle(reader, other) and (reader.constant(other) == neutral).all():
            return data, f"its other operand is {neutral}"
    return None

"""Random weights that stand in for those of a region, where its own would hide a fault."""

from collections.abc import Iterator, Sequence

import numpy as np
import onnx

from ...graph.analysis.budget import check_affordable
from ...graph.analysis.facts import Facts
from ...graph.analysis.sizes import Array, Source
from ...graph.build.cut import Cut
from ...graph.ir import ops
from ...graph.ir.convs import conv_roles
from ...graph.ir.parts import Node, Tensor

_KEEPS_CELLS = ops.QDQ | ops.REGROUPING | {"Cast", "Identity"}


def random_weights(cut: Cut, involved: Sequence[Node]) -> dict[Tensor, Array]:
    """Stand-ins for weights with repeated rows. With those, mixing up two channels changes nothing."""
    uniform: dict[Tensor, Array] = {}
    for tensor in _weights(cut):
        if (writer := cut.facts.definition(tensor)) in involved and isinstance(writer, Node) and writer.inputs:
            continue  # the rule is about how that is computed, so no other value can stand in for it
        check_affordable(cut.facts, tensor)
        if _is_uniform((values := cut.facts.constant(tensor)).squeeze()):
            uniform[tensor] = values
    if not uniform:
        return {}
    random = np.random.default_rng(0)

    def like(values: Array) -> Array:
        low, high = (1, 8) if values.dtype.kind == "u" else (-7, 8)
        whole = "int" in values.dtype.name
        drawn = random.integers(low, high, values.shape) if whole else random.normal(size=values.shape)
        return np.asarray(drawn).astype(values.dtype)

    return {tensor: like(values) for tensor, values in uniform.items()}


def _weights(cut: Cut) -> Iterator[Tensor]:
    """The constants that the region computes with, as they are stored. Its settings are not among them."""
    producers = {name: node for node in cut.before.nodes for name in node.outputs}
    names = list(cut.before.outputs)
    for node in cut.before.nodes:
        if node.op in ops.CONVS:
            names += [n for role, n in zip(conv_roles(node), node.inputs, strict=False) if role in ("weight", "bias")]
        elif node.op in ("Add", "Sub", "Mul", "PRelu") and _is_data(cut.facts, node):
            names += node.inputs
        elif node.op == "BatchNormalization":
            names += node.inputs[1:4]  # not the variance, which has to stay positive
    for name in filter(None, names):
        while (node := producers.get(name)) and node.op in _KEEPS_CELLS:
            name = node.inputs[0]
        fact = cut.facts[tensor := cut.scope.find(name)]
        if fact.source == Source.CONSTANT and fact.dtype != onnx.TensorProto.INT64 and (fact.count or 0) > 1:
            yield tensor


def _is_data(facts: Facts, node: Node) -> bool:
    return facts[Tensor(node.scope, node.outputs[0])].source == Source.DATA


def _is_uniform(values: Array) -> bool:
    def repeats(axis: int) -> bool:
        rows = values.swapaxes(0, axis)
        enough = len(rows) * 3 // 4
        # Rows that begin differently are different, which settles it for trained weights without copying them.
        beginnings = rows[(slice(None), *[0] * (rows.ndim - 1))]
        return len(set(beginnings.tolist())) <= enough and len({row.tobytes() for row in rows}) <= enough

    return any(map(repeats, range(values.ndim)))

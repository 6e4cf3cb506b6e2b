"""The same noise in both of two models, and in every run.

A seed is not enough: an op draws on from one run to the next, and the copies that measure rounding run less often.
"""

from collections.abc import Iterator
from itertools import count

import numpy as np
import onnx
from onnx import TensorProto

from ...graph.analysis.facts import Facts
from ...graph.analysis.sizes import numpy_type
from ...graph.instrument import Spot
from ...graph.ir.model import Model, all_nodes, subgraphs
from ...graph.ir.parts import Node, Tensor

TABLE_SIZE = 10007
FIRST_OPSET = 11
"""With a Range."""

_DRAWS = {"RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"}


class FixedNoise:
    """Each op of the first model gets a table of its own, unless the second has renamed one."""

    def __init__(self, first: Facts, second: Model) -> None:
        self._types = {n.outputs[0]: first[Tensor(n.scope, n.outputs[0])].dtype for n in _random_nodes(first.model)}
        is_renamed = any(node.outputs[0] not in self._types for node in _random_nodes(second))
        self._seeds = {} if is_renamed else {name: seed for seed, name in enumerate(self._types)}
        self._is_needed = bool(self._types) and min(first.model.main.opset(), second.main.opset()) >= FIRST_OPSET

    def put_into(self, model: onnx.ModelProto) -> None:
        if not self._is_needed:
            return
        names = (f"graphedit noise {number}" for number in count())
        for graph in [model.graph, *(body for node in all_nodes(model.graph) for _, body in subgraphs(node))]:
            for place, node in reversed([*enumerate(graph.node)]):
                if node.op_type in _DRAWS:
                    nodes = self._looked_up(Spot(node, {}, names))
                    del graph.node[place]
                    for each in reversed(nodes):
                        graph.node.insert(place, each)

    def _looked_up(self, at: Spot) -> list[onnx.NodeProto]:
        node, name = at.node, at.node.output[0]
        settings = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
        random = np.random.default_rng(self._seeds.get(name, 0))
        if "Normal" in node.op_type:
            table = random.normal(settings.get("mean", 0), settings.get("scale", 1), TABLE_SIZE)
        else:
            table = random.uniform(settings.get("low", 0), settings.get("high", 1), TABLE_SIZE)
        dtype = settings.get("dtype") or self._types.get(name) or max(self._types.values()) or TensorProto.FLOAT
        shape = at.add("Shape", node.input[0]) if node.input else at.constant(np.array(settings["shape"], np.int64))
        from_table(at, at.constant(table.astype(numpy_type(dtype))), shape, at.constant(np.int64(0)))
        at.earlier[-1].output[0] = name
        return at.earlier


def from_table(at: Spot, table: str, shape: str, first: str) -> str:
    """A tensor of that shape, with the table's cells from the `first` on, round and round."""
    zero, one, size = (at.constant(np.int64(number)) for number in (0, 1, TABLE_SIZE))
    places = at.add("Add", at.add("Range", zero, at.add("ReduceProd", shape, keepdims=0), one), first)
    return at.add("Reshape", at.add("Gather", table, at.add("Mod", places, size)), shape)


def _random_nodes(model: Model) -> Iterator[Node]:
    return (node for scope in model.scopes() for node in scope.in_file_order() if node.op in _DRAWS)

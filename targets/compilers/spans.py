"""A model as a row of units, any span of which can be cut out and compiled alone.

A unit is a node that works on data. A compiler knows a quantized op by the DequantizeLinear before it and the
QuantizeLinear after it, so those go wherever it goes, as do its constants and its shape arithmetic.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping

import onnx
from google.protobuf.message import EncodeError

from ...graph.analysis.facts import Facts
from ...graph.analysis.sizes import Fact, Source
from ...graph.build.cut import Definition, Region
from ...graph.errors import UserError
from ...graph.io.external import inlined, is_external, tensors
from ...graph.ir import ops
from ...graph.ir.parts import Node, Tensor

_NAME = re.compile(r"node_(\d+)_")
"""Names may be missing or repeated, so a compiler gets these. It keeps them inside those that it makes up."""


class Units:
    """Producers first, without what no output needs."""

    def __init__(self, facts: Facts) -> None:
        self.facts, self._main = facts, facts.model.main
        wanted = [entry.name for entry in self._main.entries("output")]
        live = Region.computing(wanted, self._main.producers.get).nodes
        self._nodes = {node.id: node for node in live}
        self._units: list[list[Node]] = []
        self._place: dict[Node, int] = {}
        for node in filter(self._needs_a_unit, live):
            if (host := self._host(node)) is None:
                host = len(self._units)
                self._units.append([])
            self._units[host].append(node)
            self._place[node] = host
        self._last_use: dict[str, int] = {}
        for index, unit in enumerate(self._units):
            self._last_use |= dict.fromkeys(self._region(_written(unit), unit).inputs, index)
        self._last_use |= dict.fromkeys(wanted, len(self))

    def __len__(self) -> int:
        return len(self._units)

    def __getitem__(self, index: int) -> Node:
        return self._units[index][0]

    def fact(self, name: str) -> Fact:
        return self.facts[Tensor(self._main, name)]

    def cut(self, span: range, every_tensor: bool = False) -> Region:
        """Its outputs are what later units need, or else the result of every unit."""
        units = [self._units[index] for index in span]
        least = 0 if every_tensor else span.stop
        nodes = [node for unit in units for node in unit]
        results = _written(unit[-1] for unit in units)
        return self._region([name for name in results if self._last_use.get(name, -1) >= least], set(nodes))

    def serialized(self, region: Region, inputs: Mapping[str, Fact]) -> bytes:
        model = self.facts.model
        proto = region.as_model(model, self._main, inputs)
        for node, copy in zip(region.nodes, proto.graph.node, strict=True):
            copy.name = f"node_{node.id}_"
        for info in proto.graph.output:
            if (fact := self.fact(info.name)).dtype:
                info.type.CopyFrom(onnx.helper.make_tensor_type_proto(fact.dtype, fact.static))
        for tensor in [*filter(is_external, tensors(proto))]:
            tensor.CopyFrom(inlined(tensor, model.folder))
        try:
            return proto.SerializeToString()
        except EncodeError:
            raise UserError("The model is over 2 GB; compile it in parts, made with `graphedit cut`.") from None

    def place_of(self, name: str) -> int | None:
        """The unit behind a compiler's name for a node."""
        found = _NAME.search(name)
        return self._place.get(node) if found and (node := self._nodes.get(int(found[1]))) else None

    def in_own_names(self, message: str) -> str:
        return _NAME.sub(lambda found: node.label if (node := self._nodes.get(int(found[1]))) else found[0], message)

    def _needs_a_unit(self, node: Node) -> bool:
        if node.op in ops.DEQUANTIZE and not self._main.is_output(node.outputs[0]):
            return False
        return any(self.fact(name).source == Source.DATA for name in _written([node]))

    def _host(self, node: Node) -> int | None:
        """The unit that a QuantizeLinear belongs to."""
        if node.op not in ops.QUANTIZE or (producer := self._main.producers.get(data := node.inputs[0])) is None:
            return None
        constant = all(self.fact(name).source == Source.CONSTANT for name in filter(None, node.inputs[1:]))
        alone = self._main.readers[data] == {node} and len(producer.outputs) == 1 and not self._main.is_output(data)
        return self._place.get(producer) if constant and alone else None

    def _region(self, outputs: Iterable[str], members: Collection[Node]) -> Region:
        def define(name: str) -> Definition:
            if (node := self._main.producers.get(name)) is None:
                return self._main.entry("initializer", name)
            return node if node in members or node not in self._place else None

        return Region.computing(outputs, define)


def _written(nodes: Iterable[Node]) -> list[str]:
    return [name for node in nodes for name in node.outputs if name]

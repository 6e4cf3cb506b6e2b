"""A model with the names taken out."""

from __future__ import annotations

import copy
import hashlib
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field

import onnx

from ..analysis.facts import stored
from ..analysis.sizes import Array
from ..errors import Undecided
from ..io.external import to_array
from ..ir.model import Model
from ..ir.parts import Node, Scope
from ..manual_edits.attributes import attribute_text, is_typable


@dataclass(frozen=True)
class Weight:
    """An initializer or a Constant node: which of the two is a matter of spelling."""

    digest: bytes
    name: str = field(compare=False)
    proto: onnx.TensorProto = field(compare=False)


Origin = tuple[Node, int] | Weight | tuple[str, int] | None
"""Where an operand comes from: a node's output, a weight, or an input by its place. None if it is left out."""


class Wiring:
    """All scopes' nodes, producers first, each with the origins of its operands."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.weights: dict[tuple[Scope, str], Weight] = {}
        self.operands: dict[Node, list[Origin]] = {}
        self.users: defaultdict[Node, list[Node]] = defaultdict(list)
        self.results = {scope: self._read(scope) for scope in model.scopes() if scope.parent is None}
        """The origins of the outputs of the main graph, and of each function."""
        self.outputs = [origin for origins in self.results.values() for origin in origins]
        self.looks = {
            node: (node.op, len(node.outputs), tuple(sorted(settings(node).items()))) for node in self.operands
        }

    def values(self, weight: Weight) -> Array:
        return to_array(weight.proto, self.model.folder)

    def content(self, node: Node) -> Hashable:
        return self.looks[node], tuple(self.weights_of(node))

    def weights_of(self, node: Node) -> list[Weight]:
        return [origin for origin in self.operands[node] if isinstance(origin, Weight)]

    def _read(self, scope: Scope) -> list[Origin]:
        for entry in scope.entries("initializer"):
            self._store(scope, entry.name, entry.proto)
        for entry in scope.entries("sparse_initializer"):
            self._store(scope, entry.name, entry.proto.values, entry.proto)
        for node in scope.sorted_nodes():
            if node.op == "Constant" and (proto := _constant(node)):
                self._store(scope, node.outputs[0], proto)
                continue
            operands = [self._origin(scope, name) for name in node.inputs]
            while operands and operands[-1] is None:
                operands.pop()
            self.operands[node] = operands + [origin for body in node.bodies for origin in self._read(body)]
            for source in filter(None, map(node_of, self.operands[node])):
                self.users[source].append(node)
        return [self._origin(scope, entry.name) for entry in scope.entries("output")]

    def _store(
        self, scope: Scope, name: str, proto: onnx.TensorProto, sparse: onnx.SparseTensorProto | None = None
    ) -> None:
        values = to_array(proto, self.model.folder)
        digest = hashlib.sha256(f"{values.dtype}{values.shape}".encode())
        digest.update(repr(values.tolist()).encode() if values.dtype == object else values.tobytes())
        if sparse:  # `proto` holds its values, and this says where they are
            digest.update(repr((sparse.dims[:], to_array(sparse.indices, self.model.folder).tolist())).encode())
        self.weights[scope, name] = Weight(digest.digest(), name, proto)

    def _origin(self, scope: Scope, name: str) -> Origin:
        owner, _ = tensor = scope.find(name)
        if not name or tensor in self.weights:
            return self.weights.get(tensor)
        if node := owner.producers.get(name):
            return node, node.outputs.index(name)
        names = [entry.name for entry in owner.entries("input") if not owner.entry("initializer", entry.name)]
        return owner.title.rpartition(".")[2], names.index(name) if name in names else -1


def node_of(origin: Origin) -> Node | None:
    return origin[0] if isinstance(origin, tuple) and isinstance(origin[0], Node) else None


def settings(node: Node) -> dict[str, str]:
    """The attributes as text. Bodies are compared as nodes, and a default that is written out is still the default."""
    known = node.schema.attributes if node.schema else {}
    written = {each.name: setting_text(each) for each in node.proto.attribute if not each.HasField("g")}
    defaults = {name: setting_text(known[name].default_value) for name in written if name in known}
    return {name: text for name, text in written.items() if text != defaults.get(name)}


def setting_text(attribute: onnx.AttributeProto) -> str:
    if attribute.ref_attr_name:
        return f"the caller's {attribute.ref_attr_name}"
    if is_typable(attribute.type):
        return attribute_text(attribute)
    nameless = copy.deepcopy(attribute)
    nameless.t.ClearField("name")
    return f"#{hashlib.sha256(nameless.SerializeToString()).hexdigest()[:12]}"


def _constant(node: Node) -> onnx.TensorProto | None:
    try:
        return stored(node)
    except Undecided:
        return None

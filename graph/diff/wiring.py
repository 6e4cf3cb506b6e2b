"""A model with the names taken out."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field

import onnx

from ..errors import Undecided
from ..external import to_array
from ..facts import stored
from ..hand.attributes import attribute_text, is_typable
from ..model import Model
from ..parts import Node
from ..scope import Scope
from ..sizes import Array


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
        self.outputs: list[Origin] = []
        for scope in model.scopes():
            if scope.parent is None:
                self.outputs += self._read(scope)
        self.looks = {
            node: (node.op, len(node.outputs), tuple(sorted(settings(node).items()))) for node in self.operands
        }

    def values(self, weight: Weight) -> Array:
        return to_array(weight.proto, self.model.folder)

    def content(self, node: Node) -> Hashable:
        return self.looks[node], tuple(origin for origin in self.operands[node] if isinstance(origin, Weight))

    def _read(self, scope: Scope) -> list[Origin]:
        for entry in scope.entries("initializer"):
            self._store(scope, entry.name, entry.proto)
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

    def _store(self, scope: Scope, name: str, proto: onnx.TensorProto) -> None:
        values = to_array(proto, self.model.folder)
        digest = hashlib.sha256(f"{values.dtype}{values.shape}".encode())
        digest.update(repr(values.tolist()).encode() if values.dtype == object else values.tobytes())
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
    found: dict[str, str] = {}
    for attribute in node.proto.attribute:
        if attribute.ref_attr_name:
            found[attribute.name] = f"the caller's {attribute.ref_attr_name}"
        elif is_typable(attribute.type):
            default = known[attribute.name].default_value if attribute.name in known else None
            if not (default and is_typable(default.type) and attribute_text(default) == attribute_text(attribute)):
                found[attribute.name] = attribute_text(attribute)
        elif not attribute.HasField("g"):
            nameless = onnx.AttributeProto.FromString(attribute.SerializeToString())
            nameless.t.ClearField("name")
            found[attribute.name] = f"#{hashlib.sha256(nameless.SerializeToString()).hexdigest()[:12]}"
    return found


def _constant(node: Node) -> onnx.TensorProto | None:
    try:
        return stored(node)
    except Undecided:
        return None

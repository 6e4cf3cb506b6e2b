"""What a scope is made of. Parts wrap protobuf messages and never change: an edit swaps them."""

from __future__ import annotations

import itertools
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import onnx

from ..errors import Undecided

if TYPE_CHECKING:
    from .scope import Scope

Order = tuple[int, ...]
"""A place in the file. A tuple, so that there is always room right after another place."""

Field = Literal["input", "output", "initializer", "sparse_initializer", "value_info", "opset_import", "functions"]

_ids = itertools.count()


class Tensor(NamedTuple):
    """A name, in the scope that defines it. Sibling scopes may use the same name."""

    scope: Scope
    name: str


class Readers(NamedTuple):
    """The key for "who reads this tensor", which changes far more often than the tensor does."""

    of: Tensor


class UnreadWeights(NamedTuple):
    """The key for "a weight has come to have no reader", which saves a watch on every weight of a graph."""

    of: Scope


Key = Tensor | Readers | UnreadWeights


class Node:
    """One operation, with the scopes of its If, Loop or Scan bodies."""

    __slots__ = ("_attributes", "_form", "bodies", "domain", "id", "inputs", "op", "order", "outputs", "proto", "scope")

    def __init__(self, scope: Scope, order: Order, proto: onnx.NodeProto, bodies: tuple[Scope, ...] = ()) -> None:
        self.id = next(_ids)
        self.scope = scope
        self.order = order
        self.proto = proto
        self.bodies = bodies
        self._attributes: dict[str, onnx.AttributeProto] | None = None
        self._form: Hashable = None
        self.domain, self.op = _domain_and_op(proto.domain, proto.op_type)
        # Slicing a protobuf list is several times faster than iterating over it.
        self.inputs: tuple[str, ...] = tuple(proto.input[:])
        self.outputs: tuple[str, ...] = tuple(proto.output[:])

    def __repr__(self) -> str:
        return f"<{self.op} {self.label}>"

    def __lt__(self, other: Node) -> bool:
        return (self.order, self.id) < (other.order, other.id)

    @property
    def label(self) -> str:
        """What people call this node. Names are optional in ONNX; outputs are not."""
        return self.proto.name or next((name for name in self.outputs if name), self.proto.op_type)

    @property
    def form(self) -> Hashable:
        """All of the node but its names. Layers repeat, so what is worked out for one serves the others."""
        if self._form is None:
            attributes = [attribute.SerializeToString() for attribute in self.proto.attribute[:]]
            given = (tuple(map(bool, names)) for names in (self.inputs, self.outputs))
            self._form = _shared((self.op, self.scope.opset(self.domain), *given, *attributes))
        return self._form

    @property
    def schema(self) -> onnx.defs.OpSchema | None:
        return find_schema(self.proto.op_type, self.domain, self.scope.opset(self.domain))

    def input(self, position: int | None) -> str:
        """The name of an input, or "" for an optional one that is left out."""
        return self.inputs[position] if position is not None and position < len(self.inputs) else ""

    def position(self, operand: str) -> int | None:
        """Which input the op's schema calls `operand` at this opset."""
        return input_positions(self.proto.op_type, self.domain, self.scope.opset(self.domain)).get(operand)

    def attribute(self, name: str, default: Any = None) -> Any:
        if self._attributes is None:
            self._attributes = {attribute.name: attribute for attribute in self.proto.attribute[:]}
        if (attribute := self._attributes.get(name)) is None:
            return default
        if attribute.ref_attr_name:
            raise Undecided(f"each caller of the function sets its own {name}")
        value = onnx.helper.get_attribute_value(attribute)
        return value.decode(errors="replace") if isinstance(value, bytes) else value


@dataclass(eq=False, slots=True)
class Entry:
    """One item of a list in the file other than the nodes: a weight, an input, a stored shape, a function."""

    scope: Scope
    field: Field
    order: Order
    name: str
    proto: Any
    body: Scope | None = None


Part = Node | Entry


def plain_domain(domain: str) -> str:
    return "" if domain == "ai.onnx" else domain


@cache
def _domain_and_op(domain: str, op_type: str) -> tuple[str, str]:
    domain = plain_domain(domain)
    return domain, f"{domain}:{op_type}" if domain else op_type


@lru_cache(maxsize=1024)
def _shared(form: Hashable) -> Hashable:
    """One object for equal forms, which saves memory and makes them quick to compare."""
    return form


def function_name(domain: str, name: str, overload: str = "") -> str:
    return f"{domain}:{name}:{overload}"


@cache
def find_schema(op_type: str, domain: str, opset: int) -> onnx.defs.OpSchema | None:
    return onnx.defs.get_schema(op_type, opset, domain) if onnx.defs.has(op_type, opset, domain) else None


@cache
def may_hold_graphs(op_type: str, domain: str) -> bool:
    schema = None if plain_domain(domain) else find_schema(op_type, "", onnx.defs.onnx_opset_version())
    kinds = onnx.defs.OpSchema.AttrType
    return schema is None or any(each.type in (kinds.GRAPH, kinds.GRAPHS) for each in schema.attributes.values())


@cache
def input_positions(op_type: str, domain: str, opset: int) -> dict[str, int]:
    schema = find_schema(op_type, domain, opset)
    return {formal.name: position for position, formal in enumerate(schema.inputs)} if schema else {}

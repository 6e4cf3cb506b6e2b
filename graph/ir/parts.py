"""A graph's parts, and the scope that holds them. A node is in a scope and may hold others, so they share a module.

Parts wrap protobuf messages and never change: an edit swaps them.
"""

from __future__ import annotations

import bisect
import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Set
from dataclasses import dataclass
from functools import lru_cache
from graphlib import CycleError
from operator import attrgetter
from typing import Any, Literal, NamedTuple

import onnx

from ...maths.digraphs import topological
from ..errors import InvalidGraph, Undecided
from .schemas import domain_and_op, find_schema, input_positions

Order = tuple[int, ...]
"""A place in the file. A tuple, so that there is always room right after another place."""

Field = Literal["input", "output", "initializer", "sparse_initializer", "value_info", "opset_import", "functions"]

DEFINING: tuple[Field, ...] = ("input", "initializer", "sparse_initializer")
IN_FILE_ORDER = attrgetter("order", "id")

_ORDER = attrgetter("order")
_ids = itertools.count()
_INTS = onnx.AttributeProto.INTS
_NEAR = 8
"""Nodes."""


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


def nodes_at(tensors: Iterable[Tensor]) -> set[Node]:
    """Those that write or read them."""
    nodes: set[Node] = set()
    for scope, name in tensors:
        if name in scope.producers:
            nodes.add(scope.producers[name])
        if name in scope.readers:
            nodes |= scope.readers[name]
    return nodes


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
        self.domain, self.op = domain_and_op(proto.domain, proto.op_type)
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
            attributes = map(onnx.AttributeProto.SerializeToString, self.proto.attribute[:])
            names = self.inputs + self.outputs
            given = tuple(map(bool, names)) if "" in names else len(names)
            self._form = _shared((self.op, self.scope.opset(self.domain), len(self.inputs), given, *attributes))
        return self._form

    @property
    def schema(self) -> onnx.defs.OpSchema | None:
        return find_schema(self.proto.op_type, self.domain, self.scope.opset(self.domain))

    @property
    def has_caller_attributes(self) -> bool:
        """Whether it is in a function, and each caller sets some of its attributes."""
        return any(attribute.ref_attr_name for attribute in self.proto.attribute)

    def successor(self, proto: onnx.NodeProto) -> Node:
        """A node to take its place in the file, with its bodies."""
        return Node(self.scope, (*self.order, 0), proto, self.bodies)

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
        if attribute.type == _INTS:  # by far the most common
            return attribute.ints[:]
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


@lru_cache(maxsize=1024)
def _shared(form: Hashable) -> Hashable:
    """One object for equal forms, which saves memory and makes them quick to compare."""
    return form


class _Tensors(dict[str, Tensor]):
    """Each is made once, since a search asks for the same few over and over."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def __missing__(self, name: str) -> Tensor:
        tensor = self[name] = Tensor(self._scope, name)
        return tensor


class Scope:
    """Who writes and who reads each name in the main graph, a body or a function. Only `Model` changes it."""

    def __init__(self, proto: onnx.GraphProto | onnx.FunctionProto, title: str, parent: Scope | None = None) -> None:
        self.proto = proto
        self.title = title
        self.parent = parent
        self.is_function = isinstance(proto, onnx.FunctionProto)
        self.top: Scope = parent.top if parent else self
        self._opsets: dict[str, int] = parent._opsets if parent else {}
        self.holder: Node | None = None
        self.nodes: set[Node] = set()
        self.holders: set[Node] = set()
        """The nodes that have bodies."""
        self.size_names: dict[str, dict[Hashable, str]] = {}
        """The short names that run-time sizes were given, by letter. They last through edits."""
        self._in_order: list[Node] = []
        self._last_place = 0
        self.own: Callable[[str], Tensor] = _Tensors(self).__getitem__
        """The tensor of that name in this very scope."""
        self.find: Callable[[str], Tensor] = self._find_outwards if parent else self.own
        """The tensor that a name means here. A name that nothing defines yet belongs to this scope."""
        self.producers: dict[str, Node] = {}
        # Includes the nodes of nested bodies that reach out for the name.
        self.readers: dict[str, set[Node]] = {}
        # A list per name, because files repeat names and we write back what we read.
        self._entries: defaultdict[Field, dict[str, list[Entry]]] = defaultdict(dict)

    def __repr__(self) -> str:
        return f"<Scope {self.title}>"

    @property
    def path(self) -> list[str]:
        return [*self.parent.path, self.title] if self.parent else [self.title]

    @property
    def inside(self) -> list[str]:
        """Its path as a user says it, which leaves out the main graph. A function may be called "main" too."""
        return self.path if self.top.is_function else self.path[1:]

    def outwards(self) -> Iterator[Scope]:
        """This scope, then those around it."""
        scope = self
        while scope:
            yield scope
            scope = scope.parent

    def entry(self, field: Field, name: str) -> Entry | None:
        found = self._entries[field].get(name)
        return (max(found, key=_ORDER) if len(found) > 1 else found[0]) if found else None

    def named(self, field: Field, name: str) -> list[Entry]:
        return self._entries[field].get(name, [])

    def entries(self, field: Field) -> list[Entry]:
        return sorted(itertools.chain.from_iterable(self._entries[field].values()), key=_ORDER)

    def parts(self) -> Iterator[Part]:
        entries = (itertools.chain.from_iterable(by_name.values()) for by_name in self._entries.values())
        return itertools.chain(self._in_order, *entries)

    def opset(self, domain: str = "") -> int:
        return self._opsets.get(domain, 0)

    def defines(self, name: str) -> bool:
        entries = self._entries
        if name in self.producers or name in entries["initializer"]:
            return True
        return name in entries["input"] or name in entries["sparse_initializer"]

    def names(self) -> list[str]:
        """Of the tensors that it defines."""
        return [*(name for field in DEFINING for name in self._entries[field]), *self.producers]

    def undefined(self, names: Iterable[str]) -> Set[str]:
        """Those that neither this scope defines, nor one around it."""
        left = set(names).difference(self.producers, *(self._entries[field] for field in DEFINING))
        return self.parent.undefined(left) if self.parent and left else left

    def is_output(self, name: str) -> bool:
        return name in self._entries["output"]

    def is_unread_weight(self, name: str) -> bool:
        return name in self._entries["initializer"] and name not in self.readers

    def unread_weights(self) -> list[Entry]:
        """Those that no node reads, in the order of the file."""
        weights = self._entries["initializer"]
        unread = (weight for name in weights.keys() - self.readers.keys() for weight in weights[name])
        return sorted(unread, key=_ORDER)

    def _find_outwards(self, name: str) -> Tensor:
        scope = self
        while not scope.defines(name):
            if scope.parent is None:
                return self.own(name)
            scope = scope.parent
        return scope.own(name)

    def beside(self, node: Node) -> Node:
        """The node of this scope that is `node`, or that holds it in a body."""
        while node.scope is not self and node.scope.holder:
            node = node.scope.holder
        return node

    def users(self, node: Node) -> Iterator[Node]:
        """The nodes of this scope that read its outputs, themselves or in a body."""
        return (self.beside(reader) for name in node.outputs for reader in self.readers.get(name, ()))

    def add(self, part: Part) -> None:
        if isinstance(part, Entry):
            self._entries[part.field].setdefault(part.name, []).append(part)
            if part.field == "opset_import":
                self._opsets[part.name] = part.proto.version
            return
        self.nodes.add(part)
        if self._in_order and part.order <= self._in_order[-1].order:
            self._in_order.insert(self.place(part), part)
        else:
            self._in_order.append(part)
        for name in part.outputs:
            if name and self.producers.setdefault(name, part) is not part:
                raise InvalidGraph(f"two nodes write the tensor {name}")
        for body in part.bodies:
            body.holder = part
            self.holders.add(part)

    def link(self, node: Node) -> None:
        """Record what `node` reads. Separate from `add`, since its inputs may be defined after it."""
        for name in node.inputs:
            scope = self if name else None
            while scope:
                scope.readers.setdefault(name, set()).add(node)
                scope = None if scope.parent is None or scope.defines(name) else scope.parent

    def remove(self, part: Part) -> None:
        if isinstance(part, Entry):
            found = self._entries[part.field][part.name]
            found.remove(part)
            if not found:
                del self._entries[part.field][part.name]
            if part.field == "opset_import":
                self._opsets[part.name] = found[-1].proto.version if found else 0
            return
        self.nodes.remove(part)
        self.holders.discard(part)
        if self._in_order[-1] is part:
            self._in_order.pop()
        else:
            del self._in_order[self.place(part)]
        for name in filter(None, part.outputs):
            del self.producers[name]
        for name in part.inputs:
            scope = self
            while scope and (readers := scope.readers.get(name)) and part in readers:
                readers.remove(part)
                if not readers:
                    del scope.readers[name]
                scope = scope.parent

    def in_file_order(self) -> list[Node]:
        """It is the scope's own list: do not change it."""
        return self._in_order

    def place(self, node: Node) -> int:
        """Where a node is in the order of the file, or would be."""
        nodes, order = self._in_order, node.order
        # An edit's nodes are usually beside each other, and beside those of the edit before.
        low, high = self._last_place - _NEAR, self._last_place + _NEAR
        if not (low >= 0 and high < len(nodes) and nodes[low].order < order < nodes[high].order):
            low, high = 0, len(nodes)
        self._last_place = bisect.bisect_left(nodes, (order, node.id), low, high, key=IN_FILE_ORDER)
        return self._last_place

    def sorted_nodes(self, among: list[Node] | None = None) -> list[Node]:
        """Producers before readers, and otherwise in the order of the file. `among` is some, in that order."""
        nodes = list(self._in_order if among is None else among)
        if self._is_sorted(nodes):
            return nodes
        place = {node: index for index, node in enumerate(nodes)}
        sources: dict[int, list[int]] = {index: [] for index in place.values()}
        for node in nodes:
            for user in self.users(node):
                if user in place:
                    sources[place[user]].append(place[node])
        try:
            return [nodes[index] for index in topological(sources)]
        except CycleError as cycle:
            raise InvalidGraph(f"the node {nodes[min(cycle.args[1])].label} is part of a cycle") from None

    def _is_sorted(self, nodes: list[Node]) -> bool:
        read: set[str] = set()
        for node in nodes:
            read.update(node.inputs)
            for body in node.bodies:
                read.update(name for name in body.readers if not body.defines(name))
            read.discard("")
            if not read.isdisjoint(node.outputs):
                return False
        return True

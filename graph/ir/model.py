"""A loaded model: an index over a protobuf that is never changed."""

from __future__ import annotations

import graphlib
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import onnx

from ..errors import InvalidGraph
from .edit import Edit
from .parts import DEFINING, Entry, Field, Key, Node, Order, Part, Readers, Scope, Tensor, UnreadWeights
from .schemas import function_name, may_hold_graphs, plain_domain

ENTRY_FIELDS: tuple[Field, ...] = ("input", "output", "initializer", "value_info")
MANY_PARTS = 1000
"""Of an edit. The model's names are then counted afresh, when they are next needed."""

Fresh = Callable[[str], str]
"""Gives a name like that one which nothing has yet."""


class Model:
    def __init__(self, proto: onnx.ModelProto, folder: Path | None = None) -> None:
        self.proto = proto
        self.folder = folder or Path()
        """Where the external data is."""
        self._names: Counter[str] | None = None
        self.calls: dict[str, set[Node]] = {}
        self.main = Scope(proto.graph, "main")
        parts = _entries(self.main, "opset_import", proto.opset_import)
        parts += [function_entry(self.main, (index,), function) for index, function in enumerate(proto.functions)]
        self._add(parts + _contents(self.main))
        self._validate()

    @property
    def names(self) -> Counter[str]:
        """Every name of a node or tensor, in any scope, so that new ones can avoid them. Counted when first needed."""
        if self._names is None:
            self._names = Counter(_names(itertools.chain.from_iterable(map(Scope.parts, self.scopes()))))
        return self._names

    def fresh_names(self) -> Fresh:
        """A source of names that the model does not have. It gives each only once."""
        taken: set[str] = set()

        def fresh(name: str) -> str:
            found, number, used = name, 1, self.names
            while found in taken or used.get(found, 0) > 0:
                number += 1
                found = f"{name}_{number}"
            taken.add(found)
            return found

        return fresh

    def scopes(self) -> Iterator[Scope]:
        """Every graph of the model, each before its own bodies."""
        waiting = [*reversed(self.functions()), self.main]
        while waiting:
            yield (scope := waiting.pop())
            holders = sorted(scope.holders, reverse=True)
            waiting += [body for node in holders for body in reversed(node.bodies)]

    def functions(self) -> list[Scope]:
        return [entry.body for entry in self.main.entries("functions") if entry.body]

    def inputs(self) -> list[Entry]:
        """The inputs that a caller has to feed."""
        return [entry for entry in self.main.entries("input") if not self.main.entry("initializer", entry.name)]

    def callee(self, node: Node) -> Scope | None:
        """The body of the model's own function that `node` calls."""
        entry = self.main.entry("functions", _called(node)) if node.domain else None
        return entry.body if entry else None

    def callers(self, function: Scope) -> list[Node]:
        proto = function.proto
        assert isinstance(proto, onnx.FunctionProto)
        return sorted(self.calls.get(function_name(proto.domain, proto.name, proto.overload), ()))

    def apply(self, edit: Edit) -> set[Key]:
        """Make the edit, and return the keys of everything that now reads differently."""
        written: set[Tensor] = set()
        read: set[Tensor] = set()
        if len(edit.removed) + len(edit.added) > max(len(self.main.nodes) // 4, MANY_PARTS):
            self._names = None
        self._note_tensors(edit.removed, written, read)
        for part in reversed(edit.removed):
            part.scope.remove(part)
            if isinstance(part, Node) and part.domain:
                self.calls[_called(part)].remove(part)
        self._count_names(edit.removed, -1)
        self._add(edit.added)
        self._note_tensors(edit.added, written, read)
        # Whoever knew of a tensor that has gone knew a node that has gone, and hears of that.
        read = {tensor for tensor in read if tensor.scope.defines(tensor.name)}
        unread = [UnreadWeights(scope) for scope, name in read if scope.is_unread_weight(name)]
        return {*written, *map(Readers, read), *unread}

    def _count_names(self, parts: Iterable[Part], step: int) -> None:
        if (counts := self._names) is not None:
            for name in _names(parts):
                counts[name] = counts.get(name, 0) + step

    def _add(self, parts: Sequence[Part]) -> None:
        for part in parts:
            part.scope.add(part)
        self._count_names(parts, 1)
        bodies: list[Scope] = []
        for part in parts:
            if isinstance(part, Node):
                part.scope.link(part)
                bodies += part.bodies
                if part.domain:
                    self.calls.setdefault(_called(part), set()).add(part)
            elif part.body:
                bodies.append(part.body)
        for body in bodies:
            if not body.nodes and not body.entries("output"):
                self._add(_contents(body))

    def _note_tensors(self, parts: Iterable[Part], written: set[Tensor], read: set[Tensor]) -> None:
        for part in parts:
            scope = part.scope
            if scope is not self.main:
                written.update(whole(each) for each in scope.outwards() if each is not self.main)
            if isinstance(part, Entry):
                written.add(tensor := scope.own(part.name))
                read.add(tensor)
                if part.field == "input":
                    written.add(whole(scope))
                continue
            written.update(map(scope.own, filter(None, part.outputs)))
            read.update(map(scope.find, filter(None, part.inputs)))
            if part.bodies:
                written.update(map(whole, part.bodies))
            if part.domain and (function := self.callee(part)):
                written.add(whole(function))

    def _validate(self) -> None:
        calls: dict[Scope, set[Scope]] = {}
        for scope in self.scopes():
            if dangling := scope.undefined([*scope.readers, *(entry.name for entry in scope.entries("output"))]):
                raise InvalidGraph(f"the tensor {min(dangling)} is read but nothing writes it")
            called = (self.callee(node) for node in scope.sorted_nodes() if node.domain)
            calls.setdefault(scope.top, set()).update(filter(None, called))
        try:
            graphlib.TopologicalSorter(calls).prepare()
        except graphlib.CycleError as cycle:
            raise InvalidGraph(f"the function {cycle.args[1][0].title} calls itself") from None


def whole(scope: Scope) -> Tensor:
    """The key that stands for all of a function or body, and the nodes that call or hold it; or for all inputs."""
    return Tensor(scope, "")


def function_entry(main: Scope, order: tuple[int, ...], proto: onnx.FunctionProto) -> Entry:
    name = function_name(proto.domain, proto.name, proto.overload)
    return Entry(main, "functions", order, name, proto, Scope(proto, proto.name))


def subgraphs(node: onnx.NodeProto) -> Iterator[tuple[str, onnx.GraphProto]]:
    for attribute in node.attribute:
        if attribute.HasField("g"):
            yield attribute.name, attribute.g
        for graph in attribute.graphs:
            yield attribute.name, graph


def all_nodes(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    for node in graph.node:
        yield node
        for _, body in subgraphs(node):
            yield from all_nodes(body)


def with_bodies(nodes: Iterable[Node]) -> Iterator[Part]:
    """The nodes and all that is inside them, which goes when they do."""
    for node in nodes:
        yield node
        for body in node.bodies:
            yield from with_bodies(sorted(body.nodes))
            yield from (entry for kind in ENTRY_FIELDS for entry in body.entries(kind))


def function_parts(function: Entry) -> list[Part]:
    """A function and all that is inside it, for an edit to remove."""
    assert function.body
    entries = [part for part in function.body.parts() if isinstance(part, Entry)]
    return [function, *entries, *with_bodies(function.body.in_file_order())]


def node_parts(scope: Scope, order: Order, proto: onnx.NodeProto) -> list[Part]:
    """A new node and all that is inside it, for an edit to add."""
    parts: list[Part] = [_node(scope, order, proto)]
    for part in parts:
        if isinstance(part, Node):
            parts += [inner for body in part.bodies for inner in _contents(body)]
    return parts


def _contents(scope: Scope) -> list[Part]:
    proto = scope.proto
    parts = _entries(scope, "value_info", proto.value_info)
    if isinstance(proto, onnx.FunctionProto):
        parts += _entries(scope, "opset_import", proto.opset_import)
        parts += _entries(scope, "input", [onnx.ValueInfoProto(name=name) for name in proto.input])
        parts += _entries(scope, "output", [onnx.ValueInfoProto(name=name) for name in proto.output])
    else:
        for field in (*DEFINING, "output"):
            parts += _entries(scope, field, getattr(proto, field))
    return parts + [_node(scope, (index,), node) for index, node in enumerate(proto.node[:])]


def _node(scope: Scope, order: Order, node: onnx.NodeProto) -> Node:
    """The scopes of its bodies are still empty."""
    if not may_hold_graphs(node.op_type, node.domain):
        return Node(scope, order, node)
    bodies = (Scope(graph, f"{node.name or node.op_type}.{name}", scope) for name, graph in subgraphs(node))
    return Node(scope, order, node, tuple(bodies))


def _entries(scope: Scope, field: Field, protos: Sequence[Any]) -> list[Part]:
    def name(proto: Any) -> str:
        if field == "opset_import":
            return plain_domain(proto.domain)
        return proto.values.name if field == "sparse_initializer" else proto.name

    return [Entry(scope, field, (index,), name(proto), proto) for index, proto in enumerate(protos[:])]


def _names(parts: Iterable[Part]) -> list[str]:
    names: list[str] = []
    for part in parts:
        names += (part.proto.name, *part.outputs) if isinstance(part, Node) else (part.name,)
    return names


def _called(node: Node) -> str:
    return function_name(node.proto.domain, node.proto.op_type, node.proto.overload)

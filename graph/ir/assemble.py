"""From the index back to a protobuf. Starting from a copy lets everything that we do not index pass through."""

from collections.abc import Callable
from typing import Any, TypeVar

import onnx
from google.protobuf.message import Message
from google.protobuf.unknown_fields import UnknownFieldSet

from .model import Model, subgraphs
from .parts import Node, Scope

Store = Callable[[onnx.TensorProto], onnx.TensorProto]
_Message = TypeVar("_Message", bound=Message)


def _as_it_is(weight: onnx.TensorProto) -> onnx.TensorProto:
    return weight


def assemble(model: Model, store: Store = _as_it_is) -> onnx.ModelProto:
    """`store` gives what goes into the protobuf for each weight that an edit brought."""
    proto = onnx.ModelProto()
    proto.CopyFrom(model.proto)
    _update_weights(proto.graph, model.main, store)
    return _filled(proto, model, store)


def assemble_without_weights(model: Model) -> onnx.ModelProto:
    """For a writer that takes the main graph's weights from where they are, which spares a copy of most of the file."""
    proto = _copy_without(model.proto, "graph")
    proto.graph.CopyFrom(_copy_without(model.proto.graph, "node", "initializer"))
    return _filled(proto, model, _as_it_is)


def _copy_without(message: _Message, *names: str) -> _Message:
    fields = {field.name: value for field, value in message.ListFields() if field.name not in names}
    if not len(UnknownFieldSet(message)) and bytes not in map(type, fields.values()):
        return type(message)(**fields)
    copy = type(message)()
    copy.CopyFrom(message)  # nothing else carries over unknown fields, and text that is not UTF-8
    for name in names:
        copy.ClearField(name)
    return copy


def _filled(proto: onnx.ModelProto, model: Model, store: Store) -> onnx.ModelProto:
    _fill(proto.graph, model.main, store)
    _replace(proto.opset_import, [entry.proto for entry in model.main.entries("opset_import")])
    _replace(proto.functions, list(map(assemble_function, model.functions())))
    if proto.ir_version >= 4:  # IR 4 changes what an input means
        proto.ir_version = max(proto.ir_version, _ir_version_for(model))
    return proto


def _ir_version_for(model: Model) -> int:
    """The one that came with the opset, where an edit has changed that."""
    changed = [e.proto for e in model.main.named("opset_import", "") if e.proto not in model.proto.opset_import]
    return onnx.helper.find_min_ir_version_for(changed, ignore_unknown=True)


def assemble_function(scope: Scope) -> onnx.FunctionProto:
    assert isinstance(scope.proto, onnx.FunctionProto)
    proto = onnx.FunctionProto()
    proto.CopyFrom(scope.proto)
    _fill(proto, scope, _as_it_is)
    _replace(proto.opset_import, [entry.proto for entry in scope.entries("opset_import")])
    return proto


def assemble_node(node: Node) -> onnx.NodeProto:
    """With its bodies as they are now. Those of a node that is not in the model yet are only in its proto."""
    if not any(body.entries("output") for body in node.bodies):
        return node.proto
    copy = onnx.NodeProto()
    copy.CopyFrom(node.proto)
    for body, (_, graph) in zip(node.bodies, subgraphs(copy), strict=True):
        _fill(graph, body, _as_it_is)
    return copy


def assemble_body(scope: Scope) -> onnx.GraphProto:
    assert isinstance(scope.proto, onnx.GraphProto)
    proto = onnx.GraphProto()
    proto.CopyFrom(scope.proto)
    _fill(proto, scope, _as_it_is)
    return proto


def _fill(proto: onnx.GraphProto | onnx.FunctionProto, scope: Scope, store: Store) -> None:
    # A graph that nobody edited keeps its order, even a wrong one.
    nodes = scope.sorted_nodes() if _has_new_nodes(scope) else scope.in_file_order()
    _replace(proto.node, [node.proto for node in nodes])
    for node, copy in zip(nodes, proto.node, strict=True):
        if node.bodies:
            for body, (_, graph) in zip(node.bodies, subgraphs(copy), strict=True):
                _fill(graph, body, store)
    _replace(proto.value_info, [entry.proto for entry in scope.entries("value_info")])
    if isinstance(proto, onnx.GraphProto):
        _replace(proto.input, [entry.proto for entry in scope.entries("input")])
        _replace(proto.output, [entry.proto for entry in scope.entries("output")])
        if scope.parent:
            _update_weights(proto, scope, store)


def _has_new_nodes(scope: Scope) -> bool:
    return any(len(node.order) > 1 or any(map(_has_new_nodes, node.bodies)) for node in scope.nodes)


def _update_weights(proto: onnx.GraphProto, scope: Scope, store: Store) -> None:
    """In place: protobuf frees nothing on removal, so replacing the list would hold every weight twice."""
    entries = scope.entries("initializer")
    kept = {entry.order[0] for entry in entries if len(entry.order) == 1}
    for index in reversed(range(len(proto.initializer))):
        if index not in kept:
            del proto.initializer[index]
    for entry in entries:
        if len(entry.order) > 1:
            proto.initializer.append(store(entry.proto))


def _replace(field: Any, messages: list[Any]) -> None:
    del field[:]
    field.extend(messages)

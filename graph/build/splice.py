"""Taking one node out as a model of its own, for onnx's tools to work on, and putting a graph in its place."""

import copy
from collections.abc import Iterable, Mapping, Sequence

import onnx
import onnx.inliner
from onnx import helper

from ..analysis.facts import Facts
from ..errors import Undecided
from ..ir.assemble import assemble_function
from ..ir.bodies import defined_names
from ..ir.model import Fresh, node_parts, subgraphs
from ..ir.parts import Node, Part


def alone(facts: Facts, node: Node) -> onnx.ModelProto:
    """With the types and static sizes of its inputs, and the values of those that are small constants."""
    imports = [entry.proto for entry in node.scope.top.entries("opset_import")]
    model = onnx.ModelProto(ir_version=10, opset_import=imports)
    graph = model.graph
    graph.name = "alone"
    graph.node.append(node.proto)
    for name in dict.fromkeys(filter(None, node.inputs)):
        fact = facts[node.scope.find(name)]
        dims = None if fact.shape is None else [dim if isinstance(dim, int) else None for dim in fact.shape]
        if fact.constant is not None:
            graph.initializer.append(onnx.numpy_helper.from_array(fact.constant, name))
            graph.value_info.append(helper.make_tensor_value_info(name, fact.dtype, dims))
        else:
            graph.input.append(helper.make_tensor_value_info(name, fact.dtype or onnx.TensorProto.FLOAT, dims))
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in node.outputs if name)
    return model


def expanded(facts: Facts, node: Node) -> onnx.ModelProto:
    """`alone`, with the body of its function in place of the node: the model's function, or the op's definition."""
    model, proto = facts.model, alone(facts, node)
    try:
        if function := model.callee(node):
            assert isinstance(function.proto, onnx.FunctionProto)
            given = {attribute.name for attribute in node.proto.attribute}
            proto.graph.node[0].attribute.extend(a for a in function.proto.attribute_proto if a.name not in given)
            proto.functions.extend(assemble_function(e.body) for e in model.main.entries("functions") if e.body)
            result = onnx.inliner.inline_local_functions(proto)
        else:
            result = onnx.inliner.inline_selected_functions(proto, [("", node.op)], inline_schema_functions=True)
    except (RuntimeError, ValueError, onnx.checker.ValidationError) as error:
        raise Undecided(f"onnx cannot inline it ({error})") from None
    if any((each.domain, each.op_type) == (node.proto.domain, node.proto.op_type) for each in result.graph.node):
        raise Undecided("it has no definition in other ops")
    return result


def in_place_of(node: Node, graph: onnx.GraphProto, fresh: Fresh, reads: Iterable[str] = ()) -> list[onnx.NodeProto]:
    """The graph as nodes that write the node's outputs. Of its weights, those named in `reads` exist already."""
    existing = set(reads)
    nodes = [constant_node(weight.name, weight) for weight in graph.initializer if weight.name not in existing]
    nodes += map(copy.deepcopy, graph.node)
    own = {name: None for each in nodes for name in each.output if name}
    names: dict[str, str] = {}
    copies: list[onnx.NodeProto] = []
    wanted = node.outputs if len(node.outputs) == len(graph.output) else filter(None, node.outputs)
    for inner, outer in zip((result.name for result in graph.output), wanted, strict=True):
        if outer and inner in own and inner not in names:
            names[inner] = outer
        elif outer:
            copies.append(helper.make_node("Identity", [inner], [outer]))
    names |= {name: fresh(f"{node.label}/{name}") for name in own if name not in names}
    for each in nodes:
        _rename(each, names, fresh)
        each.name = node.proto.name if node.outputs[0] in each.output else fresh(f"{node.label}/{each.op_type}")
    for each in copies:
        each.input[0] = names.get(each.input[0], each.input[0])
    return nodes + copies


def constant_node(name: str, value: onnx.TensorProto) -> onnx.NodeProto:
    """Unlike an initializer, it may stand in any graph or function, under any IR version."""
    return helper.make_node("Constant", [], [name], value=value)


def parts_after(node: Node, protos: Sequence[onnx.NodeProto]) -> list[Part]:
    """New nodes at the place of an old one, with all that is in their bodies."""
    return [part for index, proto in enumerate(protos) for part in node_parts(node.scope, (*node.order, index), proto)]


def _rename(node: onnx.NodeProto, names: Mapping[str, str], fresh: Fresh) -> None:
    node.input[:] = [names.get(name, name) for name in node.input]
    node.output[:] = [names.get(name, name) for name in node.output]
    for _, body in subgraphs(node):
        # A body may not reuse a name from around it, and what is around it is about to change.
        inner = {**names, **{name: fresh(name) for name in defined_names(body)}}
        for each in (*body.input, *body.initializer, *body.value_info, *body.output):
            each.name = inner.get(each.name, each.name)
        for each in body.node:
            _rename(each, inner, fresh)

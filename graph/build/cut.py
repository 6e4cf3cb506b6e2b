"""Cutting a region out of a model. That of an edit is cut out twice: as it is, and as it would be."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import onnx

from ..analysis.facts import CallFacts, Facts
from ..analysis.sizes import Array, Fact, Source
from ..io.external import byte_count, inlined, is_external, tensors
from ..ir.assemble import assemble_function, assemble_node
from ..ir.bodies import free_names
from ..ir.edit import Edit
from ..ir.model import Model, subgraphs
from ..ir.parts import Entry, Node, Part, Scope, Tensor

Definition = Part | onnx.TensorProto | None
"""What a name stands for in a region. None makes it an input."""


class Region(NamedTuple):
    """Some nodes of a graph, with the weights that they read and the tensors that enter and leave."""

    nodes: list[Node]
    """Producers first."""
    weights: dict[str, onnx.TensorProto]
    inputs: list[str]
    outputs: list[str]

    @staticmethod
    def computing(outputs: Iterable[str], define: Callable[[str], Definition]) -> Region:
        region = Region([], {}, [], list(outputs))
        seen: set[str] = {""}
        waiting: list[str | Node] = list(reversed(region.outputs))
        while waiting:
            if isinstance(name := waiting.pop(), Node):
                region.nodes.append(name)
            elif name not in seen:
                seen.add(name)
                if isinstance(part := define(name), Node):
                    seen.update(part.outputs)
                    waiting += [part, *reversed(free_names(assemble_node(part)) if part.bodies else part.inputs)]
                elif part is None:
                    region.inputs.append(name)
                else:
                    region.weights[name] = part.proto if isinstance(part, Entry) else part
        return region

    @property
    def weight_bytes(self) -> int:
        return sum(map(byte_count, self.weights.values()))

    def as_model(
        self, model: Model, scope: Scope, inputs: Mapping[str, Fact], arriving: Sequence[Part] = ()
    ) -> onnx.ModelProto:
        """`arriving` may hold functions and opsets that the model does not have yet."""
        proto = onnx.ModelProto(ir_version=10)
        graph = proto.graph
        graph.name = "region"
        graph.node.extend(map(assemble_node, self.nodes))
        for name in self.inputs:
            fact = inputs[name]
            shape = None if fact.shape is None else [dim if isinstance(dim, int) else None for dim in fact.shape]
            graph.input.append(onnx.helper.make_tensor_value_info(name, fact.dtype, shape))
        graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, self.outputs))
        for name, weight in self.weights.items():
            graph.initializer.append(weight)
            graph.initializer[-1].name = name
        new = [part for part in arriving if isinstance(part, Entry)]
        imports = [*scope.top.entries("opset_import"), *(entry for entry in new if entry.field == "opset_import")]
        proto.opset_import.extend({entry.name: entry.proto for entry in imports}.values())
        proto.functions.extend(map(assemble_function, dict.fromkeys(_called(model, self.nodes))))
        proto.functions.extend(entry.proto for entry in new if entry.field == "functions")
        return proto

    def runnable(self, facts: Facts, scope: Scope, dtypes: Mapping[str, int], arriving: Sequence[Part] = ()) -> bytes:
        """A model that needs no other file, and that takes inputs of any shape."""
        proto = self.as_model(facts.model, scope, {name: Fact(dtypes[name]) for name in self.inputs}, arriving)
        graph = proto.graph
        for index, node in enumerate(graph.node):
            if isinstance(facts, CallFacts):
                node.CopyFrom(facts.bound(node))
            node.name = f"node {index}"  # onnxruntime refuses repeated names, which ONNX allows
        for index, info in enumerate(graph.output):  # an output may also be an input, a weight or another output
            graph.node.add(op_type="Identity", input=[info.name], output=[result := f"graphedit result {index}"])
            info.name = result
        for tensor in [*filter(is_external, tensors(proto))]:
            tensor.CopyFrom(inlined(tensor, facts.model.folder))
        if proto.functions or any(node.bodies for node in self.nodes):
            erase_declared_shapes(proto)
        return proto.SerializeToString()


class Cut(NamedTuple):
    """The region of an edit, with the nodes that compute its constants and sizes."""

    facts: Facts
    scope: Scope
    edit: Edit
    before: Region
    after: Region

    @staticmethod
    def around(facts: Facts, edit: Edit, involved: Sequence[Node], replaced: Mapping[Tensor, Array]) -> Cut:
        """Up to every tensor that the edit computes anew.

        `involved` may name nodes that stay, such as a Pad that another conv still reads.
        """
        new = definitions(edit)
        pairs = [(name, name) for node in edit.old_nodes for name in node.outputs if name and name in new]
        pairs += [(a, b) for old, copy in edit.rewired for a, b in zip(old.inputs, copy.inputs, strict=True) if a != b]

        def stand_in(tensor: Tensor) -> Definition:
            return onnx.numpy_helper.from_array(replaced[tensor], tensor.name) if tensor in replaced else None

        return Cut.up_to(dict.fromkeys(pairs), facts, edit, involved, stand_in)

    @staticmethod
    def up_to(
        outputs: Collection[tuple[str, str]],
        facts: Facts,
        edit: Edit,
        involved: Sequence[Node],
        stand_in: Callable[[Tensor], Definition],
    ) -> Cut:
        """Each output has a name before the edit and one after it."""
        scope, inner, new = involved[-1].scope, {*involved, *edit.old_nodes}, definitions(edit)

        def old(name: str) -> Definition:
            part = facts.definition(tensor := scope.find(name))
            return stand_in(tensor) or (part if part in inner or facts[tensor].source != Source.DATA else None)

        before = Region.computing((name for name, _ in outputs), old)
        after = Region.computing((name for _, name in outputs), lambda name: new.get(name) or old(name))
        return Cut(facts, scope, edit, before, after)

    @property
    def inputs(self) -> list[str]:
        return list(dict.fromkeys(self.before.inputs + self.after.inputs))


def definitions(edit: Edit) -> dict[str, Part]:
    """The tensors that an edit brings, and what defines each."""
    new: dict[str, Part] = {name: node for node in edit.new_nodes for name in node.outputs}
    return new | {part.name: part for part in edit.added if isinstance(part, Entry) and part.field == "initializer"}


def erase_declared_shapes(model: onnx.ModelProto) -> None:
    """All but those of the model's inputs. A runtime believes them, and they may be stale."""
    holders: list[onnx.GraphProto | onnx.FunctionProto] = [model.graph, *model.functions]
    declared = [*model.graph.output]
    for holder in holders:
        declared += holder.value_info
        for node in holder.node:
            for _, body in subgraphs(node):
                holders.append(body)
                # A body keeps its ranks, and a Loop the shape of its counter and condition: onnxruntime needs them.
                fixed = 2 if node.op_type == "Loop" else 0
                for info in (*body.input[fixed:], *body.output):
                    for dim in info.type.tensor_type.shape.dim:
                        dim.Clear()
    for info in declared:
        if info.type.HasField("tensor_type"):
            info.type.tensor_type.ClearField("shape")


def _called(model: Model, nodes: Iterable[Node]) -> Iterator[Scope]:
    for node in nodes:
        callees = [function] if (function := model.callee(node)) else []
        yield from callees
        for scope in (*callees, *node.bodies):
            yield from _called(model, scope.in_file_order())

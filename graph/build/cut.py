"""The part of a model that an edit touches, cut out twice: as it is, and as it would be."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import onnx

from ..ir.assemble import assemble_function
from ..ir.edit import Edit
from ..io.external import inlined, is_external
from ..analysis.facts import Facts
from ..ir.parts import Entry, Node, Part, Tensor
from ..ir.scope import Scope
from ..analysis.sizes import Array, Source


@dataclass(frozen=True)
class Side:
    nodes: list[Node]
    """Producers first, with the nodes that compute their constants and sizes."""
    weights: dict[str, onnx.TensorProto]
    inputs: list[str]
    outputs: list[str]


@dataclass(frozen=True)
class Cut:
    facts: Facts
    scope: Scope
    edit: Edit
    before: Side
    after: Side

    @staticmethod
    def around(facts: Facts, edit: Edit, involved: Sequence[Node], replaced: Mapping[Tensor, Array]) -> Cut:
        """`involved` may name nodes that stay, such as a Pad that another conv still reads."""
        scope = involved[-1].scope
        new: dict[str, Part] = {name: node for node in edit.new_nodes for name in node.outputs}
        new |= {part.name: part for part in edit.added if isinstance(part, Entry) and part.field == "initializer"}
        pairs = [(name, name) for node in edit.old_nodes for name in node.outputs if name and name in new]
        pairs += [(a, b) for old, copy in edit.rewired for a, b in zip(old.inputs, copy.inputs, strict=True) if a != b]
        pairs = list(dict.fromkeys(pairs))
        inner = {*involved, *edit.old_nodes}

        def old(name: str) -> Part | onnx.TensorProto | None:
            if (tensor := scope.find(name)) in replaced:
                return onnx.numpy_helper.from_array(replaced[tensor], name)
            part = facts.definition(tensor)
            return part if part in inner or facts[tensor].source != Source.DATA else None

        before = side_for([name for name, _ in pairs], old)
        return Cut(facts, scope, edit, before, side_for([name for _, name in pairs], lambda n: new.get(n) or old(n)))

    @property
    def inputs(self) -> list[str]:
        return list(dict.fromkeys(self.before.inputs + self.after.inputs))

    def model(self, side: Side, dtypes: Mapping[str, int], bind: Callable[[onnx.NodeProto], onnx.NodeProto]) -> bytes:
        model = self.facts.model
        proto = onnx.ModelProto(ir_version=10)
        graph = proto.graph
        graph.name = "region"
        graph.node.extend([bind(node.proto) for node in side.nodes])
        for index, name in enumerate(side.outputs):
            graph.node.add(op_type="Identity", input=[name], output=[result := f"graphedit result {index}"])
            graph.output.add(name=result)
        for name in side.inputs:
            graph.input.add(name=name).type.tensor_type.elem_type = dtypes[name]
        for name, weight in side.weights.items():
            graph.initializer.append(inlined(weight, model.folder))
            graph.initializer[-1].name = name
        for index, node in enumerate(graph.node[:]):
            node.name = f"node {index}"  # onnxruntime refuses repeated names, which ONNX allows
            for attribute in node.attribute[:]:
                if attribute.HasField("t") and is_external(attribute.t):
                    attribute.t.CopyFrom(inlined(attribute.t, model.folder))
        arriving = [part for part in self.edit.added if isinstance(part, Entry)]
        imports = [*self.scope.top.entries("opset_import"), *(e for e in arriving if e.field == "opset_import")]
        proto.opset_import.extend({entry.name: entry.proto for entry in imports}.values())
        proto.functions.extend(map(assemble_function, {body for node in side.nodes if (body := model.callee(node))}))
        if side is self.after:
            proto.functions.extend(entry.proto for entry in arriving if entry.field == "functions")
        return proto.SerializeToString()


def side_for(outputs: Iterable[str], define: Callable[[str], Part | onnx.TensorProto | None]) -> Side:
    side = Side([], {}, [], list(outputs))
    seen: set[str] = {""}
    waiting: list[str | Node] = list(reversed(side.outputs))
    while waiting:
        if isinstance(name := waiting.pop(), Node):
            side.nodes.append(name)
        elif name not in seen:
            seen.add(name)
            if isinstance(part := define(name), Node):
                seen.update(part.outputs)
                waiting += [part, *reversed(part.inputs)]
            elif part is None:
                side.inputs.append(name)
            else:
                side.weights[name] = part.proto if isinstance(part, Entry) else part
    return side

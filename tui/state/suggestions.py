"""What an edit's form starts with, given the box under the cursor."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

from ...graph.analysis.facts import Facts
from ...graph.analysis.sizes import Source
from ...graph.ir.ops import CONVS
from ...graph.ir.parts import Node
from ...graph.manual_edits.attributes import attribute_text, is_typable, kind_of
from ...graph.manual_edits.base import scope_name, unique_name
from .editor_state import EditorState

_CONV_ORDER = ("strides", "pads", "dilations")


@dataclass(frozen=True)
class Suggestions:
    inside: str
    values: dict[str, str]
    """By "field", or by "kind.field" where edits differ."""
    attributes: dict[str, str] = field(default_factory=dict[str, str])
    """Each that the node has or could have, with its value."""
    names: tuple[str, ...] = ()
    """Of tensors, to complete from."""

    def value(self, kind: str, name: str) -> str | None:
        return self.values.get(f"{kind}.{name}", self.values.get(name))

    def completions(self, name: str) -> Iterable[str]:
        if name == "name":
            return self.attributes
        return () if name in ("value", "to") else self.names


def suggestions(state: EditorState, key: Hashable) -> Suggestions:
    scope, model, facts = state.navigation.scope, state.session.model, state.session.facts
    names = tuple(sorted({*scope.producers, *scope.readers}))
    inputs = [entry.name for entry in model.inputs()] or [""]
    tensor = _tensor_of(key)
    source = tensor if tensor in inputs else inputs[0]
    dynamic = (name for name in inputs if name and facts[model.main.find(name)].static is None)
    open_inputs = {name: state.session.shown[model.main.find(name)].shape for name in dynamic}
    values = {
        "tensor": tensor,
        "rename-tensor.to": tensor,
        "cut.outputs": tensor,
        "output": tensor if scope.is_output(tensor) else model.main.entries("output")[-1].name,
        "set-input.input": source,
        "shape": ", ".join(map(str, facts[model.main.find(source)].shape or ())),
        "op": "Relu",
        "static.shapes": "; ".join(f"{name}={','.join(map(str, shape or ()))}" for name, shape in open_inputs.items()),
        "version": str(model.main.opset()),
    }
    if not isinstance(key, Node) or key not in scope.nodes:
        return Suggestions(scope_name(scope), values, {}, names)
    attributes = _attributes(key, facts)
    first = next((name for name in (*_CONV_ORDER, *attributes) if attributes.get(name)), next(iter(attributes), ""))
    weights = (name for name in key.inputs if name and facts[scope.find(name)].source == Source.CONSTANT)
    values |= {
        "node": unique_name(key),
        "rename-node.to": key.proto.name,
        "reconnect.input": "0",
        "reconnect.tensor": key.input(0),
        "name": first,
        "value": attributes.get(first, ""),
        "weight": next(weights, ""),
    }
    return Suggestions(scope_name(scope), values, attributes, names)


def _tensor_of(key: Hashable) -> str:
    """A box is a node, an input by its name, or an output."""
    match key:
        case Node():
            return key.outputs[0]
        case str(name) | ("output", str(name)):
            return name
        case _:
            return ""


def _attributes(node: Node, facts: Facts) -> dict[str, str]:
    known = node.schema.attributes.items() if node.schema else ()
    attributes = {a.name: attribute_text(a) for a in node.proto.attribute if is_typable(a.type) and not a.ref_attr_name}
    attributes |= {name: "" for name, each in known if name not in attributes and is_typable(kind_of(each))}
    if node.op in CONVS and (rank := (facts[node.scope.find(node.input(0))].rank or 2) - 2):
        for name, default in (("strides", ["1"] * rank), ("dilations", ["1"] * rank), ("pads", ["0"] * 2 * rank)):
            attributes[name] = attributes.get(name) or ", ".join(default)
    return attributes

"""Edits of one node."""

import copy
from dataclasses import dataclass
from typing import ClassVar

import onnx

from ..analysis.facts import Facts
from ..errors import UserError
from ..ir.edit import Edit
from ..ir.model import with_bodies
from ..ir.parts import Node
from .attributes import parse_attribute
from .base import Effect, HandEdit, asking, readers_of, renaming, stored_shapes


@dataclass(frozen=True)
class SetAttribute(HandEdit):
    """Change an attribute"""

    kind: ClassVar[str] = "set-attribute"
    node: str = asking("node")
    name: str = asking("attribute")
    value: str = asking("value, or nothing to remove it", "")

    def edit(self, facts: Facts) -> Edit:
        node = self.find_node(facts.model, self.node)
        others = [attribute for attribute in node.proto.attribute if attribute.name != self.name]
        if self.value.strip():
            others.append(parse_attribute(node.proto, node.schema, self.name, self.value))
        elif len(others) == len(node.proto.attribute):
            raise UserError(f'{node.label} has no attribute "{self.name}" to remove.')
        places = {attribute.name: place for place, attribute in enumerate(node.proto.attribute)}
        proto = copy.deepcopy(node.proto)
        del proto.attribute[:]
        proto.attribute.extend(sorted(others, key=lambda attribute: places.get(attribute.name, len(places))))
        if sum(attribute.HasField("g") for attribute in others) < sum(a.HasField("g") for a in node.proto.attribute):
            raise UserError(f"{self.name} is a body, which the node cannot do without.")
        if proto == node.proto:
            raise UserError(f"That is what {self.name} is now.")
        return Edit((node,), (node.successor(proto),))

    @property
    def subject(self) -> str:
        return f"{self.node} {self.name}={self.value.replace(' ', '')}"


@dataclass(frozen=True)
class RenameNode(HandEdit):
    """Rename the node"""

    kind: ClassVar[str] = "rename-node"
    effect: ClassVar[Effect] = Effect.NONE
    node: str = asking("node")
    to: str = asking("new name")

    def edit(self, facts: Facts) -> Edit:
        node = self.find_node(facts.model, self.node)
        if self.to and any(other.proto.name == self.to for other in node.scope.nodes):
            raise UserError(f'A node is already called "{self.to}".')
        proto = copy.deepcopy(node.proto)
        proto.name = self.to
        return Edit((node,), (node.successor(proto),))


@dataclass(frozen=True)
class Reconnect(HandEdit):
    """Reconnect an input"""

    kind: ClassVar[str] = "reconnect"
    node: str = asking("node")
    input: str = asking("which input, counting from 0")
    tensor: str = asking("the tensor to read, or nothing to leave it out", "")

    def edit(self, facts: Facts) -> Edit:
        node = self.find_node(facts.model, self.node)
        most = max(len(node.inputs) + 1, len(node.schema.inputs) if node.schema else 0)
        if not self.input.strip().isdecimal() or (position := int(self.input)) >= most:
            raise UserError(f'The input is a number from 0 to {most - 1}, not "{self.input}".')
        proto = copy.deepcopy(node.proto)
        proto.input.extend([""] * (position + 1 - len(node.inputs)))
        proto.input[position] = self.tensor
        return Edit((node,), (node.successor(proto),))


@dataclass(frozen=True)
class Bypass(HandEdit):
    """Bypass the node: its readers get its input"""

    kind: ClassVar[str] = "bypass"
    node: str = asking("node")
    input: str = asking("which input, counting from 0", "0")

    def edit(self, facts: Facts) -> Edit:
        node = self.find_node(facts.model, self.node)
        scope = node.scope
        if not self.input.strip().isdecimal() or not (source := node.input(int(self.input))):
            raise UserError(f'{node.label} has no input "{self.input}".')
        result = node.outputs[0]
        if scope.is_output(result):  # the name is part of the interface, so something has to write it
            name = facts.model.fresh_names()(f"{result}_identity")
            keeper = onnx.helper.make_node("Identity", [source], [result], name)
            return Edit(tuple(with_bodies([node])), (Node(scope, (*node.order, 0), keeper),))
        readers = readers_of(scope.find(result))
        removed = (*with_bodies([node]), *readers, *stored_shapes(scope, node.outputs))
        return Edit(removed, tuple(renaming(reader, {result: source}) for reader in readers))


@dataclass(frozen=True)
class Delete(HandEdit):
    """Delete the node"""

    kind: ClassVar[str] = "delete"
    effect: ClassVar[Effect] = Effect.NONE
    node: str = asking("node")

    def edit(self, facts: Facts) -> Edit:
        node = self.find_node(facts.model, self.node)
        return Edit((*with_bodies([node]), *stored_shapes(node.scope, node.outputs)), ())

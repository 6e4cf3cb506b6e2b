"""Writing an edit: add nodes, say which old tensors they now compute, and finish."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, MutableSequence, Sequence
from typing import Any, cast

import numpy as np
import onnx

from ..analysis.sizes import Array
from ..errors import InvalidGraph
from ..ir.bodies import free_names
from ..ir.edit import Edit
from ..ir.model import Model, function_entry, node_parts, with_bodies
from ..ir.parts import DEFINING, Entry, Node, Order, Part, Tensor
from ..ir.schemas import function_name, input_positions
from .unused import left_unused

_serial = itertools.count()
_AT_THE_END = 1 << 40


class Draft:
    """Spells new nodes for the model's opset and IR version, under fresh names. The model is not touched."""

    def __init__(self, model: Model, place: Node) -> None:
        self.model = model
        self.scope = place.scope
        self.place = place
        """New nodes go right after this one in the file."""
        self.fresh = model.fresh_names()
        self._nodes: list[tuple[Order, onnx.NodeProto]] = []
        self._weights: list[onnx.TensorProto] = []
        self._imports: list[Entry] = []
        self._successors: dict[str, str] = {}
        self._discarded: list[Part] = []
        self._copied: dict[Node, onnx.NodeProto] = {}

    @property
    def opset(self) -> int:
        return self.scope.opset()

    def constant(self, name: str, value: Array) -> str:
        tensor = onnx.numpy_helper.from_array(value, self.fresh(name))
        # A function has no initializers, and under IR 3 a body's would have to be among its inputs.
        if self.scope.top.is_function or (self.scope.parent and self.model.proto.ir_version < 4):
            self._append(onnx.helper.make_node("Constant", [], [tensor.name], value=tensor))
        else:
            self._weights.append(tensor)
        return tensor.name

    def substitute(self, node: Node, protos: Sequence[onnx.NodeProto]) -> None:
        """Put ready-made nodes, which write the outputs of `node`, in its place."""
        for proto in protos:
            self._append(proto)
        for name in filter(None, node.outputs):
            self.replace(name, name)

    def add(self, op: str, name: str, inputs: Sequence[str], **settings: Any) -> str:
        return self.add_many(op, name, inputs, 1, **settings)[0]

    def add_many(self, op: str, name: str, inputs: Sequence[str], outputs: int, **settings: Any) -> list[str]:
        """Each setting becomes an attribute or an input, whichever this opset wants. A `str` input is a tensor."""
        domain, _, op_type = op.rpartition(":")
        proto = onnx.NodeProto(op_type=op_type, name=self.fresh(name), input=inputs, domain=domain or None)
        return self._complete(proto, outputs, settings)

    def copy(self, node: Node, inputs: Mapping[int, str], name: str | None = None, **settings: Any) -> list[str]:
        """A node like `node` with some inputs and settings changed. A setting of None is dropped."""
        proto = onnx.NodeProto()
        proto.CopyFrom(node.proto)
        proto.name = self.fresh(name or node.label)
        for position, tensor in inputs.items():
            _set_input(proto, position, tensor)
        if name is None:
            self._copied[node] = proto
        return self._complete(proto, len(node.outputs), settings)

    def define(self, function: onnx.FunctionProto, version: int) -> None:
        """Give the model a function, unless it has it already, and import its domain where it will be called."""
        main = self.model.main
        if not main.entry("functions", function_name(function.domain, function.name)):
            self._imports.append(function_entry(main, _last(), function))
        for scope in {main, self.scope.top}:
            if not scope.opset(function.domain):
                opset = onnx.helper.make_opsetid(function.domain, version)
                self._imports.append(Entry(scope, "opset_import", _last(), function.domain, opset))

    def replace(self, old: str, new: str) -> None:
        """State that `new` has the value of `old`. The node that wrote `old` goes."""
        self._successors[old] = new

    def discard(self, *parts: Part) -> None:
        """These go with nothing in their place."""
        self._discarded += parts

    def finish(self) -> Edit:
        aliases = self._hand_over_names()
        rewired = self._rewire(aliases) if aliases else {}
        replaced = [self.scope.producers[old] for old in self._successors]
        replaced += [part for part in self._discarded if isinstance(part, Node)]
        needed = {*self._successors, *aliases.values()}
        arriving = [*self._new_parts(needed), *rewired.values()]
        leaving = [*with_bodies(dict.fromkeys(replaced)), *rewired]
        removed = left_unused(self.model, leaving, arriving, may_go=_has_no_body)
        removed |= dict.fromkeys(self._discarded)
        for node, proto in self._copied.items():
            if node in removed:
                proto.name = node.proto.name
        kept = [(old, copy) for old, copy in rewired.items() if copy not in removed]
        added = [part for part in arriving if part not in removed]
        for part in arriving:
            removed.pop(part, None)
        edit = Edit(tuple(removed), (*self._imports, *added), tuple(kept))
        _validate(edit)
        return edit

    def parts_for(self, name: str) -> list[Part]:
        """The drafted nodes and weights that compute a tensor, for a caller that makes the edit itself."""
        return self._new_parts({name})

    def _complete(self, proto: onnx.NodeProto, outputs: int, settings: Mapping[str, Any]) -> list[str]:
        positions = input_positions(proto.op_type, proto.domain, self.scope.opset(proto.domain))
        attributes = proto.attribute
        for index in reversed(range(len(attributes))):
            if attributes[index].name in settings:
                del attributes[index]
        for key, value in settings.items():
            if key in positions:
                if value is not None and not isinstance(value, str):
                    array: Array = np.array(value, getattr(value, "dtype", np.int64))
                    value = self.constant(f"{proto.name}_{key}", array)
                _set_input(proto, positions[key], value or "")
            elif isinstance(value, list) and {*map(type, cast("list[Any]", value))} == {int}:
                # The same as below, in a fifth of the time.
                attributes.add(name=key, ints=value, type=onnx.AttributeProto.INTS)
            elif value is not None:
                attributes.append(onnx.helper.make_attribute(key, value))
        names = [self.fresh(f"{proto.name}_out{index if outputs > 1 else ''}") for index in range(outputs)]
        proto.output[:] = names
        self._append(proto)
        return names

    def _append(self, proto: onnx.NodeProto) -> None:
        self._nodes.append(((*self.place.order, len(self._nodes)), proto))

    def _hand_over_names(self) -> dict[str, str]:
        """Give new tensors the names of those they replace. Return those that cannot be: old name → its stand-in."""
        ours = {name for _, proto in self._nodes for name in proto.output[:]} | {w.name for w in self._weights}
        renamed: dict[str, str] = {}
        aliases: dict[str, str] = {}
        for old, new in sorted(self._successors.items(), key=lambda pair: not self.scope.is_output(pair[0])):
            if new in ours and new not in renamed:
                renamed[new] = old
            elif self.scope.is_output(old):
                renamed[self.add("Identity", f"{old}_identity", [new])] = old
            else:
                aliases[old] = renamed.get(new, new)
        either = aliases | renamed
        for _, proto in self._nodes:
            _rename(proto.input, either)
            _rename(proto.output, renamed)
        for weight in self._weights:
            weight.name = renamed.get(weight.name, weight.name)
        return aliases

    def _rewire(self, aliases: Mapping[str, str]) -> dict[Node, Node]:
        copies: dict[Node, Node] = {}
        for node in sorted({node for old in aliases for node in self.scope.readers.get(old, ())}):
            if node.scope is self.scope and any(name in self._successors for name in node.outputs):
                continue
            proto = onnx.NodeProto()
            proto.CopyFrom(node.proto)
            proto.input[:] = [aliases.get(n, n) if node.scope.find(n).scope is self.scope else n for n in node.inputs]
            copies[node] = node.successor(proto)
        return copies

    def _new_parts(self, needed: set[str]) -> list[Part]:
        """Only what the replaced tensors need, so that a rule may draft more than it uses."""
        parts: list[Part] = []
        for order, proto in reversed(self._nodes):
            if not needed.isdisjoint(proto.output[:]):
                node, *inside = node_parts(self.scope, order, proto)
                assert isinstance(node, Node)
                needed.update(free_names(proto) if node.bodies else node.inputs)
                parts += [*reversed(inside), node]
        parts.reverse()
        for weight in self._weights:
            if weight.name in needed:
                parts.append(Entry(self.scope, "initializer", _last(), weight.name, weight))
                if self.model.proto.ir_version < 4:
                    declared = onnx.helper.make_tensor_value_info(weight.name, weight.data_type, weight.dims)
                    parts.append(Entry(self.scope, "input", _last(), weight.name, declared))
        return parts


def _has_no_body(node: Node) -> bool:
    return not node.bodies


def _last() -> Order:
    return (_AT_THE_END, next(_serial))


def _set_input(proto: onnx.NodeProto, position: int, name: str) -> None:
    inputs = proto.input[:]
    inputs += [""] * (position + 1 - len(inputs))
    inputs[position] = name
    while inputs and not inputs[-1]:
        inputs.pop()
    proto.input[:] = inputs


def _rename(names: MutableSequence[str], new: Mapping[str, str]) -> None:
    for position, name in enumerate(names[:]):
        if name in new:
            names[position] = new[name]


def _written(parts: Sequence[Part]) -> set[Tensor]:
    written: set[Tensor] = set()
    for part in parts:
        if isinstance(part, Node):
            written.update(map(part.scope.own, filter(None, part.outputs)))
        elif part.field in DEFINING:
            written.add(part.scope.own(part.name))
    return written


def _validate(edit: Edit) -> None:
    """No edit may leave an input dangling."""
    removed, arriving = set(edit.removed), _written(edit.added)
    gone = _written(edit.removed) - arriving
    for scope, name in gone:
        if not removed.issuperset([*scope.named("output", name), *scope.readers.get(name, ())]):
            raise InvalidGraph(f"the tensor {name} is still needed")
    for part in edit.added:
        for name in filter(None, part.inputs) if isinstance(part, Node) else ():
            scope = part.scope
            while (tensor := scope.own(name)) not in arriving and (tensor in gone or not scope.defines(name)):
                if (scope := scope.parent) is None:
                    raise InvalidGraph(f"nothing writes the tensor {name}")

"""Putting a new node on a wire."""

import re
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import onnx

from ..draft import Draft
from ..edit import Edit
from ..errors import UserError
from ..facts import Facts
from ..parts import Node, find_schema
from ..sizes import Array, numpy_type
from .attributes import parse_attribute
from .base import HandEdit, asking, listed, readers_of, renaming


@dataclass(frozen=True)
class Insert(HandEdit):
    """Insert a node behind a tensor"""

    kind: ClassVar[str] = "insert"
    tensor: str = asking("tensor")
    op: str = asking("op, such as Relu")
    settings: str = asking("settings, such as alpha=0.1 or axes=1,2", "")
    inputs: str = asking("further inputs: tensors or numbers", "")

    def edit(self, facts: Facts) -> Edit:
        model = facts.model
        scope, name = tensor = self.find_tensor(model, self.tensor)
        if (schema := find_schema(op := self.op.strip(), "", scope.opset())) is None:
            raise UserError(f'Opset {scope.opset()} has no op "{op}".')
        producer, readers = scope.producers.get(name), readers_of(tensor)
        draft = Draft(model, producer or Node(scope, (-1,), onnx.NodeProto()))
        dtype = facts[tensor].dtype
        settings = {key: _setting(schema, key, text, dtype) for key, text in _pairs(self.settings)}
        extras = [_operand(draft, op, word, dtype) for word in listed(self.inputs)]
        if producer and scope.is_output(name):  # the new node takes over the name, so that the output keeps it
            earlier = draft.fresh(f"{name}_before")
            result = draft.add(op, op, [earlier, *extras], **settings)
            *others, node = sorted(draft.parts_for(result), key=lambda part: isinstance(part, Node))
            assert isinstance(node, Node)
            return Edit(
                (producer,), (renaming(producer, {}, {name: earlier}), *others, renaming(node, {}, {result: name}))
            )
        if not readers:
            raise UserError(f"Nothing reads {name}, so there is no wire to put a node on.")
        result = draft.add(op, op, [name, *extras], **settings)
        return Edit(
            tuple(readers), (*draft.parts_for(result), *(renaming(reader, {name: result}) for reader in readers))
        )


def _pairs(text: str) -> list[tuple[str, str]]:
    first, *rest = re.split(r"(\w+)\s*=", text)
    if first.strip():
        raise UserError(f'Write settings as name=value, not "{text}".')
    return [(key, value.strip(" ,;")) for key, value in zip(rest[::2], rest[1::2], strict=True)]


def _setting(schema: onnx.defs.OpSchema, key: str, text: str, dtype: int) -> object:
    formal = next((formal for formal in schema.inputs if formal.name == key), None)
    if formal is None:
        return onnx.helper.get_attribute_value(parse_attribute(onnx.NodeProto(op_type=schema.name), schema, key, text))
    like_data = formal.type_str == schema.inputs[0].type_str
    kind = (
        dtype if like_data else onnx.TensorProto.FLOAT if formal.types == {"tensor(float)"} else onnx.TensorProto.INT64
    )
    numbers = _numbers(re.split(r"[\s,]+", text.strip(" []()")), kind)
    return numbers.reshape(()) if like_data and numbers.size == 1 else numbers


def _operand(draft: Draft, op: str, word: str, dtype: int) -> str:
    if draft.scope.find(word).scope.defines(word):
        return word
    return draft.constant(f"{op}_operand", _numbers([word], dtype).reshape(()))


def _numbers(words: list[str], dtype: int) -> Array:
    try:
        return np.array(words).astype(numpy_type(dtype or onnx.TensorProto.FLOAT))
    except (ValueError, OverflowError):
        raise UserError(f'"{", ".join(words)}" is neither a tensor nor numbers of the right type.') from None

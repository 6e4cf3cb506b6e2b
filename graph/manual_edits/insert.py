"""Putting a new node on a wire."""

import itertools
import re
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import onnx
from onnx.defs import OpSchema

from ..analysis.facts import Facts
from ..analysis.sizes import Array, numpy_type
from ..build.draft import Draft
from ..errors import UserError
from ..ir.edit import Edit
from ..ir.parts import Node
from ..ir.schemas import find_schema
from .attributes import parse_attribute
from .base import HandEdit, asking, converted, listed, readers_of, renaming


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
        if (schema := find_schema(op := self.op.strip(), "", scope.opset())) is None or not schema.inputs:
            raise UserError(f'Opset {scope.opset()} has no op "{op}" that takes an input.')
        producer, readers = scope.producers.get(name), readers_of(tensor)
        draft = Draft(model, producer or Node(scope, (-1,), onnx.NodeProto()))
        dtype = facts[tensor].dtype
        settings = {key: _setting(schema, key, text, dtype) for key, text in _pairs(self.settings)}
        formals = itertools.chain(schema.inputs[1:], itertools.repeat(schema.inputs[-1]))  # the last may be variadic
        further = zip(formals, listed(self.inputs), strict=False)
        extras = [_operand(draft, schema, formal, word, dtype) for formal, word in further]
        if missing := [f.name for f in schema.inputs[1 + len(extras) : schema.min_input] if f.name not in settings]:
            raise UserError(f"{op} also needs {missing[0]}: give it as a further input, or as {missing[0]}=…")
        if producer and scope.is_output(name):  # the new node takes over the name, so that the output keeps it
            earlier = draft.fresh(f"{name}_before")
            result = draft.add(op, op, [earlier, *extras], **settings)
            *others, node = sorted(draft.parts_for(result), key=lambda part: isinstance(part, Node))
            assert isinstance(node, Node)
            added = (renaming(producer, {}, {name: earlier}), *others, renaming(node, {}, {result: name}))
            return Edit((producer,), added)
        if not readers:
            raise UserError(f"Nothing reads {name}, so there is no wire to put a node on.")
        result = draft.add(op, op, [name, *extras], **settings)
        rewired = [renaming(reader, {name: result}) for reader in readers]
        return Edit(tuple(readers), (*draft.parts_for(result), *rewired))


def _pairs(text: str) -> list[tuple[str, str]]:
    first, *rest = re.split(r"(\w+)\s*=", text)
    if first.strip():
        raise UserError(f'Write settings as name=value, not "{text}".')
    return [(key, value.strip(" ,;")) for key, value in zip(rest[::2], rest[1::2], strict=True)]


def _setting(schema: OpSchema, key: str, text: str, dtype: int) -> object:
    formal = next((formal for formal in schema.inputs if formal.name == key), None)
    if formal is None:
        return onnx.helper.get_attribute_value(parse_attribute(onnx.NodeProto(op_type=schema.name), schema, key, text))
    return _typed(schema, formal, re.split(r"[\s,]+", text.strip(" []()")), dtype)


def _operand(draft: Draft, schema: OpSchema, formal: OpSchema.FormalParameter, word: str, dtype: int) -> str:
    if draft.scope.find(word).scope.defines(word):
        return word
    return draft.constant(f"{schema.name}_{formal.name}", _typed(schema, formal, [word], dtype))


def _typed(schema: OpSchema, formal: OpSchema.FormalParameter, words: list[str], dtype: int) -> Array:
    """In the data's own type where the op allows it, and else as a list of settings."""
    if formal.type_str == schema.inputs[0].type_str or {"tensor(float)", "tensor(double)"} <= formal.types:
        return _numbers(words, dtype).reshape(() if len(words) == 1 else -1)
    return _numbers(words, onnx.TensorProto.FLOAT if "tensor(float)" in formal.types else onnx.TensorProto.INT64)


def _number(word: str) -> int | float:
    """A float would lose the last digits of a large int64, such as the end of a Slice."""
    return int(word) if re.fullmatch(r"[+-]?\d{1,19}", word) else float(word)


def _numbers(words: list[str], dtype: int) -> Array:
    wanted = numpy_type(dtype or onnx.TensorProto.FLOAT)
    if dtype == onnx.TensorProto.STRING:
        return np.array(words, wanted)
    try:
        values = converted(np.array([_number(word) for word in words]), wanted)
    except ValueError:
        values = None
    if values is None:
        raise UserError(f'"{", ".join(words)}" is neither a tensor nor numbers that {wanted} can hold.')
    return values

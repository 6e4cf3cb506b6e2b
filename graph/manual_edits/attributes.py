"""Attribute values, from and to the way that people type them."""

import re
from typing import Any, NamedTuple, cast

import numpy as np
import onnx
from onnx import AttributeProto

from ..errors import UserError


class _Kind(NamedTuple):
    cell: type[Any]
    is_list: bool
    expected: str


_KINDS: dict[int, _Kind] = {
    AttributeProto.INT: _Kind(int, False, "a whole number"),
    AttributeProto.INTS: _Kind(int, True, "whole numbers, such as 1, 1"),
    AttributeProto.FLOAT: _Kind(float, False, "a number"),
    AttributeProto.FLOATS: _Kind(float, True, "numbers, such as 0.5, 2"),
    AttributeProto.STRING: _Kind(str, False, "a word"),
    AttributeProto.STRINGS: _Kind(str, True, "words"),
}


def is_typable(kind: int) -> bool:
    return kind in _KINDS


def kind_of(known: onnx.defs.OpSchema.Attribute) -> int:
    return int(cast(Any, known.type))


def attribute_text(attribute: AttributeProto) -> str:
    value = onnx.helper.get_attribute_value(attribute)
    cells: list[Any] = value if _KINDS[attribute.type].is_list else [value]
    return ", ".join(map(_cell_text, cells))


def _cell_text(cell: bytes | float | int) -> str:
    if isinstance(cell, float):  # the fewest digits that still tell it from every other float32
        return f"{float(str(np.float32(cell))):.9g}"
    return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)


def parse_attribute(node: onnx.NodeProto, schema: onnx.defs.OpSchema | None, name: str, text: str) -> AttributeProto:
    kinds = {attribute.name: int(attribute.type) for attribute in node.attribute}
    kinds |= {key: kind_of(known) for key, known in (schema.attributes.items() if schema else ())}
    if name not in kinds:
        raise UserError(f'{node.op_type} has no attribute "{name}"; it has {", ".join(sorted(kinds)) or "none"}.')
    if not is_typable(kinds[name]):
        raise UserError(f"{name} holds a tensor or a graph, which cannot be typed.")
    cell, many, expected = _KINDS[kinds[name]]
    try:
        words = re.split(r"[\s,]+", text.strip(" []()").strip(" ,")) if many else [text.strip()]
        values = [cell(word.strip("\"'")) for word in words]
        return onnx.helper.make_attribute(name, values if many else values[0])
    except ValueError:
        raise UserError(f'{name} takes {expected}, not "{text}".') from None

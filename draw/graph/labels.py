"""What the box of a node says. Constants are folded into it as lines of text."""

import re
from collections.abc import Hashable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import onnx

from ...graph.analysis.geometry import written_windows
from ...graph.analysis.operands import NO_END, Operands, pad_amounts
from ...graph.analysis.size_names import short_shape
from ...graph.analysis.sizes import Fact, Source, shape_text
from ...graph.errors import Undecided
from ...graph.ir import ops
from ...graph.ir.convs import PADDED_CONVS, conv_input, padding_of, weight_position
from ...graph.ir.parts import Node
from ...graph.views.conv import axis_names
from ..text import clipped, counted, tail
from .box import FOLDED, Look

WIDEST = 28
MOST_LINES = 4
LONGEST_LIST = 8

_FAMILIES = {
    "control": {"If", "Loop", "Scan"},
    "conv": ops.CONVS | {"MatMul", "Gemm", "MatMulInteger", "QLinearMatMul", "Einsum", "LSTM", "GRU"},
    "movement": ops.REGROUPING | {"Pad", "Slice", "Split", "Concat", "Gather", "Resize", "Expand", "Tile", "Identity"},
    "quantizer": ops.QDQ | {"DynamicQuantizeLinear", "Cast"},
    "activation": ops.UNARY | ops.SOFTMAXES | {"PRelu"},
    "reduction": ops.POOLS
    | ops.REDUCTIONS
    | {f"{kind}Normalization" for kind in ("Batch", "Layer", "Instance", "Group")},
}
_LOOK_FURTHER = ops.CONVS | {"Pad", "Constant"}


def look_of(operands: Operands, full: bool, letters: str) -> Look:
    """With `full`, every attribute as the file spells it, and the name."""
    node = operands.node
    is_conv = node.op in ops.CONVS or node.domain == ops.OUR_DOMAIN
    try:
        title, *lines = (
            _conv(operands) if is_conv else _pad(operands, letters) if node.op == "Pad" else _other(operands)
        )
    except (Undecided, ValueError, IndexError, TypeError):  # an odd node still shows
        title, *lines = _other(operands)
    if full:
        _, *lines = _other(operands, full)
    widest = 2 * WIDEST if full else WIDEST
    lines = [clipped(line, widest) for line in lines if line]
    if len(lines) > MOST_LINES and not full:
        lines[MOST_LINES - 1 :] = [f"and {len(lines) - MOST_LINES + 1} more"]
    name = tail(node.label, widest - 5) if full or is_conv or node.bodies else ""
    return Look(clipped(title, WIDEST), "conv" if is_conv else _family(node), tuple(lines), name)


def likeness(operands: Operands) -> Hashable:
    """It is equal for nodes that have one look, short of the full one. Layers repeat, so a graph has few."""
    node = operands.node
    if node.op in _LOOK_FURTHER or node.domain or node.bodies:
        return node
    return node.form, *[None if fact.source == Source.DATA else fact for fact in operands.facts]


def type_text(dtype: int) -> str:
    return (
        onnx.TensorProto.DataType.Name(dtype).lower() if dtype in onnx.TensorProto.DataType.values() and dtype else ""
    )


@lru_cache(maxsize=1024)
def wire_label(fact: Fact) -> str:
    """float32 goes without saying."""
    dtype = "" if fact.dtype == onnx.TensorProto.FLOAT else type_text(fact.dtype)
    return f"{short_shape(fact.shape, _short)} {dtype}".strip()


def _short(name: str) -> str:
    """A name with a dot in it was made up by an exporter. The Node tab has names in full."""
    return "?" if "." in name else clipped(re.sub(r"_(size|length|len|dim)\b", "", name), 12)


def value_text(value: Any) -> str:
    if isinstance(value, bytes | str):
        return value.decode(errors="replace") if isinstance(value, bytes) else value
    if isinstance(value, onnx.TensorProto):
        return shape_text(value.dims)
    texts = [_cell_text(cell) for cell in np.ravel(value).tolist()]
    return f"[{','.join(texts)}]" if np.ndim(value) else texts[0]


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.3g}"
    return "end" if isinstance(cell, int) and cell >= NO_END else str(cell)


def _family(node: Node) -> str:
    return "control" if node.bodies else family_of(node.op)


def family_of(op: str) -> str:
    return next((family for family, members in _FAMILIES.items() if op in members), "other")


def _conv(operands: Operands) -> Iterator[str]:
    node = operands.node
    windows = written_windows(operands)
    kernel, strides, dilations = ([getattr(w, field) for w in windows] for field in ("kernel", "stride", "dilation"))
    mode, pads = padding_of(node) if node.op in PADDED_CONVS else ("pad", [(w.begin, w.end) for w in windows])
    settings = [_per_axis("s", strides), _per_axis("d", dilations), _per_axis("g", [node.attribute("group", 1)])]
    size = "×".join(map(str, kernel)) if len(kernel) > 1 else f"k{kernel[0]}"
    yield " ".join(filter(None, [node.proto.op_type.removeprefix("Padded"), size, *settings]))
    yield node.attribute("auto_pad", "").removeprefix("NOTSET") or (_sides(pads) and f"{mode} {_sides(pads)}")
    if any(extra := node.attribute("output_padding", [])):
        yield f"output_padding {value_text(extra)}"
    weight = operands.facts[weight_position(node)]
    if weight.source != Source.DATA:
        yield f"{wire_label(weight)} + bias" if conv_input(node, "bias") else wire_label(weight)
    if activation := node.attribute("activation"):
        yield f"then {activation}"


def _per_axis(letter: str, values: list[int]) -> str:
    if set(values) == {1}:
        return ""
    return letter + (str(values[0]) if len(set(values)) == 1 else ",".join(map(str, values)))


def _sides(pads: list[tuple[Any, Any]]) -> str:
    named = zip(axis_names(len(pads)), pads, strict=True)
    return " ".join(f"{axis} {begin}+{end}" for axis, (begin, end) in named) if any(map(any, pads)) else ""


def _pad(operands: Operands, letters: str) -> Iterator[str]:
    operands.ints("pads")
    amounts = pad_amounts(operands, len(operands.shape()))
    mode = operands.node.attribute("mode", "constant")
    fill = operands.cells("constant_value", operands.cells("value", [0]))
    yield f"Pad {value_text(fill[0]) if mode == 'constant' else mode}"
    padded = {axis: f"{begin}+{end}" for axis, (begin, end) in enumerate(amounts) if begin or end}
    if len(letters) == len(amounts):
        yield " ".join(f"{letters[axis]} {sides}" for axis, sides in padded.items())
    else:
        yield from (f"axis {axis}: {sides}" for axis, sides in padded.items())


def _other(operands: Operands, full: bool = False) -> Iterator[str]:
    node = operands.node
    yield node.proto.op_type
    schema = node.schema
    for attribute in node.proto.attribute:
        if attribute.ref_attr_name:
            yield f"{attribute.name} from the caller"
        elif attribute.type in _SHOWN_ATTRIBUTES and (full or attribute.name not in ("epsilon", "momentum")):
            value = onnx.helper.get_attribute_value(attribute)
            known = schema and schema.attributes.get(attribute.name)
            if node.op == "Cast" and attribute.name == "to":
                yield f"to {type_text(value)}"
            elif full or not (
                known and known.default_value.type and onnx.helper.get_attribute_value(known.default_value) == value
            ):
                long = isinstance(value, bytes) and len(attribute.name) > WIDEST // 2 and not full
                yield value_text(value) if long else f"{attribute.name} {value_text(value)}"
    for body in node.bodies:
        yield f"{body.title.rpartition('.')[2]}: {counted(len(body.nodes), 'node')}"
    folded = [
        (position, fact)
        for position, fact in enumerate(operands.facts)
        if fact.source != Source.DATA and fact.count != 0
    ]
    if node.op.endswith("Normalization") and folded and not full:
        yield f"{len(folded)} × {shape_text(folded[0][1].shape)} weights"
        return
    for position, fact in folded:
        role = _role(schema, position)
        yield f"{role.removeprefix('x_').removeprefix('y_')} {_folded(fact, role)}"


def _role(schema: onnx.defs.OpSchema | None, position: int) -> str:
    """Operands of which there may be any number go by their place."""
    formals = schema.inputs if schema else ()
    if position >= len(formals) or formals[position].option == onnx.defs.OpSchema.FormalParameterOption.Variadic:
        return f"#{position}:"
    return formals[position].name


def _folded(fact: Fact, role: str) -> str:
    if fact.source == Source.SIZES:
        return f"{FOLDED} from sizes"
    is_setting = fact.dtype == onnx.TensorProto.INT64 or fact.count == 1 or role in ("scales", "roi")
    if fact.value is not None and is_setting and 0 < fact.value.size <= LONGEST_LIST:
        return value_text(fact.value if fact.value.size > 1 else fact.value.ravel()[0])
    return f"({wire_label(fact)})"


_SHOWN_ATTRIBUTES = {getattr(onnx.AttributeProto, kind) for kind in ("INT", "INTS", "FLOAT", "FLOATS", "STRING")}

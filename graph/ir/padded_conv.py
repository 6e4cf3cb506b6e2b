"""A conv with a padding mode. ONNX has no such op, so it is a function that the model carries: Pad, then the conv."""

import copy
from collections.abc import Mapping, Sequence

import numpy as np
import onnx
from onnx import AttributeProto, helper

from ..build.draft import Draft
from ..errors import Undecided
from ..views.conv import Conv, conv_roles
from .ops import CONVS, OUR_DOMAIN
from .parts import Node, Scope

VERSION = 1
"""Of the domain `graphedit`. Saved models hold these functions, so their names and attributes are a format."""

PADDED_CONVS = {f"{OUR_DOMAIN}:Padded{op.rpartition(':')[2]}": op for op in CONVS - {"ConvTranspose"}}
"""Each of those functions, with the conv inside it."""


def add_padded_conv(
    draft: Draft, conv: Conv, inputs: Mapping[int, str], mode: str, spatial: Sequence[tuple[int, int]]
) -> str:
    begins, ends = zip((0, 0), (0, 0), *spatial, strict=True)
    pads = [*begins, *ends]
    operands = [inputs.get(position, name) for position, name in enumerate(conv.node.inputs)]
    draft.define(function := _function(conv.node, draft.opset), VERSION)
    fused = {name: conv.node.attribute(name) or None for name in function.attribute if name.startswith("activation")}
    return draft.add(
        f"{OUR_DOMAIN}:{function.name}",
        f"{conv.node.label}_{mode}",
        operands,
        padding_mode=mode,
        pads=_as_attribute(pads, draft.opset),
        kernel_shape=[window.kernel for window in conv.written],
        strides=[window.stride for window in conv.written],
        dilations=[window.dilation for window in conv.written],
        group=conv.groups,
        **fused,
    )


def padding_of(node: Node) -> tuple[str, list[int]]:
    """The mode and the amounts of a node that calls one of the functions."""
    mode, pads = node.attribute("padding_mode"), node.attribute("pads")
    if mode is None or pads is None:
        raise Undecided(f"{node.label} has no padding_mode or no pads")
    return mode, onnx.numpy_helper.to_array(pads).tolist() if isinstance(pads, onnx.TensorProto) else pads


def spell_out(draft: Draft, node: Node) -> str:
    """The way back. The function goes with its last caller."""
    mode, pads = padding_of(node)
    names = [attribute.name for attribute in node.proto.attribute]
    settings = {name: node.attribute(name) for name in names if name not in ("padding_mode", "pads")}
    padded = draft.add("Pad", f"{node.label}_pad", node.inputs[:1], pads=pads, mode=mode)
    model = draft.model
    if (function := model.callee(node)) and model.callers(function) == [node]:
        draft.discard(*(entry for entry in model.main.entries("functions") if entry.body is function))
    return draft.add(PADDED_CONVS[node.op], node.label.removesuffix(f"_{mode}"), [padded, *node.inputs[1:]], **settings)


def function_at_opset(body: Scope, opset: int) -> onnx.FunctionProto:
    return _function(next(node for node in body.nodes if node.op in CONVS), opset)


def call_at_opset(node: Node, opset: int) -> onnx.NodeProto:
    mode, pads = padding_of(node)
    if mode == "wrap" and opset < 19 <= node.scope.opset():
        raise Undecided("that opset has no mode wrap")
    proto = copy.deepcopy(node.proto)
    amounts = next(attribute for attribute in proto.attribute if attribute.name == "pads")
    amounts.CopyFrom(helper.make_attribute("pads", _as_attribute(pads, opset)))
    return proto


def _as_attribute(pads: list[int], opset: int) -> onnx.TensorProto | list[int]:
    return onnx.numpy_helper.from_array(np.array(pads, np.int64)) if opset == 11 else pads


def _function(conv: Node, opset: int) -> onnx.FunctionProto:
    roles = [role for role in conv_roles(conv) if role != "summand" or conv.op != "Conv"]
    passed = {
        "kernel_shape": AttributeProto.INTS,
        "strides": AttributeProto.INTS,
        "dilations": AttributeProto.INTS,
        "group": AttributeProto.INT,
    }
    opsets = [helper.make_opsetid("", opset)]
    if conv.domain:
        passed |= {"activation": AttributeProto.STRING, "activation_params": AttributeProto.FLOATS}
        opsets.append(helper.make_opsetid(conv.domain, conv.scope.opset(conv.domain)))

    pad = helper.make_node("Pad", ["data"], ["padded"])
    pad.attribute.append(_from_caller("mode", "padding_mode", AttributeProto.STRING))
    inner = helper.make_node(conv.proto.op_type, ["padded", *roles[1:]], ["output"], domain=conv.domain or None)
    inner.attribute.extend(_from_caller(name, name, kind) for name, kind in passed.items())
    body = [pad, inner]
    if opset < 11:
        pad.attribute.append(_from_caller("pads", "pads", AttributeProto.INTS))
    else:  # the amounts are an input from opset 11, and a Constant takes a plain list only from 12
        amounts = helper.make_node("Constant", [], ["amounts"])
        if opset == 11:
            amounts.attribute.append(_from_caller("value", "pads", AttributeProto.TENSOR))
        else:
            amounts.attribute.append(_from_caller("value_ints", "pads", AttributeProto.INTS))
        pad.input.append("amounts")
        body.insert(0, amounts)
    name = f"Padded{conv.proto.op_type}"
    return helper.make_function(OUR_DOMAIN, name, roles, ["output"], body, opsets, ["padding_mode", "pads", *passed])


def _from_caller(name: str, outer: str, kind: AttributeProto.AttributeType) -> AttributeProto:
    return AttributeProto(name=name, ref_attr_name=outer, type=kind)

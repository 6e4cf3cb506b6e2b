"""A conv with a padding mode. ONNX has no such op, so it is a function that the model carries: Pad, then the conv."""

import copy
from collections.abc import Mapping, Sequence

import numpy as np
import onnx
from onnx import AttributeProto, helper

from ..build.draft import Draft
from ..build.emit import listed_pads
from ..errors import Undecided
from ..views.conv import Conv
from .convs import SPELLINGS, conv_roles, padding_of
from .ops import CONVS, OUR_DOMAIN
from .parts import Node, Scope

VERSION = 1
"""Of the domain `graphedit`. Saved models hold these functions, so their names and attributes are a format."""


def add_padded_conv(
    draft: Draft, conv: Conv, inputs: Mapping[int, str], mode: str, spatial: Sequence[tuple[int, int]]
) -> str:
    operands = [inputs.get(position, name) for position, name in enumerate(conv.node.inputs)]
    draft.define(function := _function(conv.node, draft.opset), VERSION)
    fused = {name: conv.node.attribute(name) or None for name in function.attribute if name.startswith("activation")}
    return draft.add(
        f"{OUR_DOMAIN}:{function.name}",
        f"{conv.node.label}_{mode}",
        operands,
        padding_mode=mode,
        pads=_as_attribute(spatial, draft.opset),
        kernel_shape=[window.kernel for window in conv.written],
        strides=[window.stride for window in conv.written],
        dilations=[window.dilation for window in conv.written],
        group=conv.groups,
        **fused,
    )


def spell_out(draft: Draft, node: Node) -> str:
    """The way back."""
    names = [attribute.name for attribute in node.proto.attribute]
    settings = {name: node.attribute(name) for name in names if name not in ("padding_mode", "pads")}
    inputs = [pad_before(draft, node), *node.inputs[1:]]
    return draft.add(SPELLINGS[node.op].inner, node.label.removesuffix(f"_{padding_of(node)[0]}"), inputs, **settings)


def pad_before(draft: Draft, node: Node) -> str:
    """The call's Pad as a node of its own, for a rewrite that ends the call. The function goes with its last caller."""
    model, (mode, spatial) = draft.model, padding_of(node)
    if (function := model.callee(node)) and model.callers(function) == [node]:
        draft.discard(*(entry for entry in model.main.entries("functions") if entry.body is function))
    return draft.add("Pad", f"{node.label}_pad", node.inputs[:1], pads=listed_pads(spatial), mode=mode)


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


def _as_attribute(spatial: Sequence[tuple[int, int]], opset: int) -> onnx.TensorProto | list[int]:
    pads = listed_pads(spatial)
    return onnx.numpy_helper.from_array(np.array(pads, np.int64)) if opset == 11 else pads


def _function(conv: Node, opset: int) -> onnx.FunctionProto:
    roles = conv_roles(conv)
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
        # Up to 1.24, onnxruntime's shape inference fails on a Pad that reads such a Constant directly.
        body[:0] = [amounts, helper.make_node("Identity", ["amounts"], ["pads"])]
        pad.input.append("pads")
    name = f"Padded{conv.proto.op_type}"
    return helper.make_function(OUR_DOMAIN, name, roles, ["output"], body, opsets, ["padding_mode", "pads", *passed])


def _from_caller(name: str, outer: str, kind: AttributeProto.AttributeType) -> AttributeProto:
    return AttributeProto(name=name, ref_attr_name=outer, type=kind)

"""onnx's own inference, for the ops that have no rule of ours. It can hand a size on, but not compute with one."""

import copy
from dataclasses import replace

import onnx

from ..limits import HIGHEST_RANK
from .operands import Operands
from .sizes import UNKNOWN, Dim, Fact, Size, declared


def ask_onnx(operands: Operands) -> list[Fact]:
    node = operands.node
    if (schema := node.schema) is None:
        return []
    # onnx gives the result one axis for each cell of that input, however many that is.
    if node.op == "Col2Im" and (operands.facts[1].count or 0) > HIGHEST_RANK:
        raise ValueError("no tensor has so many axes")
    # onnx carries sizes by name, so each gets a name of its own.
    sizes = list({dim: None for fact in operands.facts for dim in fact.shape or () if isinstance(dim, Size)})
    types, data = {"": onnx.TypeProto()}, dict[str, onnx.TensorProto]()
    for name, fact in zip(node.inputs, operands.facts, strict=True):
        named = [dim if isinstance(dim, int) else f"#{sizes.index(dim)}" for dim in fact.shape or ()]
        dims = None if fact.shape is None else named
        types[name] = onnx.helper.make_tensor_type_proto(fact.dtype, dims) if fact.dtype else onnx.TypeProto()
        if fact.constant is not None:
            data[name] = onnx.numpy_helper.from_array(fact.constant)
    proto = node.proto
    if node.inputs[-1:] == ("",):  # some ops take a trailing empty name for an input of unknown value
        proto = copy.deepcopy(proto)
        proto.input.pop()
    try:
        opsets = [onnx.helper.make_opsetid(node.domain, node.scope.opset(node.domain))]
        found = onnx.shape_inference.infer_node_outputs(schema, proto, types, data, opset_imports=opsets)
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, RuntimeError):
        return []

    def restored(dim: Dim) -> Dim:
        return dim if isinstance(dim, int) else sizes[int(dim.label[1:])] if dim.label.startswith("#") else UNKNOWN

    facts = [declared(found.get(name, types[""])) for name in node.outputs]
    return [replace(fact, shape=fact.shape and tuple(map(restored, fact.shape))) for fact in facts]

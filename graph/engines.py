"""Running a model. Only the worker process does this, since a bad graph can kill whoever runs it."""

from collections.abc import Callable, Mapping
from typing import Any, cast

import numpy as np
import onnx
import onnx.inliner
import onnxruntime

from .analysis.sizes import Array
from .ir.model import all_nodes

Run = Callable[[Mapping[str, Array]], list[Any]]


def in_onnxruntime(data: bytes) -> Run:
    runtime = cast(Any, onnxruntime)
    options = runtime.SessionOptions()
    # Or it would apply its own rewrites to both sides.
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    if b"QLinearConv" in data or b"ConvInteger" in data:
        data = _with_unsigned_convs(onnx.load_model_from_string(data)).SerializeToString()
    session = runtime.InferenceSession(data, options, providers=["CPUExecutionProvider"])
    names = {each.name for each in (*session.get_inputs(), *session.get_overridable_initializers())}
    return lambda feed: session.run(None, {name: value for name, value in feed.items() if name in names})


def in_reference(data: bytes) -> Run:
    """Slow, but it has what onnxruntime lacks: float64, per-channel zero points, SAME with a dilation."""
    from onnx.reference import ReferenceEvaluator

    model = onnx.load_model_from_string(data)
    for node in all_nodes(model.graph):
        settings = {attribute.name: attribute for attribute in node.attribute}
        grouped = "group" in settings and settings["group"].i > 1
        if node.op_type == "ConvTranspose" and (grouped or "output_shape" in settings):
            raise NotImplementedError("it is wrong on such a ConvTranspose")
    evaluator = ReferenceEvaluator(model)
    return lambda feed: cast(list[Any], evaluator.run(None, dict(feed)))


ENGINES = {"onnxruntime": in_onnxruntime, "onnx's reference evaluator": in_reference}


def _with_unsigned_convs(model: onnx.ModelProto) -> onnx.ModelProto:
    """On AVX2, onnxruntime's int8 convs saturate, by up to 30 steps. Its uint8 ones are exact.

    Adding 128 to the values and to their zero point changes no difference between them.
    """
    model = onnx.shape_inference.infer_shapes(onnx.inliner.inline_local_functions(model))
    graph = model.graph
    types = {info.name: info.type.tensor_type.elem_type for info in (*graph.input, *graph.value_info)}
    types |= {weight.name: weight.data_type for weight in graph.initializer}
    nodes: list[onnx.NodeProto] = []

    def shifted(name: str, by: int, result: str) -> str:
        to = onnx.TensorProto.UINT8 if by > 0 else onnx.TensorProto.INT8
        amount = onnx.numpy_helper.from_array(np.array(by, np.int32))
        nodes.append(onnx.helper.make_node("Constant", [], [total := f"{result} amount"], value=amount))
        if name:
            nodes.append(onnx.helper.make_node("Cast", [name], [f"{result} wide"], to=onnx.TensorProto.INT32))
            nodes.append(onnx.helper.make_node("Add", [f"{result} wide", total], [total := f"{result} sum"]))
        nodes.append(onnx.helper.make_node("Cast", [total], [result], to=to))
        return result

    for node in graph.node:
        groups = {"ConvInteger": ((0, 2), (1, 3)), "QLinearConv": ((2, 0), (5, 3), (7,))}.get(node.op_type, ())
        signed = [group for group in groups if types.get(node.input[group[0]]) == onnx.TensorProto.INT8]
        for position in (position for group in signed for position in group):
            node.input.extend([""] * (position + 1 - len(node.input)))
            node.input[position] = shifted(node.input[position], 128, f"{node.output[0]} input {position}")
        nodes.append(node)
        if (7,) in signed:
            result, node.output[0] = node.output[0], f"{node.output[0]} unsigned"
            shifted(node.output[0], -128, result)
    copies = [onnx.NodeProto.FromString(node.SerializeToString()) for node in nodes]
    del graph.node[:]
    graph.node.extend(copies)
    return model

"""Having onnxruntime evaluate one node. It runs in a process of its own, so a crash there is only a refusal here."""

import atexit
import threading
from collections.abc import Sequence
from functools import lru_cache

import onnx

from ..child import Child, NoAnswer
from ..errors import Undecided
from ..ir.parts import Node
from ..limits import LARGEST_FILE
from .sizes import Array, numpy_type

PATIENCE = 30.0
"""Seconds for one node."""

REMEMBERED_BYTES = 1 << 16
"""A rule asks for the same constant several times, so the answers to requests up to this size are kept."""

_child = Child(f"{__package__}.runtime_server", PATIENCE)
_turn = threading.Lock()
atexit.register(_child.close)


def run_in_onnxruntime(node: Node, inputs: Sequence[Array | None]) -> list[Array]:
    """One array for each output. Raises `Undecided` where onnxruntime has none."""
    if node.bodies or sum(array.nbytes for array in inputs if array is not None) > LARGEST_FILE // 2:
        raise Undecided(f"{node.label} is too large to evaluate")
    model, dtypes = _alone(node, inputs)
    request = model.SerializeToString()
    try:
        reply = _remembered(request) if len(request) <= REMEMBERED_BYTES else _answer(request)
    except NoAnswer as cause:
        reply = str(cause)
    if isinstance(reply, str):
        raise Undecided(f"onnxruntime cannot evaluate {node.label}: {reply}")
    return [array.astype(numpy_type(dtype)) if dtype else array for array, dtype in zip(reply, dtypes, strict=True)]


def _answer(request: bytes) -> list[Array] | str:
    with _turn:
        (reply,) = _child.ask(request)
    return reply


_remembered = lru_cache(maxsize=16)(_answer)


def _alone(node: Node, inputs: Sequence[Array | None]) -> tuple[onnx.ModelProto, list[int]]:
    """The node as a model with no names of its own, and the types that its results have to be given back."""
    model = onnx.ModelProto(ir_version=10, opset_import=[e.proto for e in node.scope.top.entries("opset_import")])
    graph = model.graph
    graph.name = "constant"
    names = ["" if array is None else f"input {place}" for place, array in enumerate(inputs)]
    results = [f"output {place}" for place in range(len(node.outputs))]
    graph.node.add(op_type=node.proto.op_type, domain=node.domain, input=names, output=results)
    graph.node[0].attribute.extend(node.proto.attribute)
    typed = onnx.ModelProto()
    typed.CopyFrom(model)
    for name, array in zip(names, inputs, strict=True):
        if array is not None:
            graph.initializer.append(weight := onnx.numpy_helper.from_array(array, name))
            typed.graph.input.append(onnx.helper.make_tensor_value_info(name, weight.data_type, None))
    found = {e.name: e.type.tensor_type.elem_type for e in onnx.shape_inference.infer_shapes(typed).graph.value_info}
    dtypes = [found.get(name, 0) for name in results]
    for name, dtype in zip(results, dtypes, strict=True):
        if dtype >= onnx.TensorProto.BFLOAT16:  # onnxruntime cannot hand numpy such a type, and float32 holds it
            graph.node.add(op_type="Cast", input=[name], output=[name := f"{name} widened"])
            graph.node[-1].attribute.append(onnx.helper.make_attribute("to", onnx.TensorProto.FLOAT))
        graph.output.add(name=name)
    return model, dtypes

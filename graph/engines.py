"""Running a model. Only a process of its own does this, since a bad graph can kill whoever runs it."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto

from .analysis.sizes import Array
from .instrument import Spot, instrumented, opset_of, parsed
from .ir import ops
from .ir.model import all_nodes
from .ir.schemas import plain_domain

Run = Callable[[Mapping[str, Array]], list[Any]]

_RELIABLE = {
    **dict.fromkeys(ops.QDQ | ops.REGROUPING | ops.COMPARISONS | ops.SIZE_READERS, 7),
    **dict.fromkeys(("Conv", "ConvInteger", "QLinearConv", "ConvTranspose", "Pad", "Slice", "Split", "Concat"), 7),
    **dict.fromkeys(("Add", "Sub", "Mul", "Div", "Mod", "Sum", "Min", "Max", "Neg", "Abs", "Floor", "Ceil"), 7),
    **dict.fromkeys(("Relu", "LeakyRelu", "Clip", "Sigmoid", "Tanh", "Where", "Cast", "Identity", "If"), 7),
    **dict.fromkeys(("Constant", "ConstantOfShape", "Expand", "Tile", "Gather", "RandomUniformLike"), 7),
    **dict.fromkeys(("Squeeze", "Unsqueeze"), 13),
    "BatchNormalization": 14,
}
"""The ops that the reference evaluator is trusted with, and from which opset on. Others it may read by a newer
definition than the model's (Softmax, Hardmax), or get wrong (pools, Resize)."""

_INTEGER_OPERANDS = {
    **dict.fromkeys(("ConvInteger", "MatMulInteger"), ((0, 2), (1, 3))),
    **dict.fromkeys(("QLinearConv", "QLinearMatMul"), ((2, 0), (5, 3), (7,))),
}
"""Each with its zero point. The last of a QLinear op is the zero point of its result."""

_RUNTIME = cast(Any, onnxruntime)
_OPTIONS = _RUNTIME.SessionOptions()
# Or it would apply its own rewrites to both sides.
_OPTIONS.graph_optimization_level = _RUNTIME.GraphOptimizationLevel.ORT_DISABLE_ALL
_OPTIONS.log_severity_level = 4
_OPTIONS.intra_op_num_threads = 1


def in_onnxruntime(data: bytes) -> Run:
    if any(op.encode() in data for op in _INTEGER_OPERANDS):
        data = instrumented(data, _unsigned, "unsigned")
    session = _RUNTIME.InferenceSession(data, _OPTIONS, providers=["CPUExecutionProvider"])
    names = {each.name for each in (*session.get_inputs(), *session.get_overridable_initializers())}
    return lambda feed: session.run(None, {name: value for name, value in feed.items() if name in names})


def in_reference(data: bytes) -> Run:
    """Slow, but it has what onnxruntime lacks: float64 convs, per-channel zero points, SAME with a dilation."""
    model = parsed(data)
    opset = opset_of(model)
    for node in all_nodes(model.graph):
        if not _is_reliable(node, opset):
            raise NotImplementedError(f"it is not reliable on such a {node.op_type}")
    return _evaluated(data)


def _evaluated(data: bytes) -> Run:
    from onnx.reference import ReferenceEvaluator  # slow to import, and seldom needed

    evaluator = ReferenceEvaluator(parsed(data))
    return lambda feed: cast(list[Any], evaluator.run(None, dict(feed)))


def in_float32(data: bytes) -> Run:
    """onnxruntime, which has many ops for float32 only. Tensors stay float64 between the nodes."""
    return in_onnxruntime(instrumented(data, _narrowed, "float32", check_types=True))


class Engine(NamedTuple):
    """A way to run a model."""

    name: str
    start: Callable[[bytes], Run]
    finest: int = TensorProto.DOUBLE
    """The finest float type that it computes in."""
    last_random_opset: float = 21
    """onnxruntime has no random ops for later ones."""


ENGINES = (
    Engine("onnxruntime", in_onnxruntime),
    Engine("onnx's reference evaluator", in_reference, last_random_opset=math.inf),
    Engine("onnxruntime with float32 for float64", in_float32, TensorProto.FLOAT),
)
"""In the order in which to try them."""

SECOND_OPINION = Engine("onnx's reference evaluator", _evaluated, last_random_opset=math.inf)
"""On any op. Two engines do not go wrong alike, so it can confirm a result, but never refute one."""


def _is_reliable(node: onnx.NodeProto, opset: int) -> bool:
    settings = {attribute.name: attribute for attribute in node.attribute}
    grouped = "group" in settings and settings["group"].i > 1
    if node.op_type == "ConvTranspose" and (grouped or "output_shape" in settings):
        return False
    return not plain_domain(node.domain) and _RELIABLE.get(node.op_type, opset + 1) <= opset


def _narrowed(at: Spot) -> None:
    node = at.node
    wide = [position for position, name in enumerate(node.input) if at.types.get(name) == TensorProto.DOUBLE]
    if not wide or node.op_type in ("Cast", "CastLike", "Identity", "If", "Loop", "Scan"):
        return
    for position in wide:
        at.change_input(position, partial(at.add, "Cast", to=TensorProto.FLOAT))
    for position, name in enumerate(node.output):
        if at.types.get(name) == TensorProto.DOUBLE:
            at.change_output(position, partial(at.add, "Cast", to=TensorProto.DOUBLE))


def _unsigned(at: Spot) -> None:
    """On AVX2, onnxruntime's int8 products saturate, by up to 30 steps. Its uint8 ones are exact.

    Adding 128 to the values and to their zero point changes no difference between them.
    """

    def shifted(name: str, by: int = 128) -> str:
        total = at.constant(np.int32(by))
        if name:
            total = at.add("Add", at.add("Cast", name, to=TensorProto.INT32), total)
        return at.add("Cast", total, to=TensorProto.UINT8 if by > 0 else TensorProto.INT8)

    groups = _INTEGER_OPERANDS.get(at.node.op_type, ())
    signed = [group for group in groups if at.types.get(at.node.input[group[0]]) == TensorProto.INT8]
    for position in (position for group in signed for position in group):
        at.change_input(position, shifted)
    if (7,) in signed:
        at.change_output(0, partial(shifted, by=-128))

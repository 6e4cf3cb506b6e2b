"""Reading the ops of two models for the values at which they change their behaviour."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import onnx

from ...graph.analysis.sizes import Array
from ...graph.instrument import parsed
from ...graph.ir import ops
from ...graph.ir.model import subgraphs
from ...graph.ir.schemas import plain_domain

MOVES = ops.REGROUPING | {"Identity", "Pad", "Slice", "Split", "Concat", "Gather", "Expand", "Tile"}
"""These pass cells on as they are."""

_LINEAR = MOVES | {
    *("Conv", "ConvTranspose", "ConvInteger", "MatMul", "Gemm", "BatchNormalization"),
    *("Add", "Sub", "Mul", "Sum", "Neg", "AveragePool", "GlobalAveragePool", "ReduceMean", "ReduceSum"),
}
_ALL_DATA = ops.POINTWISE | {"Concat", "MatMul", "Gemm"}
_FIRST_DATA = MOVES | ops.REDUCTIONS | ops.DEQUANTIZE | {"CumSum", "TopK"}
"""Their other operands are settings."""
_ZERO_POINT = {"DequantizeLinear": 2, "QLinearConv": 2, "ConvInteger": 2, "QLinearMatMul": 2, "MatMulInteger": 2}
_BOUNDED_BY_OPERANDS = ops.COMPARISONS | {"Clip", "Min", "Max"}
_UNIQUE = count()
_TIES = (-1.5, -0.5, 0.5, 1.5, 2.5)

MOST_PER_OP = 8
UNEVEN = 100
"""Where the weights of one input channel are so many times another's, a fault in the quiet one may drown."""
LARGEST_THRESHOLD = 1e18
"""Beyond this, a bound stands for infinity."""


class Kink(NamedTuple):
    """A node that treats values differently on the two sides of some thresholds."""

    op: str
    thresholds: tuple[float, ...]
    operand: str
    is_direct: bool
    """Whether its operand holds the cells of an input, unchanged."""


@dataclass
class Survey:
    """What the ops that read data are like, on both sides."""

    is_linear: bool = True
    """Then a few inputs tell all there is to know."""
    has_indices: bool = False
    """Whether an integer input may be an index or a size."""
    tests_for_nan: bool = False
    only_casts: bool = True
    is_quantized: bool = False
    averages: bool = False
    """Then a fault at the border may drown."""
    zero_points: dict[int, int] = field(default_factory=dict[int, int])
    """By element type."""
    table_rows: dict[str, int] = field(default_factory=dict[str, int])
    """For each input that holds indices into a constant."""
    uneven: tuple[Array, int] | None = None
    """The largest weight that each channel of an input meets, and the axis of those channels."""
    kinks: list[list[Kink]] = field(default_factory=list[list[Kink]])
    """For each model."""
    nonlinear: list[Counter[bytes]] = field(default_factory=list[Counter[bytes]])
    """For each model, how often it has each such op with the same attributes."""
    blind: int = 0
    """How many of the models compute with their inputs' sizes alone, and never see a cell."""
    geometry: list[list[bytes]] = field(default_factory=list[list[bytes]])
    """For each model, the ops to which the place of a cell matters, in order and with their settings."""

    @staticmethod
    def of(models: Sequence[bytes]) -> Survey:
        survey = Survey()
        for model in models:
            survey.nonlinear.append(Counter())
            survey.geometry.append([])
            survey.kinks.append([])
            with suppress(Exception):  # an invalid model, of which the engine will say more
                survey.kinks[-1] += survey._read(parsed(model).graph)
        return survey

    @property
    def thresholds(self) -> set[float]:
        return {threshold for kinks in self.kinks for kink in kinks for threshold in kink.thresholds}

    @property
    def changed_kinks(self) -> list[list[Kink]]:
        """For each model, those of which it has more than the other."""
        first, second = (Counter(kink[:2] for kink in kinks) for kinks in self.kinks)
        extra = (first - second, second - first)
        return [[kink for kink in kinks if kink[:2] in own] for kinks, own in zip(self.kinks, extra, strict=True)]

    @property
    def bends_alike(self) -> bool:
        """Whether both have the same non-linear ops, with the same settings and thresholds."""
        return self.nonlinear[0] == self.nonlinear[1] and not any(self.changed_kinks)

    @property
    def is_size_sensitive(self) -> bool:
        """Whether the two could agree at some sizes and not at others."""
        return self.geometry[0] != self.geometry[1]

    def _read(self, graph: onnx.GraphProto) -> Iterator[Kink]:
        stored = {weight.name: weight for weight in graph.initializer}
        direct = {info.name: info.name for info in graph.input if info.name not in stored}
        """The input whose cells each holds."""
        given, data = set(direct), set(direct)
        for node in graph.node:
            op, inputs = node.op_type, node.input[:]
            if op == "Constant" and node.attribute[0].HasField("t"):
                stored[node.output[0]] = node.attribute[0].t
            operand = next((name for name in inputs if name in data), "")
            if op in ops.SIZE_READERS or not (operand or op in ("If", "Loop")):
                continue
            data.update(node.output)
            if op in MOVES and inputs[0] in direct:
                direct |= dict.fromkeys(node.output, direct[inputs[0]])
            form = b"".join([op.encode(), *sorted(each.SerializeToString() for each in node.attribute)])
            if op not in _LINEAR or plain_domain(node.domain):
                self.is_linear = False
                self.nonlinear[-1][form] += 1
            if op not in ops.POINTWISE and op != "BatchNormalization":
                settings = inputs[1:2] if op in ops.CONVS else inputs
                layouts = (_layout(stored.get(name), name in data) for name in settings if name)
                self.geometry[-1].append(form + b"".join(layouts))
            self.averages |= op in ops.POOLS | ops.REDUCTIONS
            self.has_indices |= op not in _ALL_DATA and (op not in _FIRST_DATA or not data.isdisjoint(inputs[1:]))
            self.tests_for_nan |= op in ("IsNaN", "IsInf") or (op == "Equal" and inputs[0] == inputs[1])
            self.is_quantized |= op.startswith(("Quantize", "QLinear"))
            self.only_casts &= op in ("Cast", "Identity")
            if op in _ZERO_POINT and (zero := _values(stored, inputs, _ZERO_POINT[op])).size:
                self.zero_points.setdefault(stored[inputs[_ZERO_POINT[op]]].data_type, int(zero[0]))
            if op == "Gather" and inputs[0] in stored and operand in direct:
                rows = stored[inputs[0]].dims[_integer(node, "axis", 0)]
                self.table_rows[direct[operand]] = min(rows, self.table_rows.get(direct[operand], rows))
            if op in ("Conv", "MatMul", "Gemm") and operand in direct and inputs[1] in stored:
                self.uneven = self.uneven or _uneven(node, onnx.numpy_helper.to_array(stored[inputs[1]]))
            if found := {float(each) for each in _thresholds(node, stored) if abs(float(each)) < LARGEST_THRESHOLD}:
                yield Kink(op, tuple(sorted(found)), operand, operand in direct)
        self.only_casts &= not self.is_linear
        if data == given and given.isdisjoint(info.name for info in graph.output):
            self.blind += not any(any(subgraphs(node)) for node in graph.node)


def _layout(tensor: onnx.TensorProto | None, is_data: bool) -> bytes:
    """What an operand adds to the geometry of its op. One that is computed equals no other."""
    if tensor is None:
        return b"" if is_data else str(next(_UNIQUE)).encode()
    is_setting = tensor.data_type in (onnx.TensorProto.INT64, onnx.TensorProto.INT32) or math.prod(tensor.dims) <= 8
    return str(tensor.dims).encode() + (onnx.numpy_helper.to_array(tensor).tobytes() if is_setting else b"")


def _uneven(node: onnx.NodeProto, weight: Array) -> tuple[Array, int] | None:
    if node.op_type == "Conv":
        groups = _integer(node, "group", 1)
        gains = np.abs(weight).reshape(groups, len(weight) // groups, -1).max(1).reshape(groups * weight.shape[1], -1)
    else:
        gains = np.abs(weight.T if _integer(node, "transB", 0) else weight)
        gains = gains.reshape(len(gains), -1)
    gains = gains.max(1).astype(float)
    gains[gains == 0] = gains.max()
    return (gains, 1 if node.op_type == "Conv" else -1) if gains.max() > UNEVEN * gains.min() else None


def _integer(node: onnx.NodeProto, name: str, default: int) -> int:
    return next((each.i for each in node.attribute if each.name == name), default)


def _thresholds(node: onnx.NodeProto, stored: dict[str, onnx.TensorProto]) -> Sequence[Any]:
    op, inputs = node.op_type, node.input[:]
    settings = {each.name: each.f for each in node.attribute if each.type == onnx.AttributeProto.FLOAT}
    if op in _BOUNDED_BY_OPERANDS:
        return [*settings.values(), *(each for place in range(len(inputs)) for each in _values(stored, inputs, place))]
    match op:
        case "Relu" | "LeakyRelu" | "PRelu" | "Elu" | "Selu" | "Celu" | "Abs" | "Sign":
            return [0]
        case "HardSigmoid" if alpha := settings.get("alpha", 0.2):
            return [(level - settings.get("beta", 0.5)) / alpha for level in (0, 1)]
        case "HardSwish":
            return [-3, 3]
        case "ThresholdedRelu":
            return [settings.get("alpha", 1)]
        case "Shrink":
            return [sign * settings.get("lambd", 0.5) for sign in (-1, 1)]
        case "Round" | "Floor" | "Ceil":
            return _TIES if op == "Round" else [-1, 0, 1]
        case "Pad":  # to a max behind it
            return [*settings.values(), *_values(stored, inputs, 2)]
        case "QuantizeLinear":
            zero = _values(stored, inputs, 2)
            zero = zero if zero.size and zero.dtype.kind in "iu" else np.zeros(1, np.uint8)
            ends = [end - int(zero[0]) for end in (np.iinfo(zero.dtype).min, np.iinfo(zero.dtype).max)]
            return [steps * scale for scale in _values(stored, inputs, 1)[:1] for steps in (*ends, *_TIES)]
        case _:
            return []


def _values(stored: dict[str, onnx.TensorProto], inputs: Sequence[str], position: int) -> Array:
    """The first few of a constant operand. None of any other."""
    tensor = stored.get(inputs[position]) if position < len(inputs) else None
    if tensor is None or tensor.data_type == onnx.TensorProto.STRING:
        return np.zeros(0)
    return onnx.numpy_helper.to_array(tensor).ravel()[:MOST_PER_OP]

"""Building a side of a law in ONNX and running it, so that no counterexample rests on our own arithmetic."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ...graph.engines import ENGINES, Engine
from ...maths import rows
from ...maths.cells import Cells, bias_of, taps_of
from ...maths.law import Law
from ...maths.proof.claim import data_of
from ...maths.proof.verdict import Counterexample
from ...maths.term import Term, Values, term
from ...maths.window import Window

OPSET = 18
HUGE = 1e30
"""Over a window of padding alone, onnxruntime's max is the least float and not −∞."""


def confirmed(law: Law, example: Counterexample) -> Counterexample | None:
    """If an engine gives the same cells for each side that is valid."""
    sides = [(law.before, example.before), (law.after, example.after)]
    for engine in ENGINES:
        try:
            results = [(run(row, example.values, example.arrays, engine), c) for row, c in sides if c is not None]
        except Exception:  # each engine has its own ways to refuse
            continue
        return replace(example, engine=engine.name) if all(agree(*pair) for pair in results) else None
    return None


def agree(run: Cells, worked_out: Cells) -> bool:
    left, right = (np.clip(cells, -HUGE, HUGE) for cells in (run.astype(float), worked_out))
    return left.shape == right.shape and np.allclose(left, right, rtol=1e-5, atol=1e-5, equal_nan=True)


def run(row: rows.Row, values: Values, arrays: Mapping[str, Cells], engine: Engine = ENGINES[0]) -> Cells:
    data = arrays[data_of(row).name].astype(np.float32)
    return engine.start(model_of(row, values, arrays).SerializeToString())({"x": data})[0]


def model_of(row: rows.Row, values: Values, arrays: Mapping[str, Cells]) -> onnx.ModelProto:
    """From the input x, of batch × channels × size, to the output y."""
    writer = _Writer(values, arrays)
    for op in rows.ops_of(row):
        writer.write(op)
    nodes = [*writer.nodes, helper.make_node("Identity", [writer.last], ["y"])]
    x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, arrays[data_of(row).name].shape)
    y = helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [None] * 3)
    graph = helper.make_graph(nodes, "law", [x], [y], writer.constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=8)


class _Writer:
    def __init__(self, values: Values, arrays: Mapping[str, Cells]) -> None:
        self._values, self._arrays = values, arrays
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.last = "x"

    def write(self, op: rows.Op) -> None:
        number, length = self._number, self._number(op.x.size)
        match op:
            case rows.Relu():
                self._add("Relu")
            case rows.Affine():
                self._add("Mul", number(op.scale))
                self._add("Add", number(op.shift))
            case rows.Pad():
                # In two steps, since onnxruntime cannot crop into what the other end adds.
                begin, end = number(op.begin), number(op.end)
                self._add("Pad", [0, 0, max(begin, 0), 0, 0, max(end, 0)], np.float32(number(op.fill)))
                if min(begin, end) < 0:
                    self._slice(max(-begin, 0), max(-begin, 0) + number(op.size))
            case rows.Slice():
                self._slice(number(op.begin), length - number(op.end), number(op.step))
            case rows.Conv():
                self._conv(op, length)
            case rows.MaxPool():
                window = op.window.at(self._values)
                self._add("MaxPool", **_settings(window), dilations=[window.dilation])
            case rows.AveragePool():
                counted = int(bool(number(op.count_include_pad)))
                self._add("AveragePool", **_settings(op.window.at(self._values)), count_include_pad=counted)
            case rows.Spread():
                self._add("Unsqueeze", [3])
                self._add("Pad", [0] * 7 + [number(op.stride) - 1])
                self._add("Reshape", [0, 0, -1])
            case rows.SpaceToBatch():
                self._shuffle([0, 0, -1, number(op.block)], [0, 3, 1, 2], [number(op.batch), -1, number(op.size)])
            case rows.SpaceToDepth():
                self._shuffle([0, 0, -1, number(op.block)], [0, 1, 3, 2], [0, -1, number(op.size)])
            case rows.BatchToSpace():
                self._shuffle([0, 0, 0], [1, 2, 0], [1, -1, number(op.size)])
            case rows.DepthToSpace():
                self._shuffle([0, 0, 0], [0, 2, 1], [0, 1, -1])
            case _:
                raise TypeError(f"{type(op).__name__} has no spelling")

    def _conv(self, op: rows.Conv, length: int) -> None:
        window, taps, size = (
            op.window.at(self._values),
            taps_of(op.w, self._values, self._arrays),
            self._number(op.size),
        )
        if isinstance(op, rows.AutoPadded):
            window = replace(window, end=max(window.shortfall(length, size) - window.begin, 0))
        if (extra := window.output_padding) >= window.stride:  # which onnxruntime refuses, so zeros stand in
            self._add("Pad", [0] * 5 + [extra])
            window = replace(window, end=window.end + (window.stride - 1) * extra, output_padding=0)
        settings = _settings(window) | {"dilations": [window.dilation]}
        bias = bias_of(op.w, self._values, self._arrays)
        if window.transposed:
            self._add("ConvTranspose", taps.swapaxes(0, 1), bias, **settings, output_padding=[window.output_padding])
        else:
            self._add("Conv", taps, bias, **settings)
        if isinstance(op, rows.AutoPadded):
            self._slice(0, size)

    def _slice(self, start: int, end: int, step: int = 1) -> None:
        self._add("Slice", [start], [end], [2], [step])

    def _shuffle(self, apart: Sequence[int], order: Sequence[int], together: Sequence[int]) -> None:
        self._add("Reshape", apart)
        self._add("Transpose", perm=order)
        self._add("Reshape", together)

    def _add(self, op: str, *operands: Any, **settings: Any) -> None:
        output = f"{op}{len(self.nodes)}"
        for index, operand in enumerate(operands):
            array: Any = np.array(operand, np.int64 if isinstance(operand, list) else np.float32)
            self.constants.append(numpy_helper.from_array(array, f"{output}_{index}"))
        inputs = [self.last, *(f"{output}_{index}" for index in range(len(operands)))]
        self.nodes.append(helper.make_node(op, inputs, [output], **settings))
        self.last = output

    def _number(self, amount: Term | int) -> Any:
        return term(amount).evaluate(self._values)


def _settings(window: Window) -> dict[str, Any]:
    return {"kernel_shape": [window.kernel], "strides": [window.stride], "pads": [window.begin, window.end]}

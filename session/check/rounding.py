"""How far rounding alone can move a model's outputs. It is measured, since cancellation can make it any size.

Two copies of the model run side by side. In one, each cell that enters or leaves an arithmetic op is multiplied by
1 + r, for a random r the size of a few rounding errors; in the other by 1 − r. A cell that rounding hardly touches
comes out nearly the same in both. The difference of two large numbers does not, nor does a cell on a quantizer's tie.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto

from ...graph.analysis.sizes import Array
from ...graph.engines import Engine
from ...graph.instrument import Spot, instrumented, opset_of, parsed
from ...graph.ir import ops
from ...graph.ir.model import all_nodes, subgraphs
from .noise import TABLE_SIZE, from_table
from .survey import MOVES
from .tolerance import PRECISION, USUAL_SUM, coarsest

_STEPPING = ops.COMPARISONS | {"Floor", "Ceil", "Round", "Sign", "Cast", "CastLike", "QuantizeLinear", "Range"}
_EXACT = {
    *(MOVES | _STEPPING | ops.SIZE_READERS | ops.RANDOM),
    *("Constant", "ConstantOfShape", "Where", "Relu", "Clip", "ThresholdedRelu", "Abs", "Neg", "Min", "Max"),
    *("MaxPool", "GlobalMaxPool", "ReduceMax", "ReduceMin", "ArgMax", "ArgMin", "TopK", "If", "Loop", "Scan"),
}
"""No correct rewrite of these rounds differently."""

_KEEPS_WHOLE = MOVES | {"Cast", "CastLike", "Clip", "Min", "Max", "Neg", "Add", "Sub", "Mul", "ReduceSum", "CumSum"}
_INTEGERS = {TensorProto.INT64, TensorProto.INT32, TensorProto.BOOL}

_SATURATING = {
    *("Sigmoid", "Tanh", "Erf", "HardSigmoid", "HardSwish", "Gelu", "Softplus", "Elu", "Selu", "Celu", "Mish"),
    *("Sin", "Cos", "Log", "LogSoftmax"),
}
"""Their errors are those of a number near 1, however small the result."""

REQUANTIZING = 2.0**-13
"""r for the scales of an integer op, which rounds somewhere inside, around its zero points."""

_TABLE, _DRAW = "graphedit jitter table", "graphedit jitter draw"
"""Where the engine has no random op, r comes from a table, at a place that an input moves."""


class Jittered:
    """The two copies, with the same values of r. Each run draws new ones, except in the reference evaluator."""

    def __init__(self, model: bytes, engine: Engine, dtype: int, longest_sum: int) -> None:
        """No type is taken for coarser than `dtype`, so a rewrite cannot excuse itself by computing in float16."""
        self._engine, self._dtype = engine, dtype
        self._growth = max(1, longest_sum / USUAL_SUM) ** 0.5
        self._sources = _sources(model)
        self._has_table = opset_of(parsed(model)) > engine.last_random_opset
        table = _table() if self._has_table else b""  # serialized messages merge when they are joined
        self._runs = [engine.start(instrumented(model, self._visitor(op), "jitter") + table) for op in ("Add", "Sub")]
        self._random = np.random.default_rng(0)

    def __call__(self, inputs: Mapping[str, Array]) -> tuple[list[Any], list[Any]]:
        up, down = self._runs
        inputs = {**inputs, _DRAW: np.array(self._random.integers(TABLE_SIZE))} if self._has_table else inputs
        return up(inputs), down(inputs)

    def _visitor(self, sign: str) -> Callable[[Spot], None]:
        data, done, whole = set(self._sources), set[str](), set[str]()
        seeds = iter(range(1, 1 << 24))

        def visit(at: Spot) -> None:
            node = at.node
            if node.op_type in ops.SIZE_READERS or (data.isdisjoint(node.input) and not any(subgraphs(node))):
                return  # sizes are computed in floats too, and must stay what they are
            data.update(node.output)
            if _gives_whole_numbers(at, whole):
                whole.update(node.output)  # such as a length, which a jitter would move by a whole step
                return
            if node.op_type in _EXACT:
                return
            requantizes = node.op_type.startswith("QLinear") or node.op_type == "QGemm"
            # The constants of these meet each other, and may cancel, before they meet the data.
            all_operands = requantizes or node.op_type.endswith("Normalization")
            for position, name in enumerate(node.input):
                if (
                    (dtype := at.types.get(name, 0)) in PRECISION
                    and (all_operands or name in data)
                    and name not in done
                ):
                    size = REQUANTIZING if requantizes else self._jitter(dtype)
                    at.change_input(position, partial(self._moved, at, sign, next(seeds), dtype, size, 0))
            for position, name in enumerate(node.output):
                if (dtype := at.types.get(name, 0)) in PRECISION:
                    size = self._jitter(dtype)
                    # The least normal float16: below it, errors stop shrinking with the value.
                    floor = 1 if node.op_type in _SATURATING else 2.0**-14 * (dtype == TensorProto.FLOAT16)
                    at.change_output(position, partial(self._moved, at, sign, next(seeds), dtype, size, floor))
                    done.add(name)

        return visit

    def _moved(self, at: Spot, sign: str, seed: int, dtype: int, size: float, floor: float, name: str) -> str:
        """x·(1 ± r) ± floor·r"""
        wide, number = (dtype, np.float64) if dtype == TensorProto.DOUBLE else (TensorProto.FLOAT, np.float32)
        cells = name if wide == dtype else at.add("Cast", name, to=wide)

        def r(seed: int, most: float) -> str:
            if not self._has_table:
                return at.add("RandomUniformLike", cells, dtype=wide, low=-most, high=most, seed=float(seed))
            first = at.add("Mul", at.add("Add", _DRAW, at.constant(np.int64(seed))), at.constant(np.int64(seed)))
            drawn = at.add("Cast", from_table(at, _TABLE, at.add("Shape", cells), first), to=wide)
            return at.add("Mul", drawn, at.constant(number(most)))

        cells = at.add("Mul", cells, at.add(sign, at.constant(number(1)), r(seed, size)))
        if floor:
            cells = at.add(sign, cells, r(-seed, size * floor))
        return cells if wide == dtype else at.add("Cast", cells, to=dtype)

    def _jitter(self, dtype: int) -> float:
        """Halves are summed in float32, so their error does not grow with the sum."""
        dtype = min(coarsest(dtype, self._engine.finest), self._dtype, key=[*PRECISION].index)
        return PRECISION[dtype].jitter * (self._growth if dtype in (TensorProto.FLOAT, TensorProto.DOUBLE) else 1)


def _gives_whole_numbers(at: Spot, whole: set[str]) -> bool:
    node = at.node
    if node.op_type in ("Floor", "Ceil", "Round"):
        return True
    operands = node.input[:1] if node.op_type in ("Clip", "Pad", "CastLike") else filter(None, node.input)
    return node.op_type in _KEEPS_WHOLE and all(name in whole or at.types.get(name) in _INTEGERS for name in operands)


def _sources(data: bytes) -> set[str]:
    """The tensors whose cells count as data. In a model without inputs, its constants do, unless it rounds them."""
    graph = parsed(data).graph
    nodes, weights = [*all_nodes(graph)], {weight.name for weight in graph.initializer}
    if inputs := {info.name for info in graph.input} - weights:
        return inputs | {info.name for node in nodes for _, body in subgraphs(node) for info in body.input}
    if any(node.op_type in _STEPPING or node.op_type in ("Resize", "Pow") for node in nodes):
        return set()
    return weights | {node.output[0] for node in nodes if node.op_type == "Constant"}


def _table() -> bytes:
    cells = onnx.numpy_helper.from_array(np.random.default_rng(0).uniform(-1, 1, TABLE_SIZE), _TABLE)
    draw = onnx.helper.make_tensor_value_info(_DRAW, TensorProto.INT64, [])
    return onnx.ModelProto(graph=onnx.GraphProto(input=[draw], initializer=[cells])).SerializeToString()

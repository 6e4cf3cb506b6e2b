"""Evaluating a node where some cells are run-time sizes, as between a Shape and the Reshape that it feeds.

Exporters also compute sizes in floats, as in `ceil(float(H) / 2)`. That is followed only through steps that round
nothing while the numbers stay under 2²⁴, where float32 stops counting one by one.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
import onnx

from ...maths.assuming import Assuming
from ...maths.size import maximum, minimum
from ..errors import Undecided
from .kernels import CELLWISE, MOVING
from .operands import NO_END, Operands, reduced_axes
from .sizes import UNKNOWN, Array, Dim, Ratio, Size, is_symbolic, manageable, numpy_type

Cell = Any
"""A number, a `Size`, or in a tensor of floats a `Ratio`."""

_INTEGERS = (onnx.TensorProto.INT32, onnx.TensorProto.INT64)
_FLOATS = (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE)
_REDUCING = {"ReduceProd": "Mul", "ReduceSum": "Add", "ReduceMax": "Max", "ReduceMin": "Min"}


def evaluate_sizes(operands: Operands) -> list[Array]:
    """Each operand has a value. A cell that cannot be followed is `UNKNOWN`."""
    node = operands.node
    arrays = [fact.value for fact in operands.facts if fact.value is not None]
    if moving := MOVING.get(node.op):
        result = moving(operands, [array.astype(object) for array in arrays] if node.op == "Concat" else arrays)
        return result if node.op == "Split" else [np.asarray(result, object)]
    if node.op in _REDUCING and operands.facts[0].dtype in _INTEGERS:
        axes, result = reduced_axes(operands, arrays[0].ndim), arrays[0]
        for axis in axes:
            result = _cellwise(operands, _REDUCING[node.op], 2).reduce(result, axis, keepdims=True)
        return [result if node.attribute("keepdims", 1) else result.squeeze(tuple(axes))]
    if node.op == "Clip":  # as in max(size, 0). A bound beyond all sizes does nothing
        result = arrays[0].astype(object)
        for op, bounds, side in ("Max", operands.cells("min"), -1), ("Min", operands.cells("max"), 1):
            if bounds and (is_symbolic(bounds[0]) or not side * bounds[0] >= NO_END):
                result = _cellwise(operands, op, 2)(result, np.array(bounds[0], object))
        return [np.asarray(result, object)]
    if node.op not in CELLWISE or node.attribute("broadcast"):
        raise Undecided(f"{node.label} depends on run-time sizes")
    return [np.asarray(_cellwise(operands, node.op, len(arrays))(*(array.astype(object) for array in arrays)), object)]


def whole(cell: Cell) -> Dim:
    """The cell as a size, if it is a whole number."""
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() else UNKNOWN
    return cell if isinstance(cell, int | Size) else UNKNOWN


def exact_factor(number: float) -> Fraction | None:
    """A float by which a size can be multiplied with no rounding, such as 3, 1.5 or 1/32, but not 0.7."""
    if not np.isfinite(number):
        return None
    fraction = Fraction(number)
    return fraction if abs(fraction.numerator) <= (1 << 24 if fraction.denominator == 1 else 16) else None


def _cellwise(operands: Operands, op: str, count: int) -> Any:
    dtypes = [fact.dtype for fact in operands.facts if fact.value is not None]
    dtypes = dtypes if op == operands.node.op else dtypes[:1] * 2
    algebra = _Algebra(operands)

    def cell(*cells: Cell) -> Cell:
        if not any(map(is_symbolic, cells)):
            numbers = [np.array(each, numpy_type(dtype)) for each, dtype in zip(cells, dtypes, strict=True)]
            with np.errstate(all="ignore"):
                return np.asarray(CELLWISE[op](operands, numbers)).item()
        result = algebra.of(op, cells)
        return manageable(result) if isinstance(result, Size) else result

    return np.frompyfunc(cell, count, 1)


class _Algebra:
    def __init__(self, operands: Operands) -> None:
        self._operands = operands
        self._real = operands.facts[0].dtype in _FLOATS
        self._given = Assuming(size for fact in operands.facts for size in fact.extents)

    def of(self, op: str, cells: tuple[Cell, ...]) -> Cell:
        if op == "Where":
            condition, left, right = cells
            return (left if left == right else UNKNOWN) if is_symbolic(condition) else left if condition else right
        if op in ("Cast", "CastLike"):
            return self._cast(cells[0])
        if self._real and op in ("Add", "Sub", "Mul", "Div", "Neg", "Floor", "Ceil"):
            return _on_floats(op, cells)
        return UNKNOWN if UNKNOWN in (sizes := [*map(whole, cells)]) else self._on_whole_numbers(op, sizes)

    def _on_whole_numbers(self, op: str, sizes: list[Dim]) -> Cell:
        computed, a, b = self._given.computed, sizes[0], sizes[-1]
        rules: dict[str, Callable[[], Cell]] = {
            "Add": lambda: a + b,
            "Sub": lambda: a - b,
            "Mul": lambda: a * b,
            "Div": lambda: self._truncated(a, b),
            "Mod": lambda: self._remainder(a, b),
            "Neg": lambda: -a,
            "Abs": lambda: computed(maximum, a, -a),
            "Relu": lambda: computed(maximum, a, 0),
            "Round": lambda: a,
            "Max": lambda: computed(maximum, *sizes),
            "Min": lambda: computed(minimum, *sizes),
            "Equal": lambda: self._equal(a, b),
            "Less": lambda: self._at_most(a + 1, b),
            "LessOrEqual": lambda: self._at_most(a, b),
            "Greater": lambda: self._at_most(b + 1, a),
            "GreaterOrEqual": lambda: self._at_most(b, a),
        }
        return rules[op]() if op in rules else UNKNOWN

    def _at_most(self, left: Dim, right: Dim) -> Cell:
        return UNKNOWN if (holds := self._given.at_most(left, right)) is None else holds

    def _equal(self, left: Dim, right: Dim) -> Cell:
        """It settles the `size == −1` that PyTorch writes before every Expand."""
        both_ways = {self._given.at_most(left, right), self._given.at_most(right, left)}
        return False if False in both_ways else True if both_ways == {True} else UNKNOWN

    def _truncated(self, dividend: Dim, divisor: Dim) -> Dim:
        """Integer division rounds towards zero in ONNX."""
        if isinstance(divisor, int) and divisor < 0:
            return -self._truncated(dividend, -divisor)
        if divisor == 0 or not self._given.at_most(0, divisor):
            return UNKNOWN
        if self._given.at_most(0, dividend) or dividend % divisor == 0:
            return dividend // divisor
        above, below = (self._given.computed(maximum, each, 0) for each in (dividend, -dividend))
        return above // divisor - below // divisor

    def _remainder(self, dividend: Dim, divisor: Dim) -> Dim:
        if self._operands.node.attribute("fmod", 0):
            return dividend - divisor * self._truncated(dividend, divisor)
        return UNKNOWN if divisor == 0 else dividend % divisor

    def _cast(self, cell: Cell) -> Cell:
        node, facts = self._operands
        to = node.attribute("to") if node.op == "Cast" else facts[1].dtype
        if not is_symbolic(cell):  # only the operand that lends its type holds a size
            return np.array(cell, numpy_type(facts[0].dtype)).astype(numpy_type(to)).item()
        if isinstance(cell, Ratio) and to in _INTEGERS:
            return self._truncated(cell.numerator, cell.denominator)
        if isinstance(cell, Ratio):
            return cell if to in _FLOATS and _is_exact(cell.denominator) else UNKNOWN
        if to == onnx.TensorProto.BOOL:
            return UNKNOWN if (zero := self._equal(cell, 0)) is UNKNOWN else not zero
        return cell if to in _INTEGERS + _FLOATS else UNKNOWN


def _on_floats(op: str, cells: tuple[Cell, ...]) -> Cell:
    ratios = [ratio for cell in cells if (ratio := _as_ratio(cell))]
    if len(ratios) < len(cells):
        return UNKNOWN
    (a, b), (c, d) = ratios[0], ratios[-1]
    if op in ("Floor", "Ceil"):  # a quotient is rounded, but never so far as to cross a whole number
        return a // b if op == "Floor" else -(-a // b)
    if not (_is_exact(b) and _is_exact(d)):
        return UNKNOWN
    if op == "Div":
        return _ratio(a * d * (1 if c > 0 else -1), b * abs(c)) if isinstance(c, int) and c else UNKNOWN
    numerators = {"Add": lambda: a * d + c * b, "Sub": lambda: a * d - c * b, "Mul": lambda: a * c}
    return _ratio(-a, b) if op == "Neg" else _ratio(numerators[op](), b * d)


def _as_ratio(cell: Cell) -> tuple[Dim, int] | None:
    if is_symbolic(cell):
        return (cell.numerator, cell.denominator) if isinstance(cell, Ratio) else (cell, 1)
    return None if (factor := exact_factor(cell)) is None else (factor.numerator, factor.denominator)


def _is_exact(denominator: int) -> bool:
    return denominator.bit_count() == 1 and denominator <= 1 << 24


def _ratio(numerator: Dim, denominator: int) -> Cell:
    if isinstance(numerator := manageable(numerator), int):
        return numerator / denominator
    if numerator is UNKNOWN or numerator % denominator == 0:
        return numerator // denominator
    return Ratio(numerator, denominator)

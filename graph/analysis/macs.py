"""Multiply-accumulates: of convs, matrix products, recurrent layers and Muls, quantized and fused ones too."""

import itertools
import math
from collections.abc import Callable

from ..errors import Undecided
from ..ir import ops
from ..ir.convs import weight_position
from ..ir.parts import Node, Tensor
from .facts import Facts
from .sizes import Fact

_MULS = {"Mul", "com.microsoft:QLinearMul"}
_MATRIX_PRODUCTS = {
    *("MatMul", "MatMulInteger", "QLinearMatMul", "Gemm"),
    *(
        f"com.microsoft:{name}"
        for name in (
            *("FusedGemm", "QGemm", "GemmFloat8", "GemmFastGelu", "FusedMatMul", "FusedMatMulActivation"),
            *("TransposeMatMul", "DynamicQuantizeMatMul", "MatMulIntegerToFloat", "MatMulInteger16"),
            *("MatMulNBits", "MatMulBnb4"),
        )
    ),
}


def macs_of(node: Node, facts: Facts) -> int | None:
    """None where a size is not known. 0 for any other op."""
    if (count := _counter(node)) is None:
        return 0
    try:
        return count(node, list(facts.operands(node).facts), facts[Tensor(node.scope, node.outputs[0])])
    except Undecided:
        return None


def _counter(node: Node) -> Callable[[Node, list[Fact], Fact], int | None] | None:
    if node.op in ops.CONVS or node.domain == ops.OUR_DOMAIN:
        return _conv
    if node.op in ("LSTM", "GRU", "RNN"):
        return _recurrent
    if node.op in _MULS:
        return lambda _node, _operands, result: result.count
    return _matrix_product if node.op in _MATRIX_PRODUCTS else _einsum if node.op == "Einsum" else None


def _conv(node: Node, operands: list[Fact], result: Fact) -> int | None:
    """A conv applies one row of weights per output cell; a ConvTranspose, per input cell."""
    cells = operands[0].count if node.op == "ConvTranspose" else result.count
    position = weight_position(node)
    weight = operands[position].static if position < len(operands) else None
    return None if cells is None or weight is None else cells * math.prod(weight[1:])


def _recurrent(_node: Node, operands: list[Fact], _result: Fact) -> int | None:
    """Each step of each sequence applies all of W and R."""
    steps, weights = operands[0].static if operands else None, [fact.count for fact in operands[1:3]]
    return None if steps is None or None in weights else math.prod(steps[:2]) * sum(filter(None, weights))


def _matrix_product(node: Node, operands: list[Fact], _result: Fact) -> int | None:
    """M·K·N for each pair of matrices. From the operands, since the result of a contrib op may have no shape."""
    if len(operands) <= (position := 3 if node.proto.op_type in ("QLinearMatMul", "QGemm") else 1):
        return None
    left, right = operands[0].static, operands[position].static
    if packed_columns := node.attribute("N"):
        return None if left is None else math.prod(left) * packed_columns
    if not left or not right:
        return None
    left, right = _as_multiplied(node, "A", left), _as_multiplied(node, "B", right)
    batches = itertools.zip_longest(left[-3::-1], right[-3::-1], fillvalue=1)
    columns = right[-1] if len(right) > 1 else 1
    return math.prod(b if a == 1 else a for a, b in batches) * math.prod(left[-2:]) * columns


def _as_multiplied(node: Node, side: str, shape: tuple[int, ...]) -> tuple[int, ...]:
    if len(shape) > 2 and node.attribute(f"transBatch{side}"):
        shape = (*shape[1:-1], shape[0], shape[-1])
    return (*shape[:-2], *shape[:-3:-1]) if node.attribute(f"trans{side}") else shape


def _einsum(node: Node, operands: list[Fact], result: Fact) -> int | None:
    """Each cell of the result sums over the letters that it lacks. Of three operands, the order decides the count."""
    if len(operands) < 2:
        return 0
    inputs, arrow, output = str(node.attribute("equation", "")).replace(" ", "").partition("->")
    if len(operands) > 2 or result.count is None:
        return None
    summed: dict[str, int] = {}
    for term, operand in zip(inputs.split(","), operands, strict=False):
        if (shape := operand.static) is None:
            return None
        before, _, after = term.partition("...")
        for letter, size in (*zip(before, shape, strict=False), *zip(after[::-1], shape[::-1], strict=False)):
            if letter not in output if arrow else inputs.count(letter) > 1:
                summed[letter] = max(size, summed.get(letter, 0))
    return result.count * math.prod(summed.values())

"""What the rules share."""

from collections.abc import Callable, Iterable, Sequence

import onnx

from ....maths.assuming import Assuming, can_be_one
from ...errors import Undecided
from ...ir import ops
from ..operands import Operands
from ..size_names import joined
from ..sizes import ELEMENT_TYPES, UNKNOWN, Dim, Fact, Shape, Size

Rule = Callable[[Operands], list[Fact]]
"""The types and shapes of a node's first outputs."""

INVALID = (Undecided, ValueError, LookupError, TypeError, ArithmeticError)
_TYPED_LIKE = {"Where": 1, "QLinearConv": 7, "Conv": 1, "ConvTranspose": 1, "CastLike": 1}


def result_type(operands: Operands) -> int:
    """For ONNX's own ops that have a kernel or a rule of ours."""
    node, facts = operands
    if node.op in ops.COMPARISONS:
        return onnx.TensorProto.BOOL
    if node.op in ("ConvInteger", "MatMulInteger"):
        return onnx.TensorProto.INT32
    if node.op == "Cast":
        return to if (to := node.attribute("to")) in ELEMENT_TYPES else 0
    if node.op == "ConstantOfShape":
        return onnx.TensorProto.FLOAT if (value := node.attribute("value")) is None else value.data_type
    return facts[position].dtype if (position := _TYPED_LIKE.get(node.op, 0)) < len(facts) else 0


def shaped(sizes: Callable[[Operands], Sequence[Dim]], typed_like: int | None = None) -> Rule:
    """The rule of an op with one result. Its type is known even where its shape is not."""

    def rule(operands: Operands) -> list[Fact]:
        dtype = result_type(operands) if typed_like is None else operands.facts[typed_like].dtype
        try:
            return [Fact(dtype, tuple(sizes(operands)))]
        except INVALID:
            return [Fact(dtype)]

    return rule


def known_sizes(operands: Operands) -> list[Dim]:
    """Those of tensors that exist when the node runs."""
    return [size for fact in operands.facts for size in (*(fact.shape or ()), *fact.extents)]


def assuming(operands: Operands) -> Assuming:
    return Assuming(known_sizes(operands))


def normal_axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise ValueError("there is no such axis")
    return axis % rank


def columns(shapes: Sequence[Sequence[Dim]]) -> Iterable[tuple[Dim, ...]]:
    """The sizes that broadcasting lines up."""
    rank = max(map(len, shapes))
    return zip(*((*[1] * (rank - len(shape)), *shape) for shape in shapes), strict=True)


def broadcast(shapes: Sequence[Shape]) -> list[Dim]:
    result: list[Dim] = []
    for column in columns(shapes):
        if len(sizes := [size for size in dict.fromkeys(column) if size != 1]) < 2:
            result.append(sizes[0] if sizes else 1)
        elif settled := [s for s in sizes if isinstance(s, int) or (s.is_known and not can_be_one(s))]:
            result.append(common(settled))
        elif _are_one_size(plainest := common(sizes), sizes):
            result.append(plainest)
        else:  # each may be 1 at run time, so the result is none of them
            result.append(UNKNOWN if UNKNOWN in sizes else joined(s for s in sizes if isinstance(s, Size)))
    return result


def _are_one_size(plainest: Dim, sizes: Sequence[Dim]) -> bool:
    """As `T − 1` and `max(T − 1, 0)` are: equal wherever the first is not 0, which stays 0 in a broadcast."""
    not_empty = Assuming([plainest], least=1)
    return UNKNOWN not in sizes and len(set(map(not_empty.simplified, sizes))) == 1


def common(sizes: Iterable[Dim]) -> Dim:
    """The plainest of some sizes that are equal whenever the node runs."""
    distinct = list(dict.fromkeys(sizes))
    if len(numbers := [size for size in distinct if isinstance(size, int)]) > 1:
        raise ValueError("the sizes differ")
    if numbers or len(distinct) == 1:
        return (numbers or distinct)[0]
    return min(distinct, key=lambda size: (size is UNKNOWN, str(size) == "?", len(str(size))))

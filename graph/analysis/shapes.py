"""The facts of one node's outputs, from those of its inputs.

`shape_rules/` has the ops that compute with sizes, and onnx's own inference does the rest. Small results are evaluated
too, so that the shape which a Reshape is fed is known, as numbers or as formulas.
"""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
import onnx

from ..ir import ops
from ..limits import HIGHEST_RANK
from .kernels import GROWING, evaluate, has_kernel
from .onnx_inference import ask_onnx
from .operands import Operands
from .shape_rules import RULES
from .shape_rules.rule import INVALID, result_type
from .size_arithmetic import evaluate_sizes
from .sizes import ELEMENT_TYPES, NOTHING, UNKNOWN, Dim, Fact, Shape, Size, Source, cell_count, manageable, valued

SMALL = 64
"""Tensors of up to this many cells are evaluated along with the shapes."""

_BY_SHAPES_ALONE = ops.CONVS | ops.BROADCASTING | ops.QDQ | {"BatchNormalization"}
_MAY_DECIDE_SHAPES = (onnx.TensorProto.INT32, onnx.TensorProto.INT64, onnx.TensorProto.BOOL)


def infer(operands: Operands) -> list[Fact]:
    """One fact for each output. A node that is not valid on these inputs gets facts with no shape."""
    node = operands.node
    given = [fact for name, fact in zip(node.inputs, operands.facts, strict=True) if name]
    source = max((fact.source for fact in given), default=Source.DATA)
    if node.op in ops.RANDOM or (node.schema is None and node.op not in ops.QDQ):
        source = Source.DATA
    try:
        if node.op in ops.SIZE_READERS:
            return [_read_sizes(operands)]
        known = source != Source.DATA and node.op not in ops.QDQ and all(fact.value is not None for fact in given)
        is_ours = known and has_kernel(operands)
        if is_ours and node.op not in GROWING and (values := _evaluated(operands)):
            return values
        facts = [Fact(fact.dtype, _checked(fact.shape), source) for fact in RULES.get(node.op, ask_onnx)(operands)]
    except INVALID:
        facts, known, is_ours = [], False, False
    facts = [*facts, *[replace(NOTHING, source=source)] * len(node.outputs)][: len(node.outputs)]
    # Starting onnxruntime takes a moment, so here it is asked only for what a shape may depend on.
    wanted = is_ours or (known and all(fact.dtype in _MAY_DECIDE_SHAPES for fact in facts))
    small = wanted and all(fact.count is not None and fact.count <= SMALL for fact in facts)
    return (small and _evaluated(operands, facts)) or facts


def deciding(operands: Operands) -> Sequence[Hashable]:
    """As much of the operands as `infer` looks at. The cells of a bias or a scale do not decide a shape."""
    facts = operands.facts
    if operands.node.op in _BY_SHAPES_ALONE and facts and facts[0].source == Source.DATA and operands.node.inputs[0]:
        return [(fact.dtype, fact.shape) for fact in facts]
    return facts


def _checked(shape: Shape | None) -> Shape | None:
    """None if no tensor can have it."""

    def is_possible(dim: Dim) -> bool:
        return 0 <= dim < 1 << 63 if type(dim) is int else type(dim) is Size and dim.bounds[1] >= 0

    if shape is None or len(shape) > HIGHEST_RANK or not all(map(is_possible, shape)):
        return None
    return tuple(map(manageable, shape))


def _evaluated(operands: Operands, shaped: list[Fact] | None = None) -> list[Fact] | None:
    node, given = operands
    try:
        if any(fact.source == Source.SIZES for fact in given):
            values = evaluate_sizes(operands)
        else:
            values = evaluate(node, [fact.value for fact in given])
        dtypes = [fact.dtype for fact in shaped] if shaped else [result_type(operands)] * len(values)
        if any(value.size > SMALL for value in values) or not ELEMENT_TYPES.issuperset(dtypes) or not all(dtypes):
            return None
        extents = frozenset[Size]().union(*(fact.extents for fact in given))
        return [valued(dtype, value, extents) for dtype, value in zip(dtypes, values, strict=True)]
    except INVALID:
        return None


def _read_sizes(operands: Operands) -> Fact:
    node, shape = operands.node, operands.facts[0].shape
    if shape is None:
        return Fact(onnx.TensorProto.INT64, (UNKNOWN,) if node.op == "Shape" else (), Source.SIZES)
    cells = cell_count(shape) if node.op == "Size" else shape[node.attribute("start", 0) : node.attribute("end")]
    extents = frozenset(size for size in shape if isinstance(size, Size))
    return valued(onnx.TensorProto.INT64, np.array(cells, object), extents)

"""onnxruntime's own ops, which its quantizer and its optimiser write, and for which onnx has no inference."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import onnx

from ...ir import ops
from ..operands import Operands
from ..sizes import NOTHING, UNKNOWN, Dim, Fact, Shape
from .rule import Rule, broadcast, shaped
from .tensors import concatenated, product_of_matrices
from .windows import convolved, pooled, pooled_globally

Sizes = Callable[[Operands], Sequence[Dim]]


def _in_either_layout(sizes: Sizes, channels_last: int = 0) -> Sizes:
    def rule(operands: Operands) -> Sequence[Dim]:
        if not operands.node.attribute("channels_last", channels_last):
            return sizes(operands)
        batch, *spatial, channels = operands.shape()
        first = replace(operands.facts[0], shape=(batch, channels, *spatial))
        batch, channels, *spatial = sizes(Operands(operands.node, [first, *operands.facts[1:]]))
        return [batch, *spatial, channels]

    return rule


def _matrix(operands: Operands, position: int, letter: str) -> Shape:
    """An operand of a product, as its attributes turn it."""
    shape = operands.shape(position)
    if len(shape) > 2 and operands.node.attribute(f"transBatch{letter}"):
        shape = (*shape[1:-1], shape[0], shape[-1])
    turned = len(shape) > 1 and operands.node.attribute(f"trans{letter}")
    return (*shape[:-2], *reversed(shape[-2:])) if turned else shape


def _product_with(position: int) -> Sizes:
    return lambda operands: product_of_matrices(_matrix(operands, 0, "A"), _matrix(operands, position, "B"))


def _typed(sizes: Sizes, dtype: int) -> Rule:
    return lambda operands: [replace(shaped(sizes)(operands)[0], dtype=dtype)]


def _q_gemm(operands: Operands) -> list[Fact]:
    """Its result is quantized only if it has a zero point."""
    dtype = operands.facts[8].dtype if operands.node.input(8) else onnx.TensorProto.FLOAT
    return _typed(_product_with(3), dtype)(operands)


def _quantizer(operands: Operands) -> list[Fact]:
    node, facts = operands
    unsigned = node.op in ops.QUANTIZE and not node.input(2)
    return [Fact(onnx.TensorProto.UINT8 if unsigned else facts[1 + (node.op in ops.QUANTIZE)].dtype, facts[0].shape)]


def _skip_norm(operands: Operands) -> list[Fact]:
    """The result, two statistics that are for training, and the sum before it is normalised."""
    same = Fact(operands.facts[0].dtype, operands.facts[0].shape)
    return [same, NOTHING, NOTHING, same]


def _attention(operands: Operands) -> list[Dim]:
    batch, length, _ = operands.shape()
    widths = operands.node.attribute("qkv_hidden_sizes")
    return [batch, length, widths[2] if widths else operands.shape(1)[1] // 3]


def _multi_head_attention(operands: Operands) -> list[Dim]:
    batch, length, *_ = operands.shape()
    values = operands.facts[2].shape if operands.node.input(2) else None
    return [batch, length, values[2] if values and len(values) == 3 else UNKNOWN]


def _embed_and_norm(operands: Operands) -> list[Fact]:
    (embedded,) = shaped(lambda o: [*o.shape(), o.shape(2)[1]], typed_like=2)(operands)
    return [embedded, Fact(onnx.TensorProto.INT32, embedded.shape and embedded.shape[:1]), embedded]


_SAME_AS_INPUT = "BiasGelu FastGelu Inverse QLinearSoftmax RotaryEmbedding Trilu"

_MICROSOFT: dict[str, Rule] = {
    **dict.fromkeys(_SAME_AS_INPUT.split(), shaped(Operands.shape)),
    **dict.fromkeys(("QuantizeLinear", "DequantizeLinear"), _quantizer),
    **dict.fromkeys(("SkipLayerNormalization", "SkipSimplifiedLayerNormalization"), _skip_norm),
    **dict.fromkeys(("FusedMatMul", "TransposeMatMul", "FusedGemm", "DynamicQuantizeMatMul"), shaped(_product_with(1))),
    "Attention": shaped(_attention),
    "QAttention": shaped(_attention, typed_like=2),
    "MultiHeadAttention": shaped(_multi_head_attention),
    "EmbedLayerNormalization": _embed_and_norm,
    "MatMulIntegerToFloat": shaped(_product_with(1), typed_like=2),
    "MatMulInteger16": _typed(_product_with(1), onnx.TensorProto.INT32),
    "MatMulNBits": shaped(lambda o: [*o.shape()[:-1], o.node.attribute("N")]),
    "NhwcMaxPool": shaped(_in_either_layout(pooled, channels_last=1)),
    "QGemm": _q_gemm,
    "QLinearAveragePool": shaped(_in_either_layout(pooled)),
    "QLinearConcat": shaped(lambda o: concatenated([f.shape for f in o.facts[2::3]], o.node.attribute("axis")), 1),
    "QLinearConv": shaped(_in_either_layout(convolved), typed_like=7),
    "QLinearGlobalAveragePool": shaped(_in_either_layout(pooled_globally)),
    "QLinearWhere": shaped(lambda o: broadcast([o.shape(0), o.shape(1), o.shape(4)]), typed_like=1),
}

RULES: dict[str, Rule] = {
    **{f"com.microsoft:{name}": rule for name, rule in _MICROSOFT.items()},
    "SimplifiedLayerNormalization": shaped(Operands.shape, typed_like=1),
}

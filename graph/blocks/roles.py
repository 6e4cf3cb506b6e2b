"""A letter for each node that gives a block its character, so that a block can be read as a word.

    c conv   p pointwise conv   d depthwise conv   t transposed conv   m linear layer   e embedding   r recurrent
    P pool   G global pool      u upsampling       a product of two activations         s softmax
    + sum    * gate             | concat           / split

Activations, normalization and reshaping have none, so ResNet's bottleneck is `pcp+` however it was exported.
"""

import math
from contextlib import suppress
from typing import NamedTuple

from ..analysis.facts import Facts
from ..analysis.sizes import Source
from ..errors import Undecided
from ..ir import ops
from ..ir.convs import weight_position
from ..ir.parts import Node

JOINS = "+*|/"
OPAQUE = "x"
"""An op that we know nothing of, or one with a body."""
ATTENTION = "masa"
"""The word that a fused attention op stands for."""

_LETTERS = {
    op: letter
    for letter, names in {
        "P": "MaxPool AveragePool LpPool QLinearAveragePool",
        "G": "GlobalMaxPool GlobalAveragePool GlobalLpPool QLinearGlobalAveragePool",
        "u": "Resize Upsample DepthToSpace",
        "r": "LSTM GRU RNN",
        "s": "Softmax LogSoftmax",
        ATTENTION: "Attention QAttention MultiHeadAttention GroupQueryAttention",
        "ee+": "EmbedLayerNormalization QEmbedLayerNormalization",
        "+": "Add Sum QLinearAdd SkipLayerNormalization SkipSimplifiedLayerNormalization",
        "*": "Mul QLinearMul",
        "|": "Concat QLinearConcat",
        "/": "Split",
        OPAQUE: "STFT DFT NonMaxSuppression RoiAlign GridSample DeformConv",
    }.items()
    for op in names.split()
}
_PRODUCTS = frozenset(
    {"MatMul", "Gemm", "MatMulInteger", "QLinearMatMul", "Einsum", "FusedMatMul", "FusedGemm", "QGemm"}
    | {"MatMulNBits", "MatMulBnb4", "DynamicQuantizeMatMul", "MatMulIntegerToFloat"}
)
_LIGHT = frozenset({"BiasGelu", "FastGelu", "QuickGelu", "Gelu", "RotaryEmbedding"})
"""Of onnxruntime's own ops, those that are no layer. Nor is any normalization."""


class Role(NamedTuple):
    """What one node does in a network."""

    letter: str = ""
    title: str = ""
    """Of a layer, such as `depthwise Conv 3×3`. Other nodes have none."""
    resizes: bool = False


def role_of(node: Node, facts: Facts) -> Role:
    op = node.proto.op_type
    with suppress(Undecided, TypeError):  # an attribute that a caller sets, or one of the wrong type
        if node.op in ops.CONVS or node.domain == ops.OUR_DOMAIN:
            return _conv(node, facts)
        if op in _PRODUCTS:
            factors = facts.operands(node).facts[:4:3] if op.startswith("Q") else facts.operands(node).facts[:2]
            weighted = any(fact.source != Source.DATA for fact in factors)
            return Role("m", "Linear") if weighted else Role("a", op)
        if op == "Gather" and (table := facts.operands(node).facts[0]).source == Source.CONSTANT and table.rank == 2:
            return Role("e", "embedding")
        if op == "ReduceMean" and _averages_an_image(node, facts):
            return Role("G", "global pool")
        if op == "Mul" and any(fact.rank in (0, 1) for fact in facts.operands(node).facts):  # a scale is no gate
            return Role()
        if (letter := _LETTERS.get(op)) and letter in JOINS:
            return Role(letter)
        if letter == "P":
            return Role(letter, f"{op} {_kernel(node.attribute('kernel_shape', []))}", _is_strided(node))
        if letter:
            return Role(letter, op, letter == "u")
    is_light = node.schema is not None or node.op in ops.POINTWISE or node.op in ops.QDQ
    is_light = is_light or op in _LIGHT or op.endswith("Normalization")
    return Role() if is_light and not node.bodies else Role(OPAQUE, op)


def _conv(node: Node, facts: Facts) -> Role:
    weight = facts[node.scope.find(node.input(weight_position(node)))].static or ()
    kernel, groups = node.attribute("kernel_shape") or weight[2:], node.attribute("group", 1)
    if node.op == "ConvTranspose":
        return Role("t", f"ConvTranspose {_kernel(kernel)}".strip(), _is_strided(node))
    if groups > 1 and weight[1:2] == (1,):
        return Role("d", f"depthwise Conv {_kernel(kernel)}", _is_strided(node))
    return Role("p" if kernel and math.prod(kernel) == 1 else "c", f"Conv {_kernel(kernel)}".strip(), _is_strided(node))


def _kernel(sizes: list[int] | tuple[int, ...]) -> str:
    return f"k{sizes[0]}" if len(sizes) == 1 else "×".join(map(str, sizes))


def _is_strided(node: Node) -> bool:
    return any(stride > 1 for stride in node.attribute("strides", []))


def _averages_an_image(node: Node, facts: Facts) -> bool:
    """Unlike a normalization's mean, which is subtracted again."""
    scope = node.scope
    before, after = facts[scope.find(node.input(0))], facts[scope.find(node.outputs[0])]
    if before.rank != 4 or any(user.op in ("Sub", "Add") for user in scope.readers.get(node.outputs[0], ())):
        return False
    return after.rank == 2 or (after.shape or ())[1:].count(1) >= 2

"""Families of ops. Those outside ONNX's own domain are written `domain:Name`."""

OUR_DOMAIN = "graphedit"


def _family(names: str, microsoft: str = "") -> frozenset[str]:
    return frozenset([*names.split(), *(f"com.microsoft:{name}" for name in microsoft.split())])


CONVS = _family("Conv ConvInteger QLinearConv ConvTranspose", microsoft="FusedConv")
POOLS = _family("MaxPool AveragePool LpPool GlobalMaxPool GlobalAveragePool GlobalLpPool")
QUANTIZE = _family("QuantizeLinear", microsoft="QuantizeLinear")
DEQUANTIZE = _family("DequantizeLinear", microsoft="DequantizeLinear")
QDQ = QUANTIZE | DEQUANTIZE

UNARY = _family(
    "Abs Acos Acosh Asin Asinh Atan Atanh BitwiseNot Ceil Celu Clip Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid "
    "HardSwish Identity LeakyRelu Log Mish Neg Not Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin Sinh Softplus "
    "Softsign Sqrt Swish Tan Tanh ThresholdedRelu",
    microsoft="Gelu QuickGelu QLinearLeakyRelu QLinearSigmoid",
)
"""Same type and shape out as in."""

COMPARISONS = _family("Equal Greater GreaterOrEqual Less LessOrEqual")
BROADCASTING = COMPARISONS | _family(
    "Add And BitShift BitwiseAnd BitwiseOr BitwiseXor Div Max Mean Min Mod Mul Or Pow PRelu Sub Sum Where Xor",
    microsoft="QLinearAdd QLinearMul",
)
POINTWISE = UNARY | BROADCASTING | _family("Cast IsInf IsNaN")
"""Each output cell depends only on the input cells at the same place."""

RESHAPES = _family("Reshape Flatten Squeeze Unsqueeze")
REGROUPING = RESHAPES | _family("Transpose SpaceToDepth DepthToSpace")
"""These move cells and compute nothing."""

REDUCTIONS = _family(
    "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
    "ReduceSumSquare ArgMax ArgMin"
)
SOFTMAXES = _family("Softmax LogSoftmax")
SIZE_READERS = _family("Shape Size")
RANDOM = _family("Bernoulli Dropout Multinomial RandomNormal RandomNormalLike RandomUniform RandomUniformLike")

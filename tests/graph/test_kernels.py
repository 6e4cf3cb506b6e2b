"""Our own kernels and shape rules, each held against onnxruntime."""

import numpy as np
import onnx
import pytest
from oracle import runner

from graphedit.graph.analysis.facts import Facts
from graphedit.graph.analysis.kernels import KERNELS, evaluate, has_kernel
from graphedit.graph.analysis.shape_rules import contrib
from graphedit.graph.errors import Undecided
from graphedit.graph.ir.model import Model
from graphedit.graph.ir.parts import Tensor
from graphedit.samples.net import Net

RANDOM, END, MS = np.random.default_rng(0), 2**63 - 1, "com.microsoft:"
FLOATS = np.float32([[-2.5, -0.5, 0.5], [1.5, 2.5, 7.25]])
INTS, FLAGS, CUBE = np.int64([[-7, -3, 2], [5, 9, -1]]), FLOATS > 0, RANDOM.normal(size=(2, 3, 4)).astype("f")
SCALE, ZERO = np.float32(0.5), np.uint8(3)


def case(op, *inputs, opset=18, **settings):
    return pytest.param(op, inputs, opset, settings, id=op)


def built(op, inputs, opset, settings):
    net = Net(opset=opset)
    for place, value in enumerate(inputs):
        if value is not None:
            net.constant(f"i{place}", np.asarray(value))
    net.op(op, "y", *(f"i{place}" * (value is not None) for place, value in enumerate(inputs)), **settings)
    proto = net.model()
    proto.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, net.graph.node[0].output))
    model = Model(proto)
    return proto, Facts(model), model.main.in_file_order()[0]


COMPUTING = ["Add", "Sub", "Mul", "Div", "Max", "Min", "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"]
OURS = [
    *(case(op, cells, cells[0, ::-1]) for op in COMPUTING for cells in (FLOATS, INTS)),
    *(case(op, FLOATS) for op in ("Neg", "Abs", "Ceil", "Floor", "Round", "Sqrt", "Reciprocal", "Exp", "Relu")),
    *(case(op, FLAGS, FLAGS[0, ::-1]) for op in ("And", "Or", "Xor")),
    *(case("Mod", INTS, np.int64([2, -2, 3]), fmod=fmod) for fmod in (0, 1)),
    *(case("Cast", FLOATS, to=to) for to in (onnx.TensorProto.INT32, onnx.TensorProto.BOOL, onnx.TensorProto.FLOAT16)),
    *(case(op, INTS, axes=[-1], keepdims=0) for op in ("ReduceMax", "ReduceMin", "ReduceProd", "ReduceSum")),
    *(case("Hardmax", CUBE, opset=opset, axis=1) for opset in (11, 13)),
    *(
        case("Slice", CUBE, starts=[a], ends=[b], axes=[2], steps=[-2])
        for a, b in ((-1, -END), (-9, -9), (9, 0), (0, 3))
    ),
    *(case(domain + "QuantizeLinear", FLOATS * 50.5, SCALE, ZERO) for domain in ("", MS)),
    *(case(domain + "DequantizeLinear", np.uint8([0, 255]), SCALE, ZERO) for domain in ("", MS)),
    case("QuantizeLinear", FLOATS, np.float32([1, 0.01]), np.int8([0, -3]), axis=0),
    case("DequantizeLinear", INTS.astype(np.int8), np.float32([1, 2, 3]), np.int8([0, -3, 5])),
    case("ReduceSum", INTS, noop_with_empty_axes=1),
    case("ReduceProd", INTS, opset=11),
    *(case("Pow", base, np.float32(power)) for base in (np.float32(1369), np.int64(4)) for power in (0.5, 2)),
    case("Not", FLAGS),
    case("Where", FLAGS, FLOATS, np.float32(9)),
    case("CastLike", FLOATS, INTS),
    case("Identity", INTS),
    case("Concat", FLOATS, FLOATS, axis=-1),
    case("Gather", CUBE, np.int64([[-1], [0]]), axis=1),
    case("Transpose", CUBE),
    case("Squeeze", CUBE[:1, :, :1]),
    case("Unsqueeze", INTS, axes=[-1, 0]),
    case("Flatten", CUBE, axis=-1),
    case("Expand", FLOATS, np.int64([2, 1, 1])),
    case("Tile", INTS, np.int64([2, 3])),
    case("Reshape", CUBE, shape=[0, -1]),
    case("Split", CUBE, outputs=["y", "z"], axis=1, num_outputs=2),
    case("Split", CUBE, outputs=["y", "z"], axis=2, split=[1, 3], opset=11),
    case("Pad", FLOATS, pads=[2, -1], axes=[1], constant_value=np.float32(4)),
    case("Pad", FLOATS, pads=[1, 0, 0, 1], value=2.0, opset=9),
    case("Clip", FLOATS, np.float32(2), np.float32(1)),
    case("Clip", FLOATS, min=0.0, opset=9),
    case("ConstantOfShape", np.int64([2, 0])),
    case("Range", np.int64(9), np.int64(-2), np.int64(-4)),
]


@pytest.mark.parametrize(("op", "inputs", "opset", "settings"), OURS)
def test_a_kernel_gives_what_onnxruntime_does(op, inputs, opset, settings):
    proto, facts, node = built(op, inputs, opset, settings)
    operands = facts.operands(node)
    assert has_kernel(operands)
    for got, wanted in zip(evaluate(node, [fact.value for fact in operands.facts]), runner(proto)({}), strict=True):
        np.testing.assert_allclose(got, wanted, rtol=1e-6 * (op == "Exp"), strict=True)


def test_every_kernel_has_a_case():
    assert {each.id for each in OURS} == KERNELS.keys()


@pytest.mark.parametrize(
    ("op", "inputs", "opset", "settings"),
    [
        case("Softmax", CUBE, opset=11),
        case("Pow", np.float32(2), np.float32(0.5)),
        case("AveragePool", CUBE, kernel_shape=[3], strides=[2], ceil_mode=1),
        case("Pad", FLOATS, pads=[0, 2, 0, 1], mode="reflect"),
        case("TopK", FLOATS, np.int64([2]), outputs=["y", "z"]),
    ],
)
def test_onnxruntime_computes_the_rest(op, inputs, opset, settings):
    proto, facts, node = built(op, inputs, opset, settings)
    assert not has_kernel(facts.operands(node))
    for name, wanted in zip(node.outputs, runner(proto)({}), strict=True):
        np.testing.assert_array_equal(facts.constant(Tensor(node.scope, name)), wanted, strict=True)


@pytest.mark.parametrize(
    ("op", "inputs", "reason"),
    [
        ("Div", [INTS, np.int64(0)], "divides an integer by zero"),
        ("CastLike", [np.float32([1e20]), INTS], "cannot hold it"),
        ("Squeeze", [CUBE[:1], np.int64([])], "an empty list of axes"),
        ("MatMul", [FLOATS, FLOATS], "onnxruntime cannot evaluate y"),
    ],
)
def test_what_has_no_one_result_is_refused(op, inputs, reason):
    _, facts, node = built(op, inputs, 18, {})
    with pytest.raises(Undecided, match=reason):
        facts.constant(Tensor(node.scope, "y"))


def ones(*shape, dtype="f"):
    return np.ones(shape, dtype)


def quantized(*shape):
    return ones(*shape, dtype=np.uint8), SCALE, ZERO


IMAGE, TOKENS, GRID = quantized(2, 4, 7, 9), ones(2, 5, 8), (SCALE, ZERO)
WINDOW = {"kernel_shape": [3, 2], "strides": [2, 3]}
CONTRIB = [
    *(case(MS + op, TOKENS, ones(8)) for op in ("BiasGelu", "FastGelu")),
    *(case(MS + op, *IMAGE, *quantized(4, 1, 1), *GRID) for op in ("QLinearAdd", "QLinearMul")),
    *(case(MS + op, *IMAGE, *GRID) for op in ("QLinearSigmoid", "QLinearLeakyRelu", "QLinearGlobalAveragePool")),
    *(case(MS + "QLinearAveragePool", *IMAGE, *GRID, channels_last=last, **WINDOW) for last in (0, 1)),
    *(case(MS + op, TOKENS, ones(3, 8), transB=1) for op in ("FusedMatMul", "TransposeMatMul")),
    *(
        case(MS + op, TOKENS, TOKENS[:1], ones(8))
        for op in ("SkipLayerNormalization", "SkipSimplifiedLayerNormalization")
    ),
    case(MS + "FusedMatMul", ones(2, 3, 4), ones(3, 4, 5), transBatchA=1),
    case(MS + "FusedGemm", ones(2, 8), ones(2, 3), transA=1, activation="Relu"),
    case(MS + "Inverse", np.eye(3, dtype="f")[None]),
    case(MS + "Trilu", TOKENS),
    case(MS + "QuantizeLinear", TOKENS, SCALE, np.int8(0)),
    case(MS + "DequantizeLinear", *IMAGE),
    case(MS + "QLinearSoftmax", *IMAGE, *GRID, opset=13),
    case(MS + "QLinearConcat", *GRID, *IMAGE, *IMAGE, axis=1),
    case(MS + "QLinearConv", *quantized(2, 7, 9, 4), *quantized(6, 4, 3, 2), *GRID, channels_last=1, **WINDOW),
    case(MS + "QLinearWhere", ones(2, 1, dtype=bool), *quantized(3), *quantized(4, 1, 1), *GRID),
    case(MS + "NhwcMaxPool", IMAGE[0], **WINDOW),
    case(MS + "QGemm", *quantized(2, 8), *quantized(3, 8), transB=1),
    case(MS + "QGemm", *quantized(2, 8), *quantized(8, 3), None, *GRID),
    case(MS + "DynamicQuantizeMatMul", TOKENS, *quantized(8, 3)),
    case(MS + "MatMulIntegerToFloat", IMAGE[0], quantized(9, 3)[0], SCALE, SCALE),
    case(MS + "MatMulInteger16", ones(2, 8, dtype=np.int16), ones(8, 3, dtype=np.int16)),
    case(MS + "MatMulNBits", ones(2, 5, 16), ones(3, 1, 8, dtype=np.uint8), ones(3), K=16, N=3, bits=4, block_size=16),
    case(MS + "Attention", TOKENS, ones(8, 12), ones(12), num_heads=2),
    case(MS + "Attention", TOKENS, ones(8, 14), ones(14), num_heads=2, qkv_hidden_sizes=[4, 4, 6]),
    case(MS + "QAttention", quantized(2, 5, 8)[0], quantized(8, 12)[0], ones(12), SCALE, SCALE, num_heads=2),
    case(MS + "MultiHeadAttention", TOKENS, ones(2, 3, 8), ones(2, 3, 6), num_heads=2),
    case(MS + "RotaryEmbedding", TOKENS, np.int64([0]), ones(9, 2), ones(9, 2)),
    case(
        MS + "EmbedLayerNormalization",
        ones(2, 5, dtype="i"),
        None,
        ones(3, 8),
        ones(9, 8),
        None,
        ones(8),
        ones(8),
        outputs=["y", "z"],
    ),
    case("SimplifiedLayerNormalization", TOKENS, ones(8)),
    case("QLinearMatMul", *IMAGE, *quantized(9, 3), *GRID),
    case("STFT", ones(2, 40, 1), np.int64(3), ones(8)),
]


@pytest.mark.parametrize(("op", "inputs", "opset", "settings"), CONTRIB)
def test_the_shape_behind_one_of_onnxruntimes_ops_is_that_of_a_run(op, inputs, opset, settings):
    settings = settings | ({"opset": opset} if op.endswith("QLinearSoftmax") else {})
    proto, facts, node = built(op, inputs, opset, settings)
    for name, wanted in zip(node.outputs, runner(proto)({}), strict=True):
        fact = facts[Tensor(node.scope, name)]
        assert (fact.shape, fact.dtype) == (wanted.shape, onnx.helper.np_dtype_to_tensor_dtype(wanted.dtype))


def test_every_rule_for_onnxruntimes_ops_has_a_case():
    assert contrib.RULES.keys() <= {each.id for each in CONTRIB}

import numpy as np
import onnx.parser
import pytest
from oracle import census

from graphedit.passes.tidy.fuse_gemm import fuse_gemm
from graphedit.passes.tidy.merge_pointwise import merge_pointwise


def model(body, inputs, outputs, dtype=np.float32, **weights):
    proto = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 13]> g ({inputs}) => ({outputs}) {{ {body} }}')
    random = np.random.default_rng(0)
    for name, shape in weights.items():
        proto.graph.initializer.append(onnx.numpy_helper.from_array(random.normal(size=shape).astype(dtype), name))
    return proto


def convs(first="Conv (x, w, b)", second="Conv (m, v, c)", w=(6, 2, 3, 3), v=(4, 6, 1, 1), more="", also=""):
    outputs = f"float[1,{v[0]},?,?] y{also}"
    return model(f"m = {first}  y = {second}", f"float[1,2,7,7] x{more}", outputs, w=w, v=v, b=w[:1], c=v[:1])


MERGED = {
    "both biases": {},
    "the first bias": {"second": "Conv (m, v)"},
    "the second bias": {"first": "Conv (x, w)"},
    "no bias": {"first": "Conv (x, w)", "second": "Conv (m, v)"},
    "any first window": {"first": "Conv <pads = [2,0,1,3], strides = [2,1], dilations = [1,2]> (x, w, b)"},
    "SAME in both": {
        "first": 'Conv <auto_pad = "SAME_LOWER", strides = [2,2]> (x, w, b)',
        "second": 'Conv <auto_pad = "SAME_UPPER"> (m, v, c)',
    },
    "equal work": {"w": (1, 2, 1, 1), "v": (2, 1, 1, 1)},
}
APART = {
    "a bottleneck": {"w": (1, 2, 1, 1), "v": (3, 1, 1, 1)},
    "pads, which hold no bias": {"second": "Conv <pads = [0,0,0,1]> (m, v, c)"},
    "a stride": {"second": "Conv <strides = [1,2]> (m, v, c)"},
    "a larger kernel": {"v": (4, 6, 1, 2)},
    "groups first": {"first": "Conv <group = 2> (x, w, b)", "w": (6, 1, 3, 3)},
    "groups second": {"second": "Conv <group = 2> (m, v, c)", "v": (4, 3, 1, 1)},
    "a run-time bias": {"first": "Conv (x, w, given)", "more": ", float[6] given"},
    "a result that is needed": {"also": ", float[1,6,5,5] m"},
}


@pytest.mark.parametrize("name", MERGED)
def test_a_pointwise_conv_goes_into_the_conv_before(name, rewrite):
    assert census(rewrite(merge_pointwise, convs(**MERGED[name])).model) == {"Conv": 1}


@pytest.mark.parametrize("name", APART)
def test_convs_that_stay_apart(name, rewrite):
    assert rewrite(merge_pointwise, convs(**APART[name])).steps == 0


@pytest.mark.parametrize(("factor", "steps"), [(1, 1), (1000, 0)])
def test_a_product_that_overflows_float16_is_refused(factor, steps, rewrite):
    body, shape = "m = Conv (x, w)  y = Conv (m, w)", (2, 2, 1)
    proto = model(body, "float16[1,2,5] x", "float16[1,2,5] y")
    proto.graph.initializer.append(onnx.numpy_helper.from_array(np.full(shape, factor, np.float16), "w"))
    assert rewrite(merge_pointwise, proto).steps == steps


@pytest.mark.parametrize(
    ("x", "bias", "y", "added", "steps"),
    [
        ("[5,3]", (4,), "[5,4] y", "m, b", 1),
        ("[2,3]", (1, 4), "[2,4] y", "b, m", 1),
        ("[1,3]", (2, 4), "[2,4] y", "m, b", 0),
        ("[2,3]", (1, 1, 4), "[1,2,4] y", "m, b", 0),
        ("[5,2,3]", (4,), "[5,2,4] y", "m, b", 0),
        ("[3]", (4,), "[4] y", "m, b", 0),
        ("[2,3]", (4,), "[2,4] y", "m, m", 0),
        ("[2,3]", (4,), "[2,4] y, float[2,4] m", "m, b", 0),
    ],
)
def test_only_matrices_with_a_bias_become_a_gemm(x, bias, y, added, steps, rewrite):
    proto = model(f"m = MatMul (x, w)  y = Add ({added})", f"float{x} x", f"float{y}", w=(3, 4), b=bias)
    result = rewrite(fuse_gemm, proto)
    assert census(result.model) == ({"Gemm": 1} if steps else {"MatMul": 1, "Add": 1})

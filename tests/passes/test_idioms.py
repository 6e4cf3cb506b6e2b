import onnx.parser
import pytest
from oracle import census

from graphedit.passes.tidy.factor_gate import factor_gate
from graphedit.passes.tidy.fold_scale import fold_scale
from graphedit.passes.tidy.fuse_hardswish import fuse_hardswish
from graphedit.passes.tidy.sink_scale import sink_scale

NUMBERS = {"zero": 0, "one": 1, "three": 3, "five": 5, "six": 6, "sixth": 1 / 6, "half": 0.5, "root": 2**0.5}
RELU6 = "s = Add (x, three)  g = Clip (s, zero, six) "
HARD_SWISHES = {
    "paddle": RELU6 + "m = Mul (x, g)  r = Div (m, six)",
    "pytorch, by hand": RELU6 + "m = Div (g, six)  r = Mul (x, m)",
    "tensorflow": "s = Add (three, x)  g = Clip (s, zero, six)  m = Mul (g, x)  r = Mul (sixth, m)",
    "scaled first": RELU6 + "m = Mul (x, sixth)  r = Mul (m, g)",
    "pytorch before opset 14": "g = HardSigmoid <alpha = 0.16666667> (x)  r = Mul (x, g)",
}
LOOKALIKES = {
    "another divisor": RELU6 + "m = Mul (x, g)  r = Div (m, five)",
    "another bound": "s = Add (x, three)  g = Clip (s, zero, five)  m = Mul (x, g)  r = Div (m, six)",
    "another tensor": RELU6 + "m = Mul (image, g)  r = Div (m, six)",
    "the default slope": "g = HardSigmoid (x)  r = Mul (x, g)",
    "divided by it": RELU6 + "m = Mul (x, g)  n = Add (m, five)  r = Div (six, n)",
}
OTHER_IDIOMS = {
    "hard-sigmoid": RELU6 + "r = Div (g, six)",
    "gelu": "d = Div (x, root)  e = Erf (d)  g = Add (e, one)  m = Mul (x, g)  r = Mul (m, half)",
}


def between_convs(body, opset=14, last="Conv (r, w)"):
    numbers = ", ".join(f"float {name} = {{{value}}}" for name, value in NUMBERS.items())
    return onnx.parser.parse_model(
        f"""<ir_version: 8, opset_import: ["": {opset}]> g (float[1,2,4,4] image) => (float[1,2,?,?] y)
        <float[2,2,1,1] w = {{3, -1, 2, 4}}, {numbers}> {{ x = Conv (image, w)  {body}  y = {last} }}"""
    )


@pytest.mark.parametrize("name", HARD_SWISHES)
def test_each_spelling_becomes_the_op(name, rewrite):
    assert census(rewrite(fuse_hardswish, between_convs(HARD_SWISHES[name])).model) == {"Conv": 2, "HardSwish": 1}


@pytest.mark.parametrize("name", LOOKALIKES)
def test_a_lookalike_stays(name, rewrite):
    assert rewrite(fuse_hardswish, between_convs(LOOKALIKES[name])).steps == 0


def test_an_older_opset_is_told_the_way_out(rewrite):
    result = rewrite(fuse_hardswish, between_convs(HARD_SWISHES["paddle"], 13))
    assert (result.steps, "--opset 14" in str(result.refusals)) == (0, True)


@pytest.mark.parametrize("name", [*HARD_SWISHES, *OTHER_IDIOMS])
def test_fold_scale_leaves_an_idiom_whole(name, rewrite):
    assert rewrite(fold_scale, between_convs((HARD_SWISHES | OTHER_IDIOMS)[name], 11)).steps == 0


def test_fold_scale_takes_a_scale_behind_an_idiom(rewrite):
    model = between_convs(RELU6 + "m = Mul (x, g)  h = Div (m, six)  r = Mul (h, five)", 11)
    assert census(rewrite(fold_scale, model).model) == {"Conv": 2, "Add": 1, "Clip": 1, "Mul": 1, "Div": 1}


@pytest.mark.parametrize(
    ("body", "steps"),
    [
        ("m = Mul (five, x)  r = Add (m, three)", 1),
        ("m = Div (x, five)  r = Sub (m, three)", 1),
        ("m = Mul (x, five)  r = Sub (three, m)", 0),
        ("m = Mul (x, zero)  r = Add (m, three)", 0),
        (RELU6 + "m = Mul (x, g)  h = Div (m, six)  r = Add (h, one)", 0),
    ],
)
def test_a_scale_passes_a_shift_that_pads_hold_back(body, steps, rewrite):
    assert rewrite(sink_scale, between_convs(body, last="Conv <pads = [1,0,1,2]> (r, w)")).steps == steps


@pytest.mark.parametrize(("side", "scales"), [("Conv (r, w)", 0), ("Conv (r, w, bias)", 0), ("Relu (r)", 1)])
def test_a_scale_goes_into_every_conv_that_reads_it(side, scales, rewrite):
    body = "m = Mul (five, x)  r = Add (m, three)  p = Conv <pads = [0,0,0,1], strides = [1,5]> (r, w)"
    model = between_convs(
        f"{body}  bias = ReduceMean <axes = [0,2,3], keepdims = 0> (p)  s = {side}", last="Add (p, s)"
    )
    assert census(rewrite(sink_scale, model).model).get("Mul", 0) == scales


@pytest.mark.parametrize(
    ("body", "steps"),
    [
        ("g = GlobalMaxPool (x)  m = Mul (g, x)  r = Add (m, x)", 1),
        ("m = Mul (x, five)  r = Add (x, m)", 1),
        ("g = Tanh (x)  m = Mul (x, g)  r = Add (x, m)", 0),
        ("g = GlobalMaxPool (x)  m = Mul (x, g)  r = Add (g, m)", 0),
    ],
)
def test_a_residual_is_factored_where_the_gate_is_the_smaller(body, steps, rewrite):
    assert rewrite(factor_gate, between_convs(body)).steps == steps

import onnx.parser
import pytest
from oracle import census

from graphedit.passes.tidy.merge_duplicates import merge_duplicates


def model(body, outputs="float[2,4] y"):
    return onnx.parser.parse_model(
        f"""<ir_version: 8, opset_import: ["": 13]> g (float[2,4] x) => ({outputs})
        <float two = {{2}}, float again = {{2}}, float zero = {{0}}, float minus = {{-0.0}}> {{ {body} }}"""
    )


def test_chains_merge_link_by_link_and_constants_count_by_value(rewrite):
    body = "a = Mul (x, two)  b = Mul (x, again)  c = Mul (x, two)  d = Tanh (a)  e = Tanh (b)  y = Sum (c, d, e)"
    assert census(rewrite(merge_duplicates, model(body)).model) == {"Mul": 1, "Tanh": 1, "Sum": 1}


def test_all_outputs_of_a_node_are_merged(rewrite):
    body = "a, b = Split (x)  c, d = Split (x)  y = Concat <axis = 0> (d, a)"
    assert census(rewrite(merge_duplicates, model(body)).model) == {"Split": 1, "Concat": 1}


def test_the_node_that_writes_an_output_is_the_one_that_stays(rewrite):
    result = rewrite(merge_duplicates, model("a = Tanh (x)  y = Neg (a)  z = Tanh (x)", "float[2,4] y, float[2,4] z"))
    assert census(result.model) == {"Tanh": 1, "Neg": 1}


@pytest.mark.parametrize(
    "pair",
    [
        "a = Softmax <axis = 0> (x)  b = Softmax <axis = 1> (x)",
        "a = Sub (x, two)  b = Sub (two, x)",
        "a = Mul (x, zero)  b = Mul (x, minus)",
        "a = RandomNormalLike <seed = 1.0> (x)  b = RandomNormalLike <seed = 1.0> (x)",
    ],
)
def test_what_may_differ_stays(pair, rewrite):
    assert rewrite(merge_duplicates, model(f"{pair}  y = Add (a, b)")).steps == 0

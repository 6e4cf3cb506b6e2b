import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from oracle import assert_equivalent, census, nodes, random_feed, runner

OPSETS = [10, 11, 18]
"""Our function has another body in each."""


def test_a_recipe_with_every_kind_of_step_gives_the_same_model(graphedit):
    code, _, errors = graphedit("apply edited.onnx --recipe recipe.toml -o out.onnx")
    assert code == 0, errors
    now, then = onnx.load("out.onnx"), onnx.load("edited.result.onnx")
    for side in ("input", "output"):
        assert [each.name for each in getattr(now.graph, side)] == [each.name for each in getattr(then.graph, side)]
    assert census(now) == census(then)
    assert "entry" in [node.name for node in nodes(now, "Conv")]
    for flag in (True, False):
        feed = random_feed(then, {"batch": 2}) | {"flag": np.array(flag)}
        for got, wanted in zip(runner(now)(feed), runner(then)(feed), strict=True):
            np.testing.assert_allclose(got, wanted, atol=1e-4)


@pytest.mark.parametrize("opset", OPSETS)
def test_a_model_with_our_function_is_saved_as_it_was(opset, graphedit):
    assert graphedit(f"apply function.opset{opset}.onnx -p split-grouped -o out.onnx --no-verify")[0] == 0
    assert Path("out.onnx").read_bytes() == Path(f"function.opset{opset}.onnx").read_bytes()


@pytest.mark.parametrize("opset", OPSETS)
def test_our_function_is_still_understood(opset, graphedit):
    name = f"function.opset{opset}.onnx"
    assert "standard_op" in [
        each["measure"] for each in json.loads(graphedit(f"lint {name} --target npu.toml --json")[1])
    ]
    assert graphedit(f"apply {name} -p hoist-pad -o out.onnx --no-verify")[0] == 0
    assert census(onnx.load("out.onnx")) == {"Pad": 1, "Conv": 1}
    assert_equivalent(onnx.load(name), onnx.load("out.onnx"))


@pytest.mark.parametrize(
    "ending", ["onnxtxt", "onnxtext", "textproto", "txtpb", "prototxt", "pbtxt", "json", "onnxjson"]
)
def test_text_formats(ending, graphedit):
    assert graphedit(f"apply plain.onnx -p depthwise-to-mul -o out.{ending} --no-verify")[0] == 0
    assert "strided" in Path(f"out.{ending}").read_text("utf-8")
    assert graphedit(f"diff plain.onnx out.{ending}")[0] == 0

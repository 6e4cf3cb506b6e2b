import re
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from oracle import assert_equivalent, census
from shelf import TOUR, saved

from graphedit import session
from graphedit.samples.net import Net

DOCS = Path(__file__).parents[2] / "docs"
PLUGIN = DOCS / "examples/trim_relu.py"


def test_the_documented_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(TOUR, "model.onnx")
    exec(re.search(r"```python\n(.*?)```", (DOCS / "python.md").read_text("utf-8"), re.DOTALL)[1], {})
    assert "H end: q₁′ = q₁ + p₁ = 0 + 1 = 1" in capsys.readouterr().out
    before, after = onnx.load(TOUR), onnx.load("fused.onnx")
    assert len(after.graph.node) == len(before.graph.node) - 2
    assert_equivalent(before, after)


def test_a_near_miss_is_explained_and_not_applied():
    with session.open(TOUR) as model:
        explained = model.explain("fuse-pad", "head/conv")
        assert ([c.found for c in explained.conditions if not c.holds], explained.verdict) == (
            ["the fill is 0.5, not 0"],
            None,
        )
        with pytest.raises(session.UserError, match=r"the fill is 0\.5"):
            model.apply("fuse-pad", "head/conv")
        assert not model.undo()


def test_tidy_at_one_node_takes_whichever_of_its_passes_applies_there():
    with session.open(TOUR) as model:
        assert model.explain("tidy", "stem/conv") == model.explain("fuse-pad", "stem/conv")
        assert [(step.pass_name, step.at) for step in model.apply("tidy", "stem/conv")] == [("fuse-pad", "stem/conv")]
        with pytest.raises(session.UserError, match="no match or near miss"):
            model.apply("tidy", "nowhere")


def clips(folder):
    net = Net()
    x = net.input("x", [2, 8])
    for name, low in (("safe", 0.5), ("unsafe", -1)):
        x = net.op("Neg", f"{name}_neg", net.op("Relu", name, net.op("Clip", f"{name}_clip", x, min=np.float32(low))))
    return saved(net.model(x), folder)


def test_the_documented_plugin_is_matched_checked_and_undone(tmp_path):
    with session.open(path := clips(tmp_path), plugins=[PLUGIN]) as model:
        assert [(m.at, m.reason) for m in model.matches("trim-relu")] == [("safe", ""), ("unsafe", "its minimum is -1")]
        assert [(each.at, each.verdict) for each in model.apply("trim-relu")] == [("safe", "identical")]
        model.save(tmp_path / "out.onnx")
        assert census(onnx.load(tmp_path / "out.onnx"))["Relu"] == 1
        model.undo()
        model.save(tmp_path / "out.onnx")
    assert (tmp_path / "out.onnx").read_bytes() == path.read_bytes()


def test_a_wrong_plugin_writes_nothing(tmp_path, cli):
    (plugin := tmp_path / "wrong.py").write_text(PLUGIN.read_text("utf-8").replace("low >= 0", "low >= -5"), "utf-8")
    code, _, error = cli("apply", clips(tmp_path), "--plugin", plugin, "-p", "trim-relu", "-o", tmp_path / "out.onnx")
    assert (code, "trim-relu at unsafe differs" in error, (tmp_path / "out.onnx").exists()) == (1, True, False)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("site.root", "site.rot", "line 7: AttributeError"),
        ("def build(", "def build((", "SyntaxError"),
        ('@rewrite("trim-relu", roots={"Relu"})', "", "has no rule"),
        ('"trim-relu"', '"fuse-pad"', "rename it"),
    ],
)
def test_a_faulty_plugin_gets_a_sentence(old, new, cause, tmp_path, cli):
    (plugin := tmp_path / "faulty.py").write_text(PLUGIN.read_text("utf-8").replace(old, new), "utf-8")
    code, _, error = cli("apply", clips(tmp_path), "--plugin", plugin, "-p", "trim-relu", "-o", tmp_path / "o.onnx")
    assert (code, cause in error) == (2, True)

"""Programs written against docs/python.md."""

from pathlib import Path

import onnx
import pytest
from oracle import assert_equivalent, census

from graphedit import session

PASSED = ("identical", "within tolerance")


def test_a_program():
    with session.open("plain.onnx", shapes={"x": (1, 4, 9, 9)}) as model:
        assert isinstance(model, session.Document)
        found = model.matches("fuse-pad,split-grouped")
        assert [(match.pass_name, match.at, match.status, bool(match.reason)) for match in found] == [
            ("fuse-pad", "stem", "match", False),
            ("fuse-pad", "grouped", "match", False),
            ("fuse-pad", "strided", "near-miss", True),
            ("split-grouped", "grouped", "match", False),
        ]
        assert all(isinstance(match, session.Match) and match in model.matches() for match in found)

        right, miss = model.explain("fuse-pad", "stem"), model.explain(pass_name="fuse-pad", at="strided")
        assert isinstance(right, session.Explanation)
        assert right.verdict in PASSED
        assert any(line.startswith("H size") and line.endswith("= 9") for line in right.maths)
        [failed] = [condition for condition in miss.conditions if not condition.holds]
        assert isinstance(failed, session.Condition)
        assert all(text and isinstance(text, str) for text in (failed.claim, failed.found, failed.why))
        assert miss.verdict is None

        assert (model.undo(), model.redo()) == (False, False)
        steps = [*model.apply("fuse-pad"), *model.apply("split-grouped", at="grouped")]
        assert [(step.pass_name, step.at) for step in steps] == [(m.pass_name, m.at) for m in found if not m.reason]
        assert all(isinstance(s, session.Applied) and s.verdict in PASSED and isinstance(s.detail, str) for s in steps)
        assert model.apply("tidy") == []
        assert [model.undo(), model.undo(), model.undo()] == [True, True, False]
        model.save(Path("undone.onnx"))
        assert model.redo()
        model.save("fused.onnx")

    assert Path("undone.onnx").read_bytes() == Path("plain.onnx").read_bytes()
    assert census(onnx.load("fused.onnx")) == {"Conv": 3, "Pad": 1}
    assert_equivalent(onnx.load("plain.onnx"), onnx.load("fused.onnx"), [{"n": 2}])


def test_a_program_without_checks_and_with_bad_input():
    with pytest.raises(session.UserError, match=r"missing\.onnx"):
        session.open("missing.onnx")
    model = session.open(Path("edited.onnx"), verify=False)
    [step] = model.apply("tidy", at="same")
    assert (step.pass_name, step.verdict) == ("fold-constants", "not checked")
    with pytest.raises(session.UserError):
        model.apply("fuse-pad", at="nowhere")
    model.close()


def test_a_plug_in():
    with session.open("scaled.onnx", plugins=["plugin.py"]) as model:
        assert {match.at: match.reason for match in model.matches("scale-into-conv")} == {
            "mul": "",
            "shared_mul": "relu, shared_mul read it",
            "gained": "gain is an input",
        }
        explanation = model.explain("scale-into-conv", "mul")
        assert [each.found for each in explanation.conditions[2:4]] == ["run-time 2 9 run-time", "it spans 5"]
        span, height, width = explanation.maths
        assert span == "H span: e = d·(k − 1) + 1 = 2·(3 − 1) + 1 = 5"
        assert height == "H size: o = ⌊(i − e) / s⌋ + 1 = ⌊(9 − 5) / 2⌋ + 1 = 3"
        assert width.startswith("W size: o = ⌊(i − e) / s⌋ + 1 = ⌊(w − 5) / 2⌋ + 1")

        with pytest.raises(session.Rejected):
            model.apply("wrong")
        assert not model.undo()
        steps = [*model.apply("scale-into-conv"), *model.apply("clip-to-min")]
        assert [step.verdict in PASSED for step in steps] == [True, True]
        model.save("out.onnx")

    assert census(onnx.load("out.onnx")) == {"Conv": 3, "Mul": 2, "Relu": 1, "Clip": 1, "Min": 1}
    assert_equivalent(onnx.load("scaled.onnx"), onnx.load("out.onnx"), [{"n": 2, "w": 8}])

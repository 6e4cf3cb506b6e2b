import contextlib
import itertools
import re
import shutil
from pathlib import Path

import pytest
from oracle import random_feed, runner
from shelf import TOUR

from graphedit.graph.analysis.facts import Facts
from graphedit.graph.errors import UserError
from graphedit.graph.io.files import load
from graphedit.graph.ir.assemble import assemble
from graphedit.passes.toml_rules.syntax import parse_law
from graphedit.session.plugins import with_plugins
from graphedit.teach.arithmetic import conv_notes
from graphedit.teach.lesson import Stage
from graphedit.teach.lesson_file import open_lesson, shipped_lessons, symbols_in

DOCUMENTED = re.search(
    r"````markdown\n(.*?)````", (Path(__file__).parents[2] / "docs/lessons.md").read_text("utf-8"), re.DOTALL
)[1]


def opened(folder, text):
    (path := folder / "lesson.md").write_bytes(text.encode())
    return open_lesson(str(path))


def answers(lesson):
    return [number for step in lesson.steps if step.ask for number in step.question.answer]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("conv-arithmetic", [15, 5, 7, 4, 5, 4]),
        ("conv-matrix", [2, 2]),
        ("fuse-pad", [3, 0]),
        ("transposed-conv", [10, 11, 7, 7, 8, 11, 1, 0]),
        ("sub-pixel", [4, 9, 2]),
        ("flatten-atrous", [23, 14, 6, 3, 3]),
        ("split-grouped", [5, 2, 216]),
        ("depthwise-to-mul", [2, 5]),
        ("infer-layout", [13, *(1, 5, 3, 4), *(0, 3, 1, 2)]),
        ("fold-batchnorm", [2, -5, *(2, 4, 6), -3]),
        ("merge-branches", [6, 5]),
        ("pass-order", [1, 2, 5, 4]),
    ],
)
def test_the_engines_answers_are_those_that_the_text_leads_to(name, expected):
    assert answers(open_lesson(name)) == expected


@pytest.mark.parametrize("text", [DOCUMENTED, "\ufeff" + DOCUMENTED.replace("\n", "\r\n")], ids=["plain", "windows"])
def test_the_documented_lesson_opens(text, tmp_path):
    lesson = opened(tmp_path, text)
    assert (lesson.title, lesson.steps[0].text[:12], answers(lesson)) == ("Strides", "A 3×3 kernel", [3])


CALLED = {
    **{"i": "input size", "o": "output size", "k": "taps|kernel", "s": "stride", "d": "dilation", "e": "span"},
    **{"q": "padding", "p": "Pad", "c": "crop|channel", "b": "block|bias", "a": "output_padding", "g": "groups"},
    **{"C": "channels", "M": "channels", "m": "multiplier", "α": "scale", "β": "shift", "x": "input|image"},
    **{"y": "output", "w": "kernel|weight|column", "H": "height", "W": "width|weights", "h": "row"},
}


@pytest.mark.parametrize("name", shipped_lessons())
def test_a_symbol_is_named_where_a_lesson_first_uses_it(name):
    met = set()
    for step in open_lesson(name).steps:
        for symbol in symbols_in(step.text) & CALLED.keys() - met:
            assert re.search(CALLED[symbol], step.text), f"{symbol} in {step.heading}"
            met.add(symbol)


def test_the_working_leaves_out_what_is_not_taught_and_explains_the_rest(tmp_path):
    first = open_lesson("conv-arithmetic").steps[2].question
    assert [note.term.symbolic for note in first.working] == ["i − k + 1"]
    formula, meanings = opened(tmp_path, DOCUMENTED).steps[0].question.working
    assert formula.term.symbolic == "⌊(i − k) / s⌋ + 1"
    assert "s: stride" in meanings.text


def test_each_rule_to_mend_is_refuted_and_its_hint_leads_to_a_proof(worker):
    mended = [
        {"conditions": ["p >= 0"]},
        {"after": "conv(x, w, stride=s * t)"},
        {"conditions": ["0 <= p < k", "v == -inf"]},
        {"after": "conv(slice(x, begin=s * c), w, stride=s)"},
    ]
    given = [step.rule for step in open_lesson("own-rule").steps if step.rule]
    for rule, change in zip(given, mended, strict=True):
        verdicts = [worker.prover.prove(parse_law(each)).verdict for each in (rule, rule._replace(**change))]
        assert verdicts == ["refuted", "proved"]


def test_a_lesson_can_name_a_plugins_pass(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "released/files", tmp_path, dirs_exist_ok=True)
    text = re.sub(
        r"scene.*taps", 'model = "scaled.onnx"\npass = "scale-into-conv"\ndo = "apply', DOCUMENTED, flags=re.S
    )
    with pytest.raises(UserError, match='no pass "scale-into-conv"'):
        opened(tmp_path, text)
    [step] = open_lesson(str(tmp_path / "lesson.md"), with_plugins([tmp_path / "plugin.py"])).steps
    assert [rule.name for rule in step.rules()] == ["scale-into-conv"]


def test_a_lesson_can_use_a_model_file(tmp_path):
    shutil.copy(TOUR, tmp_path / "own.onnx")
    assert answers(
        opened(tmp_path, re.sub(r"scene.*stride = 2", 'model = "own.onnx"', DOCUMENTED, flags=re.DOTALL))
    ) == [16]


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("# Strides", "Strides", "line 1: a lesson needs"),
        ("version = 1", "version = 2", "line 4: .*version = 1"),
        ('"conv"', '"cnov"', 'line 10: scene cannot be "cnov"; the closest is conv'),
        ("## ", "##\u00a0", "line 7: this looks like a heading.*no-break space"),
        ("size = 8", "size =\u00a08", "line 11: this is not TOML.*no-break space"),
        ("H size", "H\u00a0size", "line 13: .*no-break space"),
        ("size = 8", "size = eight", "line 11: this is not TOML"),
        ("size = 8", "size = 99", "line 11: size cannot be 99"),
        ("size = 8", "size = 1", "line 9: These numbers make no model"),
        ("stride = 2", "strde = 2", 'line 12: .*no knob "strde"'),
        ("H size", "H sise", 'line 13: .*no "H sise"; it has H span'),
        ('show = "taps"', 'do = "apply"', "line 14: There is no match"),
        ("size = 8", 'model = "own.onnx"', "line 11: a step has a scene or a model, not both"),
        ('show = "taps"', 'picture = "stamps"', 'line 14: The picture "stamps" is of the scene transposed-conv'),
        ('show = "taps"', 'picture = "matrix"', "line 14: .*at most 16 cells"),
        ('show = "taps"', 'show = "picture"', "line 14: name the picture"),
        ('show = "taps"', 'do = "run"', "line 14: There is no match"),
        ('ask = "H size"', 'before = "conv(x"\nafter = "x"', "line 13: before"),
        ('show = "taps"', 'before = "x"\nafter = "x"', "line 13: a step with a rule to mend has no ask"),
        ('scene = "conv"', "", "line 9: the first step has to name"),
    ],
)
def test_a_faulty_lesson_gets_its_line_and_cause(old, new, fault, tmp_path):
    with pytest.raises(UserError, match=f"lesson.md, {fault}"):
        opened(tmp_path, DOCUMENTED.replace(old, new))


def test_the_receptive_field_adds_up_over_strides_and_dilations():
    model = load(TOUR)
    notes = conv_notes(Facts(model), model.main.producers["block1/grouped"])
    assert notes[-1].text.startswith("15×15")  # 3, then 4 more at a jump of 2, then 2 more at a jump of 2


@pytest.mark.parametrize("mode", ["reflect", "edge"])
def test_a_pad_that_the_playground_accepts_can_be_run(mode):
    accepted = 0
    for size, begin, end in itertools.product((1, 2, 3), range(-2, 3), range(-2, 3)):
        knobs = {"size": size, "pad_begin": begin, "pad_end": end, "mode": mode, "conv_pad": 1}
        with contextlib.suppress(UserError):
            model = assemble(Stage("fuse-pad", knobs).model())
            runner(model)(random_feed(model, {}))
            accepted += 1
    assert accepted > 20

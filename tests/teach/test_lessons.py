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
from graphedit.session.session import Session
from graphedit.teach.arithmetic import conv_notes
from graphedit.teach.lesson import Question, Stage
from graphedit.teach.lesson_file import open_lesson

DOCUMENTED = re.search(
    r"````markdown\n(.*?)````", (Path(__file__).parents[2] / "docs/lessons.md").read_text("utf-8"), re.DOTALL
)[1]


def opened(folder, text):
    (path := folder / "lesson.md").write_bytes(text.encode())
    return open_lesson(str(path))


def answers(lesson):
    return [Question.of(step, Session(step.stage.model(), step.rules())).answer for step in lesson.steps if step.ask]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("conv-arithmetic", [5, 7, 4, 5, 4]),
        ("transposed-conv", [9, 7, 8, 1]),
        ("fuse-pad", [3, 0]),
        ("flatten-atrous", [3, 3]),
        ("split-grouped", [2, 216]),
        ("depthwise-to-mul", [2, 5]),
        ("infer-layout", [8]),
    ],
)
def test_the_engines_answers_are_those_that_the_text_leads_to(name, expected):
    assert answers(open_lesson(name)) == expected


@pytest.mark.parametrize("text", [DOCUMENTED, "\ufeff" + DOCUMENTED.replace("\n", "\r\n")], ids=["plain", "windows"])
def test_the_documented_lesson_opens(text, tmp_path):
    lesson = opened(tmp_path, text)
    assert (lesson.title, lesson.steps[0].text[:12], answers(lesson)) == ("Strides", "A 3×3 kernel", [3])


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

import csv
import hashlib
import io
import json
import re

import numpy as np
import pytest

from graphedit.cli.commands import dispatch
from graphedit.draw.figure import Drawing
from graphedit.graph.errors import UserError
from graphedit.maths.cells import cells_of
from graphedit.teach import progress
from graphedit.teach.exercises.dice import Dice
from graphedit.teach.exercises.practice import next_question
from graphedit.teach.exercises.sheet import Sheet
from graphedit.teach.exercises.topics import TOPICS
from graphedit.teach.exercises.windows import cell
from graphedit.teach.progress import Progress

KINDS = {f"{name}-{n}": kind for name, topic in TOPICS.items() for n, kind in enumerate(topic.kinds)}


@pytest.mark.parametrize("name", KINDS)
def test_a_question_takes_its_own_answer_and_names_each_slip(name):
    questions = [KINDS[name](Dice(str(seed))) for seed in range(12)]
    assert len({question.text for question in questions}) > 6
    for question in questions:
        assert question.fault(question.solution) == ""
        for numbers, hint in question.slips.items():
            typed = "abcd"[numbers[0]] if question.options else ", ".join(map(str, numbers))
            assert question.fault(typed) == ("" if numbers == question.answer else hint)
        for figure in filter(None, (question.figure, question.solved)):
            assert Drawing(figure, 79, 20).fits


@pytest.mark.parametrize("name", [name for name, kind in KINDS.items() if getattr(kind, "func", None) is cell])
def test_a_cell_is_what_the_laws_own_side_computes(name):
    [setting] = KINDS[name].args
    for seed in range(20):
        question = KINDS[name](Dice(str(seed)))
        given = {name: [*map(int, row.split(","))] for name, row in re.findall(r"`(\w+) = ([\d, ]+)`", question.text)}
        arrays = {name: np.array([[given.pop(name)]], float) for name in "xw"}
        numbers = {name: choices[0] for name, choices in setting.ranges.items()} | {n: v[0] for n, v in given.items()}
        numbers |= {"i": arrays["x"].size, "k": arrays["w"].size}
        place = int(re.search(r"y\[(\d+)\]", question.text)[1])
        assert (cells_of(setting.row, numbers, arrays)[0, 0, place],) == question.answer


def test_a_fill_is_only_to_blame_where_its_stamps_reach_the_output():
    blamed = [q for seed in range(60) if "fill" in (q := KINDS["transposed-3"](Dice(str(seed)))).solution]
    assert blamed
    for question in blamed:
        n = {name: int(value.replace("−", "-")) for name, value in re.findall(r"`(\S+) = (\S+)`", question.text)}
        reach = n["d"] * (n["k"] - 1) + 1 - n["s"]
        assert any(n[f"p{end}"] and n[f"q{end}"] < n["s"] * n[f"p{end}"] + reach for end in "₀₁")


def test_any_input_that_breaks_the_rewrite_counts_and_no_other():
    question = KINDS["fuse-pad-3"](Dice("0"))
    assert min(question.answer) == -1  # a zero wins the max only over negative cells
    assert question.fault(", ".join(str(7 * n) for n in question.answer)) == ""
    assert "Both sides give" in question.fault(", ".join(str(-n) for n in question.answer))
    assert "but one" in question.fault(", ".join("-1" for _ in question.answer))


def test_practice_asks_more_of_what_went_wrong_and_remembers():
    for _ in range(5):
        Progress.load().practise("layout", False)
        Progress.load().practise("sizes", True)
    asked = [next_question(["sizes", "layout"], Progress.load(), str(seed))[0] for seed in range(30)]
    assert 0 < asked.count("sizes") < 8


@pytest.mark.parametrize("stored", ["{", '{"version": 2}', "[]"])
def test_progress_that_cannot_be_read_is_left_alone(stored):
    (path := progress._path()).parent.mkdir(parents=True)
    path.write_text(stored)
    Progress.load().finish("fuse-pad")
    assert path.read_text() == stored


def test_sheets_of_format_1_never_change():
    """Students hold such sheets. If this fails, restore what changed, and give the new questions a new format."""
    answers = [question.answer for question in Sheet("7", tuple(TOPICS), 6).questions]
    assert answers == [(16,), (2,), (3,), (23,), (1, 3, 7, 4), (24,)]
    sheets = [Sheet(str(seed), tuple(TOPICS), 24) for seed in range(12)]
    drawn = [(re.findall(r"−?\d+", q.text), len(q.options), q.answer) for sheet in sheets for q in sheet.questions]
    assert hashlib.sha256(json.dumps(drawn).encode()).hexdigest()[:16] == "b07f33963403faf1"


@pytest.fixture
def graded(tmp_path, capsys):
    def graded(*texts, flags=(), code=0):
        paths = [tmp_path / f"{number}.txt" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        capsys.readouterr()
        assert dispatch(["grade", *map(str, paths), *flags]) == code
        return list(csv.DictReader(io.StringIO(capsys.readouterr().out)))

    return graded


def sheet(tmp_path, *flags):
    path = tmp_path / "sheet.md"
    assert dispatch(["quiz", "--seed", "week-3", "-o", str(path), *flags]) == 0
    return path.read_text("utf-8")


def test_the_key_gets_full_marks_and_the_empty_sheet_none(tmp_path, graded):
    key, empty = graded(sheet(tmp_path, "--key", "--count", "24"), sheet(tmp_path))
    assert (key["score"], key["out of"], key["remarks"]) == ("24", "24", "")
    assert (empty["name"], empty["score"], empty["mark 12"], empty["mark 13"]) == ("", "0", "blank", "")
    assert "No answer was found" in empty["remarks"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_answers_count_as_people_type_them(encoding, tmp_path, graded):
    text = sheet(tmp_path, "--topics", "layout", "--count", "6")
    shape, other, perm, _, (found,), _ = (question.answer for question in Sheet.named_in(text).questions)
    typed = [
        "x".join(map(str, shape)),
        "\n\n" + " × ".join(map(str, other)),
        f"**{list(perm)}**",
        "0 1 2 3",
        f"{found + 2}-3+1",
        "about 4",
    ]
    for number, answer in enumerate(typed, 1):
        text = text.replace(f"Answer {number}:", f"Answer {number}: {answer}")
    [row] = graded(text.replace("Name:", "Name: Zoë").replace("\n", "\r\n").encode(encoding))
    assert [row[f"mark {n}"] for n in range(1, 7)] == ["right", "right", "right", "wrong", "right", "unreadable"]
    assert (row["name"], row["score"]) == ("Zoë", "4")
    assert row["remarks"].startswith("Answer 6 cannot be read")


def test_labels_and_words_count_and_a_name_may_stand_on_the_next_line(tmp_path, graded):
    text = sheet(tmp_path, "--topics", "fuse-pad", "--count", "4")
    pads, legal, *_ = Sheet.named_in(text).questions
    text = text.replace("Answer 1:", "Answer 1: q1={1}, q0={0}".format(*pads.answer)).replace("Name:", "Name:\n\nLi")
    [row] = graded(text.replace("Answer 2:", f"**Answer 2:** {legal.options[legal.answer[0]].upper()}"))
    assert (row["name"], row["score"], row["mark 3"]) == ("Li", "2", "blank")


def test_a_students_text_stays_text(graded):
    [row] = graded('graphedit-sheet/1/7/2/sizes\nName: =HYPERLINK("x"),\x1b\n1. @SUM(A1)\n2) -3\n')
    assert (row["name"], row["answer 1"], row["answer 2"]) == ('\'=HYPERLINK("x"),\\x1b', "'@SUM(A1)", "'-3")


def test_a_file_that_cannot_be_marked_is_named_and_the_others_are_marked(graded):
    code = "graphedit-sheet/1/7/2/sizes"
    texts = ["1. 3", code.replace("/1/", "/2/"), "<!doctype html>" + code, f"{code}\n1: 3\n1: 4\n5: 1"]
    rows = graded(*texts, code=2)
    causes = [
        "no sheet code",
        "format 2",
        "Save answers",
        "no question 5. Answer 1 cannot be read: it is answered twice",
    ]
    assert all(cause in row["remarks"] for cause, row in zip(causes, rows, strict=True))
    bare, swapped = graded("1. 3", code.replace("/7/", "/8/"), flags=["--sheet", code], code=2)
    assert (bare["out of"], swapped["score"]) == ("2", "")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("quiz --seed a/b", "A seed is"),
        ("quiz --seed 1 --count 0", "1 to 60"),
        ("quiz --seed 1 --topics pads", 'no topic "pads"'),
        ("quiz --seed 1 -o sheet.pdf", ".md or .html"),
        ("grade", "Name the files"),
        ("grade a.md -o a.md", ".csv"),
        ("learn fuse-pad -o lesson.pdf", "lesson.html"),
    ],
)
def test_bad_usage_is_named(line, cause):
    with pytest.raises(UserError, match=re.escape(cause)):
        dispatch(line.split())

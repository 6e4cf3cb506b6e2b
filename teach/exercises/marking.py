"""Marking a student's answers, and the table of marks."""

from __future__ import annotations

import csv
import io
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from ...graph.errors import UserError
from ...graph.io.typed_text import read_text
from ..question import Question
from ..typed import Unreadable
from .sheet import Sheet

_ANSWER = re.compile(r"[\s>*_-]*answer\s*(\d{1,4})[\s*_]*[:.)=]?(?:\*\*|__)?(.*)", re.IGNORECASE)
_NUMBERED = re.compile(r"[\s>*_#-]*(?:q|question)?\s*(\d{1,4})[*_]*(?:[:)]|\.(?!\d))(?:\*\*|__)?(.*)", re.IGNORECASE)
_NAME = re.compile(r"^[ \t>*_-]*name[ \t*_]*:(?:\*\*|__)?(?:\s*(?![\s#\d`]|answer|graphedit))?(.*)", re.I | re.M)
_FORMULA_SIGNS = tuple("=+-@＝＋－＠")


class Mark(NamedTuple):
    """Of one answer."""

    typed: str
    verdict: Literal["right", "wrong", "blank", "unreadable"]
    reason: str = ""


@dataclass(frozen=True)
class Paper:
    """One student's file. If it has no sheet, `problem` says why it could not be marked."""

    path: Path
    name: str = ""
    sheet: Sheet | None = None
    marks: Sequence[Mark] = ()
    problem: str = ""

    @property
    def remarks(self) -> list[str]:
        """What the lecturer has to look at."""
        unread = [(number, mark) for number, mark in enumerate(self.marks, 1) if mark.verdict == "unreadable"]
        return [*filter(None, [self.problem]), *(f"Answer {n} cannot be read: {mark.reason}." for n, mark in unread)]


def marked(path: Path, expected: Sheet | None) -> Paper:
    """`expected` is the sheet that was set. It stands in for a missing code, and no other is taken."""
    name = ""
    try:
        text = read_text(path, "file of answers")
        if text.lstrip()[:15].lower() == "<!doctype html>":
            raise UserError('It is the page itself, which holds no answers; its "Save answers" button writes them.')
        name = found[1].strip(" \t_\u00a0") if (found := _NAME.search(text)) else ""
        if (sheet := Sheet.named_in(text) or expected) is None:
            raise UserError("It has no sheet code; give the one on the sheet with --sheet.")
        if expected and sheet != expected:
            raise UserError(f"It answers another sheet, {sheet.code}.")
    except UserError as error:
        return Paper(path, name, problem=str(error))
    answers = _answers(text.splitlines())
    marks = [_mark(question, answers.pop(n, [])) for n, question in enumerate(_questions(sheet), 1)]
    problem = f"The sheet has no question {min(answers)}." if answers else ""
    if not problem and all(mark.verdict == "blank" for mark in marks):
        problem = 'No answer was found; each needs a line such as "Answer 3: 5".'
    return Paper(path, name, sheet, marks, problem)


def table(papers: Sequence[Paper]) -> str:
    """CSV, with a row for each paper."""
    numbers = range(1, max((len(paper.marks) for paper in papers), default=0) + 1)
    heads = ["file", "name", "sheet", "score", "out of", "remarks"]
    heads += [f"{what} {number}" for number in numbers for what in ("answer", "mark")]
    writer = csv.writer(text := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(heads)
    for paper in papers:
        score = [sum(mark.verdict == "right" for mark in paper.marks), len(paper.marks)] if paper.sheet else ["", ""]
        row = [str(paper.path), paper.name, paper.sheet.code if paper.sheet else "", *score, " ".join(paper.remarks)]
        row += [cell for mark in paper.marks for cell in mark[:2]]
        writer.writerow(
            [_as_text(cell) if isinstance(cell, str) else cell for cell in row] + [""] * (len(heads) - len(row))
        )
    return text.getvalue()


@cache
def _questions(sheet: Sheet) -> list[Question]:
    return sheet.questions


def _answers(lines: Sequence[str]) -> dict[int, list[str]]:
    """On the sheet's own `Answer 3:` lines, or else in a numbered list. One may also stand below its number."""
    pattern = _ANSWER if any(map(_ANSWER.match, lines)) else _NUMBERED
    answers: defaultdict[int, list[str]] = defaultdict(list)
    waiting: int | None = None
    for line in lines:
        if found := pattern.match(line):
            waiting, line = int(found[1]), found[2]
        elif line.lstrip().startswith("#"):
            waiting = None
        if waiting is not None and (typed := line.strip().strip("_").strip()) and not typed.startswith("```"):
            answers[waiting].append(typed)
            waiting = None
    return answers


def _mark(question: Question, given: Sequence[str]) -> Mark:
    typed = " | ".join(dict.fromkeys(given))
    if len(set(given)) != 1:
        return Mark(typed, "unreadable", "it is answered twice") if given else Mark("", "blank")
    try:
        return Mark(typed, "wrong" if question.fault(typed) else "right")
    except Unreadable as reason:
        return Mark(typed, "unreadable", str(reason))


def _as_text(cell: str) -> str:
    """A spreadsheet runs a cell that begins like a formula, unless an apostrophe comes first."""
    shown = "".join(char if char.isprintable() or char == "\u00a0" else ascii(char)[1:-1] for char in cell)
    return f"'{shown}" if shown.lstrip().startswith(_FORMULA_SIGNS) else shown

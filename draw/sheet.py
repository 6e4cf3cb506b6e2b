"""A sheet of homework, or its key, in Markdown that a student fills in."""

from ..teach.exercises.sheet import Sheet
from ..teach.question import Question, letter
from .figure import Still
from .handout import fenced
from .maths import Maths

HOW_TO_ANSWER = "A sum such as 7-3+1 counts as its result. Write several numbers as 4, 4 or 4x4."


def sheet_title(sheet: Sheet, key: bool) -> str:
    return f"Convolution rewrites: {'key to ' * key}sheet {sheet.seed}"


def sheet_markdown(sheet: Sheet, key: bool) -> str:
    blocks = [f"# {sheet_title(sheet, key)}", f"`{sheet.code}`"]
    if not key:
        blocks += [f"Write each answer behind its colon, and hand in this file. {HOW_TO_ANSWER}", "Name:"]
    for number, question in enumerate(sheet.questions, 1):
        options = "\n".join(f"- {letter(n)}) {option}" for n, option in enumerate(question.options))
        blocks += [f"## Question {number}", question.text, options, f"*Give {question.form}.*"]
        blocks += _worked(number, question) if key else [f"Answer {number}:"]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _worked(number: int, question: Question) -> list[str]:
    figure = [fenced(Still(question.solved), 80)] if question.solved else []
    example = "That is one of several. " * bool(question.objection)
    return [f"Answer {number}: {question.solution}", example, fenced(Maths(question.working, labels=False)), *figure]

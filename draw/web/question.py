"""A question that checks itself against the table of answers and slips that Python made for it."""

import json

from ...teach.question import Question
from .figure import figure_html
from .markup import Html, joined, tag
from .maths import maths_html


def question_html(question: Question, *revealed: str) -> Html:
    """`revealed` would give the answer away, so it comes with the working."""
    boxes = [
        tag("input", type="text", size=3, autocomplete="off", aria_label=f"number {number}")
        for number in range(1, len(question.answer) + 1)
    ]
    form = tag(
        "form",
        tag("span", "Your answer"),
        *boxes,
        tag("button", "Check"),
        tag("output"),
        data_answer=" ".join(map(str, question.answer)),
        data_slips=json.dumps({" ".join(map(str, numbers)): hint for numbers, hint in question.slips.items()}),
        data_hint=question.hint,
    )
    figure = tag("div", figure_html(question.figure), class_="unsolved") if question.figure else ""
    working = tag("details", tag("summary", "The working"), working_html(question), *revealed)
    return tag("div", figure, form, working, class_="question")


def working_html(question: Question) -> Html:
    return joined(maths_html(question.working, labels=False), figure_html(question.solved) if question.solved else "")

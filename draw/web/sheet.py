"""A sheet of homework as a page, which holds no answers, or its key."""

from ...teach.exercises.sheet import Sheet
from ...teach.question import Question, letter
from ..sheet import HOW_TO_ANSWER, sheet_title
from .markup import Html, page, tag
from .maths import prose_html
from .question import working_html


def sheet_page(sheet: Sheet, key: bool) -> str:
    code = tag("p", tag("code", sheet.code, id="code"))
    questions = [_question(number, question, key) for number, question in enumerate(sheet.questions, 1)]
    if key:
        return page(sheet_title(sheet, key), code, *questions)
    how = tag("p", f"Fill it in, save your answers with the button at the end, and hand in that file. {HOW_TO_ANSWER}")
    save = tag("button", "Save answers", class_="save")
    return page(sheet_title(sheet, key), code, how, _field("Name", "Name"), *questions, save)


def _question(number: int, question: Question, key: bool) -> Html:
    options = (tag("li", f"{letter(n)}) {option}") for n, option in enumerate(question.options))
    parts = [tag("h2", f"Question {number}"), prose_html(question.text), tag("ul", *options, class_="options")]
    if not key:
        return tag("section", *parts, _field(f"Answer ({question.form})", f"Answer {number}"))
    answer = tag("p", "For example: " if question.objection else "Answer: ", tag("b", question.solution))
    return tag("section", *parts, answer, working_html(question))


def _field(label: str, line: str) -> Html:
    return tag("label", tag("span", label), tag("input", type="text", autocomplete="off", data_line=line))

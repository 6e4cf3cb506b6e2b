"""What the screen says about a student's answer."""

import re

from rich.console import RenderableType
from rich.text import Text

from ..teach.question import Attempt, Question, letter
from . import palette
from .flow import Flow, Hanging
from .maths import Maths
from .text import plain, printable

_KEY = f"bold {palette.ACCENT}"


def options(question: Question) -> list[RenderableType]:
    return [Hanging(Text(f"{letter(n)}) ", _KEY), [plain(option)]) for n, option in enumerate(question.options)]


def feedback(attempt: Attempt) -> list[RenderableType]:
    if not attempt.is_over:
        sentences = re.split(r"(?<=[.?]) ", f"✗ {attempt.remark}")  # each wraps as a whole, and so does its formula
        return [Flow([plain(each, palette.CAUTION) for each in sentences])] if attempt.remark else []
    if attempt.is_right:
        verdict = plain(f"✓ Yes, {attempt.typed.strip()}.", f"bold {palette.GOOD}")
    else:
        lead = "One answer is" if attempt.question.objection else "It is"
        verdict = plain(f"{lead} {attempt.question.solution.rstrip('.')}. The working:", f"bold {palette.CAUTION}")
    return [verdict, Maths(attempt.question.working, labels=False)]


def answer_line(attempt: Attempt, gap: str) -> Text:
    hint = f"type {attempt.question.form}, then enter"
    if attempt.is_passing or (attempt.misses and not attempt.typed):
        hint = f"or enter {'again' if attempt.is_passing else 'twice'} for the working"
    lead = "Try again: " if attempt.misses else "Your answer: "
    return Text.assemble(lead, (f"{printable(attempt.typed)}▏", _KEY), (gap + hint, palette.QUIET))


def next_move(key: str, effect: str) -> Text:
    return Text.assemble((key, _KEY), f" {effect}", meta={"key": key})

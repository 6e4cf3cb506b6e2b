"""A question with its answer, and a student's tries at it. Lessons, practice and sheets all ask these."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from ..passes.kit.notes import Note
from .by_hand import written
from .figures.figure import Figure
from .typed import LONGEST, Unreadable, read_choice, read_numbers

Numbers = tuple[int, ...]
Given = tuple[Fraction, ...]


@dataclass(frozen=True)
class Question:
    """The answer is numbers, or the index of an option. It is always derived, so that nobody can state a wrong one."""

    answer: Numbers
    working: Sequence[Note]
    text: str = ""
    """Markdown. A lesson's question is in the text of its step."""
    names: Sequence[str] = ()
    """Of the numbers, where they have names."""
    options: Sequence[str] = ()
    slips: Mapping[Numbers, str] = field(default_factory=dict[Numbers, str])
    """What the likely slips give, each with a hint that names it."""
    hint: str = "Take it one step at a time."
    """For any other wrong answer."""
    objection: Callable[[Given], str] | None = None
    """Where many answers are right, and `answer` is one of them: what is wrong with this one, if anything."""
    figure: Figure | None = None
    """What it is about, with nothing that gives the answer away."""
    solved: Figure | None = None

    @property
    def form(self) -> str:
        """What is to be typed."""
        if self.options:
            return "a letter"
        if len(self.answer) == 1:
            return "a number"
        return ", ".join(self.names) or f"{len(self.answer)} numbers"

    @property
    def solution(self) -> str:
        if self.options:
            return f"{letter(self.answer[0])}) {self.options[self.answer[0]]}"
        return ", ".join(map(written, self.answer))

    def fault(self, typed: str) -> str:
        """A hint, or "" if the answer is right. Raises `Unreadable`."""
        if self.options:
            given = (Fraction(read_choice(typed, self.options)),)
        else:
            given = read_numbers(typed, len(self.answer), self.names)
        if self.objection:
            return self.objection(given)
        if given == self.answer:
            return ""
        if any(number.denominator != 1 for number in given):
            return "The answer is whole. Where a division leaves a remainder, think which way it is rounded."
        return self.slips.get(tuple(map(int, given)), self.hint)


def letter(option: int) -> str:
    return chr(ord("a") + option)


@dataclass
class Attempt:
    """A wrong answer gets a hint and another try. Giving no answer twice gives up."""

    question: Question
    typed: str = ""
    remark: str = ""
    """On the last answer."""
    misses: int = 0
    is_right: bool = False
    is_over: bool = False
    is_passing: bool = False

    def type(self, character: str) -> None:
        self.typed, self.is_passing = (self.typed + character)[:LONGEST], False

    def erase(self) -> None:
        self.typed = self.typed[:-1]

    def submit(self) -> None:
        if not (typed := self.typed.strip()):
            self.is_over, self.is_passing = self.is_passing, True
            return
        try:
            fault = self.question.fault(typed)
        except Unreadable as reason:
            self.remark = f"That cannot be read: {reason}."
            return
        if fault:
            self.remark, self.typed, self.misses = f"Not {typed}. {fault}", "", self.misses + 1
        else:
            self.is_right = self.is_over = True

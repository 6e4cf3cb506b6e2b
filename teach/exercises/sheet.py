"""A sheet of homework. Its code says all that is needed to draw it again, so marking needs no other file."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property

from ...graph.errors import UserError
from ..question import Question
from .dice import Dice
from .topics import TOPICS, topics_named

FORMAT = 1
MOST_QUESTIONS = 60
_SEED = r"[A-Za-z0-9][A-Za-z0-9.-]{0,39}"
_CODE = re.compile(rf"graphedit-sheet/(\d{{1,4}})/(?:({_SEED})/(\d{{1,4}})/([a-z,-]*[a-z]))?", re.IGNORECASE)


@dataclass(frozen=True)
class Sheet:
    """The same seed, topics and count give the same questions."""

    seed: str
    topics: tuple[str, ...]
    count: int

    def __post_init__(self) -> None:
        if not re.fullmatch(_SEED, self.seed):
            raise UserError("A seed is up to 40 letters, digits, dots and hyphens, such as 7 or week-3.")
        if not 1 <= self.count <= MOST_QUESTIONS:
            raise UserError(f"A sheet has 1 to {MOST_QUESTIONS} questions.")

    @staticmethod
    def named_in(text: str) -> Sheet | None:
        """By the first code in it."""
        if (code := _CODE.search(text)) is None:
            return None
        if int(code[1]) != FORMAT:
            raise UserError(f"It is a sheet of format {code[1]}, and this graphedit knows format {FORMAT}; update it.")
        if code[2] is None:
            raise UserError("The code of its sheet is not whole.")
        return Sheet(code[2], topics_named(code[4]), int(code[3]))

    @property
    def code(self) -> str:
        topics = "all" if self.topics == tuple(TOPICS) else ",".join(self.topics)
        return f"graphedit-sheet/{FORMAT}/{self.seed}/{self.count}/{topics}"

    @cached_property
    def questions(self) -> list[Question]:
        """The topics share them evenly, and a topic goes through its kinds before it repeats one."""
        questions: list[Question] = []
        for place, topic in enumerate(self.topics):
            dice, kinds = Dice(f"{FORMAT}/{self.seed}/{topic}"), TOPICS[topic].kinds
            order = dice.shuffled(range(len(kinds)))
            turns = range(len(range(place, self.count, len(self.topics))))
            questions += [kinds[kind](dice) for kind in sorted(order[turn % len(order)] for turn in turns)]
        return questions

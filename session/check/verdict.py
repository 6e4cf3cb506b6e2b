"""What a check can say."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum


class Outcome(StrEnum):
    """From best to worst."""

    IDENTICAL = "identical"
    CLOSE = "within tolerance"
    UNCHECKED = "not checked"
    DIFFERS = "differs"


_BADNESS = {outcome: rank for rank, outcome in enumerate(Outcome)}


@dataclass(frozen=True)
class Verdict:
    """An outcome, and how it came about."""

    outcome: Outcome
    detail: str
    error: float = 0.0
    """The largest difference between two output cells, as a share of the largest value."""

    def __str__(self) -> str:
        return f"{self.outcome}: {self.detail}"

    @property
    def passed(self) -> bool:
        return self.outcome in (Outcome.IDENTICAL, Outcome.CLOSE)


TURNED_OFF = Verdict(Outcome.UNCHECKED, "checking is turned off")
NOTHING_TO_TELL = Verdict(
    Outcome.UNCHECKED, "the outputs agree, but are one value whatever the input: that proves nothing"
)


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=lambda verdict: (_BADNESS[verdict.outcome], verdict.error))

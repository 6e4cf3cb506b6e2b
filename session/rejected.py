"""Why a step was not taken: it does not fit, or a check has found a difference."""

from collections.abc import Sequence

from ..graph.errors import Refusal
from .check.verdict import Verdict
from .history import Change, Step


class Misfit(Refusal):
    """A step that was asked for by name, as in a recipe, does not fit the model."""


class Rejected(Refusal):
    """A check found a difference, so a step has been taken back or a file has not been written."""

    def __init__(self, finding: str, consequence: str) -> None:
        super().__init__(f"{finding} {consequence}")
        self.finding = finding


class StepRejected(Rejected):
    """By the check of one step."""

    def __init__(self, change: Change, later: int) -> None:
        also = f", with the {later} after it" if later else ""
        super().__init__(f"{change.rule} at {change.at} {change.check.result()}.", f"The step was taken back{also}.")
        self.change = change


class ModelRejected(Rejected):
    """By the comparison of the whole model. The steps stay, since it is not known which of them is wrong."""

    def __init__(self, steps: Sequence[Step], verdict: Verdict) -> None:
        first, last = steps[0].title, steps[-1].title
        span = f"After {first}" if len(steps) == 1 else f"After the {len(steps)} steps from {first} to {last}"
        super().__init__(f"{span}, the whole model {verdict}.", "Nothing was written.")
        self.verdict = verdict

"""What became of trying to prove a law."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from ..cells import Cells

FOR_ALL = "for every size, kernel, stride, dilation and pad"
ASSUMED = (
    "Numbers are real: rounding, overflow and quantization are left to the check.",
    "Axes are independent: a law speaks of one, and a pass needs it to hold on each.",
    "Finding the nodes and spelling the result in ONNX are not proved: the check of each step covers them.",
)


class Verdict(StrEnum):
    """From the worst to the best."""

    REFUTED = "refuted"
    VACUOUS = "vacuous"
    UNKNOWN = "unknown"
    BOUNDED = "bounded"
    PROVED = "proved"

    @property
    def rank(self) -> int:
        return list(Verdict).index(self)

    @property
    def holds(self) -> bool:
        return self in (Verdict.PROVED, Verdict.BOUNDED)


class Failure(StrEnum):
    """From the one that teaches most to the one that teaches least."""

    VALUES = "values"
    SIZE = "size"
    INVALID = "invalid"


@dataclass(frozen=True)
class Counterexample:
    """Numbers at which `before` is valid and the conditions hold, and yet `after` is not the same."""

    failure: Failure
    values: Mapping[str, float]
    arrays: Mapping[str, Cells]
    """The data, the weights and any bias, by name."""
    before: Cells
    after: Cells | None
    """None if it is not valid."""
    cause: str
    engine: str = ""
    """What ran it to confirm this."""


@dataclass(frozen=True)
class Proof:
    """A verdict on one law."""

    verdict: Verdict
    detail: str
    """A clause: what it holds for, what goes wrong, or why that is not known."""
    counterexample: Counterexample | None = None

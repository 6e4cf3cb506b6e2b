"""Something that has to hold on an axis."""

from dataclasses import dataclass

from .term import Term


@dataclass(frozen=True, eq=False)
class Condition:
    """A claim in words, the term that decides it, and the reason for it."""

    claim: str
    holds: Term
    otherwise: str
    """What is the case where it fails, such as "the Pad crops"."""
    why: str
    to_spell: bool = False
    """ONNX cannot even say the result without it. Any other condition can be forced, to see what goes wrong."""

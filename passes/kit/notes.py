"""What a rule leaves behind for the preview, as data."""

from dataclasses import dataclass
from typing import NamedTuple

from ...graph.analysis.geometry import Window
from ...graph.analysis.sizes import Dim
from ...maths import condition
from ...maths.term import Term


class Condition(NamedTuple):
    claim: str
    holds: bool
    found: str
    """What was there, worded to stand alone as the reason for a near miss."""
    why: str
    unblock: str = ""
    """What would make it hold, where another pass would."""
    waivable: bool = False
    """The rewrite is right without it, and is only held back until it is asked for at this node."""
    source: condition.Condition | None = None
    """The law's condition that it states."""


@dataclass(frozen=True, slots=True)
class Derivation:
    topic: str
    what: str
    name: str
    term: Term
    remark: str = ""


@dataclass(frozen=True, slots=True)
class Remark:
    topic: str
    what: str
    text: str


@dataclass(frozen=True, slots=True)
class Strip:
    """One axis as a row of cells: the conv's padding, a Pad's, the input, and the taps of the first window."""

    topic: str
    what: str
    size: Dim
    window: Window
    pad: tuple[int, int] = (0, 0)
    spread: int = 1
    """From one cell of the input to the next, with zeros between."""


Note = Derivation | Remark | Strip

"""All that the screen knows. Made on the session's thread, and never changed after."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

from rich.console import RenderableType
from rich.text import Text

from ..draw.graph.picture import Marks, Picture
from ..passes.kit.rule import Match, Rule
from ..session.history import Step
from ..session.repair import Violation
from ..teach.taps import Taps


@dataclass(frozen=True)
class Sheet:
    """The content of a tab."""

    title: str
    body: RenderableType
    closing: Sequence[RenderableType] = ()
    """Stays in view below the body."""


@dataclass(frozen=True)
class Snapshot:
    serial: int
    summary: str
    modified: bool
    journalled: bool
    picture: Picture
    stretch: tuple[range, int] | None
    """Of a graph too large to draw whole: which nodes the picture has, of how many."""
    path: tuple[str, ...]
    """The scope that is drawn, with those around it."""
    marks: Marks
    comparing: str
    reveal: tuple[Hashable, ...]
    """What to bring into view, with the cursor on the last. A new tuple each time that is wanted."""
    listing: Mapping[Rule, Sequence[Match] | None]
    """None for a pass that has not been searched."""
    searching: bool
    selected: Match | None
    forced: bool
    violations: Sequence[Violation]
    target: str
    steps: Sequence[Step]
    position: int
    sheet: Sheet
    """For the tab that is open."""
    taps: Taps | None


def notice(title: str, text: str) -> Sheet:
    return Sheet(title, Text(text, "bright_black"))

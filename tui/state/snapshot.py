"""All that the screen knows. Made on the session's thread, and never changed after."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from rich.console import RenderableType
from rich.text import Text

from ...draw import palette
from ...draw.graph.picture import Marks, Picture

if TYPE_CHECKING:
    from ...passes.kit.rule import Match, Rule
    from ...session.history import Step
    from ...session.index import Found
    from ...session.repair import Violation
    from ...teach.taps import Taps


class TabContent(NamedTuple):
    """The content of a tab."""

    title: str
    body: RenderableType
    closing: Sequence[RenderableType] = ()
    """Stays in view below the body."""


class Sight(NamedTuple):
    """The content of the graph's pane."""

    picture: Picture
    marks: Marks
    stretch: tuple[range, int] | None = None
    """Of a graph too large to draw whole: which nodes the picture has, of how many."""
    path: tuple[str, ...] = ()
    """The scope that is drawn, with those around it."""
    comparing: str = ""
    reveal: tuple[Hashable, ...] = ()
    """What to bring into view, with the cursor on the last. A new tuple each time that is wanted."""


class Snapshot(NamedTuple):
    serial: int
    summary: str
    modified: bool
    journalled: bool
    graph: Sight
    listing: Mapping[Rule, Found]
    searching: bool
    selected: Match | None
    forced: bool
    violations: Sequence[Violation] | None
    """None until the model has been looked through."""
    target: str
    steps: Sequence[Step]
    position: int
    sheet: TabContent
    """For the tab that is open."""
    taps: Taps | None


def notice(title: str, text: str) -> TabContent:
    return TabContent(title, Text(text, palette.QUIET))

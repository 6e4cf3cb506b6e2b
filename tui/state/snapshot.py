"""All that the screen knows. Made on the session's thread, and never changed after.

Nodes and matches in it never change either. The screen reads their names and sends them back as keys, and leaves the
model behind them to the session's thread.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from rich.console import RenderableType
from rich.text import Text

from ...draw import palette
from ...draw.graph.picture import Marks, Picture

if TYPE_CHECKING:
    from ...graph.manual_edits.base import Effect
    from ...passes.kit.rule import Match, Rule
    from ...session.check.verdict import Verdict
    from ...session.index import Found
    from ...session.repair import Violation
    from ...teach.counterexample import Counterexample
    from ...teach.taps import Taps


TAB_NAMES = ("preview", "taps", "node", "pytorch")
"""In the order of their keys. Their content is made in tab_content.py, which the first picture does not wait for."""


class TabContent(NamedTuple):
    """The content of a tab."""

    title: str
    body: RenderableType
    closing: Sequence[RenderableType] = ()
    """Stays in view below the body."""
    taps: Taps | None = None
    """If there are any, their own pane is shown in place of the body."""
    asides: Sequence[RenderableType] = ()
    """Between the two. They stay in view where there is room, and else scroll with the body."""
    upcoming: RenderableType | None = None
    """The body that is likely to come next, so that its lines can be made beforehand."""
    upcoming_taps: Taps | None = None


class GraphContent(NamedTuple):
    """The content of the graph's pane."""

    picture: Picture
    marks: Marks
    window: tuple[range, int] | None = None
    """Of a graph too large to draw whole: which nodes the picture has, of how many."""
    path: tuple[str, ...] = ()
    """The scope that is drawn, with those around it."""
    comparing: str = ""
    reveal: tuple[Hashable, ...] = ()
    """What to bring into view, with the cursor on the last. A new tuple each time that is wanted."""
    trail: tuple[str, ...] = ()
    """In the overview: the block that is open, with those around it."""
    caption: str = ""


class StepSummary(NamedTuple):
    """A line of the history."""

    title: str
    effect: Effect | None
    """Only a hand edit has one."""
    verdict: Verdict | None
    """None while its check runs."""


class ForcedMatch(NamedTuple):
    """A near miss, and what came of applying it all the same."""

    match: Match
    result: Counterexample


class Snapshot(NamedTuple):
    """What every pane shows at one moment."""

    serial: int
    summary: str
    modified: bool
    journalled: bool
    graph: GraphContent
    listing: Mapping[Rule, Found]
    searching: bool
    selected: Match | None
    forced: bool
    violations: Sequence[Violation] | None
    """None until the model has been looked through."""
    compiled: bool
    """Whether those are the verdicts of the target's compiler."""
    target: str
    steps: Sequence[StepSummary]
    position: int
    tab: TabContent
    """The one that is open."""
    is_partial: bool
    """Whether it has gone ahead of the selected match, its preview or some labels, so that another follows."""


def notice(title: str, text: str) -> TabContent:
    return TabContent(title, Text(text, palette.QUIET))

"""The picture in the graph's pane, and the marks on it."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from ...draw.graph.changes import picture_of_changes
from ...draw.graph.drawing import Drawing
from ...draw.graph.picture import Mark
from ...graph.ir.edit import Edit
from ...graph.ir.parts import Key, Node
from ...passes.kit.rule import Match
from ...session.index import Found
from ...session.session import Session
from .comparison import Comparison
from .memo import Memo
from .navigation import Navigation
from .snapshot import GraphContent

Marked = tuple[Sequence[Node], Mark]


class GraphDrawer:
    """It keeps the drawing between snapshots, so that a step redraws only what it touches."""

    def __init__(self, session: Session, navigation: Navigation, comparison: Comparison) -> None:
        self._session, self._navigation, self._comparison = session, navigation, comparison
        self._memo = Memo()
        self._drawing: Drawing | None = None
        session.followers.append(self._follow)

    def content(self, marked: Iterable[Marked], shapes: bool) -> GraphContent:
        session, scope, reveal = self._session, self._navigation.scope, self._navigation.reveal
        view = replace(self._navigation.view, shapes=shapes)
        window = view.window and (view.window.places(scope), len(scope.nodes))
        if diff := self._comparison.diff:
            key = (session.revision, self._comparison.position, scope, view)
            picture, marks = self._memo("changes", key, lambda: picture_of_changes(diff, scope, session.shown, view))
            return GraphContent(picture, marks, window, tuple(scope.path), self._comparison.title, reveal)
        # A hand edit may change what a name means, so no part of the old picture can be trusted after one.
        by_hand = [step for step in session.history.applied if step.changes[0].effect]
        self._drawing = self._memo("drawing", (scope, view, by_hand), lambda: Drawing(scope, session.shown, view))
        return GraphContent(self._drawing.picture, self._marks(marked), window, tuple(scope.path), "", reveal)

    def marked_matches(self, found: Found, selected: Match) -> Iterator[Marked]:
        """Those of one pass, as far as they are on the picture."""
        matches, window = found.matches, self._navigation.view.window
        if window and (drawn := window.nodes(self._navigation.scope)):
            matches = matches[found.position(drawn[0]) : found.position(drawn[-1]) + 1]
        for match in matches:
            yield match.site.nodes, Mark.NEAR_MISS if match.failed else Mark.MATCH
        yield selected.site.nodes, Mark.SELECTED_NEAR_MISS if selected.failed else Mark.SELECTED

    def _marks(self, marked: Iterable[Marked]) -> dict[Hashable, Mark]:
        marks: dict[Hashable, Mark] = {}
        for nodes, kind in marked:
            for node in nodes:
                shown = self._navigation.scope.beside(node)  # a match inside a body marks the node that holds it
                marks[shown] = max(marks.get(shown, Mark.NONE), kind if shown is node else min(kind, Mark.MATCH))
        return marks

    def _follow(self, edit: Edit, changed: set[Key]) -> None:
        if self._drawing:
            self._drawing.follow(edit, changed)

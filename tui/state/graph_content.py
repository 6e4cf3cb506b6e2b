"""The picture in the graph's pane, and the marks on it."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from ...draw.graph.changes import picture_of_changes
from ...draw.graph.drawing import Drawing
from ...draw.graph.outline import View
from ...draw.graph.picture import Mark
from ...graph.blocks.block import Block
from ...graph.ir.edit import Edit
from ...graph.ir.parts import Key, Node
from ...passes.kit.rule import Match
from ...session.history import Step
from ...session.index import Found
from ...session.session import Session
from .block_content import BlockDrawer, caption, marks_on_parts, trail
from .comparison import Comparison
from .memo import Memo
from .navigation import Navigation
from .snapshot import GraphContent

Marked = tuple[Sequence[Node], Mark]

HALF_A_SCREEN = 30
"""Rows."""


class GraphDrawer:
    """It keeps the drawing between snapshots, so that a step redraws only what it touches."""

    def __init__(self, session: Session, navigation: Navigation, comparison: Comparison, blocks: BlockDrawer) -> None:
        self._session, self._navigation, self._comparison = session, navigation, comparison
        self._blocks = blocks
        self._memo = Memo()
        self._drawing: Drawing | None = None
        self._by_hand: list[Step] = []
        session.followers.append(self._follow)

    def content(self, marked: Iterable[Marked], shapes: bool, sketchy: bool = False) -> GraphContent:
        """If it may be `sketchy`, labels far from the latest edits are left for the next call."""
        session, scope, reveal = self._session, self._navigation.scope, self._navigation.reveal
        view = replace(self._navigation.view, shapes=shapes)
        window = view.window and (view.window.places(scope), len(scope.nodes))
        if diff := self._comparison.diff:
            key = (session.revision, self._comparison.position, scope, view)
            picture, marks = self._memo("changes", key, lambda: picture_of_changes(diff, scope, session.shown, view))
            return GraphContent(picture, marks, window, tuple(scope.inside), self._comparison.title, reveal)
        if block := self.open_block:
            overview = self._navigation.blocks.overview
            picture = self._blocks.picture(overview, block, view)
            marks = marks_on_parts(overview, block, marked) if block.parts else self._marks(marked)
            return GraphContent(picture, marks, None, (), "", reveal, trail(overview, block), caption(overview, block))
        self._drawing = self._memo("drawing", (scope, view), lambda: self._new_drawing(view))
        picture = self._drawing.near_the_edits() if sketchy and self._drawing.is_far_behind else None
        if picture is None and self._by_hand != (by_hand := session.history.by_hand):
            self._by_hand = by_hand
            self._drawing.doubt()
        picture = picture or self._drawing.picture
        return GraphContent(picture, self._marks(marked), window, tuple(scope.inside), "", reveal)

    def draw_ahead(self, node: Node) -> None:
        """What would be in view with the cursor there."""
        picture = self._drawing.picture if self._drawing and not self.open_block else None
        if self.open_block and (leaf := (overview := self._navigation.blocks.overview).hierarchy.leaf_of(node)):
            picture = self._blocks.picture(overview, leaf, self._navigation.view, ahead=True)
        if picture and (place := picture.find(node)):
            picture.paint_between(place.y - HALF_A_SCREEN, place.y + HALF_A_SCREEN)

    @property
    def is_far_behind(self) -> bool:
        """Whether an edit has changed labels all over the node-by-node picture that is shown."""
        is_shown = self._comparison.position is None and self.open_block is None
        return is_shown and self._drawing is not None and self._drawing.is_far_behind

    @property
    def open_block(self) -> Block | None:
        """The block of the overview that is drawn, unless a body or a comparison is."""
        is_plain = self._navigation.scope is self._session.model.main and self._comparison.position is None
        return self._navigation.blocks.block if is_plain else None

    def marked_matches(self, found: Found, selected: Match) -> Iterator[Marked]:
        """Those of one pass, as far as they are on the picture. A block's box has a count instead."""
        matches, window, block = found.matches, self._navigation.view.window, self.open_block
        drawn = sorted(block.nodes) if block else window and window.nodes(self._navigation.scope)
        if block and not drawn:
            matches = ()
        elif drawn:
            matches = matches[found.position(drawn[0]) : found.position(drawn[-1]) + 1]
        for match in matches:
            yield match.site.nodes, Mark.NEAR_MISS if match.failed else Mark.MATCH
        yield selected.site.nodes, Mark.SELECTED_NEAR_MISS if selected.failed else Mark.SELECTED

    def _new_drawing(self, view: View) -> Drawing:
        self._by_hand = self._session.history.by_hand
        return Drawing(self._navigation.scope, self._session.shown, view)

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

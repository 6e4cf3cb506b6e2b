"""Whether the graph's pane shows the overview, and which of its blocks is open."""

from collections.abc import Hashable

from ...draw.graph import node_window
from ...graph.analysis.data_nodes import is_folded
from ...graph.blocks.block import Block
from ...graph.blocks.overview import Overview
from ...graph.errors import UserError
from ...graph.ir.parts import Node
from ...session.history import Step
from ...session.index import Progress
from ...session.session import Session

BIG = 80
"""Nodes that compute on data. A model with so many opens at its overview."""


class OpenBlock:
    """The blocks are found when they are first shown, and are the same from then on."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._overview: Overview | None = None
        self._block: Block | None = None
        self._sized_after: list[Step] = []
        """The hand edits that had been made when the example's sizes were chosen."""

    @property
    def has_been_shown(self) -> bool:
        return self._overview is not None

    @property
    def last_opened(self) -> Block | None:
        """Unlike `block`, it does not wait for the latest edits to be counted."""
        return self._block

    @property
    def awaits_recount(self) -> bool:
        return self._block is not None and self.overview.needs_sizes

    @property
    def suits_the_model(self) -> bool:
        """A huge model does not, since its blocks take seconds to find and its first nodes do not."""
        nodes, facts = self._session.model.main.nodes, self._session.shown
        return len(nodes) <= node_window.DRAWN_WHOLE and sum(not is_folded(node, facts) for node in nodes) >= BIG

    @property
    def overview(self) -> Overview:
        if self._overview is None:
            raise UserError("That is for a box of the overview, which v shows.")
        self._overview.catch_up()
        return self._overview

    @property
    def block(self) -> Block | None:
        """None while the whole graph is drawn instead. One that is empty gives way to that around it, until an undo."""
        if self._block is None:
            return None
        overview, lineage = self.overview, self._block.lineage()
        root = overview.hierarchy.root
        left = [block for block in lineage[1:] if overview.tally(block).nodes] if lineage[0] is root else []
        return left[-1] if left else root

    def show(self, progress: Progress) -> None:
        if self._overview is None:
            self._overview = Overview(self._session.shown, progress)
            self._session.followers.append(self._overview.follow)
        self._block = self.overview.hierarchy.root

    def search_more(self, progress: Progress) -> bool:
        if self._block is None:
            return False
        by_hand = self._session.history.by_hand
        has_chosen = self.overview.choose_sizes(progress, afresh=by_hand != self._sized_after)
        self._sized_after = by_hand
        return has_chosen

    def hide(self) -> None:
        self._block = None

    def open(self, block: Block) -> None:
        self._block = block

    def open_the_way_to(self, key: Hashable) -> None:
        if self._block and isinstance(key, Node):
            self._block = self.overview.hierarchy.leaf_of(key) or self._block

    def around(self, key: Hashable) -> Block:
        """The block that the cursor is on, or else the one that it is in."""
        if (block := self.block) is None:
            raise UserError("That is for a box of the overview, which v shows.")
        return key if isinstance(key, Block) and key.parent is block else block

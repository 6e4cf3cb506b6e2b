"""Where the user is in the model, and how it is drawn."""

from collections.abc import Hashable
from dataclasses import replace

from ...draw.graph.node_window import NodeWindow
from ...draw.graph.outline import Detail, View, folded_into
from ...graph.analysis.data_nodes import is_folded
from ...graph.blocks.block import Block
from ...graph.ir.parts import Node, Scope
from ...passes.kit.rule import Match
from ...session.index import Progress
from ...session.session import Session
from .open_block import OpenBlock


class Navigation:
    """The scope that is drawn, the view of it, and the cursor."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.scope = session.model.main
        self.view = View()
        self.cursor: Hashable = None
        self.cursor_moved_last = False
        """Whether the cursor has moved since a match was selected."""
        self.reveal: tuple[Hashable, ...] = ()
        """What the graph's pane is to bring into view."""
        self.blocks = OpenBlock(session)
        self.draw_around(None)

    def point_at(self, key: Hashable) -> None:
        self.cursor, self.cursor_moved_last = key, True

    def go_to(self, node: Node) -> None:
        """To any node. One that is folded away is unfolded."""
        user = self._user_of(node)
        if user and user is not node:
            self.view = replace(self.view, opened=self.view.opened | {user})
            node = user if node.op == "Constant" else node
        self.enter(node.scope, node)
        self.blocks.open_the_way_to(user)
        self.point_at(node)

    def go_to_match(self, match: Match) -> None:
        root = match.root
        self._draw(root.scope, root)
        self.cursor, self.cursor_moved_last = root, False
        visible = self._user_of(root) if is_folded(root, self._session.shown) else None
        self.blocks.open_the_way_to(visible)
        self.reveal = (*match.site.nodes, visible or root)

    def go_to_end(self, last: bool) -> None:
        self.go_to(self.scope.in_file_order()[-1 if last else 0])

    def enter(self, scope: Scope, key: Hashable = None) -> None:
        self._draw(scope, key)
        self.reveal = (key,)

    def leave(self) -> None:
        """Out of the body that is drawn, or the block that is open."""
        model = self._session.model
        if self.scope is not model.main:
            outer = self.scope.holder or next(iter(model.callers(self.scope)), None)
            self.enter(outer.scope if outer else model.main, outer)
        elif (block := self.blocks.block) and block.parent:
            self._open(block.parent, block)

    def open_block(self, block: Block) -> None:
        if block.parent is self.blocks.block:  # a second click may come before the first has been drawn
            self._open(block, self._first_box(block))

    def go_across(self, key: Hashable) -> bool:
        """From where a tensor enters or leaves the open block, to the node at its other end. False if there is none."""
        block, scope = self.blocks.block, self._session.model.main
        if block is None or block.parent is None or self.scope is not scope:
            return False
        leaf_of = self.blocks.overview.hierarchy.leaf_of
        match key:
            case str(name):
                ends = [scope.producers[name]] if name in scope.producers else []
            case ("output", str(name)):
                users = [user for user in scope.readers.get(name, ()) if not is_folded(user, self._session.shown)]
                ends = [user for user in users if (leaf := leaf_of(user)) and leaf not in block]
            case _:
                ends = []
        if ends:
            self.go_to(min(ends))
        return bool(ends)

    def toggle_overview(self, progress: Progress) -> None:
        """The cursor stays on the same part of the model."""
        cursor, main = self.cursor, self._session.model.main
        if self.blocks.block and self.scope is main:
            node = self._first_node(cursor) if isinstance(cursor, Block) else cursor
            self.blocks.hide()
            self.enter(main, node)
            self.cursor = node
            return
        self.blocks.show(progress)
        hierarchy, self.scope = self.blocks.overview.hierarchy, main
        leaf = hierarchy.leaf_of(cursor) if isinstance(cursor, Node) else None
        self._open(hierarchy.root, leaf.lineage()[1] if leaf else self._first_box(hierarchy.root))

    def follow_step(self) -> None:
        """A step may have removed the body that is drawn."""
        model = self._session.model
        if self.scope not in set(model.scopes()):
            self._draw(model.main, None)

    def draw_around(self, key: Hashable) -> None:
        """Of a very large graph, the window with this node in its middle, or else the first that has a box."""
        boxed = (node for node in self.scope.in_file_order() if not is_folded(node, self._session.shown))
        middle = key if isinstance(key, Node) else next(boxed, None)
        self.view = replace(self.view, window=NodeWindow.around(self.scope, middle))

    def toggle_fold(self, keys: tuple[Hashable, ...]) -> None:
        facts, opened = self._session.shown, self.view.opened
        closing = {key for key in opened if isinstance(key, Node) and {key, *folded_into(key, facts)} & {*keys}}
        self.view = replace(self.view, opened=opened - closing if closing else opened | {*keys})

    def change_detail(self, by: int) -> None:
        self.view = replace(self.view, detail=Detail(max(min(self.view.detail + by, max(Detail)), 0)))

    def _draw(self, scope: Scope, key: Hashable) -> None:
        """Make sure that a box is on the picture."""
        stays = scope is self.scope and self.view.window and isinstance(key, Node) and key in self.view.window
        self.scope = scope
        self.blocks.open_the_way_to(key)
        if not stays:
            self.draw_around(key)

    def _open(self, block: Block, cursor: Hashable) -> None:
        self.blocks.open(block)
        self.cursor, self.reveal = cursor, (cursor,)

    def _first_box(self, block: Block) -> Hashable:
        return block.parts[0] if block.parts else self._first_node(block)

    def _first_node(self, block: Block) -> Node | None:
        nodes = self.blocks.overview.hierarchy.nodes_of(block)
        return next((node for node in nodes if not is_folded(node, self._session.shown)), None)

    def _user_of(self, node: Node) -> Node | None:
        """The first box that a folded node is folded into."""
        while is_folded(node, self._session.shown):
            users = [user for name in node.outputs for user in node.scope.readers.get(name, ())]
            if not users:
                return None
            node = node.scope.beside(min(users))
        return node

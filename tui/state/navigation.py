"""Where the user is in the model, and how it is drawn."""

from collections.abc import Hashable
from dataclasses import replace

from ...draw.graph.node_window import NodeWindow
from ...draw.graph.outline import Detail, View, folded_into, is_folded
from ...graph.ir.parts import Node
from ...graph.ir.scope import Scope
from ...passes.kit.rule import Match
from ...session.session import Session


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
        self.draw_around(None)

    def point_at(self, key: Hashable) -> None:
        self.cursor, self.cursor_moved_last = key, True

    def go_to(self, node: Node) -> None:
        """To any node. One that is folded away is unfolded."""
        if is_folded(node, self._session.shown) and (user := self._user_of(node)):
            self.view = replace(self.view, opened=self.view.opened | {user})
            node = user if node.op == "Constant" else node
        self.enter(node.scope, node)
        self.point_at(node)

    def go_to_match(self, match: Match) -> None:
        root = match.root
        self._draw(root.scope, root)
        self.cursor, self.cursor_moved_last = root, False
        visible = self._user_of(root) if is_folded(root, self._session.shown) else None
        self.reveal = (*match.site.nodes, visible or root)

    def go_to_end(self, last: bool) -> None:
        self.go_to(self.scope.in_file_order()[-1 if last else 0])

    def enter(self, scope: Scope, key: Hashable = None) -> None:
        self._draw(scope, key)
        self.reveal = (key,)

    def leave(self) -> None:
        """Out of the body that is drawn."""
        model = self._session.model
        if self.scope is not model.main:
            outer = self.scope.holder or next(iter(model.callers(self.scope)), None)
            self.enter(outer.scope if outer else model.main, outer)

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
        if not stays:
            self.draw_around(key)

    def _user_of(self, node: Node) -> Node | None:
        """The first box that a folded node is folded into."""
        while is_folded(node, self._session.shown):
            users = [user for name in node.outputs for user in node.scope.readers.get(name, ())]
            if not users:
                return None
            node = node.scope.beside(min(users))
        return node

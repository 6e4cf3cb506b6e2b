"""What is on screen and what the keys do to it. It lives on the session's thread, and knows nothing of Textual."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from ...draw.graph.changes import picture_of_changes
from ...draw.graph.drawing import Drawing
from ...draw.graph.node_window import NodeWindow
from ...draw.graph.outline import Detail, View, folded_into, is_folded
from ...draw.graph.picture import Mark
from ...draw.preview import closing_lines, explanation
from ...draw.summary import summary
from ...graph.diff.report import Diff
from ...graph.errors import Refusal, UserError
from ...graph.ir.edit import Edit
from ...graph.ir.parts import Key, Node
from ...graph.ir.scope import Scope
from ...passes.kit.rule import Match, Rule
from ...session.history import Step
from ...session.index import Found, Progress, no_progress
from ...session.journal import Journal
from ...session.repair import Violation, violations
from ...session.session import Session
from ...targets import load_target
from . import tab_content as sheets
from .selection import SLICE, Selection
from .snapshot import Sight, Snapshot, TabContent, notice

T = TypeVar("T")
_serials = itertools.count()


class EditorState:
    def __init__(self, session: Session, source: Path | None = None) -> None:
        """With a `source`, unsaved steps are journalled for that file."""
        self.session = session
        self.source = source
        self.journal = Journal(source) if source else None
        self.selection = Selection(session)
        self.scope = session.model.main
        self.view = View()
        self.draw_around(None)
        self.tab = "preview"
        self.cursor: Hashable = None
        self.concealed = False
        """While a lesson waits for an answer, nothing may give it away."""
        self._violations: dict[str, list[Violation]] = {}
        """For the target that was last looked through."""
        self._violations_at: tuple[int, str] | None = None
        self._follows_cursor = False
        self._revealed: Match | None = None
        self._reveal: tuple[Hashable, ...] = ()
        self._forced: Match | None = None
        self._compared: int | None = None
        self._changed: list[Node] = []
        self._origins: dict[Step, Match] = {}
        self._memos: dict[str, tuple[object, Any]] = {}
        self._drawing: Drawing | None = None
        session.followers.append(self._follow)

    def select(self, rule: Rule, root: Node | None = None) -> None:
        self.selection.choose(rule, root)
        self._show(self.selection.current(search=True))

    def select_around(self, key: Hashable) -> bool:
        """The match that a node belongs to: in the selected pass if it can."""
        now = self.selection.current()
        rules = sorted(self.selection.rules, key=lambda rule: not now or rule is not now.rule)
        listed = (match for rule in rules for match in self.selection.found(rule, None).matches)
        found = [match for match in listed if key in match.site.nodes]
        if match := min(found, key=lambda each: each.status, default=None):
            self.selection.choose(match.rule, match.root)
            self._revealed, self._follows_cursor = match, False
        return bool(match)

    def step(self, by: int) -> None:
        """A step leaves the picture where it is, so the first `n` after it goes to the match that is previewed."""
        match = self.selection.current(search=True)
        if match is None or (self._revealed and (match.rule, match.root) == (self._revealed.rule, self._revealed.root)):
            self.selection.step(by)
        self._show(self.selection.current())

    def point_at(self, key: Hashable) -> None:
        self.cursor, self._follows_cursor = key, True

    def go_to(self, node: Node) -> None:
        """To any node. One that is folded away is unfolded."""
        if is_folded(node, self.session.shown) and (user := self._user_of(node)):
            self.view = replace(self.view, opened=self.view.opened | {user})
            node = user if node.op == "Constant" else node
        self.enter(node.scope, node)
        self.point_at(node)

    def enter(self, scope: Scope, key: Hashable = None) -> None:
        self._draw(scope, key)
        self._reveal = (key,)

    def draw_around(self, key: Hashable) -> None:
        """Of a very large graph, the stretch with this node in its middle, or else the first that has a box."""
        boxed = (node for node in self.scope.in_file_order() if not is_folded(node, self.session.shown))
        middle = key if isinstance(key, Node) else next(boxed, None)
        self.view = replace(self.view, stretch=NodeWindow.around(self.scope, middle))

    def go_to_end(self, last: bool) -> None:
        self.go_to(self.scope.in_file_order()[-1 if last else 0])

    def leave(self) -> None:
        """Out of a comparison or a counterexample, or else out of the body that is drawn."""
        if self._compared is not None or self._forced:
            self.end_showing()
        elif self.scope is not self.session.model.main:
            outer = self.scope.holder or next(iter(self.session.model.callers(self.scope)), None)
            self.enter(outer.scope if outer else self.session.model.main, outer)

    def end_showing(self) -> None:
        self._compared = self._forced = None

    def toggle_fold(self, keys: tuple[Hashable, ...]) -> None:
        facts, opened = self.session.shown, self.view.opened
        closing = {key for key in opened if isinstance(key, Node) and {key, *folded_into(key, facts)} & {*keys}}
        self.view = replace(self.view, opened=opened - closing if closing else opened | {*keys})

    def change_detail(self, by: int) -> None:
        self.view = replace(self.view, detail=Detail(max(min(self.view.detail + by, max(Detail)), 0)))

    def apply(self, whole_pass: bool, progress: Progress = no_progress) -> None:
        if (match := self.selection.current(search=True)) is None:
            raise UserError("No match is selected.")
        if (step := self.session.apply_all(match.rule, progress) if whole_pass else self.session.apply(match)) is None:
            raise UserError(f"{match.rule.name} has only near misses here.")
        self._origins[step] = match
        self.selection.stay()
        self.stepped()

    def jump(self, position: int) -> None:
        history = self.session.history
        before = history.position
        history.jump(position)
        if history.position == before:
            return
        went_back = history.position < before
        step = history.steps[history.position if went_back else history.position - 1]
        if went_back and (match := self._origins.get(step)):
            self.selection.choose(match.rule, match.root)
        elif step in self._origins:
            self.selection.stay()
        self.stepped(step)

    def stepped(self, step: Step | None = None) -> None:
        """After anything that changed the model."""
        step = step or self.session.history.latest
        edits = [change.edit for change in (step.changes if step else ())]
        self._changed = [
            node for edit in edits for node in (*edit.old_nodes, *edit.new_nodes) if node in node.scope.nodes
        ]
        self._forced = None
        if (self._compared or 0) > len(self.session.history.steps):
            self._compared = None
        if self.scope not in set(self.session.model.scopes()):
            self._draw(self.session.model.main, None)
        if self.journal:
            self.journal.keep(self.session.history.applied if self.session.modified else [])

    def settle(self, wait: bool = True) -> None:
        """Take in the verdicts. One that differs takes its step back."""
        try:
            self.session.settle(wait)
        except Refusal:
            self.stepped()
            raise

    def force(self) -> None:
        match = self.selection.current(search=True)
        if match is None or not match.failed:
            raise UserError("Forcing is for a near miss; choose one, marked ◌, in the list of rewrites.")
        if match.is_sound:
            raise UserError("This one would be right, and is only held back until it is asked for: a applies it.")
        self._forced = None if self._forced is match else match

    def compare(self, position: int) -> None:
        self._compared = position

    def save(self, path: Path) -> None:
        self.settle()
        self.session.save(path)
        if self.journal and self.source:
            self.journal.keep([])
            if path.resolve() == self.source.resolve():
                self.journal = Journal(path, self.session.history.latest)

    def search_more(self, progress: Progress) -> bool:
        """Do one piece of what is left to find. False if nothing was."""
        session = self.session
        if not session.check_waits and session.start_check():
            return True
        if stale := self.selection.stale:
            self.selection.found(stale[0], SLICE, progress)
        elif self._violations_at != (state := (session.revision, session.target)):
            found = violations(session, load_target(session.target), progress) if session.target else []
            self._violations, self._violations_at = {session.target: found}, state
        else:
            return False
        return True

    def snapshot(self) -> Snapshot:
        session, selection = self.session, self.selection
        match = selection.current()
        if match and self._revealed is None:
            self._show(match)
        diff = None if self._compared is None else self._memo("diff", (session.revision, self._compared), self._diff)
        sight = self._sight(match, diff)
        subject = self._subject(match)
        sheet, taps = None, None
        if self.tab == "taps" and not self.concealed:
            sheet, taps = self._memo("taps", (session.revision, subject), lambda: sheets.taps_sheet(session, subject))
        elif self.tab == "preview" and diff:
            sheet = self._memo("diff sheet", diff, lambda: sheets.diff_sheet(diff, sight.comparing))
        return Snapshot(
            serial=next(_serials),
            summary=summary(session),
            modified=session.modified,
            journalled=self.journal is None or self.journal.reaches(session.history.applied),
            graph=sight,
            listing=selection.listing,
            searching=selection.searching,
            selected=match,
            forced=match is not None and self._forced is match,
            violations=self._violations.get(session.target),
            target=session.target,
            steps=tuple(session.history.steps),
            position=session.history.position,
            sheet=sheet or self._sheet(match),
            taps=taps,
        )

    def _sight(self, match: Match | None, diff: Diff | None) -> Sight:
        session, scope = self.session, self.scope
        stretch = self.view.stretch and (self.view.stretch.places(scope), len(scope.nodes))
        view = replace(self.view, shapes=not self.concealed)
        if diff:
            state = (session.revision, self._compared, scope, view)
            picture, marks = self._memo("changes", state, lambda: picture_of_changes(diff, scope, session.shown, view))
            comparing = f"changes since step {self._compared}" if self._compared else "changes since opening"
            return Sight(picture, marks, stretch, tuple(scope.path), comparing, self._reveal)
        # A hand edit may change what a name means, so no part of the old picture can be trusted after one.
        by_hand = [step for step in session.history.applied if step.changes[0].effect]
        self._drawing = self._memo("drawing", (scope, view, by_hand), lambda: Drawing(scope, session.shown, view))
        return Sight(self._drawing.picture, self._marks(match), stretch, tuple(scope.path), "", self._reveal)

    def _follow(self, edit: Edit, changed: set[Key]) -> None:
        if self._drawing:
            self._drawing.follow(edit, changed)

    def _draw(self, scope: Scope, key: Hashable) -> None:
        """Make sure that a box is on the picture."""
        stays = scope is self.scope and self.view.stretch and isinstance(key, Node) and key in self.view.stretch
        self.scope = scope
        if not stays:
            self.draw_around(key)

    def _show(self, match: Match | None) -> None:
        if match:
            self._revealed, self._follows_cursor, self._changed = match, False, []
            self._draw(match.root.scope, match.root)
            self.cursor = match.root
            visible = self._user_of(match.root) if is_folded(match.root, self.session.shown) else None
            self._reveal = (*match.site.nodes, visible or match.root)

    def _subject(self, match: Match | None) -> Match | Node | None:
        """The conv under the cursor if that moved last, or if there is no match."""
        cursor = self.cursor
        if isinstance(cursor, Node) and cursor in cursor.scope.nodes and sheets.is_conv(cursor):
            return cursor if match is None or (self._follows_cursor and cursor not in match.site.nodes) else match
        return match or next(filter(sheets.is_conv, self.scope.in_file_order()), None)

    def _sheet(self, match: Match | None) -> TabContent:
        session = self.session
        if self.concealed:
            return notice("Your turn", "This would give the answer away. It comes back once you have answered.")
        if self.tab == "node":
            gone = isinstance(self.cursor, Node) and self.cursor not in self.cursor.scope.nodes
            key = self._subject(None) if gone or self.cursor is None else self.cursor
            return self._memo("node", (session.revision, key), lambda: sheets.node_sheet(session, self.scope, key))
        if self.tab == "pytorch":
            subject = self._subject(match)
            return self._memo(
                "pytorch",
                (session.revision, subject),
                lambda: sheets.pytorch_sheet(session, match and subject, self.scope),
            )
        if match is None:
            return notice("Preview", self.selection.why_none())
        if self._forced is match:
            return self._memo("forced", match, lambda: sheets.forced_sheet(session, match))
        preview = session.preview(match, check_later=True)
        body, costs = self._memo("preview", preview, lambda: (explanation(preview), preview.costs()))
        closing = closing_lines(preview, costs, session.check_waits)
        return TabContent(sheets.title_of(match), body, [*closing, *sheets.hints(match)])

    def _marks(self, selected: Match | None) -> dict[Hashable, Mark]:
        marks: dict[Hashable, Mark] = {}

        def mark(nodes: list[Node], kind: Mark) -> None:
            for node in nodes:
                shown = self.scope.beside(node)  # a match inside a body marks the node that holds it
                marks[shown] = max(marks.get(shown, Mark.NONE), kind if shown is node else min(kind, Mark.MATCH))

        found = self.selection.found(selected.rule) if selected else Found()
        matches = found.matches
        if self.view.stretch and (drawn := self.view.stretch.nodes(self.scope)):
            matches = matches[found.position(drawn[0]) : found.position(drawn[-1]) + 1]
        for match in matches:
            mark(match.site.nodes, Mark.NEAR_MISS if match.failed else Mark.MATCH)
        mark([violation.node for violation in self._violations.get(self.session.target, ())], Mark.VIOLATION)
        mark(self._changed, Mark.CHANGED)
        if selected:
            mark(selected.site.nodes, Mark.SELECTED_NEAR_MISS if selected.failed else Mark.SELECTED)
        return marks

    def _user_of(self, node: Node) -> Node | None:
        """The first box that a folded node is folded into."""
        while is_folded(node, self.session.shown):
            users = [user for name in node.outputs for user in node.scope.readers.get(name, ())]
            if not users:
                return None
            node = node.scope.beside(min(users))
        return node

    def _diff(self) -> Diff:
        return Diff.between(self.session.model_at(self._compared or 0), self.session.model)

    def _memo(self, name: str, key: object, make: Callable[[], T]) -> T:
        if name not in self._memos or self._memos[name][0] != key:
            self._memos[name] = key, make()
        return self._memos[name][1]

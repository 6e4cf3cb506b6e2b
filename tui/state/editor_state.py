"""The parts of the screen's state, and the actions that concern several of them.

It lives on the session's thread, and knows nothing of Textual.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from pathlib import Path

from ...graph.blocks.block import Block
from ...graph.errors import Refusal, UserError
from ...graph.ir.parts import Node
from ...passes.kit.rule import Match, Rule
from ...session.history import Step
from ...session.index import Progress, no_progress
from ...session.passes import passes_named
from ...session.session import Session
from ...session.within import Within
from ...teach.counterexample import force, force_here
from .block_content import BlockDrawer
from .comparison import Comparison
from .document import Document
from .graph_content import GraphDrawer
from .lint import Lint
from .memo import Memo
from .navigation import Navigation
from .previews import Previews
from .revisits import Revisits
from .selection import Selection
from .snapshot import ForcedMatch
from .timing import Timing


class EditorState:
    """An action that concerns one part is that part's own method."""

    def __init__(self, session: Session, source: Path | None = None) -> None:
        """With a `source`, unsaved steps are journalled for that file."""
        self.session = session
        self.document = Document(session, source)
        self.selection = Selection(session)
        self.previews = Previews(session, self.selection)
        self.navigation = Navigation(session)
        self.comparison = Comparison(session)
        self.lint = Lint(session)
        self.timing = Timing(session)
        self.block_drawer = BlockDrawer(session, self.selection, self.lint)
        self.drawer = GraphDrawer(session, self.navigation, self.comparison, self.block_drawer)
        self.revisits = Revisits(session)
        self.memo = Memo()
        """For the content of the tabs."""
        self.tab = "preview"
        self.concealed = False
        """While a lesson waits for an answer, nothing may give it away."""
        self.forces_here = False
        """A lesson's text is about its own model, so forcing runs that, and not the law's smallest case."""
        self.forced: ForcedMatch | None = None
        self.changed: list[Node] = []
        """By the latest step, until another match is shown."""
        self._shown: Match | None = None
        self._origins: dict[Step, Match] = {}

    def select(self, rule: Rule, root: Node | None = None) -> None:
        self._end_reports()
        self.selection.choose(rule, root)
        self._show(self.selection.current(search=True))

    def select_around(self, key: Hashable) -> bool:
        """Select the match that a node belongs to, and leave the picture where it is."""
        if match := self.selection.around(key):
            self.selection.choose(match.rule, match.root)
            self._shown, self.navigation.cursor_moved_last = match, False
        return bool(match)

    def step(self, by: int) -> None:
        """A step leaves the picture where it is, so the first `n` after it goes to the match that is previewed."""
        self._end_reports()
        match = self.selection.current(search=True)
        if match is None or (self._shown and (match.rule, match.root) == (self._shown.rule, self._shown.root)):
            self.selection.step(by)
        self._show(self.selection.current())

    def show_first_match(self) -> None:
        """The picture goes by itself to the first match that the search finds, unless it is the overview."""
        if self._shown is None and not self.navigation.blocks.has_been_shown:
            self._show(self.selection.current())

    def force(self) -> None:
        """Run a near miss all the same. This waits for the run, so that no snapshot has to."""
        match = self.selection.current(search=True)
        if match is None or not match.failed:
            raise UserError("Forcing is for a near miss; choose one, marked ◌, in the list of rewrites.")
        if match.is_sound:
            raise UserError("This one would be right, and is only held back until it is asked for: a applies it.")
        run = force_here if self.forces_here else force
        self.forced = None if self.is_forced(match) else ForcedMatch(match, run(match, self.session.worker))

    def is_forced(self, match: Match | None) -> bool:
        return self.forced is not None and self.forced.match is match

    @property
    def shows_a_result(self) -> bool:
        """Whether a comparison, a counterexample or a report stands in place of the preview."""
        return bool(self.comparison.position is not None or self.forced or self.timing.is_shown or self.lint.reported)

    def leave(self) -> None:
        """Out of a comparison or a counterexample, or else out of the body that is drawn."""
        if self.shows_a_result:
            self.end_showing()
        else:
            self.navigation.leave()

    def end_showing(self) -> None:
        self.comparison.end()
        self._end_reports()
        self.forced = None

    def compile(self, progress: Progress) -> None:
        self.end_showing()
        self.lint.compile(progress)
        if found := self.lint.violations:
            self.navigation.go_to(found[0].node)

    def repair(self, progress: Progress) -> None:
        """Its steps stay, however it ends."""
        revision = self.session.revision
        try:
            self.lint.repair(progress)
        finally:
            if self.session.revision != revision:
                self.stepped()

    def apply(self, whole_pass: bool, progress: Progress = no_progress) -> None:
        if (match := self.selection.current(search=True)) is None:
            raise UserError("No match is selected.")
        if (step := self.session.apply_all(match.rule, progress) if whole_pass else self.session.apply(match)) is None:
            raise UserError(f"{match.rule.name} has only near misses here.")
        self._origins[step] = match
        self.selection.stay()
        self.stepped()

    def apply_within(self, name: str, blocks: Sequence[Block], progress: Progress = no_progress) -> None:
        [rules] = passes_named(name, self.session.rules)
        if self.session.apply_all(rules, progress, self.within(blocks)) is None:
            raise UserError(f"{name} has no match there.")
        self.selection.stay()
        self.stepped()

    def within(self, blocks: Sequence[Block]) -> Within:
        hierarchy = self.navigation.blocks.overview.hierarchy
        nodes = (node for block in blocks for node in hierarchy.nodes_of(block))
        return Within(hierarchy.scope, (name for node in nodes for name in node.outputs))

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
        nodes = (node for edit in edits for node in (*edit.old_nodes, *edit.new_nodes))
        self.changed, self.forced = [node for node in nodes if node in node.scope.nodes], None
        for part in (self.comparison, self.timing, self.navigation, self.document):
            part.follow_step()

    def settle(self, wait: bool = True) -> None:
        """Take in the verdicts. One that differs takes its step back."""
        try:
            self.session.settle(wait)
        except Refusal:
            self.stepped()
            raise

    def search_more(self, progress: Progress) -> bool:
        """Do one piece of what is left to find. False if nothing was."""
        if not self.session.check_waits and self.session.start_check():
            return True
        blocks, selection = self.navigation.blocks, self.selection
        first = (blocks, selection) if selection.current() else (selection, blocks)  # a preview is waited for
        if any(part.search_more(progress) for part in (*first, self.lint)):
            return True
        if upcoming := self.previews.look_ahead():
            self.drawer.draw_ahead(upcoming.root)
        return bool(upcoming)

    def _end_reports(self) -> None:
        self.timing.end()
        self.lint.end_report()

    def _show(self, match: Match | None) -> None:
        if match:
            self._shown, self.changed = match, []
            self.navigation.go_to_match(match)

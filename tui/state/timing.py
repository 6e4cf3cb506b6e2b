"""Colouring the graph by cost, and timing a step. Both last until the model changes."""

from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

from rich.console import Group
from rich.text import Text

from ...draw import palette
from ...draw.profile import (
    MEASURES,
    Costliest,
    heat_legend,
    heat_marks,
    method_line,
    step_table,
    totals_line,
)
from ...draw.text import plain
from ...graph.errors import UserError
from ...graph.ir.assemble import assemble
from ...graph.ir.edit import Edit
from ...graph.ir.model import Model
from ...graph.ir.parts import Scope
from ...passes.kit.rule import Match
from ...session.profile import Profile, Profiling
from ...session.session import Session
from ...session.shapes import with_shapes_of
from .graph_content import Marked
from .snapshot import TabContent, notice

OPTIMISED = "Optimised is the whole model after onnxruntime's own rewrites, which may have done the same already."


class Timing:
    """The run goes on in the worker process. Whoever starts one has the screen drawn again once it has ended."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._running: Profiling | None = None
        self._found: list[Profile] | str | None = None
        self._step: tuple[str, list[set[str]]] | None = None
        self.measure = "time"

    @property
    def is_shown(self) -> bool:
        return self._running is not None

    @property
    def key(self) -> object:
        """Changes whenever what is shown does."""
        return self._running, self.measure, self._result() is None

    def colour(self) -> Future[Any] | None:
        """By time, then by each other measure, and then no longer."""
        if self._running is None or self._step:
            return self._start(Profiling(self._session.worker, [self._session.shown]), None)
        if later := list(MEASURES)[list(MEASURES).index(self.measure) + 1 :]:
            self.measure = later[0]
        else:
            self.end()
        return None

    def time_match(self, match: Match | None) -> Future[Any]:
        session = self._session
        if match is None or (edit := session.preview(match, check_later=True).edit) is None:
            raise UserError("Select a match to time, or press M on a step of the history.")
        # Not through the history: the model comes back as it is, so facts and matches need not hear of it.
        session.model.apply(edit)
        try:
            after = Model(assemble(session.model), session.model.folder)
        finally:
            session.model.apply(edit.reversed())
        return self._compare(f"{match.rule.name} at {match.at}", [session.model, after], [edit])

    def time_step(self, position: int) -> Future[Any]:
        """The one that leads to that point of the history."""
        if not position:
            raise UserError("That is the model as it was opened; choose a step, or press m to time the model.")
        step, models = self._session.history.steps[position - 1], map(self._session.model_at, (position - 1, position))
        return self._compare(step.title, list(models), [change.edit for change in step.changes])

    def end(self) -> None:
        if self._running:
            self._running.answer.cancel()
        self._running = None

    def follow_step(self) -> None:
        self.end()

    def marks(self, scope: Scope) -> Sequence[Marked] | None:
        """None while the graph is not coloured."""
        found = self._result()
        return heat_marks(found[0], self.measure, scope) if isinstance(found, list) and not self._step else None

    def content(self) -> TabContent:
        title = f"Time of {self._step[0]}" if self._step else f"Cost in {self.measure}"
        if (found := self._result()) is None:
            return notice(title, "Timing the model in onnxruntime…")
        if isinstance(found, str):
            return TabContent(title, plain(found, palette.CAUTION), [Text("escape goes back", palette.ACCENT)])
        if self._step:
            body = Group(
                step_table(found, self._step[1]), Text(), Text(OPTIMISED, palette.QUIET), method_line(found[1])
            )
            return TabContent(title, body, [Text("escape goes back", palette.ACCENT)])
        [profile] = found
        body = Group(totals_line(profile), method_line(profile), Text(), Costliest(profile, self.measure))
        return TabContent(
            title, body, [heat_legend(), Text("m time, MACs, weights · escape goes back", palette.ACCENT)]
        )

    def _compare(self, title: str, models: Sequence[Model], edits: Sequence[Edit]) -> Future[Any]:
        sides = ([n for edit in edits for n in edit.old_nodes], [n for edit in edits for n in edit.new_nodes])
        changed = [{name for node in nodes for name in node.outputs if name} for nodes in sides]
        versions = [with_shapes_of(self._session.shown, model) for model in models]
        return self._start(Profiling(self._session.worker, versions), (title, changed))

    def _start(self, running: Profiling, step: tuple[str, list[set[str]]] | None) -> Future[Any]:
        self.end()
        self._running, self._found, self._step, self.measure = running, None, step, "time"
        return running.answer

    def _result(self) -> list[Profile] | str | None:
        if self._running and self._found is None and self._running.answer.done():
            try:
                self._found = self._running.profiles()
            except UserError as error:
                self._found = str(error)
        return self._found if self._running else None

"""An open model. One thread owns it; only the checks run elsewhere."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Self

from ..graph import files
from ..graph.edit import Edit
from ..graph.errors import InvalidGraph, Undecided, UserError
from ..graph.facts import Facts
from ..graph.model import Model
from ..passes.catalogue import RULES
from ..passes.kit.rule import Match, Rule
from .check.step import trials_for
from .check.verdict import Outcome, Verdict
from .check.worker import Worker
from .history import Change, History, Step
from .index import MatchIndex, Progress, no_progress
from .preview import Preview
from .shapes import Shapes, with_shapes

CHECKS_AHEAD = 64
"""Waiting checks hold copies of their weights, so a pass does not run further ahead of them than this."""


class Rejected(Exception):
    """A step's check found a difference, and the step has been taken back."""

    def __init__(self, change: Change, later: int) -> None:
        also = f", with the {later} after it" if later else ""
        super().__init__(f"{change.rule} at {change.at} {change.check.result()}. The step was taken back{also}.")
        self.change = change


class Session:
    def __init__(
        self, model: Model, rules: Sequence[Rule] = RULES, shapes: Shapes | None = None, verify: bool = True
    ) -> None:
        self.model = model
        self.rules = rules
        self.facts = Facts(model)
        self.shown = with_shapes(self.facts, shapes or {})
        self.history = History(self._perform)
        self.revision = 0
        """Grows with every edit, undo and redo."""
        self._index = MatchIndex(self.facts, self.shown, rules)
        self._verify = verify
        self._worker = Worker()
        self._unsettled: deque[tuple[Step, Change]] = deque()
        self._saved: Step | None = None
        self._preview: Preview | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._worker.close()

    @property
    def modified(self) -> bool:
        return self.history.latest is not self._saved

    def matches(self, rule: Rule, progress: Progress = no_progress) -> list[Match]:
        """Near misses too."""
        return self._index.matches(rule, progress)

    def match_at(self, rule: Rule, name: str) -> Match:
        """By the name of a node or of its output: the one it is listed under, or else any that it involves."""
        matches = self.matches(rule)
        found = [match for match in matches if name in (match.at, *match.root.outputs)]
        found = found or [m for m in matches if any(name in (node.label, *node.outputs) for node in m.site.nodes)]
        if not found:
            way_out = f"`graphedit matches MODEL -p {rule.name}` lists the places."
            raise UserError(f'{rule.name} has no match or near miss at "{name}"; {way_out}')
        return min(found, key=lambda match: match.status)

    def preview(self, match: Match) -> Preview:
        """Its check starts now, so it has usually ended by the time the step is taken."""
        if self._preview is None or self._preview.match is not match:
            if self._preview and self._preview.check:
                self._preview.check.cancel()
            self._preview = self._prepare(match)
        return self._preview

    def apply(self, match: Match) -> Step:
        """The step shows at once. `settle` takes it back if its check then finds a difference."""
        return self._record([self._change(match)])

    def apply_all(self, rule: Rule, progress: Progress = no_progress) -> Step | None:
        """Until the pass has no match left, as one step. None if it had none."""
        changes: list[Change] = []
        budget = 100 + 4 * sum(len(scope.nodes) for scope in self.model.scopes())
        try:
            while roots := [match.root for match in self.matches(rule) if not match.failed]:
                total = len(changes) + len(roots)
                for root in roots:
                    if (match := self._index.at(rule, root)) and not match.failed:
                        changes.append(self._change(match))
                    if len(changes) > budget:
                        raise UserError(
                            f"{rule.name} still matches after {budget} steps, so it was stopped and undone."
                        )
                    if len(changes) > CHECKS_AHEAD:
                        changes[-CHECKS_AHEAD].check.result()
                    progress(len(changes), total)
        except BaseException:
            for change in reversed(changes):
                self._perform(change.edit.reversed())
            raise
        return self._record(changes) if changes else None

    def undo(self) -> None:
        self.history.jump(self.history.position - 1)

    def redo(self) -> None:
        self.history.jump(self.history.position + 1)

    def settle(self, wait: bool = True, progress: Progress = no_progress) -> None:
        """Take in the verdicts that have come, or wait for all. Raises `Rejected` at the first that differs."""
        total = len(self._unsettled)
        while self._unsettled and (wait or self._unsettled[0][1].check.done()):
            step, change = self._unsettled[0]
            differs = change.check.result().outcome == Outcome.DIFFERS
            self._unsettled.popleft()
            if differs and step in self.history.steps:
                raise Rejected(change, self.history.drop(step))
            progress(total - len(self._unsettled), total)

    def save(self, path: Path) -> None:
        self.settle()
        files.save(self.model, path)
        self._saved = self.history.latest

    def _prepare(self, match: Match) -> Preview:
        if not match.is_sound:
            return Preview(match)
        try:
            edit = match.edit()
        except (Undecided, InvalidGraph, UserError) as error:
            return Preview(match, problem=str(error))
        try:
            if not self._verify:
                raise Undecided("checking is turned off")
            return Preview(match, edit, self._worker.submit(trials_for(match, edit)))
        except (Undecided, UserError) as error:
            unchecked: Future[Verdict] = Future()
            unchecked.set_result(Verdict(Outcome.UNCHECKED, str(error)))
            return Preview(match, edit, unchecked)

    def _change(self, match: Match) -> Change:
        if self._index.at(match.rule, match.root) is not match:
            raise UserError(f"The model has changed at {match.at} since that match was found.")
        preview = self.preview(match)
        if preview.edit is None or preview.check is None:
            raise UserError(
                f"{match.rule.name} does not apply at {match.at}: {(preview.problem or match.reason).rstrip('.')}."
            )
        if preview.check.done() and preview.check.result().outcome == Outcome.DIFFERS:
            raise Rejected(Change(match.rule.name, match.at, preview.edit, preview.check), 0)
        self._preview = None  # so that its check is not cancelled
        self._perform(preview.edit)
        return Change(match.rule.name, match.at, preview.edit, preview.check)

    def _record(self, changes: list[Change]) -> Step:
        self.history.record(step := Step(tuple(changes)))
        self._unsettled.extend((step, change) for change in changes)
        return step

    def _perform(self, edit: Edit) -> None:
        touched = self.model.apply(edit)
        changed = touched.union(*(facts.refresh(touched) for facts in {self.facts, self.shown}))
        self._index.follow(edit, changed)
        self._preview = None
        self.revision += 1

"""An open model. One thread owns it; only the checks run elsewhere."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Self

from ..graph.analysis.cost import WeightCount
from ..graph.analysis.facts import Facts
from ..graph.errors import InvalidGraph, Undecided, UserError
from ..graph.io.watch import FileWatch
from ..graph.ir.edit import Edit
from ..graph.ir.model import Model
from ..graph.ir.parts import Key, Node
from ..graph.manual_edits.base import HandEdit, scope_name
from ..graph.manual_edits.conversions import Conversion
from ..graph.manual_edits.vet import described, effect_of, vetted
from ..passes.catalogue import RULES
from ..passes.kit.rule import Match, Rule
from .check.step import trials_for
from .check.verdict import TURNED_OFF, Outcome, Verdict
from .check.worker import Worker, settled
from .conversion import ALREADY, plan_for
from .history import Change, History, Step
from .index import Found, MatchIndex, Progress, no_progress
from .pass_budget import PassBudget
from .passes import Pass
from .plugins import require_no_fault
from .preview import Preview
from .rejected import StepRejected
from .saving import Saver
from .shapes import Shapes, with_shapes, with_shapes_of
from .within import Region

_TURNED_OFF = settled(TURNED_OFF)


class Session:
    def __init__(
        self,
        model: Model,
        rules: Sequence[Rule] = RULES,
        shapes: Shapes | None = None,
        verify: bool = True,
        worker: Worker | None = None,
        watch: FileWatch | None = None,
    ) -> None:
        """A `worker` that is passed in may serve other sessions too, so whoever made it closes it."""
        self.model = model
        self.facts = Facts(model)
        self.shown = with_shapes(self.facts, shapes or {})
        self.history = History(self._perform)
        self.saver = Saver(model, self.history, shapes or {}, verify, watch or FileWatch())
        self.revision = 0
        """Grows with every edit, undo and redo."""
        self._verify = verify
        self.worker = worker or Worker()
        self._owns_worker = worker is None
        self._unsettled: deque[tuple[Step, Change]] = deque()
        self._preview: Preview | None = None
        self._unsent: Preview | None = None
        self._ahead: Preview | None = None
        self._vetted: tuple[HandEdit, Edit] | None = None
        self._weights: WeightCount | None = None
        self.followers: list[Callable[[Edit, set[Key]], None]] = []
        """Told of each edit that has been made, and of all that reads differently since."""
        self.use(rules)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._owns_worker:
            self.worker.close()

    def use(self, rules: Sequence[Rule], target: str = "") -> None:
        """Search with other rules from now on. `target` names the target that they were made for, if any."""
        self.rules, self.target = rules, target
        self._index = MatchIndex(self.facts, self.shown)

    @property
    def weights(self) -> int:
        self._weights = self._weights or WeightCount(self.facts)
        return self._weights.total

    @property
    def modified(self) -> bool:
        return self.history.latest is not self.saver.saved

    def matches(self, rule: Rule, progress: Progress = no_progress) -> list[Match]:
        """Near misses too."""
        return self._index.matches(rule, progress)

    def matches_within(self, rule: Rule, within: Region, progress: Progress = no_progress) -> list[Match]:
        """The rest of the model is not searched."""
        roots = [node for node in within.nodes() if node.op in rule.roots]
        matches: list[Match | None] = []
        for root in roots:
            matches.append(self._index.at(rule, root))
            progress(len(matches), len(roots))
        return list(filter(None, matches))

    def found(self, rule: Rule, more: int | None = 0, progress: Progress = no_progress) -> Found:
        """The matches that are known once `more` further sites have been searched, or all."""
        return self._index.found(rule, more, progress)

    def match_at(self, rule: Rule, name: str, inside: str | None = None) -> Match:
        """By the name of a node or of its output: the one it is listed under, or else any that it involves."""
        matches = [match for match in self.matches(rule) if inside in (None, scope_name(match.root.scope))]
        found = [match for match in matches if name in match.root.outputs] or [m for m in matches if name == m.at]
        found = found or [m for m in matches if any(name in (node.label, *node.outputs) for node in m.site.nodes)]
        if not found:
            way_out = f"`graphedit matches MODEL -p {rule.name}` lists the places."
            raise UserError(f'{rule.name} has no match or near miss at "{name}"; {way_out}')
        return min(found, key=lambda match: match.status)

    def match_rooted_at(self, rule: Rule, root: Node) -> Match | None:
        """Without a search of the rest of the model."""
        return self._index.at(rule, root)

    def match_among(self, rules: Sequence[Rule], name: str) -> Match:
        """That of the first rule that applies there, or else the first near miss."""
        found: list[Match] = []
        for rule in rules:
            with suppress(UserError):
                found.append(self.match_at(rule, name))
        return min(found, key=lambda match: not match.is_sound) if found else self.match_at(rules[0], name)

    def preview(self, match: Match, check_later: bool = False) -> Preview:
        """Its check starts now, or at `start_check`, so it has usually ended by the time the step is taken."""
        if self._preview is None or self._preview.match is not match:
            self._drop_preview()
            if self._ahead and self._ahead.match is match:
                self._preview, self._ahead = self._ahead, None
            self._preview = self._unsent = self._preview or self._prepare(match)
        if not check_later:
            self.start_check()
        return self._preview

    def preview_ahead(self, match: Match) -> Preview:
        """Of a match that may be chosen next. `preview` then gives the same, and only then can its check start."""
        if self._ahead is None or self._ahead.match is not match:
            self._ahead = self._prepare(match)
        return self._ahead

    def has_preview(self, match: Match) -> bool:
        return self._preview is not None and self._preview.match is match

    @property
    def check_waits(self) -> bool:
        """Whether the preview's check has not started, and takes too much memory to start just for a look."""
        return self._unsent is not None and self._unsent.is_heavy

    def start_check(self) -> bool:
        """Of the preview. False if there was none to start."""
        preview = self._unsent
        if preview is None or preview.edit is None or preview.check is None or preview.check.done():
            return False
        try:
            self.worker.submit(trials_for(preview.match, preview.edit), preview.check)
        except (Undecided, UserError) as error:
            preview.check.set_result(Verdict(Outcome.UNCHECKED, str(error)))
        self._unsent = None
        return True

    def apply(self, match: Match) -> Step:
        """The step shows at once. `settle` takes it back if its check then finds a difference."""
        if self._index.at(match.rule, match.root) is not match:
            raise UserError(f"The model has changed at {match.at} since that match was found.")
        where = {"at": next(filter(None, match.root.outputs), match.at), "inside": scope_name(match.root.scope)}
        return self._record([self._change(match)], {"pass": match.rule.name, **where, "target": self.target})

    def apply_all(
        self, rules: Rule | Pass, progress: Progress = no_progress, within: Region | None = None
    ) -> Step | None:
        """Until no match is left, as one step. None if there was none."""
        name, members = (rules.name, (rules,)) if isinstance(rules, Rule) else rules
        with self._all_or_nothing() as changes:
            self._until_none_match(members, changes, progress, within)
        where = within.in_recipe if within else {}
        return self._record(changes, {"pass": name, **where, "target": self.target}) if changes else None

    def vet(self, wish: HandEdit) -> Edit:
        """Raises `UserError` if it would leave a cycle, a dangling input or an invalid node.

        The latest is kept, so that an edit which has been previewed is not vetted again.
        """
        if self._vetted is None or self._vetted[0] != wish or wish.reads_a_file:
            self._vetted = wish, vetted(self.facts, wish)
        return self._vetted[1]

    def edit_by_hand(self, wish: HandEdit) -> Step:
        if isinstance(wish, Conversion):
            if (step := self.convert(wish)) is None:
                raise UserError(ALREADY[wish.kind])
            return step
        edit = self.vet(wish)
        effect = effect_of(wish, edit)
        self._perform(edit)
        verdict = _unchecked(f"a hand edit, which {described(wish, edit)}")
        change = Change(wish.kind, wish.subject, edit, verdict, effect)
        return self._record([change], {"edit": wish.kind, **asdict(wish)})

    def convert(self, wish: Conversion, progress: Progress = no_progress) -> Step | None:
        """Make the model static, or change its opset, as one checked step. None if there was nothing to do."""
        check: Future[Verdict] = Future() if self._verify else _TURNED_OFF
        original = self.model_at(self.history.position) if self._verify else None
        plan = plan_for(self.facts, wish)
        with self._all_or_nothing() as changes:
            for at, edit in plan.edits(lambda rules: self._until_none_match(rules, changes, progress)):
                self._perform(edit)
                changes.append(Change(wish.kind, at, edit, check))
            if changes and original:
                plan.check(self.worker, with_shapes_of(self.shown, original), self.model, check)
        if changes and changes[0].check is not check:
            changes.insert(0, Change(wish.kind, wish.subject, Edit((), ()), check))
        return self._record(changes, {"edit": wish.kind, **asdict(wish)}) if changes else None

    def model_at(self, position: int) -> Model:
        """A copy of the model as it was at a point of the history."""
        return self.saver.copy_after(self.history.steps[:position])

    def undo(self) -> None:
        self.history.jump(self.history.position - 1)

    def redo(self) -> None:
        self.history.jump(self.history.position + 1)

    @property
    def running_checks(self) -> list[Future[Verdict]]:
        """Those to wait for: the last to end of the steps' checks that `settle` has not seen, and the preview's."""
        checks = [change.check for _, change in self._unsettled.copy()]
        # They run in order, but one that needs no run ends at once.
        checks = [check for check in checks if not check.done()][-1:] or checks[:1]
        if self._preview and self._preview.check and not self.check_waits:
            checks.append(self._preview.check)
        return checks

    def settle(self, wait: bool = True, progress: Progress = no_progress) -> None:
        """Take in the verdicts that have come, or wait for all. Raises `Rejected` at the first that differs."""
        total = len(self._unsettled)
        while self._unsettled and (wait or self._unsettled[0][1].check.done()):
            step, change = self._unsettled[0]
            differs = change.check.result().outcome == Outcome.DIFFERS
            self._unsettled.popleft()
            if differs and step in self.history.steps:
                raise StepRejected(change, self.history.drop(step))
            progress(total - len(self._unsettled), total)

    def save(self, path: Path, overwrite: bool = False) -> Verdict | None:
        """Compare the whole model once more, and write it. Gives that verdict, or None if nothing was rewritten.

        Raises `Rejected` for a difference, and `ChangedOnDisk` unless `overwrite` is set.
        """
        self.settle()
        return self.saver.write(self.history.applied, path, self.worker, overwrite)

    def _prepare(self, match: Match) -> Preview:
        if not match.is_sound:
            return Preview(match)
        try:
            edit = match.edit()
        except (Undecided, InvalidGraph, UserError) as error:
            return Preview(match, problem=str(error))
        return Preview(match, edit, Future() if self._verify else _TURNED_OFF)

    def _drop_preview(self) -> None:
        if self._preview and self._preview.check:
            self._preview.check.cancel()
        self._preview = self._unsent = None

    @contextmanager
    def _all_or_nothing(self) -> Generator[list[Change]]:
        """The changes that the block lists are taken back if it fails."""
        changes: list[Change] = []
        try:
            yield changes
        except BaseException:
            for change in reversed(changes):
                self._perform(change.edit.reversed())
            raise

    def _until_none_match(
        self, rules: Sequence[Rule], changes: list[Change], progress: Progress, within: Region | None = None
    ) -> None:
        budget = PassBudget(self.model, len(rules))
        before = -1
        while before < len(changes):
            before = len(changes)
            for rule in rules:
                matches = self._matches_in_turn(rule, within, progress) if within else self._index.sweep(rule, progress)
                for match in matches:
                    changes.append(change := self._change(match))
                    budget.spend(change)
                    if within:
                        within.follow(match.root, change.edit)
                    self.worker.keep_up()
        for rule in rules:
            require_no_fault(self.matches_within(rule, within) if within else self.matches(rule))

    def _matches_in_turn(self, rule: Rule, within: Region, progress: Progress) -> Iterator[Match]:
        """Those that there are now, as far as they survive each other."""
        roots = [match.root for match in self.matches_within(rule, within) if not match.failed]
        for done, root in enumerate(roots, 1):
            if (match := self._index.at(rule, root)) and not match.failed:
                yield match
            progress(done, len(roots))

    def _change(self, match: Match) -> Change:
        preview = self.preview(match)
        if preview.edit is None or preview.check is None:
            raise UserError(
                f"{match.rule.name} does not apply at {match.at}: {(preview.problem or match.reason).rstrip('.')}."
            )
        if preview.check.done() and preview.check.result().outcome == Outcome.DIFFERS:
            raise StepRejected(Change(match.rule.name, match.at, preview.edit, preview.check), 0)
        self._preview = None  # so that its check is not cancelled
        self._perform(preview.edit)
        return Change(match.rule.name, match.at, preview.edit, preview.check)

    def _record(self, changes: list[Change], action: dict[str, str]) -> Step:
        self.history.record(step := Step(tuple(changes), {key: value for key, value in action.items() if value}))
        self._unsettled.extend((step, change) for change in changes)
        return step

    def _perform(self, edit: Edit) -> None:
        touched = self.model.apply(edit)
        changed = touched | self.facts.refresh(touched)
        if self.shown is not self.facts:
            changed |= self.shown.refresh(touched)
        for follow in (self._index.follow, *self.followers):
            follow(edit, changed)
        if self._weights:
            self._weights.follow(edit)
        self._drop_preview()
        self._ahead = self._vetted = None
        self.revision += 1


def _unchecked(reason: str) -> Future[Verdict]:
    return settled(Verdict(Outcome.UNCHECKED, reason))

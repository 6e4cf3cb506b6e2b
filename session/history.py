"""The steps taken, and those undone that can still be redone."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cached_property

from ..graph.ir.edit import Edit
from ..graph.manual_edits.base import Effect
from .check.verdict import Verdict, worst


@dataclass(frozen=True, eq=False)
class Change:
    """One rewrite at one place, or one hand edit."""

    rule: str
    at: str
    edit: Edit
    check: Future[Verdict]
    effect: Effect | None = None
    """Only a hand edit has one. It is not checked, since it is not meant to keep the behaviour."""


@dataclass(frozen=True, eq=False)
class Step:
    """What one undo takes back: a match, or a whole pass."""

    changes: tuple[Change, ...]
    action: Mapping[str, str]
    """How to take the step again, as a recipe writes it."""

    @property
    def title(self) -> str:
        first = self.changes[0]
        name = self.action.get("pass", first.rule)
        return f"{name} {first.at if len(self.changes) == 1 else f'×{len(self.changes)}'}".strip()

    @property
    def verdict(self) -> Verdict | None:
        """The worst of its checks, or None while one is still running."""
        is_known = "_worst" in vars(self) or all(change.check.done() for change in reversed(self.changes))
        return self._worst if is_known else None

    @cached_property
    def _worst(self) -> Verdict:
        return worst(change.check.result() for change in self.changes)


@dataclass
class History:
    perform: Callable[[Edit], None]
    steps: list[Step] = field(default_factory=list[Step])
    position: int = 0
    """How many of the steps are applied."""

    @property
    def applied(self) -> list[Step]:
        return self.steps[: self.position]

    @property
    def by_hand(self) -> list[Step]:
        """Of those applied. Unlike a rewrite, they may change what a name means."""
        return [step for step in self.applied if "edit" in step.action]

    @property
    def latest(self) -> Step | None:
        return self.steps[self.position - 1] if self.position else None

    def record(self, step: Step) -> None:
        """Note a step that has been performed. What could be redone no longer can."""
        self.steps[self.position :] = [step]
        self.position += 1

    def way_to(self, steps: Sequence[Step]) -> list[Edit]:
        """The edits that lead from here to the model after `steps`, which may since have been undone and replaced."""
        applied = self.applied
        shared = sum(mine is theirs for mine, theirs in zip(applied, steps, strict=False))
        back = [change.edit.reversed() for step in applied[shared:] for change in step.changes]
        return back[::-1] + [change.edit for step in steps[shared:] for change in step.changes]

    def jump(self, position: int) -> None:
        position = max(0, min(position, len(self.steps)))
        for edit in self.way_to(self.steps[:position]):
            self.perform(edit)
        self.position = position

    def drop(self, step: Step) -> int:
        """Take back a step for good, and those after it, which were built on it. Return their number."""
        index = self.steps.index(step)
        self.jump(min(index, self.position))
        later = len(self.steps) - index - 1
        del self.steps[index:]
        return later

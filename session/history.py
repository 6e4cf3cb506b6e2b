"""The steps taken, and those undone that can still be redone."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field

from ..graph.edit import Edit
from .check.verdict import Verdict, worst


@dataclass(frozen=True, eq=False)
class Change:
    """One rewrite at one place."""

    rule: str
    at: str
    edit: Edit
    check: Future[Verdict]


@dataclass(frozen=True, eq=False)
class Step:
    """What one undo takes back: a match, or a whole pass."""

    changes: tuple[Change, ...]

    @property
    def title(self) -> str:
        first = self.changes[0]
        return f"{first.rule} {first.at if len(self.changes) == 1 else f'×{len(self.changes)}'}"

    @property
    def verdict(self) -> Verdict | None:
        """The worst of its checks, or None while one is still running."""
        if all(change.check.done() for change in self.changes):
            return worst(change.check.result() for change in self.changes)
        return None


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
    def latest(self) -> Step | None:
        return self.steps[self.position - 1] if self.position else None

    def record(self, step: Step) -> None:
        """Note a step that has been performed. What could be redone no longer can."""
        self.steps[self.position :] = [step]
        self.position += 1

    def jump(self, position: int) -> None:
        position = max(0, min(position, len(self.steps)))
        while self.position > position:
            self.position -= 1
            for change in reversed(self.steps[self.position].changes):
                self.perform(change.edit.reversed())
        while self.position < position:
            for change in self.steps[self.position].changes:
                self.perform(change.edit)
            self.position += 1

    def drop(self, step: Step) -> int:
        """Take back a step for good, and those after it, which were built on it. Return how many of those there were."""
        index = self.steps.index(step)
        self.jump(min(index, self.position))
        later = len(self.steps) - index - 1
        del self.steps[index:]
        return later

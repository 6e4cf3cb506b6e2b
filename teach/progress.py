"""What a student has done, kept in the user's state folder. Learning goes on without it if it cannot be kept."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs

VERSION = 1
RECENT = 10
"""The tries at a topic that are kept."""


def _path() -> Path:
    return platformdirs.user_state_path("graphedit") / "progress.json"


@dataclass
class Progress:
    """Load it, change it and let it be written at once, so that two windows do not undo each other."""

    steps: dict[str, int] = field(default_factory=dict[str, int])
    """For each lesson that has been left in the middle, the step."""
    finished: list[str] = field(default_factory=list[str])
    tries: dict[str, list[bool]] = field(default_factory=dict[str, list[bool]])
    """For each topic of practice, whether the latest questions were answered right at once."""
    is_kept: bool = True
    """False if the file is damaged or of a later version. It is then left as it is."""

    @staticmethod
    def load() -> Progress:
        try:
            stored = json.loads(_path().read_bytes())
            if stored["version"] != VERSION:
                return Progress(is_kept=False)
            steps = {str(name): int(step) for name, step in stored["steps"].items()}
            tries = {str(topic): [*map(bool, marks)] for topic, marks in stored["tries"].items()}
            return Progress(steps, [*map(str, stored["finished"])], tries)
        except FileNotFoundError:
            return Progress()
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return Progress(is_kept=False)

    def reach(self, lesson: str, step: int) -> None:
        self.steps[lesson] = step
        self._save()

    def finish(self, lesson: str) -> None:
        self.steps.pop(lesson, None)
        self.finished = sorted({*self.finished, lesson})
        self._save()

    def practise(self, topic: str, right_at_once: bool) -> None:
        self.tries[topic] = [*self.tries.get(topic, ()), right_at_once][-RECENT:]
        self._save()

    def of_lesson(self, name: str) -> str:
        return "✓" if name in self.finished else f"at step {self.steps[name] + 1}" if self.steps.get(name) else ""

    def of_topic(self, name: str) -> str:
        return f"{sum(marks)} of {len(marks)}" if (marks := self.tries.get(name)) else ""

    def _save(self) -> None:
        if not self.is_kept:
            return
        stored = {"version": VERSION, "steps": self.steps, "finished": self.finished, "tries": self.tries}
        with suppress(OSError):
            (path := _path()).parent.mkdir(parents=True, exist_ok=True)
            (draft := path.with_suffix(f".{os.getpid()}")).write_text(json.dumps(stored))
            draft.replace(path)

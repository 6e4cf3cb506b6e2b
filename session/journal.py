"""Unsaved steps, kept as a recipe in the user's state folder so that they outlive a crash or a dropped connection."""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path

import platformdirs

from .history import Step
from .recipe import recipe_text


class Journal:
    """It belongs to the file as it was when it was opened: steps for an older export are not offered for a newer.

    Each opening writes a file of its own, so none can overwrite what an earlier one left.
    """

    def __init__(self, model: Path, base: Step | None = None) -> None:
        """`base` is the last step that the file already holds."""
        status = model.stat()
        identity = os.fsencode(f"{model.resolve()} {status.st_size} {status.st_mtime_ns}")
        self._stem = hashlib.sha256(identity).hexdigest()[:24]
        self.path = platformdirs.user_state_path("graphedit") / f"{self._stem}-{time.time_ns()}.toml"
        self._base = base

    def left_over(self) -> Path | None:
        """The newest journal of an earlier opening."""
        return max(set(self.path.parent.glob(f"{self._stem}-*.toml")) - {self.path}, default=None)

    def reaches(self, steps: list[Step]) -> bool:
        """A recipe only goes forward, so it cannot hold an undo of what the file has."""
        return self._base is None or self._base in steps

    def keep(self, steps: list[Step]) -> None:
        """A journal that cannot be written must not stop the work that it is there to protect."""
        if self._base:
            steps = steps[steps.index(self._base) + 1 :] if self.reaches(steps) else []
        with suppress(OSError):
            if not steps:
                self.path.unlink()
                return
            self.path.parent.mkdir(parents=True, exist_ok=True)
            scratch = self.path.with_suffix(".tmp")
            scratch.write_text(recipe_text(steps, self.path.parent), "utf-8")
            scratch.replace(self.path)

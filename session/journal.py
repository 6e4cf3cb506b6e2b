"""Unsaved steps, kept as a recipe in the user's state folder so that they outlive a crash or a dropped connection.

A journal is named `PLACE-CONTENT-TIME.toml`, by digests of the model's path and of its bytes. Version 0.1 wrote
`STAMP-TIME.toml`, by a digest of the path, size and time of change. Whoever writes or offers one holds its lock.
"""

import hashlib
import os
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import platformdirs

from ..graph.errors import UserError
from .file_lock import FileLock
from .history import Step
from .recipe import Action, read_recipe, recipe_text

_DIGITS = 24


class LeftOver(NamedTuple):
    """The journal of an opening that has ended. Nobody else is offered it until it is released."""

    path: Path
    actions: list[Action]
    lock: FileLock

    def discard(self) -> None:
        with suppress(OSError):
            self.path.unlink()
        self.lock.release()


class Journal:
    """Each opening writes a file of its own, so none can overwrite what an earlier one left."""

    def __init__(self, model: Path, base: Step | None = None) -> None:
        """`base` is the last step that the file already holds."""
        status, place = model.stat(), model.resolve()
        self._folder = platformdirs.user_state_path("graphedit")
        self._place = _digest(str(place))
        self._stamp = _digest(f"{place} {status.st_size} {status.st_mtime_ns}")
        pool = ThreadPoolExecutor(1)  # opening does not wait for a second reading of the file
        self._content = pool.submit(_file_digest, model)
        pool.shutdown(wait=False)
        self._time = time.time_ns()
        self._base = base
        self._lock: FileLock | None = None
        self._failed = False

    @property
    def path(self) -> Path:
        return self._folder / f"{self._place}-{self._content.result()}-{self._time}.toml"

    def left_over(self) -> LeftOver | None:
        """The newest that was made on a file with these bytes."""
        alike = (path for path in self._folder.glob(f"{self._place}-*.toml") if self._content.result() in path.name)
        for path, lock in _unlocked([*alike, *self._folder.glob(f"{self._stamp}-*.toml")]):
            with suppress(UserError):
                return LeftOver(path, read_recipe(path), lock)
            lock.release()
        return None

    def outdated(self) -> Path | None:
        """The newest that was made on other bytes at this path. Each is given once, and none is deleted."""
        others = [p for p in self._folder.glob(f"{self._place}-*[0-9].toml") if self._content.result() not in p.name]
        for path, lock in _unlocked(others):
            try:
                with suppress(OSError):
                    return path.rename(path.with_suffix(".old.toml"))
            finally:
                lock.release()
        return None

    def holds(self, steps: Sequence[Step]) -> bool:
        return not self._failed and self._reaches(steps)

    def keep(self, steps: Sequence[Step]) -> None:
        """A journal that cannot be written must not stop the work that it is there to protect."""
        if self._base:
            steps = steps[steps.index(self._base) + 1 :] if self._reaches(steps) else []
        self._failed = True
        with suppress(OSError, UnicodeError):
            if steps:
                self._write(recipe_text(steps, self._folder))
            elif self._lock:
                self.path.unlink(missing_ok=True)
                self.close()
            self._failed = False

    def close(self) -> None:
        """What it holds is offered at the next opening."""
        lock, self._lock = self._lock, None
        if lock:
            lock.release()

    def _reaches(self, steps: Sequence[Step]) -> bool:
        """A recipe only goes forward, so it cannot hold an undo of what the file has."""
        return self._base is None or self._base in steps

    def _write(self, text: str) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        self._lock = self._lock or _lock_of(self.path)
        self._lock.acquire()
        scratch = self.path.with_suffix(".tmp")
        scratch.write_text(text, "utf-8")
        scratch.replace(self.path)


def _unlocked(journals: Sequence[Path]) -> Iterator[tuple[Path, FileLock]]:
    """Newest first, each with its lock taken."""
    for path in sorted(journals, key=lambda path: path.name.rpartition("-")[2], reverse=True):
        with suppress(OSError):
            if (lock := _lock_of(path)).acquire():
                yield path, lock


def _lock_of(journal: Path) -> FileLock:
    return FileLock(journal.with_suffix(".lock"))


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:_DIGITS]


def _file_digest(path: Path) -> str:
    with suppress(OSError):
        if path.is_file():  # a pipe cannot be read twice
            with path.open("rb") as stream:
                return hashlib.file_digest(stream, "sha256").hexdigest()[:_DIGITS]
    return "unread"

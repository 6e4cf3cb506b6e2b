"""Saving from the screen. The checks before it may take a while, and the keys go on working meanwhile."""

from __future__ import annotations

import asyncio
import math
import time
from contextlib import closing
from pathlib import Path

from textual.worker import Worker as Task

from ...draw.text import printable
from ...draw.verdict import whole_model_line
from ...graph.errors import Refusal, UserError
from ...session.check.verdict import Verdict
from ...session.history import Step
from .workspace import Workspace

POLL = 0.02
"""Seconds. Awaiting a check's future would cancel that check along with the save."""


async def finished(task: Task[bool], seconds: float = math.inf) -> bool:
    """Whether it has ended in that time. Cancelling the wait does not cancel the task."""
    deadline = time.monotonic() + seconds
    while not task.is_finished and time.monotonic() < deadline:
        await asyncio.sleep(POLL)
    return task.is_finished


class Saves:
    """Those that are under way, one after the other."""

    def __init__(self, screen: Workspace) -> None:
        self._screen, self._driver = screen, screen.driver
        self._turn = asyncio.Lock()
        self.latest: Task[bool] | None = None

    async def start(self, path: Path, overwrite: bool) -> Task[bool]:
        """Of the model as it is now. The task's result is whether it was written."""
        steps = await self._driver.ask(lambda state: state.session.history.applied)
        self.latest = self._screen.run_worker(self._save(steps, path, overwrite), group="save", exit_on_error=False)
        return self.latest

    async def _save(self, steps: list[Step], path: Path, overwrite: bool) -> bool:
        screen = self._screen
        async with self._turn:
            screen.show_activity("comparing the whole model, to save it…")
            try:
                verdict = await self._check_and_write(steps, path, overwrite)
            except (UserError, Refusal) as error:
                screen.notify(printable(str(error)), title="Not saved", severity="error", markup=False, timeout=20)
                return False
            finally:
                screen.show_activity("")
        said = printable(f"Saved {path}") + (f"\n{whole_model_line(verdict).plain}" if verdict else "")
        if verdict is None or verdict.passed:
            screen.notify(said, markup=False)
        else:
            screen.notify(said, severity="warning", markup=False, timeout=15)
        return True

    async def _check_and_write(self, steps: list[Step], path: Path, overwrite: bool) -> Verdict | None:
        ask = self._driver.ask
        # In a process of its own, so that the previews' checks do not queue behind it.
        with closing(self._driver.new_worker()) as worker:
            checks = await ask(lambda state: state.session.saver.checks(steps, worker))
            while check := await ask(lambda _: next(checks, None)):
                while not check.done():
                    await asyncio.sleep(POLL)
            self._screen.show_activity("saving…")
            return await ask(lambda state: state.document.write(steps, path, worker, overwrite))

import contextlib

import pytest

from graphedit.tui.app import GraphEdit
from graphedit.tui.screens.workspace import Workspace


class User:
    """Presses keys, and waits as a person would until the screen is still."""

    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def workspace(self):
        return next((screen for screen in reversed(self.app.screen_stack) if isinstance(screen, Workspace)), None)

    @property
    def text(self):
        return "\n".join(strip.text.rstrip() for strip in self.app.screen._compositor.render_strips())

    @property
    def notices(self):
        return [notice.message for notice in self.app._notifications]

    @property
    def is_idle(self):
        saving = any(task.group == "save" and not task.is_finished for task in self.app.workers)
        return self.workspace is None or (self.workspace.driver.idle and not saving)

    async def wait(self):
        still = 0
        while still < 3 and self.app.is_running and not self.app._exit:
            await self.pilot.pause(0.01)
            still = still + 1 if self.is_idle else 0
        assert not [notice for notice in self.notices if "Internal error" in notice]

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.wait()

    async def type(self, text):
        """In place of what the field holds."""
        self.app.focused.value = text
        await self.wait()

    async def ask(self, question):
        return await self.workspace.driver.ask(question)


@pytest.fixture
def using(worker, monkeypatch):
    class Shared:
        """Each screen would start a process of its own, which takes longer than the test."""

        submit, witness, keep_up, warm_up = worker.submit, worker.witness, worker.keep_up, worker.warm_up
        time, prover, proofs = worker.time, worker.prover, worker.proofs

        def close(self):
            pass

    monkeypatch.setattr("graphedit.tui.state.driver.Worker", Shared)

    @contextlib.asynccontextmanager
    async def using(screen, size=(140, 40)):
        async with GraphEdit(screen).run_test(size=size) as pilot:
            await (user := User(pilot)).wait()
            yield user

    return using

"""What version 0.1 (cd7b512) promised. It took or wrote everything in files/, and these tests pass against it.

They reach graphedit only as a user does, and are never changed to fit a change of the code.
"""

import gc
import os
import shlex
import shutil
import sys
import time
from importlib.metadata import entry_points
from pathlib import Path

import pytest
from textual.app import App

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
PATIENCE = 60
"""Seconds. Only a test that fails waits this long."""


@pytest.fixture(autouse=True)
def among_the_files(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("files"), tmp_path / "files"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("COLUMNS", "120")


@pytest.fixture
def graphedit(capsys, monkeypatch):
    """The installed command, run in this process. Gives the exit code, stdout and stderr."""
    [command] = entry_points(group="console_scripts", name="graphedit")
    for setting in ("freeze", "set_threshold"):  # they would outlast the command
        monkeypatch.setattr(gc, setting, lambda *_: None)

    def graphedit(line):
        monkeypatch.setattr(sys, "argv", ["graphedit", *shlex.split(line)])
        with pytest.raises(SystemExit) as end:
            command.load()()
        return end.value.code or 0, *capsys.readouterr()

    return graphedit


class User:
    """Knows only the keys and what the screen shows."""

    def __init__(self, pilot):
        self.pilot, self.leaving = pilot, False

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.pilot.app.screen._compositor.render_strips())

    async def until(self, holds):
        deadline = time.monotonic() + PATIENCE
        while not holds():
            assert time.monotonic() < deadline, self.text
            await self.pilot.pause(0.02)

    async def press(self, *keys, see="", gone=None):
        await self.pilot.press(*keys)
        await self.until(lambda: see in self.text and not (gone and gone in self.text))

    async def leave(self, *keys):
        self.leaving = True
        await self.pilot.press(*keys)
        await self.until(lambda: self.pilot.app.return_code is not None)


@pytest.fixture
def on_screen(graphedit, monkeypatch):
    """Run a command that opens the screen, and let `visit(user)` work it."""
    run = App.run

    def on_screen(line, visit):
        ends, users = [], []

        async def steer(pilot):
            users.append(User(pilot))
            try:
                ends.append(await visit(users[0]))
            except Exception as error:
                ends.append(error)
            pilot.app.exit()

        monkeypatch.setattr(App, "run", lambda app, **_: run(app, headless=True, size=(160, 50), auto_pilot=steer))
        monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
        code, _, errors = graphedit(line)
        if any(ends):
            raise ends[0]
        assert code == 0, errors
        assert ends or users[0].leaving, "the screen closed too early"

    return on_screen

import shutil
from concurrent.futures import Future

import onnx
import pytest
from shelf import TOUR

from graphedit.session.check.verdict import Outcome, Verdict
from graphedit.tui.screens.editor import Editor, Options

NODES = len(onnx.load(TOUR).graph.node)


@pytest.fixture
def path(tmp_path):
    return shutil.copy(TOUR, tmp_path / "model.onnx")


@pytest.fixture
def comparison(monkeypatch):
    """It ends when the test says so."""
    future = Future()
    monkeypatch.setattr("graphedit.session.check.final.compare_models", lambda *_: future)
    return future


async def until(user, text):
    for _ in range(1000):
        if text in user.text:
            return
        await user.pilot.pause(0.02)
    pytest.fail(f"{text} is not in\n{user.text}")


async def test_work_goes_on_while_the_whole_model_is_compared(using, path, comparison):
    async with using(lambda: Editor(path, Options(output=path))) as user:
        await user.pilot.press("a", "s")
        await until(user, "comparing the whole model")
        await user.pilot.press("a")
        await until(user, "fuse-pad has no match left")
        assert path.read_bytes() == TOUR.read_bytes()
        comparison.set_result(Verdict(Outcome.UNCHECKED, "it has no engine"))
        await user.wait()
        assert "was not checked: it has no engine" in user.notices[0]
        assert (len(onnx.load(path).graph.node), "(modified)" in user.text) == (NODES - 1, True)
    async with using(lambda: Editor(path, Options())) as user:
        assert "1 step on this file" in user.text


async def test_a_difference_stops_the_save_and_the_quit(using, path, comparison):
    comparison.set_result(Verdict(Outcome.DIFFERS, "it is off"))
    async with using(lambda: Editor(path, Options(output=path))) as user:
        await user.press("a", "q", "s")
        assert "the whole model differs: it is off" in user.notices[0]
        assert (user.app._exit, path.read_bytes()) == (False, TOUR.read_bytes())


async def test_quitting_waits_for_a_save(using, path, comparison, monkeypatch):
    monkeypatch.setattr("graphedit.tui.screens.editor_commands.QUIT_PATIENCE", 0)
    async with using(lambda: Editor(path, Options(output=path))) as user:
        await user.pilot.press("a", "s")
        await until(user, "comparing the whole model")
        await user.pilot.press("q")
        await until(user, "wait for it")
        await user.pilot.press("w")
        comparison.set_result(Verdict(Outcome.IDENTICAL, "the same"))
        await user.wait()
    assert len(onnx.load(path).graph.node) == NODES - 1


async def test_a_save_asks_about_a_file_that_changed_on_disk(using, path, tmp_path):
    async with using(lambda: Editor(path, Options(output=path))) as user:
        path.write_text("theirs")
        await user.press("a", "s")
        assert "Changed on disk" in user.text
        await user.press("enter")
        await user.type(str(tmp_path / "mine.onnx"))
        await user.press("enter")
        assert (path.read_text(), (tmp_path / "mine.onnx").exists()) == ("theirs", True)
        await user.press("s", "y")
    assert len(onnx.load(path).graph.node) == NODES - 1

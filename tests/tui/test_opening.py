"""From a file to its first picture, or to the reason why there is none."""

import threading

from shelf import TOUR, bytes_of, saved

from graphedit.graph.errors import UserError
from graphedit.samples.net import Net
from graphedit.tui.panes.graph import GraphPane
from graphedit.tui.screens.editor import Editor, Options
from graphedit.tui.screens.start import Start
from tests.tui.screens import editor


async def test_a_bad_file_ends_the_app_with_a_sentence(using, tmp_path):
    async with using(editor(tmp_path / "missing.onnx")) as user:
        assert "does not exist" in user.app.return_value


async def test_unsaved_steps_are_offered_after_a_crash(using):
    async with using(editor()) as user:
        await user.press("a", "A")
        lost = await user.ask(lambda state: bytes_of(state.session))
    async with using(editor()) as user:
        await user.press("escape", "a", "q", "d")
    async with using(editor()) as user:
        assert "2 steps on this file" in user.text
        await user.press("r")
        assert await user.ask(lambda state: bytes_of(state.session)) == lost
        await user.press("q", "d")
    async with using(editor()) as user:
        assert "Unsaved steps" not in user.text


async def test_the_start_screen_opens_a_sample_and_comes_back(using, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "broken.onnx").write_text("no model")
    async with using(lambda: Start(Options())) as user:
        await user.press("enter")
        assert "broken.onnx is not an ONNX model" in user.notices[0]
        await user.press("down", "enter")
        assert "fuse-pad at stem/conv" in user.text
        await user.press("q")
        assert "Lessons" in user.text


async def test_a_bad_file_leads_back_to_the_start_from_under_a_dialog(using, tmp_path, monkeypatch):
    def slow_to_fail(path):
        release.wait()
        raise UserError("It is no model.")

    release = threading.Event()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("graphedit.graph.io.files.read", slow_to_fail)
    async with using(lambda: Start(Options())) as user:
        await user.pilot.press("enter", "question_mark")
        assert "Keys and symbols" in user.text
        release.set()
        await user.wait()
        assert (type(user.app.screen), user.notices) == (Start, ["It is no model."])


async def test_the_first_screenful_has_the_given_sizes(using, tmp_path, monkeypatch):
    glimpses = []
    monkeypatch.setattr("graphedit.tui.state.driver.Driver.glimpse", lambda _, content: glimpses.append(content))
    net = Net()
    x = net.input("x", [1, 1, "H", "W"])
    for index in range(500):
        x = net.op("Relu", f"relu{index}", x)
    async with using(editor(saved(net.model(x), tmp_path), shapes={"x": (1, 1, 7, 9)})):
        assert "1×1×7×9" in glimpses[0].picture.box("x").label


async def test_the_first_frame_already_has_the_graph(using, monkeypatch):
    frames, visible_lines = [], GraphPane.visible_lines

    def noted(pane, width, height):
        frames.append(lines := visible_lines(pane, width, height))
        return lines

    monkeypatch.setattr(GraphPane, "visible_lines", noted)
    monkeypatch.setattr("graphedit.tui.screens.editor.HEAD_START", 60)
    async with using(lambda: Editor(TOUR, Options())):
        assert any("▼" in segment.text for line in frames[0] for segment in line)

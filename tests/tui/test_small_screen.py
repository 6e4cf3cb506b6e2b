"""80×24, by mouse."""

from shelf import TOUR, saved
from textual import events

from graphedit.samples.net import Net
from graphedit.tui.screens.editor import Editor, Options

SMALL = (80, 24)


async def click(user, words):
    y, line = next((y, line) for y, line in enumerate(user.text.splitlines()) if words in line)
    for kind in (events.MouseDown, events.MouseUp):
        user.app.post_message(kind(None, line.index(words), y, 0, 0, 1, False, False, False))
    await user.wait()


async def wheel_until(user, words, kind=events.MouseScrollDown):
    for _ in range(60):
        if words in user.text:
            return
        for _ in range(4):
            user.app.post_message(kind(None, 50, 10, 0, 0, 0, False, False, False))
        await user.pilot.pause()
    raise AssertionError(user.text)


async def test_the_mouse_reaches_what_has_no_room(using):
    async with using(lambda: Editor(TOUR, Options()), SMALL) as user:
        await click(user, "1 widens")
        assert "Graph" not in user.text
        await wheel_until(user, "nodes 2 → 1")
        await click(user, "escape shows")
        assert "Graph" in user.text
        await click(user, "menu")
        await wheel_until(user, "all matches of this pass")
        await click(user, "all matches of this pass")
        assert len(await user.ask(lambda state: state.session.history.latest.changes)) == 2
        for way_out in ("escape cancels", "tour.onnx"):
            await click(user, "e edit")
            assert "Rename" in user.text
            await click(user, way_out)
            assert "Rename" not in user.text
        for words in ("Rewrites", "head/conv", "Preview", "f forces it"):
            await click(user, words)
        assert "cells differ" in user.text


async def test_the_wheel_goes_through_all_matches_and_back(using, tmp_path):
    net = Net()
    x = net.input("x", [1, 1, 4, 4])
    for index in range(220):
        x = net.conv(f"conv{index}.", net.pad(f"pad{index}", x, [(1, 1), (1, 1)]), 1, 1)
    async with using(lambda: Editor(saved(net.model(x), tmp_path), Options()), SMALL) as user:
        await user.press("5")
        await wheel_until(user, "● conv219.")
        await click(user, "● conv219.")
        await wheel_until(user, "● conv0.", events.MouseScrollUp)
        assert user.workspace.snapshot.selected.at == "conv219."


async def test_the_cursors_outlast_a_change_of_layout(using):
    async with using(lambda: Editor(TOUR, Options())) as user:
        await user.press("down", "down", "down")
        before = user.workspace.graph.cursor
        for size in (SMALL, (140, 40)):
            await user.pilot.resize_terminal(*size)
            await user.wait()
        assert (user.workspace.graph.cursor, "History ─" in user.text) == (before, True)

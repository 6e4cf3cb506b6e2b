"""Panes repaint only what differs, and keep what they painted. None of that may show."""

import random

import pytest
from shelf import TOUR, saved
from textual import events
from textual.color import Color

from graphedit.samples.net import Net
from graphedit.teach.figures import taps as figures
from graphedit.tui.dialogs.questions import Dialog
from graphedit.tui.screens.editor import Editor, Options
from graphedit.tui.widgets.keys import KeyBar
from graphedit.tui.widgets.lines import Lines


def painted(user):
    """The panes with their colours, without the header and the footer."""
    return [list(strip.simplify()) for strip in user.app.screen._compositor.render_strips()[1:-1]]


async def test_what_is_repainted_in_part_is_what_a_full_repaint_gives(using):
    keys = ["n", "a", "u", "J", "K", "L", "down", "pagedown", "tab", "3", "1", "theme", "resize", "n", "a", "minus"]
    random.Random(0).shuffle(keys)
    async with using(lambda: Editor(TOUR, Options())) as user:
        for key in keys:
            if key == "theme":
                user.app._switch_theme()
            elif key == "resize":
                await user.pilot.resize_terminal(130, 30)
            else:
                await user.pilot.press(key)
            await user.wait()
            before = painted(user)
            for pane in user.workspace.query(Lines):
                pane._drawn_at = None
                pane.refresh()
            assert painted(user) == before, key


async def test_the_screen_behind_a_dialog_is_dimmed_as_textual_would(using, monkeypatch):
    def colours():
        strips = user.app.screen._compositor.render_update(full=True, screen_stack=[user.workspace]).strips
        cells = ((sign, style) for row in strips for strip in row for text, style, _ in strip for sign in text)
        return [(sign, style.bgcolor, sign.strip() and style.color) for sign, style in cells]

    async def apply():
        user.workspace.action_apply(False)

    async def switch_theme():
        user.app._switch_theme()

    async with using(lambda: Editor(TOUR, Options())) as user:
        await user.press("e")
        for change in (user.wait, apply, switch_theme, lambda: user.pilot.resize_terminal(130, 30)):
            await change()
            await user.wait()
            ours = colours()
            with monkeypatch.context() as patch:
                patch.delattr(Dialog, "render_lines")
                user.app.screen.refresh()
                assert colours() == ours


async def test_a_long_list_goes_on_past_the_matches_that_it_holds(using, tmp_path, monkeypatch):
    monkeypatch.setattr("graphedit.tui.panes.rewrites.PAGE", 2)
    net = Net()
    x = net.input("x", [1, 1, 4, 4])
    for index in range(12):
        x = net.conv(f"conv{index}", net.pad(f"pad{index}", x, [(1, 1), (1, 1)]), 1, 1)
    path = saved(net.model(x), tmp_path)
    async with using(lambda: Editor(path, Options())) as user:
        assert "… 8 more" in user.text
        user.workspace.rewrites.focus()
        await user.press(*["down"] * 9)
        assert "fuse-pad at conv9" in user.text
        assert ("… 6 above" in user.text, " more" in user.text) == (True, False)
        for _ in range(3):
            user.workspace.rewrites.action_move(-1)  # faster than the session answers
        await user.wait()
        assert "fuse-pad at conv6" in user.text
        await user.press("home")
        assert user.workspace.rewrites.key.rule.name == "fuse-pad"


async def test_the_list_comes_back_to_the_match_when_a_whole_pass_is_undone(using):
    async with using(lambda: Editor(TOUR, Options())) as user:
        before = user.workspace.rewrites.key
        await user.press("A")
        assert user.workspace.rewrites.key != before
        await user.press("u")
        assert user.workspace.rewrites.key == before


async def test_the_next_matchs_taps_are_drawn_beforehand(using, monkeypatch):
    async with using(lambda: Editor(TOUR, Options())) as user:
        await user.press("2")
        await user.wait()
        pane, upcoming = user.workspace.taps, user.workspace.snapshot.tab.upcoming_taps
        assert upcoming not in (None, pane.taps)
        traced, trace = [], figures.taps_figure
        monkeypatch.setattr(figures, "taps_figure", lambda taps, *view: traced.append(taps) or trace(taps, *view))
        await user.press("n")
        assert pane.taps is upcoming
        assert pane.figure
        assert upcoming not in traced


async def test_the_wheel_and_the_bar_scroll_a_content(using):
    async with using(lambda: Editor(TOUR, Options()), (140, 20)) as user:
        content = user.workspace.content
        content.post_message(events.MouseScrollDown(content, 1, 1, 0, 0, 0, False, False, False))
        await user.wait()
        assert (content.top, "before    " in user.text) == (3, False)
        await user.pilot.click(content, (content.size.width - 1, content.size.height - 1))
        assert "first window's taps" in user.text
        await user.pilot.click(content, (content.size.width - 1, 0))
        assert content.top == 0


async def test_the_key_bar_follows_the_focus_and_takes_clicks(using):
    async with using(lambda: Editor(TOUR, Options())) as user:
        keys = user.text.splitlines()[-1]
        assert "d diff" not in keys
        await user.pilot.click(KeyBar, (keys.index("apply"), 0))
        await user.wait()
        assert "(modified)" in user.text
        user.workspace.history.focus()
        await user.wait()
        assert "d diff" in user.text.splitlines()[-1]


@pytest.mark.parametrize(
    ("wanted", "theme"), [("graphedit-light", "graphedit-light"), ("nord", "nord"), ("no such", "graphedit-dark")]
)
async def test_the_first_theme_comes_from_the_environment(wanted, theme, using, monkeypatch):
    monkeypatch.setenv("TEXTUAL_THEME", wanted)
    async with using(lambda: Editor(TOUR, Options())) as user:
        assert user.workspace.styles.background == Color.parse(user.app.get_theme(theme).background)

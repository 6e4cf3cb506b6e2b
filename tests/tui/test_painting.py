"""Panes frame and keep their own lines. They must look as if Textual had painted them afresh."""

import pytest
from rich.segment import Segment
from shelf import TOUR
from textual._styles_cache import StylesCache
from textual.strip import Strip
from textual.theme import BUILTIN_THEMES

from graphedit.tui.screens.editor import Editor, Options
from graphedit.tui.widgets.lines import Lines, Titled

ANSI = next(name for name in BUILTIN_THEMES if "ansi" in name)


def cells(strips):
    return [[(each, segment.style) for segment in strip for each in segment.text] for strip in strips]


def afresh(pane, monkeypatch):
    with monkeypatch.context() as patch:
        if isinstance(pane, Lines):
            lines = pane.visible_lines(*pane.size)
            patch.setattr(pane, "render_line", lambda y: Strip(Segment.apply_style(lines[y], pane.rich_style)))
        return StylesCache().render_widget(pane, pane.outer_size.region)


@pytest.mark.parametrize("theme", ["graphedit-light", ANSI])
async def test_panes_look_as_textual_would_paint_them(theme, using, monkeypatch):
    async with using(lambda: Editor(TOUR, Options()), (140, 40)) as user:
        for move in ["n", "a", "tab", "J", theme, "2", "u", (80, 24), "5", "down", "z", "z", (130, 30), "v"]:
            if move == theme:
                user.app.theme = theme
            elif isinstance(move, tuple):
                await user.pilot.resize_terminal(*move)
            else:
                await user.pilot.press(move)
            await user.wait()
            shown = [pane for pane in user.workspace.query(Titled) if pane.region.area]
            assert shown
            for pane in shown:
                painted = pane.render_lines(pane.outer_size.region)
                assert cells(painted) == cells(afresh(pane, monkeypatch)), (move, pane)

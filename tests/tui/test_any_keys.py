"""Random keys, clicks and resizes, mostly faster than the screen can follow. SEEDS=100 makes a long run."""

import asyncio
import os
import random
import shutil
import time

import pytest
from shelf import TOUR
from textual import events
from textual.geometry import Size
from textual.keys import key_to_character
from textual.widgets import Input

from graphedit.samples.catalogue import samples
from graphedit.teach.exercises.topics import TOPICS
from graphedit.teach.lesson_file import lesson_titles, open_lesson
from graphedit.teach.scenes import SCENES
from graphedit.tui.dialogs.commands import Commands
from graphedit.tui.dialogs.questions import Ask, Dialog
from graphedit.tui.screens.editor import Editor, Options
from graphedit.tui.screens.lesson import LessonScreen
from graphedit.tui.screens.playground import Playground
from graphedit.tui.screens.practice import Practice
from graphedit.tui.screens.rule_editor import RuleEditor
from graphedit.tui.screens.start import Start

SEEDS = range(first := int(os.environ.get("FIRST_SEED", 0)), first + 4 * int(os.environ.get("SEEDS", 1)))
EVENTS = 120
PATIENCE = 60
MOVES = ["up", "down", "left", "right", "pageup", "pagedown", "home", "end", "tab", "shift+tab", "backspace", "space"]
OPENERS = ["e", "e", "enter", "enter", "enter", "escape", "escape", "ctrl+p", "slash", "question_mark", "z"]
OTHERS = [*"abcdfgmnoprstuvwxyzACHJKLNUX0123456789", "plus", "minus", "full_stop", "é", "q", "ctrl+c", "ctrl+q"]
OTHERS += ["T", "ctrl+o", "ctrl+s", "f1"]
WIDTHS, HEIGHTS = (1, 5, 20, 60, 80, 100, 119, 120, 140, 200), (1, 2, 4, 7, 12, 24, 40)
WHEELS = (events.MouseScrollDown, events.MouseScrollUp, events.MouseScrollLeft, events.MouseScrollRight)


def resize(app, *size):
    app._driver._size = size
    app.post_message(events.Resize(Size(*size), Size(*size)))


def press(app, key):
    app.post_message(events.Key(key, key_to_character(key)))


def point(app, kind, x, y, button=0):
    app.post_message(kind(None, x, y, 0, 0, button, False, False, False))


def fumble(app, chance):
    """Does one thing, as a terminal would send it, and says what."""
    x, y = (chance.randrange(max(side, 1)) for side in app.size)
    match chance.choices(["key", "resize", "click", "drag", "wheel", "paste"], [70, 10, 10, 3, 6, 1])[0]:
        case "key":
            press(app, done := chance.choice(chance.choice([MOVES, OPENERS, OTHERS])))
        case "resize":
            resize(app, *(done := (chance.choice(WIDTHS), chance.choice(HEIGHTS))))
        case "click":
            button, times = chance.choice([(1, 1), (1, 1), (1, 2), (3, 1)])
            for kind in (events.MouseDown, events.MouseUp) * times:
                point(app, kind, x, y, button)
            done = f"{times} × button {button} at {x},{y}"
        case "drag":
            point(app, events.MouseDown, x, y, 1)
            for kind in (events.MouseMove, events.MouseUp):
                point(app, kind, x // 2, y // 2, 1)
            done = f"drag from {x},{y}"
        case "wheel":
            point(app, kind := chance.choice(WHEELS), x, y)
            done = f"{kind.__name__} at {x},{y}"
        case _:
            app.post_message(events.Paste(done := "[b]1,\N{NO-BREAK SPACE}2\x1b\n"))
    return done


def some_screen(seed, chance, folder):
    if seed % 4 == 3:
        lesson, scene = chance.choice([*lesson_titles()]), chance.choice([*SCENES])
        return chance.choice(
            [
                lambda: LessonScreen(open_lesson(lesson)),
                lambda: Playground(scene),
                lambda: Start(Options()),
                RuleEditor,
                lambda: Practice([*TOPICS], str(seed)),
            ]
        )
    source = [TOUR, TOUR.with_name("infer-layout.onnx"), chance.choice([path for _, path, _ in samples()])][seed % 4]
    path = shutil.copy(source, folder / "model.onnx")
    options = Options(output=chance.choice([None, path]), target=chance.choice(["", "", "tensorrt-dla"]))
    return lambda: Editor(path, options)


def is_running(app):
    return app.is_running and not app._exit


async def until(user, holds, what):
    deadline = time.monotonic() + PATIENCE
    while is_running(user.app) and not holds():
        assert time.monotonic() < deadline, f"{what}: {user.app.screen_stack}\n{user.text}"
        await asyncio.sleep(0.02)


async def assert_it_answers(user):
    """Escape leads out of every dialog, and then the screen is drawn and takes a key."""
    app = user.app

    def escaped():
        if app.screen.is_modal:
            press(app, "escape")
        return not app.screen.is_modal and user.is_idle and not any(not task.is_finished for task in app.workers)

    def shows_the_menu():
        """Again and again: an escape may still be on its way, and so may a dialog that an earlier key has asked for."""
        is_fresh_menu = isinstance(app.screen, Commands) and not any(field.value for field in app.screen.query(Input))
        press(app, "escape" if app.screen.is_modal and not is_fresh_menu else "ctrl+p")
        return "Light or dark" in user.text

    resize(app, 130, 40)
    await asyncio.wait_for(user.pilot.pause(), PATIENCE)
    await until(user, escaped, "a dialog stays")
    await until(user, lambda: not app._batch_count and "quit" in user.text, "it is blank")
    if isinstance(app.screen, Editor) and not app.screen.has_class("zoomed"):
        await until(user, lambda: app.screen.graph.region.area, "the graph is gone")
    await until(user, lambda: app.focused and app.focused.region.area, "no pane has the keys")
    await until(user, shows_the_menu, "it takes no key")


@pytest.fixture(autouse=True)
def confined(tmp_path, monkeypatch):
    """Whatever name gets typed, the file lands in the test's folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Ask, "dismiss", lambda ask, name=None: Dialog.dismiss(ask, name and name.replace("/", "")))
    monkeypatch.setattr("textual.app.App.deliver_screenshot", lambda app, *_: app.export_screenshot())


@pytest.mark.parametrize("seed", SEEDS)
async def test_the_screen_survives_any_keys(seed, using, tmp_path):
    chance = random.Random(seed)
    async with using(some_screen(seed, chance, tmp_path), (chance.choice([80, 140]), chance.choice([24, 40]))) as user:
        for _ in range(EVENTS):
            if is_running(user.app):
                print(fumble(user.app, chance), end=" | ")
            if (pause := chance.choice([None, None, 0, 0.002, 0.02, 0.06])) is not None:
                await asyncio.sleep(pause)
            assert not [notice for notice in user.notices if "Internal error" in notice]
        if is_running(user.app):
            await assert_it_answers(user)


@pytest.mark.parametrize("size", [(100, 4), (1, 1), (130, 3)])
async def test_a_tiny_terminal(size, using):
    async with using(lambda: Editor(TOUR, Options()), size) as user:
        await user.press("2", "5", "6", "pagedown", "e", "enter", "escape", "1", "a")
        assert user.workspace.snapshot.position == 1
        await assert_it_answers(user)


async def test_keys_that_come_before_the_palette_has_opened(using):
    async with using(lambda: Editor(TOUR, Options())) as user:
        for key in ("ctrl+p", "pagedown", *"tidy", "enter"):
            press(user.app, key)
        await until(user, lambda: "(modified)" in user.text, "tidy did not run")


async def test_a_click_that_misses_leaves_the_keys_with_a_field(using):
    async with using(RuleEditor, (80, 24)) as user:
        point(user.app, events.MouseDown, 100, 30, 1)
        await user.wait()
        await until(user, lambda: user.app.focused, "no field has the keys")


async def test_zooming_with_nothing_in_focus_hides_nothing(using):
    async with using(lambda: Editor(TOUR, Options())) as user:
        await user.press("z", "z")
        user.workspace.set_focus(None)
        user.workspace.action_zoom()
        await user.wait()
        assert "Graph" in user.text

"""Draws the pictures in docs/images from the running app."""

import asyncio
import os
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

from graphedit.samples.catalogue import FOLDER
from graphedit.teach.lesson_file import open_lesson
from graphedit.tui.app import GraphEdit
from graphedit.tui.screens.editor import Editor, Options
from graphedit.tui.screens.lesson import LessonScreen
from graphedit.tui.screens.workspace import Workspace

IMAGES = Path(__file__).parent / "images"


async def shoot(name: str, screen: Callable[[], Workspace], size: tuple[int, int], keys: list[str]) -> None:
    app = GraphEdit(screen)
    async with app.run_test(size=size) as pilot:
        for key in [*keys, ""]:
            await pilot.pause()
            while isinstance(app.screen, Workspace) and not app.screen.driver.idle:
                await pilot.pause(0.05)
            await pilot.pause(0.2)
            await pilot.press(*filter(None, [key]))
        svg = app.export_screenshot(title="graphedit", simplify=True).replace("<svg ", '<svg xml:space="preserve" ', 1)
        # Without the web font, so that the picture fetches nothing.
        svg = re.sub(r"@font-face \{.*?\}|<!--.*?-->", "", svg, flags=re.DOTALL)
        (IMAGES / f"{name}.svg").write_text(svg.replace("Fira Code,", "DejaVu Sans Mono, Menlo, Consolas,"), "utf-8")


with tempfile.TemporaryDirectory() as state:
    os.environ["XDG_STATE_HOME"] = state
    asyncio.run(shoot("editor", lambda: Editor(FOLDER / "tour.onnx", Options()), (140, 40), ["a"]))
    asyncio.run(shoot("lesson", lambda: LessonScreen(open_lesson("flatten-atrous")), (140, 38), ["right", "down"]))

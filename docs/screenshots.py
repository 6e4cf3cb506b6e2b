"""Draws the pictures in docs/images from the running app."""

import asyncio
import os
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import onnx

from graphedit.samples.catalogue import FOLDER
from graphedit.teach.lesson_file import open_lesson
from graphedit.tui.app import GraphEdit
from graphedit.tui.screens.editor import Editor, Options
from graphedit.tui.screens.lesson import LessonScreen
from graphedit.tui.screens.workspace import Workspace

IMAGES = Path(__file__).parent / "images"
TESTS = Path(__file__).parents[1] / "tests"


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


def resnet(folder: Path) -> Path:
    sys.path.append(str(TESTS))
    from zoo import resnet50

    onnx.save(resnet50(filled=True), path := folder / "resnet50.onnx")
    return path


with tempfile.TemporaryDirectory() as state:
    os.environ["XDG_STATE_HOME"] = state
    asyncio.run(shoot("editor", lambda: Editor(FOLDER / "tour.onnx", Options()), (140, 40), ["a"]))
    model = resnet(Path(state))
    asyncio.run(shoot("overview", lambda: Editor(model, Options(target="tosa-spec")), (150, 42), ["down"] * 3 + ["3"]))
    asyncio.run(shoot("lesson", lambda: LessonScreen(open_lesson("flatten-atrous")), (120, 35), ["n", "n", "right"]))

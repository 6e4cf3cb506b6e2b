"""Keys, journals and lessons, judged by a few words on the screen and by the files that are saved."""

import hashlib
import os
import shutil
from pathlib import Path

import onnx
import platformdirs
from oracle import census, nodes


def test_the_keys_that_change_a_model(on_screen):
    async def visit(user):
        await user.press(see="fuse-pad at stem")
        await user.press("n", see="fuse-pad at grouped")
        await user.press("N", see="fuse-pad at stem")
        await user.press("a", see="modified")
        await user.press("u", gone="modified")
        await user.press("U", see="modified")
        await user.press("u", see="fuse-pad at stem", gone="modified")
        await user.press("A", see="modified")
        await user.press("q", see="saved")
        await user.press("escape", see="modified", gone="discard")
        await user.press("s", see="plain.onnx", gone="modified")
        await user.leave("q")

    on_screen("plain.onnx -o out.onnx --shape x=1,4,9,9 --plugin plugin.py", visit)
    assert census(onnx.load("out.onnx")) == {"Conv": 3, "Pad": 1}


GRAPH_KEYS = "up down left right h j k l H J K L pageup pagedown enter g b o plus minus"
OTHER_KEYS = "n N a A u U f s e q z tab escape slash question_mark ctrl+p 1 2 3 4 5 6"


def test_the_keys_that_look_around(on_screen):
    async def visit(user):
        await user.press(see="fuse-pad at stem")
        await user.press("slash", *"choice")
        await user.press("enter", see="then_branch")
        bound = user.pilot.app.screen.active_bindings
        assert [key for key in f"{GRAPH_KEYS} {OTHER_KEYS}".split() if key not in bound] == []
        await user.press("enter", see="choice.else_branch")
        await user.press("enter", see="Pad reflect", gone="strided")
        await user.press("escape", see="strided")
        await user.press("z", gone="split-grouped")
        await user.press("z", see="split-grouped")
        await user.press("e", see="Rename")
        await user.press("escape", gone="Rename")
        await user.press("question_mark", see="zoom")
        await user.press("escape", see="edited.onnx")
        await user.press("ctrl+p", see="Save recipe")

    on_screen("edited.onnx", visit)


def test_a_journal_is_offered_and_restored(on_screen):
    model = Path("plain.onnx").resolve()
    identity = os.fsencode(f"{model} {model.stat().st_size} {model.stat().st_mtime_ns}")
    (state := platformdirs.user_state_path("graphedit")).mkdir(parents=True, exist_ok=True)
    shutil.copy("journal.toml", state / f"{hashlib.sha256(identity).hexdigest()[:24]}-1700000000000000000.toml")

    async def visit(user):
        await user.press(see="restore")
        await user.press("r", see="rename-node")
        await user.press("s", see="my-npu", gone="modified")

    on_screen("plain.onnx --output out.onnx --target npu.toml", visit)
    assert [node.name for node in nodes(onnx.load("out.onnx"))] == ["stem", "pad2", "grouped", "ones", "head"]


def test_a_lesson_is_taken_to_its_end(on_screen):
    async def visit(user):
        for heading, answer in {"Count the rows": "3", "Knobs carry over": "4", "A model of your own": "2"}.items():
            await user.press(see=heading)
            await user.press(answer, "enter", see=f"Yes, {answer}")
            if heading == "A model of your own":
                await user.press("a", see="grouped_g0")
            await user.press("enter")
        await user.press(see="A near miss")
        await user.press("f", see="goes on")
        await user.press("enter", see="A faulty rule")
        await user.press("N", see="A near miss")
        await user.leave("q")

    on_screen("learn lesson.md", visit)


def test_the_playground(on_screen):
    async def visit(user):
        await user.press(see="5×5")
        await user.press("right", see="6×6")
        await user.leave("q")

    on_screen("learn --playground conv", visit)

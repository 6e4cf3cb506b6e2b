import pytest

from graphedit.teach.lesson_file import open_lesson, shipped_lessons
from graphedit.teach.scenes import SCENES
from graphedit.tui.screens.lesson import LessonScreen
from graphedit.tui.screens.playground import Playground

SMALL = (80, 24)


@pytest.mark.parametrize("name", shipped_lessons())
async def test_enter_alone_walks_a_lesson_to_its_end(name, using):
    lesson = open_lesson(name)
    async with using(lambda: LessonScreen(lesson), SMALL) as user:
        for number, step in enumerate(lesson.steps, 1):
            assert f"step {number} of" in user.text
            if step.ask:
                await user.press("enter", "enter")
                assert "The working" in user.text
            if step.do:
                await user.press("enter")
                assert (
                    ("✗ forced" in user.text) if step.do == "force" else user.workspace.snapshot.steps[0].verdict.passed
                )
            assert not user.notices
            await user.press("enter")
        assert user.app._exit if name == "infer-layout" else user.workspace.lesson.name != name


async def test_an_answer_is_hidden_and_then_checked(using):
    async with using(lambda: LessonScreen(open_lesson("conv-arithmetic"))) as user:
        await user.press("enter")
        assert "5×5" not in user.text
        await user.press("6", "enter")
        assert "Not 6" in user.text
        assert "⌊(7 + 0 + 0 − 3) / 1⌋ + 1 = 5" in user.text
        await user.press("enter", "9", "backspace", "7", "enter")
        assert "Yes, 7" in user.text


@pytest.mark.parametrize(("typed", "said"), [("4.5", "Not 4.5"), ("7-3+1", "Yes, 7-3+1")])
async def test_an_answer_is_read_as_it_was_typed(typed, said, using):
    async with using(lambda: LessonScreen(open_lesson("conv-arithmetic"))) as user:
        await user.press("enter", *typed, "enter")
        assert said in user.text


async def test_taps_follow_the_keys_and_play(using, snapshot):
    async with using(lambda: LessonScreen(open_lesson("flatten-atrous")), SMALL) as user:
        await user.press("right", "down")
        assert user.workspace.taps.position == (1, 1)
        assert user.text == snapshot
        taps = user.workspace.taps
        taps.playing, taps.position = True, (0, 5)
        taps.tick()
        assert taps.position == (1, 0)


async def test_the_playground_follows_its_knobs(using):
    async with using(lambda: Playground("fuse-pad")) as user:
        await user.press("down", "down", "right")
        assert "Conv 3×3 s2" in user.text
        await user.press("4")
        assert "nn.Conv2d(1, 1, 3, stride=2, padding=1)" in user.text
        await user.press("1", *["down"] * 5, "right")
        assert "near miss: the fill is 0.5, not 0" in user.text


@pytest.mark.parametrize("scene", SCENES)
async def test_numbers_that_make_no_model_are_named(scene, using):
    async with using(lambda: Playground(scene), SMALL) as user:
        screen = user.workspace
        screen.values |= {"size": 1, "kernel": 7} | ({"conv_pad": 6} if "extra_h" in screen.values else {})
        screen.action_turn(0)
        await user.wait()
        assert "make no model" in screen.problem
        await user.press("r")
        assert not screen.problem

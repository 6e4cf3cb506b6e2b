import pytest
from textual import events

from graphedit.teach.lesson_file import next_lesson, open_lesson, shipped_lessons
from graphedit.teach.progress import Progress
from graphedit.teach.scenes import SCENES
from graphedit.tui.screens.lesson import LessonScreen
from graphedit.tui.screens.playground import Playground
from graphedit.tui.screens.practice import Practice

SMALL = (80, 24)


def assert_all_in_view(screen):
    assert not screen.tutor.scroller.max_scroll_y, screen.step.heading
    if pane := {"picture": screen.picture, "taps": screen.taps}.get(screen.tab):
        assert pane.drawing.fits, screen.step.heading
    if screen.tab == "taps":
        rows = screen.taps.figure.grids[-1].rows
        assert (len(rows), len(rows[0])) == screen.taps.taps.output.grid or screen.step.stage.scene.startswith("depth")


@pytest.mark.parametrize("name", shipped_lessons())
async def test_enter_alone_walks_a_lesson_whose_every_step_fits(name, using):
    lesson = open_lesson(name)
    async with using(lambda: LessonScreen(lesson), SMALL) as user:
        for number, step in enumerate(lesson.steps, 1):
            assert f"step {number} of" in user.text
            assert_all_in_view(user.workspace)
            if step.ask:
                await user.press("enter", "enter")
                assert "The working" in user.text
                assert_all_in_view(user.workspace)
            if step.do:
                await user.press("enter")
                steps = user.workspace.snapshot.steps
                assert ("✗ forced" in user.text) if step.do == "force" else steps[0].verdict.passed, (user.text, steps)
            if step.rule:
                await user.press("enter", "escape")
                assert "Not proved yet" in user.text
                assert_all_in_view(user.workspace)
            assert not user.notices
            await user.press("enter")
        assert user.workspace.lesson.name != name if next_lesson(name) else user.app._exit
    assert Progress.load().of_lesson(name) == "✓"


@pytest.mark.parametrize("size", [(120, 35), (160, 45)])
async def test_the_longest_steps_fit_larger_screens_and_zooming_keeps_the_question(size, using):
    async with using(lambda: at("flatten-atrous", 7), size) as user:
        assert_all_in_view(user.workspace)
        await user.press("z")
        assert_all_in_view(user.workspace)
        assert "What is the padding q₀′" in user.text
        assert user.workspace.picture.size.width == size[0]


def at(name, step):
    screen = LessonScreen(open_lesson(name))
    screen.index = step - 1
    return screen


async def test_a_wrong_answer_gets_a_hint_and_another_try(using):
    async with using(lambda: at("conv-arithmetic", 3)) as user:
        assert "5×5" not in user.text
        await user.press("4", "enter")
        assert "Not 4. Did you forget the first" in user.text
        assert "5×5" not in user.text
        await user.press("9", "backspace", "5", "enter")
        assert "Yes, 5" in user.text
        assert "o = i − k + 1 = 7 − 3 + 1 = 5" in user.text
        assert "5×5" in user.text


@pytest.mark.parametrize(("typed", "said"), [("4.5", "Not 4.5"), ("7-3+1", "Yes, 7-3+1"), ("7-", "cannot be read")])
async def test_an_answer_is_read_as_it_was_typed(typed, said, using):
    async with using(lambda: at("conv-arithmetic", 3)) as user:
        await user.press(*typed, "enter")
        assert said in user.text


async def test_enter_does_not_overtake_the_answer(using):
    async with using(lambda: at("conv-arithmetic", 2)) as user:
        for key, character in (("1", "1"), ("5", "5"), ("enter", "\r")):
            user.app.post_message(events.Key(key, character))
        await user.wait()
        assert "Yes, 15" in user.text


async def test_a_lesson_opens_where_it_was_left(using):
    async with using(lambda: LessonScreen(open_lesson("fuse-pad"))) as user:
        await user.press("n", "n")
    async with using(lambda: LessonScreen(open_lesson("fuse-pad"))) as user:
        assert "step 3 of" in user.text


async def test_a_picture_follows_the_keys_and_the_mouse(using, snapshot):
    async with using(lambda: at("transposed-conv", 1), SMALL) as user:
        await user.press("right", "right")
        assert user.text == snapshot
        pane = user.workspace.picture
        [first] = pane.figure.named("y[0]")
        x, y = pane.drawing.places[first]
        await user.pilot.hover(pane, (x, y + pane._margin))
        assert "y[0] = 2·1 = 2" in user.text


async def test_taps_follow_the_keys_and_play(using, snapshot):
    async with using(lambda: at("fuse-pad", 1), SMALL) as user:
        await user.press("right", "down")
        assert user.text == snapshot
        taps = user.workspace.taps
        taps.playing, taps.position = True, (0, 3)
        taps.tick()
        assert taps.position == (1, 0)


async def test_a_mended_rule_counts(using):
    async with using(lambda: at("own-rule", 2), SMALL) as user:
        await user.press("enter", "tab", *"p>=0")
        editor = user.app.screen
        await user.app.workers.wait_for_complete([worker for worker in editor.workers if not worker.is_cancelled])
        await user.wait()
        assert "the rule holds" in user.text
        await user.press("escape")
        assert "Your rule holds" in user.text


async def test_practice_hints_remembers_and_goes_on(using):
    async with using(lambda: Practice(["sizes"], "seed"), SMALL) as user:
        screen = user.app.screen
        first = screen.attempt.question
        await user.press(*"99", "enter")
        assert "Not 99" in user.text
        await user.press(*first.solution, "enter", "enter")
        assert screen.attempt.question.text != first.text
        await user.press(*screen.attempt.question.solution, "enter")
        assert "sizes · 1 of 2 right at once" in user.text


async def test_the_playgrounds_picture_follows_its_knobs(using):
    async with using(lambda: Playground("transposed-conv")) as user:
        await user.press("5")
        assert "x[0,0] stamps 2·w" in user.text
        await user.press("left")
        assert "y 5×5" in user.text


async def test_the_playground_follows_its_knobs(using):
    async with using(lambda: Playground("fuse-pad")) as user:
        await user.press("down", "down", "right")
        assert "Conv 3×3 s2" in user.text
        await user.press("4")
        assert "nn.Conv2d(1, 1, 3, stride=2, padding=1)" in user.text
        await user.press("1", *["down"] * 5, "right")
        assert "near miss: the fill is 0.5, not 0" in user.text


@pytest.mark.parametrize(
    "scene", [name for name, scene in SCENES.items() if "kernel" in scene.defaults and name != "pool"]
)
async def test_numbers_that_make_no_model_are_named(scene, using):
    async with using(lambda: Playground(scene), SMALL) as user:
        screen = user.workspace
        screen.values |= {"size": 1, "kernel": 7} | ({"conv_pad": 6} if "extra_h" in screen.values else {})
        screen.action_turn(0)
        await user.wait()
        assert "make no model" in screen.problem
        await user.press("r")
        assert not screen.problem

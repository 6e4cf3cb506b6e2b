import asyncio
import threading

import onnx
import pytest
from oracle import assert_equivalent
from rich.text import Text
from shelf import HOSTILE, MODELS, TOUR, bytes_of, hostile, saved
from textual.widgets import Input

from graphedit.samples.catalogue import FOLDER
from graphedit.samples.net import Net
from graphedit.tui.dialogs.questions import Choose
from graphedit.tui.screens.editor import Editor, Options
from graphedit.tui.widgets.rows import fixed
from tests.tui.screens import editor


@pytest.mark.parametrize("size", [(140, 40), (80, 24)], ids=["wide", "narrow"])
async def test_the_first_screen(size, using, snapshot):
    async with using(editor(FOLDER / "fuse-pad.onnx"), size) as user:
        assert user.text == snapshot


async def test_apply_undo_redo_and_jump(using):
    async with using(editor()) as user:
        await user.press("a", "n", "n", "n", "A")
        assert "✓ fuse-pad stem/conv" in user.text
        assert "▸✓ flatten-atrous ×2" in user.text
        await user.press("u", "u")
        assert "↷ fuse-pad stem/conv" in user.text
        assert "(modified)" not in user.text
        assert user.workspace.snapshot.selected.at == "stem/conv"
        assert await user.ask(lambda state: bytes_of(state.session)) == TOUR.read_bytes()
        await user.press("U")
        await user.pilot.click("#history", offset=(6, 3))
        await user.wait()
        assert user.workspace.snapshot.position == 2


async def test_one_key_too_many_does_not_apply_another_pass(using):
    async with using(editor()) as user:
        await user.press("A", "u", "U", "A")
        assert [step.title for step in user.workspace.snapshot.steps] == ["fuse-pad ×2"]
        assert "fuse-pad has no match left" in user.text
        await user.press("n")
        assert user.workspace.snapshot.selected.rule.name == "fuse-pad-mode"


async def test_a_step_keeps_the_place_and_marks_the_change(using):
    async with using(editor()) as user:
        await user.press("n", "n")

        def top_rows():
            return [line[29:80] for line in user.text.splitlines()[2:6]]

        before = top_rows()
        await user.press("a")
        assert top_rows() == before
        assert "║ reflect H 1+1 W 1+1" in user.text


async def test_saving_asks_before_it_replaces(using, tmp_path):
    (out := tmp_path / "out.onnx").write_text("precious")
    async with using(editor()) as user:
        await user.press("a", "s")
        await user.type(str(out))
        await user.press("enter", "n")
        assert out.read_text() == "precious"
        await user.press("s")
        await user.type(str(out))
        await user.press("enter", "y")
        assert "(modified)" not in user.text
    assert_equivalent(onnx.load(TOUR), onnx.load(out))


@pytest.mark.parametrize("key", ["q", "ctrl+q", "ctrl+c"])
async def test_quitting_asks_about_unsaved_work(key, using, tmp_path):
    (out := tmp_path / "out.onnx").write_text("named by -o, so replaced")
    async with using(editor(output=out)) as user:
        await user.press("a", key)
        assert "have not been saved" in user.text
        await user.press("c", key, "s")
        assert user.app._exit
    assert len(onnx.load(out).graph.node) == 45


async def test_the_screen_answers_while_the_session_is_busy(using):
    async with using(editor()) as user:
        release = threading.Event()
        user.workspace.driver.send(lambda _: release.wait())
        await user.pilot.press("down", "question_mark")
        assert "Keys and symbols" in user.text
        assert user.workspace.graph.cursor.label == "stem/relu"
        release.set()


async def test_a_near_miss_can_be_forced_but_not_applied(using):
    async with using(editor(), (80, 24)) as user:
        await user.press("5", "down", "down", "down", "f")
        assert "cells differ" in user.text
        await user.press("a")
        assert user.notices == ["fuse-pad does not apply at head/conv: the fill is 0.5, not 0."]
        assert not user.workspace.snapshot.modified


async def test_a_step_that_differs_does_not_stay(using, tmp_path):
    (plugin := tmp_path / "wrong.py").write_text(
        "from graphedit.passes import rewrite\n"
        "wrong = rewrite('wrong', {'Softmax'})(lambda site: lambda draft: draft.replace('classes', 'head/conv'))\n"
    )
    async with using(editor(plugins=(plugin,))) as user:
        await user.ask(lambda state: (state.select(state.session.rules[-1]), state.apply(whole_pass=False)))
        await user.wait()
        assert "wrong at classes differs" in user.notices[0]
        assert user.workspace.snapshot.steps == ()


async def test_moving_finding_and_the_node_tab(using):
    async with using(editor()) as user:
        await user.press("slash")
        await user.type("ASPP rate2 conv")
        await user.press("enter")
        assert "aspp/rate2/conv.weight" in user.text
        await user.press("up", "left")
        assert user.workspace.graph.cursor.label == "aspp/rate3/to_batch"
        await user.press("enter")
        assert "flatten-atrous at aspp/rate3/conv" in user.text


async def test_entering_and_leaving_a_body(using):
    async with using(editor(MODELS / "torchjit_if_loop.onnx")) as user:
        assert len(user.workspace.snapshot.graph.path) == 1
        await user.press("escape")
        assert (user.workspace.snapshot.graph.path, user.workspace.graph.cursor.op) == ((), "If")
        await user.press("enter", "down", "enter")
        assert f"Graph › {user.workspace.snapshot.graph.path[0]}" in user.text


async def test_an_edit_previews_live_and_can_be_compared(using):
    async with using(editor(FOLDER / "fuse-pad.onnx")) as user:
        await user.press("e", "enter")
        await user.type("3, x")
        assert "strides takes whole numbers" in user.text
        await user.press("enter")
        await user.type("3, 3")
        assert "This changes the behaviour" in user.text
        assert "− 5) / 3⌋" in user.text
        await user.press("enter")
        assert "≠ set-attribute" in user.text
        user.workspace.history.focus()
        await user.press("up", "d")
        assert "strides 2, 2 → 3, 3" in user.text


async def test_a_target_marks_violations_and_offers_repairs(using):
    async with using(editor(FOLDER / "split-grouped.onnx", target="tosa-spec")) as user:
        assert "violations 1" in user.text
        assert [
            match.at
            for listed in user.workspace.snapshot.listing.values()
            for match in listed.matches
            if not match.failed
        ] == ["grouped"]
        await user.press("a")
        assert "violations 0" in user.text


async def test_the_compilers_verdicts_mark_the_nodes_until_they_are_repaired(using, fake_target, tmp_path):
    net = Net()
    y = net.op("Neg", "neg", net.op("Abs", "abs", net.input("x", [1, 4])))
    path = saved(net.model(net.op("Concat", "joined", y, y, y, y, axis=1)), tmp_path)
    async with using(editor(path, target=fake_target)) as user:
        assert "violations 0" in user.text
        await user.press("t")
        assert "compiler's faults 2" in user.text and "T repairs 1" in user.text and user.text.count("!╮") == 3
        await user.press("T")
        assert "compiler's faults 1" in user.text and "nest-concat joined" in user.text
        await user.press("u")
        assert "compiler's faults 2" in user.text


async def test_repairing_by_the_limits_needs_no_compiler(using):
    async with using(editor(FOLDER / "split-grouped.onnx", target="tosa-spec")) as user:
        await user.press("t")
        assert "has no compiler" in user.notices[-1]
        await user.press("T")
        assert "violations 0" in user.text
        await user.press("T")
        assert user.notices[-1] == "There is nothing to repair."


async def test_names_stay_text_everywhere(using, tmp_path):
    async with using(editor(saved(hostile(), tmp_path, "[b]m.onnx"))) as user:
        assert "fuse-pad at [/x]" in user.text
        for keys in (
            ["a"],
            ["down", "3"],
            ["down", "down"],
            ["e", "down", "enter"],
            ["escape", "slash", "e", "s", "c"],
            ["enter", "4"],
        ):
            await user.press(*keys)
            assert "\x1b" not in user.text
        assert "[b]m.onnx" in user.text
        await user.ask(
            lambda state: state.select(state.session.rules[0], state.session.model.main.producers[HOSTILE[1]])
        )
        await user.press("a")
        assert r"esc\x1b[31m" in user.notices[0]


async def test_resizing_and_zooming_lose_nothing(using):
    async with using(editor()) as user:
        await user.press("a")
        await user.pilot.resize_terminal(80, 24)
        await user.wait()
        await user.press("6")
        assert "✓ fuse-pad stem/conv" in user.text
        await user.press("z")
        assert "Graph" not in user.text
        await user.press("z")
        assert "Graph" in user.text


async def test_a_large_graph_is_drawn_a_window_at_a_time(using, tmp_path, monkeypatch):
    monkeypatch.setattr("graphedit.draw.graph.node_window.DRAWN_WHOLE", 100)
    monkeypatch.setattr("graphedit.draw.graph.node_window.LENGTH", 60)
    net = Net()
    x = net.input("x", [1, 1, 4, 4])
    for index in range(100):
        x = net.conv(f"conv{index}", net.pad(f"pad{index}", x, [(1, 1), (1, 1)]), 1, 1)
    async with using(editor(saved(net.model(x), tmp_path)), (140, 24)) as user:
        assert "nodes 1 to 60 of 200" in user.text
        tops = []
        for _ in range(20):
            await user.press("pagedown")
            tops.append(user.workspace.graph.cursor.order)
        assert tops == sorted(set(tops))
        assert tops[-1] > (60,)
        await user.press("end")
        assert ("141 to 200" in user.text, user.workspace.graph.cursor.label) == (True, "conv99")
        await user.press("n", "a")
        assert "of 199" in user.text
        assert "║ conv1 " in user.text
        for name in ("conv90", "conv40"):
            await user.press("slash")
            await user.type(name)
            await user.press("enter")
            assert (user.workspace.graph.cursor.label, user.workspace.snapshot.tab.title) == (name, name)


async def test_a_resize_while_zoomed_leaves_the_panes_in_view(using):
    async with using(editor()) as user:
        await user.press("z")
        await user.pilot.resize_terminal(80, 24)
        await user.wait()
        assert "Graph" in user.text
        assert "fuse-pad at stem/conv" in user.text


async def test_a_double_click_selects_no_text_so_ctrl_c_still_quits(using):
    async with using(editor()) as user:
        await user.pilot.double_click("#content")
        await user.press("ctrl+c")
        assert user.app._exit


async def test_the_cursor_of_a_list_passes_any_number_of_notes(using):
    rows = [fixed(key, Text("row")) for key in ("first", *[None] * 9, "last")]
    async with using(lambda: Choose("Which?", rows)) as user:
        await user.press("down", "enter")
        assert user.app.return_value == "last"


async def test_a_plugin_that_fails_does_not_end_the_app(using, tmp_path):
    (plugin := tmp_path / "faulty.py").write_text(
        "from graphedit.passes import rewrite\nfaulty = rewrite('faulty', {'Softmax'})(lambda site: 1 / 0)\n"
    )
    async with using(editor(plugins=(plugin,))) as user:
        await user.press("enter", "a")
        listing = user.workspace.snapshot.listing
        assert all(found.complete for rule, found in listing.items() if not rule.on_request)
        assert "failed at line 2" in [*listing.values()][-1].matches[0].reason
        assert user.workspace.snapshot.position == 1


async def test_a_fault_while_saving_keeps_the_steps_on_screen(using, tmp_path, monkeypatch):
    def no_room(*_):
        raise MemoryError("no room")

    monkeypatch.setattr("graphedit.graph.io.files.save", no_room)
    async with using(editor(output=tmp_path / "out.onnx")) as user:
        await user.press("a", "q")
        await user.pilot.press("s")
        await user.app.workers.wait_for_complete()
        await user.pilot.pause()
        assert user.notices == ["Internal error, MemoryError: no room"]
        assert "(modified)" in user.text


async def test_a_key_that_repeats_answers_a_dialog_once(using):
    async with using(editor()) as user:
        await user.press("a", "s")
        await user.type("")
        for _ in range(3):
            user.app.screen.post_message(Input.Submitted(user.app.focused, ""))
        await user.wait()
        assert user.app.screen is user.workspace
        assert "(modified)" in user.text


async def test_a_stopped_replay_says_that_its_steps_stay(using, tmp_path):
    (recipe := tmp_path / "r.toml").write_text('version = 1\nstep = [{pass = "fuse-pad"}, {pass = "split-grouped"}]')
    async with using(editor()) as user:
        await user.ask(lambda state: state.session.followers.append(lambda *_: user.workspace.driver.cancel()))
        next(command for command in user.workspace.commands() if command.title == "Replay recipe").callback()
        await user.wait()
        await user.type(str(recipe))
        await user.press("enter")
        assert (user.notices, user.workspace.snapshot.position) == (["Stopped; the steps so far stay."], 1)


async def test_a_slow_hand_edit_is_made_once_however_often_enter_is_pressed(using):
    async with using(editor()) as user:
        await user.press("e")
        while user.app.focused.key.kind != "insert":
            await user.press("down")
        await user.press("enter")
        began, release = threading.Event(), threading.Event()
        await user.ask(lambda state: state.session.followers.append(lambda *_: (began.set(), release.wait())))
        await user.pilot.press("enter")
        await asyncio.to_thread(began.wait)
        await user.pilot.press("enter")
        release.set()
        await user.wait()
        assert user.workspace.snapshot.position == 1


async def test_a_preview_that_lags_behind_the_picture_still_comes(using, monkeypatch):
    monkeypatch.setattr("graphedit.tui.state.capture.MOMENT", 0)
    monkeypatch.setattr("graphedit.tui.state.capture.LARGE", 0)
    async with using(lambda: Editor(TOUR, Options())) as user:
        await user.press("A", "u")
        assert "fuse-pad at stem/conv" in user.text

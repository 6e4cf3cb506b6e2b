"""The overview on screen, by key and by mouse."""

import re

import onnx
import pytest
import zoo
from shelf import TOUR, saved

from graphedit.graph.io.files import load
from graphedit.graph.ir.model import Model
from graphedit.graph.manual_edits.interface import CutDown
from graphedit.samples.net import Net
from graphedit.session.index import no_progress
from graphedit.session.session import Session
from graphedit.tui.screens.editor import Editor, Options
from graphedit.tui.state.capture import capture
from graphedit.tui.state.editor_state import EditorState


@pytest.fixture
def big(tmp_path):
    """Two stages of eight residual blocks, with a Pad before each conv. No name says so."""
    net = Net()
    x = net.input("x", [1, 2, 8, 8])
    for block in range(16):
        y = x = net.op("MaxPool", "pool", x, kernel_shape=[2, 2], strides=[2, 2]) if block == 8 else x
        for name in (f"a{block}", f"b{block}"):
            y = net.op("Relu", f"{name}_relu", net.conv(name, net.pad(f"{name}_pad", y, [(1, 1)] * 2), 2, 2))
        x = net.op("Add", f"sum{block}", x, y)
    path = saved(net.model(x), tmp_path)
    return lambda **options: Editor(path, Options(**options))


async def pads(user):
    return await user.ask(lambda state: {n.label for n in state.session.model.main.nodes if n.op == "Pad"})


def title(user):
    """Without its hints."""
    return user.workspace.graph.border_title.partition(" · ")[0]


@pytest.mark.parametrize("size", [(80, 24), (160, 45)])
async def test_a_big_model_opens_at_its_overview_and_boxes_open_and_close(using, big, size):
    async with using(big, size) as user:
        assert re.search(r"8 × residual block .*\n.*● 16 .*\n.* 36\.9 k MACs +608 weights", user.text)
        assert "q quit" in user.text
        assert "enter opens a box · x applies a pass" in user.text
        await user.press("down", "down")
        before = user.text
        await user.press("enter", "down")
        assert "2 of 8" in user.text
        await user.press("enter")
        assert "a9" in user.text
        await user.press("escape", "escape")
        assert user.text == before


async def test_a_small_model_opens_node_by_node_and_v_goes_both_ways(using):
    async with using(lambda: Editor(TOUR, Options())) as user:
        assert title(user) == "Graph"
        await user.press("x")
        assert user.notices == ["That is for a box of the overview, which v shows."]
        await user.press("v")
        assert title(user) == "Overview"
        await user.press("v")
        assert title(user) == "Graph"


async def test_the_mouse_opens_and_closes(using, big):
    async with using(big) as user:
        graph = user.workspace.graph
        box = graph.picture.find(graph.cursor)
        inside = (box.x - graph.corner.x + 4, box.y - graph.corner.y + 2)
        await user.pilot.click(graph, inside)
        await user.wait()
        assert re.search(r"copies +16 in the model", user.text)
        for close in ({"offset": inside, "button": 3}, {"offset": (4, 0)}):
            await user.pilot.double_click(graph, inside)
            await user.wait()
            assert "1 of 8" in user.text
            await user.pilot.click(graph, **close)
            await user.wait()
            assert title(user) == "Overview"


async def test_a_match_and_a_search_open_the_way_to_their_node(using, big):
    async with using(big) as user:
        graph = user.workspace.graph
        await user.press("n")
        assert (graph.cursor.label, title(user)[-6:]) == ("a0", "1 of 8")
        await user.press("slash")
        await user.type("sum11")
        await user.press("enter")
        assert (graph.cursor.label, title(user)[-6:]) == ("sum11", "4 of 8")
        await user.press("down", "enter")
        assert (graph.cursor.label, title(user)[-6:]) == ("a12_pad", "5 of 8")
        await user.press("v")
        assert (graph.cursor.label, title(user)) == ("a12_pad", "Graph")


async def test_a_pass_is_applied_to_a_box_or_to_all_its_copies(using, big, tmp_path):
    async with using(lambda: big(output=tmp_path / "out.onnx")) as user:
        every = await pads(user)
        await user.press("enter", "down", "x")
        assert re.search(r"residual block 2 of 8.*\n.*fuse-pad +● 2 ", user.text)
        graph = user.workspace.graph
        place = graph.cursor, graph.corner, graph.picture.find(graph.cursor)
        await user.press("enter")
        assert every - await pads(user) == {"a1_pad", "b1_pad"}
        assert (graph.cursor, graph.corner, graph.picture.find(graph.cursor)) == place
        await user.press("X")
        assert "all 16 × residual block" in user.text
        await user.press("enter")
        assert await pads(user) == set()
        await user.press("u")
        assert len(await pads(user)) == 30
    async with using(lambda: big(output=tmp_path / "out.onnx")) as user:
        await user.press("r", "s")
    assert {node.name for node in onnx.load(tmp_path / "out.onnx").graph.node} & every == every - {"a1_pad", "b1_pad"}


async def test_a_box_counts_its_violations(using, big, tmp_path):
    (target := tmp_path / "npu.toml").write_text(
        'version = 1\n[[limit]]\nops = ["Conv"]\nkernel = 1\nsource = "manual"\n'
    )
    async with using(lambda: big(target=str(target))) as user:
        assert user.text.count("! 16") == 2


async def test_on_a_narrow_screen_a_tab_or_a_step_brings_the_side_back(using, big):
    async with using(big, (80, 24)) as user:
        for key in ("tab", "3", "a"):
            assert "Taps" not in user.text
            await user.press(key)
            assert "Taps" in user.text
            assert "weights ┃" not in user.text
            assert "MACs ┃" in user.text
            await user.press("escape")
            assert "weights ┃" in user.text


def test_macs_at_run_time_sizes_come_after_the_first_snapshot(tmp_path):
    path = saved(zoo.unet(shape=("N", 3, "H", "W")), tmp_path)
    state = EditorState(Session(load(path), verify=False))
    state.navigation.toggle_overview(no_progress)
    assert capture(state).graph.caption == "… MACs"
    state.navigation.blocks.search_more(no_progress)
    assert capture(state).graph.caption == "36.9 G MACs at input = 1×3×224×224"


async def test_a_theme_is_chosen_by_typing(using, big):
    async with using(big) as user:
        await user.press("ctrl+p", *"Theme", "enter")
        await user.press(*"nord", "enter")
        assert user.app.theme == "nord"


def test_the_examples_size_is_chosen_again_after_a_hand_edit():
    net = Net()
    x = net.conv("conv", net.input("x", ["N", 2, "H", 8]), 2, 2, (1, 1))
    state = EditorState(Session(Model(net.model(net.op("Add", "y", x, net.weight("rows", 48, 1)))), verify=False))
    state.navigation.toggle_overview(no_progress)

    def caption():
        while state.search_more(no_progress):
            pass
        return capture(state).graph.caption

    assert caption().endswith("1×2×48×8")
    state.stepped(state.session.edit_by_hand(CutDown("conv")))
    assert caption().endswith("1×2×224×8")
    state.jump(0)
    assert caption().endswith("1×2×48×8")

"""Making a model ready, and timing it, on screen."""

import asyncio
import re

import onnx
import pytest
from shelf import printed

from graphedit.draw.graph.picture import Mark
from graphedit.samples.net import Net
from graphedit.tui.screens.editor import Editor, Options


@pytest.fixture
def editor(tmp_path):
    net = Net(opset=11)
    x = net.input("x", ["n", 4, 32, 32])
    y = net.conv("large", net.pad("pad", net.conv("small", x, 4, 4, (1, 1)), [(3, 3)] * 2), 4, 64, (7, 7))
    total = net.op("ReduceSum", "sum", y, axes=[1])
    onnx.save(net.model(total, net.op("Shape", "size", x)), path := tmp_path / "model.onnx")
    return lambda: Editor(path, Options())


async def timed(user, *keys):
    await user.press(*keys)
    while "Timing the model" in user.text:
        await asyncio.sleep(0.02)
    await user.wait()


async def edit(user, up, value):
    await user.press("e", "end", *["up"] * up, "enter")
    await user.type(value)
    preview = user.text
    await user.press("enter")
    return preview


async def test_static_and_opset_are_checked_edits_with_undo(using, editor):
    def found(state):
        return state.session.model.main.opset(), any(node.op == "Shape" for node in state.session.model.main.nodes)

    async with using(editor) as user:
        assert "5×4×32×32" in await edit(user, 1, "x=5,4,32,32")
        assert "1 × ReduceSum" in await edit(user, 0, "18")
        assert await user.ask(found) == (18, False)
        assert "✓ static" in user.text and "✓ opset 18" in user.text and "5×4×32×32" in user.text
        await user.press("u", "u")
        assert await user.ask(found) == (11, True)
        assert "5×4×32×32" not in user.text


async def test_m_colours_the_graph_by_each_cost_until_a_step(using, editor):
    def marks():
        return {node.label: mark for node, mark in user.workspace.snapshot.graph.marks.items()}

    async with using(editor) as user:
        await timed(user, "m")
        assert "Cost in time" in user.text and "node by node" in user.text
        await user.press("m")
        assert "Cost in MACs" in user.text
        assert marks() == {"large": Mark.COSTLIEST}
        await user.press("a")
        assert "Cost in" not in user.text and Mark.COSTLIEST not in marks().values()


async def test_a_step_is_timed_before_it_is_taken_and_in_the_history(using, editor):
    async with using(editor) as user:
        await timed(user, "M")
        assert "Time of fuse-pad at large" in user.text and "its own nodes" in user.text
        assert not await user.ask(lambda state: state.session.modified)
        await user.press("escape", "a")
        user.workspace.history.focus()
        await timed(user, "M")
        assert "Time of fuse-pad large" in user.text and "its own nodes" in user.text


async def test_a_narrow_pane_of_costs_keeps_its_figures_and_names_whole(using, editor):
    async with using(editor, (80, 40)) as user:
        await timed(user, "m")
        await user.press("m")
        table = printed(user.workspace.snapshot.tab.body, 30)
        assert re.search(r"\n *\d+\.\d% +[\d.]+ [kM] +Conv ×\d", table)
        assert re.search(r"\n *\d+\.\d% +[\d.]+ [kM] +large", table)

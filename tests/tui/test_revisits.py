"""Undo and redo of a large step show the picture that was drawn before."""

import random

import pytest
import zoo
from wires import text_of

from graphedit.graph.ir.model import Model
from graphedit.graph.manual_edits.interface import CutDown
from graphedit.graph.manual_edits.nodes import RenameNode
from graphedit.session.index import no_progress
from graphedit.session.session import Session
from graphedit.tui.state.capture import capture
from graphedit.tui.state.editor_state import EditorState
from graphedit.tui.state.revisits import MOST_KEPT


@pytest.fixture
def state(monkeypatch):
    monkeypatch.setattr("graphedit.tui.state.revisits.SLOW_TO_DRAW", 20)
    state = EditorState(Session(Model(zoo.resnet50()), rules=[], verify=False))
    capture(state)
    return state


def convs(state):
    return [node for node in state.session.model.main.in_file_order() if node.op == "Conv"]


def cut(state, number):
    state.stepped(state.session.edit_by_hand(CutDown(convs(state)[number].outputs[0])))
    return capture(state)


def is_recalled(state, earlier):
    snapshot = capture(state, in_a_hurry=True)
    return snapshot.is_partial and snapshot.graph.picture is earlier.graph.picture


@pytest.mark.parametrize("in_the_overview", [False, True])
def test_what_is_recalled_is_what_would_be_drawn(state, in_the_overview):
    if in_the_overview:
        state.navigation.toggle_overview(no_progress)
    seen, choose = [capture(state), cut(state, 40), cut(state, 25), cut(state, 10)], random.Random(0).choice
    for _ in range(8):
        state.jump(position := choose([each for each in range(4) if each != state.session.history.position]))
        assert is_recalled(state, seen[position])
        ahead, seen[position] = capture(state, in_a_hurry=True), capture(state)
        assert (ahead.position, ahead.summary) == (position, seen[position].summary)
        assert text_of(ahead.graph.picture) == text_of(seen[position].graph.picture)
        assert not capture(state, in_a_hurry=True).is_partial


@pytest.mark.parametrize(
    "look_otherwise",
    [
        lambda state: state.navigation.change_detail(1),
        lambda state: state.navigation.toggle_overview(no_progress),
        lambda state: setattr(state, "concealed", True),
        lambda state: setattr(state.comparison, "position", 0),
    ],
    ids=["detail", "overview", "concealed", "comparison"],
)
def test_a_picture_of_another_view_is_not_recalled(state, look_otherwise):
    before = capture(state)
    cut(state, 10)
    state.jump(0)
    look_otherwise(state)
    assert not is_recalled(state, before)


def test_a_step_that_takes_the_place_of_another_is_drawn_anew(state):
    first = cut(state, 10)
    state.jump(0)
    capture(state)
    state.stepped(state.session.edit_by_hand(CutDown(convs(state)[20].outputs[0])))
    assert not is_recalled(state, first)


def test_small_steps_do_not_crowd_out_the_picture_before_a_large_one(state):
    before = capture(state)
    cut(state, 10)
    for number in range(MOST_KEPT + 2):
        state.stepped(state.session.edit_by_hand(RenameNode(convs(state)[number].label, f"conv {number}")))
        assert not capture(state, in_a_hurry=True).is_partial
    state.jump(0)
    assert is_recalled(state, before)


def test_only_the_latest_pictures_are_kept(state):
    before = capture(state)
    for number in range(MOST_KEPT + 1):
        cut(state, 48 - 8 * number)
    state.jump(0)
    assert not is_recalled(state, before)


def test_undoing_a_cut_opens_the_box_that_it_emptied(state):
    state.navigation.toggle_overview(no_progress)
    state.navigation.go_to(convs(state)[-1])
    before = capture(state)
    assert cut(state, 10).graph.trail == ("Overview",) != before.graph.trail
    state.jump(0)
    assert is_recalled(state, before)
    assert capture(state).graph.trail == before.graph.trail

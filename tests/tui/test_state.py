import pytest
import zoo
from shelf import MODELS, TOUR, printed

from graphedit.graph.blocks.overview import FAR_REACHING
from graphedit.graph.io.files import load
from graphedit.graph.ir.model import Model
from graphedit.graph.manual_edits.base import scope_name, unique_name
from graphedit.graph.manual_edits.interface import SetInputShape
from graphedit.graph.manual_edits.nodes import RenameNode, SetAttribute
from graphedit.passes.inverse.hoist_pad import hoist_pad
from graphedit.samples.catalogue import samples
from graphedit.samples.net import Net
from graphedit.session.check.verdict import Outcome, Verdict
from graphedit.session.index import no_progress
from graphedit.session.rejected import Rejected
from graphedit.session.repair import violations
from graphedit.session.session import Session
from graphedit.session.set_target import set_target
from graphedit.targets import load_target
from graphedit.tui.state.capture import capture
from graphedit.tui.state.editor_state import EditorState
from graphedit.tui.state.snapshot import TAB_NAMES


@pytest.mark.parametrize("path", [path for _, path, _ in samples()], ids=lambda path: path.stem)
def test_every_tab_draws_for_every_pass(path, worker):
    state = EditorState(Session(load(path), worker=worker))
    found = [match for rule in state.session.rules for match in state.session.matches(rule)]
    for match in {(match.rule, match.status): match for match in found}.values():
        state.select(match.rule, match.root)
        if not match.is_sound:
            state.force()
        for state.tab in TAB_NAMES:
            snapshot = capture(state)
            assert snapshot.selected is match
            assert snapshot.tab.taps or printed(snapshot.tab.body, 44).strip()


def test_a_match_with_large_weights_is_checked_only_once_applied(worker, monkeypatch):
    monkeypatch.setattr("graphedit.session.preview.HEAVY", 10)
    state = EditorState(session := Session(load(TOUR), worker=worker))
    state.selection.current(search=True)
    assert "checked once applied" in capture(state).tab.closing[-1].plain
    while state.search_more(no_progress):
        assert not session.running_checks
    state.apply(whole_pass=False)
    session.settle()
    assert session.history.latest.verdict.passed


def test_a_match_still_applies_after_the_target_has_changed(worker):
    state = EditorState(session := Session(load(TOUR), worker=worker))
    state.selection.current(search=True)
    set_target(session, "tosa")
    state.apply(whole_pass=False)
    assert session.history.latest.title == "fuse-pad stem/conv"


def test_a_huge_model_has_its_first_match_before_it_is_searched_through(monkeypatch):
    monkeypatch.setattr("graphedit.tui.state.selection.SLICE", 1)
    state = EditorState(Session(load(TOUR), verify=False))
    seen = [state.selection.current(search=True)]
    assert not state.selection.listing[seen[0].rule].complete
    everything = [m for rule in state.selection.rules for m in Session(load(TOUR)).matches(rule) if not m.failed]
    for by in [1] * len(everything) + [-1] * len(everything):
        state.selection.step(by)
        seen.append(state.selection.current())
    there = [*everything, everything[0]]
    assert [(m.rule, m.at) for m in seen] == [(m.rule, m.at) for m in there + there[-2::-1]]


def test_a_match_in_a_body_stays_selected_when_its_holder_is_replaced():
    state = EditorState(session := Session(load(MODELS / "torchjit_if_loop.onnx"), verify=False))
    inside = [match for rule in session.rules for match in session.matches(rule) if match.root.scope.holder]
    for holder in {match.root.scope.holder for match in inside}:
        session.edit_by_hand(RenameNode(unique_name(holder), f"{holder.label}+", inside=scope_name(holder.scope)))
    assert inside
    for match in inside:
        state.select(match.rule, match.root)
        assert state.selection.current().root is match.root
        found = session.found(match.rule)
        assert found.matches[found.position(match.root)].root is match.root


def test_a_step_that_differs_late_is_not_saved_and_leaves_the_journal(tmp_path):
    class Late:
        def submit(self, trials, answer):
            return answer

    state = EditorState(session := Session(load(TOUR), worker=Late()), TOUR)
    state.apply(whole_pass=False)
    assert state.document.journal.path.exists()
    session.history.latest.changes[0].check.set_result(Verdict(Outcome.DIFFERS, "it is off"))
    with pytest.raises(Rejected):
        state.document.write(session.history.applied, tmp_path / "out.onnx", session.worker, overwrite=False)
    with pytest.raises(Rejected):
        state.settle()
    assert not (tmp_path / "out.onnx").exists()
    assert not state.document.journal.path.exists()


def test_a_comparison_ends_when_its_step_is_gone():
    state = EditorState(Session(load(TOUR), verify=False))
    state.apply(whole_pass=False)
    state.apply(whole_pass=False)
    state.comparison.start(2)
    state.jump(0)
    assert capture(state).graph.comparing == "changes since step 2"
    state.apply(whole_pass=False)
    assert capture(state).graph.comparing == ""


def test_a_large_graph_that_begins_with_its_constants_opens_on_a_box(monkeypatch):
    monkeypatch.setattr("graphedit.draw.graph.node_window.DRAWN_WHOLE", 50)
    monkeypatch.setattr("graphedit.draw.graph.node_window.LENGTH", 20)
    net = Net()
    x = net.input("x", [2])
    for index, constant in enumerate([net.op("Constant", f"c{n}", value_float=1.0) for n in range(40)]):
        x = net.op("Add", f"add{index}", x, constant)
    state = EditorState(Session(Model(net.model(x)), verify=False))
    assert capture(state).graph.picture.find(state.navigation.scope.producers["add0"])


def test_violations_have_no_count_until_they_have_been_looked_for():
    state = EditorState(session := Session(load(TOUR), verify=False))
    for target in ("tosa", "ti-tidl"):
        set_target(session, target)
        assert capture(state).violations is None
        while state.search_more(no_progress):
            pass
        assert capture(state).violations == violations(session, load_target(target))


def test_a_picture_goes_ahead_of_a_long_search(worker, monkeypatch):
    monkeypatch.setattr("graphedit.tui.state.capture.MOMENT", 0)
    state = EditorState(Session(load(TOUR), worker=worker))
    match = state.selection.current(search=True)
    state.apply(whole_pass=True)
    state.jump(0)
    ahead = capture(state, in_a_hurry=True)
    assert (ahead.is_partial, ahead.selected, ahead.position) == (True, None, 0)
    assert ahead.graph.picture.find(match.root)
    state.selection.catch_up(no_progress)
    after = capture(state, in_a_hurry=True)
    assert not after.is_partial
    assert after.selected.root is match.root


def test_a_picture_goes_ahead_of_a_large_preview_only_once(worker, monkeypatch):
    monkeypatch.setattr("graphedit.tui.state.previews.LARGE", 0)
    state = EditorState(Session(load(TOUR), worker=worker))
    match = state.selection.current(search=True)
    ahead = capture(state, in_a_hurry=True)
    assert (ahead.is_partial, ahead.selected, ahead.tab.title) == (True, match, "Preview")
    title = capture(state).tab.title
    assert match.at in title
    assert capture(state, in_a_hurry=True).tab.title == title


def test_a_comparison_is_not_hidden_for_a_large_preview(worker, monkeypatch):
    monkeypatch.setattr("graphedit.tui.state.previews.LARGE", 0)
    state = EditorState(Session(load(TOUR), worker=worker))
    state.apply(whole_pass=False)
    state.comparison.position = 0
    assert capture(state, in_a_hurry=True).tab.title == state.comparison.title


def idle(state):
    while state.search_more(no_progress):
        pass
    return capture(state)


def test_the_next_preview_is_made_beforehand_and_checked_only_once_it_is_shown(worker):
    state = EditorState(Session(load(TOUR), worker=worker))
    now = idle(state)
    ahead = state.session.preview_ahead(state.selection.neighbour(now.selected, 1))
    state.session.preview(now.selected).check.result()
    assert not ahead.check.done()
    state.step(1)
    after = capture(state)
    assert after.selected is ahead.match
    assert after.tab.body is now.tab.upcoming
    assert after.tab.upcoming is None
    idle(state)
    assert ahead.check.result().outcome in (Outcome.IDENTICAL, Outcome.CLOSE)


def test_the_next_matchs_box_is_drawn_beforehand(monkeypatch):
    state = EditorState(Session(Model(zoo.resnet50()), rules=[hoist_pad], verify=False))
    state.navigation.toggle_overview(no_progress)
    state.select(hoist_pad)
    capture(state)
    now = idle(state)
    monkeypatch.delattr("graphedit.tui.state.block_content.picture_of_block")
    assert capture(state).graph.picture is now.graph.picture
    state.step(1)
    after = capture(state)
    assert after.graph.trail != now.graph.trail
    assert after.graph.picture.find(after.selected.root)


def test_a_preview_that_was_made_beforehand_does_not_outlast_a_step(worker):
    state = EditorState(Session(load(TOUR), worker=worker))
    ahead = state.session.preview_ahead(state.selection.neighbour(idle(state).selected, 1))
    state.apply(whole_pass=False)
    assert capture(state).tab.upcoming is None
    assert state.session.preview(ahead.match) is not ahead


@pytest.mark.parametrize("limit", ["graphedit.tui.state.previews.LARGE", "graphedit.session.preview.HEAVY"])
def test_a_large_preview_is_not_made_beforehand(worker, monkeypatch, limit):
    monkeypatch.setattr(limit, 0)
    assert idle(EditorState(Session(load(TOUR), worker=worker))).tab.upcoming is None


@pytest.mark.parametrize(
    ("wish", "label"),
    [(SetAttribute("conv0", "strides", "2, 2"), "1×2×4×4"), (SetInputShape("x", "1, 2, 5, 5"), "1×2×5×5")],
)
def test_an_edit_that_changes_every_shape_is_drawn_where_it_was_made_and_then_everywhere(wish, label):
    net = Net()
    x = net.input("x", [1, 2, 8, 8])
    for index in range(FAR_REACHING + 9):
        x = net.conv(f"conv{index}", x, 2, 2, (1, 1))
    state = EditorState(Session(Model(net.model(x)), verify=False))
    capture(state)
    state.stepped(state.session.edit_by_hand(wish))
    writers = state.session.model.main.producers

    def labels(snapshot):
        return [snapshot.graph.picture.box(writers[name]).label.split()[0] for name in ("conv0", "conv9", x)]

    assert (sketch := capture(state, in_a_hurry=True)).is_partial
    assert labels(sketch) == [label, label, "1×2×8×8"]
    assert labels(capture(state)) == [label] * 3
    assert not capture(state, in_a_hurry=True).is_partial

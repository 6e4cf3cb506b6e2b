"""The overview follows steps and undos: its boxes stay, and its figures are those of a fresh look."""

import random
from functools import partial

import numpy as np
import onnx
import pytest
import zoo
from overviews import assert_true_to_the_model, drawn, followed
from shelf import EVERY_FILE, MODELS
from wires import long_graph, text_of

from graphedit.draw.graph.overview import costs_line
from graphedit.graph.analysis.cost import Cost
from graphedit.graph.blocks.overview import FAR_REACHING
from graphedit.graph.io.files import load
from graphedit.graph.ir.model import Model
from graphedit.graph.manual_edits.kinds import HAND_EDITS
from graphedit.graph.manual_edits.nodes import Reconnect
from graphedit.passes.catalogue import RULES
from graphedit.samples.net import Net
from graphedit.session.index import no_progress
from graphedit.session.session import Session


def assert_adds_up(overview, session):
    whole, cost = overview.tally(overview.hierarchy.root), Cost.of(overview.scope.nodes, session.facts)
    assert whole.ops.total() == cost.nodes
    if cost.macs is not None and len(list(session.model.scopes())) == 1:
        unread = sum(onnx.numpy_helper.to_array(each.proto).size for each in overview.scope.unread_weights())
        assert whole.macs == cost.macs
        assert session.weights - unread <= whole.weights <= session.weights


@pytest.mark.parametrize("source", [*EVERY_FILE, *range(6)], ids=lambda source: getattr(source, "stem", source))
def test_it_follows_steps_and_undos(source):
    session = Session(long_graph(source) if isinstance(source, int) else load(source), verify=False)
    choose, overview = random.Random(0), followed(session)
    for _ in range(4):
        assert_adds_up(overview, session)
        usable = ([m for m in session.matches(rule) if not m.failed] for rule in choose.sample(RULES, len(RULES)))
        if (matches := next(filter(None, usable), None)) and choose.random() < 0.7:
            session.apply(choose.choice(matches))
        else:
            session.undo()
        overview.catch_up()
    assert_adds_up(overview, session)
    assert_true_to_the_model(overview)


def test_a_mean_is_no_global_pool_once_it_is_subtracted():
    net = Net(opset=13)
    mean = net.op("ReduceMean", "mean", x := net.input("x", [1, 2, 4, 4]), axes=[2, 3])
    session = Session(Model(net.model(net.op("Neg", "other", mean), net.op("Sub", "y", x, x))), verify=False)
    overview = followed(session)
    assert overview.tally(overview.hierarchy.root).layers == {"global pool": 1}
    session.edit_by_hand(HAND_EDITS["reconnect"](node="y", input="1", tensor="mean"))
    overview.catch_up()
    assert not overview.tally(overview.hierarchy.root).layers


def test_the_weights_that_a_body_reads_stay_counted_when_its_node_is_replaced():
    session = Session(load(MODELS / "torchjit_if_loop.onnx"), verify=False)
    before = (overview := followed(session)).tally(overview.hierarchy.root).weights
    session.edit_by_hand(HAND_EDITS["rename-tensor"]("/If_output_0", "renamed"))
    overview.catch_up()
    assert overview.tally(overview.hierarchy.root).weights == before == session.weights


def test_a_size_is_assumed_only_while_it_is_open():
    net = Net()
    shape = net.op("Identity", "shape", net.input("wanted", [3], onnx.TensorProto.INT64))
    fixed = net.op("Identity", "fixed", net.constant("sizes", np.array([1, 6, 4])))
    rows = net.op("Reshape", "rows", net.input("x", ["n", 24]), shape)
    session = Session(Model(net.model(net.op("Mul", "y", rows, rows), fixed)), verify=False)
    overview = followed(session)
    fix = partial(session.edit_by_hand, Reconnect("shape", "0", "sizes"))
    for step, macs in [(fix, 24), (session.undo, 128 * 128)]:
        step()
        overview.catch_up()
        overview.choose_sizes(no_progress)
        assert overview.tally(overview.hierarchy.root).macs == macs


def test_no_box_moves_when_every_conv_is_rewritten():
    session = Session(Model(zoo.resnet50()), verify=False)
    overview = followed(session)
    before, parts = drawn(overview), overview.hierarchy.root.parts
    session.apply_all(next(rule for rule in RULES if rule.name == "hoist-pad"))
    overview.catch_up()
    assert [drawn(overview).find(part) for part in parts] == [before.find(part) for part in parts]
    assert [overview.tally(part).ops["Pad"] for part in parts] == [1, 3, 4, 6, 3, 0]
    session.undo()
    overview.catch_up()
    assert text_of(drawn(overview)) == text_of(before)


def test_a_renamed_tensor_stays_in_its_box_though_its_name_was_used_elsewhere():
    session = Session(Model(zoo.resnet50()), verify=False)
    hierarchy, scope = (overview := followed(session)).hierarchy, session.model.main
    for part in reversed(hierarchy.root.parts):
        last = max(hierarchy.nodes_of(part))
        session.edit_by_hand(HAND_EDITS["rename-tensor"](last.outputs[0], "new"))
        overview.catch_up()
        assert overview.hierarchy is hierarchy
        assert hierarchy.leaf_of(scope.producers["new"]) is hierarchy.leaf_of(last)
        session.undo()
        overview.catch_up()


@pytest.mark.parametrize("edit", [("set-input", "x", "1, 2, 5, 5"), ("set-attribute", "conv0", "strides", "2, 2")])
def test_macs_are_withheld_until_they_are_recounted_after_a_far_reaching_edit(edit):
    net = Net()
    x = net.input("x", [1, 2, 8, 8])
    for index in range(FAR_REACHING + 2):
        x = net.conv(f"conv{index}", x, 2, 2, (1, 1))
    session = Session(Model(net.model(x)), verify=False)
    before = costs_line(overview := followed(session))
    session.edit_by_hand(HAND_EDITS[edit[0]](*edit[1:]))
    overview.catch_up()
    assert costs_line(overview) == "… MACs"
    assert_true_to_the_model(overview)
    assert overview.choose_sizes(no_progress)
    assert before != costs_line(overview) == costs_line(followed(session))


def test_a_hand_edit_that_wires_backwards_has_the_blocks_found_again():
    net = Net()
    x = net.input("x", [1, 2, 9, 9])
    ends = [net.op("Relu", f"/{side}/b", net.conv(f"/{side}/a", x, 2, 2, (k, k))) for side, k in (("p", 1), ("q", 3))]
    session = Session(Model(net.model(*ends)), verify=False)
    overview = followed(session)
    session.edit_by_hand(HAND_EDITS["reconnect"](node="/p/a", input="0", tensor="/q/b"))
    overview.catch_up()
    assert_true_to_the_model(overview)


def test_the_boxes_stay_when_the_later_of_two_equal_nodes_is_kept():
    net = Net()
    x = y = net.input("x", [1, 2, 9, 9])
    twins = {side: net.op("Neg", f"/{side}/twin", x) for side in "qp"}
    for side, k in (("p", 1), ("q", 3)):
        y = net.conv(f"/{side}/conv", y, 2, 2, (k, k), pads=[k // 2] * 4)
        y = net.op("Tanh", f"/{side}/end", net.op("Sub", f"/{side}/join", y, twins[side]))
    session = Session(Model(net.model(y)), verify=False)
    hierarchy = (overview := followed(session)).hierarchy
    assert [overview.tally(part).ops["Neg"] for part in hierarchy.root.parts] == [1, 1]
    session.apply_all(next(rule for rule in RULES if rule.name == "merge-duplicates"))
    overview.catch_up()
    assert overview.hierarchy is hierarchy
    assert [overview.tally(part).ops["Neg"] for part in hierarchy.root.parts] == [1, 0]
    assert_true_to_the_model(overview)

import contextlib
import random

import numpy as np
import onnx
import pytest
from shelf import MODELS, TOUR, bytes_of

from graphedit.graph.analysis.facts import Facts
from graphedit.graph.analysis.sizes import shape_text
from graphedit.graph.errors import UserError
from graphedit.graph.io.files import load
from graphedit.graph.ir.edit import Edit
from graphedit.graph.ir.model import Model
from graphedit.graph.ir.parts import Node, Tensor
from graphedit.graph.manual_edits.base import scope_name, unique_name
from graphedit.graph.manual_edits.insert import Insert
from graphedit.graph.manual_edits.interface import AddOutput, CutDown, Freeze, RemoveOutput, SetInputShape
from graphedit.graph.manual_edits.nodes import Bypass, Delete, Reconnect, RenameNode, SetAttribute
from graphedit.graph.manual_edits.tensors import RenameTensor
from graphedit.passes import rewrite
from graphedit.passes.core.fuse_pad import fuse_pad
from graphedit.passes.core.infer_layout.rule import infer_layout
from graphedit.passes.tidy.fold_constants import fold_constants
from graphedit.passes.tidy.remove_unused import remove_unused
from graphedit.samples.net import Net
from graphedit.session.index import MatchIndex
from graphedit.session.passes import passes_named
from graphedit.session.recipe import read_recipe, recipe_text, replay
from graphedit.session.session import Session

FILES = [
    TOUR,
    *(MODELS / f"{name}.onnx" for name in ("torchjit_if_loop", "torchjit_local_functions", "torchjit_pad_op9")),
    *(MODELS / f"{name}.onnx" for name in ("ortquant_qdq_mixed_per_channel", "tf2onnx_layout_unet_noopt")),
    MODELS / "tf2onnx_atrous_stack_same.onnx",
]


def random_wish(session, choose):
    model = session.model
    node = choose([node for scope in model.scopes() for node in sorted(scope.nodes)])
    name, tensor, where = unique_name(node), node.outputs[0], {"inside": scope_name(node.scope)}
    source = model.inputs()[0].name if model.inputs() else ""
    sizes = [str(dim) for dim in session.facts[model.main.find(source)].shape or ()]
    return choose(
        [
            SetAttribute(name, *choose([("strides", "2, 2"), ("pads", "1, 1, 1, 1"), ("mode", "edge")]), **where),
            RenameNode(name, name + "+", **where),
            RenameTensor(tensor, tensor + "+", **where),
            Bypass(name, **where),
            Delete(name, **where),
            Insert(tensor, choose(["Relu", "Identity", "Transpose"]), **where),
            Reconnect(name, "0", choose(sorted(node.scope.producers)), **where),
            AddOutput(tensor),
            RemoveOutput(model.main.entries("output")[0].name),
            CutDown(outputs=tensor),
            SetInputShape(source, ",".join(["n", *sizes[1:]])),
            Freeze(),
        ]
    )


def random_action(session, choose):
    kind = choose(["apply", "apply", "apply", "pass", "edit", "edit", "undo", "redo", "jump"])
    matches = [match for rule in session.rules for match in session.matches(rule) if match.is_sound]
    if kind == "apply" and matches:
        session.apply(choose(matches))
    elif kind == "pass" and matches:
        session.apply_all(choose(matches).rule)
    elif kind == "edit":
        with contextlib.suppress(UserError):
            session.edit_by_hand(random_wish(session, choose))
    elif kind == "jump":
        session.history.jump(choose(range(len(session.history.steps) + 1)))
    else:
        session.undo() if kind == "undo" else session.redo()


def listed(matches):
    return [(match.root, match.site.nodes, match.site.conditions) for match in matches]


def assert_nothing_is_stale(session):
    facts = Facts(session.model)
    for tensor in (Tensor(scope, name) for scope in session.model.scopes() for name in scope.producers):
        live, fresh = session.facts[tensor], facts[tensor]
        assert (live.dtype, live.shape, live.source) == (fresh.dtype, fresh.shape, fresh.source), tensor
    assert session.weights == Session(session.model).weights
    assert +session.model.names == session.model_at(session.history.position).names
    index = MatchIndex(facts, facts)
    for rule in session.rules:
        assert listed(session.matches(rule)) == listed(index.matches(rule)), rule.name


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_any_run_undoes_to_the_same_bytes_and_replays_to_the_same_bytes(path, seed, tmp_path, monkeypatch):
    if seed:  # about half of the edits then count as large
        monkeypatch.setattr("graphedit.session.index.MANY_KEYS", 6)
        monkeypatch.setattr("graphedit.graph.ir.model.MANY_PARTS", 0)
    session, choose = Session(load(path), verify=False), random.Random(f"{path.name}{seed}").choice
    seen = {None: path.read_bytes()}
    for _ in range(16):
        random_action(session, choose)
        assert seen.setdefault(session.history.latest, bytes_of(session)) == bytes_of(session)
        assert_nothing_is_stale(session)
    assert len(seen) > 2

    (recipe := tmp_path / "recipe.toml").write_text(recipe_text(session.history.applied, tmp_path))
    replay(again := Session(load(path), verify=False), read_recipe(recipe))
    assert bytes_of(again) == bytes_of(session)
    session.history.jump(0)
    assert bytes_of(session) == path.read_bytes()
    assert not session.modified


def test_a_filled_tensor_counts_as_weights_while_its_size_is_constant():
    net = Net()
    x = net.input("x", ["n", 3])
    zeros = net.op("ConstantOfShape", "zeros", net.op("Shape", "shape", x))
    session = Session(Model(net.model(net.op("Add", "y", x, zeros))), verify=False)
    assert session.weights == 0
    session.edit_by_hand(SetInputShape("x", "5, 3"))
    assert session.weights == 15
    session.edit_by_hand(CutDown("shape"))
    assert session.weights == 0


def test_a_whole_pass_is_one_step():
    session = Session(load(TOUR), verify=False)
    assert session.apply_all(fuse_pad).title == "fuse-pad ×2"
    session.undo()
    assert bytes_of(session) == TOUR.read_bytes()


def test_a_step_re_examines_only_the_sites_that_it_touched():
    net, examined = Net(), []
    x, pads = net.input("x", [1, 1, 4, 4]), net.constant("pads", np.array([0, 0, 1, 1] * 2))
    for index in range(50):
        x = net.conv(f"conv{index}", net.op("Pad", f"pad{index}", x, pads), 1, 1)
    counting = rewrite("counting", fuse_pad.roots)(lambda site: examined.append(site.root.label) or fuse_pad.body(site))
    session = Session(Model(net.model(x)), [counting], verify=False)
    match = session.matches(counting)[20]
    examined.clear()
    session.apply(match)
    assert len(session.matches(counting)) == 49
    assert examined == ["conv20", "conv21"]


def sharing_one_constant(layers):
    net = Net()
    x, axes = net.input("x", [1, 2, 3]), net.constant("axes", np.array([0]))
    for index in range(layers):
        x = net.op("Add", f"add{index}", x, net.op("Unsqueeze", f"wider{index}", net.weight(f"w{index}", 2, 3), axes))
    return Model(net.model(x))


def test_a_step_at_one_reader_of_a_shared_constant_leaves_the_others_asleep():
    examined = []
    counting = rewrite("counting", ["Unsqueeze"])(lambda site: examined.append(site) or fold_constants.body(site))
    session = Session(sharing_one_constant(100), [counting], verify=False)
    for match in random.Random(0).sample(session.matches(counting), 50):
        session.apply(next(each for each in session.matches(counting) if each.root is match.root))
    assert len(examined) < 100 + 50 * 30  # waking them all each time would be 100 + 50 * 75


@pytest.mark.parametrize("seed", range(5))
def test_the_last_reader_of_a_shared_constant_learns_that_it_is_alone(seed):
    session, choose = Session(sharing_one_constant(7), [fold_constants], verify=False), random.Random(seed).choice

    def freed():
        return {match.site.notes[-1].term.value for match in session.matches(fold_constants)}

    (while_shared,) = freed()
    for _ in range(6):
        assert freed() == {while_shared}
        session.apply(choose(session.matches(fold_constants)))
    assert freed() == {while_shared - 8}
    session.undo()
    assert freed() == {while_shared}


def test_the_search_for_unused_weights_wakes_only_when_one_loses_its_reader():
    examined = []
    counting = rewrite("counting", ["Add"])(lambda site: examined.append(site.root.label) or remove_unused.body(site))
    session = Session(sharing_one_constant(6), [counting, fold_constants], verify=False)
    assert session.matches(counting) == []
    examined.clear()
    session.apply(session.matches(fold_constants)[0])
    assert session.matches(counting) == [] and "add5" not in examined

    reader = session.model.main.readers["w2"].copy().pop()
    other = onnx.helper.make_node("Unsqueeze", ["w3", "axes"], reader.outputs)
    session._perform(edit := Edit((reader,), (Node(reader.scope, reader.order, other),)))
    assert [match.site.notes[0].text.partition(".")[0] for match in session.matches(counting)] == ["Nothing reads w2"]
    session._perform(edit.reversed())
    assert session.matches(counting) == []


def test_the_search_of_a_region_can_be_stopped_midway_and_begun_again():
    net = Net()
    x = net.op("Transpose", "there", net.input("x", [1, 4, 5, 3]), perm=[0, 3, 1, 2])
    for index in range(20):
        x = net.op("Relu", f"relu{index}", x)
    session = Session(Model(net.model(net.op("Transpose", "back", x, perm=[0, 2, 3, 1]))), verify=False)
    reports = []

    def stop_at_the_tenth(done, total):
        reports.append(done)
        if len(reports) == 10:
            raise UserError("Stopped.")

    with pytest.raises(UserError, match="Stopped"):
        session.matches(infer_layout, stop_at_the_tenth)
    assert reports == [0] * 10
    session.apply(*session.matches(infer_layout))
    assert {node.op for node in session.model.main.nodes} == {"Relu"}


def test_a_stale_match_is_refused():
    session = Session(load(TOUR), verify=False)
    session.apply(match := session.matches(fuse_pad)[0])
    with pytest.raises(UserError, match="has changed"):
        session.apply(match)


def test_a_pass_that_never_ends_is_stopped_and_undone():
    @rewrite("forever", roots={"Softmax"})
    def forever(site):
        site.involve(site.root)
        return lambda draft: draft.replace(site.root.outputs[0], draft.copy(site.root, {})[0])

    session = Session(load(TOUR), [forever], verify=False)
    with pytest.raises(UserError, match="forever still matches"):
        session.apply_all(forever)
    assert bytes_of(session) == TOUR.read_bytes()


def test_a_given_shape_counts_only_while_the_input_takes_it():
    net = Net()
    session = Session(Model(net.model(net.op("Relu", "y", net.input("x", ["n", "w"])))), shapes={"x": [2, 3]})
    shapes = []
    for sizes in ("n, 3", "n, 5", "7"):
        session.edit_by_hand(SetInputShape("x", sizes))
        shapes.append(shape_text(session.shown[session.model.main.find("y")].shape))
    session.history.jump(0)
    assert [*shapes, session.shown[session.model.main.find("y")].shape] == ["2×3", "n×5", "7", (2, 3)]


def test_a_pass_writes_the_same_bytes_whatever_was_searched_before():
    """Each step here makes the next pair equal, so one walk down the file takes them all."""
    net = Net()
    left = right = net.input("x", [1, 4])
    for index in range(6):
        left, right = (net.op("Exp", f"{side}{index}", x) for side, x in (("left", left), ("right", right)))
    proto = net.model(net.op("Add", "sum", left, right))
    fresh, searched = (Session(Model(proto), verify=False) for _ in range(2))
    for rule in searched.rules:
        searched.matches(rule)
    for session in (fresh, searched):
        assert len(session.apply_all(*passes_named("tidy", session.rules)).changes) == 6
        assert_nothing_is_stale(session)
    assert bytes_of(fresh) == bytes_of(searched)

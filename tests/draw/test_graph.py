"""The drawing is read back as a person would: by following the lines."""

import random
import re
from contextlib import suppress

import numpy as np
import pytest
from shelf import EVERY_FILE, MODELS, SHUFFLENET, TOUR
from textual.strip import Strip
from wires import long_graph, random_graph, text_of, traced

from graphedit.draw.graph import moves
from graphedit.draw.graph.drawing import Drawing
from graphedit.draw.graph.outline import Detail, View, outline_scope
from graphedit.draw.graph.picture import Picture
from graphedit.draw.text import tail
from graphedit.graph.analysis.data_nodes import is_folded
from graphedit.graph.analysis.facts import Facts
from graphedit.graph.analysis.sizes import Source
from graphedit.graph.errors import UserError
from graphedit.graph.io.excerpt import excerpt
from graphedit.graph.io.files import load
from graphedit.graph.ir.model import Model
from graphedit.graph.ir.parts import Node
from graphedit.graph.manual_edits.base import unique_name
from graphedit.graph.manual_edits.kinds import HAND_EDITS
from graphedit.passes.catalogue import RULES
from graphedit.passes.core.split_grouped import split_grouped
from graphedit.samples.net import Net
from graphedit.session.session import Session


def assert_drawn_right(scope, facts, view=None, picture=None):
    picture = picture or Picture(outline_scope(scope, facts, view))
    grid, wires = text_of(picture), traced(picture)

    def box_of(key):
        return picture.box(key).keys[0]

    def reads(node):
        inner = [name for body in node.bodies for name in body.readers if not body.defines(name)]
        return [
            name for name in (*node.inputs, *inner) if name and not scope.find(name).scope.entry("initializer", name)
        ]

    uses = [(name, node) for node in scope.nodes for name in reads(node) if picture.find(node)]
    uses += [(entry.name, ("output", entry.name)) for entry in scope.entries("output")]
    edges = set()
    for name, user in uses:
        producer = scope.producers.get(name, name)
        if picture.find(producer) is None:
            assert facts[scope.find(name)].source != Source.DATA, f"{name} is data, yet has no box"
        elif (edge := (box_of(producer), box_of(user)))[0] != edge[1]:
            where = picture.find(user)
            words = " ".join(row[where.x : where.x + where.width] for row in grid[where.y : where.y + where.height])
            if f"← {tail(name, 22)} " not in words:
                edges.add(edge)
    assert wires == edges
    return picture


@pytest.mark.parametrize("path", EVERY_FILE, ids=lambda path: path.stem)
def test_wires_are_the_models_edges(path):
    facts = Facts(model := load(path))
    for scope in model.scopes():
        assert_drawn_right(scope, facts)
        assert_drawn_right(scope, facts, View(Detail.TITLES, frozenset(scope.nodes)))


@pytest.mark.parametrize("seed", range(40))
def test_wires_of_random_graphs(seed):
    model = random_graph(seed)
    picture = assert_drawn_right(model.main, Facts(model))
    assert all(picture.find(node) for node in model.main.nodes)


def assert_worded_alike(followed, fresh):
    """A layout keeps its name when the conv that it was named after has gone."""
    keys = [
        {key for each in picture.cuttings for box in each.boxes for key in box.keys} for picture in (followed, fresh)
    ]
    assert keys[0] == keys[1]
    for key in keys[0]:
        box, wanted = followed.box(key), fresh.box(key)
        assert box.inputs == wanted.inputs
        assert wanted.label in (box.label, re.sub(" [NCHWDL]{3,5}", "", box.label))
        assert box.look == wanted.look or box.look.title.startswith("Pad")


@pytest.mark.parametrize("source", [*EVERY_FILE, *range(10)], ids=lambda source: getattr(source, "stem", source))
def test_a_picture_that_follows_steps_and_undos_is_right(source):
    session = Session(long_graph(source) if isinstance(source, int) else load(source), verify=False)
    choose, scope, facts = random.Random(0), session.model.main, session.facts
    session.followers.append((drawing := Drawing(scope, facts, View())).follow)
    for _ in range(8):
        rules = [rule for rule in choose.sample(RULES, len(RULES)) if not rule.on_request or choose.random() < 0.3]
        usable = next(filter(None, ([m for m in session.matches(rule) if not m.failed] for rule in rules)), None)
        if usable and choose.random() < 0.7:
            session.apply(choose.choice(usable))
        else:
            session.undo()
        assert_drawn_right(scope, facts, picture=drawing.picture)
        assert_worded_alike(drawing.picture, Picture(outline_scope(scope, facts)))


@pytest.mark.parametrize("source", [*EVERY_FILE[::3], *range(5)], ids=lambda source: getattr(source, "stem", source))
def test_a_picture_that_follows_hand_edits_is_a_fresh_one(source):
    session = Session(long_graph(source) if isinstance(source, int) else load(source), verify=False)
    choose, scope, facts = random.Random(0), session.model.main, session.facts
    session.followers.append((drawing := Drawing(scope, facts, View())).follow)
    for turn in range(20):
        if not (boxed := [node for node in scope.in_file_order() if not is_folded(node, facts)]):
            break
        node, other = choose.choices(boxed, k=2)
        name, tensor = unique_name(node), node.outputs[0]
        edits = [
            ("rename-node", name, f"node{turn}"),
            ("rename-tensor", tensor, f"tensor{turn}"),
            ("bypass", name),
            ("insert", tensor, "Neg"),
            ("insert", tensor, "Transpose"),
            ("reconnect", name, "0", other.outputs[0]),
            ("add-output", tensor),
            ("remove-output", scope.entries("output")[0].name),
            ("rename-tensor", choose.choice(scope.entries("input") or [scope.entries("output")[0]]).name, f"end{turn}"),
            ("cut", "", tensor),
            ("freeze",),
            ("set-input", choose.choice(scope.entries("input") or [scope.entries("output")[0]]).name, "b, ?, ?, ?"),
        ]
        if edit := choose.choice([*edits, None]):
            with suppress(UserError):
                session.edit_by_hand(HAND_EDITS[edit[0]](*edit[1:]))
        else:
            session.undo()
        drawing.near_the_edits()
        drawing.doubt()
        assert_drawn_right(scope, facts, picture=drawing.picture)
        assert_worded_alike(drawing.picture, fresh := Picture(outline_scope(scope, facts)))
        assert_worded_alike(fresh, drawing.picture)


@pytest.mark.parametrize(
    "edit", [("add-output", "relu20"), ("rename-tensor", "x", "new"), ("cut", "relu35"), ("cut", "", "relu2")]
)
def test_a_new_input_or_output_leaves_the_rest_of_the_picture_alone(edit):
    net = Net()
    x = net.input("x", [2])
    for index in range(40):
        x = net.op("Relu", f"relu{index}", x)
    session = Session(Model(net.model(x)), verify=False)
    scope = session.model.main
    session.followers.append((drawing := Drawing(scope, session.facts, View())).follow)
    before = drawing.picture
    session.edit_by_hand(HAND_EDITS[edit[0]](*edit[1:]))
    drawing.doubt()
    assert text_of(drawing.picture) == text_of(Picture(outline_scope(scope, session.facts)))
    assert len({*map(id, before.cuttings)} & {*map(id, drawing.picture.cuttings)}) > 30


def test_a_quantizer_pairs_up_again_when_only_it_has_changed():
    net = Net()
    x, scale = net.op("Relu", "a", net.input("x", [2])), net.constant("scale", np.array(0.5, np.float32))
    zeros = [net.constant(name, np.array(0, np.int8)) for name in ("zero", "same zero")]
    x = net.op("DequantizeLinear", "dq", net.op("QuantizeLinear", "q", x, scale, zeros[0]), scale, zeros[1])
    session = Session(Model(net.model(net.op("Neg", "y", net.op("Relu", "b", x)))), verify=False)
    scope = session.model.main
    session.edit_by_hand(HAND_EDITS["cut"]("", "zero"))
    session.followers.append((drawing := Drawing(scope, session.facts, View())).follow)
    session.undo()
    drawing.doubt()
    assert drawing.picture.box(scope.producers["q"]).keys == (scope.producers["q"], scope.producers["dq"])


@pytest.mark.parametrize("renamed", ["b", "branch3", "join"])
def test_a_fan_stays_folded_when_a_node_at_it_is_renamed(renamed):
    net = Net()
    x = net.op("Relu", "b", net.op("Relu", "a", net.input("x", [2])))
    branches = [net.op("Tanh", f"branch{index}", x) for index in range(12)]
    session = Session(Model(net.model(net.op("Neg", "y", net.op("Sum", "join", *branches)))), verify=False)
    scope = session.model.main
    session.followers.append((drawing := Drawing(scope, session.facts, View())).follow)
    session.edit_by_hand(HAND_EDITS["rename-node"](renamed, "new"))
    drawing.doubt()
    assert len(drawing.picture.box(scope.producers["branch0"]).keys) == 12


def test_a_step_leaves_the_other_segments_as_they_were():
    session = Session(load(TOUR), verify=False)
    session.followers.append((drawing := Drawing(session.model.main, session.facts, View())).follow)
    before = drawing.picture.cuttings
    session.apply(session.match_at(split_grouped, "down/depthwise"))
    kept = {*map(id, before)} & {*map(id, drawing.picture.cuttings)}
    assert len(before) - 3 <= len(kept) < len(before)


@pytest.mark.parametrize(
    "path", [TOUR, SHUFFLENET, MODELS / "torchjit_pad_same_dynhw.onnx"], ids=lambda path: path.stem
)
def test_an_excerpt_says_what_the_top_of_the_whole_picture_does(path):
    def said(model):
        boxes = outline_scope(model.main, Facts(model))
        return {box.outputs: (box.look, box.inputs, box.label.split()[:1]) for box in boxes if box.outputs}

    whole = load(path)
    top = said(excerpt(whole.proto, path.parent, 24))
    assert len(top) > 2
    assert top.items() <= said(whole).items()


def test_an_unsorted_file_has_no_excerpt():
    proto = load(SHUFFLENET).proto
    proto.graph.node.reverse()
    assert excerpt(proto, SHUFFLENET.parent, 24) is None


def test_a_stub_leads_to_its_far_end():
    net = Net()
    x = first = net.op("Relu", "first", net.input("x", [2]))
    for index in range(100):
        x = net.op("Neg", f"neg{index}", x)
    model = Model(net.model(net.op("Sub", "last", x, first)))
    picture, nodes = assert_drawn_right(model.main, Facts(model)), model.main.producers
    assert moves.through_stubs(picture, nodes["last"]) == [nodes["first"]]
    assert moves.through_stubs(picture, nodes["first"]) == [nodes["last"]]
    assert moves.along_wire(picture, nodes["first"], down=True) is nodes["neg0"]


def test_like_branches_fold_and_open():
    session = Session(load(TOUR), verify=False)
    step = session.apply(session.match_at(split_grouped, "down/depthwise"))
    convs = [node for node in step.changes[0].edit.new_nodes if node.op == "Conv"]
    folded = assert_drawn_right(session.model.main, session.facts)
    assert folded.box(convs[5]).look.title == "⊞ 16 × Conv 3×3 s2"
    opened = assert_drawn_right(session.model.main, session.facts, View(opened=frozenset(convs[:1])))
    assert len({opened.find(conv) for conv in convs}) == 16


def test_quantizer_pairs_and_shape_arithmetic_are_folded():
    for name, sign in (("ortquant_qdq_atrous", "⊞ Q/DQ int8"), ("torchjit_pad_same_dynhw", "pads ⊞ from sizes")):
        model = load(MODELS / f"{name}.onnx")
        text = "\n".join(text_of(Picture(outline_scope(model.main, Facts(model)))))
        assert sign in text
        assert "Gather" not in text


def test_the_lowest_detail_is_one_line_a_node():
    model = load(TOUR)
    picture = Picture(outline_scope(model.main, Facts(model), View(Detail.LINES)))
    assert {picture.find(key).height for key in picture.keys_between(0, picture.height) if isinstance(key, Node)} == {1}


def seen(picture, columns):
    lines = [Strip(picture.line(y, {}, in_view=columns)) for y in range(picture.height)]
    assert {line.cell_length for line in lines} == {len(columns)}
    return [line.text for line in lines]


def test_a_shape_that_does_not_fit_beside_its_wire_lies_across_it():
    net = Net()
    model = Model(net.model(net.op("Relu", "relu", net.input("x", [1, 16, 112, 112]))))
    picture = Picture(outline_scope(model.main, Facts(model)))
    assert any("│ 1×16×112×112" in line for line in seen(picture, range(picture.width)))
    assert "1×16×112×112" in [line.strip() for line in seen(picture, range(picture.width - 1))]


@pytest.mark.parametrize("seed", range(20))
def test_no_number_is_cut_without_a_sign_and_no_frame_moves(seed):
    net, draw = Net(), random.Random(seed).randrange
    x = net.input("输入", [1, 128, 112, 112])
    model = Model(net.model(net.op("Add", "sum", *(net.conv(f"卷积{n}", x, 128, 256) for n in (10, 20)))))
    picture = Picture(outline_scope(model.main, Facts(model)))
    columns = range(start := draw(picture.width - 4), draw(start + 4, picture.width + 1))
    numbers = set(re.findall(r"\d+", " ".join(text_of(picture))))
    for y, line in enumerate(seen(picture, columns)):
        assert set(re.findall(r"(?<![…\d])\d+(?![…\d])", line)) <= numbers
        plain = Strip(picture.line(y, {})).crop_extend(columns.start, columns.stop, None).text
        assert re.search("[╭╮╰╯]", line) is None or line == plain

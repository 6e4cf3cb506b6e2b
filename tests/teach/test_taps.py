"""The taps must be what the model does: the traced sums are held against impulse responses in onnxruntime."""

import itertools
import random

import numpy as np
import onnx.inliner
import pytest
from oracle import runner
from shelf import EVERY_FILE, MODELS, printed

from graphedit.draw.taps import TapsPicture
from graphedit.graph.analysis.facts import Facts
from graphedit.graph.errors import Undecided, UserError
from graphedit.graph.io.files import load
from graphedit.graph.ir.assemble import assemble
from graphedit.graph.ir.model import Model
from graphedit.passes.core.flatten_atrous.rule import flatten_atrous
from graphedit.passes.kit.rule import Purpose
from graphedit.samples.more_rewrites import BUILDERS
from graphedit.samples.net import Net
from graphedit.session.session import Session
from graphedit.teach.lesson import Stage, first_match
from graphedit.teach.scenes import CHOICES, SCENES
from graphedit.teach.taps import Taps
from graphedit.teach.tracer import Kind, Tracer


def random_session(scene, seed, with_match):
    choose = random.Random(seed)
    while True:
        knobs = {name: choose.choice(CHOICES[name][:6]) for name in SCENES[scene].defaults if choose.random() < 0.5}
        stage = Stage(scene, knobs | ({"between": "Add"} if scene == "infer-layout" else {}))
        try:
            session = Session(stage.model(), stage.rules(), verify=False)
        except UserError:
            continue
        if not with_match or ((match := first_match(session)) and not match.failed):
            return session


def assert_taps_are_impulse_responses(model, choose):
    tracer, engine = Tracer(Facts(model)), runner(assemble(model))
    shape = tracer.shape("x")
    silence = engine({"x": np.zeros(shape, np.float32)})[0]
    impulses = np.eye(np.prod(shape), dtype=np.float32).reshape(-1, *shape)
    responses = np.stack([engine({"x": impulse})[0] - silence for impulse in impulses])
    cells = list(np.ndindex(silence.shape))
    for index in [cells[0], cells[-1], *choose.choices(cells, k=6)]:
        weights, constant = np.zeros(shape), 0.0
        for term in tracer.terms("y", index):
            if term.cell is not None:
                weights[term.cell] += term.weight
            else:
                constant += term.weight * (1 if term.kind == Kind.BIAS else term.fill)
        np.testing.assert_allclose(weights.ravel(), responses[(slice(None), *index)], atol=1e-5)
        assert constant == pytest.approx(silence[index], abs=1e-5)


@pytest.mark.parametrize(("scene", "seed"), itertools.product(SCENES, range(4)))
def test_taps_agree_with_impulse_responses(scene, seed):
    assert_taps_are_impulse_responses(random_session(scene, seed, with_match=False).model, random.Random(seed))


@pytest.mark.parametrize(("scene", "seed"), itertools.product(SCENES, range(4, 8)))
def test_a_rewrite_keeps_the_taps(scene, seed):
    session = random_session(scene, seed, with_match=True)
    assert_taps_are_impulse_responses(session.model, random.Random(seed))
    match = first_match(session)
    taps = Taps.of(session.facts, session.shown, match.site.nodes, match.edit())
    rows, columns = taps.output.grid
    for position in ((0, 0), (rows // 2, columns // 2), (rows - 1, columns - 1)):
        before, after = (
            {(t.cell, round(t.weight, 4)) for t in side.terms(taps.output.index(0, *position)) if t.cell}
            for side in taps.sides
        )
        assert before == after
    session.apply(match)
    inlined = Model(onnx.inliner.inline_local_functions(assemble(session.model)))
    assert_taps_are_impulse_responses(inlined, random.Random(seed))


def drawn(scene, **knobs):
    stage = Stage(scene, knobs)
    session = Session(stage.model(), stage.rules(), verify=False)
    match = first_match(session)
    return printed(TapsPicture(Taps.of(session.facts, session.shown, match.site.nodes, match.edit()), 0, (0, 0)), 60)


def test_padding_is_marked_by_kind_and_holes_show():
    rows = [line[:15].split() for line in drawn("fuse-pad", conv_pad=1, dilation=2).splitlines()[2:7]]
    assert rows == [
        ["◆1", "·", "◆2", "·", "◆3"],
        ["·"] * 5,
        ["◆4", "·", "■5", "·", "■6"],
        ["·"] * 5,
        ["◆7", "·", "■8", "·", "■9"],
    ]
    assert "●1" in drawn("fuse-pad")
    assert "▲1" in drawn("fuse-pad", mode="reflect")


def test_phases_and_groups_show():
    assert "c  d  c  d" in drawn("flatten-atrous")
    assert "· · ■ ■   · · ■ ■" in drawn("split-grouped")


@pytest.mark.parametrize("path", [p for p in EVERY_FILE[:-1] if p.stem not in BUILDERS], ids=lambda path: path.stem)
def test_every_core_match_has_taps_or_says_why_not(path):
    session = Session(load(path), verify=False)
    found = [match for rule in session.rules if rule.purpose == Purpose.CORE for match in session.matches(rule)[:2]]
    assert found
    for match in found:
        try:
            taps = Taps.of(session.facts, session.shown, match.site.nodes, match.edit() if match.is_sound else None)
        except Undecided as reason:
            assert match.rule.name == "infer-layout", reason
        else:
            assert "y[0," in printed(TapsPicture(taps, 0, (0, 0)))


def test_channels_last_data_is_drawn_along_its_length():
    session = Session(load(MODELS / "tf2onnx_atrous_wavenet_causal.onnx"), verify=False)
    match = session.matches(flatten_atrous)[0]
    for edit in (match.edit(), None):
        taps = Taps.of(session.facts, session.shown, match.site.nodes, edit)
        assert (taps.input.grid, taps.output.grid) == ((1, 23), (1, 21))


def test_an_op_behind_the_conv_that_is_no_sum_is_named():
    net = Net()
    x = net.conv("conv", net.to_batch("in", net.input("x", [1, 2, 8, 8]), 2, [8, 8], [2, 2]), 2, 3)
    x = net.op("Mul", "swish", x, net.op("Sigmoid", "gate", x))
    session = Session(Model(net.model(net.to_space("out", x, 3, [2, 2], [2, 2]))), [flatten_atrous], verify=False)
    match = first_match(session)
    taps = Taps.of(session.facts, session.shown, match.site.nodes, match.edit())
    assert printed(TapsPicture(taps, 0, (0, 0))) == "There are no taps to show: its Mul is not a sum of cells\n"


def test_a_fused_activation_is_named_as_not_shown():
    net = Net()
    x, weight = net.input("x", [1, 1, 4, 4]), net.weight("w", 1, 1, 1, 1)
    model = Model(net.model(net.op("com.microsoft:FusedConv", "conv", x, weight, activation="Relu")))
    taps = Taps.of(Facts(model), Facts(model), model.main.sorted_nodes(), None)
    assert "(not shown: Relu)" in printed(TapsPicture(taps, 0, (0, 0)))


@pytest.mark.parametrize("mode", ["wrap", "reflect", "edge"])
def test_a_pad_crops_before_it_copies(mode):
    net = Net(opset=19)
    padded = net.pad("pad", net.input("x", [1, 1, 5, 5]), [(1, -2), (-1, 2)], mode=mode)
    assert_taps_are_impulse_responses(Model(net.model(net.conv("y", padded, 1, 1))), random.Random(0))

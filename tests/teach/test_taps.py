"""The taps must be what the model does: the traced sums are held against impulse responses in onnxruntime."""

import itertools
import random

import numpy as np
import onnx.inliner
import pytest
from oracle import runner
from shelf import EVERY_FILE, MODELS, printed

from graphedit.draw.figure import Still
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
from graphedit.teach.by_hand import small_input
from graphedit.teach.figures.taps import taps_figure
from graphedit.teach.knobs import CHOICES
from graphedit.teach.lesson import Stage, first_match
from graphedit.teach.scenes import SCENES
from graphedit.teach.taps import Taps
from graphedit.teach.tracer import Kind, Tracer

LINEAR = list(SCENES)[:7]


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


@pytest.mark.parametrize(("scene", "seed"), itertools.product(LINEAR, range(4)))
def test_taps_agree_with_impulse_responses(scene, seed):
    assert_taps_are_impulse_responses(random_session(scene, seed, with_match=False).model, random.Random(seed))


@pytest.mark.parametrize(("scene", "seed"), itertools.product(LINEAR, range(4, 8)))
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


def taps_of(session):
    match = first_match(session)
    nodes = match.site.nodes if match else session.model.main.sorted_nodes()
    return Taps.of(session.facts, session.shown, nodes, match.edit() if match and match.is_sound else None)


def drawn(scene, **knobs):
    stage = Stage(scene, knobs)
    return printed(Still(taps_figure(taps_of(Session(stage.model(), stage.rules(), verify=False)), extent=(8, 8))), 100)


def assert_values_are_the_models(model):
    taps = Taps.of(Facts(model), Facts(model), model.main.sorted_nodes(), None)
    x = np.zeros(taps.input.shape, np.float32)
    for index in np.ndindex(x.shape):
        x[index] = small_input((0, *taps.input.position(index)))
    shown = [cell.value for cell in taps_figure(taps, extent=(99, 99)).named("y")]
    np.testing.assert_allclose(shown, runner(assemble(model))({"x": x})[0].ravel(), rtol=1e-5)


@pytest.mark.parametrize(("scene", "seed"), itertools.product(["transposed-conv", "flatten-atrous", "pool"], range(6)))
def test_the_values_shown_are_those_that_onnxruntime_computes(scene, seed):
    assert_values_are_the_models(random_session(scene, seed, with_match=False).model)


@pytest.mark.parametrize(
    ("op", "settings"),
    [
        ("MaxPool", {"kernel_shape": [2, 3], "dilations": [2, 1], "pads": [1, 0, 1, 2]}),
        ("MaxPool", {"kernel_shape": [3, 3], "strides": [2, 2], "auto_pad": "SAME_UPPER"}),
        ("AveragePool", {"kernel_shape": [3, 3], "pads": [1, 2, 0, 1], "count_include_pad": 1}),
        ("AveragePool", {"kernel_shape": [3, 3], "strides": [2, 2], "ceil_mode": 1}),
        ("GlobalAveragePool", {}),
        ("GlobalMaxPool", {}),
    ],
)
def test_taps_work_through_a_pool_behind_a_conv(op, settings):
    net = Net()
    x = net.op("Conv", "conv", net.input("x", [1, 1, 8, 8]), net.weight("w", 1, 1, 3, 3))
    model = Model(net.model(net.op(op, "y", x, **settings)))
    assert_values_are_the_models(model)


def test_padding_is_marked_by_kind_and_the_sum_is_written_out():
    assert "◇0 ○0  2  1  3  1  4 ○0 ◇0" in drawn("fuse-pad", conv_pad=1, axes=1)
    assert "y[0] = 1·1 + 2·2 + 1·3 = 8" in drawn("fuse-pad", mode="reflect", axes=1)
    assert "y[0,0] = max(2, 1, 1, 4) = 4" in drawn("pool")


def test_padding_that_no_window_reads_is_drawn_too():
    assert "◇0  2  1  3  1 ◇0" in drawn("conv", size=4, stride=2, conv_pad=1, axes=1)


def test_a_sum_over_one_channel_of_several_is_called_a_part():
    shown = drawn("split-grouped")
    assert "part of y[0,0,0]" in shown
    assert "not in the sum: 1 more input channel" in shown
    assert "· · ■ ■" in shown


@pytest.mark.parametrize("path", [p for p in EVERY_FILE[:-1] if p.stem not in BUILDERS], ids=lambda path: path.stem)
def test_every_core_match_has_taps_or_says_why_not(path):
    session = Session(load(path), verify=False)
    found = [match for rule in session.rules if rule.purpose == Purpose.CORE for match in session.matches(rule)[:2]]
    assert found
    for match in found:
        try:
            taps = Taps.of(session.facts, session.shown, match.site.nodes, match.edit() if match.is_sound else None)
            figure = taps_figure(taps, extent=(2, 2))
        except Undecided as reason:
            assert match.rule.name == "infer-layout", reason
        else:
            assert "y[0," in printed(Still(figure))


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
    with pytest.raises(Undecided, match="its Mul is not a sum of cells"):
        taps_figure(taps)


def test_a_fused_activation_is_named_as_not_shown():
    net = Net()
    x, weight = net.input("x", [1, 1, 4, 4]), net.weight("w", 1, 1, 1, 1)
    model = Model(net.model(net.op("com.microsoft:FusedConv", "conv", x, weight, activation="Relu")))
    taps = Taps.of(Facts(model), Facts(model), model.main.sorted_nodes(), None)
    assert taps_figure(taps).remark == "not in the sum: Relu"


@pytest.mark.parametrize("mode", ["wrap", "reflect", "edge"])
def test_a_pad_crops_before_it_copies(mode):
    net = Net(opset=19)
    padded = net.pad("pad", net.input("x", [1, 1, 5, 5]), [(1, -2), (-1, 2)], mode=mode)
    assert_taps_are_impulse_responses(Model(net.model(net.conv("y", padded, 1, 1))), random.Random(0))

import numpy as np
import onnx
import pytest
from shelf import MODELS, bytes_of, printed

from graphedit.draw.counterexample import counterexample
from graphedit.graph.files import load
from graphedit.graph.model import Model
from graphedit.passes.flatten_atrous import flatten_atrous
from graphedit.samples.net import Net
from graphedit.session.check.trial import Witness
from graphedit.session.session import Session
from graphedit.teach.counterexample import force
from graphedit.teach.lesson import Stage, first_match
from graphedit.teach.mistakes import MISTAKES


def staged(scene, passes="", **knobs):
    stage = Stage(scene, knobs, passes=passes)
    return stage.model(), stage.rules()


def ranged_inside_a_pair():
    net = Net()
    x = net.to_batch("in", net.pad("pad", net.input("x", [1, 1, 6, 6]), [(2, 2), (2, 2)]), 1, [10, 10], [2, 2])
    net.op("DynamicQuantizeLinear", "range", net.conv("conv", x, 1, 1), outputs=["q", "scale", "zero"])
    x = net.op("Cast", "float", "q", to=onnx.TensorProto.FLOAT)
    return Model(net.model(net.crop("crop", net.to_space("out", x, 1, [3, 3], [2, 2]), [(0, 4), (0, 4)]))), [
        flatten_atrous
    ]


FORCEABLE = {
    "the Pad adds a constant": lambda: staged("fuse-pad", "fuse-pad", mode="reflect"),
    "the fill is the conv's zero": lambda: staged("fuse-pad", fill=0.5),
    "no amount is negative": lambda: staged("fuse-pad", pad_begin=-1, conv_pad=1),
    "the conv has no pads of its own": lambda: staged("fuse-pad", "fuse-pad-mode", mode="edge", conv_pad=1),
    "the batch holds phases": lambda: staged("flatten-atrous", cut="tiles"),
    "the stride is 1": lambda: staged("flatten-atrous", stride=2),
    "the fill is the conv's zero ": lambda: staged("flatten-atrous", fill=1),
    "no later conv reads cells that are cropped": lambda: (
        load(MODELS / "tf2onnx_atrous_trap_stack_ragged.onnx"),
        [flatten_atrous],
    ),
    "no range is taken over": ranged_inside_a_pair,
}


@pytest.mark.parametrize("claim", FORCEABLE)
def test_each_forceable_condition_has_a_counterexample(claim, worker):
    session = Session(*FORCEABLE[claim](), worker=worker)
    before = bytes_of(session)
    forced = force(match := first_match(session), worker)
    assert [condition.claim.startswith(claim.strip()) for condition in forced.broken] == [True]
    assert isinstance(witness := forced.result, Witness)
    assert witness.before.shape != witness.after.shape or not np.allclose(witness.before, witness.after, atol=1e-3)
    text = printed(counterexample(match, forced))
    assert "*" in text.partition("the rewrite gives")[2].partition("* differs")[0]
    assert claim.strip() in text
    assert bytes_of(session) == before


def test_a_pad_mode_near_miss_that_would_not_differ_cannot_be_forced(worker):
    match = first_match(Session(*staged("fuse-pad", "fuse-pad-mode", mode="edge", pad_begin=-1), worker=worker))
    assert (match.reason, force(match, worker).edit) == ("the least amount is -1", None)


@pytest.mark.parametrize(
    ("mistake", "scene", "harmless", "harmful"),
    [
        ("assume-same", "flatten-atrous", {}, {"pad_begin": 4, "pad_end": 0}),
        ("read-output-0", "split-grouped", None, {"source": "split"}),
        ("copy-output-padding", "infer-layout", {"extra_h": 1, "extra_w": 1}, {"extra_w": 1}),
        ("ignore-stride", "depthwise-to-mul", {}, {"size": 3, "stride": 2, "conv_pad": 1}),
    ],
)
def test_a_compilers_bug_shows_only_where_its_assumption_fails(mistake, scene, harmless, harmful, worker):
    def result(knobs):
        return force(
            first_match(Session(Stage(scene, knobs).model(), [MISTAKES[mistake]], worker=worker)), worker
        ).result

    assert isinstance(result(harmful), Witness)
    assert harmless is None or result(harmless).passed


def test_the_mistake_about_height_and_width_has_no_match_in_one_dimension():
    net = Net()
    x = net.op("Transpose", "last", net.deconv("up", net.input("x", [1, 2, 4]), 2, 3, [3]), perm=[0, 2, 1])
    model = Model(net.model(net.op("Transpose", "first", net.op("Relu", "relu", x), perm=[0, 2, 1])))
    assert first_match(Session(model, [MISTAKES["copy-output-padding"]], verify=False)) is None

import numpy as np
import onnx
import pytest
from shelf import MODELS, bytes_of, printed

from graphedit.draw.counterexample import counterexample
from graphedit.graph.io.files import load
from graphedit.graph.ir.model import Model
from graphedit.passes.catalogue import flatten_atrous, fuse_pad
from graphedit.samples.net import Net
from graphedit.session.check.trial import Witness
from graphedit.session.session import Session
from graphedit.teach.counterexample import Counterexample, Smallest, force, force_here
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


FORCEABLE = [
    ("the Pad adds a constant", lambda: staged("fuse-pad", "fuse-pad", mode="reflect")),
    ("the fill is the conv's zero", lambda: staged("fuse-pad", fill=0.5)),
    ("no amount is negative", lambda: staged("fuse-pad", pad_begin=-1, conv_pad=1)),
    ("the conv has no pads of its own", lambda: staged("fuse-pad", "fuse-pad-mode", mode="edge", conv_pad=1)),
    ("the batch holds phases", lambda: staged("flatten-atrous", cut="tiles")),
    ("the stride is 1", lambda: staged("flatten-atrous", stride=2)),
    ("the fill is the conv's zero", lambda: staged("flatten-atrous", fill=1)),
    (
        "no later conv reads cells that are cropped",
        lambda: (load(MODELS / "tf2onnx_atrous_trap_stack_ragged.onnx"), [flatten_atrous]),
    ),
    ("no range is taken over padded or cropped cells", ranged_inside_a_pair),
]


@pytest.mark.parametrize(("claim", "setup"), FORCEABLE, ids=[claim for claim, _ in FORCEABLE])
def test_a_forced_condition_gives_a_counterexample(claim, setup, worker):
    session = Session(*setup(), worker=worker)
    before = bytes_of(session)
    forced = force_here(match := first_match(session), worker)
    assert [condition.claim for condition in forced.broken] == [claim]
    assert isinstance(witness := forced.result, Witness)
    assert witness.before.shape != witness.after.shape or not np.allclose(witness.before, witness.after, atol=1e-3)
    text = printed(counterexample(match, forced))
    assert "*" in text.partition("the rewrite gives")[2].partition("* differs")[0]
    assert claim in text
    assert bytes_of(session) == before


@pytest.mark.parametrize(("claim", "setup"), FORCEABLE, ids=[claim for claim, _ in FORCEABLE])
def test_a_condition_of_a_law_gives_its_smallest_counterexample(claim, setup, worker):
    forced = force(match := first_match(Session(*setup(), worker=worker)), worker)
    assert isinstance(forced.result, Smallest) == (match.failed[0].source is not None)
    if isinstance(forced.result, Smallest):
        example = forced.result.example
        assert not match.failed[0].source.holds.evaluate(example.values)
        assert example.before.size <= 4 and not np.array_equal(example.before, example.after)
        assert "both sides were run in onnxruntime" in (text := printed(counterexample(match, forced)))
        assert claim in text


def test_a_pad_mode_near_miss_that_would_not_differ_cannot_be_forced(worker):
    match = first_match(Session(*staged("fuse-pad", "fuse-pad-mode", mode="edge", pad_begin=-1), worker=worker))
    assert (match.reason, force(match, worker).edit) == ("the least amount is -1", None)


def test_a_counterexample_has_the_size_that_the_pads_were_worked_out_for(worker):
    """SAME pads an even number of cells by 0+1, and an odd number by 1+1."""
    net = Net()
    x = net.pad("pad", net.input("x", [1, 1, 8, 8]), [(2, 2), (2, 2)], fill=1)
    model = Model(net.model(net.conv("conv", x, 1, 1, strides=[2, 2], auto_pad="SAME_UPPER")))
    witness = force_here(first_match(Session(model, [fuse_pad], worker=worker)), worker).result
    assert witness.input.shape == (1, 1, 8, 8)
    assert witness.differs.any() and not witness.differs[0, 0, 1:4, 1:4].any()


SCENE_OF = {
    "assume-same": "flatten-atrous",
    "read-output-0": "split-grouped",
    "copy-output-padding": "infer-layout",
    "ignore-stride": "depthwise-to-mul",
}


def mistaken(mistake, knobs):
    return first_match(Session(Stage(SCENE_OF[mistake], knobs).model(), [MISTAKES[mistake]], verify=False))


@pytest.mark.parametrize(
    ("mistake", "knobs", "reason"),
    [
        ("assume-same", {}, ""),
        ("assume-same", {"conv_pad": 1, "pad_begin": 0, "pad_end": 0}, ""),
        ("assume-same", {"pad_begin": 4, "pad_end": 0}, "it is 4+0, and SAME is 2+2"),
        ("assume-same", {"conv_pad": 2, "pad_begin": 0, "pad_end": 0}, "it is 4+4, and SAME is 2+2"),
        ("assume-same", {"dilation": 2}, "the dilation is 2"),
        ("read-output-0", {"source": "split"}, "it reads output 1"),
        ("copy-output-padding", {"extra_h": 1, "extra_w": 1}, ""),
        ("copy-output-padding", {"extra_w": 1}, "they have 0 and 1"),
        ("ignore-stride", {}, ""),
        ("ignore-stride", {"size": 3, "stride": 2, "conv_pad": 1}, "the stride is 2"),
        ("ignore-stride", {"size": 7, "stride": 2, "conv_pad": 3, "multiplier": 2}, "the stride is 2"),
    ],
)
def test_a_faulty_rule_goes_wrong_exactly_where_its_assumption_fails(mistake, knobs, reason, worker):
    result = force(match := mistaken(mistake, knobs), worker).result
    assert match.reason == reason
    assert isinstance(result, Witness) if reason else result.passed


@pytest.mark.parametrize("knobs", [{"conv_pad": 1}, {"kernel": 3, "conv_pad": 1}, {"inputs": 2}])
def test_the_shortcut_tempts_only_where_one_tap_keeps_the_size(knobs):
    assert mistaken("ignore-stride", knobs) is None


def test_the_mistake_about_same_does_not_drop_what_else_is_in_the_pair():
    assert first_match(Session(ranged_inside_a_pair()[0], [MISTAKES["assume-same"]], verify=False)) is None


def test_the_mistake_about_height_and_width_has_no_match_in_one_dimension():
    net = Net()
    x = net.op("Transpose", "last", net.deconv("up", net.input("x", [1, 2, 4]), 2, 3, [3]), perm=[0, 2, 1])
    model = Model(net.model(net.op("Transpose", "first", net.op("Relu", "relu", x), perm=[0, 2, 1])))
    assert first_match(Session(model, [MISTAKES["copy-output-padding"]], verify=False)) is None


def test_where_only_the_size_is_wrong_the_extra_row_is_in_view():
    model, rules = staged("fuse-pad", fill=0.5)
    match = first_match(Session(model, rules, verify=False))
    cells = np.ones((1, 1, 12, 3))
    witness = Witness(cells, cells[:, :, :11], 7 * cells - 6 * (np.arange(12) < 11)[:, None], None)
    assert "7* 7* 7*" in printed(counterexample(match, Counterexample(match.edit(), match.failed, witness)))

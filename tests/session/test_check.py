"""Wrong rules must be caught, and a tick must be earned."""

import sys

import numpy as np
import onnx
import pytest
from shelf import MODELS, SHUFFLENET, TOUR, bytes_of

from graphedit.graph.io.files import load
from graphedit.graph.ir.model import Model
from graphedit.graph.manual_edits.nodes import RenameNode
from graphedit.graph.views.stored import Stored
from graphedit.passes import rewrite
from graphedit.passes.core.fuse_pad import fuse_pad
from graphedit.passes.core.split_grouped import split_grouped
from graphedit.passes.tidy.fold_constants import fold_constants
from graphedit.samples.net import Net
from graphedit.session.check import repeats
from graphedit.session.check.judge import judge
from graphedit.session.check.trial import Noise, Tolerance, Trial
from graphedit.session.check.verdict import Outcome
from graphedit.session.check.worker import Worker
from graphedit.session.rejected import Rejected
from graphedit.session.session import Session


def changing(op, **settings):
    @rewrite("wrong", roots={op})
    def wrong(site):
        site.involve(site.root)
        return lambda draft: draft.replace(site.root.outputs[0], draft.copy(site.root, {}, **settings)[0])

    return wrong


def verdict(model, rule, worker, **options):
    session = Session(
        Model(model) if isinstance(model, onnx.ModelProto) else load(model), [rule], worker=worker, **options
    )
    return session.preview(next(match for match in session.matches(rule) if not match.failed)).check.result()


def one_conv(shape=(1, 2, 6, 6), **settings):
    net = Net()
    return net.model(net.conv("conv", net.input("x", shape), 2, 2, **settings))


@pytest.mark.parametrize(
    ("settings", "detail"),
    [
        ({"pads": [2, 2, 0, 0]}, "is off by"),
        ({"pads": [0] * 4}, "became float32 1×2×4×4"),
        ({"group": 2}, "but not the result"),
    ],
)
def test_a_wrong_rewrite_differs(settings, detail, worker):
    found = verdict(one_conv(pads=[1] * 4), changing("Conv", **settings), worker)
    assert (found.outcome, detail in found.detail) == (Outcome.DIFFERS, True)


def test_a_rewrite_that_is_right_at_one_size_only_differs(worker):
    model = one_conv(["n", 2, "h", "w"], strides=[2, 2], auto_pad="SAME_UPPER")
    for pads in ([1, 1, 1, 1], [0, 0, 1, 1], [1, 0, 1, 1], [0, 1, 1, 1]):
        assert verdict(model, changing("Conv", auto_pad=None, pads=pads), worker).outcome == Outcome.DIFFERS


def test_swapping_two_groups_of_uniform_weights_is_caught(worker, monkeypatch):
    assert verdict(SHUFFLENET, split_grouped, worker).passed
    right = Stored.rows

    def swapped(self, draft, name, rows):
        size = rows.stop - rows.start
        start = {0: size, size: 0}.get(rows.start, rows.start)
        return right(self, draft, name, slice(start, start + size))

    monkeypatch.setattr(Stored, "rows", swapped)
    found = verdict(SHUFFLENET, split_grouped, worker)
    assert (found.outcome, "random weights" in found.detail) == (Outcome.DIFFERS, True)


def test_a_wrong_rewrite_of_a_function_is_caught(worker):
    found = verdict(MODELS / "torchjit_local_functions.onnx", changing("Conv", dilations=[2, 2], pads=[1] * 4), worker)
    assert found.outcome == Outcome.DIFFERS


def test_a_step_that_differs_is_taken_back_with_those_after_it(tmp_path, worker):
    wrong = changing("Softmax", axis=2)
    session = Session(load(TOUR), [fuse_pad, wrong], worker=worker)
    session.apply(session.matches(fuse_pad)[0])
    good = bytes_of(session)
    with pytest.raises(Rejected, match="wrong at classes differs"):
        session.apply(session.matches(wrong)[0])
        session.apply(session.matches(fuse_pad)[0])
        session.save(tmp_path / "out.onnx")
    assert (bytes_of(session), len(session.history.steps)) == (good, 1)
    assert not (tmp_path / "out.onnx").exists()


def test_what_no_engine_runs_is_not_checked(worker):
    net = Net()
    model = net.model(net.op("vendor:Mystery", "mystery", net.input("x", [2])))
    found = verdict(model, changing("vendor:Mystery"), worker)
    assert (found.outcome, "Mystery" in found.detail) == (Outcome.UNCHECKED, True)


def test_outputs_that_never_vary_earn_no_tick(worker):
    net = Net()
    model = net.model(net.op("Clip", "clip", net.input("x", [4]), min=np.float32(1), max=np.float32(1)))
    assert verdict(model, changing("Clip"), worker).outcome == Outcome.UNCHECKED


def test_a_constant_that_is_cast_like_the_data_is_meant_not_to_vary(worker):
    net = Net(opset=17)
    x = net.input("x", [1, 4])
    half = net.op("CastLike", "like", net.constant("half", np.float32(0.5)), x)
    assert verdict(net.model(net.op("Mul", "y", x, half)), fold_constants, worker).outcome == Outcome.IDENTICAL


def test_a_huge_input_is_not_run(worker):
    found = verdict(one_conv((1, 2, 1 << 20, 1 << 20)), changing("Conv"), worker)
    assert (found.outcome, "cells" in found.detail) == (Outcome.UNCHECKED, True)


def test_a_dead_or_hung_worker_gives_not_checked_and_the_next_check_works():
    worker, same = Worker(patience=0.001), changing("Conv")
    assert "ran for more than" in verdict(one_conv(), same, worker).detail
    worker._child._patience = 120
    assert verdict(one_conv(), same, worker).passed
    worker._child._process.kill()
    assert str(verdict(one_conv(), same, worker)) == "not checked: the engine crashed"
    assert verdict(one_conv(), same, worker).passed
    process = worker._child._process
    worker.close()
    assert process.poll() is not None


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps the memory")
def test_a_run_past_the_memory_cap_is_not_checked(worker):
    def trial(side):
        text = f"""<ir_version: 10, opset_import: ["" : 18]> g (float[2] x) => (float[n,m,2] y)
            <int64[3] s = {{{side}, {side}, 2}}> {{ y = Expand(x, s) }}"""
        return onnx.parser.parse_model(text).SerializeToString()

    def outcome(side):
        return worker.submit([Trial(trial(2), trial(side), ["y"], [{"x": Noise(1, (2,))}], Tolerance(1))]).result()

    assert str(outcome(30_000)) == "not checked: running it takes more memory than a check may use"
    assert outcome(2).passed


def test_a_check_that_needs_no_run_does_not_hide_one_that_is_still_running():
    class Slow:
        def submit(self, trials, answer):
            return answer

    session = Session(load(TOUR), worker=Slow())
    slow = session.apply(session.matches(fuse_pad)[0]).changes[0].check
    session.edit_by_hand(RenameNode("head/conv", "last"))
    assert session.running_checks == [slow]


@pytest.mark.parametrize(("length", "outcome"), [(1, Outcome.IDENTICAL), (2, Outcome.DIFFERS)])
def test_sequences_of_other_lengths_differ(length, outcome, worker):
    def model(length):
        text = f"""<ir_version: 10, opset_import: ["" : 18]> g (float[2] x) => (seq(float[2]) y)
            {{ y = SequenceConstruct({", ".join("x" * length)}) }}"""
        return onnx.parser.parse_model(text).SerializeToString()

    trial = Trial(model(1), model(length), ["y"], [{"x": Noise(1, (2,))}], Tolerance(1))
    assert worker.submit([trial]).result().outcome == outcome


@pytest.mark.parametrize("dtype", [onnx.TensorProto.INT64, onnx.TensorProto.BOOL, onnx.TensorProto.INT32])
def test_one_integer_is_drawn_until_it_has_varied(dtype, worker):
    net = Net()
    same = net.op("Cast", "same", net.input("count", [], dtype), to=dtype)
    model = net.model(net.op("Cast", "number", same, to=onnx.TensorProto.FLOAT))
    assert verdict(model, fold_constants, worker).outcome == Outcome.IDENTICAL


@pytest.mark.parametrize("op", ["Div", "Expand"])
def test_no_random_weight_stands_in_for_the_result_of_an_op_that_does_nothing(op, worker):
    net, ones = Net(), onnx.numpy_helper.from_array(np.ones(1, "f"))
    shape = net.constant("shape", np.array([50, 50]))
    other = shape if op == "Expand" else net.constant("one", np.float32(1))
    same = net.op(op, "same", full := net.op("ConstantOfShape", "full", shape, value=ones), other)
    model = net.model(net.op("Sum", "y", net.input("x", [50, 50]), same, full))
    assert verdict(model, fold_constants, worker).outcome == Outcome.IDENTICAL


def test_no_huge_size_is_tried_because_the_small_ones_failed(worker):
    text = """<ir_version: 8, opset_import: ["": 17]> g (float[n] x) => (float[a,b] y)
        <int64[2] rows = {-1, 4096}> { y = Reshape(x, rows) }"""
    model = onnx.parser.parse_model(text).SerializeToString()

    def outcome(*lengths):
        feeds = [{"x": Noise(1, (length,))} for length in lengths]
        return worker.submit([Trial(model, model, ["y"], feeds, Tolerance(1))]).result().outcome

    assert (outcome(5, 4096), outcome(5, 1 << 22)) == (Outcome.IDENTICAL, Outcome.UNCHECKED)


def test_an_output_that_is_always_empty_does_not_cut_the_check_short(worker):
    def model(op):
        text = f"""<ir_version: 8, opset_import: ["": 17]> g (float[4] x) => (float[4] y, float[0] none)
            <int64[1] zero = {{0}}, float top = {{100}}> {{ y = {op}  none = Slice(x, zero, zero) }}"""
        return onnx.parser.parse_model(text).SerializeToString()

    feeds = [{"x": Noise(1, (4,))}]
    trial = Trial(model("Identity(x)"), model('Clip(x, "", top)'), ["y", "none"], feeds, Tolerance(1))
    assert worker.submit([trial]).result().outcome == Outcome.DIFFERS


def test_a_step_on_an_empty_tensor_is_checked(worker):
    text = """<ir_version: 8, opset_import: ["": 17]> g (float[4] x) => (int64[1] y)
        <int64[1] zero = {0}> { none = Slice(x, zero, zero)  y = Shape(none) }"""
    assert verdict(onnx.parser.parse_model(text), fold_constants, worker).outcome == Outcome.IDENTICAL


def alone(signature, body):
    return onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": 17]> g {signature} {{ {body} }}'
    ).SerializeToString()


@pytest.mark.parametrize(
    "body",
    [
        "y = Identity(x)",
        "s = Shape(x) z = ConstantOfShape(s) y = Max(z, x)",
        """c = Constant<value = float[1] {0}>()
        y = Scan(c) <num_scan_inputs = 1, body = b (float e) => (float o) { o = ReduceMax<keepdims = 0>(x) }>""",
    ],
)
def test_a_result_that_reads_cells_is_told_from_one_that_reads_sizes(body, worker):
    signature = "(float[n] x) => (float[n] y)"
    zeros, feeds = alone(signature, "s = Shape(x) y = ConstantOfShape(s)"), [{"x": Noise(1, (1,))}]
    trial = Trial(zeros, alone(signature, body), ["y"], feeds, Tolerance(1), must_vary=False)
    found = worker.submit([trial]).result()
    assert (found.outcome, "is off by" in found.detail) == (Outcome.DIFFERS, True)


@pytest.mark.parametrize("is_costly", [False, True])
@pytest.mark.parametrize(
    ("body", "outcome", "detail"),
    [
        ("y = Add(w, x)", Outcome.IDENTICAL, "the same outputs"),
        ("y = Sub(x, w)", Outcome.DIFFERS, "is off by"),
        ("y = Nonsense(x)", Outcome.DIFFERS, "but not the result"),
        ("v = Concat<axis = 0>(w, w) y = Add(x, v)", Outcome.DIFFERS, "but not the result"),
    ],
)
def test_models_that_run_side_by_side_get_the_same_verdict(body, outcome, detail, is_costly, worker):
    signature = "(float[n] x) => (float[n] y) <float[3] w = {1, 2, 3}>"
    feeds = [{"x": Noise(1, (size,))} for size in (2, 3)]  # neither takes the first
    models = alone(signature, "y = Add(x, w)"), alone(signature, body)
    found = worker.submit([Trial(*models, ["y"], feeds, Tolerance(1), is_costly=is_costly)]).result()
    assert (found.outcome, detail in found.detail) == (outcome, True)


@pytest.mark.parametrize(
    ("before", "after", "size", "outcome"),
    [
        ("y = Sub(b, a)", "n = Neg(a) y = Add(b, n)", 1, Outcome.IDENTICAL),
        ("y = Sub(a, b)", "n = Neg(a) y = Add(b, n)", 1, Outcome.DIFFERS),
        ("y = Sub(a, b)", "n = Abs(b) y = Add(a, n)", 1, Outcome.DIFFERS),
        ("y = Identity(a)", "y = ReduceMax(a)", 2, Outcome.DIFFERS),
        ("y = Identity(a)", "y = ReduceMax<keepdims = 0>(a)", 1, Outcome.DIFFERS),
        ("y = Identity(a)", "c = Constant<value = float {2}>() y = Mul(a, c)", 1, Outcome.DIFFERS),
    ],
)
def test_a_trial_that_has_passed_excuses_none_that_is_only_like_it(before, after, size, outcome, worker):
    def outcome_of(before, after, size):
        models = (alone("(float[n] a, float[n] b) => (y)", body) for body in (before, after))
        trial = Trial(*models, ["y"], [dict.fromkeys("ab", Noise(1, (size,)))], Tolerance(1))
        return worker.submit([trial]).result().outcome

    assert outcome_of("y = Sub(a, b)", "n = Neg(b) y = Add(a, n)", 1) == Outcome.IDENTICAL
    assert outcome_of("y = Identity(a)", "y = ReduceMax(a)", 1) == Outcome.IDENTICAL
    assert outcome_of("y = Identity(a)", "c = Constant<value = float {1}>() y = Mul(a, c)", 1) == Outcome.IDENTICAL
    assert outcome_of(before, after, size) == outcome


def test_a_trial_with_other_names_is_run_once(monkeypatch):
    run = []
    monkeypatch.setattr(repeats, "judge", lambda trial: run.append(trial) or judge(trial))
    monkeypatch.setattr(repeats, "_passed", {})
    for x, y, op in [("x", "y", "Identity"), ("a", "b", "Identity"), ("x", "y", "Abs"), ("a", "b", "Abs")]:
        models = (alone(f"(float[n] {x}) => ({y})", f"{y} = {each}({x})") for each in ("Identity", op))
        found = repeats.judge_once(Trial(*models, [y], [{x: Noise(1, (9,))}], Tolerance(1)))
        assert found.passed if op == "Identity" else found.detail.startswith(f"{y} is off")
    assert len(run) == 3


def test_a_slow_trial_is_run_once(monkeypatch):
    run = []
    monkeypatch.setattr(repeats, "judge", lambda trial: run.append(trial) or judge(trial))
    for name, value in {"_passed": {}, "_slow_sizes": set(), "SLOW": -1, "SMALL": 0}.items():
        monkeypatch.setattr(repeats, name, value)
    for op, passes in [("Abs", True), ("Abs", True), ("Neg", False)]:
        models = (alone("(float[n] x) => (y)", f"y = {each}(x)") for each in ("Abs", op))
        assert repeats.judge_once(Trial(*models, ["y"], [{"x": Noise(1, (9,))}], Tolerance(1))).passed == passes
    assert len(run) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps the memory")
@pytest.mark.parametrize(("op", "outcome"), [("Abs", Outcome.IDENTICAL), ("Neg", Outcome.DIFFERS)])
def test_a_large_model_that_runs_out_of_memory_is_tried_at_its_least_size(op, outcome, worker):
    cube = "n = Shape(x) s = Concat<axis = 0>(n, n, n) e = Expand(x, s) m = ReduceMax(e)"
    models = (
        alone("(float[n] x) => (y)", "y = Abs(x)"),
        alone("(float[n] x) => (y)", f"{cube} z = {op}(x) y = Max(z, z)"),
    )
    feeds = [{"x": Noise(1, (size,))} for size in (2000, 9)]
    found = worker.submit([Trial(*models, ["y"], feeds, Tolerance(1), is_costly=True)]).result()
    assert (found.outcome, found.detail.endswith("larger sizes take too much memory")) == (outcome, True)

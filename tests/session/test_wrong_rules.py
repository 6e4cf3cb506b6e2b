"""Rewrites that are wrong in ways that random inputs hide, and rewrites that are right but round differently."""

import numpy as np
import onnx
import pytest

from graphedit.graph.analysis.facts import Facts
from graphedit.graph.engines import ENGINES
from graphedit.graph.ir.model import Model
from graphedit.passes import rewrite
from graphedit.passes.tidy.fold_constants import fold_constants
from graphedit.samples.net import Net
from graphedit.session.check.rounding import Jittered
from graphedit.session.check.trial import Witness
from graphedit.session.check.verdict import Outcome
from graphedit.session.check.whole import trial_between
from graphedit.session.session import Session
from graphedit.teach.counterexample import force

C = 4
F = np.float32
RANDOM = np.random.default_rng(0)
W = RANDOM.normal(size=(C, C, 3, 3)).astype(F) / 6
CHANNELS = np.arange(1, C + 1, dtype=F)
LOUD = np.array([9e4, 1, 1, 1e-2], F)[:, None, None, None]

CONSTANTS = {
    **{"w": W, "loud": W * LOUD, "b": CHANNELS / 8, "b_but_last": CHANNELS / 8 * (CHANNELS < C)},
    **{"tiny_b": CHANNELS * F(1e-7), "gains": CHANNELS / 2, "variance": np.array([1, 1, 1, 1e-2], F)},
    **{
        "slopes": (CHANNELS / 8)[:, None, None],
        "slopes_but_one": (CHANNELS / 8 + (CHANNELS == 2) * F(1e-3))[:, None, None],
    },
    **{"w_but_one_tap": W * (1 + 1e-2 * (np.arange(W.size) == 40).reshape(W.shape)).astype(F)},
    **{"loud_input": W * LOUD.reshape(1, C, 1, 1), "pruned": W * (LOUD * (LOUD > 0.1)).reshape(1, C, 1, 1)},
    **{"ring": np.array([0, 0, 1, 1] * 2), "top": np.array([0, 0, 1, 0, 0, 0, 0, 0])},
    **{"qw": RANDOM.integers(-9, 9, W.shape).astype(np.int8), "i0": np.int8(0), "u0": np.uint8(0)},
    **{"u100": np.uint8(100), "u101": np.uint8(101), "mean": np.array([32, 0.5, 1, 2], F)},
    **{"narrow": np.array([1e-6, 1, 1, 1], F), "quiet": W * np.array([1e-3, 1, 1, 1], F)[:, None, None, None]},
    "plane": np.array([2, 3]),
    "all_but_channels": np.array([0, 2, 3]),
}
QCONV = "QLinearConv{}({}, _0_02, u100, qw, _0_02, i0, _0_05, u100)"
PADDED = "<pads=[1,1,1,1]>"
POOL = "kernel_shape=[3,3]"

WRONG = {
    "a zero Pad folded into a MaxPool": (
        f"p = Pad(t, ring) y = MaxPool<{POOL}>(p)",
        f"y = MaxPool<{POOL}, pads=[1,1,1,1]>(t)",
    ),
    "a Pad of -100 folded into a MaxPool": (
        f"p = Pad(t, top, _m100) y = MaxPool<{POOL}>(p)",
        f"y = MaxPool<{POOL}, pads=[1,0,0,0]>(t)",
    ),
    "a Relu dropped before a global max": ("r = Relu(t) y = GlobalMaxPool(r)", "y = GlobalMaxPool(t)"),
    "an Abs dropped behind a max": (f"m = MaxPool<{POOL}>(t) y = Abs(m)", f"y = MaxPool<{POOL}>(t)"),
    "a Clip at 255 taken for a Relu": ("y = Clip(t, _0, _255)", "y = Relu(t)"),
    "a Clip at a billion taken for a Relu": ("y = Clip(t, _0, _1e9)", "y = Relu(t)"),
    "a Clip's bound a little off": ("y = Clip(t, _0, _6)", "y = Clip(t, _0, _6_01)"),
    "a threshold a little off": ("y = ThresholdedRelu<alpha=1.0>(t)", "y = ThresholdedRelu<alpha=1.01>(t)"),
    "HardSigmoid with ONNX's slope for torch's": ("y = HardSigmoid<alpha=0.16666667>(t)", "y = HardSigmoid(t)"),
    "HardSwish without its upper bound": (
        "y = HardSwish(t)",
        "a = Add(t, _3) r = Relu(a) m = Mul(t, r) y = Div(m, _6)",
    ),
    "a faint leak dropped": ("y = LeakyRelu<alpha=1e-6>(t)", "y = Relu(t)"),
    "one channel's slope a little off": ("y = PRelu(t, slopes)", "y = PRelu(t, slopes_but_one)"),
    "the bias of a quiet channel dropped": ("y = Conv(t, loud, b)", "y = Conv(t, loud, b_but_last)"),
    "one weight off by a hundredth": ("y = Conv(t, w)", "y = Conv(t, w_but_one_tap)"),
    "a normalisation's epsilon dropped": (
        "y = InstanceNormalization(t, gains, b)",
        "y = InstanceNormalization<epsilon=1e-12>(t, gains, b)",
    ),
    "a BatchNorm's epsilon dropped": (
        "y = BatchNormalization(t, gains, b, b, variance)",
        "y = BatchNormalization<epsilon=0.0>(t, gains, b, b, variance)",
    ),
    "pads counted in an average": (
        f"y = AveragePool<{POOL}, pads=[1,0,0,0]>(t)",
        f"y = AveragePool<{POOL}, pads=[1,0,0,0], count_include_pad=1>(t)",
    ),
    "an edge Pad for a reflecting one": ('y = Pad<mode="reflect">(t, top)', 'y = Pad<mode="edge">(t, top)'),
    "Gelu by tanh": ("y = Gelu(t)", 'y = Gelu<approximate="tanh">(t)'),
    "a detour through float16": ("y = Conv(t, w)", "c = Conv(t, w) h = Cast<to=10>(c) y = Cast<to=1>(h)"),
    "a quantizer's saturation lost": (
        "q = QuantizeLinear(t, _0_5, u100) y = DequantizeLinear(q, _0_5, u100)",
        "d = Div(t, _0_5) r = Round(d) y = Mul(r, _0_5)",
    ),
    "a quantizer that rounds down": (
        "y = QuantizeLinear(t, _0_5, u100)",
        "s = Sub(t, _0_25) y = QuantizeLinear(s, _0_5, u100)",
    ),
    "quantized data padded one step off": (
        f"q = QuantizeLinear(t, _0_02, u100) p = Pad(q, top, u101) y = {QCONV.format('', 'p')}",
        f"q = QuantizeLinear(t, _0_02, u100) y = {QCONV.format('<pads=[1,0,0,0]>', 'q')}",
    ),
}

WRONG_ON_EXACT_INPUT = {
    "ties rounded up": ("y = Round(t)", "a = Add(t, _0_5) y = Floor(a)"),
    "ties quantized upwards": (
        "y = QuantizeLinear(t, _0_5, u0)",
        "d = Div(t, _0_5) a = Add(d, _0_5) f = Floor(a) c = Clip(f, _0, _255) y = Cast<to=2>(c)",
    ),
    "> taken for ≥": ("y = Greater(t, _6)", "y = GreaterOrEqual(t, _6)"),
    "an epsilon dropped from a division": ("a = Abs(t) e = Add(a, _1em6) y = Div(t, e)", "a = Abs(t) y = Div(t, a)"),
    "a tiny bias dropped": ("y = Conv(t, w, tiny_b)", "y = Conv(t, w)"),
    "a tiny fill taken for zero": ("p = Pad(t, ring, _1em6) y = Conv(p, w)", f"y = Conv{PADDED}(t, w)"),
    "a quiet input channel pruned": ("y = Conv(t, loud_input)", "y = Conv(t, pruned)"),
}
"""Behind a conv with a bias, these are no more than rounding."""

WRONG_AT_SOME_SIZES = {
    "ceil_mode dropped": (
        "y = MaxPool<kernel_shape=[2,2], strides=[2,2], ceil_mode=1>(t)",
        "y = MaxPool<kernel_shape=[2,2], strides=[2,2]>(t)",
    ),
    "SAME as pads that fit odd sizes": (
        'y = Conv<strides=[2,2], auto_pad="SAME_UPPER">(t, w)',
        "y = Conv<strides=[2,2], pads=[1,1,1,1]>(t, w)",
    ),
    "a mean over the batch too": ("y = GlobalAveragePool(t)", "y = ReduceMean<keepdims=1>(t, all_but_channels)"),
    "a Squeeze that takes a batch of 1 along": (
        "g = GlobalAveragePool(t) y = Squeeze(g, plane)",
        "g = GlobalAveragePool(t) y = Squeeze(g)",
    ),
}

RIGHT = {
    "a BatchNorm whose mean cancels the bias": (
        "c = Conv(t, quiet, mean) y = BatchNormalization<epsilon=1e-9>(c, gains, b, mean, narrow)",
        "c = Conv(t, quiet) z = Sub(mean, mean) y = BatchNormalization<epsilon=1e-9>(c, gains, b, z, narrow)",
    ),
    "a sum that cancels": ("a = Add(t, _255) m = Mul(a, _3) y = Sub(m, _765)", "y = Mul(t, _3)"),
    "a scale moved into the weights": ("c = Conv(t, loud) y = Mul(c, _3)", "s = Mul(loud, _3) y = Conv(t, s)"),
    "one cell a channel": (
        "c = Conv(t, w) m = Mul(c, _3) y = GlobalAveragePool(m)",
        "m = Mul(t, _3) c = Conv(m, w) y = GlobalAveragePool(c)",
    ),
    "HardSwish spelled out": ("y = HardSwish(t)", "a = Add(t, _3) r = Clip(a, _0, _6) m = Mul(t, r) y = Div(m, _6)"),
    "HardSwish put together": ("a = Add(t, _3) r = Clip(a, _0, _6) m = Mul(t, r) y = Div(m, _6)", "y = HardSwish(t)"),
    "Sigmoid spelled out": ("y = Sigmoid(t)", "n = Neg(t) e = Exp(n) a = Add(e, _1) y = Reciprocal(a)"),
    "Tanh by Sigmoid": ("y = Tanh(t)", "d = Add(t, t) s = Sigmoid(d) e = Add(s, s) y = Sub(e, _1)"),
    "ties in a quantizer": (
        "c = Conv(t, w) m = Mul(c, _3) y = QuantizeLinear(m, _0_02, u100)",
        "m = Mul(t, _3) c = Conv(m, w) y = QuantizeLinear(c, _0_02, u100)",
    ),
    "an integer conv for a float one": (
        "q = QuantizeLinear(t, _0_02, u100) d = DequantizeLinear(q, _0_02, u100) v = DequantizeLinear(qw, _0_02, i0) "
        "c = Conv(d, v) y = QuantizeLinear(c, _0_05, u100)",
        f"q = QuantizeLinear(t, _0_02, u100) y = {QCONV.format('', 'q')}",
    ),
    "a float conv for an integer one": (
        f"q = QuantizeLinear(t, _0_02, u100) y = {QCONV.format('', 'q')}",
        "q = QuantizeLinear(t, _0_02, u100) d = DequantizeLinear(q, _0_02, u100) v = DequantizeLinear(qw, _0_02, i0) "
        "c = Conv(d, v) y = QuantizeLinear(c, _0_05, u100)",
    ),
    "float16": (
        "s = Mul(t, _0_02) h = Cast<to=10>(s) v = Cast<to=10>(w) k = Cast<to=10>(_3) c = Conv(h, v) y = Mul(c, k)",
        "s = Mul(t, _0_02) h = Cast<to=10>(s) u = Mul(w, _3) v = Cast<to=10>(u) y = Conv(h, v)",
    ),
    "a Relu moved behind a max": (f"r = Relu(t) y = MaxPool<{POOL}>(r)", f"m = MaxPool<{POOL}>(t) y = Relu(m)"),
}

TINY, LARGE, OPEN = (1, C, 3, 3), (1, C, 97, 120), ("n", C, "h", "w")
GAINS = {"direct": None, "behind a large gain": 3e3, "behind a small gain": 1e-3}


def built(text, shape, gain=None, opset=20):
    """`t` is the input, or a conv of it. A name such as _m0_5 is the constant −0.5."""
    net = Net(opset=opset)
    net.input("x", shape)
    if gain:
        net.op("Conv", "t", "x", net.constant("gain", W * F(gain)), net.constant("offset", CHANNELS), pads=[1] * 4)
    nodes = onnx.parser.parse_graph(f"g () => () {{ {text} }}").node
    for node in nodes:
        node.input[:] = ["x" if name == "t" and not gain else name for name in node.input]
    for name in sorted({name for node in nodes for name in node.input}):
        if name.startswith("_"):
            net.constant(name, F(name[1:].replace("_", ".").replace("m", "-")))
        elif name in CONSTANTS:
            net.constant(name, np.asarray(CONSTANTS[name]))
    net.graph.node.extend(nodes)
    model = net.model("y")
    model.ir_version = 9
    return model


def replacing_all(after, refused=False):
    @rewrite("replace", roots={schema.name for schema in onnx.defs.get_all_schemas()})
    def replace(site):
        if site.root.outputs[0] != "y":
            return None
        site.involve(*site.scope.sorted_nodes())
        site.require("it is allowed", not refused, "it is not", "So that it can be forced.")

        def build(draft):
            names = {"x": "x"}
            for weight in after.graph.initializer:
                names[weight.name] = draft.constant(f"new {weight.name}", onnx.numpy_helper.to_array(weight))
            for node in after.graph.node:
                settings = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
                inputs = [names[name] for name in node.input]
                names[node.output[0]] = draft.add(node.op_type, f"new {node.output[0]}", inputs, **settings)
            draft.replace("y", names["y"])

        return build

    return replace


def match_of(sides, shape, gain, worker, refused=False, opset=20):
    rule = replacing_all(built(sides[1], shape, gain), refused)
    session = Session(Model(built(sides[0], shape, gain, opset)), [rule], worker=worker)
    return session, session.matches(rule)[0]


def verdict(sides, shape, gain, worker, opset=20):
    session, match = match_of(sides, shape, gain, worker, opset=opset)
    return session.preview(match).check.result()


SETTINGS = [(TINY, "direct"), (LARGE, "direct"), (OPEN, "behind a small gain")]
SETTINGS += [(TINY, "behind a large gain"), (LARGE, "behind a large gain")]
WITH_AND_WITHOUT_RANDOM_OPS = pytest.mark.parametrize("opset", [20, 23])


@WITH_AND_WITHOUT_RANDOM_OPS
@pytest.mark.parametrize("name", WRONG)
def test_a_subtly_wrong_rule_differs(name, opset, worker):
    for shape, gain in SETTINGS:
        found = verdict(WRONG[name], shape, GAINS[gain], worker, opset)
        assert (found.outcome, "off by" in found.detail) == (Outcome.DIFFERS, True), (shape, gain, found)


@pytest.mark.parametrize("name", WRONG_ON_EXACT_INPUT)
def test_a_rule_that_is_wrong_on_special_values_differs(name, worker):
    for shape in (TINY, LARGE, OPEN):
        found = verdict(WRONG_ON_EXACT_INPUT[name], shape, None, worker)
        assert (found.outcome, "off by" in found.detail) == (Outcome.DIFFERS, True), (shape, found)


@pytest.mark.parametrize("name", WRONG_AT_SOME_SIZES)
def test_a_rule_that_is_wrong_at_some_sizes_differs(name, worker):
    assert verdict(WRONG_AT_SOME_SIZES[name], OPEN, None, worker).outcome == Outcome.DIFFERS


@WITH_AND_WITHOUT_RANDOM_OPS
@pytest.mark.parametrize("name", RIGHT)
def test_rounding_is_no_difference(name, opset, worker):
    for shape, gain in SETTINGS:
        found = verdict(RIGHT[name], shape, GAINS[gain], worker, opset)
        assert found.passed, (shape, gain, found)


@pytest.mark.parametrize("engine", ENGINES[:2], ids=lambda engine: engine.name)
def test_each_engine_measures_rounding_at_a_recent_opset(engine):
    jittered = Jittered(built("y = Mul(t, _3)", TINY, opset=23).SerializeToString(), engine, onnx.TensorProto.FLOAT, 1)
    ((up,), (down,)), ((again,), _) = (jittered({"x": np.ones(TINY, F)}) for _ in range(2))
    assert 0 < np.abs(up - down).max() < 1e-4
    assert engine is not ENGINES[0] or not np.array_equal(up, again)


def test_a_rule_need_not_be_right_at_a_reduced_size(worker):
    sides = ("y = GlobalAveragePool(t)", "s = ReduceSum(t, plane) y = Div(s, _11640)")
    assert verdict(sides, LARGE, None, worker).passed


def test_one_wrong_corner_of_a_large_tensor_differs(worker):
    mask = np.ones(LARGE[2:], F)
    mask[-1, -1] = 1.001
    CONSTANTS["mask"] = mask
    assert verdict(("y = Relu(t)", "r = Relu(t) y = Mul(r, mask)"), LARGE, None, worker).outcome == Outcome.DIFFERS


@pytest.mark.parametrize("name", [*WRONG, *WRONG_ON_EXACT_INPUT, *WRONG_AT_SOME_SIZES, *RIGHT])
def test_whole_models_are_held_to_the_same(name, worker):
    sides = (WRONG | WRONG_ON_EXACT_INPUT | WRONG_AT_SOME_SIZES | RIGHT)[name]
    found = whole_verdict(*(built(text, OPEN) for text in sides), worker)
    assert found.passed if name in RIGHT else found.outcome == Outcome.DIFFERS, found


def test_a_counterexample_is_negative_where_it_has_to_be(worker):
    sides = ("p = Pad(t, top) y = MaxPool<kernel_shape=[2,2]>(p)", "y = MaxPool<kernel_shape=[2,2], pads=[1,0,0,0]>(t)")
    shown = force(match_of(sides, LARGE, None, worker, refused=True)[1], worker).result
    assert isinstance(shown, Witness)
    assert (shown.before.shape, shown.after.shape, shown.input.max() < 0) == ((1, C, 4, 4), (1, C, 4, 4), True)
    assert shown.differs[:, :, 0].all() and not shown.differs[:, :, 1:].any()


@pytest.mark.parametrize(
    "sides",
    [
        RIGHT["a BatchNorm whose mean cancels the bias"],
        RIGHT["ties in a quantizer"],
        WRONG_AT_SOME_SIZES["ceil_mode dropped"],
    ],
)
def test_no_counterexample_comes_from_rounding_or_from_a_size_that_the_model_cannot_have(sides, worker):
    assert force(match_of(sides, (1, C, 30, 30), None, worker, refused=True)[1], worker).result.passed


def parsed(signature, nodes, opset=17):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}]> g {signature} {{ {nodes} }}')


def step_verdict(signature, sides, worker):
    rule = replacing_all(parsed(signature, sides[1]))
    session = Session(Model(parsed(signature, sides[0])), [rule], worker=worker)
    return session.preview(session.matches(rule)[0]).check.result()


def whole_verdict(before, after, worker):
    return worker.submit([trial_between(Facts(Model(before)), Model(after))]).result()


TABLE = ",".join(map(str, range(40)))

WRONG_BEYOND_IMAGES = {
    "a detour through int32 dropped": (
        "(int64[3] x) => (int64[3] y)",
        "n = Cast<to=6>(x) y = Cast<to=7>(n)",
        "y = Identity(x)",
    ),
    "a detour through float dropped": (
        "(int32[3] x) => (int32[3] y)",
        "n = Cast<to=1>(x) y = Cast<to=6>(n)",
        "y = Identity(x)",
    ),
    "a remainder with the other sign": (
        "(int32[2,3] x) => (int32[3,2] y) <int32 k = {3}, int64[2] s = {3,2}>",
        "r = Reshape(x, s) y = Mod(r, k)",
        "f = Cast<to=1>(x) g = Cast<to=1>(k) m = Mod<fmod=1>(f, g) i = Cast<to=6>(m) y = Reshape(i, s)",
    ),
    "indices taken to be positive": (
        f"(int64[5] x) => (float[5] y) <float[40] table = {{{TABLE}}}>",
        "y = Gather(table, x)",
        "y = Cast<to=1>(x)",
    ),
    "a guard against NaN dropped": (
        "(float[8] x) => (float[8] y) <float zero = {0}>",
        "n = IsNaN(x) y = Where(n, zero, x)",
        "y = Identity(x)",
    ),
    "a mask taken to have a cell set": (
        "(bool[64] x) => (float[64] y) <float one = {1}>",
        "f = Cast<to=1>(x) s = ReduceSum(f) m = Max(s, one) y = Div(f, m)",
        "f = Cast<to=1>(x) s = ReduceSum(f) y = Div(f, s)",
    ),
    "a Slice taken to keep everything": (
        "(float[1,n] x) => (float[1,m] y) <int64[1] zero = {0}, int64[1] one = {1}, int64[1] end = {512}>",
        "s = Slice(x, zero, end, one) y = Neg(s)",
        "y = Neg(x)",
    ),
    "a Squeeze without its axes": (
        "(float[2,1,n] x) => (float[2,n] y) <int64[1] one = {1}>",
        "y = Squeeze(x, one)",
        "y = Squeeze(x)",
    ),
}


@pytest.mark.parametrize("name", WRONG_BEYOND_IMAGES)
def test_a_rule_that_is_wrong_on_integers_masks_or_edge_sizes_differs(name, worker):
    signature, *sides = WRONG_BEYOND_IMAGES[name]
    found = step_verdict(signature, sides, worker)
    assert (found.outcome, "but not the result" in found.detail) == (Outcome.DIFFERS, False), found


@pytest.mark.parametrize("order", [1, -1])
def test_a_whole_model_gets_an_input_that_its_slice_cuts(order, worker):
    signature, *sides = WRONG_BEYOND_IMAGES["a Slice taken to keep everything"]
    assert whole_verdict(*(parsed(signature, side) for side in sides[::order]), worker).outcome == Outcome.DIFFERS


@pytest.mark.parametrize("name", ["a Clip at 255 taken for a Relu", "a zero Pad folded into a MaxPool"])
def test_a_large_whole_model_is_held_to_the_same(name, worker):
    CONSTANTS["wide"] = RANDOM.normal(size=(2048, C, 3, 3)).astype(F)
    before, after = (
        built(text.replace("y =", "z =") + " y = Conv(z, wide)", (1, C, 6, 6), 1e-3) for text in WRONG[name]
    )
    assert whole_verdict(before, after, worker).outcome == Outcome.DIFFERS


def test_a_saturated_sigmoid_hides_nothing(worker):
    before, after = (
        parsed(f"(float[99] x) => (float[99] y) <float far = {{{far}}}>", "t = Tanh(x) s = Add(t, far) y = Sigmoid(s)")
        for far in (-40, -41)
    )
    assert whole_verdict(before, after, worker).detail.startswith("the logit of y is off by up to 1 ")


def test_noise_is_the_same_in_both_models_and_stays_apart_from_other_noise(worker):
    signature = "(float[n,50] x) => (float[n,50] y) <float big = {3000}, float k = {3}>"
    draws = "a = RandomNormalLike(x) b = RandomNormalLike(x) "
    before = parsed(signature, draws + "d = Sub(a, b) s = Add(d, x) t = Add(s, big) u = Sub(t, big) y = Mul(u, k)")
    right = parsed(signature, draws + "d = Sub(a, b) s = Add(d, x) y = Mul(s, k)")
    merged = parsed(signature, "a = RandomNormalLike(x) d = Sub(a, a) s = Add(d, x) y = Mul(s, k)")
    assert [whole_verdict(before, each, worker).outcome for each in (right, merged)] == [Outcome.CLOSE, Outcome.DIFFERS]


@pytest.mark.parametrize(
    ("opset", "outcome"), [(13, "in onnx's reference evaluator"), (11, "no other engine confirms")]
)
def test_onnxruntime_does_not_judge_what_it_folded(opset, outcome, worker):
    signature = "(float[1,2,2] x) => (float[1,2,2] y) <float[1,2,2] c = {1,2,3,5}>"
    model = parsed(signature, "s = Softmax<axis=1>(c) y = Add(x, s)", opset)
    [change] = Session(Model(model), [fold_constants], worker=worker).apply_all(fold_constants).changes
    assert (change.check.result().passed, change.check.result().detail.endswith(outcome)) == (opset == 13, True)


def test_a_region_is_fed_from_onnxruntime_where_a_declared_shape_is_stale(worker):
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 17, "com.microsoft": 1]>
        g (float[1,3,4] x) => (float[a,b,c] y) <float[1,1,4] t, int64[1] one = {1}>
        { t = com.microsoft.Trilu(x) y = ReduceSum(t, one) }""")

    @rewrite("sum-of-one", roots={"ReduceSum"})
    def believing(site):
        site.involve(site.root)
        return lambda draft: draft.replace("y", draft.add("Identity", "same", ["t"]))

    session = Session(Model(model), [believing], worker=worker)
    found = session.preview(session.matches(believing)[0]).check.result()
    assert str(found) == "differs: y was float32 1×1×4 and became float32 1×3×4"

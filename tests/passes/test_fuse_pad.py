import numpy as np
import pytest
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator
from oracle import attribute, census, direct_conv, nodes, random_feed

from graphedit.passes.catalogue import fuse_pad
from tests.passes.pads import padded_as_same, padded_input
from tests.passes.sketch import (
    SCALE,
    Geometry,
    Sketch,
    in_function,
    matches,
    onnx_pads,
    refusal,
    seeds,
    with_last_node_in_if,
)

BORDER = onnx_pads([(1, 1), (1, 1)])


@seeds(60)
def test_a_zero_border_becomes_the_convs_pads(seed, rewrite):
    net = Sketch(seed)
    net.opset = max(net.opset, 11) if net.holds_integers else net.opset
    rank, groups, symbolic = net.between(1, 3), net.between(1, 2), net.chance(0.4)
    x = padded_input(net, 4, [net.several(2, 0, 2) for _ in range(rank)], symbolic=symbolic)
    if net.chance(0.2):
        x = net.padded(x, onnx_pads([net.several(2, 0, 1) for _ in range(rank)]))
    readers = [net.geometry(rank, same_at_strides=not symbolic) for _ in range(net.pick(1, 1, 2))]
    model = net.packaged(*(net.convolve(x, 4, 6, geometry, groups) for geometry in readers))

    result = rewrite(fuse_pad, model, **net.runs())

    assert census(result.model)["Pad"] == 0, result.refusals


@seeds(20)
def test_a_conv_transpose_crops_less(seed, rewrite):
    net = Sketch(seed, form=("float", "half", "qdq")[seed % 3])
    rank = net.between(1, 3)
    strides, spatial = net.several(rank, 1, 3), [net.several(2, 0, 2) for _ in range(rank)]
    left = net.several(2 * rank, 0, 2)
    if too_small := net.chance(0.2):
        spatial[0][0], left[0] = 1, -1
    needed = [stride * amounts[side] for side in (0, 1) for stride, amounts in zip(strides, spatial, strict=True)]
    settings = {
        "strides": strides,
        "dilations": net.several(rank, 1, 2),
        "pads": [a + b for a, b in zip(needed, left, strict=True)],
        "output_padding": [net.between(0, stride - 1) for stride in strides],
    }
    x = padded_input(net, 4, spatial, symbolic=net.chance(0.4))
    model = net.packaged(net.convolve(x, 4, 2, Geometry(net.several(rank, 1, 3), settings, True), net.between(1, 2)))

    result = rewrite(fuse_pad, model, **net.runs())

    if too_small:
        assert {reason.partition(":")[0] for reason in result.refusals} == {"a new pad is negative"}
    else:
        assert census(result.model)["Pad"] == 0
        assert attribute(nodes(result.model, "ConvTranspose")[0], "pads") == left


@seeds(15)
def test_same_computed_at_run_time_becomes_pads_or_auto_pad(seed, rewrite):
    net = Sketch(seed, least_opset=12)
    rank, mode = net.between(1, 3), net.pick("SAME_UPPER", "SAME_LOWER")
    kernel = net.several(rank, 2, 5)
    strides = [net.between(1, min(k, 3)) for k in kernel] if net.chance(0.6) else [1] * rank
    strided = max(strides) > 1
    geometry = Geometry(kernel, {"strides": strides, "dilations": net.several(rank, 1, 1 if strided else 2)})
    x = net.data([net.symbolic("n", 1), 2, *(net.symbolic(f"s{axis}", net.between(1, 6)) for axis in range(rank))])
    model = net.packaged(net.convolve(padded_as_same(net, x, geometry, mode), 2, 3, geometry))

    result = rewrite(fuse_pad, model, **net.runs())

    assert not {"Pad", "Shape"} & set(census(result.model)), result.refusals
    conv = nodes(result.model, "Conv", "FusedConv", "QLinearConv", "ConvInteger")[0]
    assert attribute(conv, "auto_pad") == (mode.encode() if strided else None)


def evidence(model):
    return [c.found for match in matches(fuse_pad, model) for c in match.site.conditions if "of SAME" in c.claim]


@pytest.mark.parametrize("mode", ["SAME_UPPER", "SAME_LOWER"])
def test_each_computed_same_in_a_stack_of_strided_convs_is_known_by_its_formula(mode, rewrite):
    net = Sketch(form="float", opset=18)
    x = net.data([1, 2, net.symbolic("h", 5), net.symbolic("w", 8)])
    for kernel, strides in ([3, 3], [2, 2]), ([4, 3], [2, 3]), ([5, 2], [3, 2]):
        geometry = Geometry(kernel, {"strides": strides})
        x = net.convolve(padded_as_same(net, x, geometry, mode), 2, 2, geometry)
    model = net.finish(x)
    assert evidence(model) == [f"{mode} at every size"] * 3
    result = rewrite(fuse_pad, model, [{"h": h, "w": 40 - h} for h in range(1, 26)])
    assert not {"Pad", "Shape"} & set(census(result.model)), result.refusals


def padded_by_parity(net, x, size):
    """For a kernel of 3 at stride 2, SAME_UPPER adds 1 + 1 to an odd size and 0 + 1 to an even one."""
    return net.padded(x, net.vector([0, 0, size, 0, 0, 1]))


def test_a_pad_with_no_formula_is_sampled_and_the_condition_says_so(rewrite):
    net = Sketch(form="float", opset=18)
    x = net.conv("first", net.data([1, 2, net.symbolic("t", 9)]), 2, 2, [1], strides=[2])
    is_even = net.compute("Equal", net.compute("Mod", net.size(x, 2), 2), 0)
    model = net.finish(
        net.conv("second", padded_by_parity(net, x, net.add("Where", is_even, [0], [1])), 2, 2, [3], strides=[2])
    )
    assert "sampled sizes" in evidence(model)[0]
    assert rewrite(fuse_pad, model, [{"t": t} for t in range(1, 12)]).steps == 1


def test_a_pad_that_follows_the_size_before_a_stride_is_not_same():
    net = Sketch(form="float", opset=18)
    x = net.data([1, 2, net.symbolic("t", 9)])
    halved = net.conv("first", x, 2, 2, [1], strides=[2])
    parity = net.compute("Mod", net.compute("Div", net.size(x, 2), 2), 2)  # that of ⌊t/2⌋, and not of ⌈t/2⌉
    model = net.finish(net.conv("second", padded_by_parity(net, halved, parity), 2, 2, [3], strides=[2]))
    assert refusal(fuse_pad, model) == "the amounts follow the size, but not as SAME does"


def plain(opset=18, form="float", shape=(1, 2, 8, 8)):
    net = Sketch(form=form, opset=opset)
    shape = [net.symbolic(size, 8) if isinstance(size, str) else size for size in shape]
    return net, net.data(shape)


def test_a_pad_that_is_a_graph_output_stays(rewrite):
    net, x = plain()
    padded = net.padded(x, BORDER)
    result = rewrite(fuse_pad, net.finish(padded, net.conv("conv", padded, 2, 2)))
    assert nodes(result.model, "Conv")[0].input[0] == x
    assert census(result.model)["Pad"] == 1


def test_output_shape_is_resolved_on_the_padded_size(rewrite):
    net, x = plain()
    y = net.deconv("up", net.padded(x, BORDER), 2, 2, (3, 3), strides=[2, 2], output_shape=[16, 17])
    [conv] = nodes(rewrite(fuse_pad, net.finish(y)).model)
    assert (attribute(conv, "pads"), attribute(conv, "output_shape")) == ([1, 0, 0, 0], None)


def test_a_one_dimensional_conv_written_in_two(rewrite):
    net, x = plain(shape=("n", "length", 2))
    x = net.add("Unsqueeze", net.padded(x, [0, 2, 0, 0, 0, 0]), axes=[1])
    y = net.conv("conv", net.add("Transpose", x, perm=[0, 3, 1, 2]), 2, 2, (1, 3))
    result = rewrite(fuse_pad, net.finish(y), **net.runs())
    assert attribute(nodes(result.model, "Conv")[0], "pads") == [0, 2, 0, 0]


def test_an_input_behind_an_op_of_unknown_shape(rewrite):
    net, x = plain()
    hidden = net.add("com.microsoft:BiasGelu", x, net.noise(8))
    assert rewrite(fuse_pad, net.finish(net.conv("conv", net.padded(hidden, BORDER), 2, 2))).steps == 1


def test_a_conv_in_a_body_absorbs_a_pad_outside_it(rewrite):
    net, x = plain(form="qlinear")
    model = net.finish(net.convolve(net.padded(x, BORDER), 2, 2, Geometry([3, 3])))
    with_last_node_in_if(model)
    assert census(rewrite(fuse_pad, model).model) == {"QuantizeLinear": 1, "If": 1, "QLinearConv": 2}


@pytest.mark.parametrize(("stride", "steps"), [(1, 1), (2, 0)])
def test_a_function_has_to_stay_right_for_every_call(stride, steps, rewrite):
    """At stride 2, SAME means other pads for the even size than for the odd one."""
    net, x = plain()
    model = net.finish(net.conv("conv", net.padded(x, BORDER), 2, 2, auto_pad="SAME_UPPER", strides=[stride] * 2))
    in_function(model)
    model.graph.input.append(helper.make_tensor_value_info("odd", TensorProto.FLOAT, [1, 2, 7, 7]))
    model.graph.node.append(helper.make_node("Block", ["odd"], ["second"], domain="local"))
    model.graph.output.append(helper.make_tensor_value_info("second", TensorProto.FLOAT, [None] * 4))
    result = rewrite(fuse_pad, model)
    assert (result.steps, len(result.refusals)) == (steps, 1 - steps)


def test_a_scan_body_counts(rewrite):
    net, x = plain()
    body = net.finish(net.conv("conv", net.padded(x, BORDER), 2, 2)).graph
    outer = Sketch(form="float", opset=18)
    model = outer.finish(outer.add("Scan", outer.input("frames", [3, 1, 2, 8, 8]), body=body, num_scan_inputs=1))
    assert census(rewrite(fuse_pad, model).model) == {"Scan": 1, "Conv": 1}


@pytest.mark.parametrize(
    ("dtype", "settings"), [(np.float64, {"pads": [2] * 4}), (np.float32, {"auto_pad": "SAME_UPPER"})]
)
def test_what_onnxruntime_cannot_run_is_still_checked(dtype, settings, rewrite):
    """It has no float64 conv, and no SAME with a dilation. So numpy is the witness."""
    net = Sketch(form="float", opset=18)
    net.real = dtype
    weight = net.noise(3, 2, 3, 3)
    y = net.add("Conv", net.padded(net.data([1, 2, 6, 7]), BORDER), weight, dilations=[2, 2], **settings)

    def judge(before, after, *_):
        feed = random_feed(before, {})
        wanted = direct_conv(np.pad(feed["x"], [(0, 0), (0, 0), (3, 3), (3, 3)]), weight, dilations=[2, 2])
        np.testing.assert_allclose(ReferenceEvaluator(after).run(None, feed)[0], wanted, atol=1e-5)

    assert rewrite(fuse_pad, net.model(y), judge=judge).steps == 1


def test_the_preview_lists_the_amounts_as_onnx_and_pytorch_do():
    net, x = plain()
    [match] = matches(fuse_pad, net.finish(net.conv("conv", net.pad("pad", x, [(1, 2), (3, 4)]), 2, 2)))
    listed = {note.what: note.text.partition(":")[0] for note in match.site.notes if note.topic == "Pad"}
    assert listed == {"ONNX": "[0, 0, 1, 3, 0, 0, 2, 4]", "PyTorch": "(3, 4, 1, 2)"}


def pad_then_conv(pad=None, shape=(1, 2, 8, 8), conv=None, channels=2, transposed=False):
    """`pad` holds the Pad's settings, or is a function that writes it."""
    net, x = plain(shape=shape)
    padded = pad(net, x) if callable(pad) else net.add("Pad", x, **({"pads": BORDER} | (pad or {})))
    return net.model(
        (net.deconv if transposed else net.conv)("conv", padded, channels, 2, **{"kernel": (3, 3)} | (conv or {}))
    )


def same(kernel, **settings):
    return lambda net, x: padded_as_same(net, x, Geometry([kernel] * 2, settings), "SAME_UPPER")


def pad_to_even(net, x):
    return net.padded(x, net.vector(onnx_pads([(0, net.compute("Mod", net.size(x, 2), 2)), (0, 0)])))


def overridable_amounts(net, x):
    return net.padded(x, net.constant(net.input("amounts", [8], TensorProto.INT64), np.array(BORDER)))


def integer_zero_under_a_zero_point(net, x):
    padded = net.add("Pad", net.add("QuantizeLinear", x, SCALE, np.uint8(128)), pads=BORDER)
    return net.add("DequantizeLinear", padded, np.float32(0.5), np.uint8(128))


def reshape_with_two_open_sizes(net, x):
    x = net.add("Pad", net.input("z", [2, 3, 2, "h", "w"]), pads=[0, 0, 0, 1, 1, 0, 0, 0, 1, 1])
    return net.add("Reshape", x, net.vector([6, 2, net.size(x, 3), net.size(x, 4)]))


def reshape_of_unknown_rank(net, x):
    return net.add("Reshape", net.add("Pad", net.input("y", None), pads=BORDER), shape=[1, 2, 10, 10])


def set_by_the_caller():
    model = pad_then_conv(conv={"strides": [1, 1]})
    in_function(model)
    [strides] = model.functions[0].node[-1].attribute
    model.graph.node[0].attribute.append(strides)
    model.functions[0].attribute.append("strides")
    strides.ClearField("ints")
    strides.ref_attr_name = "strides"
    return model


def kernel_of_unknown_size():
    net, x = plain()
    return net.model(net.add("Conv", net.padded(x, BORDER), net.input("w", [2, 2, "k", "k"])))


OPEN = (1, 2, "h", "w")
DISPUTED = "with SAME and a stride this far above the kernel, onnxruntime and the spec disagree"
REFUSALS = [
    ("its mode is reflect; fuse-pad-mode takes that", lambda: pad_then_conv({"mode": "reflect"})),
    ("its mode is edge", lambda: pad_then_conv({"mode": "edge"}, conv={"pads": [1] * 4}, transposed=True)),
    ("the fill is 1.5, not 0", lambda: pad_then_conv({"constant_value": np.float32(1.5)})),
    ("the fill is -64, not 0", lambda: pad_then_conv(integer_zero_under_a_zero_point)),
    (
        "the fill is the run-time value fill, not 0",
        lambda: pad_then_conv(lambda net, x: net.add("Pad", x, BORDER, net.input("fill", []))),
    ),
    ("it pads the batch", lambda: pad_then_conv({"pads": [1, 0, 1, 1, 0, 0, 1, 1]})),
    ("it pads the batch", lambda: pad_then_conv({"pads": [1, 1, 1, 1, 0, 0, 1, 1]}, channels=3)),
    ("it pads the channels", lambda: pad_then_conv({"pads": [0, 1, 1, 1, 0, 0, 1, 1]}, channels=3)),
    (
        "the Pad crops: p₀ = −1, p₁ = 0 on H",
        lambda: pad_then_conv({"pads": onnx_pads([(-1, 0), (0, 0)])}, conv={"pads": [1] * 4}),
    ),
    ("a new pad is negative: q₀′ = −1, q₁′ = −1 on H", lambda: pad_then_conv(transposed=True)),
    ("the amounts are only known at run time", lambda: pad_then_conv(overridable_amounts)),
    ("the Pad does not list two amounts for each of 4 axes", lambda: pad_then_conv({"pads": [1, 1, 1, 1]})),
    ("the amounts follow the size, but not as SAME does", lambda: pad_then_conv(pad_to_even, OPEN)),
    (
        "the conv is dilated: d = 2 on H",
        lambda: pad_then_conv(
            same(3, strides=[2, 2], dilations=[2, 2]), OPEN, {"strides": [2, 2], "dilations": [2, 2]}
        ),
    ),
    (f"{DISPUTED} at some sizes, on H", lambda: pad_then_conv(same(3, strides=[5, 5]), OPEN, {"strides": [5, 5]})),
    (DISPUTED, lambda: pad_then_conv(conv={"auto_pad": "SAME_UPPER", "strides": [5, 5]})),
    (
        "SAME_UPPER at stride 2 gives other pads at each input size",
        lambda: pad_then_conv(shape=OPEN, conv={"auto_pad": "SAME_UPPER", "strides": [2, 2]}),
    ),
    (
        "output_shape gives other pads at each input size",
        lambda: pad_then_conv(shape=OPEN, conv={"output_shape": [8, 8]}, transposed=True),
    ),
    (
        "the output is larger than the kernel reaches, and runtimes place it differently",
        lambda: pad_then_conv(conv={"output_shape": [22, 22], "strides": [2, 2]}, transposed=True),
    ),
    ("a Reshape between them has too many run-time sizes", lambda: pad_then_conv(reshape_with_two_open_sizes)),
    ("the shapes around reshape1 are not known", lambda: pad_then_conv(reshape_of_unknown_rank)),
    ("its attributes do not describe a 2-D kernel", lambda: pad_then_conv(conv={"strides": [1]})),
    ("the size of the kernel is not known", kernel_of_unknown_size),
    ("each caller of the function sets its own strides", set_by_the_caller),
]


@pytest.mark.parametrize(("reason", "model"), REFUSALS, ids=[reason for reason, _ in REFUSALS])
def test_refusal(reason, model):
    assert refusal(fuse_pad, model()) == reason


def test_amounts_that_are_floats_are_refused_whatever_was_seen_before():
    def padded_by(dtype):
        return pad_then_conv(lambda net, x: net.add("Pad", x, np.array([0, 0, 5, 3, 0, 0, 3, 5], dtype)))

    found = [
        [match.status for match in matches(fuse_pad, padded_by(dtype))] for dtype in (np.int64, np.float32, np.int64)
    ]
    assert found == [["match"], ["near-miss"], ["match"]]

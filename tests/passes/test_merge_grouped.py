import numpy as np
import pytest
from oracle import attribute, census, nodes

from graphedit.passes.catalogue import merge_grouped, split_grouped
from tests.passes.lowered import CONVS, assert_still_quantized, plain
from tests.passes.shown import explained, results
from tests.passes.sketch import Geometry, Sketch, matches, refusal, seeds, with_last_node_in_if


@seeds(30)
def test_it_undoes_split_grouped(seed, rewrite):
    net = Sketch(seed)
    rank, groups = net.between(1, 3), net.between(2, 3)
    x = net.data([net.symbolic("n", 1), 2 * groups, *net.several(rank, 7, 8)])
    geometry = net.geometry(rank, transposed=net.may_transpose())
    model = net.packaged(net.convolve(x, 2 * groups, 3 * groups, geometry, groups))
    split = rewrite(split_grouped, model, **net.runs())
    back = rewrite(merge_grouped, split.model, **net.runs()).model
    assert split.steps
    assert [attribute(conv, "group") for conv in nodes(back, *CONVS)] == [groups] * len(nodes(model, *CONVS))
    assert_still_quantized(net, back)


def halves(net, x):
    net.add("Split", x, axis=1, split=[2, 2], outputs=["low", "high"])
    return "low", "high"


def test_slices_count_and_a_missing_bias_is_zeros(rewrite):
    net, x = plain()
    low, high = (net.add("Slice", x, starts=[start], ends=[start + 2], axes=[1]) for start in (0, 2))
    convs = net.conv("a", low, 2, 3), net.add("Conv", high, net.noise(3, 2, 3, 3))
    assert census(rewrite(merge_grouped, net.finish(net.add("Concat", *convs, axis=-3))).model) == {"Conv": 1}


def test_run_time_weights_are_joined_at_run_time(rewrite):
    net, x = plain()
    convs = [net.add("Conv", half, net.input(f"{half}_w", [3, 2, 3, 3])) for half in halves(net, x)]
    assert census(rewrite(merge_grouped, net.finish(net.add("Concat", *convs, axis=1))).model) == {
        "Conv": 1,
        "Concat": 1,
    }


def with_own_weight_scales(opset):
    net, x = plain(opset=opset)
    net.add("Split", x, axis=1, outputs=["low", "high"])
    convs = [
        net.add("Conv", half, net.add("DequantizeLinear", net.random.integers(-9, 9, (3, 2, 1, 1), np.int8), scale))
        for half, scale in (("low", np.float32(0.1)), ("high", np.float32(0.3)))
    ]
    return net.finish(net.add("Concat", *convs, axis=1))


def test_a_scale_for_each_branch_becomes_one_for_each_channel(rewrite):
    assert census(rewrite(merge_grouped, with_own_weight_scales(13)).model) == {"Conv": 1, "DequantizeLinear": 1}


def test_before_opset_13_there_is_no_such_scale():
    assert refusal(merge_grouped, with_own_weight_scales(12)) == "each weight is its own kind"


@pytest.mark.parametrize(
    ("order", "second", "also", "reason"),
    [
        (-1, {}, [], "they read 2…3, 0…1 of 4"),
        (1, {"kernel": (5, 5), "pads": [1, 1, 1, 1]}, [], "b is unlike a"),
        (1, {}, ["a"], "a is needed elsewhere too"),
    ],
)
def test_refusals(order, second, also, reason):
    net, x = plain()
    low, high = halves(net, x)
    convs = [net.conv("a", low, 2, 3), net.conv("b", high, 2, 3, **second)]
    assert refusal(merge_grouped, net.finish(net.add("Concat", *convs[::order], axis=1), *also)) == reason


def test_results_with_different_scales_are_refused():
    net, x = plain()
    convs = [net.convolve(half, 2, 3, Geometry([1, 1])) for half in halves(net, x)]
    rounded = [
        net.add("QuantizeLinear", conv, np.float32(scale)) for conv, scale in zip(convs, (0.1, 0.2), strict=True)
    ]
    assert "different scales" in refusal(merge_grouped, net.finish(net.add("Concat", *rounded, axis=1)))


def test_integer_weights_with_different_zero_points_are_refused():
    net, x = plain(form="integer")
    convs = [
        net.add("ConvInteger", half, np.ones((3, 2, 1, 1), np.uint8), net.zero, np.uint8(zero))
        for half, zero in zip(halves(net, x), (3, 5), strict=True)
    ]
    assert refusal(merge_grouped, net.finish(net.add("Concat", *convs, axis=1))) == "each weight zero is its own kind"


def joined(net, *convs, axis=1):
    return net.finish(net.add("Concat", *convs, axis=axis))


FUSED = "com.microsoft:FusedConv"
UNLIKE = {
    "op": [("Conv", {}), ("ConvTranspose", {})],
    "dilation": [("Conv", {"pads": [1] * 4}), ("Conv", {"pads": [2] * 4, "dilations": [2, 2]})],
    "pads": [("Conv", {"pads": [1, 0, 0, 0]}), ("Conv", {"pads": [0, 0, 1, 0]})],
    "auto_pad": [("Conv", {"auto_pad": "SAME_UPPER"}), ("Conv", {"auto_pad": "SAME_LOWER"})],
    "output_shape": [("ConvTranspose", {"output_shape": [7, 7]}), ("ConvTranspose", {"output_shape": [6, 6]})],
    "activation": [(FUSED, {"activation": "Relu"}), (FUSED, {"activation": "Tanh"})],
    "slope": [(FUSED, {"activation": "LeakyRelu", "activation_params": [slope]}) for slope in (0.1, 0.3)],
    "fused or not": [("Conv", {}), (FUSED, {})],
}


@pytest.mark.parametrize("difference", UNLIKE)
def test_convs_that_differ_in_one_setting_are_not_groups(difference):
    net, x = plain(sizes=("h", "w"))
    convs = [
        net.op(op, name, half, net.value(net.noise(2, 2, 2, 2)), **settings)
        for name, half, (op, settings) in zip("ab", halves(net, x), UNLIKE[difference], strict=True)
    ]
    assert refusal(merge_grouped, net.model(net.add("Concat", *convs, axis=1))) == "b is unlike a"


def test_convs_of_other_widths_or_weight_types_are_not_groups():
    net, x = plain()
    low, high = halves(net, x)
    assert refusal(merge_grouped, joined(net, net.conv("a", low, 2, 2), net.conv("b", high, 2, 4))) == "b is unlike a"
    net, x = plain(form="integer")
    convs = [
        net.op("ConvInteger", name, half, net.value(np.ones((3, 2, 1, 1), dtype)))
        for name, half, dtype in zip("ab", halves(net, x), (np.uint8, np.int8), strict=True)
    ]
    assert refusal(merge_grouped, net.model(net.add("Concat", *convs, axis=1))) == "b is unlike a"


def test_convs_with_the_same_weights_shape_and_other_groups_are_not_groups():
    net, x = plain(channels=6)
    net.add("Split", x, axis=1, split=[2, 4], outputs=["low", "high"])
    convs = net.conv("a", "low", 2, 4), net.conv("b", "high", 4, 4, group=2)
    assert refusal(merge_grouped, joined(net, *convs)) == "b is unlike a"


@pytest.mark.parametrize(("count", "read"), [(4, "0…2, 3…5, 6…8, 9…11 of 12"), (5, "0…2, 3…5, 6…8, 9…11, … of 15")])
def test_the_maths_counts_the_groups_of_grouped_branches(count, read, rewrite):
    net, x = plain(channels=3 * count)
    net.add("Split", x, axis=1, num_outputs=count, outputs=(parts := [f"part{index}" for index in range(count)]))
    model = joined(net, *(net.conv(f"on_{part}", part, 3, 3, (3, 2), group=3) for part in parts))
    maths, found = explained("merge-grouped", model)
    assert found == [f"they read {read}", f"there are {count}", "it does"]
    assert results(maths, "group count", "H size", "W size") == [3 * count, 4, 5]
    assert census(rewrite(merge_grouped, model).model) == {"Conv": 1}


def slices(net, x, *bounds, axes=(1,)):
    return [net.add("Slice", x, starts=starts, ends=ends, axes=list(axes)) for starts, ends in bounds]


def split(net, x, **settings):
    net.add("Split", x, num_outputs=2, outputs=["low", "high"], **settings)
    return "low", "high"


def convs_on(net, parts, channels=2):
    return [net.conv(f"on_{part}", part, channels, 2, (1, 1)) for part in parts]


NO_GROUPS = {
    "joined along the rows": lambda net, x: (convs_on(net, halves(net, x)), 2),
    "one branch": lambda net, x: (convs_on(net, slices(net, x, ([0], [4])), 4), 1),
    "a third input that is no conv": lambda net, x: ([*convs_on(net, halves(net, x)), x], 1),
    "a third conv on the whole": lambda net, x: ([*convs_on(net, halves(net, x)), *convs_on(net, [x], 4)], 1),
    "a branch that is no conv": lambda net, x: ([net.add("Relu", half) for half in halves(net, x)], 1),
    "nothing cuts": lambda net, x: (convs_on(net, [net.add("Relu", x), net.add("Neg", x)], 4), 1),
    "two sources": lambda net, x: (
        convs_on(net, [*slices(net, x, ([0], [2])), *slices(net, net.add("Neg", x), ([2], [4]))]),
        1,
    ),
    "rows are split": lambda net, x: (convs_on(net, split(net, x, axis=2), 4), 1),
    "the batch is split": lambda net, x: (convs_on(net, split(net, x), 4), 1),
    "rows are sliced": lambda net, x: (convs_on(net, slices(net, x, ([0], [2]), ([2], [4]), axes=[2]), 4), 1),
    "rows are sliced too": lambda net, x: (
        convs_on(net, slices(net, x, ([0, 1], [2, 5]), ([2, 1], [4, 5]), axes=[1, 2])),
        1,
    ),
    "another domain's Slice": lambda net, x: (
        convs_on(net, [net.add("other:Slice", x, starts=[at], ends=[at + 2], axes=[1]) for at in (0, 2)]),
        1,
    ),
    "a scale for each channel": lambda net, x: (
        [net.add("QuantizeLinear", conv, np.float32([0.1, 0.2])) for conv in convs_on(net, halves(net, x))],
        1,
    ),
    "a run decides the cut": lambda net, x: (
        convs_on(net, [net.add("Slice", x, [0], net.input("end", [1], 7), [1]), *slices(net, x, ([2], [4]))]),
        1,
    ),
}


@pytest.mark.parametrize("case", NO_GROUPS)
def test_what_only_looks_like_groups_is_left(case):
    net = Sketch(form="float", opset=18)
    inputs, axis = NO_GROUPS[case](net, net.data([2, 4, 6, 6]))
    assert matches(merge_grouped, net.model(net.add("Concat", *inputs, axis=axis))) == []


@pytest.mark.parametrize("shape", [None, [1, "c", 6, 6]])
def test_unknown_channels_are_left(shape):
    net = Sketch(form="float", opset=18)
    convs = convs_on(net, halves(net, net.data(shape)))
    assert matches(merge_grouped, net.model(net.add("Concat", *convs, axis=1))) == []


@pytest.mark.parametrize(
    ("order", "axis", "size", "joins"), [(1, 0, 6, 0), (1, None, 6, 0), (-1, 0, 6, 1), (1, 1, 3, 1)]
)
def test_run_time_weights_that_were_split_in_order_are_used_whole(order, axis, size, joins, rewrite):
    net, x = plain()
    whole = net.input("w", [size, 12 // size, 3, 3])
    net.add("Split", whole, axis=axis, num_outputs=2, outputs=["w0", "w1"])
    convs = [net.add("Conv", *pair) for pair in zip(halves(net, x), ["w0", "w1"][::order], strict=True)]
    result = rewrite(merge_grouped, joined(net, *convs))
    assert (result.steps, census(result.model)["Concat"]) == (1, joins)


@pytest.mark.parametrize("constant", [True, False])
def test_fused_sums_are_joined_by_channel(constant, rewrite):
    net, x = plain()
    convs = [
        net.add(FUSED, half, net.noise(3, 2, 1, 1), net.noise(3), term, activation="Relu")
        for half in halves(net, x)
        for term in [net.noise(1, 3, 6, 6) if constant else net.input(f"{half}_term", [1, 3, 6, 6])]
    ]
    assert census(rewrite(merge_grouped, joined(net, *convs)).model)["FusedConv"] == 1


@pytest.mark.parametrize("quantized", [True, False])
def test_a_bias_that_cannot_be_filled_up_with_zeros_is_refused(quantized):
    net, x = plain()
    low, high = halves(net, x)
    bias = net.add("DequantizeLinear", np.int32([1, 2]), np.float32(0.1)) if quantized else net.input("bias", [2])
    convs = net.add("Conv", low, net.noise(2, 2, 1, 1), bias), net.add("Conv", high, net.noise(2, 2, 1, 1))
    assert refusal(merge_grouped, joined(net, *convs)) == "each bias is its own kind"


def quantized_pair(**second):
    """Two QLinearConvs that are alike, but for the operands in `second`. A name stands for an input."""
    net, x = plain(form="qlinear")
    zero = np.zeros((), net.zero.dtype)
    same = {"scale": np.float32(0.1), "zero": zero, "weight": np.int8([[[[3]], [[-2]]]] * 2)}
    same |= {"weight_scale": np.float32(0.02), "weight_zero": np.int8(0), "out_scale": np.float32(0.1), "out": zero}
    second = {role: net.input(value, []) if isinstance(value, str) else value for role, value in second.items()}
    low, high = halves(net, x)
    return joined(
        net, net.add("QLinearConv", low, *same.values()), net.add("QLinearConv", high, *(same | second).values())
    )


@pytest.mark.parametrize(
    ("second", "role"),
    [
        ({"scale": np.float32(0.2)}, "data scale"),
        ({"scale": "given"}, "data scale"),
        ({"out_scale": np.float32(0.2)}, "output scale"),
        ({"weight_scale": "given"}, "weight scale"),
    ],
)
def test_scales_that_cannot_become_one_input_are_refused(second, role):
    assert refusal(merge_grouped, quantized_pair(**second)) == f"each {role} is its own kind"


@pytest.mark.parametrize("scale", [np.float32(0.02), np.float32(0.05), np.float32([0.03, 0.05])])
def test_integer_weights_keep_their_own_scales(scale, rewrite):
    result = rewrite(merge_grouped, quantized_pair(weight_scale=scale), step=1)
    assert census(result.model)["QLinearConv"] == 1


@pytest.mark.parametrize("second", [(0.2, 3), (0.1, 4), None])
@pytest.mark.parametrize("side", ["data", "result"])
def test_branches_that_are_quantized_otherwise_are_refused(side, second):
    net, x = plain()
    if side == "data":
        x = net.add("QuantizeLinear", x, np.float32(0.1))
    branches = []
    for half, grid in zip(halves(net, x), [(0.1, 3), second], strict=True):
        grid = grid and (np.float32(grid[0]), np.uint8(grid[1]))
        if side == "data":
            half = net.add("DequantizeLinear", half, *(grid or [np.float32(0.1)]))
        y = net.conv(f"on_{half}", half, 2, 2)
        branches.append(net.add("QuantizeLinear", y, *(grid or [np.float32(0.1)])) if side == "result" else y)
    assert "different scales" in refusal(merge_grouped, joined(net, *branches))


@pytest.mark.parametrize("needed", ["conv", "rounded", "its shape"])
def test_a_quantized_branch_that_is_needed_elsewhere_is_refused(needed):
    net, x = plain()
    convs = convs_on(net, halves(net, x))
    rounded = [net.add("QuantizeLinear", conv, np.float32(0.1)) for conv in convs]
    name = convs[1] if needed == "conv" else rounded[1]
    also = net.add("Shape", name) if needed == "its shape" else name
    model = net.finish(net.add("Concat", *rounded, axis=1), also)
    assert refusal(merge_grouped, model) == f"{name} is needed elsewhere too"


def test_convs_outside_the_body_that_joins_them_are_left():
    net, x = plain()
    with_last_node_in_if(model := joined(net, *convs_on(net, halves(net, x))))
    assert matches(merge_grouped, model) == []


def test_weights_from_one_node_that_is_no_split_are_joined(rewrite):
    net, x = plain(channels=3)
    net.add("Split", x, axis=1, num_outputs=3, outputs=["a", "b", "c"])
    operands = net.input("w", [1, 1, 1, 1]), net.noise(1, 1, 1, 1)
    net.add("LayerNormalization", *operands, axis=0, outputs=["normal", "mean", "spread"])
    convs = [net.add("Conv", *pair) for pair in zip("abc", ["normal", "mean", "spread"], strict=True)]
    assert census(rewrite(merge_grouped, joined(net, *convs)).model)["Concat"] == 1


def test_scales_for_an_unknown_number_of_rows_are_refused():
    net, x = plain(form="qlinear")
    grid, weight = (np.float32(0.1), net.zero), net.input("w", ["m", 2, 1, 1], 3)
    convs = [
        net.add("QLinearConv", half, *grid, weight, np.float32(scale), np.int8(0), *grid)
        for half, scale in zip(halves(net, x), (0.1, 0.2), strict=True)
    ]
    assert refusal(merge_grouped, net.model(net.add("Concat", *convs, axis=1))) == "each weight scale is its own kind"


def test_zero_points_that_vary_already_are_joined():
    net, x = plain(form="integer")
    convs = [
        net.add("ConvInteger", half, np.ones((2, 2, 1, 1), np.uint8), net.zero, np.uint8(zeros))
        for half, zeros in zip(halves(net, x), ([1, 2], [3, 4]), strict=True)
    ]
    assert [match.status for match in matches(merge_grouped, net.model(net.add("Concat", *convs, axis=1)))] == ["match"]

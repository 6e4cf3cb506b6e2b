import numpy as np
import pytest
from oracle import attribute, census, nodes

from graphedit.passes.catalogue import merge_grouped, split_grouped
from tests.passes.lowered import CONVS, assert_still_quantized, plain
from tests.passes.sketch import Geometry, Sketch, refusal, seeds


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

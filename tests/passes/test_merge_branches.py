import numpy as np
import onnx
import pytest
from oracle import attribute, census, nodes

from graphedit.graph.errors import UserError
from graphedit.passes.catalogue import merge_branches
from tests.passes.lowered import normalised, plain
from tests.passes.shown import explained, results
from tests.passes.sketch import Geometry, Sketch, matches, refusal, seeds, with_last_node_in_if


@seeds(30)
def test_any_block_becomes_one_conv(seed, rewrite):
    net = Sketch(seed, form="float", opset=7 + seed % 6)
    rank, groups = net.between(1, 3), net.pick(1, 2, 4)
    strides, dilations = net.several(rank, 1, net.between(1, 2)), net.several(rank, 1, 2)
    x = net.data([2, 4, *(net.symbolic(f"s{axis}", 7) if net.chance(0.4) else 8 for axis in range(rank))])
    terms = [x] * (max(strides) == 1 and net.chance(0.7))
    for kernel in [[3] * rank, *([net.pick(1, 3) for _ in range(rank)] for _ in range(net.between(1, 3)))]:
        pads = [d * (k // 2) for k, d in zip(kernel, dilations, strict=True)] * 2
        terms.append(
            net.convolve(x, 4, 4, Geometry(kernel, {"strides": strides, "dilations": dilations, "pads": pads}), groups)
        )
    terms = [normalised(net, term, 4) if net.chance(0.6) else term for term in net.shuffled(terms)]
    while len(terms) > 1:
        terms = net.shuffled([net.add(net.pick("Add", "Sum"), *terms[:2]), *terms[2:]])
    result = rewrite(merge_branches, net.packaged(terms[0]), **net.runs())
    assert census(result.model)["Conv"] == result.steps > 0
    assert {"Add", "Sum", "BatchNormalization"}.isdisjoint(census(result.model))


def test_other_terms_stay_and_a_kernel_may_sit_off_centre(rewrite):
    net, x = plain(sizes=[8])
    convs = net.conv("causal", x, 4, 4, [3], pads=[2, 0]), net.conv("centred", x, 4, 4, [3], pads=[1, 1])
    model = net.finish(net.add("Sum", convs[0], net.input("other", [1, 4, 8]), net.add("Mul", convs[1], np.float32(3))))
    conv, add = nodes(rewrite(merge_branches, model).model)
    assert (attribute(conv, "kernel_shape"), attribute(conv, "pads"), add.input[1]) == ([4], [2, 1], "other")


def test_a_cross_that_would_cost_more_has_to_be_asked_for(rewrite):
    net, x = plain()
    convs = net.conv("row", x, 4, 4, (1, 3), pads=[0, 1, 0, 1]), net.conv("column", x, 4, 4, (3, 1), pads=[1, 0, 1, 0])
    model = net.finish(net.add("Add", *convs))
    assert refusal(merge_branches, model) == "it has 9 taps, and they have 6"
    assert census(rewrite(merge_branches, model, at="row").model) == {"Conv": 1}


@pytest.mark.parametrize(
    ("outputs", "settings", "reason"),
    [
        (4, {"group": 2}, "their groups or channels differ"),
        (1, {}, "their groups or channels differ"),
        (4, {"kernel": (6, 6)}, "their strides or sizes differ"),
    ],
)
def test_unlike_branches_are_refused(outputs, settings, reason):
    net, x = plain()
    convs = net.conv("a", x, 4, 4), net.conv("b", x, 4, outputs, **settings)
    assert refusal(merge_branches, net.finish(net.add("Add", *convs))) == reason


def test_run_time_weights_are_refused():
    net, x = plain()
    model = net.finish(net.add("Add", x, net.add("Conv", x, net.input("w", [4, 4, 1, 1]))))
    assert refusal(merge_branches, model) == "w is only known at run time"


def test_a_branch_with_an_activation_or_another_reader_is_no_candidate():
    net, x = plain()
    shared, active = net.conv("shared", x, 4, 4, (1, 1)), net.add("Relu", net.conv("active", x, 4, 4, (1, 1)))
    assert matches(merge_branches, net.finish(net.add("Sum", x, shared, active), shared)) == []


@pytest.mark.parametrize(
    ("size", "first", "second"),
    [
        (6, {"kernel": [1], "strides": [2]}, {"kernel": [4]}),  # three cells each, from other places
        (6, {"kernel": [3], "strides": [2], "pads": [1, 1]}, {"kernel": [1], "strides": [2], "pads": [0, 1]}),
        ("w", {"kernel": [1], "strides": [2]}, {"kernel": [1]}),
        ("w", {"kernel": [3], "strides": [2], "pads": [1, 0]}, {"kernel": [1], "strides": [2]}),
        ("w", {"kernel": [3], "pads": [1, 0]}, {"kernel": [1]}),
        ("w", {"kernel": [3], "pads": [0, 1]}, {"kernel": [1]}),
        ("w", {"kernel": [3], "pads": [1, 1], "dilations": [2]}, {"kernel": [1]}),
    ],
)
def test_windows_that_part_on_one_axis_are_refused(size, first, second):
    net, x = plain(sizes=[size])
    model = net.model(net.add("Add", net.conv("a", x, 4, 4, **first), net.conv("b", x, 4, 4, **second)))
    assert refusal(merge_branches, model) == "their strides or sizes differ"


@pytest.mark.parametrize(("size", "pads"), [(6, [1, 0]), (7, [1, 1]), ("w", [2, 0]), ("w", [0, 2])])
def test_windows_move_together_whatever_side_is_padded(size, pads, rewrite):
    net, x = plain(sizes=[size])
    convs = net.conv("a", x, 4, 4, [3], strides=[2], pads=pads), net.conv("b", x, 4, 4, [1], strides=[2])
    assert census(rewrite(merge_branches, net.finish(net.add("Add", *convs)), **net.runs()).model) == {"Conv": 1}


def test_the_maths_gives_the_offsets_and_the_kernel_that_covers_them():
    net, x = plain(sizes=(9, 7))
    wide = net.conv("wide", x, 4, 6, (3, 2), dilations=[3, 1], pads=[3, 1, 3, 0], strides=[2, 1])
    model = net.finish(net.add("Add", wide, net.conv("point", x, 4, 6, (1, 1), strides=[2, 1])))
    maths, found = explained("merge-branches", model)
    assert found == ["2 branches, 4 → 6", "they are in the file", "the stride is 2×1", "it has 6 taps, and they have 7"]
    assert (maths["H offsets"], maths["W offsets"]) == ("[-3, 0, 3] ∪ [0]", "[-1, 0] ∪ [0]")
    assert results(maths, "H kernel", "H span", "H size", "W kernel", "W span", "W size") == [3, 7, 5, 2, 2, 7]
    assert "Σ α·W" in maths["weight sum"]


def test_a_shortcut_cannot_stand_beside_a_conv_that_widens():
    net, x = plain(channels=1)
    model = net.finish(net.add("Add", x, net.conv("conv", x, 1, 4, (1, 1))))
    assert refusal(merge_branches, model) == "their groups or channels differ"


def test_convs_of_the_same_group_width_and_other_groups_are_refused():
    net = Sketch(form="float", opset=18)
    x = net.data([1, "c", 6, 6])
    model = net.model(net.add("Add", net.conv("a", x, 1, 1), net.conv("b", x, 2, 2, group=2)))
    assert refusal(merge_branches, model) == "their groups or channels differ"


def test_a_run_time_bias_is_refused():
    net, x = plain()
    model = net.finish(net.add("Add", x, net.add("Conv", x, net.noise(4, 4, 1, 1), net.input("b", [4]))))
    assert refusal(merge_branches, model) == "b is only known at run time"


def test_a_scale_that_varies_over_the_image_is_refused(rewrite):
    net, x = plain()
    scaled = net.add("Mul", net.conv("conv", x, 4, 4, (1, 1)), net.noise(6))
    result = rewrite(merge_branches, net.finish(net.add("Add", x, scaled)))
    assert (result.steps, len(result.refusals)) == (0, 1)


def test_scales_and_shifts_apply_in_their_order(rewrite):
    net, x = plain()
    y = net.add("Mul", net.add("Add", net.conv("conv", x, 4, 4, (1, 1)), net.noise(4, 1, 1)), net.noise(4, 1, 1))
    y = net.add("Add", net.add("Add", x, net.add("Sub", y, net.noise(4, 1, 1))), net.noise(4, 1, 1))
    assert [match.at for match in matches(merge_branches, net.finish(y))] == ["add4"]  # the last Add is a shift
    assert census(rewrite(merge_branches, net.finish(y)).model) == {"Conv": 1, "Add": 1}


@pytest.mark.parametrize(("value", "reason"), [(30_000, ""), (40_000, "they overflow their type")])
def test_half_precision_weights_have_to_fit(value, reason):
    net, x = plain(form="half")
    convs = [net.add("Conv", x, np.full((4, 4, 1, 1), value, np.float16)) for _ in range(2)]
    assert [match.reason for match in matches(merge_branches, net.model(net.add("Add", *convs)))] == [reason]


def test_a_sum_of_sums_is_one_place_unless_the_inner_is_needed(rewrite):
    for needed, places in ((False, ["outer"]), (True, ["inner", "outer"])):
        net, x = plain()
        a, b, c, d = (net.conv(name, x, 4, 4, (1, 1)) for name in "abcd")
        inner = net.op("Add", "inner", a, b)
        model = net.finish(net.op("Sum", "outer", inner, c, d), *[inner] * needed)
        assert [match.at for match in matches(merge_branches, model)] == places
        assert census(rewrite(merge_branches, model).model)["Conv"] == len(places)


def test_a_sum_may_feed_anything(rewrite):
    net, x = plain()
    model = net.finish(net.add("Relu", net.add("Add", x, net.conv("conv", x, 4, 4, (1, 1)))))
    assert census(rewrite(merge_branches, model).model) == {"Conv": 1, "Relu": 1}


@pytest.mark.parametrize("case", ["read twice", "its shape is read", "no conv", "a product", "other sources"])
def test_what_only_looks_like_branches_is_left(case):
    net, x = plain()
    conv = net.conv("conv", x, 4, 4, (1, 1))
    outputs = {
        "read twice": lambda: [net.add("Sum", x, conv, conv)],
        "its shape is read": lambda: [net.add("Add", x, conv), net.add("Shape", conv)],
        "no conv": lambda: [net.add("Add", x, net.add("Mul", x, np.float32(2))), conv],
        "a product": lambda: [net.add("Add", x, net.add("Mul", x, conv))],
        "other sources": lambda: [net.add("Add", net.add("Abs", x), conv)],
    }
    assert matches(merge_branches, net.finish(*outputs[case]())) == []


def test_windows_have_to_move_together_on_every_axis():
    net, x = plain()
    convs = net.conv("a", x, 4, 4, (1, 1), strides=[1, 2]), net.conv("b", x, 4, 4, (1, 4))
    assert refusal(merge_branches, net.finish(net.add("Add", *convs))) == "their strides or sizes differ"


def test_the_merged_kernel_is_as_sparse_as_its_branches(rewrite, cli, tmp_path):
    net, x = plain(sizes=(9, 9))
    convs = [net.conv(name, x, 4, 4, (3, 1), dilations=[3, 1], strides=[2, 2], pads=[1, 0, 1, 0]) for name in "ab"]
    model = net.finish(net.add("Add", *convs))
    [conv] = nodes(rewrite(merge_branches, model).model)
    assert attribute(conv, "dilations") == [3, 1]
    assert "the stride is 2×2" in explained("merge-branches", model)[1]
    onnx.save(model, path := tmp_path / "model.onnx")
    rows = [line.split() for line in cli("explain", path, "-p", "merge-branches")[1].splitlines()]
    assert sum("after" in row[:2] for row in rows) >= 2  # a row of cells for each axis


def test_a_kernel_too_large_to_hold_is_not_written(rewrite):
    net, x = plain(sizes=(1, 1))
    convs = [net.conv(f"d{d}", x, 4, 4, dilations=[d, d], pads=[d] * 4) for d in (9_000, 9_001)]
    with pytest.raises(UserError, match="the merged weights"):
        rewrite(merge_branches, net.model(net.add("Add", *convs)), at="d9000")


def test_branches_outside_the_body_that_sums_them_are_left():
    net, x = plain()
    with_last_node_in_if(model := net.finish(net.add("Add", x, net.conv("conv", x, 4, 4, (1, 1)))))
    attribute(model.graph.node[-1], "else_branch").node[0].input[1] = x  # so that the conv has one reader
    assert matches(merge_branches, model) == []


def test_an_add_that_broadcasts_in_the_old_way_is_no_sum():
    net, x = plain(opset=6)
    assert matches(merge_branches, net.model(net.add("Add", x, net.conv("conv", x, 4, 4, (1, 1)), broadcast=1))) == []

import numpy as np
import pytest
from oracle import attribute, census, nodes

from graphedit.passes.catalogue import merge_branches
from tests.passes.lowered import normalised, plain
from tests.passes.sketch import Geometry, Sketch, matches, refusal, seeds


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

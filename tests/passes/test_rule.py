"""What the kit does for every rule, and what a rule writes that its working does not tell."""

import numpy as np
import pytest
from oracle import attribute, census, nodes

from graphedit.passes.catalogue import (
    conv1d_to_conv2d,
    flatten_atrous,
    fuse_pad_mode,
    hoist_pad,
    infer_layout,
    sink_scale,
    split_stride,
)
from graphedit.passes.kit.padding import fill_from_zero
from graphedit.passes.kit.rule import Rule
from tests.passes.lowered import plain
from tests.passes.sketch import matches, refusal


def strided():
    net, x = plain()
    return net.finish(net.conv("conv", x, 4, 4, strides=[2, 2]))


def test_the_summary_is_the_first_line_of_the_docstring():
    assert split_stride.summary == "Strided Conv  ⇒  Conv with a smaller stride → 1×1 MaxPool that subsamples"
    assert Rule("bare", {"Conv"}, lambda _: None).summary == ""


def test_a_match_rests_only_on_its_own_rules_laws_and_a_near_miss_on_none():
    def doubting(site):
        build = split_stride.body(site)
        site.require("it is wanted", site.opset < 0, "it is not", "")
        return build

    rules = (
        split_stride,
        Rule("borrowed", {"Conv"}, split_stride.body),
        Rule("no", {"Conv"}, doubting, laws=split_stride.laws),
    )
    assert [matches(rule, strided())[0].laws for rule in rules] == [list(split_stride.laws), [], []]


def test_the_reason_is_what_cannot_be_waived():
    def both(site):
        site.involve(site.root)
        site.prefer("it pays", False, "it does not pay", "")
        site.require("it is right", False, "it is wrong", "")
        return lambda _: None

    assert refusal(Rule("both", {"Conv"}, both), strided()) == "it is wrong"


@pytest.mark.parametrize(("kind", "op"), [("conv", "a Pad"), ("deconv", "a Slice")])
def test_hoist_pad_says_which_op_takes_the_pads(kind, op):
    net, x = plain()
    [match] = matches(hoist_pad, net.finish(getattr(net, kind)("conv", x, 4, 4, [3, 3], pads=[1] * 4)))
    assert op in match.site.conditions[0].why


def test_hoist_pad_names_the_padding_mode(rewrite):
    net, x = plain()
    model = net.finish(net.conv("conv", net.pad("pad", x, [(1, 1), (1, 1)], mode="edge"), 4, 4))
    [match] = matches(hoist_pad, rewrite(fuse_pad_mode, model).model)
    assert match.site.notes[0].text.startswith("Its padding mode is edge.")


def test_the_new_row_of_a_1d_conv_has_no_dilation_that_a_backend_could_refuse(rewrite):
    net, x = plain(sizes=[8])
    result = rewrite(conv1d_to_conv2d, net.finish(net.conv("conv", x, 4, 4, [2], dilations=[3]))).model
    assert attribute(nodes(result, "Conv")[0], "dilations") == [1, 3]


@pytest.mark.parametrize(("fill", "zero", "apart"), [(5.0, 3.0, 2), (5, 3, 2), (None, None, None), ("z", "z", 0)])
def test_a_fill_is_counted_from_the_zero_point(fill, zero, apart):
    assert fill_from_zero(fill, zero)[0] == apart


@pytest.mark.parametrize("rule", [flatten_atrous, infer_layout], ids=lambda rule: rule.name)
def test_a_range_is_taken_once_though_its_scale_is_read_elsewhere(rule, rewrite):
    net, x = plain(sizes=[8])
    is_pair = rule is flatten_atrous
    y = net.conv("conv", net.to_batch("in", x, 4, [8], [2]), 4, 4, [1]) if is_pair else net.add("Transpose", x)
    net.add("DynamicQuantizeLinear", y, outputs=[cells := "cells", "scale", "zero"])
    y = net.to_space("out", cells, 4, [4], [2]) if is_pair else net.add("Transpose", cells)
    left = census(rewrite(rule, net.finish(y, net.add("Neg", "scale"))).model)
    assert (left["DynamicQuantizeLinear"], left["Transpose"]) == (1, 0)


def test_one_shift_for_all_channels_stays_one_number(rewrite):
    net, x = plain()
    y = net.conv("conv", net.add("Add", net.add("Mul", x, np.float32(2)), np.float32(3)), 4, 4, pads=[1] * 4)
    result = rewrite(sink_scale, net.finish(y)).model
    assert [list(w.dims) for w in result.graph.initializer if w.name in nodes(result, "Add")[0].input] == [[]]

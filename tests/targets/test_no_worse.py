"""Neither a repair nor `tidy` may add a violation."""

import pytest
from oracle import assert_equivalent, census

from graphedit.graph.ir.assemble import assemble
from graphedit.graph.ir.model import Model
from graphedit.samples.net import Net
from graphedit.session.passes import passes_named
from graphedit.session.repair import fix, violations
from graphedit.session.session import Session
from graphedit.session.set_target import set_target
from graphedit.targets import load_target, shipped_targets
from graphedit.targets.random_convs import random_conv
from tests.passes.sketch import seeds


def fixed(model, target):
    session = Session(Model(model), verify=False)
    before = violations(session, load_target(target))
    return before, fix(session, load_target(target)), assemble(session.model)


@seeds(40)
def test_a_repair_leaves_fewer_violations(seed):
    model = random_conv(0, seed).model()
    before, result, after = fixed(model, shipped_targets()[seed % 5])
    assert len(result.remaining) <= len(before)
    left = [each for each in result.remaining if each.limit.measure != "listed_op"]
    assert len(left) < len(before) if result.repairs else census(after) == census(model)
    assert_equivalent(model, after)


def test_a_3d_deconv_is_not_traded_for_tensors_of_rank_8():
    net = Net()
    model = net.model(net.deconv("up", net.input("x", [1, 2, 3, 3, 3]), 2, 2, (2, 2, 2), strides=[2, 2, 2]))
    before, result, _ = fixed(model, "tosa-spec")
    assert (result.repairs, result.remaining) == ([], before)


@pytest.mark.parametrize("target", ["tosa", "tosa-spec"])
def test_many_groups_are_joined_within_the_limit_on_lists(target):
    net = Net()
    _, result, after = fixed(
        net.model(net.conv("conv", net.input("x", [1, 132, 1, 1]), 132, 66, (1, 1), group=66)), target
    )
    assert result.remaining == [] and 1 < max(len(node.input) for node in after.graph.node) <= 64


@pytest.mark.parametrize(("target", "pads_left"), [("", 0), ("tensorrt-dla", 1)])
def test_tidy_leaves_a_pad_that_the_conv_may_not_have(target, pads_left):
    net = Net()
    x = net.conv("fits", net.pad("small", net.input("x", [1, 4, 8, 8]), [(1, 1)] * 2), 4, 4)
    session = Session(Model(net.model(net.conv("conv", net.pad("large", x, [(3, 3)] * 2), 4, 4))), verify=False)
    set_target(session, target)
    session.apply_all(*passes_named("tidy", session.rules))
    assert census(assemble(session.model))["Pad"] == pads_left
    assert len(violations(session, load_target("tensorrt-dla"))) == 1 - pads_left

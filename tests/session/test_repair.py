from oracle import assert_equivalent, attribute, census, nodes

from graphedit.graph.ir.assemble import assemble
from graphedit.graph.ir.model import Model
from graphedit.passes.catalogue import RULES, rules_named
from graphedit.session.recipe import replay
from graphedit.session.repair import fix, violations
from graphedit.session.session import Session
from graphedit.session.set_target import rules_for
from graphedit.targets import load_target, shipped_targets
from tests.passes.lowered import one_conv, plain
from tests.passes.sketch import Sketch, seeds


def chains(model, target, **options):
    session = Session(Model(model), verify=False, **options)
    return {each.limit.measure: each.repair for each in violations(session, load_target(target))}


@seeds(45)
def test_fix_repairs_what_lint_says_it_will_and_changes_no_result(seed, worker):
    net, target = Sketch(seed), load_target(shipped_targets()[seed % 5])
    model = one_conv(net, net.geometry(net.between(1, 3), transposed=net.may_transpose()))
    session = Session(Model(model), worker=worker)
    before = violations(session, target)

    fixed = fix(session, target)

    assert_equivalent(model, assemble(session.model), **net.runs())
    assert all(change.check.result().passed for repair in fixed.repairs for change in repair.changes)
    assert len(fixed.repairs) == len({each.node for each in before if each.repair})
    left = {each.limit.measure for each in fixed.remaining if "Conv" in each.node.op}
    assert left.isdisjoint(each.limit.measure for each in before if each.repair)
    assert not any(each.repair for each in fixed.remaining)


def test_ops_that_the_target_has_come_before_macs():
    net, x = plain(sizes=(12, 12))
    model = net.finish(net.conv("conv", x, 4, 4, dilations=[3, 3], pads=[3] * 4))
    assert chains(model, "tensorrt-dla") == {"padding_below_kernel": ("dilation-to-kernel",)}  # hoist-pad adds a Pad


def test_then_the_cheaper_chain_wins(tmp_path):
    (path := tmp_path / "npu.toml").write_text(
        'version = 1\n[[limit]]\nops = ["ConvTranspose"]\nstride = 1\nsource = "?"'
    )
    net, x = plain()
    dense = net.finish(net.deconv("up", x, 4, 4, (4, 4), strides=[2, 2]))
    assert chains(dense, str(path)) == {"stride": ("deconv-to-subpixel",)}  # it multiplies no inserted zeros
    net, x = plain()
    sparse = net.finish(net.deconv("up", x, 4, 4, (2, 2), strides=[2, 2], dilations=[7, 7]))
    assert chains(sparse, str(path)) == {"stride": ("deconv-to-conv",)}  # it keeps the dilation


def test_a_conv_for_every_channel_is_the_last_resort():
    net, x = plain(sizes=[6])
    model = net.finish(net.deconv("up", x, 4, 4, [3], strides=[2], group=4))
    assert chains(model, "tensorrt-dla")["groups"] == ("conv1d-to-conv2d", "deconv-to-subpixel")


def test_an_added_op_that_is_not_listed_is_reported(worker):
    net, x = plain(sizes=(12, 12))
    session = Session(Model(net.finish(net.conv("conv", x, 4, 4, dilations=[20, 20], pads=[20] * 4))), worker=worker)
    [left] = fix(session, load_target("tensorrt-dla")).remaining
    assert (left.node.op, str(left.limit)) == ("Pad", "listed op")


def test_the_cost_is_reported(worker):
    net, x = plain(sizes=(8, 8))
    session = Session(Model(net.finish(net.conv("conv", x, 4, 4, (1, 1), strides=[2, 1]))), worker=worker)
    [repair] = fix(session, load_target("ti-tidl")).repairs
    assert (repair.macs_before, repair.macs_after, repair.at_example_size) == (4 * 8 * 16, 8 * 8 * 16, False)


def test_a_limit_that_would_only_move_to_another_op_is_not_repaired():
    net, x = plain(sizes=("h", "w"))
    assert chains(net.finish(net.conv("conv", x, 4, 4, strides=[2, 2])), "tosa-spec") == {"exact_stride": ()}
    net, x = plain(sizes=("h", "w"))
    assert chains(net.finish(net.conv("conv", x, 4, 4, (1, 1), group=4)), "tensorrt-dla") == {"static": ()}


def test_given_sizes_count_as_static():
    net, x = plain(sizes=("h", "w"))
    assert chains(net.finish(net.conv("conv", x, 4, 4)), "tensorrt-dla", shapes={"x": (1, 4, 8, 8)}) == {}


def test_a_conv_inside_our_own_function_is_taken_out_and_judged(worker):
    net, x = plain(sizes=(8, 8))
    model = net.finish(net.conv("conv", net.pad("pad", x, [(1, 1), (1, 1)], mode="edge"), 4, 4, group=2))
    session = Session(Model(model), worker=worker)
    session.apply_all(*rules_named("fuse-pad-mode"))
    assert [each.repair for each in violations(session, load_target("tosa-spec"))] == [("hoist-pad", "split-grouped")]
    assert fix(session, load_target("tosa-spec")).remaining == []
    assert_equivalent(model, assemble(session.model))


def test_under_a_target_repairs_match_only_where_they_repair(worker):
    net, x = plain(sizes=(12, 12))
    x = net.conv("grouped", net.conv("usual", x, 4, 4, group=4, pads=[1] * 4), 4, 4, group=2)
    model = net.finish(net.conv("unusual", x, 4, 4, (2, 2), group=4))
    rules = rules_for(load_target("ti-tidl"))
    session = Session(Model(model), rules, worker=worker)
    split, hoist = rules_named("split-grouped,hoist-pad", rules)

    assert [(rule.name, rule.summary) for rule in rules] == [(rule.name, rule.summary) for rule in RULES]
    assert [(match.at, match.status) for match in session.matches(split)] == [("unusual", "match")]
    assert session.matches(hoist) == []
    session.apply_all(split)
    assert [attribute(conv, "group") for conv in nodes(assemble(session.model), "Conv")] == [4, 2, 1, 1, 1, 1]
    session.undo()
    assert census(assemble(session.model)) == census(model) and len(session.matches(split)) == 1


def test_a_pad_that_the_runtime_would_fold_back_is_no_repair():
    for length, wanted in ((16, {"pad_fits_folded_row": ("extend-kernel",)}), (17, {}), (24, {})):
        net, x = plain(sizes=[length])
        assert chains(net.finish(net.conv("conv", x, 4, 4, [7], pads=[3, 3])), "qnn-htp") == wanted
        net, x = plain(sizes=[length])
        assert (
            chains(net.finish(net.conv("conv", net.pad("pad", x, [(3, 3)]), 4, 4, [7])), "qnn-htp").keys()
            == wanted.keys()
        )


def test_a_recipe_outlives_a_correction_of_its_target():
    net, x = plain(sizes=(8, 8))
    model = net.finish(net.conv("conv", x, 4, 4, group=2))
    for where in ({}, {"at": "conv"}):
        session = Session(Model(model), verify=False)
        replay(session, [{"pass": "split-grouped", "target": "tosa", **where}])
        assert census(assemble(session.model))["Conv"] == 2


def test_a_worse_repair_has_to_be_asked_for():
    net, x = plain(sizes=(12, 12))
    rules = rules_for(load_target("tensorrt-dla"))
    session = Session(Model(net.finish(net.conv("conv", x, 4, 4, dilations=[3, 3], pads=[3] * 4))), rules, verify=False)
    [match] = session.matches(*rules_named("hoist-pad", rules))
    assert (match.reason, match.is_sound) == ("dilation-to-kernel is better", True)

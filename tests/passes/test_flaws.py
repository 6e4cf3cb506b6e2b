import numpy as np
import onnx
import pytest

from graphedit.graph.ir.model import Model
from graphedit.passes.catalogue import RULES, focus_to_conv, fold_scale, hoist_pad
from graphedit.passes.kit.rule import Rule
from graphedit.samples.more_rewrites import BUILDERS
from graphedit.session.repair import violations
from graphedit.session.session import Session
from graphedit.targets import load_target
from tests.passes.lowered import plain
from tests.passes.sketch import matches, refusal


@pytest.mark.parametrize("name", ["fold-batchnorm", "fold-scale", "merge-grouped", "merge-branches", "deconv-to-conv"])
def test_no_pass_builds_on_a_node_that_lacks_an_input(name):
    for place, whole in enumerate(BUILDERS[name]().graph.node):
        if whole.op_type in ("Conv", "ConvTranspose", "BatchNormalization", "Mul", "Add"):
            model = BUILDERS[name]()
            del model.graph.node[place].input[1:]
            session = Session(Model(model), verify=False)
            found = [match for rule in RULES for match in session.matches(rule) if not match.failed]
            assert all(node.label != whole.name for match in found for node in match.site.nodes)
            assert not any(v.repair for v in violations(session, load_target("tosa")) if v.node.label == whole.name)


def test_the_flaw_is_the_reason():
    net, x = plain()
    model = net.model(net.op("Conv", "conv", x, net.weight("w", 2, 4, 3, 3), net.weight("b", 3), pads=[1] * 4))
    assert refusal(hoist_pad, model) == "conv is malformed: its bias is not one number for each output channel"


def test_a_conv_that_gets_other_channels_than_its_weights_take_is_malformed():
    net, x = plain(sizes=[8, 8])
    model = net.model(net.conv("conv", net.add("SpaceToDepth", x, blocksize=2), 8, 4))
    assert refusal(focus_to_conv, model) == "conv is malformed: its weights take 8 channels, but it gets 16"


def test_weights_that_cannot_be_read_are_a_near_miss():
    net, x = plain()
    model = net.finish(net.add("Mul", net.conv("conv", x, 4, 4), np.float32(2)))
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], "gone.data")
    assert "gone.data" in refusal(fold_scale, model)


def test_a_bug_in_a_rule_is_not_taken_for_a_flaw():
    net, x = plain()
    with pytest.raises(IndexError):
        matches(Rule("buggy", {"Conv"}, lambda site: site.root.inputs[9]), net.finish(net.conv("conv", x, 4, 4)))

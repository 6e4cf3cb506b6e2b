import random

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from shelf import EVERY_FILE, TOUR

from graphedit.graph.diff.report import Diff
from graphedit.graph.io.files import load
from graphedit.graph.ir.model import Model, subgraphs
from graphedit.graph.manual_edits.insert import Insert
from graphedit.graph.manual_edits.interface import AddOutput, SetInputShape
from graphedit.graph.manual_edits.nodes import Bypass, Reconnect, SetAttribute
from graphedit.passes.core.fuse_pad import fuse_pad
from graphedit.samples.net import Net
from graphedit.session.session import Session


def disguised(model):
    """Every name replaced, and the nodes shuffled."""
    model, names = onnx.ModelProto.FromString(model.SerializeToString()), {"": ""}

    def rename(graph):
        for each in (*graph.input, *graph.output, *graph.initializer, *graph.value_info):
            each.name = names.setdefault(each.name, f"t{len(names)}")
        for node in graph.node:
            node.name = ""
            for tensors in (node.input, node.output):
                tensors[:] = [names.setdefault(name, f"t{len(names)}") for name in tensors]
            for _, body in subgraphs(node):
                rename(body)

    rename(model.graph)
    shuffler = random.Random(0)
    model.graph.node.sort(key=lambda _: shuffler.random())
    return model


def found(old, new):
    return sorted((d.change, d.kind, d.detail) for d in Diff.between(Model(old), Model(disguised(new))).differences)


@pytest.mark.parametrize("path", EVERY_FILE, ids=lambda path: path.stem)
def test_names_and_order_are_no_difference(path):
    assert found(onnx.load(path), onnx.load(path)) == []


@pytest.mark.parametrize(
    ("wish", "expected"),
    [
        (SetAttribute("classes", "axis", "2"), [("changed", "node", "axis 1 → 2")]),
        (Bypass("down/relu"), [("removed", "node", "Relu")]),
        (Insert("aspp/concat", "Tanh"), [("added", "node", "Tanh")]),
        (Reconnect("block1/add", "1", "block1/relu"), [("changed", "node", "input 1 is")]),
        (AddOutput("stem/relu"), [("added", "output", "float 1×16×16×16")]),
        (
            SetInputShape("image", "n, 3, 32, 32"),
            [("changed", "input", "float 1×3"), ("changed", "output", "float 1×3")],
        ),
    ],
)
def test_one_edit_is_one_difference(wish, expected):
    session = Session(load(TOUR), verify=False)
    session.edit_by_hand(wish)
    differences = found(onnx.load(TOUR), session.model_at(1).proto)
    assert [each[:2] for each in differences] == [each[:2] for each in expected]
    assert all(got[2].startswith(wanted[2]) for got, wanted in zip(differences, expected, strict=True))


def test_one_changed_value_is_found():
    model = onnx.load(TOUR)
    weight = next(each for each in model.graph.initializer if each.name == "head/conv.bias")
    weight.CopyFrom(
        onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(weight) + np.float32([0, 0.5, 0]), weight.name)
    )
    assert found(onnx.load(TOUR), model) == [("changed", "weight", "1 of 3 values, by up to 0.5")]


def test_a_point_of_the_history_can_be_compared_without_going_there():
    session = Session(load(TOUR), verify=False)
    session.apply(session.match_at(fuse_pad, "stem/conv"))
    revision = session.revision
    differences = Diff.between(session.model_at(0), session.model).differences
    assert [(d.change, d.name) for d in differences] == [
        ("removed", "stem/pad"),
        ("removed", "stem/pad.pads"),
        ("changed", "stem/conv"),
    ]
    assert (session.revision, session.history.position) == (revision, 1)


def details(old, new):
    return [difference.detail for difference in Diff.between(Model(old), Model(new)).differences]


def adding(*values):
    net = Net()
    return net.model(net.op("Add", "y", net.input("x", [2]), net.constant("w", np.float32(values))))


@pytest.mark.parametrize(
    ("old", "new", "detail"),
    [
        ((np.nan, 1), (np.nan, 3), "1 of 2 values, by up to 2"),
        ((np.inf, 1), (np.inf, 3), "1 of 2 values, by up to 2"),
        ((np.nan, np.nan), (1, 2), "2 of 2 values, some NaN on one side"),
        ((0.0, 1), (-0.0, 1), "the same values, stored differently"),
    ],
)
def test_only_the_values_that_changed_are_counted(old, new, detail):
    assert details(adding(*old), adding(*new)) == [detail]


def test_a_sparse_weight_is_compared():
    def sparse(value, place):
        model = adding(0, 0)
        model.graph.ClearField("initializer")
        values, places = numpy_helper.from_array(np.float32([value]), "w"), numpy_helper.from_array(np.int64([place]))
        model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, places, [2]))
        return model

    assert details(sparse(1, 0), sparse(1, 0)) == []
    assert details(sparse(1, 0), sparse(3, 0)) == ["1 of 1 values, by up to 2"]
    assert details(sparse(1, 0), sparse(1, 1)) == ["the same values, stored differently"]


def test_the_last_digit_of_an_attribute_counts():
    def leaky(alpha):
        net = Net()
        return net.model(net.op("LeakyRelu", "y", net.input("x", [2]), alpha=alpha))

    assert details(leaky(1.0), leaky(1.0000001)) == ["alpha 1 → 1.0000001"]


def calling(result, slope):
    """A function that gives one of its two tensors, and has a default for its attribute."""
    net = Net()
    model = net.model(net.op("local:Block", "y", net.input("x", [2])))
    leaky = helper.make_node("LeakyRelu", ["a"], ["leaky"])
    leaky.attribute.append(onnx.AttributeProto(name="alpha", ref_attr_name="slope", type=onnx.AttributeProto.FLOAT))
    nodes, defaults = [leaky, helper.make_node("Neg", ["leaky"], ["neg"])], [helper.make_attribute("slope", slope)]
    model.functions.append(helper.make_function("local", "Block", ["a"], [result], nodes, model.opset_import))
    model.functions[0].attribute_proto.extend(defaults)
    return model


def test_a_functions_result_and_defaults_are_compared():
    assert details(calling("neg", 0.1), calling("neg", 0.5)) == ["the default of slope 0.1 → 0.5"]
    [detail] = details(calling("neg", 0.1), calling("leaky", 0.1))
    assert detail.startswith("it is another tensor of")

"""Sizes as formulas: what they read like, and that they give what onnxruntime gives."""

import itertools

import numpy as np
import onnx
import pytest
from oracle import runner
from rich.console import Console

from graphedit.draw.graph.labels import wire_label
from graphedit.draw.node import node_card, tensor_card
from graphedit.graph.analysis.facts import Facts
from graphedit.graph.analysis.size_conditions import input_conditions
from graphedit.graph.analysis.sizes import LONGEST_FORMULA, InputAxis, Size
from graphedit.graph.ir.model import Model
from graphedit.graph.ir.parts import Tensor
from graphedit.graph.manual_edits.base import declaration
from graphedit.samples.net import Net


class Built:
    def __init__(self, net, output):
        self.proto = net.model(output)
        self.facts = Facts(Model(self.proto))
        self.main = self.facts.model.main

    def __getitem__(self, name):
        return self.facts[Tensor(self.main, name)]

    def card(self, name):
        node = self.main.producers.get(name)
        console = Console(width=120)
        with console.capture() as captured:
            console.print(node_card(node, self.facts) if node else tensor_card(Tensor(self.main, name), self.facts))
        return " ".join(captured.get().split())


def halved(net, name, x):
    return net.conv(name, x, 2, 2, [3], strides=[2], pads=[1, 1])


def doubled(net, name, x):
    return net.op("Resize", name, x, scales=np.float32([1, 1, 2]))


def size(net):
    return net.op("Shape", "size", "x", start=2)


def through_floats(net, x):
    floats = net.op("Div", "third", net.op("Cast", "real", size(net), to=1), net.constant("three", np.float32(3)))
    whole = net.op("Cast", "whole", net.op("Ceil", "up", floats), to=onnx.TensorProto.INT64)
    return net.op("Resize", "y", x, "", "", whole, axes=[2])


def clipped(low, high):
    def build(net, x):
        ends = ("" if end is None else net.constant(f"end{end}", np.float32(end)) for end in (low, high))
        less = net.op("Sub", "less", net.op("Cast", "real", size(net), to=1), net.constant("four", np.float32(4)))
        pads = net.op("Cast", "pad", net.op("Clip", "clip", less, *ends), to=onnx.TensorProto.INT64)
        return net.op("ConstantOfShape", "y", pads)

    return build


FORMULAS = {
    "max(T−4,0)": clipped(0, None),
    "max(T−4,2)": clipped(2, np.inf),
    "s₁": clipped(1, 7),
    "1×2×⌈T/4⌉": lambda net, x: halved(net, "y", halved(net, "half", x)),
    "1×2×⌈T/3⌉": through_floats,
    "1×2×⌈T/2⌉": lambda net, x: net.op("MaxPool", "y", x, kernel_shape=[2], strides=[2], ceil_mode=1),
    "1×2×⌈T/5⌉": lambda net, x: net.op("AveragePool", "y", x, kernel_shape=[7], strides=[5], auto_pad="SAME_LOWER"),
    "1×2×(3·T+1)": lambda net, x: net.deconv("y", x, 2, 2, [4], strides=[3]),
    "1×2×⌊T/2⌋": lambda net, x: net.op("Slice", "y", x, starts=[1], ends=[2**63 - 1], axes=[2], steps=[2]),
    "1×2×max(T−3,0)": lambda net, x: net.op("Slice", "y", x, starts=[3], ends=[2**63 - 1], axes=[2]),
    "1×2×min(T,5)": lambda net, x: net.op("Slice", "y", x, starts=[-5], ends=[2**63 - 1], axes=[2]),
    "1×2×3·T": lambda net, x: net.op("Concat", "y", x, doubled(net, "twice", x), axis=2),
    "1×2×(T+⌊T/2⌋)": lambda net, x: net.op("Resize", "y", x, scales=np.float32([1, 1, 1.5])),
    "1×2×T": lambda net, x: net.op("Add", "y", net.op("Slice", "s", x, starts=[0], ends=[5000], axes=[2]), x),
    "2·T×1": lambda net, x: net.op("Reshape", "y", x, shape=[-1, 1]),
}


@pytest.mark.parametrize("label", FORMULAS)
def test_a_wire_reads_as_a_formula_that_holds_at_every_size(label):
    net = Net(opset=22)
    built = Built(net, FORMULAS[label](net, net.input("x", [1, 2, "T"])))
    assert wire_label(built["y"]) == label
    run, origin = runner(built.proto), InputAxis(built.main, (0,), 2, "T")
    for length in (*range(1, 40), 1000, 4097):
        assert built["y"].at({origin: length}).shape == run({"x": np.ones((1, 2, length), "f")})[0].shape


def unet(levels, down):
    net = Net()
    skips = list(
        itertools.accumulate(
            range(levels), lambda x, level: down(net, f"down{level}", x), initial=net.input("x", [1, 2, "H"])
        )
    )
    x = skips.pop()
    while skips:
        x = net.op("Concat", f"join{len(skips)}", doubled(net, f"up{len(skips)}", x), skips.pop(), axis=1)
    return Built(net, x)


def pooled(net, name, x):
    return net.op("MaxPool", name, x, kernel_shape=[2], strides=[2])


@pytest.mark.parametrize("down", [halved, pooled])
@pytest.mark.parametrize(("levels", "wanted"), [(1, "H is even"), (3, "H is a multiple of 8")])
def test_branches_meet_just_at_the_sizes_that_are_stated(levels, wanted, down):
    built = unet(levels, down)
    (condition,) = input_conditions(built.facts)
    assert str(condition) == wanted
    assert wanted in built.card("x")
    run = runner(built.proto)

    def runs(height):
        try:
            return bool(run({"x": np.ones((1, 2, height), "f")}))
        except Exception:
            return False

    assert all(runs(height) == (height % condition.modulus in condition.allowed) for height in range(8, 42))


def test_the_node_where_they_meet_says_what_it_needs():
    assert "needs 2·⌈H/8⌉ = ⌈H/4⌉, so H is a multiple of 8, or up to 3 less" in unet(3, halved).card("join3")


def test_a_reshape_into_blocks_needs_a_multiple():
    net = Net()
    built = Built(net, net.op("Reshape", "y", net.input("x", [1, 2, "T"]), shape=[1, 2, -1, 3]))
    assert [*map(str, input_conditions(built.facts))] == ["T is a multiple of 3"]


def reshaped_by(op, number, block):
    net = Net()
    x = net.input("x", ["N", 2, "T"])
    count = net.op(op, "count", size(net), net.constant("number", np.int64([number])))
    ends = net.constant("first", np.int64([0, 2])), net.constant("last", np.int64([block]))
    return Built(net, net.op("Reshape", "y", x, net.op("Concat", "shape", ends[0], count, ends[1], axis=0)))


def test_an_axis_that_is_cut_into_blocks_holds_one():
    assert wire_label(reshaped_by("Div", 3, 3)["y"]) == "N×2×⌊T/3⌋×3"


@pytest.mark.parametrize(("op", "number"), [("Div", 5), ("Sub", 3), ("Mod", 3)])
def test_any_other_size_that_may_be_zero_is_not_taken_at_its_word(op, number):
    built = reshaped_by(op, number, 1)
    assert built["y"].shape[2] != built["count"].value[0]


def unpadded(net, x):
    return net.conv("conv", x, 2, 2, [10], strides=[5])


def test_a_size_that_an_exporter_computes_anew_is_the_tensor_s_own():
    net = Net()
    y = unpadded(net, net.input("x", [1, 2, "T"]))
    ten, five, one, rest = (net.constant(f"n{n}", np.int64([n])) for n in (10, 5, 1, -1))
    length = net.op("Add", "length", net.op("Div", "steps", net.op("Sub", "less", size(net), ten), five), one)
    built = Built(net, net.op("Reshape", "y", y, net.op("Concat", "shape", rest, length, axis=0)))
    assert wire_label(built["y"]) == "2×(⌊T/5⌋−1)"


def test_a_size_and_the_same_clamped_at_zero_broadcast_as_one():
    net = Net()
    x = net.input("x", [1, 2, "T"])
    sliced = net.op("Slice", "sliced", x, starts=[2], ends=[2**63 - 1], axes=[2])
    built = Built(net, net.op("Add", "y", sliced, net.conv("conv", x, 2, 2, [3])))
    assert wire_label(built["y"]) == "1×2×(T−2)"


def test_sizes_that_always_meet_need_nothing():
    net = Net()
    x = net.input("x", [1, 2, "T"])
    built = Built(net, net.op("Add", "y", x, halved(net, "half", doubled(net, "twice", x))))
    assert (input_conditions(built.facts), wire_label(built["y"])) == ([], "1×2×T")


def test_a_long_formula_and_a_size_from_data_have_short_names_that_the_node_defines():
    net = Net()
    flat = net.op(
        "Flatten",
        "flat",
        net.op("MaxPool", "pool", net.input("x", [1, 1, "height", "width"]), kernel_shape=[3, 3], strides=[2, 2]),
    )
    built = Built(net, net.op("NonZero", "where", flat))
    assert (wire_label(built["flat"]), wire_label(built["where"])) == ("1×s₁", "2×n₁ int64")
    card = built.card("where")
    assert "s₁ = ⌈height/2⌉·⌈width/2⌉−⌈height/2⌉−⌈width/2⌉+1" in card
    assert "n₁ = the number of cells of flat that are not zero" in card


def test_unnamed_axes_get_letters_that_no_file_is_given():
    net = Net()
    built = Built(net, net.op("Relu", "y", net.input("x", ["p2o.Dynamic.0", 3, None, "H"])))
    assert wire_label(built["y"]) == "N×3×H₂×H"
    assert "H₂ = axis 2 of x" in built.card("y")
    assert [dim.dim_param for dim in declaration("y", built["y"]).type.tensor_type.shape.dim] == [
        "p2o.Dynamic.0",
        "",
        "",
        "H",
    ]


def test_torch_export_s_symbols_get_letters_too():
    net = Net()
    built = Built(net, net.op("Relu", "y", net.input("x", ["s31", 3, "s16", "s16b"])))
    assert wire_label(built["y"]) == "N×3×H×s16b"
    assert declaration("y", built["y"]).type.tensor_type.shape.dim[0].dim_param == "s31"


def test_sizes_of_two_inputs_that_broadcast_are_neither_of_them():
    net = Net()
    built = Built(net, net.op("Add", "y", net.input("a", ["A"]), net.input("b", ["B"])))
    assert built["y"].shape not in (built["a"].shape, built["b"].shape)
    assert wire_label(built["y"]) == "(A|B)"


def test_a_formula_cannot_grow_without_end():
    net = Net()
    size = net.op("Shape", "size", net.input("x", ["T"]))
    for turn in range(40):
        size = net.op(
            "Mul", f"square{turn}", size, net.op("Add", f"next{turn}", size, net.constant(f"one{turn}", np.int64([1])))
        )
    (length,) = Built(net, net.op("ConstantOfShape", "y", size))["y"].shape
    assert isinstance(length, Size)
    assert length.length <= LONGEST_FORMULA

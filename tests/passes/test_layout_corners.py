"""The edges of the passes that follow cells through reshapes: focus-to-conv and infer-layout."""

import numpy as np
from onnx import TensorProto

from graphedit.graph.ir.model import Model
from graphedit.graph.manual_edits.nodes import Reconnect
from graphedit.passes.catalogue import focus_to_conv, infer_layout
from graphedit.session.session import Session
from tests.passes.corners import Corner, Ops, corners, judged_working, working
from tests.passes.sketch import END, with_last_node_in_if, with_last_nodes_in_loop


def conv(n, x, channels=4, op="Conv"):
    return n.add(op, x, n.w(2, channels, 1))


def phase(n, x, start, end=END, axis=2, step=2):
    return n.Slice(x, [start], [end], [axis], [step])


def sliced(first=None, second=None, shape=(1, 2, 8), channels=4, axis=1):
    """Two phases, each with what is unusual about its Slice."""

    def write(n):
        x = n.x(*shape)
        pieces = phase(n, x, **{"start": 0} | (first or {})), phase(n, x, **{"start": 1} | (second or {}))
        return conv(n, n.Concat(*pieces, axis=axis), channels)

    return write


def each_phase(piece, shape=(1, 2, 8), channels=4):
    def write(n):
        x = n.x(*shape)
        return conv(n, n.Concat(piece(n, x, 0), piece(n, x, 1), axis=1), channels)

    return write


def regrouped(shape, cut, perm, result):
    return lambda n: conv(n, n.Reshape(n.Transpose(n.Reshape(n.x(*shape), cut), perm=perm), result), result[1])


def requantized(scale):
    def write(n):
        x = n.SpaceToDepth(n.x(1, 1, 4, 4), blocksize=2)
        return n.Conv(n.DequantizeLinear(n.QuantizeLinear(x, scale), scale), n.w(2, 4, 1, 1))

    return write


FOCUS = {
    "Slices that end at the size": sliced({"end": 8}, {"end": 8}, axis=-2),
    "Slices that end early": sliced({"end": 6}, {"end": 6}),
    "Slices that may end early": sliced({"end": 12}, {"end": 12}, shape=[1, 2, "t"]),
    "Slices of data of any rank": Corner(sliced(shape=[None]), runs=False),
    "a start from the end": sliced(second={"start": -7}),
    "Slices that go backwards": Corner(sliced({"start": 7, "step": -2}, {"start": 6, "step": -2}), runs=False),
    "Slices of the channels": sliced({"axis": 1}, {"axis": 1}, channels=2),
    "Slices of the batch": sliced({"axis": 0}, {"axis": 0}, shape=[2, 2, 8]),
    "unequal steps": sliced({"step": 3}, {"start": 3}),
    "joined in space": sliced(channels=2, axis=2),
    "a crop before the phases": each_phase(lambda n, x, start: phase(n, phase(n, x, 2, step=1), start)),
    "phases of phases": each_phase(lambda n, x, start: phase(n, phase(n, x, 0), start)),
    "a Slice that names the channels too": each_phase(
        lambda n, x, start: n.Slice(x, [0, start], [END, END], [1, 2], [1, 2])
    ),
    "a run-time start": each_phase(lambda n, x, start: n.Slice(x, n.size(n.x("t"), 0), [END], [2], [2]), [1, 2, 30]),
    "a run-time end": each_phase(lambda n, x, start: n.Slice(x, [start], n.size(x, 2), [2], [2]), [1, 2, "t"]),
    "a run-time step": each_phase(lambda n, x, start: n.Slice(x, [start], [END], [2], n.size(x, 2)), [1, 2, "t"]),
    "phases of two tensors": each_phase(lambda n, x, start: phase(n, n.Neg(x), start)),
    "no Slices": each_phase(lambda n, x, start: x),
    "weights of unknown width": Corner(
        lambda n: n.Conv(n.Concat(phase(n, x := n.x(1, 2, 8), 0), phase(n, x, 1), axis=1), n.x(2, "c", 1)), runs=False
    ),
    "phases for two groups": lambda n: n.Conv(
        n.Concat(phase(n, x := n.x(1, 3, 8), 0), phase(n, x, 1), axis=1), n.w(2, 3, 1), group=2
    ),
    "phases of every other channel": each_phase(
        lambda n, x, start: n.Slice(x, [0, start], [END, END], [1, 2], [2, 2]), channels=2
    ),
    "phases and a crop of the rows": lambda n: n.Conv(
        n.Concat(*(n.Slice(x, [1, r], [END, END], [2, 3], [1, 2]) for x in [n.x(1, 1, 4, 4)] for r in (0, 1)), axis=1),
        n.w(2, 2, 1, 1),
    ),
    "an op behind the blocks": lambda n: n.Conv(n.Relu(n.SpaceToDepth(n.x(1, 1, 4, 4), blocksize=2)), n.w(2, 4, 1, 1)),
    "a reshape of data of any rank": Corner(lambda n: conv(n, n.Reshape(n.x(None), [1, 4, 4])), runs=False),
    "a reshape to a run-time shape": Corner(lambda n: conv(n, n.Reshape(n.x(1, 2, 8), n.x(3, dtype=7))), runs=False),
    "an op among the reshapes": lambda n: conv(
        n, n.Reshape(n.Transpose(n.Relu(n.Reshape(n.x(2, 2, 8), [2, 2, 4, 2])), perm=[0, 3, 1, 2]), [2, 4, 4])
    ),
    "one scale": requantized(np.float32(0.1)),
    "a scale for each channel": requantized(np.float32([0.1, 0.2, 0.3, 0.4])),
    "one block": regrouped([2, 2, 2], [2, 2, 1, 2], [0, 3, 1, 2], [2, 4, 1]),
    "one channel and one block of 1": regrouped([2, 1, 4], [2, 1, 4, 1], [0, 3, 1, 2], [2, 1, 4]),
    "the batch goes into the channels": regrouped([2, 2, 8], [2, 2, 4, 2], [3, 0, 1, 2], [1, 8, 4]),
    "a phase goes into the batch": regrouped([1, 2, 8], [2, 4, 2], [2, 0, 1], [2, 2, 4]),
    "a cut across digits": regrouped([1, 2, 6], [3, 2, 2], [2, 1, 0], [1, 4, 3]),
    "a source of another rank": regrouped([2, 8], [2, 4, 2], [2, 0, 1], [1, 4, 4]),
    "a block that grows with the size": Corner(
        lambda n: n.Conv(
            n.Reshape(n.Transpose(n.Reshape(n.x(1, 1, "t"), [1, 1, 2, -1]), perm=[0, 1, 3, 2]), [1, -1, 2]),
            n.x(2, "c", 1),
        ),
        runs=False,
    ),
    "Slices that go backwards to the end": Corner(sliced({"end": 8, "step": -2}, {"end": 8, "step": -2}), runs=False),
}


def turn(n, x):
    return n.Transpose(x, perm=[0, 2, 1])


def last(n, shape=(2, 2, 3)):
    """A conv's result, channels last."""
    return turn(n, conv(n, n.x(*shape), 2))


def many(n, x, count):
    for _ in range(count):
        x = n.Neg(x)
    return x


def ranged(n):
    cells, scale, _ = n.several_of("DynamicQuantizeLinear", 3, last(n))
    return turn(n, cells), n.Neg(scale)


def weight(n, *steps, op="Conv"):
    w = n.Transpose(n.w(3, 2, 2), perm=[2, 1, 0])
    for step in steps:
        w = n.add(step, w)
    return n.add(op, n.x(1, 2, 5), w)


def keras_atrous(n, stride=1):
    x = n.to_batch("in", n.x(2, 2, 8), 2, [8], [2])
    x = turn(n, n.Reshape(n.Reshape(turn(n, x), [-1]), [4, 4, 2]))
    return n.to_space("out", n.Conv(x, n.w(2, 2, 1), strides=[stride]), 2, [4 // stride], [2])


def far_from_the_obstacle(n, count):
    """Between the Reshape that keeps a Transpose and the pair's first conv lie ops and a second conv."""
    x = many(n, n.Conv(n.to_batch("in", n.x(2, 2, 8), 2, [8], [2]), n.w(2, 2, 1)), count)
    x = n.Reshape(n.Reshape(turn(n, n.Conv(x, n.w(2, 2, 1))), [-1]), [4, 4, 2])
    return n.to_space("out", turn(n, x), 2, [4], [2])


def beside_a_pair(n):
    """A Reshape that flatten-atrous leaves."""
    y = n.to_space("out", n.Conv(n.to_batch("in", x := n.x(2, 2, 8), 2, [8], [2]), n.w(2, 2, 1)), 2, [4], [2])
    return conv(n, turn(n, n.Reshape(n.Add(y, x), [2, 4, 4])))


LAYOUT = {
    "four ops switch": lambda n: turn(n, many(n, last(n), 4)),
    "five ops switch": lambda n: turn(n, many(n, last(n), 5)),
    "a BatchNormalization keeps its channels": lambda n: turn(n, n.BatchNormalization(last(n), *n.w(4, 3) ** 2)),
    "one op switches and another cannot": lambda n: (
        turn(n, n.Neg(y := last(n))),
        n.MatMul(n.Abs(y), n.w(2, 2)),
    ),
    "an op lies before what keeps the layout": lambda n: n.MatMul(n.Neg(last(n)), n.w(2, 2)),
    "a body keeps the layout": Corner(lambda n: n.MatMul(last(n), n.w(2, 2)), packaging=with_last_node_in_if),
    "both operands are transposed": lambda n: turn(n, n.Add(last(n), last(n))),
    "an operand of lower rank is transposed": lambda n: n.Add(last(n), n.Transpose(n.x(2, 1))),
    "one part of a Split is unread": lambda n: turn(n, n.several_of("Split", 2, last(n), num_outputs=2)[0]),
    "a Reshape stays": lambda n: (n.Reshape(x := n.x(1, 2, 3), [2, 1, 3]), n.Neg(turn(n, turn(n, x)))),
    "only Reshapes go": lambda n: turn(n, n.Reshape(n.Reshape(n.x(1, 2, 3), [2, 1, 3]), [1, 2, 3])),
    "a Transpose moves to where an axis is 1": lambda n: turn(
        n, n.Neg(n.ReduceMax(n.Transpose(n.x(2, 3, 4), perm=[1, 0, 2]), axes=[1]))
    ),
    "a Transpose is traded for a Reshape": lambda n: n.ReduceMax(turn(n, n.x(1, 2, 3)), axes=[1]),
    "no perm and no rank": Corner(lambda n: n.Transpose(n.Transpose(n.x(None))), runs=False),
    "sizes are transposed": lambda n: n.Transpose(n.Transpose(n.Reshape(n.Shape(n.x("n", 2)), [2, 1]))),
    "a ConvTranspose in a body": Corner(lambda n: weight(n, op="ConvTranspose"), packaging=with_last_node_in_if),
    "an Identity in a body": Corner(lambda n: n.Identity(n.Transpose(n.w(2, 3))), packaging=with_last_node_in_if),
    "six ops switch": lambda n: turn(n, many(n, last(n), 6)),
    "five layouts are wanted": lambda n: (
        n.Transpose(n.Transpose(n.Transpose(x := n.x(2, 3, 4)))),
        *(n.Transpose(x, perm=perm) for perm in ([0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1])),
    ),
    "two become one": lambda n: n.Transpose(last(n), perm=[1, 0, 2]),
    "two equal ones": lambda n: (n.Abs(turn(n, x := n.x(2, 3, 4))), n.MatMul(turn(n, x), n.w(3, 2))),
    "two equal ones that are needed": lambda n: (conv(n, turn(n, x := n.x(2, 3, 4))), conv(n, turn(n, x))),
    "one at the output": last,
    "two at no conv": lambda n: (turn(n, x := n.x(2, 3, 4)), n.Transpose(x)),
    "only an axis of 1 moves": lambda n: turn(n, n.Neg(n.Transpose(n.x(2, 1, 3), perm=[1, 0, 2]))),
    "what is left is a Reshape": lambda n: n.Transpose(n.Neg(turn(n, n.x(1, 2, 3))), perm=[2, 0, 1]),
    "a Transpose goes on the side where it is free": lambda n: n.Transpose(
        n.ReduceMax(n.Transpose(n.x(2, 3, 4), perm=[1, 0, 2]), axes=[0]), perm=[0, 2, 1]
    ),
    "a range is taken": ranged,
    "the size is read": lambda n: (turn(n, y := n.Neg(last(n, ["n", 2, 3]))), n.Size(y), n.Shape(y, start=1)),
    "the shape is read in a body": Corner(
        lambda n: [n.Mul(n.Shape(turn(n, y := n.Neg(last(n)))), [1]), n.Shape(y)][1:], packaging=with_last_node_in_if
    ),
    "a tensor is data and a setting": lambda n: turn(
        n, n.Cast(n.Pow(y := turn(n, n.Abs(n.x(2, 3, 4))), y), to=TensorProto.FLOAT)
    ),
    "a reader that nothing reads": Corner(lambda n: [turn(n, y := last(n)), n.Neg(y)][:1], runs=False),
    "data of any rank": Corner(lambda n: turn(n, turn(n, n.x(None))), runs=False),
    "a Reshape of data of any rank": Corner(lambda n: turn(n, turn(n, n.Reshape(n.x(None), [1, 2, 3]))), runs=False),
    "a Reshape that adds an axis of 1": lambda n: turn(n, n.Reshape(n.Transpose(n.x(2, 3)), [1, 3, 2])),
    "a Reshape that moves cells": lambda n: turn(n, n.Reshape(turn(n, n.x(1, 2, 3)), [1, 2, 3])),
    "a weight": weight,
    "a weight behind an Identity": lambda n: weight(n, "Identity"),
    "a weight that another constant is made of": lambda n: weight(n, "Neg"),
    "a matrix": lambda n: n.MatMul(n.x(2, 3), n.Transpose(n.w(2, 3))),
    "a table of three axes": lambda n: n.Add(n.x(1), n.Transpose(n.w(2, 3, 4), perm=[1, 2, 0])),
    "a weight that is computed": lambda n: n.MatMul(n.x(2, 3), n.Transpose(n.Neg(n.w(2, 3)))),
    "a weight with two readers": lambda n: (
        n.Identity(w := n.Transpose(n.w(3, 2, 2))),
        n.ConvTranspose(n.x(1, 2, 5), w),
    ),
    "a ConvTranspose whose pads follow the size": Corner(
        lambda n: n.ConvTranspose(turn(n, turn(n, n.x(1, 2, "t"))), n.w(2, 2, 3), output_shape=[9]), runs=False
    ),
    "flatten-atrous would remove it": keras_atrous,
    "flatten-atrous would refuse": lambda n: keras_atrous(n, 2),
    "flatten-atrous would remove it from afar": lambda n: far_from_the_obstacle(n, 12),
    "flatten-atrous would remove something else": beside_a_pair,
    "a body's conv reads the obstacle": Corner(
        lambda n: [conv(n, turn(n, y := n.Reshape(n.x(32), [2, 4, 4]))), conv(n, y)][1:],
        packaging=with_last_nodes_in_loop(),
        runs=False,
    ),
    "a tensor is its own scale": Corner(lambda n: turn(n, n.QuantizeLinear(y := turn(n, n.x(1, 1, 1)), y)), runs=False),
    "two perms disagree on the rank": Corner(
        lambda n: (turn(n, turn(n, x := n.x(None))), n.Transpose(x, perm=[1, 0])), runs=False
    ),
    "a constant with a run-time scale": lambda n: conv(
        n, turn(n, n.DequantizeLinear(np.ones((2, 3, 4), np.int8), n.x()))
    ),
    "an Identity in a loop": Corner(lambda n: n.Identity(n.Transpose(n.w(2, 3))), packaging=with_last_nodes_in_loop()),
    "a body's result has a namesake": Corner(weight, packaging=with_last_nodes_in_loop(namesake=True), runs=False),
}


@corners({focus_to_conv: FOCUS, infer_layout: LAYOUT})
def test_corner(rule, corner, snapshot):
    assert judged_working(rule, corner) == snapshot


def test_the_advice_goes_once_flatten_atrous_would_refuse():
    n = Ops(form="float", opset=18)
    n.input("other", (4, 2, 4))
    session = Session(Model(n.finish(far_from_the_obstacle(n, 12))), [infer_layout], verify=False)
    first_conv = next(node.name for node in n.graph.node if node.op_type == "Conv")
    assert "flatten-atrous would remove it" in working(session.matches(infer_layout))
    session.edit_by_hand(Reconnect(first_conv, "0", "other"))
    assert "flatten-atrous" not in working(session.matches(infer_layout))

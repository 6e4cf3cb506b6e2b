"""The edges of the passes that only simplify."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from graphedit.passes import catalogue as passes
from tests.passes.corners import Corner, corners, judged_working
from tests.passes.sketch import (
    END,
    in_function,
    in_ir_3,
    with_constant_nodes,
    with_last_node_in_if,
    with_last_nodes_in_loop,
)

f32 = np.float32
INT64, HALF = TensorProto.INT64, TensorProto.FLOAT16


def inner(op, *operands, shape=(2, 3), **settings):
    """Between an input and a Neg."""
    return lambda n: n.Neg(n.add(op, n.x(*shape), *operands, **settings))


def reshaped(sizes, shape=("n", 2, "t"), **settings):
    """`sizes` gives the new shape from a function that reads one of the old sizes."""
    return lambda n: n.Reshape(x := n.x(*shape), n.vector(sizes(lambda axis: n.size(x, axis))), **settings)


def through(n, x, *shapes):
    for shape in shapes:
        x = n.Reshape(x, shape)
    return x


def branching(n, condition):
    x = n.x(2)
    bodies = {
        f"{name}_branch": helper.make_graph(
            [helper.make_node(op, [x], [name])], name, [], [helper.make_tensor_value_info(name, 1, [2])]
        )
        for name, op in (("then", "Relu"), ("else", "Abs"))
    }
    return n.If(condition, **bodies)


def with_branch_weights(n, *weights, sparse=()):
    """An If that always takes the branch that has them."""
    result = branching(n, np.array(True))
    branch = bodies_of(n)["then_branch"]
    branch.initializer.extend(numpy_helper.from_array(each, f"weight{place}") for place, each in enumerate(weights))
    branch.sparse_initializer.extend(sparse)
    return result


SPARSE = helper.make_sparse_tensor(
    numpy_helper.from_array(f32([1]), "sparse"), numpy_helper.from_array(np.int64([0])), [2]
)

NO_OPS = {
    "zero first": lambda n: n.Neg(n.Add(f32(0), n.x(2))),
    "one first": lambda n: n.Neg(n.Mul(f32(1), n.x(2))),
    "zero minus it": lambda n: n.Neg(n.Sub(f32(0), n.x(2))),
    "divided by one": inner("Div", f32(1)),
    "to the power of one": inner("Pow", f32(1)),
    "integers plus zero": lambda n: n.Neg(n.Add(n.x(2, dtype=INT64), np.int64(0))),
    "a quantized zero": lambda n: n.Neg(n.Add(n.x(2), n.DequantizeLinear(np.int8(0), f32(1)))),
    "minus zero": inner("Sub", f32(0)),
    "flattened and back": lambda n: n.Neg(n.Reshape(n.Flatten(n.x(2, 3, 4)), [2, 3, 4])),
    "one and two": inner("Mul", f32([1, 1, 2])),
    "one, at any rank": Corner(inner("Mul", f32(1), shape=[None]), runs=False),
    "ones, at any rank": Corner(inner("Mul", f32([1, 1]), shape=[None]), runs=False),
    "a Dropout of opset 6": Corner(inner("Dropout"), opset=6, runs=False),
    "a Dropout of opset 7": Corner(inner("Dropout"), opset=7),
    "a Dropout that is told not to train": inner("Dropout", f32(0.5), np.array(False)),
    "a Dropout that may train": Corner(
        lambda n: n.Neg(n.Dropout(n.x(2), f32(0.5), n.x(dtype=TensorProto.BOOL))), runs=False
    ),
    "a Dropout whose mask is read": lambda n: (n.Neg((both := n.several_of("Dropout", 2, n.x(2)))[0]), both[1]),
    "a Dropout whose mask is not": lambda n: n.Neg(n.several_of("Dropout", 2, n.x(2))[0]),
    "CastLike": inner("CastLike", f32(2)),
    "a cast of an unknown type to another": Corner(
        lambda n: n.Neg(n.CastLike(n.add("custom:A", n.x(2)), n.add("custom:B", n.x(2)))), runs=False
    ),
    "a Split in one": inner("Split", [2]),
    "a Split in two": lambda n: n.Neg(n.several_of("Split", 2, n.x(2), num_outputs=2)[0]),
    "a Sum of two": lambda n: n.Neg(n.Sum(x := n.x(2), x)),
    "a Transpose that stays": inner("Transpose", perm=[0, 1]),
    "a Pad of nothing": inner("Pad", [0] * 4),
    "a whole Slice": inner("Slice", [0], [END]),
    "a Slice that turns one axis of two": inner("Slice", [0, -1], [END, -END], [0, 1], [1, -1]),
    "a Tile of one": inner("Tile", [1, 1]),
    "a reshape to another shape": inner("Reshape", [3, 2]),
    "a Squeeze at any rank": Corner(inner("Squeeze", shape=[None]), runs=False),
    "there and back": lambda n: n.Neg(through(n, n.x(2, 3), [6], [3, 2], [2, 3])),
    "there and back, at any rank": Corner(lambda n: n.Neg(n.Squeeze(n.Squeeze(n.x(None)))), runs=False),
    "there and back, over a Transpose": lambda n: n.Neg(n.Reshape(n.Transpose(n.x(2, 3)), [2, 3])),
    "there and back, to an output": lambda n: through(n, n.Relu(n.x(2, 3)), [6], [2, 3]),
    "the same, with a reader halfway": lambda n: (n.Reshape(y := n.Reshape(n.Relu(n.x(2, 3)), [6]), [2, 3]), n.Neg(y)),
    "an output of a node whose shape is read": lambda n: (n.Identity(y := n.Relu(n.x("t"))), n.Shape(y)),
    "an output of a random op": Corner(lambda n: n.Identity(n.RandomNormalLike(n.x(2))), runs=False),
    "an output of an unknown op": Corner(lambda n: n.Identity(n.add("custom:A", n.x(2))), runs=False),
    "an output of a Split": lambda n: n.Identity(n.several_of("Split", 2, n.x(2), num_outputs=2)[0]),
    "an output of an If": Corner(lambda n: n.Identity(branching(n, n.x(dtype=TensorProto.BOOL))), runs=False),
    "a body's output from outside": Corner(lambda n: n.Identity(n.Relu(n.x(2))), packaging=with_last_node_in_if),
    "a loop's output from outside": Corner(lambda n: n.Identity(n.Relu(n.x(2))), packaging=with_last_nodes_in_loop()),
}

CONSTANTS = {
    "a chain": lambda n: n.Add(n.x(3), n.Neg(n.Add(n.w(3), n.w(3)))),
    "a chain of Constants": Corner(lambda n: n.Add(n.x(3), n.Neg(n.w(3))), packaging=with_constant_nodes),
    "halfway is an output": lambda n: (y := n.Abs(n.w(3)), n.Add(n.x(3), n.Neg(y))),
    "halfway is read by data": lambda n: (n.Mul(n.x(3), y := n.Abs(n.w(3))), n.Add(n.x(3), n.Neg(y))),
    "halfway is read in a body": Corner(lambda n: n.Neg(n.Abs(n.w(3))), packaging=with_last_node_in_if),
    "the next step would grow": lambda n: n.Add(n.x(1), n.Expand(n.Abs(n.w(3)), [99, 3])),
    "the next step cannot be worked out": Corner(lambda n: n.Add(n.x(1), n.Gather(n.Abs(n.w(3)), [7])), runs=False),
    "one of two results is an output": lambda n: (
        (both := n.several_of("Split", 2, n.w(4), num_outputs=2))[0],
        n.Add(n.x(2), n.Neg(both[1])),
    ),
    "one of two results is unread": lambda n: n.Add(n.x(2), n.Neg(n.several_of("Split", 2, n.w(4), num_outputs=2)[1])),
    "a result that nothing reads": Corner(lambda n: [n.Neg(n.x(2)), n.Neg(n.w(2))][:1], runs=False),
    "the same size": lambda n: n.Add(n.x(1), n.Expand(n.w(1), [35])),
    "scales that runtimes round differently": Corner(lambda n: n.Resize(n.x(10), "", n.Abs(f32([0.7]))), runs=False),
    "axes that runtimes read differently": Corner(lambda n: n.Squeeze(n.x(1, 2), n.Abs(np.int64([]))), runs=False),
    "a Constant": Corner(lambda n: n.Add(n.x(3), n.w(3)), packaging=with_constant_nodes),
    "one of two next steps would grow": lambda n: (n.Expand(y := n.Abs(n.w(3)), [99, 3]), n.Neg(y)),
    "one of two next steps cannot be worked out": Corner(
        lambda n: (n.Gather(y := n.Abs(n.w(3)), [7]), n.Neg(y)), runs=False
    ),
    "the shape of a result that nothing else reads": lambda n: n.Shape(n.Neg(n.x(99))),
    "integers as an output at opset 8": Corner(lambda n: n.Shape(n.x(2)), opset=8),
    "integers as an output at opset 9": Corner(lambda n: n.Shape(n.x(2)), opset=9),
    "floats as an output at opset 8": Corner(lambda n: n.Neg(n.w(2)), opset=8),
    "a static size out of a run-time shape": lambda n: n.size(n.x(2, "t"), 0),
    "one byte more": lambda n: n.Expand(np.uint8([1]), [138]),
    "a size that cannot be worked out": Corner(lambda n: n.NonZero(n.Gather(n.w(3), [7])), runs=False),
    "the shape of data that nothing else reads": lambda n: n.Shape(n.x(99)),
    "a static size in its place": reshaped(lambda size: [size(0), 2, -1]),
    "four bytes more": lambda n: n.Add(n.x(1), n.Expand(n.w(1), [36])),
    "a result whose size only its values tell": lambda n: n.Add(n.x(1, dtype=INT64), n.NonZero(f32([1, 0, 2]))),
    "a weight whose shape is read too": lambda n: (n.Add(n.x(3), n.Neg(w := n.value(n.w(3)))), n.Shape(w)),
    "a shared weight is handed on": lambda n: n.Add(n.Add(n.x(99), w := n.value(n.w(99))), n.Identity(w)),
    "strings": Corner(lambda n: n.Cast(n.w(2), to=TensorProto.STRING), runs=False),
    "a sequence": Corner(lambda n: n.SequenceAt(n.SequenceConstruct(n.w(2)), n.x(dtype=INT64)), runs=False),
    "an If that always takes one branch": lambda n: branching(n, np.array(False)),
    "a run-time size in its place": reshaped(lambda size: [size(0), -1]),
    "a run-time size in another place": reshaped(lambda size: [2, 4, size(1)], (4, "t", 2)),
    "one beside a kept size": reshaped(lambda size: [size(0), size(2), 2]),
    "one beside a size of 1": reshaped(lambda size: [1, size(0)], ["t"]),
    "one that is the whole shape": reshaped(lambda size: [size(1)], [1, "t"]),
    "two run-time sizes change places": reshaped(lambda size: [size(2), 2, size(0)]),
    "where 0 means zero": reshaped(lambda size: [size(0), 6], ("n", 2, 3), allowzero=1),
    "run-time sizes for another op": lambda n: n.Expand(n.x(1, 1), n.vector([n.size(n.x("t"), 0), 2])),
    "halfway is read in a body whose result has a namesake": Corner(
        lambda n: n.Neg(n.Abs(n.w(3))), packaging=with_last_nodes_in_loop(namesake=True), runs=False
    ),
    "a branch with floats at opset 8": Corner(lambda n: with_branch_weights(n, f32(1)), opset=8, runs=False),
    "a branch with integers at opset 8": Corner(
        lambda n: with_branch_weights(n, f32(1), np.int64(1)), opset=8, runs=False
    ),
    "a branch with a sparse weight": Corner(lambda n: with_branch_weights(n, sparse=[SPARSE]), runs=False),
    "the shape of data of any rank": Corner(lambda n: n.Reshape(n.x(6), n.Shape(n.x(None))), runs=False),
    "a run-time size for data of any rank": Corner(
        lambda n: n.Reshape(n.x(None), n.vector([n.size(n.x("t"), 0), 2])), runs=False
    ),
    "a setting with no value beside one that is disputed": Corner(
        lambda n: n.Resize(n.x(10), n.Gather(n.w(3), [7, 7]), f32([0.7])), runs=False
    ),
}


def conv(n, x, op="Conv", bias=True, outputs=2, **settings):
    return n.add(op, x, n.w(outputs, 2, 3), *[n.w(outputs)] * bias, **settings)


def data(n):
    return n.x(1, 2, 5)


def halves(n, value):
    return np.full((2, 2, 1), value, np.float16)


def fused(n, x, *summand):
    return n.add("com.microsoft:FusedConv", x, n.w(2, 2, 1), n.w(2), *summand, activation="Relu")


FOLDS = {
    "a shift behind": lambda n: n.Add(conv(n, data(n)), n.w(2, 1)),
    "a scale behind a conv with no bias": lambda n: n.Mul(conv(n, data(n), bias=False), n.w(2, 1)),
    "a scale before": lambda n: conv(n, n.Mul(data(n), n.w(2, 1)), outputs=3),
    "a shift before": lambda n: conv(n, n.Add(data(n), n.w(2, 1))),
    "a shift of one channel before pads": lambda n: conv(n, n.Add(data(n), f32([[0], [1]])), pads=[1, 0]),
    "a shift before a ConvTranspose whose pads follow the size": Corner(
        lambda n: conv(n, n.Add(n.x(1, 2, "t"), f32(1)), "ConvTranspose", output_shape=[9]), runs=False
    ),
    "a shift before SAME": lambda n: conv(n, n.Add(data(n), f32(1)), auto_pad="SAME_UPPER"),
    "a Neg of data of any rank": Corner(lambda n: conv(n, n.Neg(n.x(None))), runs=False),
    "a scale behind a ConvTranspose": lambda n: n.Mul(conv(n, data(n), "ConvTranspose"), f32(2)),
    "float32 weights that vanish": lambda n: n.Mul(n.Conv(data(n), np.full((2, 2, 1), 1e-30, f32)), f32(1e-30)),
    "between two convs": lambda n: conv(n, n.Mul(conv(n, data(n)), f32(2))),
    "between an activation and a conv": lambda n: conv(n, n.Mul(fused(n, data(n)), f32(2))),
    "between two convs that cannot": lambda n: (y := conv(n, data(n)), n.Neg(n.Mul(y, f32(2)))),
    "the conv's shape is read": lambda n: (n.Mul(y := conv(n, data(n)), f32(2)), n.Shape(y)),
    "the product's shape is read": lambda n: (conv(n, y := n.Mul(data(n), f32(2))), n.Shape(y)),
    "the product is the weights": lambda n: n.Conv(data(n), n.Mul(n.x(2, 2, 3), f32(2))),
    "the conv is outside the body": Corner(lambda n: n.Mul(conv(n, data(n)), f32(2)), packaging=with_last_node_in_if),
    "run-time weights": lambda n: n.Mul(n.Conv(data(n), n.x(2, 2, 3)), f32(2)),
    "a run-time bias": lambda n: n.Mul(n.Conv(data(n), n.w(2, 2, 3), n.x(2)), f32(2)),
    "a run-time bias that a scale before leaves": lambda n: n.Conv(n.Mul(data(n), f32(2)), n.w(2, 2, 3), n.x(2)),
    "halves that fit": lambda n: n.Mul(n.Conv(n.x(1, 2, 5, dtype=HALF), halves(n, 2)), np.float16(3)),
    "a shift behind run-time halves": lambda n: n.Add(
        n.Conv(n.x(1, 2, 5, dtype=HALF), n.x(2, 2, 1, dtype=HALF)), np.float16(3)
    ),
    "one number on data of any rank": Corner(lambda n: conv(n, n.Mul(n.x(None), f32(2))), runs=False),
    "a list of one on data of any rank": Corner(lambda n: conv(n, n.Mul(n.x(None), f32([2]))), runs=False),
    "a column on data of any rank": Corner(lambda n: conv(n, n.Mul(n.x(None), n.w(2, 1))), runs=False),
    "a constant that gives the data its batch": lambda n: n.Conv(n.Mul(n.x(2, 2), n.w(1, 2, 1)), n.w(2, 2, 1)),
    "a part of an idiom": lambda n: conv(n, n.Div(n.Clip(n.Add(data(n), f32(3)), f32(0), f32(6)), f32(6))),
}


TWO, THREE = f32(2), f32(3)


def sunk(scale=TWO, shift=THREE, op="Add", shape=(1, 2, 5), outputs=2, **settings):
    settings = settings or {"pads": [1, 0]}
    return lambda n: conv(n, n.add(op, n.Mul(n.x(*shape), scale), shift), outputs=outputs, **settings)


def scaled_and_shifted(n):
    return n.Add(n.Mul(data(n), f32(2)), f32(3))


def read_to_no_end(n):
    n.graph.node.append(helper.make_node("Print", [n.Mul(x := data(n), TWO)], [], domain="custom"))
    return n.Neg(x)


SINKS = {
    "for each channel": sunk(f32([[2], [4]]), f32([[1], [3]]), outputs=3),
    "for one channel": lambda n: n.Conv(n.Add(n.Mul(n.x(1, 1, 5), f32(2)), f32(3)), n.w(2, 1, 3), pads=[1, 1]),
    "SAME": sunk(auto_pad="SAME_UPPER"),
    "no pads": sunk(pads=[0, 0]),
    "the largest shift": sunk(f32(1), f32(2**14 - 1)),
    "one more": sunk(f32(1), f32(2**14)),
    "too large on one channel": sunk(f32([[1], [1e-6]])),
    "a scale for each cell": sunk(scale=f32([1, 2, 3, 4, 5])),
    "a shift for each cell": sunk(shift=f32([1, 2, 3, 4, 5])),
    "a scale that makes the channels": sunk(f32([[2], [4]]), shape=[1, 1, 5]),
    "data of any rank": Corner(sunk(shape=[None]), runs=False),
    "a second scale": sunk(op="Mul"),
    "a run-time scale": lambda n: conv(n, n.Add(n.Mul(data(n), n.x(1)), f32(3)), pads=[1, 1]),
    "a run-time shift": lambda n: conv(n, n.Add(n.Mul(data(n), f32(2)), n.x(1)), pads=[1, 1]),
    "run-time weights": lambda n: n.Conv(scaled_and_shifted(n), n.x(2, 2, 3), pads=[1, 1]),
    "a run-time bias": lambda n: n.Conv(scaled_and_shifted(n), n.w(2, 2, 3), n.x(2), pads=[1, 1]),
    "a ConvTranspose": lambda n: conv(n, scaled_and_shifted(n), "ConvTranspose", pads=[1, 1]),
    "the sum is an output too": lambda n: (conv(n, y := scaled_and_shifted(n), pads=[1, 1]), y),
    "one of two convs has run-time weights": lambda n: (
        conv(n, y := scaled_and_shifted(n), pads=[1, 1]),
        n.Conv(y, n.x(2, 2, 3)),
    ),
    "the sum is an output": scaled_and_shifted,
    "the sum's shape is read": lambda n: (conv(n, y := scaled_and_shifted(n), pads=[1, 1]), n.Shape(y)),
    "the product's shape is read": lambda n: (
        conv(n, n.Add(y := n.Mul(data(n), f32(2)), f32(3)), pads=[1, 1]),
        n.Shape(y),
    ),
    "halves": lambda n: n.Conv(
        n.Add(n.Mul(n.x(1, 2, 5, dtype=HALF), np.float16(2)), np.float16(3)), halves(n, 1), pads=[1, 1]
    ),
    "the conv is in a body": Corner(sunk(), packaging=with_last_nodes_in_loop()),
    "the sum is the bias": lambda n: n.Conv(data(n), n.w(2, 2, 3), n.Add(n.Mul(n.x(2), TWO), THREE), pads=[1, 1]),
    "the sum is the data and the bias": Corner(
        lambda n: n.Conv(y := scaled_and_shifted(n), n.w(2, 2, 3), y, pads=[1, 1]), runs=False
    ),
    "the sum is the data and the weights": lambda n: n.Conv(y := scaled_and_shifted(n), y, pads=[1, 1]),
    "a reader with no result": Corner(read_to_no_end, runs=False),
}


def gated(shape, gate, **settings):
    return lambda n: n.Add(x := n.x(*shape, **settings), n.Mul(x, n.x(*gate, **settings)))


GATES = {
    "a gate of lower rank": gated([2, 3], [3]),
    "a gate of higher rank": gated([2, 3], [4, 2, 1]),
    "axes of 1 in both": gated([1, 3], [1, 3]),
    "a gate that is larger": gated([1, 3], [2, 3]),
    "integers": gated([2, 3], [1], dtype=INT64),
    "data of any rank": Corner(gated([None], [1]), runs=False),
    "a gate of any rank": Corner(gated([2, 3], [None]), runs=False),
    "opset 6": Corner(gated([2, 3], [1]), opset=6, runs=False),
    "opset 7": Corner(gated([2, 3], [1]), opset=7),
    "a quotient": lambda n: n.Add(x := n.x(2, 3), n.Div(x, n.x(1))),
    "a product of others": lambda n: n.Add(n.x(2, 3), n.Mul(n.x(1), n.x(2, 3))),
    "the product is outside the body": Corner(gated([2, 3], [1]), packaging=with_last_node_in_if),
    "the product's shape is read": lambda n: (n.Add(x := n.x(2, 3), y := n.Mul(x, n.x(1))), n.Shape(y)),
    "data of an unknown type": Corner(
        lambda n: n.Add(x := n.Reshape(n.add("custom:A", n.x(6)), [2, 3]), n.Mul(x, n.x(1))), runs=False
    ),
}


def twice(make, joined="Add"):
    return lambda n: n.add(joined, make(n, x := n.x(2, 4)), make(n, x))


DUPLICATES = {
    "three": lambda n: n.Sum(n.Abs(x := n.x(2)), n.Abs(x), n.Neg(x), n.Abs(x)),
    "both are outputs": lambda n: (n.Abs(x := n.x(2)), n.Abs(x)),
    "one result of the second is an output": lambda n: (
        n.Add(*n.several_of("Split", 2, x := n.x(2), num_outputs=2)),
        n.several_of("Split", 2, x, num_outputs=2)[1],
    ),
    "an input is left out": twice(lambda n, x: n.Clip(x, "", f32(1))),
    "of constants alone": lambda n: n.Add(n.Neg(w := n.value(n.w(2))), n.Neg(w)),
    "large weights count by name": twice(lambda n, x: n.Add(x, np.ones((999, 1, 1), f32))),
    "other large weights": twice(lambda n, x: n.Add(x, n.w(999, 1, 1))),
    "quantizers": twice(lambda n, x: n.Cast(n.QuantizeLinear(x, f32(1)), to=TensorProto.FLOAT)),
    "an unknown op": Corner(twice(lambda n, x: n.add("custom:A", x)), runs=False),
    "one is in a body": Corner(lambda n: [n.Abs(x := n.x(2)), n.Abs(x)][1:], packaging=with_last_node_in_if),
    "Ifs": Corner(lambda n: n.Add(branching(n, c := n.x(dtype=TensorProto.BOOL)), n.If(c, **bodies_of(n))), runs=False),
    "run-time sizes count by name": lambda n: n.Add(n.Reshape(x := n.x("t"), n.Shape(x)), n.Reshape(x, n.Shape(x))),
}


def bodies_of(n):
    return {each.name: each.g for each in n.graph.node[-1].attribute}


def unread(count, outputs=1):
    def write(n):
        for _ in range(count):
            n.value(n.w(2))
        return tuple(n.Neg(n.x(2)) for _ in range(outputs))

    return write


def without_a_reader(model):
    """The function's call is left unread."""
    in_function(model)
    model.graph.node.append(helper.make_node("Neg", ["x"], ["y"]))
    model.graph.output[0].name = "y"


UNUSED = {
    "three weights": unread(3),
    "five weights, and two outputs": unread(5, 2),
    "a weight that IR 3 lists as an input": Corner(unread(1), packaging=in_ir_3),
    "a weight behind the second result": lambda n: [n.value(n.w(2)), *n.several_of("Split", 2, n.x(2), num_outputs=2)][
        2:
    ],
    "a call of a function": Corner(unread(0), packaging=without_a_reader),
}


def swish(n, dtype, x=None):
    real = helper.tensor_dtype_to_np_dtype(dtype).type
    return n.Div(n.Mul(x := x or n.x(4, dtype=dtype), n.Clip(n.Add(x, real(3)), real(0), real(6))), real(6))


def layer(n):
    return n.MatMul(n.x(2, 3), n.w(3, 4))


GEMMS = {
    "the product's shape is read": lambda n: (n.Add(y := layer(n), n.w(4)), n.Shape(y)),
    "a Mul": lambda n: n.Mul(layer(n), n.w(4)),
    "opset 6": Corner(lambda n: n.Add(layer(n), n.w(4)), opset=6, runs=False),
    "opset 7": Corner(lambda n: n.Add(layer(n), n.w(4)), opset=7),
    "doubles": lambda n: n.Add(n.MatMul(n.x(2, 3, dtype=TensorProto.DOUBLE), np.ones((3, 4))), np.ones(4)),
    "a stack of weights": lambda n: n.Add(n.MatMul(n.x(2, 3), n.w(2, 3, 3)), n.w(3)),
    "data of any rank": Corner(lambda n: n.Add(n.MatMul(n.x(None), n.w(3, 4)), n.w(4)), runs=False),
    "weights of run-time size": Corner(lambda n: n.Add(n.MatMul(n.x(2, 3), n.x(3, "m")), n.w(4)), runs=False),
    "run-time weights": lambda n: n.Add(n.MatMul(n.x(2, 3), n.x(3, 4)), n.w(4)),
    "a run-time bias": lambda n: n.Add(layer(n), n.x(4)),
}

POINTWISE = {
    "a dilated conv first": lambda n: n.Conv(conv(n, data(n), dilations=[2]), n.w(2, 2, 1)),
    "the first's shape is read": lambda n: (n.Conv(y := conv(n, data(n)), n.w(2, 2, 1)), n.Shape(y)),
    "the first is outside the body": Corner(
        lambda n: n.Conv(conv(n, data(n)), n.w(2, 2, 1)), packaging=with_last_node_in_if
    ),
    "run-time weights in the second": lambda n: n.Conv(conv(n, data(n)), n.x(2, 2, 1)),
    "a pad at the beginning": lambda n: n.Conv(conv(n, data(n)), n.w(2, 2, 1), pads=[1, 0]),
    "one tap with a dilation": lambda n: n.Conv(conv(n, data(n)), n.w(2, 2, 1), dilations=[2]),
    "float32 weights that vanish": lambda n: n.Conv(n.Conv(data(n), tiny := np.full((2, 2, 1), 1e-30, f32)), tiny),
    "halves, to one channel": lambda n: n.Conv(n.Conv(n.x(1, 2, 5, dtype=HALF), halves(n, 2)), halves(n, 3)[:1]),
    "halves whose product is huge": Corner(
        lambda n: n.Conv(
            n.Conv(n.x(1, 2**16, 1, dtype=HALF), np.ones((1, 2**16, 1), np.float16)), np.ones((2**16, 1, 1), np.float16)
        ),
        runs=False,
    ),
}

CORNERS = {
    passes.fuse_gemm: GEMMS,
    passes.merge_pointwise: POINTWISE,
    passes.fold_constants: NO_OPS | CONSTANTS,
    passes.fold_scale: FOLDS,
    passes.fold_batchnorm: {
        "on data of any rank": Corner(lambda n: conv(n, n.BatchNormalization(n.x(None), *n.w(4, 2) ** 2)), runs=False)
    },
    passes.sink_scale: SINKS,
    passes.factor_gate: GATES,
    passes.merge_duplicates: DUPLICATES,
    passes.remove_unused: UNUSED,
    passes.fuse_hardswish: {
        "an unknown type": Corner(lambda n: swish(n, TensorProto.FLOAT, n.add("custom:A", n.x(4))), runs=False),
        "halves": lambda n: swish(n, HALF),
        "another idiom": lambda n: n.Div(n.Clip(n.Add(n.x(4), f32(3)), f32(0), f32(6)), f32(6)),
    },
}


@corners(CORNERS)
def test_corner(rule, corner, snapshot):
    assert judged_working(rule, corner) == snapshot

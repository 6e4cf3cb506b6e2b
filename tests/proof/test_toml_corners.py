"""Rules in TOML at the edges of the matcher and the speller. All that they show and write is pinned."""

import numpy as np
import onnx

from graphedit.graph.ir.model import Model
from graphedit.passes.toml_rules.rule import rule_of, trial_sizes
from graphedit.passes.toml_rules.syntax import RuleText, parse_law
from graphedit.session.session import Session
from tests.passes.corners import Corner, Ops, corners, judged_working
from tests.passes.sketch import END


def rule(name, before, after, *conditions):
    return rule_of(parse_law(RuleText(name, before, after, conditions)))


def pad(n, x, pads=(0, 0, 1, 0, 0, 2), fill=None, **settings):
    if fill is not None:
        settings |= {"constant_value": np.float32(fill)} if n.opset > 10 else {"value": float(fill)}
    return n.Pad(x, pads=list(pads), **settings)


def sliced(n, x, start=1, end=-2, step=1, axis=2):
    return n.Slice(x, starts=[start], ends=[end], axes=[axis], steps=[step] if step != 1 else None)


def row(n, size=9):
    return n.x(1, 2, size)


def conv(n, x, *bias, **settings):
    return n.Conv(x, n.w(2, 2 // settings.get("group", 1), 3), *bias, **settings)


def twice(n, share):
    weights = n.constant("weights", n.w(2, 2, 3))
    return n.Conv(n.Relu(n.Conv(row(n), weights)), weights if share else n.w(2, 2, 3))


def with_indices(n):
    pooled, indices = n.several_of("MaxPool", 2, n.Relu(row(n)), kernel_shape=[2])
    return pooled, indices


def pool(n, size=9, **settings):
    return n.MaxPool(n.Relu(row(n, size)), **({"kernel_shape": [2]} | settings))


def some_size(n):
    return n.size(n.x("u"), 0)


def untyped(n):
    return n.Reshape(n.add("custom:A", n.x(8)), [1, 2, 4])


def every_nth(n, size, step):
    return sliced(n, n.Conv(pad(n, row(n, size), AT_THE_END), n.w(2, 2, 1), n.w(2)), 0, END, step)


INT8, AT_THE_END = onnx.TensorProto.INT8, (0, 0, 0, 0, 0, 1)
POOL = "max_pool({}, k, stride=s, dilation=d, begin=q0, end=q1)"
AVERAGE = "average_pool({}, k, stride=s, begin={}, end={}, count_include_pad={})"
CORNERS = {
    rule("pads", "pad(pad(x, begin=a, end=b, fill=f), begin=c, fill=f)", "pad(x, begin=a + c, end=b, fill=f)"): {
        "a fill": lambda n: pad(n, pad(n, row(n), fill=1.5), (0, 0, 3, 0, 0, 0), 1.5),
        "a whole fill at opset 10": Corner(lambda n: pad(n, pad(n, row(n), fill=2), (0, 0, 3, 0, 0, 0), 2), 10),
        "zeros at opset 11": Corner(lambda n: pad(n, pad(n, row(n, "t")), (0, 0, 3, 0, 0, 0)), 11),
        "two fills": lambda n: pad(n, pad(n, row(n), fill=1), (0, 0, 3, 0, 0, 0)),
        "an end that is left out": lambda n: pad(n, pad(n, row(n))),
        "a mode": lambda n: pad(n, pad(n, row(n), mode="edge")),
        "the channels": lambda n: pad(n, pad(n, row(n), (0, 1, 0, 0, 0, 0))),
        "the batch": lambda n: pad(n, pad(n, row(n), (0, 0, 0, 1, 0, 0))),
        "NaN": Corner(lambda n: pad(n, pad(n, row(n), fill=np.nan)), runs=False),
        "amounts of the run": Corner(lambda n: pad(n, n.Pad(row(n), n.x(6, dtype=onnx.TensorProto.INT64))), runs=False),
        "no spatial axis": lambda n: pad(n, pad(n, n.x(2, 3), (0, 1, 0, 1)), (0, 1, 0, 1)),
        "no rank": Corner(lambda n: pad(n, pad(n, n.x(None))), runs=False),
        "one Pad": lambda n: pad(n, n.Relu(row(n))),
        "one amount of the run": lambda n: pad(n, n.Pad(x := row(n, "t"), n.vector([0, 0, n.size(x, 2), 0, 0, 0]))),
        "a fill of the run": lambda n: pad(n, n.Pad(row(n), [0, 0, 1, 0, 0, 0], n.x())),
        "no data": Corner(lambda n: pad(n, pad(n, "")), runs=False),
    },
    rule("crop-first", "slice(relu(x), begin=a, end=b, step=t)", "relu(slice(x, begin=a, end=b, step=t))"): {
        "both ends": lambda n: sliced(n, n.Relu(row(n))),
        "steps": lambda n: sliced(n, n.Relu(row(n)), 0, 8, 3),
        "an open size": lambda n: sliced(n, n.Relu(row(n, "t")), 0, -1),
        "to the end": lambda n: sliced(n, n.Relu(row(n, "t")), 2, 2**31 - 1, 2),
        "an end that follows the size": lambda n: sliced(n, n.Relu(row(n, "t")), 1, 5),
        "a start that follows the size": lambda n: sliced(n, n.Relu(row(n, "t")), -1, END),
        "backwards": lambda n: sliced(n, n.Relu(row(n)), 7, 1, -1),
        "the channels": lambda n: sliced(n, n.Relu(row(n)), 1, 2, axis=1),
        "one of two axes": lambda n: sliced(n, n.Relu(n.x(1, 2, 5, 7)), axis=3),
        "opset 9": Corner(lambda n: sliced(n, n.Relu(row(n))), 9),
        "an axis from the end": lambda n: sliced(n, n.Relu(n.x(1, 2, 5, 7)), axis=-2),
        "one of two axes backwards": lambda n: n.Slice(n.Relu(n.x(1, 2, 5, 7)), [1, 5], [4, 1], [2, 3], [1, -1]),
        "a step of 0": Corner(lambda n: sliced(n, n.Relu(row(n)), step=0), runs=False),
        "an end of 0": Corner(lambda n: sliced(n, n.Relu(row(n, "t")), 0, 0), runs=False),
        "one short of the largest end": lambda n: sliced(n, n.Relu(row(n, "t")), 1, END - 1),
        "a start of the run": Corner(lambda n: n.Slice(n.Relu(row(n)), some_size(n), [9], [2]), runs=False),
        "an end of the run": Corner(lambda n: n.Slice(n.Relu(row(n)), [1], some_size(n), [2]), runs=False),
        "a step of the run": Corner(lambda n: n.Slice(n.Relu(row(n)), [1], [9], [2], some_size(n)), runs=False),
    },
    rule("pool-first", POOL.format("relu(x)"), f"relu({POOL.format('x')})"): {
        "all amounts": lambda n: pool(n, kernel_shape=[3], strides=[2], dilations=[2], pads=[1, 2]),
        "SAME": lambda n: pool(n, auto_pad="SAME_UPPER"),
        "SAME with a dilation": Corner(lambda n: pool(n, auto_pad="SAME_UPPER", dilations=[2]), runs=False),
        "ceil_mode that counts": lambda n: pool(n, strides=[2], ceil_mode=1),
        "ceil_mode that does not": lambda n: pool(n, 8, strides=[2], ceil_mode=1),
        "ceil_mode at stride 1": lambda n: pool(n, "t", ceil_mode=1),
        "indices": with_indices,
        "a dilation at opset 10": Corner(lambda n: pool(n, dilations=[2]), 10),
        "ceil_mode at stride 1 and a size of the run": Corner(
            lambda n: n.MaxPool(n.Relu(n.Reshape(n.x("t"), n.x(3, dtype=7))), kernel_shape=[2], ceil_mode=1), runs=False
        ),
        "ceil_mode at stride 1 and any rank": Corner(
            lambda n: n.MaxPool(n.Relu(n.x(None)), kernel_shape=[2], ceil_mode=1), runs=False
        ),
    },
    rule("counted", AVERAGE.format("pad(x, begin=a, end=b)", 0, 0, 0), AVERAGE.format("x", "a", "b", 1)): {
        "within the kernel": lambda n: n.AveragePool(pad(n, row(n)), kernel_shape=[3], strides=[2]),
        "too large a pad": lambda n: n.AveragePool(pad(n, row(n)), kernel_shape=[2]),
        "already counted": lambda n: n.AveragePool(pad(n, row(n)), kernel_shape=[3], count_include_pad=1),
        "opset 6": Corner(lambda n: n.AveragePool(pad(n, row(n)), kernel_shape=[3]), 6, runs=False),
        "opset 7": Corner(lambda n: n.AveragePool(pad(n, row(n)), kernel_shape=[3]), 7),
    },
    rule("halve", "conv(x, w, stride=s)", "slice(conv(x, w, stride=h), step=2)", "s == 2*h"): {
        "a name that is solved for": lambda n: conv(n, row(n), n.w(2), strides=[4], group=2),
        "no such number": lambda n: conv(n, row(n), strides=[3]),
        "opset 9": Corner(lambda n: conv(n, row(n), strides=[2]), 9),
        "opset 10": Corner(lambda n: conv(n, row(n), strides=[2]), 10),
    },
    rule("factor", "conv(x, w, stride=a*b)", "slice(conv(x, w, stride=a), step=b)"): {
        "two factors": lambda n: conv(n, row(n, 15), strides=[6]),
        "the least that do anything": lambda n: conv(n, row(n, 15), strides=[4]),
        "none": lambda n: conv(n, row(n)),
    },
    rule("pad-last", "conv(pad(x, begin=p), w)", "pad(conv(x, w), begin=p)", "size(w) == 1"): {
        "no bias": lambda n: n.Conv(pad(n, row(n), (0, 0, 2, 0, 0, 0)), n.w(2, 2, 1)),
        "a bias": lambda n: n.Conv(pad(n, row(n, "t"), (0, 0, 2, 0, 0, 0)), n.w(2, 2, 1), n.w(2)),
        "more taps": lambda n: conv(n, pad(n, row(n), (0, 0, 2, 0, 0, 0)), n.w(2)),
        "a bias, and a pad on one axis of two": lambda n: n.Conv(
            pad(n, n.x(1, 2, 3, 3), (0, 0, 0, 1, 0, 0, 0, 0)), n.w(2, 2, 1, 1), n.w(2)
        ),
        "data of any rank": Corner(lambda n: n.Conv(pad(n, n.x(None), (0, 0, 2, 0, 0, 0)), n.w(2, 2, 1)), runs=False),
    },
    rule("spread", "conv(x, w)", "conv_transpose(x, w)", "size(w) == 1"): {
        "a bias": lambda n: n.Conv(n.x(1, 2, 4, 5), n.w(3, 2, 1, 1), n.w(3)),
        "groups": lambda n: n.Conv(row(n), n.w(2, 1, 1), group=2),
    },
    rule("gather", "conv_transpose(x, w)", "conv(x, w)", "size(w) == 1"): {
        "one tap": lambda n: n.ConvTranspose(row(n), n.w(2, 3, 1)),
    },
    rule("same-weights", "conv(relu(conv(x, w)), w)", "conv(relu(relu(conv(x, w))), w)"): {
        "shared": lambda n: twice(n, share=True),
        "not shared": lambda n: twice(n, share=False),
    },
    rule("sized", "relu(x)", "slice(pad(relu(x), end=size(x)), end=size(x))"): {
        "a static size": lambda n: n.Relu(row(n)),
        "an open size": lambda n: n.Relu(row(n, "t")),
    },
    rule("sized-fill", "relu(x)", "slice(pad(relu(x), end=1, fill=size(x)), end=1)"): {
        "a fill of the data's type": lambda n: n.Relu(n.x(1, 2, 4, dtype=onnx.TensorProto.DOUBLE)),
        "a fill for each axis": lambda n: n.Relu(n.x(1, 2, 4, 5)),
        "the largest fill of its type": Corner(lambda n: n.Relu(n.x(1, 2, 127, dtype=INT8)), runs=False),
        "one more": Corner(lambda n: n.Relu(n.x(1, 2, 128, dtype=INT8)), runs=False),
        "an unknown type": Corner(lambda n: n.Relu(untyped(n)), runs=False),
        "an unknown type at opset 10": Corner(lambda n: n.Relu(untyped(n)), 10, runs=False),
        "an unknown type at opset 11": Corner(lambda n: n.Relu(untyped(n)), 11, runs=False),
    },
    rule("zeros", "relu(x)", "slice(pad(relu(x), end=1 + 1), end=2)"): {
        "an unknown type": Corner(lambda n: n.Relu(untyped(n)), runs=False),
    },
    rule("low-fill", "relu(x)", "slice(pad(relu(x), end=1, fill=-size(x)), end=1)"): {
        "the least fill of its type": Corner(lambda n: n.Relu(n.x(1, 2, 128, dtype=INT8)), runs=False),
        "one less": Corner(lambda n: n.Relu(n.x(1, 2, 129, dtype=INT8)), runs=False),
    },
    rule("half-fill", "relu(x)", "slice(pad(relu(x), end=1, fill=0.5), end=1)"): {
        "integers": Corner(lambda n: n.Relu(n.x(1, 2, 4, dtype=INT8)), runs=False),
    },
    rule("behind-a-pool", "relu(max_pool(x, k))", "max_pool(relu(x), k)"): {
        "the indices": Corner(lambda n: n.Relu(n.several_of("MaxPool", 2, row(n), kernel_shape=[2])[1]), runs=False),
    },
    rule("crop-last", "conv(slice(x, begin=a), w)", "slice(conv(x, w), begin=a)"): {
        "data of any rank": Corner(lambda n: conv(n, sliced(n, n.x(None), 1, END)), runs=False),
        "no data": Corner(lambda n: conv(n, sliced(n, "", 1, END)), runs=False),
        "data of too low a rank": Corner(  # without a kernel_shape, onnx 1.19's inference crashes
            lambda n: conv(n, sliced(n, n.x(2, 9), 1, END, axis=1), kernel_shape=[3]), runs=False
        ),
    },
    rule("crop-the-result", "slice(conv(x, w), begin=a)", "conv(slice(x, begin=a), w)"): {
        "data of too high a rank": Corner(lambda n: sliced(n, conv(n, n.x(1, 2, 9, 9)), 1, END), runs=False),
    },
    rule("two-pads", "pad(x, begin=a + b)", "pad(pad(x, begin=a), begin=b)"): {
        "both do something": lambda n: pad(n, row(n), (0, 0, 4, 0, 0, 0)),
    },
    rule("even-pad", "pad(x, begin=2*p)", "pad(pad(x, begin=p), begin=p)"): {
        "the only number is the one to solve for": lambda n: pad(n, row(n, "t"), (0, 0, 6, 0, 0, 0)),
    },
    rule("thirds", "conv(x, w, stride=a*b)", "slice(conv(x, w, stride=a), step=b)", "size(w) == 1", "a == 3"): {
        "another condition fails": lambda n: conv(n, row(n, 15), strides=[6]),
    },
    rule("fills", "pad(pad(x, end=1, fill=f), end=1, fill=f + g)", "pad(x, end=2, fill=f)", "g == 0"): {
        "a difference of fills": lambda n: pad(n, pad(n, row(n), AT_THE_END, 1.5), AT_THE_END, 4.5),
    },
    rule("filled-last", "pad(conv(pad(x, end=1), w), end=1, fill=f)", "pad(pad(conv(x, w), end=1), end=1, fill=f)"): {
        "a bias": lambda n: pad(n, n.Conv(pad(n, row(n), AT_THE_END), n.w(2, 2, 1), n.w(2)), AT_THE_END, 1.5),
        "wrong without one too": Corner(
            lambda n: pad(n, conv(n, pad(n, row(n), AT_THE_END), n.w(2)), AT_THE_END), runs=False
        ),
    },
    rule("pad-between", "slice(conv(pad(x, end=1), w), step=t)", "slice(pad(conv(x, w), end=1), step=t)"): {
        "the bias is lost at every seventh size": lambda n: every_nth(n, "t", 7),
        "at a size where it is lost": lambda n: every_nth(n, 14, 7),
        "at a size where it is not": lambda n: every_nth(n, 15, 7),
        "as many remainders as are tried": lambda n: every_nth(n, "t", 512),
        "one more": lambda n: every_nth(n, "t", 513),
    },
    rule("commute", "conv(conv(x, w), v)", "conv(conv(x, v), w)"): {
        "one channel": lambda n: n.Conv(n.Conv(n.x(1, 1, 9), n.w(1, 1, 3)), n.w(1, 1, 3)),
    },
    rule("count-by-size", "average_pool(x, k)", "average_pool(x, k, count_include_pad=size(x) % 2)"): {
        "one for each axis": lambda n: n.AveragePool(n.x(1, 2, 4, 5), kernel_shape=[2, 2]),
    },
}


def node_text(node):
    settings = [f"{each.name}={onnx.helper.get_attribute_value(each)}" for each in node.attribute]
    return f"{', '.join(node.output)} = {node.op_type}({', '.join([*node.input, *settings])})"


def written(rule, corner):
    net = Ops(form="float", opset=corner.opset)
    outputs = corner.outputs(net)
    model = net.model(*[outputs] if isinstance(outputs, str) else outputs)
    matches = [match for match in Session(Model(model), [rule], verify=False).matches(rule) if match.is_sound]
    protos = [part.proto for match in matches for part in match.edit().added]
    nodes = [node_text(each) for each in protos if isinstance(each, onnx.NodeProto)]
    arrays = [onnx.numpy_helper.to_array(each) for each in protos if isinstance(each, onnx.TensorProto)]
    return [*nodes, *(f"{array.dtype} {array.tolist()}" for array in arrays)]


@corners(CORNERS)
def test_corner(rule, corner, snapshot):
    assert "\n".join([rule.summary, judged_working(rule, corner), *written(rule, corner)]) == snapshot


def test_a_pools_kernel_is_read_as_it_is_written():
    [law] = rule("pool", "max_pool(x, 3, dilation=2)", "x").laws
    assert (law.old.window.kernel.symbolic, law.old.window.span.value) == ("3", 5)


def test_the_sizes_for_a_trial_have_room_for_each_op_behind_the_strides_before_it():
    [law] = rule("all", "slice(relu(conv(pad(x, -1, 2), w, 3, 5, 7, 11)), 13, 17, 2)", "x").laws
    room = (1 + 1 + 2) + (19 * 5 + 7 + 11) + 3 * 1 + 3 * (1 + 13 + 17)
    assert trial_sizes(law.before, {"size(w)": 19}) == range(room, room + 3 * 2)


def test_the_summary_lists_the_ops():
    assert rule("idle", "slice(pad(x, end=1), end=1)", "x").summary == "Pad → Slice  ⇒  nothing"
    assert not rule("from-nothing", "x", "pad(x)").roots

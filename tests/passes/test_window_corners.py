"""The edges of the rules that apply a law to a conv."""

import numpy as np
from onnx import TensorProto

from graphedit.passes import catalogue as passes
from tests.passes.corners import Corner, corners, judged_working


def conv(n, x, kernel=3, op="Conv", channels=2, **settings):
    return n.add(op, x, n.w(2, channels, kernel), **settings)


def deconv(n, size=4, kernel=3, **settings):
    return conv(n, n.x(1, 2, size), kernel, "ConvTranspose", **settings)


def padded(n, begin, end, size=6, **settings):
    return n.Pad(n.x(1, 2, size), pads=[0, 0, begin, 0, 0, end], **settings)


def padded_to_even(n, begin=0, end=0, first=False):
    """One cell more where the length is odd."""
    odd = n.compute("Mod", n.size(x := n.x(1, 2, "t"), 2), 2)
    n.sizes = [{"t": 8}, {"t": 9}]
    begin, end = (n.compute("Add", odd, begin), end) if first else (begin, n.compute("Add", odd, end))
    return n.Pad(x, n.vector([0, 0, begin, 0, 0, end]))


def integer_conv(n, x=None, zero=None, **settings):
    x, zero = x or n.x(1, 2, 6, dtype=TensorProto.INT8), np.int8(3) if zero is None else zero
    return n.ConvInteger(x, np.ones((2, 2, 3), np.int8), zero, **settings)


def filled(n, fill):
    return n.Pad(n.x(1, 2, 6, dtype=TensorProto.INT8), [0, 0, 1, 0, 0, 1], fill)


def padded_by_one_either_way(n):
    size = n.size(x := n.x(1, 2, "t"), 2)
    one = n.compute("Add", n.compute("Mod", size, 2), n.compute("Mod", n.compute("Add", size, 1), 2))
    return n.Pad(x, n.vector([0, 0, one, 0, 0, 0]))


def padded_to_fives(n):
    over = n.compute("Mod", n.compute("Sub", n.size(x := n.x(1, 2, "t"), 2), 1), 5)
    return n.Pad(x, n.vector([0, 0, 0, 0, 0, n.compute("Max", n.compute("Sub", 1, over), 0)]))


def by_channel(n):
    scale, zero = np.float32(0.1), np.uint8(9)
    weights = n.random.integers(0, 20, (4, 2, 1), np.uint8), np.float32([1, 2, 3, 4]) / 99, np.uint8([7] * 4)
    return n.QLinearConv(n.x(1, 4, 3, dtype=TensorProto.UINT8), scale, zero, *weights, np.float32(1), zero, group=2)


def sharing_a_zero_point(n):
    parts = n.several_of("Split", 2, n.x(1, 4, 3, dtype=TensorProto.UINT8), axis=1, num_outputs=2)
    zero = n.x(dtype=TensorProto.UINT8)
    return n.Concat(*(n.ConvInteger(part, np.ones((2, 2, 1), np.uint8), zero) for part in parts), axis=1)


CORNERS = {
    passes.dilation_to_batch: {
        "refused before its bias is seen to be wrong": Corner(
            lambda n: n.Conv(n.x(1, 2, 8), n.w(2, 2, 3), n.w(3), dilations=[2], strides=[2]), runs=False
        ),
        "whole blocks": lambda n: conv(n, n.x(1, 2, 8), dilations=[2]),
        "run-time sizes at opset 11": Corner(lambda n: conv(n, n.x(1, 2, "t"), dilations=[2]), opset=11),
        "a fused summand": lambda n: n.add(
            "com.microsoft:FusedConv",
            n.x(1, 2, 8),
            n.w(2, 2, 3),
            n.w(2),
            n.x(1, 2, 4),
            dilations=[2],
            activation="Relu",
        ),
        "unknown input channels": Corner(lambda n: n.Conv(n.x(1, "c", 8), n.x(2, "c", 3), dilations=[2]), runs=False),
        "unknown output channels": Corner(lambda n: n.Conv(n.x(1, 2, 8), n.x("m", 2, 3), dilations=[2]), runs=False),
    },
    passes.split_grouped: {"a scale and a zero point for each channel": by_channel},
    passes.merge_grouped: {"a run-time zero point that all share": sharing_a_zero_point},
    passes.merge_branches: {
        "other pads on sizes that are not known": Corner(
            lambda n: n.Add(conv(n, x := n.x(None)), conv(n, x, pads=[1, 1])), runs=False
        ),
    },
    passes.crop_to_slice: {
        "a run-time beginning": lambda n: n.Pad(x := n.x(1, "t"), n.vector([0, n.size(x, 1), 0, -1])),
        "a run-time end": lambda n: n.Pad(x := n.x(1, "t"), n.vector([0, -1, 0, n.size(x, 1)])),
        "only a crop": lambda n: padded(n, -1, 0, mode="edge"),
    },
    passes.dilation_to_kernel: {
        "uneven pads": lambda n: conv(n, n.x(1, 2, 8), dilations=[2], pads=[1, 2]),
        "transposed": lambda n: deconv(n, dilations=[2], strides=[2], output_padding=[1]),
        "an output_padding as large as the stride": Corner(
            lambda n: deconv(n, dilations=[3], strides=[2], output_padding=[2]), runs=False
        ),
        "pads that follow the size": Corner(
            lambda n: conv(n, n.x(1, 2, "t"), dilations=[2], strides=[2], auto_pad="SAME_UPPER"), runs=False
        ),
    },
    passes.extend_kernel: {"a long pad": lambda n: conv(n, padded(n, 2, 0), pads=[2, 0])},
    passes.nest_concat: {
        "five": lambda n: n.Concat(*[n.x(2)] * 5, axis=0),
        "a last run of one": lambda n: n.Concat(*(n.x(2) for _ in range(7)), axis=0),
    },
    passes.trim_pads: {
        "the windows reach one cell of the input": lambda n: conv(n, n.x(1, 2, 3), 2, strides=[4], pads=[1, 0]),
    },
    passes.fuse_pad: {
        "SAME_UPPER with the conv's own pads": lambda n: conv(n, padded_to_even(n), 6, strides=[2], pads=[2, 2]),
        "SAME_LOWER": lambda n: conv(n, padded_to_even(n, first=True), 2, strides=[2]),
        "SAME, dilated": lambda n: conv(n, padded_to_even(n, 1, 1), 2, strides=[2], dilations=[3]),
        "SAME before a ConvTranspose": lambda n: conv(n, padded_to_even(n), 2, "ConvTranspose", strides=[2]),
        "a mirror before a Conv": lambda n: conv(n, padded(n, 1, 1, mode="reflect")),
        "a mirror before a ConvTranspose": lambda n: conv(n, padded(n, 1, 1, mode="reflect"), 3, "ConvTranspose"),
        "more than a ConvTranspose crops": lambda n: conv(n, padded(n, 1, 0), 3, "ConvTranspose", pads=[0, 1]),
        "a crop on one axis": lambda n: n.Conv(n.pad("pad", n.x(1, 2, 4, 4), [(0, 0), (-1, 1)]), n.w(2, 2, 1, 1)),
        "data of any rank": Corner(lambda n: conv(n, n.Pad(n.x(None), [0, 0, 1, 0, 0, 1])), runs=False),
        "a fill of minus the zero point": Corner(lambda n: integer_conv(n, filled(n, np.int8(-3))), runs=False),
        "a run-time fill": Corner(lambda n: integer_conv(n, filled(n, n.x(dtype=TensorProto.INT8))), runs=False),
        "a run-time zero point": Corner(
            lambda n: integer_conv(n, filled(n, np.int8(0)), n.x(dtype=TensorProto.INT8)), runs=False
        ),
        "computed amounts that never change": lambda n: conv(n, padded_by_one_either_way(n)),
        "amounts with no formula": lambda n: conv(
            n, n.Pad(x := n.x(1, 2, "t"), n.vector([0, 0, n.Sign(n.size(x, 2)), 0, 0, 0]))
        ),
        "SAME where runtimes differ": lambda n: conv(n, padded_to_fives(n), 2, strides=[5]),
        "sizes that the user gave": Corner(lambda n: conv(n, padded(n, 1, 2, "t")), shapes={"x": (1, 2, 5)}),
    },
    passes.fuse_pad_mode: {
        "zeros": lambda n: conv(n, padded(n, 1, 1)),
        "an uneven border": lambda n: conv(n, padded(n, 0, 2, mode="edge")),
    },
    passes.hoist_pad: {
        "output_shape": lambda n: deconv(n, strides=[2], output_shape=[8]),
        "one side of one axis": lambda n: n.Conv(n.x(1, 2, 3, 3), n.w(2, 2, 1, 1), pads=[0, 1, 0, 0]),
        "integers at opset 11": Corner(lambda n: integer_conv(n, pads=[0, 1]), opset=11, runs=False),
        "transposed, with output_padding": lambda n: deconv(n, strides=[3], output_padding=[2], pads=[0, 1]),
    },
    passes.explicit_pads: {
        "an empty auto_pad": Corner(lambda n: conv(n, n.x(1, 2, 6), auto_pad=""), runs=False),
        "VALID": lambda n: conv(n, n.x(1, 2, 6), auto_pad="VALID"),
        "transposed": lambda n: deconv(n, strides=[2], auto_pad="SAME_LOWER"),
        "output_shape": lambda n: deconv(n, strides=[2], output_shape=[9]),
    },
    passes.deconv_to_conv: {"pads beyond the kernel": lambda n: deconv(n, 6, 2, pads=[2, 0])},
}


@corners(CORNERS)
def test_corner(rule, corner, snapshot):
    assert judged_working(rule, corner) == snapshot

"""The edges of the rules that apply a law to a conv."""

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


CORNERS = {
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
        "sizes that the user gave": Corner(lambda n: conv(n, padded(n, 1, 2, "t")), shapes={"x": (1, 2, 5)}),
    },
    passes.fuse_pad_mode: {
        "zeros": lambda n: conv(n, padded(n, 1, 1)),
        "an uneven border": lambda n: conv(n, padded(n, 0, 2, mode="edge")),
    },
    passes.hoist_pad: {
        "transposed, with output_padding": lambda n: deconv(n, strides=[3], output_padding=[2], pads=[0, 1])
    },
    passes.explicit_pads: {
        "VALID": lambda n: conv(n, n.x(1, 2, 6), auto_pad="VALID"),
        "transposed": lambda n: deconv(n, strides=[2], auto_pad="SAME_LOWER"),
        "output_shape": lambda n: deconv(n, strides=[2], output_shape=[9]),
    },
    passes.deconv_to_conv: {"pads beyond the kernel": lambda n: deconv(n, 6, 2, pads=[2, 0])},
}


@corners(CORNERS)
def test_corner(rule, corner, snapshot):
    assert judged_working(rule, corner) == snapshot

"""A small model for each core rewrite, with a match and a near miss."""

from collections.abc import Callable

import onnx

from .net import Net


def fuse_pad() -> onnx.ModelProto:
    """A lopsided Pad of zeros, and one that fills with 0.5."""
    net = Net("fuse-pad")
    x = net.pad("stem/pad", net.input("image", [1, 3, 8, 8]), [(1, 2), (1, 2)])
    x = net.op("Relu", "stem/relu", net.conv("stem/conv", x, 3, 8, strides=[2, 2], dilations=[2, 2], pads=[1, 0, 1, 0]))
    return net.model(net.conv("head/conv", net.pad("head/pad", x, [(1, 1), (1, 1)], fill=0.5), 8, 4))


def fuse_pad_mode() -> onnx.ModelProto:
    """A reflected border, and one before a conv that adds zeros too."""
    net = Net("fuse-pad-mode")
    x = net.pad("stem/pad", net.input("image", [1, 3, 8, 8]), [(1, 1), (1, 1)], mode="reflect")
    x = net.pad("head/pad", net.op("Relu", "stem/relu", net.conv("stem/conv", x, 3, 4)), [(1, 1), (1, 1)], mode="edge")
    return net.model(net.conv("head/conv", x, 4, 2, (5, 5), pads=[1] * 4))


def flatten_atrous() -> onnx.ModelProto:
    """A conv in a space-to-batch pair, and its lookalike that cuts tiles."""
    net = Net("flatten-atrous")
    x = atrous(net, "atrous", net.input("image", [1, 2, 7, 7]), 2, 7, 2)
    x = net.pad("tiled/pad", net.op("Relu", "relu", x), [(0, 1), (0, 1)])
    x = net.conv("tiled/conv", net.to_batch("tiled/to_batch", x, 2, [8, 8], [2, 2], tiles=True), 2, 2, pads=[1] * 4)
    return net.model(net.to_space("tiled/to_space", x, 2, [4, 4], [2, 2], tiles=True))


def split_grouped() -> onnx.ModelProto:
    """A conv with two groups, and a depthwise one."""
    net = Net("split-grouped")
    x = net.conv("grouped", net.input("image", [1, 4, 6, 6]), 4, 6, group=2, pads=[1] * 4)
    return net.model(net.conv("depthwise", net.op("Relu", "relu", x), 6, 6, group=6))


def depthwise_to_mul() -> onnx.ModelProto:
    """A padded 1×1 depthwise conv with multiplier 2, and a 3×3 one."""
    net = Net("depthwise-to-mul")
    x = net.conv("gain", net.input("image", [1, 3, 4, 4]), 3, 6, (1, 1), group=3, pads=[1] * 4)
    return net.model(net.conv("blur", net.op("Relu", "relu", x), 6, 6, group=6))


def infer_layout() -> onnx.ModelProto:
    """A channels-last decoder: Transposes that cancel, and two that cannot."""
    net = Net("infer-layout")
    x = net.op("Transpose", "up/to_nchw", net.input("code", [1, 3, 4, 2]), perm=[0, 3, 1, 2])
    kernel = net.op("Transpose", "up/kernel", net.weight("up.kernel_hwoi", 3, 3, 4, 2), perm=[3, 2, 0, 1])
    x = net.op("ConvTranspose", "up", x, kernel, strides=[2, 3], pads=[1] * 4, output_padding=[1, 2])
    x = net.op("Transpose", "up/to_nhwc", x, perm=[0, 2, 3, 1])
    x = net.op("Relu", "relu", net.op("Add", "bias", x, net.weight("up.bias", 4)))
    x = net.conv("conv", net.op("Transpose", "conv/to_nchw", x, perm=[0, 3, 1, 2]), 4, 4, pads=[1] * 4)
    x = net.op(
        "MatMul", "dense", net.op("Transpose", "conv/to_nhwc", x, perm=[0, 2, 3, 1]), net.weight("dense.weight", 4, 4)
    )
    return net.model(net.conv("head", net.op("Transpose", "head/to_nchw", x, perm=[0, 3, 1, 2]), 4, 1))


def atrous(net: Net, name: str, x: str, channels: int, size: int, block: int) -> str:
    """A 3×3 SAME conv at rate `block`, as frameworks without a dilation spell it."""
    extra = -size % block
    padded, blocks = size + 2 * block + extra, [block, block]
    x = net.pad(f"{name}/pad", x, [(block, block + extra)] * 2)
    x = net.conv(
        f"{name}/conv", net.to_batch(f"{name}/to_batch", x, channels, [padded] * 2, blocks), channels, channels
    )
    x = net.to_space(f"{name}/to_space", x, channels, [padded // block - 2] * 2, blocks)
    return net.crop(f"{name}/crop", x, [(0, extra)] * 2) if extra else x


BUILDERS: dict[str, Callable[[], onnx.ModelProto]] = {
    builder.__name__.replace("_", "-"): builder
    for builder in (fuse_pad, fuse_pad_mode, flatten_atrous, split_grouped, depthwise_to_mul, infer_layout)
}

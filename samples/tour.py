"""One network that holds every core rewrite."""

import onnx

from .core_rewrites import atrous
from .net import Net


def tour() -> onnx.ModelProto:
    """A small segmentation network that holds every core rewrite."""
    net = Net("tour")

    def relu(name: str, x: str) -> str:
        return net.op("Relu", f"{name}/relu", x)

    x = net.pad("stem/pad", net.input("image", [1, 3, 32, 32]), [(0, 1), (0, 1)])
    stem = relu("stem", net.conv("stem/conv", x, 3, 16, strides=[2, 2]))

    x = relu("block1", net.conv("block1/conv", net.pad("block1/pad", stem, [(2, 2), (2, 2)]), 16, 16, dilations=[2, 2]))
    x = net.conv("block1/grouped", x, 16, 16, group=4, pads=[1] * 4)
    x = net.conv("block1/gain", x, 16, 16, (1, 1), group=16)
    skip = relu("block1/out", net.op("Add", "block1/add", x, stem))

    x = net.conv("down/depthwise", skip, 16, 16, group=16, strides=[2, 2], pads=[1] * 4)
    x = relu("down", net.conv("down/pointwise", x, 16, 8, (1, 1)))
    branches = [net.conv("aspp/rate1", x, 8, 8, (1, 1)), *(atrous(net, f"aspp/rate{b}", x, 8, 8, b) for b in (2, 3))]
    x = relu("aspp", net.op("Concat", "aspp/concat", *branches, axis=1))

    # The decoder came from a channels-last framework.
    x = net.deconv("up/deconv", x, 24, 16, (3, 3), strides=[2, 2], pads=[1] * 4, output_padding=[1, 1])
    x = net.op("Transpose", "up/to_nhwc", x, perm=[0, 2, 3, 1])
    x = relu("up", net.op("Mul", "up/scale", x, net.weight("up/scale.weight", 16)))
    x = net.op("Concat", "up/concat", x, net.op("Transpose", "up/skip_to_nhwc", skip, perm=[0, 2, 3, 1]), axis=3)
    x = net.op("Transpose", "up/to_nchw", x, perm=[0, 3, 1, 2])

    x = relu("refine", net.conv("refine/conv", net.pad("refine/pad", x, [(1, 1), (1, 1)], mode="reflect"), 32, 8))
    x = net.conv("head/conv", net.pad("head/pad", x, [(1, 1), (1, 1)], fill=0.5), 8, 3)
    return net.model(net.op("Softmax", "classes", x, axis=1))

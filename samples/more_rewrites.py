"""A small model for each pass beyond the core ones, with a match and, if the pass can refuse, a near miss."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx

from .net import Net

SAME = [1, 1, 1, 1]


def _image(name: str, channels: int = 4, size: int = 8, opset: int = 18) -> tuple[Net, str]:
    net = Net(name, opset)
    return net, net.input("image", [1, channels, size, size])


def _norm(net: Net, name: str, x: str, channels: int) -> str:
    variance = net.constant(f"{name}.var", net.random.uniform(0.5, 2, channels).astype(np.float32))
    scale, bias, mean = (net.weight(f"{name}.{role}", channels) for role in ("scale", "bias", "mean"))
    return net.op("BatchNormalization", name, x, scale, bias, mean, variance)


def _with_given_weights(net: Net, op: str, x: str, **settings: Any) -> str:
    return net.op(op, "given", x, net.input("kernel", [4, 4, 3, 3]), **settings)


def fold_batchnorm() -> onnx.ModelProto:
    """A conv with its BatchNorm, and one whose raw result is an output too."""
    net, x = _image("fold-batchnorm")
    x = net.op("Relu", "relu", _norm(net, "stem/norm", net.conv("stem", x, 4, 6, pads=SAME), 6))
    raw = net.conv("head", x, 6, 4)
    return net.model(raw, _norm(net, "head/norm", raw, 4))


def fold_scale() -> onnx.ModelProto:
    """A gain for each channel after a conv, and a shift before a conv that has pads."""
    net, x = _image("fold-scale")
    x = net.conv("conv", net.op("Sub", "centre", x, net.weight("mean", 4, 1, 1)), 4, 6, pads=SAME)
    return net.model(net.op("Mul", "gain", x, net.weight("gains", 6, 1, 1)))


def fold_constants() -> onnx.ModelProto:
    """A weight that is computed, an Identity, and a table of ones that would inflate the file."""
    net, x = _image("fold-constants")
    weight = net.op("Mul", "normalised", net.weight("direction", 6, 4, 3, 3), net.weight("length", 6, 1, 1, 1))
    x = net.op("Conv", "conv", net.op("Identity", "copy", x), weight, pads=SAME)
    one = onnx.numpy_helper.from_array(np.ones(1, np.float32))
    return net.model(net.op("Max", "floor", x, net.op("ConstantOfShape", "ones", input=[1, 6, 8, 8], value=one)))


def remove_unused() -> onnx.ModelProto:
    """An auxiliary head left over from training, and an If that nothing reads."""
    net, x = _image("remove-unused")
    x = net.op("Relu", "relu", net.conv("stem", x, 4, 6))
    net.op("Sigmoid", "aux/score", net.conv("aux", x, 6, 2))
    branches: dict[str, Any] = {}
    for branch, op in (("then_branch", "Abs"), ("else_branch", "Neg")):
        result = onnx.helper.make_tensor_value_info(op.lower(), onnx.TensorProto.FLOAT, None)
        branches[branch] = onnx.helper.make_graph([onnx.helper.make_node(op, [x], [result.name])], op, [], [result])
    net.op("If", "debug", net.constant("verbose", np.array(False)), **branches)
    return net.model(net.conv("head", x, 6, 4))


def explicit_pads() -> onnx.ModelProto:
    """SAME at stride 1, and SAME at stride 2 on a size that is only known at run time."""
    net = Net("explicit-pads")
    x = net.conv("even", net.input("image", [1, 4, "height", "width"]), 4, 6, (4, 4), auto_pad="SAME_UPPER")
    return net.model(net.conv("strided", x, 6, 4, auto_pad="SAME_UPPER", strides=[2, 2]))


def _hard_swish(net: Net, name: str, x: str, dtype: type[np.floating[Any]]) -> str:
    three, zero, six = (net.constant(f"{name}.{number}", np.array(number, dtype)) for number in (3, 0, 6))
    gate = net.op("Clip", f"{name}/gate", net.op("Add", f"{name}/shift", x, three), zero, six)
    return net.op("Div", name, net.op("Mul", f"{name}/gated", x, gate), six)


def fuse_hardswish() -> onnx.ModelProto:
    """A hard-swish as PaddlePaddle exports it, and one in float64."""
    net, x = _image("fuse-hardswish")
    x = net.conv("head", _hard_swish(net, "swish", net.conv("stem", x, 4, 6), np.float32), 6, 4, (1, 1))
    return net.model(_hard_swish(net, "precise", net.op("Cast", "wide", x, to=onnx.TensorProto.DOUBLE), np.float64))


def sink_scale() -> onnx.ModelProto:
    """A learned gain and shift before a conv with pads, as in PP-LCNet, and a gain that is 0 in one channel."""
    net, x = _image("sink-scale")
    for name, gains in (("first", [0.5, 2, 1.5, -1]), ("second", [1, 0, 2, 1])):
        gain = net.constant(f"{name}.gains", np.array(gains, np.float32).reshape(4, 1, 1))
        x = net.op(
            "Add", f"{name}/shift", net.op("Mul", f"{name}/gain", x, gain), net.weight(f"{name}.shifts", 4, 1, 1)
        )
        x = net.op("Relu", f"{name}/relu", net.conv(name, x, 4, 4, pads=SAME))
    return net.model(x)


def merge_pointwise() -> onnx.ModelProto:
    """A conv whose channels are narrowed at once, and a bottleneck, which is less work as it is."""
    net, x = _image("merge-pointwise")
    x = net.op("Relu", "relu", net.conv("narrow", net.conv("wide", x, 4, 8, pads=SAME), 8, 6, (1, 1)))
    return net.model(net.conv("expand", net.conv("reduce", x, 6, 2, (1, 1)), 2, 6, (1, 1)))


def fuse_gemm() -> onnx.ModelProto:
    """A classifier's last layer, as PaddlePaddle exports it, and a shift that is no bias."""
    net, x = _image("fuse-gemm")
    x = net.op("Flatten", "flatten", net.op("GlobalAveragePool", "pool", net.conv("stem", x, 4, 6)))
    for name, columns, bias in (("hidden", 6, (6,)), ("scores", 3, (2, 1, 3))):
        product = net.op("MatMul", name, x, net.weight(f"{name}.weight", 6, columns))
        x = net.op("Add", f"{name}/add", product, net.weight(f"{name}.bias", *bias))
    return net.model(x)


def factor_gate() -> onnx.ModelProto:
    """Two residual squeeze-and-excitation blocks. The product of the second is an output too."""
    net, x = _image("factor-gate")
    for name in ("first", "second"):
        squeezed = net.conv(f"{name}/excite", net.op("GlobalAveragePool", f"{name}/pool", x), 4, 4, (1, 1))
        x = net.op("Add", name, x, net.op("Mul", f"{name}/gated", x, net.op("Sigmoid", f"{name}/gate", squeezed)))
    return net.model(x, "second/gated")


def merge_duplicates() -> onnx.ModelProto:
    """Two heads that each pool the same features, and two equal draws of noise."""
    net, x = _image("merge-duplicates")
    heads = [net.conv(name, net.op("GlobalAveragePool", f"{name}/pool", x), 4, 4, (1, 1)) for name in ("box", "class")]
    noises = [net.op("RandomNormalLike", name, x, seed=1.0) for name in ("noise", "more noise")]
    return net.model(*heads, net.op("Add", "noises", *noises))


def hoist_pad() -> onnx.ModelProto:
    """A padded conv, a padded ConvTranspose, and SAME pads that follow the size."""
    net = Net("hoist-pad")
    x = net.conv("conv", net.input("image", [1, 4, 8, "width"]), 4, 6, pads=[1, 2, 1, 0])
    x = net.deconv("up", x, 6, 4, (4, 4), strides=[2, 2], pads=SAME)
    return net.model(net.conv("same", x, 4, 4, auto_pad="SAME_UPPER", strides=[2, 2]))


def merge_grouped() -> onnx.ModelProto:
    """Two groups written out by hand, then two whose results are crossed over."""
    net, x = _image("merge-grouped", opset=13)
    for name, order in (("straight", 1), ("crossed", -1)):
        halves = [f"{name}/low", f"{name}/high"]
        net.op("Split", f"{name}/split", x, outputs=halves, axis=1)
        convs = [net.conv(f"{half}/conv", half, 2, 2, pads=SAME) for half in halves]
        x = net.op("Concat", name, *convs[::order], axis=1)
    return net.model(x)


def dilation_to_batch() -> onnx.ModelProto:
    """A dilated conv, and one that has a stride as well."""
    net, x = _image("dilation-to-batch", size=9)
    x = net.conv("dilated", x, 4, 6, dilations=[2, 2], pads=[2, 2, 2, 2])
    return net.model(net.conv("strided", x, 6, 4, dilations=[2, 2], strides=[2, 2]))


def conv1d_to_conv2d() -> onnx.ModelProto:
    """A 1-D conv and a 1-D ConvTranspose on audio of any length. Every 1-D conv can be rewritten."""
    net = Net("conv1d-to-conv2d")
    x = net.op("Relu", "relu", net.conv("conv", net.input("audio", [1, 4, "time"]), 4, 6, (5,), pads=[2, 2]))
    return net.model(net.deconv("up", x, 6, 2, (8,), strides=[4], pads=[2, 2]))


def dilation_to_kernel() -> onnx.ModelProto:
    """A dilated conv, and one whose weights are an input."""
    net, x = _image("dilation-to-kernel")
    x = net.conv("dilated", x, 4, 4, dilations=[2, 3], pads=[2, 3, 2, 3])
    return net.model(_with_given_weights(net, "Conv", x, dilations=[2, 2]))


def split_stride() -> onnx.ModelProto:
    """Strides of 2 and 1 as in text recognition, and SAME pads that follow the size."""
    net = Net("split-stride")
    x = net.conv("rows", net.input("image", [1, 4, 8, "width"]), 4, 6, strides=[2, 1], pads=SAME)
    return net.model(net.conv("same", x, 6, 4, auto_pad="SAME_UPPER", strides=[2, 2]))


def trim_pads() -> onnx.ModelProto:
    """A 3×3 conv at stride 2 that never reads its last pad, and one whose only window is all padding."""
    net, x = _image("trim-pads")
    x = net.conv("down", x, 4, 6, strides=[2, 2], pads=SAME)
    return net.model(x, net.conv("border", x, 6, 4, (1, 1), strides=[8, 8], pads=SAME))


def _upsampler(name: str) -> onnx.ModelProto:
    net, x = _image(name, size=4)
    x = net.deconv("up", x, 4, 4, (4, 4), strides=[2, 2], pads=SAME)
    return net.model(_with_given_weights(net, "ConvTranspose", x, strides=[2, 2]))


def deconv_to_conv() -> onnx.ModelProto:
    """A ConvTranspose that doubles the size, and one whose weights are an input."""
    return _upsampler("deconv-to-conv")


def deconv_to_subpixel() -> onnx.ModelProto:
    """A 4×4 ConvTranspose at stride 2, which is four 2×2 kernels, and one whose weights are an input."""
    return _upsampler("deconv-to-subpixel")


def extend_kernel() -> onnx.ModelProto:
    """A depthwise ConvTranspose with an output_padding, and one with run-time weights."""
    net, x = _image("extend-kernel", size=4)
    x = net.deconv("up", x, 4, 4, (3, 3), group=4, strides=[2, 2], pads=SAME, output_padding=[1, 1])
    return net.model(_with_given_weights(net, "ConvTranspose", x, strides=[2, 2], output_padding=[1, 1]))


def nest_concat() -> onnx.ModelProto:
    """Four pooled copies of an image, joined by one Concat."""
    net, x = _image("nest-concat")
    pools = [net.op("MaxPool", f"pool{k}", x, kernel_shape=[k, k], pads=[k // 2] * 4) for k in (3, 5, 7)]
    return net.model(net.op("Concat", "pyramid", x, *pools, axis=1))


def crop_to_slice() -> onnx.ModelProto:
    """A Pad that shifts an image by a row, and one that crops and reflects on the same axis."""
    net, x = _image("crop-to-slice")
    x = net.pad("shift", x, [(-1, 1), (0, 0)])
    return net.model(net.pad("mirror", x, [(0, 0), (-2, 1)], mode="reflect"))


def expand_pixel_shuffle() -> onnx.ModelProto:
    """The end of a super-resolution network, and a shuffle of an unknown number of channels."""
    net, x = _image("expand-pixel-shuffle")
    x = net.op("DepthToSpace", "shuffle", net.conv("phases", x, 4, 12, pads=SAME), blocksize=2, mode="CRD")
    other = net.op("DepthToSpace", "any", net.input("features", [1, "channels", 4, 4]), blocksize=2, mode="CRD")
    return net.model(x, other)


def merge_branches() -> onnx.ModelProto:
    """A RepVGG block, and two branches with different groups."""
    net, x = _image("merge-branches")
    wide = _norm(net, "3x3/norm", net.conv("3x3", x, 4, 4, pads=SAME), 4)
    point = _norm(net, "1x1/norm", net.conv("1x1", x, 4, 4, (1, 1)), 4)
    x = net.op("Add", "block", net.op("Add", "convs", wide, point), _norm(net, "shortcut", x, 4))
    x = net.op("Relu", "relu", x)
    depthwise = net.conv("depthwise", x, 4, 4, pads=SAME, group=4)
    return net.model(net.op("Add", "unlike", depthwise, net.conv("dense", x, 4, 4, (1, 1))))


def focus_to_conv() -> onnx.ModelProto:
    """YOLOv5's Focus stem, and a SpaceToDepth before a grouped conv."""
    net, x = _image("focus-to-conv", channels=3)
    phases = [
        net.op("Slice", f"phase{row}{column}", x, starts=[row, column], ends=[8, 8], axes=[2, 3], steps=[2, 2])
        for column in (0, 1)
        for row in (0, 1)
    ]
    x = net.conv("stem", net.op("Concat", "focus", *phases, axis=1), 12, 4, pads=SAME)
    return net.model(net.conv("grouped", net.op("SpaceToDepth", "blocks", x, blocksize=2), 16, 4, (1, 1), group=2))


BUILDERS: dict[str, Callable[[], onnx.ModelProto]] = {
    builder.__name__.replace("_", "-"): builder
    for builder in (
        *(fold_batchnorm, fold_scale, fold_constants, remove_unused, explicit_pads),
        *(fuse_hardswish, sink_scale, factor_gate, merge_pointwise, fuse_gemm, merge_duplicates),
        *(hoist_pad, merge_grouped, dilation_to_batch),
        *(conv1d_to_conv2d, dilation_to_kernel, split_stride, trim_pads, deconv_to_conv, deconv_to_subpixel),
        *(extend_kernel, nest_concat, crop_to_slice, expand_pixel_shuffle),
        *(merge_branches, focus_to_conv),
    )
}

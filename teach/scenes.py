"""Small real models with knobs to turn: what lessons and the playground show."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..graph.analysis.facts import Facts
from ..graph.analysis.validity import fault
from ..graph.errors import UserError
from ..graph.ir.model import Model
from ..samples.net import Net
from .by_hand import small_weights
from .knobs import CHOICES, Knobs


class _SmallNumbers(Net):
    """Its weights are small whole numbers, and a conv with one output has no bias to add."""

    def weight(self, name: str, *shape: int) -> str:
        return self.constant(name, small_weights(shape) * (shape != (1,)))


@dataclass(frozen=True)
class Scene:
    name: str
    about: str
    passes: tuple[str, ...]
    defaults: Knobs
    write: Callable[[Net, SimpleNamespace], str]

    def model(self, knobs: Knobs) -> Model:
        """Raises `UserError` where the numbers make no valid model."""
        for name, value in knobs.items():
            if name not in self.defaults:
                raise UserError(f'The scene {self.name} has no knob "{name}"; it has {", ".join(self.defaults)}.')
            if value not in CHOICES[name] or isinstance(value, bool):
                raise UserError(f"{name} cannot be {value!r}; it is one of {', '.join(map(str, CHOICES[name]))}.")
        # A lesson may write 2.0 for 2, so each value is taken from the list.
        chosen = {name: CHOICES[name][CHOICES[name].index(value)] for name, value in {**self.defaults, **knobs}.items()}
        net = _SmallNumbers(self.name)
        self.write(net, SimpleNamespace(**{"axes": 2, **chosen}))
        net.graph.node[-1].output[0] = "y"
        model = Model(net.model("y"))
        facts = Facts(model)
        for node in model.main.sorted_nodes():
            shape = facts.operands(node).facts[0].static or (0,)
            found = "its input is empty" if min(shape) < 1 else fault(facts, node)
            if found:
                raise UserError(f"These numbers make no model: for {node.label}, {found}.")
        return model


def _window(knobs: SimpleNamespace) -> dict[str, list[int]]:
    return {
        "strides": [knobs.stride] * knobs.axes,
        "dilations": [getattr(knobs, "dilation", 1)] * knobs.axes,
        "pads": [knobs.conv_pad] * 2 * knobs.axes,
    }


def _padded(net: Net, knobs: SimpleNamespace, channels: int) -> str:
    x = net.input("x", [1, channels, *[knobs.size] * knobs.axes])
    mode = getattr(knobs, "mode", "constant")
    kept = knobs.size + min(knobs.pad_begin, 0) + min(knobs.pad_end, 0)  # a Pad crops before it copies
    if mode != "constant" and kept < 1:
        raise UserError("These numbers make no model: the crop leaves no cell to copy.")
    if mode == "reflect" and max(knobs.pad_begin, knobs.pad_end) >= kept:
        raise UserError("These numbers make no model: a reflection must be shorter than what it reflects.")
    if not (knobs.pad_begin or knobs.pad_end):
        return x
    amounts = [(knobs.pad_begin, knobs.pad_end)] * knobs.axes
    return net.pad("pad", x, amounts, knobs.fill if mode == "constant" else 0, mode)


def _convolved(net: Net, knobs: SimpleNamespace, x: str, inputs: int, outputs: int, **settings: int) -> str:
    return net.conv("conv", x, inputs, outputs, [knobs.kernel] * knobs.axes, **settings, **_window(knobs))


def _conv(net: Net, knobs: SimpleNamespace) -> str:
    return _convolved(net, knobs, _padded(net, knobs, knobs.channels), knobs.channels, getattr(knobs, "outputs", 1))


def _deconv(net: Net, knobs: SimpleNamespace, name: str, x: str, inputs: int, outputs: int) -> str:
    if max(knobs.extra_h, knobs.extra_w) >= knobs.stride:
        raise UserError("These numbers make no model: output_padding must be less than the stride.")
    extra = [knobs.extra_h, knobs.extra_w][: knobs.axes]
    return net.deconv(name, x, inputs, outputs, [knobs.kernel] * knobs.axes, output_padding=extra, **_window(knobs))


def _atrous(net: Net, knobs: SimpleNamespace) -> str:
    """The end is padded further until the block divides the size, and as much is cropped again, as exporters do."""
    blocks, tiles = [knobs.block] * knobs.axes, knobs.cut == "tiles"
    extra = -(knobs.size + knobs.pad_begin + knobs.pad_end) % knobs.block
    padded = knobs.size + knobs.pad_begin + knobs.pad_end + extra
    x = net.input("x", [1, 1, *[knobs.size] * knobs.axes])
    if knobs.pad_begin or knobs.pad_end + extra:
        x = net.pad("pad", x, [(knobs.pad_begin, knobs.pad_end + extra)] * knobs.axes, knobs.fill)
    x = _convolved(net, knobs, net.to_batch("to_batch", x, 1, [padded] * knobs.axes, blocks, tiles), 1, 1)
    span = knobs.dilation * (knobs.kernel - 1) + 1
    size = (padded // knobs.block + 2 * knobs.conv_pad - span) // knobs.stride + 1
    if size * knobs.block <= knobs.crop + extra or size < 1:
        raise UserError("These numbers make no model: the kernel and the crop leave no output.")
    x = net.to_space("to_space", x, 1, [size] * knobs.axes, blocks, tiles)
    return net.crop("crop", x, [(knobs.crop, extra)] * knobs.axes) if knobs.crop or extra else x


def _grouped(net: Net, knobs: SimpleNamespace) -> str:
    channels = knobs.groups * knobs.inputs
    x = net.input("x", [1, channels * (2 if knobs.source == "split" else 1), knobs.size, knobs.size])
    if knobs.source == "split":
        net.op("Split", "halves", x, outputs=["first", "second"], axis=1, num_outputs=2)
        x = "second"
    return _convolved(net, knobs, x, channels, knobs.groups * knobs.outputs, group=knobs.groups)


def _depthwise(net: Net, knobs: SimpleNamespace) -> str:
    channels = knobs.groups * knobs.inputs
    x = net.input("x", [1, channels, knobs.size, knobs.size])
    return _convolved(net, knobs, x, channels, knobs.groups * knobs.multiplier, group=knobs.groups)


def _layout(net: Net, knobs: SimpleNamespace) -> str:
    x = _deconv(net, knobs, "deconv", net.input("x", [1, 2, knobs.size, knobs.size]), 2, 3)
    x = net.op("Transpose", "to_nhwc", x, perm=[0, 2, 3, 1])
    shape = {"Add": [3], "MatMul": [3, 3]}.get(knobs.between)
    weights = [net.weight("between.weight", *shape)] if shape else []
    x = net.op(knobs.between, "between", x, *weights)
    return net.conv("conv", net.op("Transpose", "to_nchw", x, perm=[0, 3, 1, 2]), 3, 2, pads=[1] * 4)


def _pool(net: Net, knobs: SimpleNamespace) -> str:
    if knobs.conv_pad >= knobs.kernel:
        raise UserError("These numbers make no model: a pool's padding must be less than its kernel.")
    window: dict[str, Any] = {name: value for name, value in _window(knobs).items() if name != "dilations"}
    x = net.input("x", [1, 1, *[knobs.size] * knobs.axes])
    return net.op(knobs.pool, "pool", x, kernel_shape=[knobs.kernel] * knobs.axes, **window)


def _transposes(net: Net, knobs: SimpleNamespace) -> str:
    x = net.input("x", [1, knobs.channels, knobs.rows, knobs.columns])
    x = net.op("Transpose", "first", x, perm=[*map(int, knobs.first)])
    return x if knobs.second == "none" else net.op("Transpose", "second", x, perm=[*map(int, knobs.second)])


def _norm(net: Net, x: str, channels: int, *numbers: int) -> str:
    """With no ε, so that the numbers stay whole."""
    roles = zip(("scale", "shift", "mean", "var"), numbers, strict=True)
    operands = (net.constant(f"norm.{role}", np.full(channels, value, np.float32)) for role, value in roles)
    return net.op("BatchNormalization", "norm", x, *operands, epsilon=0.0)


def _normalised(net: Net, knobs: SimpleNamespace) -> str:
    x, numbers = net.input("x", [1, 1, knobs.size]), (knobs.scale, knobs.shift, knobs.mean, knobs.variance)
    x = _norm(net, x, 1, *numbers) if knobs.norm == "before" else x
    weight, bias = net.weight("conv.weight", 1, 1, knobs.kernel), net.constant("conv.bias", np.ones(1, np.float32))
    x = net.op("Conv", "conv", x, weight, bias, pads=[knobs.conv_pad] * 2)
    return _norm(net, x, 1, *numbers) if knobs.norm == "after" else x


def _branches(net: Net, knobs: SimpleNamespace) -> str:
    x, size = net.input("x", [1, 1, knobs.size, knobs.size]), knobs.wide
    wide = net.conv("wide", x, 1, 1, (size, size), pads=[size // 2] * 4)
    point = net.op("Conv", "point", x, net.constant("point.weight", np.full((1, 1, 1, 1), 4, np.float32)))
    y = net.op("Add", "sum", wide, net.op("Relu", "relu", point) if knobs.relu == "yes" else point)
    return net.op("Add", "shortcut", y, x) if knobs.shortcut == "yes" else y


def _chain(net: Net, knobs: SimpleNamespace) -> str:
    channels = 2 * knobs.groups
    x = net.input("x", [1, channels, knobs.size, knobs.size])
    x = net.conv("conv", x, channels, channels, [knobs.kernel] * 2, group=knobs.groups)
    if knobs.gain == "yes":
        x = net.op("Mul", "gain", x, net.weight("gain.weight", channels, 1, 1))
    return _norm(net, x, channels, 6, 1, 2, 4)


_WINDOW: Knobs = {"size": 5, "kernel": 3, "stride": 1, "dilation": 1, "conv_pad": 0}
_NO_PAD: Knobs = {"pad_begin": 0, "pad_end": 0, "fill": 0}
_SCENES = (
    Scene(
        "conv",
        "size, kernel, stride, dilation and padding",
        ("fuse-pad",),
        {**_WINDOW, **_NO_PAD, "channels": 1, "outputs": 1, "axes": 2},
        _conv,
    ),
    Scene(
        "transposed-conv",
        "the same for a ConvTranspose, with output_padding",
        ("fuse-pad",),
        {**_WINDOW, "size": 3, "stride": 2, "extra_h": 0, "extra_w": 0, **_NO_PAD, "axes": 2},
        lambda net, knobs: _deconv(net, knobs, "conv", _padded(net, knobs, 1), 1, 1),
    ),
    Scene(
        "fuse-pad",
        "amounts, fill and mode of a Pad before a conv",
        ("fuse-pad", "fuse-pad-mode"),
        {**_WINDOW, "pad_begin": 1, "pad_end": 1, "fill": 0, "mode": "constant", "channels": 1, "axes": 2},
        _conv,
    ),
    Scene(
        "flatten-atrous",
        "block, pads and crops of a space-to-batch pair",
        ("flatten-atrous",),
        {**_WINDOW, "size": 6, "block": 2, "pad_begin": 2, "pad_end": 2, "crop": 0, "fill": 0, "cut": "phases"}
        | {"axes": 2},
        _atrous,
    ),
    Scene(
        "split-grouped",
        "groups and their channels",
        ("split-grouped",),
        {"groups": 2, "inputs": 2, "outputs": 3, **_WINDOW, "size": 4, "source": "input"},
        _grouped,
    ),
    Scene(
        "depthwise-to-mul",
        "multiplier, stride and padding of a 1×1 conv",
        ("depthwise-to-mul",),
        {"groups": 3, "multiplier": 1, "inputs": 1, "size": 4, "kernel": 1, "stride": 1, "conv_pad": 0},
        _depthwise,
    ),
    Scene(
        "infer-layout",
        "what stands between two Transposes",
        ("infer-layout",),
        {"between": "Add", **_WINDOW, "size": 3, "stride": 2, "extra_h": 0, "extra_w": 0},
        _layout,
    ),
    Scene(
        "pool",
        "the window of a MaxPool or an AveragePool",
        ("fuse-pad",),
        {"pool": "MaxPool", "size": 6, "kernel": 2, "stride": 2, "conv_pad": 0, "axes": 2},
        _pool,
    ),
    Scene(
        "transposes",
        "one or two Transposes, and what they do to the axes",
        ("infer-layout",),
        {"first": "0231", "second": "none", "channels": 2, "rows": 2, "columns": 3},
        _transposes,
    ),
    Scene(
        "fold-batchnorm",
        "the four numbers of a BatchNorm beside a conv",
        ("fold-batchnorm",),
        {"scale": 6, "shift": 1, "mean": 2, "variance": 4, "norm": "after", "size": 5, "kernel": 3, "conv_pad": 0},
        _normalised,
    ),
    Scene(
        "merge-branches",
        "the parallel branches of a RepVGG block",
        ("merge-branches",),
        {"wide": 3, "shortcut": "yes", "relu": "no", "size": 3},
        _branches,
    ),
    Scene(
        "chain",
        "a conv, a gain and a BatchNorm, for several passes",
        ("fold-scale", "fold-batchnorm", "split-grouped"),
        {"gain": "yes", "groups": 1, "size": 4, "kernel": 3},
        _chain,
    ),
)
SCENES = {scene.name: scene for scene in _SCENES}

"""Small real models with knobs to turn: one for each core rewrite, and two for a conv on its own."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace

from ..graph.errors import UserError
from ..graph.facts import Facts
from ..graph.model import Model
from ..graph.validity import fault
from ..samples.net import Net

Value = int | float | str
Knobs = Mapping[str, Value]

CHOICES: dict[str, Sequence[Value]] = {
    "size": range(1, 33),
    "kernel": range(1, 8),
    "stride": range(1, 5),
    "dilation": range(1, 5),
    "conv_pad": range(7),
    "pad_begin": range(-2, 9),
    "pad_end": range(-2, 9),
    "fill": (-1, 0, 0.5, 1),
    "mode": ("constant", "reflect", "edge"),
    "block": range(2, 5),
    "crop": range(5),
    "cut": ("phases", "tiles"),
    "groups": range(1, 7),
    "inputs": range(1, 5),
    "outputs": range(1, 5),
    "channels": range(1, 7),
    "multiplier": range(1, 4),
    "source": ("input", "split"),
    "extra_h": range(4),
    "extra_w": range(4),
    "between": ("Relu", "Add", "Softmax", "MatMul"),
}
MEANINGS = {
    "size": "i: rows and columns of the input",
    "kernel": "k: taps along each axis",
    "stride": "s: how far the window moves",
    "dilation": "d: the distance between taps",
    "conv_pad": "q: the conv's own padding, on every side",
    "pad_begin": "p₀: what the Pad adds at the top and left",
    "pad_end": "p₁: what the Pad adds at the bottom and right",
    "fill": "the value in the Pad's cells",
    "mode": "whether the Pad fills or copies",
    "block": "b: the block of the space-to-batch",
    "crop": "c₀: what is cropped at the top and left",
    "cut": "every b-th cell, or contiguous tiles",
    "groups": "g: the number of groups",
    "inputs": "input channels in each group",
    "outputs": "output channels in each group",
    "channels": "C: input channels",
    "multiplier": "m: outputs for each input channel",
    "source": "the model's input, or a Split's second output",
    "extra_h": "a: output_padding of the height",
    "extra_w": "a: output_padding of the width",
    "between": "the op between the two convs",
}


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
        chosen = {name: CHOICES[name][CHOICES[name].index(value)] for name, value in {**self.defaults, **knobs}.items()}
        net = Net(self.name)
        self.write(net, SimpleNamespace(**chosen))
        net.graph.node[-1].output[0] = "y"
        model = Model(net.model("y"))
        facts = Facts(model)
        for node in model.main.sorted_nodes():
            shape = facts.operands(node).facts[0].static or (0,)
            if found := "its input is empty" if min(shape) < 1 else fault(facts, node):
                raise UserError(f"These numbers make no model: for {node.label}, {found}.")
        return model


def _window(k: SimpleNamespace) -> dict[str, list[int]]:
    return {"strides": [k.stride] * 2, "dilations": [getattr(k, "dilation", 1)] * 2, "pads": [k.conv_pad] * 4}


def _padded(net: Net, k: SimpleNamespace, channels: int) -> str:
    x = net.input("x", [1, channels, k.size, k.size])
    mode = getattr(k, "mode", "constant")
    if mode == "reflect" and max(k.pad_begin, k.pad_end) >= k.size:
        raise UserError("These numbers make no model: a reflection must be shorter than the input.")
    return (
        net.pad("pad", x, [(k.pad_begin, k.pad_end)] * 2, k.fill * (mode == "constant"), mode)
        if k.pad_begin or k.pad_end
        else x
    )


def _conv(net: Net, k: SimpleNamespace) -> str:
    return net.conv(
        "conv", _padded(net, k, k.channels), k.channels, getattr(k, "outputs", 1), [k.kernel] * 2, **_window(k)
    )


def _deconv(net: Net, k: SimpleNamespace, name: str, x: str, inputs: int, outputs: int) -> str:
    if max(k.extra_h, k.extra_w) >= k.stride:
        raise UserError("These numbers make no model: output_padding must be less than the stride.")
    return net.deconv(name, x, inputs, outputs, [k.kernel] * 2, output_padding=[k.extra_h, k.extra_w], **_window(k))


def _atrous(net: Net, k: SimpleNamespace) -> str:
    """The end is padded further until the block divides the size, and as much is cropped again, as exporters do."""
    blocks, tiles = [k.block] * 2, k.cut == "tiles"
    extra = -(k.size + k.pad_begin + k.pad_end) % k.block
    padded = k.size + k.pad_begin + k.pad_end + extra
    x = net.input("x", [1, 1, k.size, k.size])
    if k.pad_begin or k.pad_end + extra:
        x = net.pad("pad", x, [(k.pad_begin, k.pad_end + extra)] * 2, k.fill)
    x = net.conv(
        "conv", net.to_batch("to_batch", x, 1, [padded] * 2, blocks, tiles), 1, 1, [k.kernel] * 2, **_window(k)
    )
    size = (padded // k.block + 2 * k.conv_pad - k.dilation * (k.kernel - 1) - 1) // k.stride + 1
    if size * k.block <= k.crop + extra or size < 1:
        raise UserError("These numbers make no model: the kernel and the crop leave no output.")
    x = net.to_space("to_space", x, 1, [size] * 2, blocks, tiles)
    return net.crop("crop", x, [(k.crop, extra)] * 2) if k.crop or extra else x


def _grouped(net: Net, k: SimpleNamespace) -> str:
    channels = k.groups * k.inputs
    x = net.input("x", [1, channels * (2 if k.source == "split" else 1), k.size, k.size])
    if k.source == "split":
        net.op("Split", "halves", x, outputs=["first", x := "second"], axis=1, num_outputs=2)
    return net.conv("conv", x, channels, k.groups * k.outputs, [k.kernel] * 2, group=k.groups, **_window(k))


def _depthwise(net: Net, k: SimpleNamespace) -> str:
    x = net.input("x", [1, k.groups * k.inputs, k.size, k.size])
    return net.conv(
        "conv", x, k.groups * k.inputs, k.groups * k.multiplier, [k.kernel] * 2, group=k.groups, **_window(k)
    )


def _layout(net: Net, k: SimpleNamespace) -> str:
    x = _deconv(net, k, "deconv", net.input("x", [1, 2, k.size, k.size]), 2, 3)
    x = net.op("Transpose", "to_nhwc", x, perm=[0, 2, 3, 1])
    operands = {"Add": [3], "MatMul": [3, 3]}
    x = net.op(
        k.between,
        "between",
        x,
        *([net.weight("between.weight", *operands[k.between])] if k.between in operands else []),
    )
    return net.conv("conv", net.op("Transpose", "to_nchw", x, perm=[0, 3, 1, 2]), 3, 2, pads=[1] * 4)


_WINDOW: Knobs = {"size": 5, "kernel": 3, "stride": 1, "dilation": 1, "conv_pad": 0}
_NO_PAD: Knobs = {"pad_begin": 0, "pad_end": 0, "fill": 0}
_SCENES = (
    Scene(
        "conv",
        "size, kernel, stride, dilation and padding",
        ("fuse-pad",),
        {**_WINDOW, **_NO_PAD, "channels": 1, "outputs": 1},
        _conv,
    ),
    Scene(
        "transposed-conv",
        "the same for a ConvTranspose, with output_padding",
        ("fuse-pad",),
        {**_WINDOW, "size": 3, "stride": 2, "extra_h": 0, "extra_w": 0, **_NO_PAD},
        lambda net, k: _deconv(net, k, "conv", _padded(net, k, 1), 1, 1),
    ),
    Scene(
        "fuse-pad",
        "amounts, fill and mode of a Pad before a conv",
        ("fuse-pad", "fuse-pad-mode"),
        {**_WINDOW, "pad_begin": 1, "pad_end": 1, "fill": 0, "mode": "constant", "channels": 1},
        _conv,
    ),
    Scene(
        "flatten-atrous",
        "block, pads and crops of a space-to-batch pair",
        ("flatten-atrous",),
        {**_WINDOW, "size": 6, "block": 2, "pad_begin": 2, "pad_end": 2, "crop": 0, "fill": 0, "cut": "phases"},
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
)
SCENES = {scene.name: scene for scene in _SCENES}

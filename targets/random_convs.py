"""Small convs of every kind, drawn at random, on which a target is held against its compiler."""

from __future__ import annotations

from dataclasses import dataclass
from random import Random
from typing import Any

import onnx

from ..graph.analysis.geometry import Window
from ..passes.kit.lowering import by_axis
from ..samples.net import Net

OPSET = 17


@dataclass(frozen=True)
class RandomConv:
    """One conv, with all that it takes to build it again."""

    op: str
    input: tuple[int, ...]
    outputs: int
    bias: bool
    attributes: dict[str, Any]

    def __str__(self) -> str:
        settings = " ".join(f"{name}={value}".replace(" ", "") for name, value in self.attributes.items())
        return f"{self.op} {by_axis(self.input)} → {self.outputs} {settings}{'' if self.bias else ' no bias'}"

    def model(self) -> onnx.ModelProto:
        net, groups = Net(opset=OPSET), self.attributes.get("group", 1)
        rows, columns = (self.outputs, self.input[1]) if self.op == "Conv" else (self.input[1], self.outputs)
        operands = [
            net.input("x", self.input),
            net.weight("w", rows, columns // groups, *self.attributes["kernel_shape"]),
        ]
        operands += [net.weight("b", self.outputs)] if self.bias else []
        return net.model(net.op(self.op, "conv", *operands, **self.attributes))


def random_conv(seed: int, index: int) -> RandomConv:
    random = Random(f"{seed} {index}")
    transposed, rank = random.random() < 0.45, random.choice([1, 1, 2, 2, 2, 2, 3])
    groups, inputs, outputs = _channels(random, rank)
    padding = random.choice(["none", "none", "even", "even", "even", "uneven", "uneven", "large", "rule"])
    axes = [_axis(random, transposed, padding, rank) for _ in range(rank)]
    if random.random() < 0.5:  # real convs are mostly square
        axes = axes[:1] * rank
    windows = [window for window, _ in axes]
    sizes = [size + random.randrange(4) for _, size in axes]
    attributes: dict[str, Any] = {"kernel_shape": [window.kernel for window in windows]}
    for name, values, default in (
        ("strides", [window.stride for window in windows], 1),
        ("dilations", [window.dilation for window in windows], 1),
        ("pads", [window.begin for window in windows] + [window.end for window in windows], 0),
        ("output_padding", [window.output_padding for window in windows], 0),
    ):
        if set(values) != {default}:
            attributes[name] = values
    if groups > 1:
        attributes["group"] = groups
    if padding == "rule":
        attributes |= _rule(random, windows, sizes)
    shape = (random.choice([1, 1, 1, 2]), inputs * groups, *sizes)
    return RandomConv(
        "ConvTranspose" if transposed else "Conv", shape, outputs * groups, random.random() < 0.7, attributes
    )


def _channels(random: Random, rank: int) -> tuple[int, int, int]:
    """Groups, and the inputs and outputs of each: plain, grouped, depthwise, and depthwise with a multiplier."""
    widths = [1, 2, 3, 4, 4, 6, 8, 8] + ([16, 32, 40] if rank < 3 else [])
    plain = (1, random.choice(widths), random.choice(widths))
    grouped = (random.randint(2, 4), random.choice([2, 3, 4, 8]), random.choice([1, 2, 3, 4, 8]))
    depthwise = (random.choice(widths[1:]), 1, 1)
    return random.choice([plain, plain, plain, grouped, depthwise, depthwise, (random.randint(2, 4), 1, 2)])


def _axis(random: Random, transposed: bool, padding: str, rank: int) -> tuple[Window, int]:
    """A window, and a size at which it has an output."""
    kernel = random.choice([1, 2, 3, 3, 3, 4, 5, 7] if rank < 3 else [1, 2, 3, 3])
    stride, dilation = random.choice([1, 1, 1, 2, 2, 2, 3, 4]), random.choice([1, 1, 1, 1, 1, 2, 3])
    span = dilation * (kernel - 1) + 1
    most = {"even": span // 2, "uneven": kernel - 1, "large": span + 1}.get(padding, 0)
    begin = random.randint(0, most)
    end = begin if padding == "even" else random.randint(0, most)
    extra = random.randrange(stride) if transposed and padding != "rule" and random.random() < 0.5 else 0
    window = Window(kernel, stride, dilation, begin, end, extra, transposed)
    size = random.randint(2, 12 if rank < 3 else 4)
    while window.output(size) < 1:
        size += 1
    return window, size


def _rule(random: Random, windows: list[Window], sizes: list[int]) -> dict[str, Any]:
    """auto_pad or output_shape, where onnxruntime and the specification agree on what it means."""
    rules: list[dict[str, Any]] = [{"auto_pad": "VALID"}]
    if all(window.dilation == 1 and window.stride <= window.kernel for window in windows):
        rules += [{"auto_pad": "SAME_UPPER"}, {"auto_pad": "SAME_LOWER"}]
        if windows[0].transposed:
            full = [w.stride * (size - 1) + w.kernel for w, size in zip(windows, sizes, strict=True)]
            rules.append({"output_shape": [n - random.randrange(w.kernel) for w, n in zip(windows, full, strict=True)]})
    return random.choice(rules)

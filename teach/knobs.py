"""What can be turned in a scene: each knob's values, and what it means."""

import itertools
from collections.abc import Mapping, Sequence

Value = int | float | str
Knobs = Mapping[str, Value]

_PERMS = tuple("0" + "".join(order) for order in itertools.permutations("123"))
_KNOBS: dict[str, tuple[Sequence[Value], str]] = {
    "size": (range(1, 33), "i: rows and columns of the input"),
    "kernel": (range(1, 8), "k: taps along each axis"),
    "stride": (range(1, 5), "s: how far the window moves"),
    "dilation": (range(1, 5), "d: the distance between taps"),
    "conv_pad": (range(7), "q: the conv's own padding, on every side"),
    "pad_begin": (range(-2, 9), "p₀: what the Pad adds at the top and left"),
    "pad_end": (range(-2, 9), "p₁: what the Pad adds at the bottom and right"),
    "fill": ((-1, 0, 0.5, 1), "the value in the Pad's cells"),
    "mode": (("constant", "reflect", "edge"), "whether the Pad fills or copies"),
    "block": (range(2, 5), "b: the block of the space-to-batch"),
    "crop": (range(5), "c₀: what is cropped at the top and left"),
    "cut": (("phases", "tiles"), "every b-th cell, or contiguous tiles"),
    "groups": (range(1, 7), "g: the number of groups"),
    "inputs": (range(1, 5), "input channels in each group"),
    "outputs": (range(1, 5), "output channels in each group"),
    "channels": (range(1, 7), "C: input channels"),
    "multiplier": (range(1, 4), "m: outputs for each input channel"),
    "source": (("input", "split"), "the model's input, or a Split's second output"),
    "extra_h": (range(4), "a: output_padding of the height"),
    "extra_w": (range(4), "a: output_padding of the width"),
    "between": (("Relu", "Add", "Softmax", "MatMul"), "the op between the two convs"),
    "axes": ((1, 2), "1 for a row of cells, 2 for an image"),
    "pool": (("MaxPool", "AveragePool"), "the largest cell of each window, or the mean"),
    "rows": (range(1, 10), "H: the height"),
    "columns": (range(1, 10), "W: the width"),
    "first": (_PERMS, "the first Transpose's perm"),
    "second": (("none", *_PERMS), "the second Transpose's perm"),
    "norm": (("after", "before"), "where the BatchNorm stands, seen from the conv"),
    "scale": (range(-8, 9), "the BatchNorm's learnt scale"),
    "shift": (range(-8, 9), "B: the BatchNorm's learnt shift"),
    "mean": (range(-4, 5), "the mean that the BatchNorm stored"),
    "variance": ((1, 4, 9, 16), "var: the variance that it stored"),
    "wide": ((1, 3, 5), "the kernel size of the wide branch"),
    "shortcut": (("no", "yes"), "whether the input itself is added"),
    "relu": (("no", "yes"), "whether the 1×1 branch has a Relu of its own"),
    "gain": (("no", "yes"), "whether a Mul stands before the BatchNorm"),
}
CHOICES = {name: choices for name, (choices, _) in _KNOBS.items()}
MEANINGS = {name: meaning for name, (_, meaning) in _KNOBS.items()}

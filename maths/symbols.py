"""The letters that laws, lessons and docs share."""

from .term import Term, Values, symbol
from .window import Window

MEANINGS = {
    "i": "input size along one axis",
    "o": "output size along one axis",
    "k": "kernel size: the number of taps",
    "s": "stride: how far the window moves for each output",
    "d": "dilation: the distance between taps",
    "e": "span: the cells from the first tap to the last",
    "q": "the conv's own padding; q₀ at the beginning, q₁ at the end",
    "p": "what a separate Pad adds",
    "f": "the Pad's fill, counted from the conv's zero",
    "c": "what a crop removes",
    "b": "block of a space-to-batch",
    "a": "output_padding: cells that a ConvTranspose adds at the end",
    "g": "number of groups",
    "C, M": "input and output channels",
    "m": "multiplier: outputs per input channel of a depthwise conv",
    "t": "step of the MaxPool that subsamples after a conv",
    "α, β": "a scale and a shift for each channel: y = α·x + β",
    "′": "the value after the rewrite, as in q′",
    "⌊x⌋": "x rounded down",
    "⌈x⌉": "x rounded up",
    "A ∘ B": "permutation B, then A",
}

i, o, k, s, d, a, b, f, t = map(symbol, "ioksdabft")
q0, q1, p0, p1, c0, c1 = map(symbol, ("q₀", "q₁", "p₀", "p₁", "c₀", "c₁"))

CONV = Window[Term](k, s, d, q0, q1)
TRANSPOSED = Window[Term](k, s, d, q0, q1, a, transposed=True)
e = CONV.span


def values_of(window: Window) -> Values:
    """The numbers behind the symbols of `CONV` or `TRANSPOSED`."""
    pads = {"q₀": window.begin, "q₁": window.end, "a": window.output_padding}
    return {"k": window.kernel, "s": window.stride, "d": window.dilation, **pads}

"""The measures of a conv's or a pool's windows and groups."""

import operator
from collections.abc import Callable, Sequence

from ..graph.analysis.geometry import Window
from ..graph.errors import Undecided
from ..graph.views.conv import Conv
from ..graph.views.pad import centred_row, zeros_around
from ..passes.kit.lowering import by_axis

Value = int | bool | str
Found = tuple[Sequence[Value], str]
"""The values, and how they read."""


def numbers(values: Sequence[int]) -> Found:
    return values, by_axis(values)


def per_axis(take: Callable[[Window], int]) -> Callable[[Conv], Found]:
    return lambda conv: numbers([*map(take, conv.written)])


def _padded(conv: Conv) -> list[Window]:
    """Where SAME follows a run-time size, with the most that it can add."""
    try:
        return conv.windows
    except Undecided:
        if conv.transposed:
            raise
        return [window.sharing(window.span - 1, conv.auto_pad) for window in conv.written]


def padding(conv: Conv) -> Found:
    sides = [(window.begin, window.end) for window in _padded(conv)]
    text = ", ".join(f"{axis} {begin}+{end}" for axis, (begin, end) in zip(conv.axes, sides, strict=True))
    return [amount for pair in sides for amount in pair], text


def padding_below_kernel(conv: Conv) -> Found:
    below = [max(window.begin, window.end) < window.kernel for window in _padded(conv)]
    return [all(below)], f"{padding(conv)[1]} with kernel {by_axis(window.kernel for window in conv.written)}"


def padding_below_span(conv: Conv) -> Found:
    below = [max(window.begin, window.end) < window.span for window in _padded(conv)]
    return [all(below)], f"{padding(conv)[1]} with span {by_axis(window.span for window in conv.written)}"


def leading_zeros_below_kernel(conv: Conv) -> Found:
    """A Pad right before the conv counts, since runtimes fold it in."""
    zeros = [window.begin + pad for window, (pad, _) in zip(_padded(conv), zeros_around(conv), strict=True)]
    kernel = [window.kernel for window in conv.written]
    return [all(map(operator.lt, zeros, kernel))], f"{by_axis(zeros)} with kernel {by_axis(kernel)}"


def pad_fits_folded_row(conv: Conv) -> Found:
    """The HTP seems to fold a single row into 8 where it can, and to take the border of each from its neighbours."""
    length, pad = centred_row(conv) or (0, 0)
    return [length % 8 > 0 or pad <= length // 8], f"a pad of {pad} on a row of 8 × {length // 8}"


def symmetric_padding(conv: Conv) -> Found:
    return [all(window.begin == window.end for window in _padded(conv))], padding(conv)[1]


def uniform_padding(conv: Conv) -> Found:
    windows = _padded(conv)
    extra = f", output_padding {by_axis(w.output_padding for w in windows)}" * any(w.output_padding for w in windows)
    return [len({(w.begin, w.end, w.output_padding) for w in windows}) == 1], padding(conv)[1] + extra


def explicit_padding(conv: Conv) -> Found:
    rule = "output_shape" if conv.node.attribute("output_shape") else conv.auto_pad
    return [rule in ("NOTSET", "VALID", "")], rule


def appended(conv: Conv) -> Found:
    """The cells at the end that no tap reaches: what the pad leaves of output_padding."""
    return numbers([max(window.output_padding - window.end, 0) for window in _if_output_padded(conv)])


def overhang(conv: Conv) -> Found:
    """Round the span up to whole strides: how far output_padding reaches beyond even that."""
    return numbers([max(w.output_padding - w.end - -w.span % w.stride, 0) for w in _if_output_padded(conv)])


def _if_output_padded(conv: Conv) -> Sequence[Window]:
    """Without one the pads do not matter, and they may not be known."""
    return conv.windows if any(window.output_padding for window in conv.written) else conv.written


def square_kernel(conv: Conv) -> Found:
    kernel = [window.kernel for window in conv.written]
    return [len(set(kernel)) == 1], by_axis(kernel)


def kernel_and_stride(conv: Conv) -> Found:
    strides = [window.stride for window in conv.written]
    text = f"{by_axis(w.kernel for w in conv.written)}s{by_axis(strides if len(set(strides)) > 1 else strides[:1])}"
    typed = text.replace("×", "x")
    return [typed], typed


def equal_strides(conv: Conv) -> Found:
    strides = [window.stride for window in conv.written]
    return [len(set(strides)) == 1], by_axis(strides)


def square_stride(conv: Conv) -> Found:
    strides = [window.stride for window in conv.written]
    return [len(set(strides[-2:])) == 1], by_axis(strides)


def exact_stride(conv: Conv) -> Found:
    left: list[int] = []
    for window, size in zip(_padded(conv), conv.sizes, strict=True):
        if window.stride > 1 and not isinstance(size, int):
            raise Undecided("the size is only known at run time; give one with --shape")
        left.append(window.left_over(size) if isinstance(size, int) else 0)
    return [not any(left)], f"{by_axis(left)} cells left over"


def depthwise(conv: Conv) -> Found:
    inputs, _ = conv.channels
    return [conv.groups > 1 and inputs == 1], f"{conv.groups} groups with {inputs} input channels each"


def outputs_per_group(conv: Conv) -> Found:
    if not isinstance(outputs := conv.channels[1], int):
        raise Undecided("the number of channels is not known")
    return numbers([outputs])


def bias(conv: Conv) -> Found:
    return [bool(name := conv.operand("bias"))], name or "none"


def constant_weights(conv: Conv) -> Found:
    varying = [name for name in map(conv.operand, ("weight", "bias")) if name and not conv.reader.is_constant(name)]
    return [not varying], f"{varying[0]} is only known at run time" if varying else "constant"

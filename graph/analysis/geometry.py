"""A convolution's window along one axis, read from its attributes."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..errors import Undecided
from ..ir.parts import Node
from ..limits import LONGEST_WINDOW
from .operands import Operands
from .sizes import UNKNOWN, Dim, Size


@dataclass(frozen=True, slots=True)
class Window:
    kernel: int
    stride: int = 1
    dilation: int = 1
    begin: int = 0
    end: int = 0
    output_padding: int = 0
    transposed: bool = False

    @property
    def span(self) -> int:
        return self.dilation * (self.kernel - 1) + 1

    @property
    def offsets(self) -> range:
        """Where the first window's taps are, counted from the first cell of the input."""
        return range(-self.begin, self.span - self.begin, self.dilation)

    def left_over(self, size: int) -> int:
        """The cells behind a Conv's last window."""
        return (size + self.begin + self.end - self.span) % self.stride

    def output(self, size: Dim) -> Dim:
        if self.transposed:
            growth = self.output_padding + self.span - self.begin - self.end
            if isinstance(size, int):
                return self.stride * (size - 1) + growth
            return size + (growth - 1) if self.stride == 1 else UNKNOWN
        slack = self.begin + self.end - self.span
        if isinstance(size, int):
            return (size + slack) // self.stride + 1
        return size + (slack + 1) if self.stride == 1 else UNKNOWN

    def shortfall(self, size: int) -> int:
        """The cells that SAME must add so that ⌈size / stride⌉ windows fit. Negative where some are left over."""
        return (-(-size // self.stride) - 1) * self.stride + self.span - size

    def sharing(self, total: int, mode: str) -> "Window":
        """Share out a total of padding. SAME_UPPER puts the odd cell at the end, all else at the beginning."""
        begin = total // 2 if mode == "SAME_UPPER" else total - total // 2
        return replace(self, begin=begin, end=total - begin)


REMEMBERED = 4096
_windows: dict[Hashable, list[Window]] = {}
"""By the form of the conv and its kernel. Shapes, rules and pictures all ask for them."""


def weight_position(node: Node) -> int:
    return 3 if node.proto.op_type.endswith("QLinearConv") else 1


def written_windows(operands: Operands) -> list[Window]:
    """The windows as the attributes state them, before `auto_pad` and `output_shape` are resolved."""
    node = operands.node
    kernel = node.attribute("kernel_shape") or operands.shape(weight_position(node))[2:]
    if (key := (node.form, *kernel)) not in _windows:
        if len(_windows) > REMEMBERED:
            _windows.clear()
        _windows[key] = _read_windows(node, kernel)
    return list(_windows[key])


def _read_windows(node: Node, kernel: Sequence[Any]) -> list[Window]:
    rank = len(kernel)
    if not rank or any(isinstance(size, Size) for size in kernel):
        raise Undecided("the size of the kernel is not known")
    explicit = node.attribute("auto_pad", "NOTSET") in ("NOTSET", "")
    pads = (node.attribute("pads") if explicit else None) or [0] * 2 * rank
    strides, dilations = (node.attribute(name) or [1] * rank for name in ("strides", "dilations"))
    columns = (kernel, strides, dilations, pads[:rank], pads[rank:], node.attribute("output_padding") or [0] * rank)
    if any(len(column) != rank for column in columns) or min(*strides, *dilations, *kernel) < 1:
        raise Undecided(f"its attributes do not describe a {rank}-D kernel")
    windows = [Window(*row, transposed=node.op == "ConvTranspose") for row in zip(*columns, strict=True)]
    if (
        max(math.prod(strides), *(w.span for w in windows), *dilations, *map(abs, (*pads, *columns[-1])))
        > LONGEST_WINDOW
    ):
        raise Undecided(f"its kernel, strides or pads reach over more than {LONGEST_WINDOW:,} cells")
    return windows


def resolved_window(node: Node, window: Window, axis: int, size: Dim) -> Window:
    """The window with explicit pads. `axis` counts from the end, so it is negative."""
    mode = node.attribute("auto_pad", "NOTSET")
    if wanted := node.attribute("output_shape"):
        if not isinstance(size, int):
            raise Undecided("output_shape gives other pads at each input size")
        total = window.stride * (size - 1) + window.output_padding + window.span - wanted[axis]
    elif not mode.startswith("SAME"):
        return window
    elif window.transposed:
        total = window.output_padding + window.span - window.stride
    else:
        return window.sharing(_same_total(window, mode, size), mode)
    if total < 0:
        raise Undecided("the output is larger than the kernel reaches, and runtimes place it differently")
    return window.sharing(total, mode)


def _same_total(window: Window, mode: str, size: Dim) -> int:
    shortfalls = [window.shortfall(n) for n in ([size] if isinstance(size, int) else range(1, window.stride + 1))]
    if same_is_disputed(min(shortfalls), mode):
        raise Undecided("with SAME and a stride this far above the kernel, onnxruntime and the spec disagree")
    totals = {max(shortfall, 0) for shortfall in shortfalls}
    if len(totals) > 1:
        raise Undecided(f"{mode} at stride {window.stride} gives other pads at each input size")
    return totals.pop()


def same_is_disputed(shortfall: int, mode: str) -> bool:
    """onnxruntime shares out a negative shortfall too, and so skips leading cells that the spec reads."""
    return shortfall <= (-2 if mode == "SAME_UPPER" else -3)

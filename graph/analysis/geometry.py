"""A convolution's window along one axis, read from its attributes."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

from ...maths.size import variable
from ...maths.symbols import CONV, i, values_of
from ...maths.term import Term
from ...maths.window import Window as Window
from ..errors import Undecided
from ..ir.convs import PADDED_CONVS, weight_position
from ..ir.parts import Node
from ..limits import LONGEST_WINDOW
from .operands import Operands
from .sizes import Dim, Size

ANY_SIZE = variable("any size", "i", least=1)
SAME_DISPUTED = "with SAME and a stride this far above the kernel, onnxruntime and the spec disagree"

REMEMBERED = 4096
_windows: dict[Hashable, list[Window]] = {}
"""By the form of the conv and its kernel. Shapes, rules and pictures all ask for them."""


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
    # The pads of a conv with a padding mode are those of the Pad before it.
    explicit = node.attribute("auto_pad", "NOTSET") in ("NOTSET", "") and node.op not in PADDED_CONVS
    pads = (node.attribute("pads") if explicit else None) or [0] * 2 * rank
    strides, dilations = (node.attribute(name) or [1] * rank for name in ("strides", "dilations"))
    columns = (kernel, strides, dilations, pads[:rank], pads[rank:], node.attribute("output_padding") or [0] * rank)
    if any(len(column) != rank for column in columns) or min(*strides, *dilations, *kernel) < 1:
        raise Undecided(f"its attributes do not describe a {rank}-D kernel")
    windows = [Window[int](*row, transposed=node.op == "ConvTranspose") for row in zip(*columns, strict=True)]
    if (
        max(math.prod(strides), *(w.span for w in windows), *dilations, *map(abs, (*pads, *columns[-1])))
        > LONGEST_WINDOW
    ):
        raise Undecided(f"its kernel, strides or pads reach over more than {LONGEST_WINDOW:,} cells")
    return windows


def resolved_window(node: Node, window: Window, axis: int, size: Dim) -> Window:
    """The window with explicit pads. `axis` counts from the end, so it is negative."""
    mode, wanted = node.attribute("auto_pad", "NOTSET"), node.attribute("output_shape")
    if not wanted and not mode.startswith("SAME"):
        return window
    size = size if isinstance(size, int) else ANY_SIZE
    if not wanted and not window.transposed and same_is_disputed(window, size, mode):
        raise Undecided(SAME_DISPUTED)
    if not isinstance(total := window.same_total(size, wanted[axis] if wanted else None), int):
        rule = "output_shape" if wanted else f"{mode} at stride {window.stride}"
        raise Undecided(f"{rule} gives other pads at each input size")
    if total < 0:
        raise Undecided("the output is larger than the kernel reaches, and runtimes place it differently")
    return window.sharing(total, mode)


def undisputed(window: Window[Term], size: Term, mode: str) -> Term:
    """onnxruntime shares out a negative shortfall too, and so skips leading cells that the spec reads."""
    return window.shortfall(size) >= (-1 if mode == "SAME_UPPER" else -2)


def same_is_disputed(window: Window, size: Dim, mode: str) -> bool:
    return not undisputed(CONV, i, mode).evaluate({**values_of(window), i.name: size})

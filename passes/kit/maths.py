"""The arithmetic of a convolution along one axis, which every rule shows."""

from functools import lru_cache

from ...graph.analysis.geometry import Window
from ...graph.analysis.sizes import UNKNOWN, Dim
from ...graph.errors import Undecided
from ...graph.views.conv import Conv
from ...maths.term import symbol
from .notes import Derivation, Strip
from .site import Site


def derive_size(site: Site, axis: str, window: Window, size: Dim, was: Dim | None = None, new: str = "") -> None:
    """Span and output size. `was` is the old output size, and `new` the symbols that the rewrite changed."""
    site.notes += _size_working(axis, window, size, was, new)


@lru_cache(maxsize=1024)
def _size_working(axis: str, window: Window, size: Dim, was: Dim | None, new: str) -> tuple[Derivation, ...]:
    values = {"i": size, "k": window.kernel, "s": window.stride, "d": window.dilation}
    values |= {"q₀": window.begin, "q₁": window.end}
    i, k, s, d, begin, end = (symbol(f"{name}′" if name[0] in new else name, value) for name, value in values.items())
    span = d * (k - 1) + 1
    e = symbol("e", span.value)
    if window.transposed:
        o = s * (i - 1) + symbol("a", window.output_padding) + e - begin - end
    else:
        o = (i + begin + end - e) // s + 1
    remark = "as before" if isinstance(o.value, int) and o.value == was else ""
    return Derivation(axis, "span", "e", span), Derivation(axis, "size", "o", o, remark)


def shown_sizes(site: Site, conv: Conv, name: str) -> list[Dim]:
    """The spatial sizes of a channels-first tensor, with the user's numbers where they gave any."""
    shape = site.shown.fact(name).shape
    return [*(shape[2:] if shape and len(shape) == conv.rank + 2 else [UNKNOWN] * conv.rank)]


def show_axes(site: Site, conv: Conv) -> None:
    """For a rewrite that leaves the windows as they are."""
    try:
        windows = Conv(site.shown, conv.node).windows
    except Undecided as unknown:
        site.remark("pads", conv.auto_pad, f"kept as it is: {unknown}")
        return
    for axis, window, size in zip(conv.axes, windows, shown_sizes(site, conv, conv.data), strict=True):
        derive_size(site, axis, window, size)
        site.notes.append(Strip(axis, "cells", size, window))

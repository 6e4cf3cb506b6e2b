from dataclasses import replace

from ...graph.analysis.geometry import Window
from ...graph.build.draft import Draft
from ...graph.ir.ops import CONVS
from ...graph.views.pad import zeros_before
from ...maths.term import symbol
from ..kit.lowering import need_weights
from ..kit.maths import derive_size, shown_sizes
from ..kit.rule import Build, Purpose, rewrite
from ..kit.site import Site

LONGER_OUTPUT = "Taps that weigh nothing lengthen a ConvTranspose's output and add nothing, as output_padding does."
SAME_WINDOWS = "Taps that weigh nothing change no sum, and with as many more pads behind, every window stays in place."


@rewrite("extend-kernel", roots=CONVS, purpose=Purpose.LOWERING, on_request=True)
def extend_kernel(site: Site) -> Build | None:
    """ConvTranspose with output_padding, or Conv with a pad as long as its kernel  ⇒  zeros behind its last tap"""
    conv = site.conv()
    zeros = [window.begin + pad for window, pad in zip(conv.written, zeros_before(conv), strict=True)]
    if conv.transposed:
        if not any(window.output_padding for window in conv.written):
            return None
        site.involve(conv.node)
        site.require("the conv has an output_padding", True, "it has", LONGER_OUTPUT)
    else:
        if all(count < window.kernel for count, window in zip(zeros, conv.written, strict=True)):
            return None
        site.involve(conv.node)
        site.require("a leading pad is as long as the kernel", True, f"the longest is {max(zeros)}", SAME_WINDOWS)
    weights = need_weights(site, conv)
    windows = [_extended(site, *each) for each in zip(conv.axes, conv.windows, zeros, strict=True)]
    sizes, outputs = shown_sizes(site, conv, conv.data), shown_sizes(site, conv, conv.output)
    for axis, window, size, output in zip(conv.axes, windows, sizes, outputs, strict=True):
        derive_size(site, axis, window, size, output, new="kq")

    def build(draft: Draft) -> None:
        pairs = zip(conv.windows, windows, strict=True)
        taps = [[*range(old.kernel), *[None] * (new.kernel - old.kernel)] for old, new in pairs]
        longer = {conv.position("weight"): weights.rearranged(draft, f"{conv.operand('weight')}_extended", taps)}
        draft.replace(conv.output, draft.copy(conv.node, longer, **conv.settings(windows))[0])

    return build


def _extended(site: Site, axis: str, old: Window, zeros: int) -> Window:
    k, d, a = symbol("k", old.kernel), symbol("d", old.dilation), symbol("a", old.output_padding)
    if old.transposed:
        z = site.derive(axis, "zero taps", "z", (a + d - 1) // d)
    else:
        z = site.derive(
            axis, "zero taps", "z", symbol("p₀ + q₀", zeros) + 1 - k if zeros >= old.kernel else symbol("0", 0)
        )
    grown = symbol("q₁", old.end) + d * z
    kernel, end = (
        site.derive(axis, "kernel", "k′", k + z),
        site.derive(axis, "end", "q₁′", grown - a if old.transposed else grown),
    )
    return replace(old, kernel=int(kernel), end=int(end), output_padding=0)

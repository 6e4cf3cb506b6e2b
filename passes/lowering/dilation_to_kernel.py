import math

from ...graph.build.draft import Draft
from ...graph.ir.ops import CONVS
from ...graph.limits import MOST_COMPUTED
from ...graph.views.weights import spaced
from ...maths.term import symbol
from ..kit.lowering import by_axis, need_weights
from ..kit.maths import show_axes
from ..kit.rule import Build, Purpose, rewrite
from ..kit.site import Site

GAPS = "A tap that weighs nothing is the same as no tap. The span stays, and so do the pads and the output size."
BELOW = "ONNX wants an output_padding to be below the stride or the dilation, and the dilation goes."
FITS = "The zeros are stored, and an ONNX file ends at 2 GB."


@rewrite("dilation-to-kernel", roots=CONVS, purpose=Purpose.LOWERING, on_request=True)
def dilation_to_kernel(site: Site) -> Build | None:
    """Dilated Conv  ⇒  Conv with zeros between its taps"""
    conv = site.conv()
    if max(dilations := [window.dilation for window in conv.written]) == 1:
        return None
    site.involve(conv.node)
    site.require("the conv is dilated", True, f"the dilation is {by_axis(dilations)}", GAPS)
    weights = need_weights(site, conv)
    if any(window.output_padding >= window.stride for window in conv.written):
        site.need("output_padding is below the stride", False, "only the dilation allows its output_padding", BELOW)
    kernel = [
        int(site.derive(axis, "kernel", "k′", symbol("d", window.dilation) * (symbol("k", window.kernel) - 1) + 1))
        for axis, window in zip(conv.axes, conv.written, strict=True)
    ]
    count = math.prod([*weights.stored.shape[:2], *kernel])
    site.need("the new kernel is not huge", count <= MOST_COMPUTED, f"it has {count:,} weights", FITS)
    show_axes(site, conv)

    def build(draft: Draft) -> None:
        taps = [spaced(window.kernel, window.dilation) for window in conv.written]
        dense = {conv.position("weight"): weights.rearranged(draft, f"{conv.operand('weight')}_dense", taps)}
        draft.replace(conv.output, draft.copy(conv.node, dense, kernel_shape=kernel, dilations=None)[0])

    return build

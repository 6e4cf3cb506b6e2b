import math
from dataclasses import replace

from ...graph.build.draft import Draft
from ...graph.ir.convs import ALL_CONVS
from ...graph.limits import MOST_COMPUTED
from ...graph.views.weights import spaced
from ...maths.condition import Condition
from ...maths.law import Law
from ...maths.rows import Conv, Dilated, w, x
from ...maths.symbols import CONV, TRANSPOSED, a, d, e, q0, q1, s
from ...maths.term import named
from ..kit.axes import per_axis
from ..kit.lowering import by_axis, need_weights
from ..kit.maths import shown_windows
from ..kit.rule import Build, Purpose, rewrite
from ..kit.site import Site

GAPS = "A tap that weighs nothing is the same as no tap. The span stays, and so do the pads and the output size."
BELOW = "ONNX wants an output_padding to be below the stride or the dilation, and the dilation goes."
FITS = "The zeros are stored, and an ONNX file ends at 2 GB."

KERNEL = named("k′", e.definition, "kernel")
DENSE_CONV = Law(
    "a dilated Conv",
    before=Conv(x, CONV, w),
    after=Conv(x, replace(CONV, kernel=KERNEL, dilation=1), Dilated(w, d)),
)
DENSE_TRANSPOSED = Law(
    "a dilated ConvTranspose",
    before=Conv(x, TRANSPOSED, w),
    after=Conv(x, replace(TRANSPOSED, kernel=KERNEL, dilation=1), Dilated(w, d)),
    conditions=[
        Condition("output_padding is below the stride", a < s, "only the dilation allows it", BELOW, to_spell=True)
    ],
)


@rewrite("dilation-to-kernel", ALL_CONVS, Purpose.LOWERING, on_request=True, laws=[DENSE_CONV, DENSE_TRANSPOSED])
def dilation_to_kernel(site: Site) -> Build | None:
    """Dilated Conv  ⇒  Conv with zeros between its taps"""
    conv = site.conv()
    if max(dilations := [window.dilation for window in conv.written]) == 1:
        return None
    site.involve(conv.node)
    site.because(f"the dilation is {by_axis(dilations)}", GAPS)
    weights = need_weights(site, conv)
    # The pads stay as they are written, so they are only for show, and need not be known.
    pads = [(w.begin, w.end) for w in shown_windows(site, conv) or ()] or [(None, None)] * conv.rank
    kernel = per_axis(site, DENSE_TRANSPOSED if conv.transposed else DENSE_CONV, conv, {(q0, q1): pads}).numbers(KERNEL)
    count = math.prod([*weights.stored.shape[:2], *kernel])
    site.need("the new kernel is not huge", count <= MOST_COMPUTED, f"it has {count:,} weights", FITS)

    def build(draft: Draft) -> None:
        taps = [spaced(window.kernel, window.dilation) for window in conv.written]
        dense = {conv.position("weight"): weights.rearranged(draft, f"{conv.operand('weight')}_dense", taps)}
        draft.replace(conv.output, draft.copy(conv.node, dense, kernel_shape=kernel, dilations=None)[0])

    return build

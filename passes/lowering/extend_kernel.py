from dataclasses import replace

from ...graph.build.draft import Draft
from ...graph.ir.ops import CONVS
from ...graph.views.conv import Conv as ConvView
from ...graph.views.pad import centred_row, zeros_around
from ...maths.law import Law
from ...maths.rows import Conv, Extended, w, x
from ...maths.symbols import CONV, TRANSPOSED, a, d, k, p0, q0, q1
from ...maths.term import Term, ceil_div, maximum, minimum, named
from ...maths.window import Window
from ..kit.axes import per_axis
from ..kit.lowering import need_weights
from ..kit.rule import Build, Purpose, rewrite
from ..kit.site import Site

LONGER_OUTPUT = "Taps that weigh nothing lengthen a ConvTranspose's output and add nothing, as output_padding does."
SAME_WINDOWS = "Taps that weigh nothing change no sum, and with as many more pads behind, every window stays in place."


def _extended(name: str, window: Window[Term], taps: Term) -> Law:
    z = named("z", taps, "zero taps")
    end = named("q₁′", q1 + d * z - window.output_padding, "end")
    longer = replace(window, kernel=named("k′", k + z, "kernel"), end=end, output_padding=0)
    return Law(name, before=Conv(x, window, w), after=Conv(x, longer, Extended(w, z)))


PAST_THE_PAD = _extended("a Conv with a long pad", CONV, maximum(p0 + q0 + 1 - k, 0))
OFF_CENTRE = _extended("a Conv centred on a single row", CONV, minimum(maximum(p0, q0), 1))
NO_OUTPUT_PADDING = _extended("a ConvTranspose with output_padding", TRANSPOSED, ceil_div(a, d))


@rewrite("extend-kernel", CONVS, Purpose.LOWERING, on_request=True, laws=[PAST_THE_PAD, OFF_CENTRE, NO_OUTPUT_PADDING])
def extend_kernel(site: Site) -> Build | None:
    """ConvTranspose with output_padding, or Conv with long pads  ⇒  zeros behind its last tap"""
    conv = site.conv()
    pads = [begin for begin, _ in zeros_around(conv)]
    if conv.transposed:
        law, found, why = NO_OUTPUT_PADDING, "it has an output_padding", LONGER_OUTPUT
        if not any(window.output_padding for window in conv.written):
            return None
    elif any(pad + window.begin >= window.kernel for pad, window in zip(pads, conv.written, strict=True)):
        law, found, why = PAST_THE_PAD, "a leading pad is as long as the kernel", SAME_WINDOWS
    elif centred_row(ConvView(site.shown, conv.node)):
        law, found, why = OFF_CENTRE, "its single row is padded alike at both ends", SAME_WINDOWS
    else:
        return None
    site.involve(conv.node)
    site.because(found, why)
    weights = need_weights(site, conv)
    axes = per_axis(site, law, conv, {p0: pads})

    def build(draft: Draft) -> None:
        pairs = zip(conv.windows, axes.windows, strict=True)
        taps = [[*range(old.kernel), *[None] * (new.kernel - old.kernel)] for old, new in pairs]
        longer = {conv.position("weight"): weights.rearranged(draft, f"{conv.operand('weight')}_extended", taps)}
        draft.replace(conv.output, draft.copy(conv.node, longer, **conv.settings(axes.windows))[0])

    return build

from ...graph.ir.ops import CONVS
from ...maths.condition import Condition
from ...maths.law import Law
from ...maths.rows import AutoPadded, Conv, w, x
from ...maths.symbols import CONV, TRANSPOSED, i, o
from ...maths.term import Term, named
from ...maths.window import Window
from ..kit.axes import per_axis
from ..kit.maths import show_axes
from ..kit.rule import Build, Purpose, rewrite
from ..kit.site import Site

SAME_PADS = (
    "auto_pad and output_shape are rules for working pads out. Numbers can replace a rule that always gives them."
)
ONLY_CROPS = "A ConvTranspose's pads only crop, so they cannot give an output that is larger than the kernel reaches."


def _written_out(name: str, window: Window[Term], wanted: Term, mode: str) -> Law:
    total = named("q", window.same_total(i, o if wanted is o else named("o", wanted, "wanted")), "total")
    shared = window.sharing(total, mode)
    crops = Condition("the output is within reach", total >= 0, "it is larger", ONLY_CROPS, to_spell=True)
    return Law(
        f"{name}, as {mode}",
        before=AutoPadded(x, shared, w, wanted),
        after=Conv(x, shared, w),
        conditions=[crops] if window.transposed else [],
    )


LAWS = {
    (kind, mode): _written_out(kind, window, wanted, mode)
    for kind, window, wanted in (
        ("Conv", CONV, CONV.same_output(i)),
        ("ConvTranspose", TRANSPOSED, TRANSPOSED.same_output(i)),
        ("output_shape", TRANSPOSED, o),
    )
    for mode in ("SAME_UPPER", "SAME_LOWER")
}


@rewrite("explicit-pads", roots=CONVS, purpose=Purpose.TIDYING, laws=[*LAWS.values()])
def explicit_pads(site: Site) -> Build | None:
    """Conv with auto_pad or output_shape  ⇒  Conv with its pads written out"""
    conv = site.conv()
    wanted = conv.node.attribute("output_shape") if conv.transposed else None
    if conv.auto_pad in ("NOTSET", "") and not wanted:
        return None
    site.involve(conv.node)
    windows = conv.windows  # refuses where the pads follow the size
    site.because(f"its output_shape is {wanted}" if wanted else f"its auto_pad is {conv.auto_pad}", SAME_PADS)
    if wanted or conv.auto_pad.startswith("SAME"):
        kind = "output_shape" if wanted else "ConvTranspose" if conv.transposed else "Conv"
        law = LAWS[kind, "SAME_UPPER" if conv.auto_pad == "SAME_UPPER" else "SAME_LOWER"]
        windows = per_axis(site, law, conv, {o: wanted[-conv.rank :]} if wanted else {}).windows
    else:
        show_axes(site, conv)
    return lambda draft: draft.replace(conv.output, draft.copy(conv.node, {}, **conv.settings(windows))[0])

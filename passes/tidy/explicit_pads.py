from ...graph.ir.ops import CONVS
from ...maths.term import symbol
from ..kit.maths import show_axes
from ..kit.rule import Build, Purpose, rewrite
from ..kit.site import Site

SAME_PADS = (
    "auto_pad and output_shape are rules for working pads out. Numbers can replace a rule that always gives them."
)


@rewrite("explicit-pads", roots=CONVS, purpose=Purpose.TIDYING)
def explicit_pads(site: Site) -> Build | None:
    """Conv with auto_pad or output_shape  ⇒  Conv with its pads written out"""
    conv = site.conv()
    wanted = conv.node.attribute("output_shape")
    if conv.auto_pad in ("NOTSET", "") and not wanted:
        return None
    site.involve(conv.node)
    windows = conv.windows
    rule = f"output_shape is {wanted}" if wanted else f"auto_pad is {conv.auto_pad}"
    site.require("the pads are the same on every run", True, rule, SAME_PADS)
    for axis, window, size in zip(conv.axes, windows, conv.sizes, strict=True):
        if not wanted and conv.auto_pad == "VALID":
            break
        i, s, e = symbol("i", size), symbol("s", window.stride), symbol("e", window.span)
        if not isinstance(size, int):
            total = e + symbol("a", window.output_padding) - s if conv.transposed else e - 1
        elif conv.transposed:
            total = s * (i - 1) + symbol("a", window.output_padding) + e - symbol("o", window.output(size))
        else:
            total = s * (symbol("o", window.output(size)) - 1) + e - i
        site.derive(axis, "total", "q₀ + q₁", total, f"shared as {window.begin} + {window.end}")
    show_axes(site, conv)
    return lambda draft: draft.replace(conv.output, draft.copy(conv.node, {}, **conv.settings(windows))[0])

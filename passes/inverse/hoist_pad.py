from dataclasses import replace

from ...graph.build import emit
from ...graph.build.draft import Draft
from ...graph.ir.convs import ALL_CONVS, PADDED_CONVS
from ...graph.ir.padded_conv import spell_out
from ...maths.law import Law
from ...maths.rows import Conv, Pad, Slice, w, x
from ...maths.symbols import CONV, TRANSPOSED, a, q0, q1
from ...maths.term import minimum, named
from ..kit.axes import per_axis
from ..kit.lowering import involve_unit, need_integer_pad
from ..kit.padding import show_notations
from ..kit.rule import Build, Purpose, rewrite
from ..kit.site import Site

ZEROS = "A conv's pads are zeros around its input, which a Pad can add as well."
CROP = "A ConvTranspose's pads crop its output, which a Slice can do as well."
ITS_BODY = "The node calls a function that is Pad → Conv, so those two can stand in its place."

OUT_OF_CONV = Law(
    "the pads of a Conv",
    before=Conv(x, CONV, w),
    after=Conv(Pad(x, named("p₀", q0, "begin"), named("p₁", q1, "end")), CONV.with_pads(0, 0), w),
)

_added_to_be_cropped = minimum(a, q1)
OUT_OF_TRANSPOSED = Law(
    "the pads of a ConvTranspose",
    before=Conv(x, TRANSPOSED, w),
    after=Slice(
        Conv(x, replace(TRANSPOSED, begin=0, end=0, output_padding=named("a′", a - _added_to_be_cropped, "extra")), w),
        named("c₀", q0, "begin"),
        named("c₁", q1 - _added_to_be_cropped, "end"),
    ),
)


@rewrite("hoist-pad", ALL_CONVS, Purpose.WAY_BACK, on_request=True, laws=[OUT_OF_CONV, OUT_OF_TRANSPOSED])
def hoist_pad(site: Site) -> Build | None:
    """Conv with pads  ⇒  Pad → Conv; ConvTranspose with pads  ⇒  ConvTranspose → Slice"""
    if site.root.op in PADDED_CONVS:
        return _out_of_the_function(site)
    conv = site.conv()
    by_rule = conv.auto_pad.startswith("SAME") or conv.node.attribute("output_shape")
    if not by_rule and not any(window.begin or window.end for window in conv.written):
        return None
    unit = involve_unit(site, conv)
    largest = max(max(window.begin, window.end) for window in conv.windows)
    site.need("the conv has pads", largest > 0, f"the largest is {largest}", CROP if conv.transposed else ZEROS)
    need_integer_pad(site, conv)
    axes = per_axis(site, OUT_OF_TRANSPOSED if conv.transposed else OUT_OF_CONV, conv)
    if not conv.transposed:
        show_notations(site, axes.pads)

    def build(draft: Draft) -> None:
        name, settings = conv.node.label, conv.settings(axes.windows)
        if conv.transposed:
            result = emit.crop(draft, f"{name}_crop", unit.rebuilt(draft, unit.data, **settings), axes.crops)
        else:
            result = unit.rebuilt(draft, emit.pad(draft, f"{name}_pad", unit.data, axes.pads, unit.zero), **settings)
        draft.replace(unit.output, result)

    return build


def _out_of_the_function(site: Site) -> Build | None:
    node = site.root
    site.involve(node)
    site.because(f"its padding mode is {node.attribute('padding_mode')}", ITS_BODY)
    return lambda draft: draft.replace(node.outputs[0], spell_out(draft, node))

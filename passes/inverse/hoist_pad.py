from dataclasses import replace

from ...graph.build import emit
from ...graph.build.draft import Draft
from ...graph.ir.ops import CONVS
from ...graph.ir.padded_conv import PADDED_CONVS, spell_out
from ...graph.views.conv import Conv
from ...maths.term import symbol
from ..kit.lowering import involve_unit, need_integer_pad
from ..kit.maths import derive_size, shown_sizes
from ..kit.notes import Strip
from ..kit.padding import show_notations
from ..kit.rule import Build, Purpose, rewrite
from ..kit.site import Site

ZEROS = "A conv's pads are zeros around its input, which a Pad can add as well."
CROP = "A ConvTranspose's pads crop its output, which a Slice can do as well."
ITS_BODY = "The node calls a function that is Pad → Conv, so those two can stand in its place."


@rewrite("hoist-pad", roots=CONVS.union(PADDED_CONVS), purpose=Purpose.WAY_BACK, on_request=True)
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
    amounts = [_amounts(site, conv, axis) for axis in range(conv.rank)]
    bare = [replace(w, begin=0, end=0, output_padding=max(w.output_padding - w.end, 0)) for w in conv.windows]
    rows = zip(conv.axes, bare, amounts, shown_sizes(site, conv, conv.data), strict=True)
    for axis, window, pair, size in rows:
        derive_size(site, axis, window, size if conv.transposed else size + sum(pair), new="q")
        site.notes.append(Strip(axis, "after", size, window, (0, 0) if conv.transposed else pair))
    if not conv.transposed:
        show_notations(site, amounts)

    def build(draft: Draft) -> None:
        name, settings = conv.node.label, conv.settings(bare)
        if conv.transposed:
            result = emit.crop(draft, f"{name}_crop", unit.rebuilt(draft, unit.data, **settings), amounts)
        else:
            result = unit.rebuilt(draft, emit.pad(draft, f"{name}_pad", unit.data, amounts, unit.zero), **settings)
        draft.replace(unit.output, result)

    return build


def _amounts(site: Site, conv: Conv, index: int) -> tuple[int, int]:
    axis, window, letter = conv.axes[index], conv.windows[index], "c" if conv.transposed else "p"
    end = symbol("q₁", window.end)
    if shared := min(window.output_padding, window.end):  # cells that are added only to be cropped
        end = end - symbol("min(a, q₁)", shared)
    begin = site.derive(axis, "begin", f"{letter}₀", symbol("q₀", window.begin))
    return int(begin), int(site.derive(axis, "end", f"{letter}₁", end))


def _out_of_the_function(site: Site) -> Build | None:
    node = site.root
    site.involve(node)
    site.require("the conv has a padding mode", True, f"it is {node.attribute('padding_mode')}", ITS_BODY)
    return lambda draft: draft.replace(node.outputs[0], spell_out(draft, node))

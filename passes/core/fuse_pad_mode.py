from ...graph.build.draft import Draft
from ...graph.ir.ops import CONVS
from ...graph.ir.padded_conv import add_padded_conv
from ...graph.views.pad import Padding
from ...maths.term import symbol
from ..kit.lowering import need_integer_pad
from ..kit.maths import size_notes
from ..kit.notes import Strip
from ..kit.padding import CROP_LOSES_DATA, need_spatial_border, show_notations
from ..kit.rule import Build, rewrite
from ..kit.site import Site

ONE_KIND = "A conv has one padding mode. Its own zeros around the copied border would become copies too."
FIXED_ATTRIBUTE = "The amounts become an attribute, which cannot follow the input's size."
WHO_GAINS = (
    "The new node calls a function that the model carries, Pad → Conv, so a runtime that knows functions runs it. "
    "Only a backend with its own kernel for it gains anything."
)


@rewrite("fuse-pad-mode", roots=CONVS - {"ConvTranspose"})
def fuse_pad_mode(site: Site) -> Build | None:
    """Pad(reflect, edge or wrap) → Conv  ⇒  Conv with that padding_mode"""
    conv = site.conv()
    if not (way := Padding.way_to(conv)) or way[0].attribute("mode", "constant") == "constant":
        return None
    site.involve(*way, conv.node)
    if (pad := Padding.feeding(conv)) is None:
        return None
    need_spatial_border(site, pad)
    found = f"its mode is {pad.mode}" if (border := pad.border) else "the amounts follow the input's size"
    site.need("the Pad copies a fixed border", border is not None, found, FIXED_ATTRIBUTE)
    assert border
    least = min(map(min, border))
    site.need("no amount is negative", least >= 0, f"the least amount is {least}", CROP_LOSES_DATA)
    own = [amount for window in conv.windows for amount in (window.begin, window.end)]
    site.require(
        "the conv has no pads of its own",
        not any(own),
        f"its own pads are up to {max(own)}" if any(own) else "it has none",
        ONE_KIND,
    )
    need_integer_pad(site, conv)
    for axis, window, (begin, end), size in zip(conv.axes, conv.windows, border, pad.sizes_in(site.shown), strict=True):
        site.derive(axis, "begin", "q₀′", symbol("p₀", begin))
        site.derive(axis, "end", "q₁′", symbol("p₁", end))
        site.notes += size_notes(axis, window.with_pads(begin, end), size, new="q")
        site.notes.append(Strip(axis, "cells", size, window, (begin, end)))
    show_notations(site, border)
    site.remark("gain", "", WHO_GAINS)

    def build(draft: Draft) -> None:
        draft.replace(conv.output, add_padded_conv(draft, conv, pad.left_out(draft), pad.mode, border))

    return build

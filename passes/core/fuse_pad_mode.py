from dataclasses import replace

from ...graph.build.draft import Draft
from ...graph.build.emit import INTEGER_PAD_FROM
from ...graph.ir.ops import CONVS
from ...graph.ir.padded_conv import add_padded_conv
from ...graph.views.pad import Padding
from ...maths.term import symbol
from ..kit.maths import derive_size, shown_sizes
from ..kit.notes import Strip
from ..kit.padding import require_spatial_border, show_notations
from ..kit.rule import Build, rewrite
from ..kit.site import Site

ONE_KIND = "A conv has one padding mode. Its own zeros around the copied border would become copies too."
FIXED_ATTRIBUTE = "The amounts become an attribute, which cannot follow the input's size."
INTEGER_PAD = "The function pads the conv's own input, and a Pad takes integers only from opset 11."
WHO_GAINS = (
    "The new node calls a function that the model carries, Pad → Conv, so it runs anywhere. "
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
    require_spatial_border(site, conv, pad)
    fixed = len({amounts.spatial for amounts in pad.amounts}) == 1
    found = f"its mode is {pad.mode}" if fixed else "the amounts follow the input's size"
    site.need("the Pad copies a fixed border", fixed, found, FIXED_ATTRIBUTE)
    own = [amount for window in conv.windows for amount in (window.begin, window.end)]
    site.require(
        "the conv has no pads of its own",
        not any(own),
        f"its own pads are up to {max(own)}" if any(own) else "it has none",
        ONE_KIND,
    )
    if conv.integer:
        site.need(
            "this opset can pad integers", site.opset >= INTEGER_PAD_FROM, f"the opset is {site.opset}", INTEGER_PAD
        )

    spatial = pad.amounts[0].spatial
    sizes, outputs = pad.sizes_in(site.shown), shown_sizes(site, conv, conv.output)
    for axis, window, (begin, end), size, output in zip(conv.axes, conv.windows, spatial, sizes, outputs, strict=True):
        first = site.derive(axis, "begin", "q₀′", symbol("p₀", begin))
        last = site.derive(axis, "end", "q₁′", symbol("p₁", end))
        derive_size(site, axis, replace(window, begin=int(first), end=int(last)), size, output, new="q")
        site.notes.append(Strip(axis, "cells", size, window, (begin, end)))
    show_notations(site, spatial)
    site.remark("gain", "", WHO_GAINS)

    def build(draft: Draft) -> None:
        draft.replace(conv.output, add_padded_conv(draft, conv, pad.left_out(draft), pad.mode, spatial))

    return build

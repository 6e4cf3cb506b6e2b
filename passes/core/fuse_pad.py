from dataclasses import replace
from typing import Any

from ...graph.analysis.geometry import Window, same_is_disputed
from ...graph.build.draft import Draft
from ...graph.errors import Undecided
from ...graph.ir.ops import CONVS
from ...graph.views.conv import Conv
from ...graph.views.fill import describe
from ...graph.views.pad import Padding
from ...maths.term import symbol
from ..kit.maths import derive_size, shown_sizes
from ..kit.notes import Strip
from ..kit.padding import require_spatial_border, show_notations
from ..kit.rule import Build, rewrite
from ..kit.site import Site

ONLY_CONSTANT = "Reflect, edge and wrap copy cells of the input. A Conv's own padding is always zeros."
ONLY_ZERO = (
    "A conv pads with zero, which on quantized data is the zero point. "
    "Any other fill adds fill × weight to every output at the border."
)
PADS_CROP = "A ConvTranspose's pads crop its output. Each padded input cell grows it by s, and only a crop can shrink."
ONLY_SAME = "A conv's pads are fixed numbers. The one rule for pads that follow the size is auto_pad's SAME."
DILATED_SAME = "onnxruntime refuses a conv that has both auto_pad and a dilation."


@rewrite("fuse-pad", roots=CONVS)
def fuse_pad(site: Site) -> Build | None:
    """Pad(0) → Conv  ⇒  Conv with larger pads"""
    conv = site.conv()
    if not (way := Padding.way_to(conv)):
        return None
    site.involve(*way, conv.node)
    if (pad := Padding.feeding(conv)) is None:
        return None
    constant = pad.mode == "constant"
    other_pass = "" if conv.transposed else "fuse-pad-mode takes that"
    site.require("the Pad adds a constant", constant, f"its mode is {pad.mode}", ONLY_CONSTANT, other_pass)
    if constant:
        fill, zero = pad.fill, conv.zero
        same = fill is not None and fill == zero
        found = f"the fill is {describe(fill)}" + ("" if same else f", not {describe(zero)}")
        site.require("the fill is the conv's zero", same, found, ONLY_ZERO)
    require_spatial_border(site, conv, pad)
    fixed = len({amounts.spatial for amounts in pad.amounts}) == 1
    settings = _larger_pads(site, conv, pad) if fixed else _same_padding(site, conv, pad)

    def build(draft: Draft) -> None:
        draft.replace(conv.output, draft.copy(conv.node, pad.left_out(draft), **settings)[0])

    return build


def _larger_pads(site: Site, conv: Conv, pad: Padding) -> dict[str, Any]:
    if len(pad.amounts) > 1:
        site.require("the amounts do not follow the size", True, f"the same at {len(pad.amounts)} sizes", ONLY_SAME)
    spatial = pad.amounts[0].spatial
    sizes, outputs = pad.sizes_in(site.shown), shown_sizes(site, conv, conv.output)
    windows: list[Window] = []
    for axis, window, amounts, size, output in zip(conv.axes, conv.windows, spatial, sizes, outputs, strict=True):
        sides: list[int] = []
        for side, index, own, added in zip(("begin", "end"), "₀₁", (window.begin, window.end), amounts, strict=True):
            q, p = symbol(f"q{index}", own), symbol(f"p{index}", added)
            total = q - symbol("s", window.stride) * p if conv.transposed else q + p
            sides.append(int(site.derive(axis, side, f"q{index}′", total)))
        windows.append(fused := replace(window, begin=sides[0], end=sides[1]))
        derive_size(site, axis, fused, size, output, new="q")
        site.notes += [Strip(axis, "before", size, window, amounts), Strip(axis, "after", size, fused)]
    show_notations(site, spatial)
    least = min(min(window.begin, window.end) for window in windows)
    if conv.transposed or least < 0:
        why = PADS_CROP if conv.transposed else "A conv's pads only add cells. They cannot crop."
        site.need("no new pad is negative", least >= 0, f"the least new pad is {least}", why)
    return conv.settings(windows)


def _same_padding(site: Site, conv: Conv, pad: Padding) -> dict[str, Any]:
    mode = next((mode for mode in ("SAME_UPPER", "SAME_LOWER") if _is_same(conv, pad, mode)), None)
    found = f"{mode} at {len(pad.amounts)} sizes" if mode else "the amounts follow the size, but not as SAME does"
    site.need("the amounts are those of SAME", mode is not None, found, ONLY_SAME)
    dilation = max(window.dilation for window in conv.written)
    site.need("the conv is not dilated", dilation == 1, f"the dilation is {dilation}", DILATED_SAME)
    for axis, window, size in zip(conv.axes, conv.written, pad.sizes_in(site.shown), strict=True):
        stride, span = window.stride, window.span
        site.remark(axis, "pads", f"q₀′ + q₁′ = max((⌈i / s⌉ − 1)·s + e − i, 0), with s = {stride} and e = {span}")
        if isinstance(size, int) and mode:
            fused = window.sharing(max(window.shortfall(size), 0), mode)
            derive_size(site, axis, fused, size, new="q")
            site.notes.append(Strip(axis, "after", size, fused))
    return {"auto_pad": mode, "pads": None}


def _is_same(conv: Conv, pad: Padding, mode: str) -> bool:
    if conv.transposed:
        return False
    for amounts in pad.amounts:
        for window, size, (begin, end) in zip(conv.windows, amounts.sizes, amounts.spatial, strict=True):
            if not isinstance(size, int):
                raise Undecided("the size before the Pad is not known")
            same = window.sharing(max(window.shortfall(size), 0), mode)
            if (same.begin, same.end) != (window.begin + begin, window.end + end):
                return False
            if same_is_disputed(window, size, mode):
                raise Undecided("with SAME and a stride this far above the kernel, onnxruntime and the spec disagree")
    return True

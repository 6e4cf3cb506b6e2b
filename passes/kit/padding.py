"""What fuse-pad and fuse-pad-mode both ask of a Pad, and both say about it."""

from collections.abc import Sequence

from ...graph.views.conv import Conv
from ...graph.views.pad import Amounts, Padding
from .site import Site

ONLY_SPATIAL = "A conv's pads reach its spatial axes only. More batch or more channels is another tensor altogether."
CROP_LOSES_DATA = (
    "A negative amount crops. A crop of 1 under a pad of 1 sums to 0, "
    "yet the conv saw a zero where the data has a value."
)
RESHAPE_NAMES_SIZES = "The Reshape between them names the padded sizes, and a constant shape cannot name the new ones."


def require_spatial_border(site: Site, conv: Conv, pad: Padding) -> None:
    elsewhere = sorted({axis for amounts in pad.amounts for axis in amounts.elsewhere})
    found = f"it pads {elsewhere[0] if elsewhere else describe(conv, pad.amounts[-1])}"
    site.need(f"it pads only {' and '.join(conv.axes)}", not elsewhere, found, ONLY_SPATIAL)
    least = min(amount for amounts in pad.amounts for pair in amounts.spatial for amount in pair)
    # A Pad that goes into a function whole would still crop there, so forcing that one would show nothing.
    state = site.need if pad.mode != "constant" else site.require
    state("no amount is negative", least >= 0, f"the least amount is {least}", CROP_LOSES_DATA)
    if not pad.can_be_left_out():
        found = "a Reshape between them has too many run-time sizes"
        site.need("the way to the conv works without the Pad", False, found, RESHAPE_NAMES_SIZES)


def describe(conv: Conv, amounts: Amounts) -> str:
    return ", ".join(f"{axis} {begin}+{end}" for axis, (begin, end) in zip(conv.axes, amounts.spatial, strict=True))


def show_notations(site: Site, spatial: Sequence[tuple[int, int]]) -> None:
    begins, ends = zip((0, 0), (0, 0), *spatial, strict=True)
    last_axis_first = tuple(amount for pair in reversed(spatial) for amount in pair)
    site.remark("Pad", "ONNX", f"{[*begins, *ends]}: beginnings, then ends")
    site.remark("Pad", "PyTorch", f"{last_axis_first}: last axis first")

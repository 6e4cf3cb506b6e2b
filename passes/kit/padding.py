"""What the rewrites that take in a Pad ask of it, and say about it."""

from collections.abc import Sequence
from functools import lru_cache

from ...graph.build.emit import listed_pads
from ...graph.views.conv import axis_names
from ...graph.views.fill import Fill, describe
from ...graph.views.pad import Border, Padding
from ...maths.condition import Condition
from ...maths.symbols import f
from ...maths.term import Term
from .notes import Remark
from .site import Site

ONLY_SPATIAL = "A conv's pads reach its spatial axes only. More batch or more channels is another tensor altogether."
ONLY_ZERO = (
    "A conv pads with zero, which on quantized data is the zero point. "
    "Any other fill adds fill × weight to every output at the border."
)
CROP_LOSES_DATA = (
    "A negative amount crops. A crop of 1 under a pad of 1 sums to 0, "
    "yet the conv saw a zero where the data has a value."
)
RESHAPE_NAMES_SIZES = "The Reshape between them names the padded sizes, and a constant shape cannot name the new ones."

ZERO_FILL = Condition("the fill is the conv's zero", f.equals(0), "the fill is not zero", ONLY_ZERO)


def no_crop(begin: Term, end: Term) -> Condition:
    return Condition("no amount is negative", (begin >= 0) & (end >= 0), "the Pad crops", CROP_LOSES_DATA)


def fill_from_zero(fill: Fill, zero: Fill, lead: str = "the fill is") -> tuple[float | None, str]:
    """A law's f, which is None where it is not known, and the same in words."""
    if fill is not None and fill == zero:
        return 0, f"{lead} {describe(fill)}"
    apart = fill - zero if isinstance(fill, int | float) and isinstance(zero, int | float) else None
    return apart, f"{lead} {describe(fill)}, not {describe(zero)}"


def need_spatial_border(site: Site, pad: Padding) -> None:
    elsewhere = min([axis for amounts in pad.amounts for axis in amounts.elsewhere], default="")
    claim, found = _only_spatial(pad.conv.rank, elsewhere, pad.border)
    site.need(claim, not elsewhere, found, ONLY_SPATIAL)
    claim, found = "the way to the conv works without the Pad", "a Reshape between them has too many run-time sizes"
    site.need(claim, pad.can_be_left_out(), found, RESHAPE_NAMES_SIZES, quiet=True)
    if pad.border and len(pad.amounts) > 1:
        site.remark("Pad", "amounts", f"the same {pad.evidence}")


@lru_cache(maxsize=256)
def _only_spatial(rank: int, elsewhere: str, border: Border | None) -> tuple[str, str]:
    axes = axis_names(rank)
    amounts = border and ", ".join(f"{axis} {begin}+{end}" for axis, (begin, end) in zip(axes, border, strict=True))
    return f"it pads only {' and '.join(axes)}", f"it pads {elsewhere or amounts or 'as the size asks'}"


def show_notations(site: Site, spatial: Sequence[tuple[int, int]]) -> None:
    site.notes += _notations(*spatial)


@lru_cache(maxsize=256)
def _notations(*spatial: tuple[int, int]) -> tuple[Remark, Remark]:
    last_axis_first = tuple(amount for pair in reversed(spatial) for amount in pair)
    return (
        Remark("Pad", "ONNX", f"{listed_pads(spatial)}: beginnings, then ends"),
        Remark("Pad", "PyTorch", f"{last_axis_first}: last axis first"),
    )

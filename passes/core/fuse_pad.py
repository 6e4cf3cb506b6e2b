from ...graph.analysis.geometry import SAME_DISPUTED, undisputed
from ...graph.build.draft import Draft
from ...graph.ir.ops import CONVS
from ...graph.views.pad import Padding
from ...maths.condition import Condition
from ...maths.law import Law
from ...maths.rows import AutoPadded, Conv, Pad, w, x
from ...maths.symbols import CONV, TRANSPOSED, d, f, i, p0, p1, q0, q1, s
from ...maths.term import named
from ..kit.axes import axis_values, per_axis
from ..kit.padding import ZERO_FILL, fill_from_zero, need_spatial_border, no_crop, show_notations
from ..kit.rule import Build, rewrite
from ..kit.site import Site

ONLY_CONSTANT = "Reflect, edge and wrap copy cells of the input. A Conv's own padding is always zeros."
PADS_CROP = "A ConvTranspose's pads crop its output. Each padded input cell grows it by s, and only a crop can shrink."
ONLY_SAME = "A conv's pads are fixed numbers. The one rule for pads that follow the size is auto_pad's SAME."
DILATED_SAME = "onnxruntime refuses a conv that has both auto_pad and a dilation."
SKIPS = "Where the windows leave cells over, onnxruntime skips some of them at the beginning, and the spec none."

INTO_CONV = Law(
    "a Pad before a Conv",
    before=Conv(Pad(x, p0, p1, f), CONV, w),
    after=Conv(x, CONV.with_new_pads(q0 + p0, q1 + p1), w),
    conditions=[ZERO_FILL, no_crop(p0, p1)],
)

_CROPPED = TRANSPOSED.with_new_pads(q0 - s * p0, q1 - s * p1)
INTO_TRANSPOSED = Law(
    "a Pad before a ConvTranspose",
    before=Conv(Pad(x, p0, p1, f), TRANSPOSED, w),
    after=Conv(x, _CROPPED, w),
    conditions=[
        ZERO_FILL,
        no_crop(p0, p1),
        Condition("no new pad is negative", _CROPPED.has_no_negative_pad, "a new pad is negative", PADS_CROP, True),
    ],
)


def _into_same(mode: str) -> Law:
    same = CONV.sharing(named("q′", CONV.same_total(i), "pads"), mode)
    begin, end = same.begin - q0, same.end - q1
    return Law(
        f"a Pad that makes up {mode}",
        before=Conv(Pad(x, begin, end, f), CONV, w),
        after=AutoPadded(x, same, w, CONV.same_output(i)),
        conditions=[
            ZERO_FILL,
            no_crop(named("p₀", begin), named("p₁", end)),
            Condition("the conv is not dilated", d.equals(1), "the conv is dilated", DILATED_SAME, to_spell=True),
            Condition("SAME has one meaning here", undisputed(CONV, i, mode), SAME_DISPUTED, SKIPS, to_spell=True),
        ],
    )


INTO_SAME = {mode: _into_same(mode) for mode in ("SAME_UPPER", "SAME_LOWER")}


@rewrite("fuse-pad", roots=CONVS, laws=[INTO_CONV, INTO_TRANSPOSED, *INTO_SAME.values()])
def fuse_pad(site: Site) -> Build | None:
    """Pad(0) → Conv  ⇒  Conv with larger pads"""
    conv = site.conv()
    if not (way := Padding.way_to(conv)):
        return None
    site.involve(*way, conv.node)
    if (pad := Padding.feeding(conv)) is None:
        return None
    other_pass = "" if conv.transposed else "fuse-pad-mode takes that"
    site.require(
        "the Pad adds a constant", pad.mode == "constant", f"its mode is {pad.mode}", ONLY_CONSTANT, other_pass
    )
    need_spatial_border(site, pad)
    fill, found = fill_from_zero(pad.fill, conv.zero) if pad.mode == "constant" else (None, "")

    if border := pad.border:
        law = INTO_TRANSPOSED if conv.transposed else INTO_CONV
        axes = per_axis(site, law, conv, {(p0, p1): border, f: fill}, sizes=pad.sizes_in, found={ZERO_FILL: found})
        settings = conv.settings(axes.windows)
        show_notations(site, border)
    else:
        mode = _need_same(site, pad)
        per_axis(site, INTO_SAME[mode], conv, {f: fill}, sizes=pad.sizes_in, found={ZERO_FILL: found})
        settings = {"auto_pad": mode, "pads": None}

    def build(draft: Draft) -> None:
        draft.replace(conv.output, draft.copy(conv.node, pad.left_out(draft), **settings)[0])

    return build


def _need_same(site: Site, pad: Padding) -> str:
    """The mode of `auto_pad` that pads as this Pad does."""
    modes = [mode for mode, law in INTO_SAME.items() if not pad.conv.transposed and _is_the_pad_of(law, pad)]
    found = f"{modes[0]} {pad.evidence}" if modes else "the amounts follow the size, but not as SAME does"
    site.need("the amounts are those of SAME", bool(modes), found, ONLY_SAME)
    return modes[0]


def _is_the_pad_of(law: Law, pad: Padding) -> bool:
    begin, end = law.old_pads
    is_equal = begin.equals(p0) & end.equals(p1)
    cases = (axis_values(pad.conv, each.sizes, {(p0, p1): each.spatial}) for each in pad.amounts)
    return all(is_equal.evaluate(dict(axis)) for axes in cases for axis in axes)

from dataclasses import replace

from ...graph.build import emit
from ...graph.build.draft import Draft
from ...graph.ir.convs import ALL_CONVS
from ...maths.condition import Condition
from ...maths.law import Law
from ...maths.rows import Conv, Slice, w, x
from ...maths.symbols import CONV, s, t
from ...maths.term import named
from ..kit.axes import per_axis
from ..kit.lowering import involve_unit, need_no_summand
from ..kit.rule import Build, Purpose, rewrite
from ..kit.site import Site

EVERY_NTH = "A stride of s′·t keeps every t-th result of a stride of s′, and a MaxPool over one cell only picks."

SUBSAMPLED = Law(
    "a stride in two steps",
    before=Conv(x, CONV, w),
    after=Slice(Conv(x, replace(CONV, stride=named("s′", s / t, "stride")), w), step=t),
    conditions=[Condition("the step divides the stride", (t >= 1) & (s % t).equals(0), "it does not", EVERY_NTH)],
)


@rewrite("split-stride", ALL_CONVS - {"ConvTranspose"}, Purpose.LOWERING, on_request=True, laws=[SUBSAMPLED])
def split_stride(site: Site) -> Build | None:
    """Strided Conv  ⇒  Conv with a smaller stride → 1×1 MaxPool that subsamples"""
    conv = site.conv()
    strides = [window.stride for window in conv.written]
    if (largest := max(strides)) == 1:
        return None
    unit = involve_unit(site, conv)
    need_no_summand(site, conv)
    # Every result that is thrown away was computed, so a step takes the least that it can: one prime factor.
    factor = next(number for number in range(2, largest + 1) if largest % number == 0)
    steps = [factor if stride == largest else 1 for stride in strides]
    axes = per_axis(site, SUBSAMPLED, conv, {t: steps})

    def build(draft: Draft) -> None:
        dense = unit.rebuilt(draft, unit.data, **conv.settings(axes.windows))
        dtype = site.fact(unit.output).dtype
        draft.replace(unit.output, emit.pick(draft, f"{conv.node.label}_subsample", dense, steps, dtype))

    return build

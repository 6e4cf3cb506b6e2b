from dataclasses import replace

from ...graph.build import emit
from ...graph.build.draft import Draft
from ...graph.ir.ops import CONVS
from ...maths.term import symbol
from ..kit.lowering import by_axis, involve_unit, need_no_summand
from ..kit.maths import derive_size, shown_sizes
from ..kit.notes import Strip
from ..kit.rule import Build, Purpose, rewrite
from ..kit.site import Site

EVERY_NTH = "A stride of s′·t keeps every t-th result of a stride of s′, and a MaxPool over one cell only picks."


@rewrite("split-stride", roots=CONVS - {"ConvTranspose"}, purpose=Purpose.LOWERING, on_request=True)
def split_stride(site: Site) -> Build | None:
    """Strided Conv  ⇒  Conv with a smaller stride → 1×1 MaxPool that subsamples"""
    conv = site.conv()
    strides = [window.stride for window in conv.written]
    if (largest := max(strides)) == 1:
        return None
    unit = involve_unit(site, conv)
    site.require("the conv has a stride", True, f"it is {by_axis(strides)}", EVERY_NTH)
    need_no_summand(site, conv)
    # Every result that is thrown away was computed, so a step takes the least that it can: one prime factor.
    factor = next(number for number in range(2, largest + 1) if largest % number == 0)
    steps = [factor if stride == largest else 1 for stride in strides]
    windows = [replace(window, stride=window.stride // step) for window, step in zip(conv.windows, steps, strict=True)]
    for axis, window, step, size in zip(conv.axes, windows, steps, shown_sizes(site, conv, conv.data), strict=True):
        t = symbol("t", step)
        site.derive(axis, "stride", "s′", symbol("s", window.stride * step) / t)
        derive_size(site, axis, window, size, new="s")
        site.derive(axis, "pooled", "o′", (symbol("o", window.output(size)) - 1) // t + 1)
        site.notes.append(Strip(axis, "after", size, window))

    def build(draft: Draft) -> None:
        dense = unit.rebuilt(draft, unit.data, **conv.settings(windows))
        dtype = site.fact(unit.output).dtype
        draft.replace(unit.output, emit.pick(draft, f"{conv.node.label}_subsample", dense, steps, dtype))

    return build

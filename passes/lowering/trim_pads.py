from ...graph.build import emit
from ...graph.build.draft import Draft
from ...graph.ir.ops import CONVS
from ...maths.condition import Condition
from ...maths.law import Law
from ...maths.rows import Conv, Slice, w, x
from ...maths.symbols import CONV, i, q0, q1
from ...maths.term import maximum, named
from ..kit.axes import per_axis
from ..kit.lowering import involve_unit
from ..kit.rule import Build, Purpose, rewrite
from ..kit.site import Site

UNREAD = "ONNX rounds the output size down, so the cells behind the last window are never read. TOSA allows none."
SOME_INPUT = "If the windows end within the first pad, no input would be left."

_end = named("q₁′", q1 - named("r", CONV.left_over(i), "unread"), "end")
TRIMMED = Law(
    "the cells behind the last window",
    before=Conv(x, CONV, w),
    after=Conv(Slice(x, end=maximum(-_end, 0)), CONV.with_pads(q0, maximum(_end, 0)), w),
    conditions=[
        Condition("the windows reach the input", i + _end >= 1, "they read only padding", SOME_INPUT, to_spell=True)
    ],
    shown=Conv(x, CONV.with_pads(q0, _end), w),
)


@rewrite("trim-pads", CONVS - {"ConvTranspose"}, Purpose.LOWERING, on_request=True, laws=[TRIMMED])
def trim_pads(site: Site) -> Build | None:
    """Strided Conv that leaves cells over  ⇒  Conv whose windows end where its input does"""
    conv = site.conv()
    sizes = [size for size in conv.sizes if isinstance(size, int)]
    if len(sizes) < conv.rank or not any(w.left_over(size) for w, size in zip(conv.windows, sizes, strict=True)):
        return None
    unit = involve_unit(site, conv)
    site.because("the stride does not divide what the window moves over", UNREAD)
    axes = per_axis(site, TRIMMED, conv)

    def build(draft: Draft) -> None:
        data = emit.crop(draft, f"{conv.node.label}_trim", unit.data, axes.crops)
        draft.replace(unit.output, unit.rebuilt(draft, data, **conv.settings(axes.windows)))

    return build

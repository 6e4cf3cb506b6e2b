from ...graph.build import emit, emit_shuffles
from ...graph.build.draft import Draft
from ...graph.ir.ops import CONVS
from ...maths.condition import Condition
from ...maths.law import Law
from ...maths.rows import BatchToSpace, Conv, Data, Pad, Slice, SpaceToBatch, w, x
from ...maths.symbols import CONV, d, i, k, q0, q1, s
from ...maths.term import ceil_div, named
from ...maths.window import Window
from ..kit.axes import per_axis
from ..kit.lowering import by_axis, channel_counts, involve_unit, need_integer_pad, need_no_summand, need_opset
from ..kit.rule import Build, Purpose, rewrite
from ..kit.site import Site

PHASES = "Taps that are d apart only ever meet cells of one phase. Each phase is an image for an undilated conv."
STRIDE = "With a stride, neighbouring outputs come from different phases at uneven distances."
COMPUTED_PADS = "The Pad fills up the last block, by an amount that follows the size. It can from opset 11."

_block, _padded = named("b", d, "block"), i + q0 + q1
_phase = named("i′", ceil_div(_padded, _block), "phase")
_filled = named("c₁", _block * _phase - _padded, "crop", "padded to fill the last block, and cropped again")
ON_PHASES = Law(
    "a dilated Conv, phase by phase",
    before=Conv(x, CONV, w),
    after=Slice(BatchToSpace(Conv(SpaceToBatch(Pad(x, q0, q1 + _filled), _block), Window(k, s), w)), end=_filled),
    conditions=[Condition("the stride is 1", s.equals(1), "the stride is not 1", STRIDE)],
    shown=Conv(Data("phase", _phase), Window(k, s), w),
)


@rewrite("dilation-to-batch", CONVS - {"ConvTranspose"}, Purpose.WAY_BACK, on_request=True, laws=[ON_PHASES])
def dilation_to_batch(site: Site) -> Build | None:
    """Dilated Conv  ⇒  space-to-batch → Conv → batch-to-space"""
    conv = site.conv()
    if max(blocks := [window.dilation for window in conv.written]) == 1:
        return None
    unit = involve_unit(site, conv)
    site.because(f"the dilation is {by_axis(blocks)}", PHASES)
    axes = per_axis(site, ON_PHASES, conv, forcible=False)
    need_no_summand(site, conv)
    need_integer_pad(site, conv)
    if not all(isinstance(size, int) for size in conv.sizes):
        need_opset(site, "this opset can compute pads", emit.COMPUTED_PADS_FROM, COMPUTED_PADS)
    windows, (inputs, outputs) = conv.windows, channel_counts(conv)

    def build(draft: Draft) -> None:
        name = conv.node.label

        def compute(op: str, what: str, left: emit_shuffles.Sizes, right: emit_shuffles.Sizes) -> emit_shuffles.Sizes:
            return emit_shuffles.compute(draft, op, f"{name}_{what}", left, right)

        sizes = emit_shuffles.spatial_sizes(draft, f"{name}_sizes", unit.data, conv.sizes)
        rounded_up = compute("Add", "rounded_up", sizes, [w.begin + w.end + w.dilation - 1 for w in windows])
        inner = compute("Div", "blocks", rounded_up, blocks)
        begun = compute("Add", "begun", sizes, [window.begin for window in windows])
        ends = compute("Sub", "ends", compute("Mul", "whole", inner, blocks), begun)
        template = [0, 0, *(window.begin for window in windows), 0, 0, *[None] * conv.rank]
        x, pads = unit.data, emit_shuffles.listed(draft, f"{name}_pads", ends, template)
        if isinstance(pads, str) or any(pads):
            x = draft.add("Pad", f"{name}_pad", [x], pads=pads, constant_value=unit.zero or None)
        x = emit_shuffles.space_to_batch(draft, f"{name}_to_batch", x, inputs, inner, blocks)
        y = unit.rebuilt(draft, x, **conv.settings(axes.windows))
        convolved = compute("Sub", "convolved", inner, [window.kernel - 1 for window in windows])
        y = emit_shuffles.batch_to_space(draft, f"{name}_to_space", y, outputs, convolved, blocks)
        if ends != [window.end for window in windows]:
            kept = compute("Add", "kept", sizes, [w.begin + w.end - w.span + 1 for w in windows])
            y = draft.add(
                "Slice", f"{name}_crop", [y], starts=[0] * conv.rank, ends=kept, axes=[*range(2, 2 + conv.rank)]
            )
        draft.replace(unit.output, y)

    return build

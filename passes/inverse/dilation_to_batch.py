from dataclasses import replace

from ...graph.analysis.geometry import Window
from ...graph.analysis.sizes import UNKNOWN, Dim
from ...graph.build import emit, emit_shuffles
from ...graph.build.draft import Draft
from ...graph.ir.ops import CONVS
from ...maths.term import symbol
from ..kit.lowering import by_axis, channel_counts, involve_unit, need_integer_pad, need_no_summand
from ..kit.maths import derive_size, shown_sizes
from ..kit.rule import Build, Purpose, rewrite
from ..kit.site import Site

PHASES = "Taps that are d apart only ever meet cells of one phase. Each phase is an image for an undilated conv."
STRIDE = "With a stride, neighbouring outputs come from different phases at uneven distances."
COMPUTED_PADS = "The Pad fills up the last block, by an amount that follows the size. It can from opset 11."


@rewrite("dilation-to-batch", roots=CONVS - {"ConvTranspose"}, purpose=Purpose.WAY_BACK, on_request=True)
def dilation_to_batch(site: Site) -> Build | None:
    """Dilated Conv  ⇒  space-to-batch → Conv → batch-to-space"""
    conv = site.conv()
    if max(blocks := [window.dilation for window in conv.written]) == 1:
        return None
    unit = involve_unit(site, conv)
    site.require("the conv is dilated", True, f"the dilation is {by_axis(blocks)}", PHASES)
    stride = max(window.stride for window in conv.written)
    site.need("the stride is 1", stride == 1, f"the stride is {stride}", STRIDE)
    need_no_summand(site, conv)
    need_integer_pad(site, conv)
    if not all(isinstance(size, int) for size in conv.sizes):
        found = f"the opset is {site.opset}"
        site.need("this opset can compute pads", site.opset >= emit.COMPUTED_PADS_FROM, found, COMPUTED_PADS)
    windows, (inputs, outputs) = conv.windows, channel_counts(conv)
    plain = [replace(window, dilation=1, begin=0, end=0) for window in windows]
    for axis, old, new, size in zip(conv.axes, windows, plain, shown_sizes(site, conv, conv.data), strict=True):
        derive_size(site, axis, new, _show_blocks(site, axis, old, size), new="dq")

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
        y = unit.rebuilt(draft, x, **conv.settings(plain))
        convolved = compute("Sub", "convolved", inner, [window.kernel - 1 for window in windows])
        y = emit_shuffles.batch_to_space(draft, f"{name}_to_space", y, outputs, convolved, blocks)
        if ends != [window.end for window in windows]:
            kept = compute("Add", "kept", sizes, [w.begin + w.end - w.span + 1 for w in windows])
            y = draft.add(
                "Slice", f"{name}_crop", [y], starts=[0] * conv.rank, ends=kept, axes=[*range(2, 2 + conv.rank)]
            )
        draft.replace(unit.output, y)

    return build


def _show_blocks(site: Site, axis: str, window: Window, size: Dim) -> Dim:
    """Return the size of one phase."""
    b = site.derive(axis, "block", "b", symbol("d", window.dilation))
    padded = symbol("i", size) + symbol("q₀", window.begin) + symbol("q₁", window.end)
    inner = site.derive(axis, "phase", "i′", (padded + b - 1) // b)
    site.derive(axis, "crop", "c₁", b * inner - padded, "padded to fill the last block, and cropped again")
    return inner.value if isinstance(inner.value, int) else UNKNOWN

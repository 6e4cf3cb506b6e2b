from collections.abc import Mapping
from dataclasses import replace

from ....graph.analysis.geometry import Window
from ....graph.analysis.sizes import UNKNOWN, Shape
from ....graph.build import emit
from ....graph.build.draft import Draft
from ....graph.ir.ops import CONVS
from ....graph.views.conv import Conv, axis_names
from ....graph.views.fill import describe
from ....graph.views.layout_ops import data_outputs, hand_over_range
from ....maths.term import symbol
from ...kit.lowering import by_axis
from ...kit.maths import derive_size
from ...kit.notes import Strip
from ...kit.rule import Build, rewrite
from ...kit.site import Site
from .atrous import Atrous, Sample
from .pair import Margins

PHASES = (
    "Space-to-batch gives each image every b-th cell, so neighbours in it are b apart: a dilation. "
    "Tiles keep neighbours together and only cut the conv off at their edges."
)
UNDONE = (
    "Only a batch-to-space with the same block and batch order puts each cell back, and nothing may look in between."
)
STRIDE = (
    "A stride inside the blocks keeps runs of b neighbouring cells and skips the next, which no single stride does."
)
FIXED = "Pad and crop each follow the input's size. A conv's pads are numbers, so the difference must not."
ONLY_ZERO = "The Pad's cells become the conv's own padding, which is zero. Ops before the conv must keep them so."
STACKED = (
    "The first conv fills the cells that will be cropped, and the second reads them. Dilated, it would read zeros."
)
RESIDUAL = (
    "The shortcut has the Pad's border and the conv's result has the crop's. Without them they must still line up."
)
RANGE = "DynamicQuantizeLinear takes its range from all cells, also those of a border that will no longer exist."


@rewrite("flatten-atrous", roots=CONVS)
def flatten_atrous(site: Site) -> Build | None:
    """Space-to-batch → Conv → batch-to-space  ⇒  dilated Conv"""
    if (atrous := Atrous.around(site, site.root)) is None:
        return None
    site.involve(*atrous.nodes)
    pair, blocks = atrous.pair, atrous.pair.blocks
    entry_rank = site.fact(pair.entry).rank or 0
    regrouping = blocks.describe(entry_rank)
    found = f"it holds tiles: {regrouping}" if blocks.tiles else regrouping
    site.require("the batch holds phases", not blocks.tiles, found, PHASES)
    found = f"block {by_axis(blocks.sizes)} at both ends"
    if pair.leak:
        found = f"the blocks are not undone before {pair.leak}"
    site.need("a batch-to-space undoes it", not pair.leak, found, UNDONE)
    convs = [Conv(site, node) for node in pair.convs]
    stride = max(window.stride for conv in convs for window in conv.written)
    site.require("the stride is 1", stride == 1, f"the stride is {stride}", STRIDE)
    _require_fixed_margins(site, atrous)
    first = [conv for conv in convs if conv.data not in pair.convolved]
    _require_zero_fill(site, atrous, first)
    _require_unseen_margins(site, atrous, [conv for conv in convs if conv not in first])

    sample = atrous.samples[0]
    unchanged = Sample(sample.crops, sample.crops)  # the first convs take up the margins, so later ones have p = c
    windows = {conv.node: _dilated(site, atrous, conv, sample if conv in first else unchanged) for conv in convs}

    def build(draft: Draft) -> None:
        name, rank = site.root.label, len(blocks.source)
        plain = {pair.entry: emit.rearrange(draft, f"{name}_enter", atrous.source, entry_rank, blocks.source)}
        for node in pair.inside:
            draft.place = node
            if node in windows:
                plain[node.outputs[0]] = _conv(draft, Conv(site, node), plain, windows[node])
            elif node in pair.channel_axis:
                carrier, channel = atrous.carrier(node), pair.channel_axis[node]
                inputs = {position: plain[node.inputs[position]] for position in carrier.data}
                outputs = carrier.carried(draft, inputs, {} if channel is None else {channel: 1}, rank)
                plain.update(zip(data_outputs(node), outputs, strict=False))
                hand_over_range(draft, node, outputs)
            else:  # regrouping or cropping, which the plain tensor has no need of
                plain[node.outputs[0]] = plain[node.inputs[0]]
        for leaving in pair.exits:
            result = emit.rearrange(draft, f"{name}_leave", plain[leaving.tensor], rank, leaving.axes)
            draft.replace(leaving.tensor, result)

    return build


def _require_fixed_margins(site: Site, atrous: Atrous) -> None:
    excess = {sample.excess for sample in atrous.samples}
    fixed = atrous.steady and len(excess) == 1 and all(min(map(min, sample.pads)) >= 0 for sample in atrous.samples)
    if not fixed:
        found = "pad minus crop is not one number" if atrous.steady else "it is not the same pair at every size"
    elif atrous.sizes_tried:
        found = f"evaluated at {atrous.sizes_tried} sizes, with every remainder of the block more than once"
    else:
        found = "all sizes are static"
    site.need("pad minus crop is the same at every size", fixed, found, FIXED)


def _require_zero_fill(site: Site, atrous: Atrous, convs: list[Conv]) -> None:
    if atrous.is_padded:
        fills = atrous.fills()
        wrong = [conv for conv in convs if fills[conv.data] is None or fills[conv.data] != conv.zero]
        conv = (wrong or convs)[0]
        found = f"the fill reaches it as {describe(fills[conv.data])}"
        if wrong:
            found += f", not {describe(conv.zero)}"
        site.require("the fill is the conv's zero", not wrong, found, ONLY_ZERO)


def _require_unseen_margins(site: Site, atrous: Atrous, later: list[Conv]) -> None:
    """The cells that are padded or cropped away will not exist, so nothing else may depend on them."""
    if later:
        crops = atrous.widest_crops
        seen = next((conv for conv in later if _reads_beyond(conv, crops)), None)
        found = f"{seen.node.label} has pads and reads cropped cells" if seen else "none is cropped, or it has no pads"
        site.require("no later conv reads cells that are cropped", not seen, found, STACKED)
    if residuals := atrous.residuals():
        equal = not any(map(any, atrous.samples[0].excess))
        found = "they are equal" if equal else f"they differ at {residuals[0].label}"
        site.need("pad and crop agree across the shortcut", equal, found, RESIDUAL)
    if ranged := atrous.ranges_over_margins():
        site.require("no range is taken over padded or cropped cells", False, f"{ranged[0].label} takes one", RANGE)


def _reads_beyond(conv: Conv, crops: Margins) -> bool:
    """Whether a cell that is kept depends on one that is cropped."""
    return any(
        (begin and (window.begin or conv.transposed)) or (end and (window.end or conv.transposed))
        for window, (begin, end) in zip(conv.windows, crops, strict=True)
    )


def _dilated(site: Site, atrous: Atrous, conv: Conv, sample: Sample) -> list[Window]:
    blocks, several = atrous.pair.blocks, len(atrous.pair.convs) > 1
    source: Shape = site.shown.fact(atrous.source).shape or ()
    everywhere = "at every size" if len(set(atrous.samples)) > 1 else ""
    windows: list[Window] = []
    rows = zip(
        axis_names(conv.rank), conv.windows, blocks.sizes, blocks.source[2:], sample.pads, sample.crops, strict=True
    )
    for name, window, block, source_axis, pads, crops in rows:
        axis = f"{name}{atrous.pair.convs.index(conv.node) + 1}" if several else name
        b = symbol("b", block)
        dilation = site.derive(axis, "dilation", "d′", b * symbol("d", window.dilation))
        sides: list[int] = []
        own = (window.begin, window.end - window.output_padding)
        for side, index, *amounts in zip(("begin", "end"), "₀₁", own, pads, crops, strict=True):
            q, p, c = (symbol(f"{letter}{index}", amount) for letter, amount in zip("qpc", amounts, strict=True))
            total = b * q + c - p if conv.transposed else b * q + p - c
            rest = "a Pad before it" if conv.transposed else "a Slice after it"
            sides.append(int(site.derive(axis, side, f"q{index}′", total, rest if int(total) < 0 else everywhere)))
        windows.append(flat := replace(window, dilation=int(dilation), begin=sides[0], end=sides[1], output_padding=0))
        if conv.data not in atrous.pair.convolved:
            size = 1 if source_axis is None else dict(enumerate(source)).get(source_axis, UNKNOWN)
            derive_size(site, axis, flat, size, new="dq")
            site.notes.append(Strip(axis, "after", size, flat))
    return windows


def _conv(draft: Draft, conv: Conv, plain: Mapping[str, str], windows: list[Window]) -> str:
    """Pads cannot be negative: a Conv is cropped instead, and a ConvTranspose gets a longer input."""
    node, data = conv.node, plain[conv.data]
    summand = {conv.position("summand"): plain[name]} if (name := conv.operand("summand")) else {}
    rest = [(max(-window.begin, 0), max(-window.end, 0)) for window in windows]
    settings = conv.settings([replace(w, begin=max(w.begin, 0), end=max(w.end, 0)) for w in windows])
    if conv.transposed:
        return draft.copy(node, {0: emit.pad(draft, f"{node.label}_extend", data, rest)}, **settings)[0]
    return emit.crop(draft, f"{node.label}_crop", draft.copy(node, {0: data} | summand, **settings)[0], rest)

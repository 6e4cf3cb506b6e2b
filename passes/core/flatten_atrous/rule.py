from collections.abc import Mapping

from ....graph.analysis.sizes import UNKNOWN, Dim
from ....graph.analysis.tracked_graph import TrackedGraph
from ....graph.build import emit
from ....graph.build.draft import Draft
from ....graph.ir.ops import CONVS
from ....graph.views.conv import Conv
from ....graph.views.layout_ops import data_outputs, hand_over_range
from ....maths.symbols import b, c0, c1, f, p0, p1
from ...kit.axes import Axes, per_axis
from ...kit.lowering import by_axis
from ...kit.padding import fill_from_zero
from ...kit.rule import Build, rewrite
from ...kit.site import Site
from .atrous import Atrous
from .laws import FLAT_CONV, FLAT_TRANSPOSED, ZERO_FILL
from .pair import Margins

PHASES = (
    "Space-to-batch gives each image every b-th cell, so neighbours in it are b apart: a dilation. "
    "Tiles keep neighbours together and only cut the conv off at their edges."
)
UNDONE = (
    "Only a batch-to-space with the same block and batch order puts each cell back, and nothing may look in between."
)
FIXED = "Pad and crop each follow the input's size. A conv's pads are numbers, so the difference must not."
STACKED = (
    "The first conv fills the cells that will be cropped, and the second reads them. Dilated, it would read zeros."
)
RESIDUAL = (
    "The shortcut has the Pad's border and the conv's result has the crop's. Without them they must still line up."
)
RANGE = "DynamicQuantizeLinear takes its range from all cells, also those of a border that will no longer exist."


@rewrite("flatten-atrous", roots=CONVS, laws=[FLAT_CONV, FLAT_TRANSPOSED])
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
    _require_fixed_margins(site, atrous)
    flattened = {conv.node: _flattened(site, atrous, conv) for conv in convs}
    _require_unseen_margins(site, atrous, [conv for conv in convs if conv.data in pair.convolved])

    def build(draft: Draft) -> None:
        name, rank = site.root.label, len(blocks.source)
        plain = {pair.entry: emit.rearrange(draft, f"{name}_enter", atrous.source, entry_rank, blocks.source)}
        for node in pair.inside:
            draft.place = node
            if node in flattened:
                plain[node.outputs[0]] = _conv(draft, Conv(site, node), plain, flattened[node])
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
    ranged = [node.label for node in atrous.ranges_over_margins()]
    claim = "no range is taken over padded or cropped cells"
    site.require(claim, not ranged, f"{', '.join(ranged[:1])} takes one", RANGE, quiet=True)


def _reads_beyond(conv: Conv, crops: Margins) -> bool:
    """Whether a cell that is kept depends on one that is cropped."""
    return any(
        (begin and (window.begin or conv.transposed)) or (end and (window.end or conv.transposed))
        for window, (begin, end) in zip(conv.windows, crops, strict=True)
    )


def _flattened(site: Site, atrous: Atrous, conv: Conv) -> Axes:
    pair, sample = atrous.pair, atrous.samples[0]
    is_first = conv.data not in pair.convolved
    fill, found = 0, "nothing is padded"
    if is_first and atrous.is_padded:
        fill, found = fill_from_zero(atrous.fills()[conv.data], conv.zero, "the fill reaches it as")

    def sizes(graph: TrackedGraph) -> list[Dim]:
        source = dict(enumerate(graph.fact(atrous.source).shape or ())) if is_first else {}
        return [1 if axis is None else source.get(axis, UNKNOWN) for axis in pair.blocks.source[2:]]

    pads = sample.pads if is_first else sample.crops  # the first convs take up the margins, so later ones have p = c
    return per_axis(
        site,
        FLAT_TRANSPOSED if conv.transposed else FLAT_CONV,
        conv,
        {b: pair.blocks.sizes, (p0, p1): pads, (c0, c1): sample.crops, f: fill},
        sizes=sizes,
        found={ZERO_FILL: found},
        suffix=str(pair.convs.index(conv.node) + 1) if len(pair.convs) > 1 else "",
    )


def _conv(draft: Draft, conv: Conv, plain: Mapping[str, str], axes: Axes) -> str:
    """Pads cannot be negative: a Conv is cropped instead, and a ConvTranspose gets a longer input."""
    node = conv.node
    inputs = {conv.position(role): plain[name] for role, name in conv.activations.items()}
    inputs[0] = emit.pad(draft, f"{node.label}_extend", inputs[0], axes.pads)
    return emit.crop(
        draft, f"{node.label}_crop", draft.copy(node, inputs, **conv.settings(axes.windows))[0], axes.crops
    )

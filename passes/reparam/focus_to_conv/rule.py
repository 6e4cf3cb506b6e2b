from dataclasses import replace

from ....graph.analysis.geometry import Window
from ....graph.analysis.sizes import Array
from ....graph.build.draft import Draft
from ....graph.ir.ops import CONVS
from ....graph.views.weights import spaced
from ....maths.law import Law
from ....maths.rows import Conv, Dilated, Interleaved, SpaceToDepth, w, x
from ....maths.symbols import CONV, b, d, e, q0, q1, s
from ....maths.term import named
from ...kit.axes import per_axis
from ...kit.lowering import by_axis, need_weights
from ...kit.rule import Build, Purpose, rewrite
from ...kit.site import Site
from .focus import Focus

WHOLE_BLOCKS = "A tap on all phases of a block is b taps side by side. Each cell of the block has to be there once."
ONE_GROUP = "A group would see only some phases of some channels, and a conv's groups divide the channels alone."

_on_phases = replace(w, inputs=b)
_wide = Window(named("k′", b * e, "kernel"), named("s′", b * s, "stride")).with_new_pads(b * q0, b * q1)
WIDENED = Law(
    "a Conv behind space-to-depth",
    before=Conv(SpaceToDepth(x, b), CONV, _on_phases),
    after=Conv(x, _wide, Interleaved(Dilated(_on_phases, d))),
)


@rewrite("focus-to-conv", roots=CONVS - {"ConvTranspose"}, purpose=Purpose.REPARAMETERISATION, laws=[WIDENED])
def focus_to_conv(site: Site) -> Build | None:
    """Space-to-depth → Conv  ⇒  one Conv with a larger kernel and stride"""
    conv = site.conv()
    if (focus := Focus.feeding(conv)) is None:
        return None
    site.involve(*focus.nodes, *focus.quantizers, conv.node)
    found = f"the block is {by_axis(focus.blocks)}" if focus.complete else "a phase is missing or repeated"
    site.need("the channels hold every phase once", focus.complete, found, WHOLE_BLOCKS)
    site.need("the conv has no groups", conv.groups == 1, f"it has {conv.groups}", ONE_GROUP)
    weights = need_weights(site, conv)
    site.remark("weight", "taps", "w′[m, c, b·j + r] = w[m, (c, r), j] for tap j and phase r")
    axes = per_axis(site, WIDENED, conv, {b: focus.blocks}, sizes=lambda graph: conv.sizes_in(graph, focus.source))

    def build(draft: Draft) -> None:
        data = focus.source
        for node in focus.quantizers:
            [data] = draft.copy(node, {0: data})
        taps = [spaced(window.kernel, window.dilation) for window in conv.windows]
        weight = weights.rearranged(draft, f"{conv.operand('weight')}_wide", taps, lambda cells: _widened(cells, focus))
        operands = {0: data, conv.position("weight"): weight}
        draft.replace(conv.output, draft.copy(conv.node, operands, **conv.settings(axes.windows))[0])

    return build


def _widened(weight: Array, focus: Focus) -> Array:
    """m (c rh rw) kh kw → m c (kh rh) (kw rw), from whatever order the channels are in."""
    rows, _, *kernel = weight.shape
    rank, order = len(kernel), sorted(range(len(focus.channels)), key=focus.channels.__getitem__)
    apart = weight[:, order].reshape(rows, -1, *focus.blocks, *kernel)
    mixed = apart.transpose(0, 1, *(place for axis in range(2, 2 + rank) for place in (rank + axis, axis)))
    return mixed.reshape(rows, -1, *(size * block for size, block in zip(kernel, focus.blocks, strict=True)))

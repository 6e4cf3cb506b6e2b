from collections.abc import Iterable

from ....graph.analysis.sizes import Source
from ....graph.build.draft import Draft
from ....graph.errors import Undecided
from ....graph.ir import ops
from ....graph.ir.parts import Node
from ....graph.views.conv import Conv, axis_names
from ....graph.views.layout_names import is_channels_first, layout_letters
from ....graph.views.layout_ops import CARRIERS
from ....graph.views.stored import Stored
from ...kit.maths import size_notes
from ...kit.rule import Build, rewrite
from ...kit.site import Site
from ..flatten_atrous.pair import FARTHEST
from ..flatten_atrous.rule import flatten_atrous
from .placement import Placement
from .region import Layout, Region

FEWER = (
    "Convs, pools and the model's inputs and outputs fix their layout, and so does any op that cannot be respelled. "
    "Between two that disagree, a Transpose has to stay."
)
ONCE = "A constant can be permuted once, in the file. Its scales keep to their axis."
SHOWN = 4
_IN_A_PAIR = ops.REGROUPING | ops.CONVS | CARRIERS


@rewrite("infer-layout", roots={"Transpose"})
def infer_layout(site: Site) -> Build | None:
    """Transpose → … → Transpose  ⇒  the same ops in one layout"""
    if site.is_constant(site.root.outputs[0]):
        return _permute_in_the_file(site)
    if (region := Region.from_first(site, site.root)) is None:
        return None
    neighbours = _neighbours(site, region)
    placement = Placement.best(region)
    now = sum(node.op == "Transpose" for node in region.moves)
    fewer = placement.cost < (now, len(region.moves))
    at_a_conv, obstacle = any(map(is_channels_first, neighbours)), _obstacle(neighbours)
    if not fewer and not (at_a_conv and (now > 1 or obstacle)):
        return None  # one at the model's input or output simply has to be there
    site.involve(*sorted([*region.moves, *placement.switched]))
    needed = f"all {now} Transposes are needed" if now > 1 else "the Transpose is needed"
    found = f"{now} → {placement.transposes}" if fewer else needed + obstacle
    site.need("fewer Transposes remain", fewer, found, FEWER, "" if fewer else _unblock(site, neighbours))
    _show_layouts(site, region, placement, neighbours)
    _show_first_transposed_conv(site, neighbours)
    return placement.build


def _permute_in_the_file(site: Site) -> Build | None:
    """Rooted at the last Transpose before the weight's reader."""
    name = site.root.outputs[0]
    users = site.readers(name)
    while len(users) == 1 and users[0].op in ops.QDQ | {"Cast", "Identity"} and users[0].scope is site.scope:
        users = site.readers(users[0].outputs[0])
    users = [n for n in users if n.scope is not site.scope or site.fact(n.outputs[0]).source == Source.DATA]
    if not users or (stored := Stored.of(site, name)) is None:
        return None
    site.involve(*stored.nodes)
    site.because(f"the tensor is stored, as {stored.leaf}", ONCE)
    rank = len(stored.shape)
    axes = [str(axis) for axis in range(rank)]
    if users[0].op in ops.CONVS and rank > 2:
        axes = [*("IO" if users[0].op == "ConvTranspose" else "OI"), *axis_names(rank - 2)]
    before = [axes[stored.order.index(axis)] for axis in range(rank)]
    site.remark("weight", "axes", f"{''.join(before)} → {''.join(axes)}, by {_listed(stored.order)}")
    _show_first_transposed_conv(site, users)

    def build(draft: Draft) -> None:
        draft.replace(name, stored.moved(draft, f"{stored.leaf}_relaid", {axis: axis for axis in range(rank)}, rank))

    return build


def _neighbours(site: Site, region: Region) -> list[Node]:
    touching = {node for name in region.layouts for node in (site.producer(name), *site.data_readers(name)) if node}
    return sorted(n for n in touching if n not in region.moves and n not in region.carriers and n.scope is site.scope)


def _obstacle(neighbours: list[Node]) -> str:
    other = next((node for node in neighbours if not is_channels_first(node)), None)
    return f", as the {other.proto.op_type} keeps its layout" if other else ""


def _unblock(site: Site, neighbours: list[Node]) -> str:
    """Ask flatten-atrous itself, at the convs nearby, so that the advice is true."""
    obstacles = [node for node in neighbours if node.op in ops.REGROUPING]
    nearby = list(obstacles)
    for node in nearby:  # it grows meanwhile
        for other in (site.producer(node.inputs[0]), *site.data_readers(node.outputs[0])):
            if other and other.op in _IN_A_PAIR and other not in nearby and len(nearby) < FARTHEST:
                nearby.append(other)
    for conv in (node for node in nearby if node.op in ops.CONVS and node.scope is site.scope):
        there = Site(site.facts, site.shown.facts, conv)
        match = flatten_atrous.examine(there)
        site.reads |= there.reads
        if match and not match.failed and not set(obstacles).isdisjoint(there.nodes):
            return "flatten-atrous would remove it"
    return ""


def _show_layouts(site: Site, region: Region, placement: Placement, neighbours: list[Node]) -> None:
    letters = layout_letters(sorted([*region.moves, *region.carriers, *neighbours]), lambda _, name: site.fact(name))
    names: dict[int, str] = {}
    for tensor, layout in region.layouts.items():
        names = dict(zip(layout, letters.get(tensor, ""), strict=False)) | names

    def named(layout: Layout) -> str:
        return "".join(names.get(axis, str(axis)) for axis in layout)

    for node in sorted(placement.switched)[:SHOWN]:
        site.remark("layout", node.proto.op_type, f"{named(region.orders[node])} → {named(placement.orders[node])}")
    if (more := len(placement.switched) - SHOWN) > 0:
        site.remark("layout", "…", f"and {more} more")
    # What a tensor needs is inverse(current) ∘ required: the way back from how it is stored, then the way it is wanted.
    for name in [name for name in placement.kept if site.producer(name) in region.moves][:SHOWN]:
        move = region.moves[site.producer(name) or site.root]
        stored = placement.made_in(region.origins[name])
        between, wanted = region.layouts[move.node.inputs[0]], region.layouts[name]
        needed = "identity" if stored == wanted else _listed(map(stored.index, wanted))
        if stored != between:
            needed = f"{_listed(move.perm)} ∘ {_listed(map(stored.index, between))} = {needed}"
        site.remark("compose", f"→ {named(wanted)}", f"{needed}, from {named(stored)}")


def _show_first_transposed_conv(site: Site, nodes: list[Node]) -> None:
    """Each axis keeps its own stride, pads and output_padding, whatever the layout."""
    node = next((node for node in nodes if node.op == "ConvTranspose" and node.scope is site.scope), None)
    if node is None:
        return
    conv = Conv(site.shown, node)
    try:
        rows = list(zip(conv.axes, conv.windows, conv.sizes, strict=True))
    except Undecided:
        return
    site.remark("conv", "", f"ConvTranspose {node.label} stays channels first")
    for axis, window, size in rows:
        site.notes += size_notes(axis, window, size)


def _listed(perm: Iterable[int]) -> str:
    return f"[{','.join(map(str, perm))}]"

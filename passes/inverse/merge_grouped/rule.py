from ....graph.build.draft import Draft
from ....graph.ir.convs import conv_roles
from ....graph.views.conv import Conv
from ....graph.views.qdq_conv import QdqConv
from ....maths.term import symbol
from ...kit.maths import show_axes
from ...kit.rule import Build, Purpose, rewrite
from ...kit.site import Site
from .groups import Groups

IN_ORDER = "Group j reads the j-th run of channels and writes the j-th. A grouped conv has no other wiring."
ALIKE = "All groups of a conv share one kernel size, stride, dilation, padding and width."
PRIVATE = "The branches go. Anything else that reads one would need it computed a second time."
ONE_SCALE = "A conv has one scale for its data and one for its result. Only weights have one for each channel."
SHOWN_RUNS = 4


@rewrite("merge-grouped", roots={"Concat"}, purpose=Purpose.WAY_BACK)
def merge_grouped(site: Site) -> Build | None:
    """Split → g like convs → Concat  ⇒  Conv with g groups"""
    if (groups := Groups.joined_by(site, site.root)) is None:
        return None
    units, first = groups.units, groups.units[0]
    site.involve(*groups.cutters, *(node for unit in units for node in unit.nodes), site.root)
    ordered = [channel for run in groups.runs for channel in run] == [*range(groups.channels)]
    runs = ", ".join(f"{run[0]}…{run[-1]}" for run in groups.runs[:SHOWN_RUNS])
    if len(units) > SHOWN_RUNS:
        runs += ", …"
    site.require("the branches take the channels in order", ordered, f"they read {runs} of {groups.channels}", IN_ORDER)
    odd = next((unit.conv for unit in units if _form(unit.conv) != _form(first.conv)), None)
    found = f"{odd.node.label} is unlike {first.conv.node.label}" if odd else f"there are {len(units)}"
    site.need("the convs are alike", odd is None, found, ALIKE)
    shared = next((name for unit in units for name in _read_elsewhere(site, unit)), "")
    found = f"{shared} is needed elsewhere too" if shared else "it does"
    site.require("only the Concat reads them", not shared, found, PRIVATE)
    found = "their data or results have different scales"
    site.need("they are quantized alike", groups.quantizers_agree, found, ONE_SCALE, quiet=True)
    writers = {role: groups.operand(role) for role in conv_roles(first.conv.node)[1:]}
    unmerged = next((role.replace("_", " ") for role, write in writers.items() if write is None), "")
    site.need("their inputs can be stacked", not unmerged, f"each {unmerged} is its own kind", ONE_SCALE, quiet=True)
    total = site.derive("group", "count", "g′", symbol("branches", len(units)) * symbol("g", first.conv.groups))
    show_axes(site, first.conv)

    def build(draft: Draft) -> None:
        inputs = {first.conv.position(role): write(draft) for role, write in writers.items() if write}
        draft.replace(site.root.outputs[0], first.rebuilt(draft, groups.source, inputs, group=int(total)))

    return build


def _form(conv: Conv) -> object:
    node, weight = conv.node, conv.reader.fact(conv.operand("weight"))
    rules = [node.attribute(name) for name in ("output_shape", "activation", "activation_params")]
    return node.op, conv.written, conv.auto_pad, conv.groups, weight.dtype, weight.shape, rules


def _read_elsewhere(site: Site, unit: QdqConv) -> list[str]:
    return [
        name
        for name in dict.fromkeys((unit.conv.output, unit.output))
        if site.only_reader(name, sizes_too=True) is None
    ]

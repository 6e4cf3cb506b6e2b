from ...graph.build import emit
from ...graph.build.draft import Draft
from ...graph.ir.convs import ALL_CONVS, CHANNEL_AXIS, conv_roles
from ...graph.limits import MOST_BRANCHES
from ...graph.views.conv import Conv
from ...graph.views.stored import Stored
from ...maths.term import symbol
from ..kit.maths import show_axes
from ..kit.rule import Build, rewrite
from ..kit.site import Site

NOTHING_SHARED = "No group reads another's channels or weights, so each is a conv of its own."
ONE_PER_CHANNEL = (
    "It would give one conv for each channel, and backends have depthwise kernels. Ask for it at this node."
)
TOO_MANY = f"Each group becomes a conv, and one step makes at most {MOST_BRANCHES:,}."
SHOWN_GROUPS = 3


@rewrite("split-grouped", roots=ALL_CONVS)
def split_grouped(site: Site) -> Build | None:
    """Conv with g groups  ⇒  Split → g plain convs → Concat"""
    conv = site.conv()
    if (groups := conv.groups) == 1:
        return None
    site.involve(conv.node)
    inputs, outputs = conv.channels
    site.because(f"the conv has {groups:,} groups", NOTHING_SHARED)
    site.need("the groups are not too many", groups <= MOST_BRANCHES, f"it has {groups:,} groups", TOO_MANY, quiet=True)
    found = f"it is depthwise, with {groups} groups" if inputs == 1 else f"a group has {inputs} input channels"
    site.prefer("it is not depthwise", inputs != 1, found, ONE_PER_CHANNEL)
    if isinstance(inputs, int) and isinstance(outputs, int):
        _show_groups(site, conv, inputs * groups, outputs * groups)
    show_axes(site, conv)
    # A backend knows a quantized conv by the Q and DQ around it, so each branch gets its own.
    dequantize, quantize = conv.quantizers()
    site.involve(*filter(None, (dequantize, quantize)))

    def build(draft: Draft) -> None:
        name = conv.node.label
        data = emit.split(draft, f"{name}_split", dequantize.inputs[0] if dequantize else conv.data, 1, groups)
        shares = _shares(draft, conv)
        branches: list[str] = []
        for group, part in enumerate(data):
            if dequantize:
                [part] = draft.copy(dequantize, {0: part}, f"{dequantize.label}_g{group}")
            operands = {0: part} | {position: parts[group] for position, parts in shares.items()}
            [part] = draft.copy(conv.node, operands, f"{name}_g{group}", group=1)
            if quantize:
                [part] = draft.copy(quantize, {0: part}, f"{quantize.label}_g{group}")
            branches.append(part)
        draft.replace((quantize or conv.node).outputs[0], draft.add("Concat", f"{name}_concat", branches, axis=1))

    return build


def _shares(draft: Draft, conv: Conv) -> dict[int, list[str]]:
    """Each group's part of every input that has a row per channel. Constants are cut in the file."""
    shares: dict[int, list[str]] = {}
    for position, (role, name) in enumerate(zip(conv_roles(conv.node), conv.node.inputs, strict=False)):
        per_channel = role in ("weight_scale", "weight_zero") and conv.reader.fact(name).count != 1
        if not name or role == "data" or not (per_channel or role in CHANNEL_AXIS):
            continue
        axis = CHANNEL_AXIS.get(role, 0)
        if axis == 0 and (stored := Stored.of(conv.reader, name)):
            rows = stored.shape[0] // conv.groups
            shares[position] = [
                stored.rows(draft, f"{name}_g{group}", slice(group * rows, (group + 1) * rows))
                for group in range(conv.groups)
            ]
        else:
            shares[position] = emit.split(draft, f"{name}_split", name, axis, conv.groups)
    return shares


def _show_groups(site: Site, conv: Conv, channels: int, outputs: int) -> None:
    g = symbol("g", conv.groups)
    reads = int(site.derive("group", "inputs", "C′", symbol("C", channels) / g))
    writes = int(site.derive("group", "outputs", "M′", symbol("M", outputs) / g))
    for group in sorted({*range(min(conv.groups, SHOWN_GROUPS - 1)), conv.groups - 1}):
        read, written = (f"{group * count}…{(group + 1) * count - 1}" for count in (reads, writes))
        rows = read if conv.transposed else written
        site.remark("group", f"g{group}", f"channels {read} → {written}, weight rows {rows}")

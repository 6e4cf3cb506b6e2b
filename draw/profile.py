"""A profile as tables and as marks on the graph."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Table
from rich.text import Text

from ..graph.analysis.sizes import shape_text
from ..graph.ir.parts import Node, Scope
from ..session.profile import NodeCost, Profile
from . import palette
from .graph.picture import FRAMES, Mark
from .text import counted, plain, printable, scaled, tail

MEASURES: dict[str, Callable[[NodeCost], float]] = {
    "time": lambda cost: cost.seconds,
    "MACs": lambda cost: (cost.macs or 0) * cost.runs,
    "weights": lambda cost: cost.weights,
}
HEATS = ((0.5, Mark.COSTLIEST), (0.2, Mark.COSTLY), (0.05, Mark.CHEAP))
"""From which share of the costliest node's cost on."""
BAR_WIDTH = 8
MOST_OPS, MOST_NODES, NAME_WIDTH = 6, 40, 18
ROOMY, FIGURES = 60, 19
"""Columns: for all that a row has, and for its share and its figure."""
NOISE = 0.05
"""A change of less than this share is not called one."""


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1e3:.2f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.0f} µs"


def heat(share: float) -> Mark:
    return next((mark for least, mark in HEATS if share >= least), Mark.NONE)


def heat_marks(profile: Profile, measure: str, scope: Scope) -> list[tuple[list[Node], Mark]]:
    """A node with bodies gets their cost too."""
    totals: defaultdict[Node, float] = defaultdict(float)
    for cost in profile.costs:
        if (shown := scope.beside(cost.node)).scope is scope:
            totals[shown] += MEASURES[measure](cost)
    most = max(totals.values(), default=0) or 1
    return [([node for node, total in totals.items() if heat(total / most) == mark], mark) for _, mark in HEATS]


def heat_legend() -> Text:
    keys = (Text(f"{FRAMES[mark][1]} {least:.0%}", FRAMES[mark][2]) for least, mark in HEATS)
    return Text("  ").join([*keys, Text("or more of the costliest node", palette.QUIET)])


@dataclass(frozen=True)
class Costliest:
    """The top of both tables, for a pane. In a narrow one the bars give way to the names."""

    profile: Profile
    measure: str

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        bar, names = (BAR_WIDTH, NAME_WIDTH) if options.max_width >= ROOMY else (0, max(options.max_width - FIGURES, 4))
        by_op = op_table(self.profile, self.measure, MOST_OPS, bar)
        by_op.columns[-1].overflow = "ellipsis"
        yield from (by_op, Text(), node_table(self.profile, self.measure, MOST_NODES, names, bar))


def node_table(
    profile: Profile, measure: str = "time", most: int | None = None, name_width: int = 60, bar: int = BAR_WIDTH
) -> Table:
    """The costliest first. Constant nodes are left out: they never run."""
    amount = MEASURES[measure]
    costs = sorted((cost for cost in profile.costs if cost.node.op != "Constant"), key=amount, reverse=True)
    total, top = sum(map(amount, costs)) or 1, max(map(amount, costs), default=0) or 1
    shown = [measure] if most else list(MEASURES)
    table = _table(["", *shown], ["op", "node"][not bar :])
    if most:  # a narrow pane, where a folded name would break up the bars
        for column in table.columns[2:]:
            column.no_wrap, column.overflow = True, "ellipsis"
            column.max_width = name_width if column.header == "node" else name_width // 2 + 3
    for cost in costs[:most]:
        figures = {
            "time": duration(cost.seconds) if cost.runs else "not run",
            "MACs": "?" if cost.macs is None else scaled(cost.macs * cost.runs) if cost.macs else "",
            "weights": scaled(cost.weights) if cost.weights else "",
        }
        place = " › ".join([*cost.node.scope.inside, cost.node.label]) + f" ×{cost.runs}" * (cost.runs > 1)
        names = plain(cost.node.proto.op_type, palette.STRONG), Text(tail(place, name_width))
        table.add_row(_share(amount(cost), top, total, bar), *(figures[name] for name in shown), *names[not bar :])
    return table


def op_table(profile: Profile, measure: str = "time", most: int | None = None, bar: int = BAR_WIDTH) -> Table:
    costs = [cost for cost in profile.costs if cost.node.op != "Constant"]
    counts, totals = Counter(cost.node.proto.op_type for cost in costs), defaultdict[str, float](float)
    for cost in costs:
        totals[cost.node.proto.op_type] += MEASURES[measure](cost)
    table = _table(["", measure], ["by op"])
    top, total = max(totals.values(), default=0) or 1, sum(totals.values()) or 1
    for op in sorted(totals, key=totals.__getitem__, reverse=True)[:most]:
        figure = duration(totals[op]) if measure == "time" else scaled(int(totals[op]))
        name = Text.assemble(plain(op, palette.STRONG), (f" ×{counts[op]}", palette.QUIET))
        table.add_row(_share(totals[op], top, total, bar), figure, name)
    return table


def totals_line(profile: Profile) -> Text:
    optimised = duration(profile.timing.optimised)
    return Text(
        f"{duration(profile.seconds)} node by node · {optimised} optimised · {scaled(profile.macs)} MACs",
        palette.STRONG,
    )


def method_line(profile: Profile) -> Text:
    shapes = ", ".join(f"{printable(name)} {shape_text(shape)}" for name, shape in profile.timing.shapes.items())
    example = "; --shape gives real sizes" * profile.at_example_size
    rounds = counted(profile.timing.rounds, "run")
    return Text(
        f"onnxruntime, one CPU thread, the median of {rounds}{f' at {shapes}' * bool(shapes)}{example}", palette.QUIET
    )


def step_table(profiles: Sequence[Profile], changed: Sequence[Collection[str]]) -> Table:
    """Before and after. `changed` has, for each, the outputs of the nodes that the step takes or brings."""
    own = [_seconds_of(profile.costs, names) for profile, names in zip(profiles, changed, strict=True)]
    table = _table([], [""])
    for title in ("before", "after", ""):
        table.add_column(title, justify="right", no_wrap=True)
    for name, (before, after) in {
        "its own nodes": own,
        "all nodes": [profile.seconds for profile in profiles],
        "optimised": [profile.timing.optimised for profile in profiles],
    }.items():
        table.add_row(name, duration(before), duration(after), _ratio(before, after))
    before, after = (profile.macs for profile in profiles)
    table.add_row("MACs", scaled(before), scaled(after), _ratio(before, after))
    return table


def _seconds_of(costs: Iterable[NodeCost], names: Collection[str]) -> float:
    return sum(cost.seconds for cost in costs if any(name in names for name in cost.node.outputs))


def _ratio(before: float, after: float) -> Text:
    if not before:
        return Text()
    ratio = after / before
    return Text(
        f"×{ratio:.2f}", palette.QUIET if abs(ratio - 1) < NOISE else palette.GOOD if ratio < 1 else palette.BAD
    )


def _share(amount: float, top: float, total: float, width: int) -> Text:
    full, part = divmod(round(amount / top * width * 8), 8)
    bar = ("█" * full + " ▏▎▍▌▋▊▉"[part]).ljust(width)[:width]
    return Text.assemble((bar, FRAMES[heat(amount / top)][2]), f"{amount / total:5.1%}".rjust(7 if width else 0))


def _table(figures: Sequence[str], names: Sequence[str]) -> Table:
    table = Table(box=None, pad_edge=False, header_style=palette.QUIET)
    for title in figures:
        table.add_column(title, justify="right", no_wrap=True)
    for title in names:
        table.add_column(title, overflow="fold")
    return table

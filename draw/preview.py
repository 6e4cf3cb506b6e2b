"""The preview of a match: subgraphs, conditions, maths, cost and verdict."""

from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from ..passes.kit.notes import Condition
from ..session.preview import Costs, Preview
from . import palette
from .flow import Flow, Hanging
from .maths import Maths
from .subgraphs import Subgraphs
from .text import plain, printable, scaled
from .verdict import verdict_line


def explanation(preview: Preview, reasons: bool = False, maths_first: bool = False) -> RenderableType:
    """Holds no part of the model that can change. With `reasons`, conditions that hold also say why they matter."""
    site = preview.match.site
    parts: list[RenderableType] = [
        Subgraphs.of(site.nodes, site.shown.facts, preview.edit),
        conditions(site.conditions, reasons),
    ]
    if preview.match.failed:  # the reason matters more than the picture, so it comes first
        parts.reverse()
    if site.notes:
        parts.insert(0 if maths_first else len(parts), Maths(site.notes))
    return Group(*(each for part in parts for each in (part, Text())))


def conditions(listed: Sequence[Condition], reasons: bool) -> Group:
    entries: list[Hanging] = []
    for condition in listed:
        sign, colour = "✓", palette.GOOD
        if not condition.holds:
            sign, colour = "✗", palette.CAUTION if condition.waivable else palette.BAD
        found = plain(condition.found, palette.QUIET if condition.holds else f"bold {colour}")
        lines: list[Text | Flow] = [Flow([plain(condition.claim), found], " · ")]
        if reasons or not condition.holds:
            lines.append(plain(condition.why, "italic"))
        if condition.unblock and not condition.holds:
            lines.append(plain(f"→ {condition.unblock}", palette.ACCENT))
        entries.append(Hanging(Text(f"{sign} ", colour), lines))
    return Group(*entries)


def cost_line(costs: Costs) -> Flow:
    before, after = costs.before, costs.after
    parts: list[Text] = []
    if before.nodes or after.nodes:
        parts.append(Text(f"nodes {before.nodes} → {after.nodes}"))
    if before.helpers or after.helpers:  # the pictures leave these out
        parts.append(Text(f"constant and size nodes {before.helpers} → {after.helpers}"))
    parts += [
        Text(_change("weights", before.weights, after.weights)),
        Text(_change("MACs", before.macs, after.macs)),
        Text(_change("activations", before.activation_bytes, after.activation_bytes, "B")),
    ]
    if costs.example:
        parts.append(Text(f"counted at {costs.example}", palette.QUIET))
    return Flow(parts, " · ")


def closing_lines(preview: Preview, costs: Costs | None, check_waits: bool = False) -> list[Text | Flow]:
    """The cost and the verdict so far, or why there is none."""
    if preview.check is None or costs is None:
        return [refusal_line(preview)]
    if check_waits:
        return [cost_line(costs), Text("… the weights are large, so it is checked once applied", palette.QUIET)]
    return [cost_line(costs), verdict_line(preview.check.result() if preview.check.done() else None)]


def refusal_line(preview: Preview) -> Text:
    if preview.problem:
        return Text.assemble(("✗ cannot be built: ", f"bold {palette.BAD}"), printable(preview.problem))
    return Text.assemble(
        (f"{palette.NEAR_MISS} near miss: ", f"bold {palette.CAUTION}"), printable(preview.match.reason)
    )


def _change(name: str, before: int | None, after: int | None, unit: str = "") -> str:
    if before is None or after is None:
        return f"{name} unknown"
    if after == before:
        return f"{name} same"
    return f"{name} {'+' if after > before else '−'}{scaled(abs(after - before), unit)}"

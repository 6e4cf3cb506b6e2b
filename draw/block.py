"""All that there is to say about one block of the overview."""

from collections import Counter
from collections.abc import Mapping

from rich.console import Group, RenderableType
from rich.text import Text

from ..graph.blocks.block import Block
from ..graph.blocks.overview import Overview
from . import palette
from .flow import Flow, TwoColumns
from .graph.cards import beyond_one, macs_text, title_of
from .graph.labels import wire_label
from .graph.overview import assumed_sizes
from .text import counted, plain, scaled, tail

MOST_TENSORS = 6


def block_card(overview: Overview, block: Block, matches: Mapping[str, int], violations: int) -> RenderableType:
    """`matches` has their number for each pass."""
    tally, whole = overview.tally(block), overview.tally(overview.hierarchy.root)
    copies = sum(each.copies for each in overview.hierarchy.copies_of(block))
    all_macs = 0 if whole.uncounted else whole.macs
    rows = {
        "scope": plain("/".join(block.path), "italic"),
        "copies": plain(f"{copies:,} in the model" if copies > 1 else ""),
        "MACs": _share(macs_text(overview, block), tally.macs, all_macs, assumed_sizes(overview)),
        "weights": _share(scaled(tally.weights), tally.weights, whole.weights),
        "takes": _tensors(overview, list(tally.reads)),
        "gives": _tensors(overview, overview.results(block)),
        "layers": _counts(tally.layers),
        "strides": _settings(overview, block, "strides"),
        "dilations": _settings(overview, block, "dilations"),
        "ops": _counts(tally.ops),
        "matches": _counts(Counter(matches), palette.ACCENT),
        "rejected": plain(counted(violations, "violation") if violations else "", palette.BAD),
    }
    table = TwoColumns([(heading, text) for heading, text in rows.items() if text.plain], gap=2)
    return Group(plain(title_of(overview, block), palette.STRONG), Text(), table)


def _share(text: str, amount: int, total: int, note: str = "") -> Text:
    percent = "<1%" if 0 < 100 * amount < total else f"{amount / max(total, 1):.0%}"
    notes = [f"{percent} of the model" if amount and total else "", note]
    return Text.assemble(text, plain(f"  {', '.join(filter(None, notes))}", palette.QUIET))


def _tensors(overview: Overview, names: list[str]) -> Text:
    lines = [
        Text.assemble(wire_label(overview.facts[overview.scope.find(name)]), (f"  {tail(name, 24)}", palette.QUIET))
        for name in names[:MOST_TENSORS]
    ]
    more = [Text(f"and {len(names) - MOST_TENSORS} more", palette.QUIET)] if names[MOST_TENSORS:] else []
    return Text("\n").join(lines + more)


def _settings(overview: Overview, block: Block, attribute: str) -> Text:
    """Those beyond 1, each once, from the first layer on."""
    found = dict.fromkeys(beyond_one(node, attribute) for node in overview.hierarchy.nodes_of(block))
    return plain(", ".join(filter(None, found)))


def _counts(counts: Counter[str], style: str = "") -> Flow:
    """A line breaks between two entries, never between a number and its name."""
    entries = [f"{count:,} {name}" for name, count in counts.most_common() if count]
    return Flow([plain(each, style) for each in (*(f"{entry}," for entry in entries[:-1]), *entries[-1:])])

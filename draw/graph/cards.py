"""What the box of a block says.

3 × bottleneck block               layer1
Conv 1×1 → 3×3 → 1×1 → Add       ● 3  ! 1
━━━╸····   667.9 M MACs   214.4 k weights
"""

import itertools
from collections.abc import Container
from typing import NamedTuple

from rich.cells import cell_len

from ...graph.analysis.data_nodes import data_read, is_folded
from ...graph.analysis.facts import Facts
from ...graph.analysis.sizes import Source, shape_text
from ...graph.blocks.block import Block
from ...graph.blocks.overview import Overview
from ...graph.blocks.roles import role_of
from ...graph.ir import ops
from ...graph.ir.parts import Node
from .. import palette
from ..text import clipped, printable, scaled, tail
from .box import Ink, Look, Row
from .labels import family_of

WIDTH = 41
NARROWEST = 21
"""Columns of text. Both are odd, as a box is."""
BAR = 8
SHORTEST_NAME = 12
LONGEST_CHAIN = 40
"""Nodes. The ops of a larger block are counted, not listed."""

_SHORT = {
    "BatchNormalization": "BN",
    "LayerNormalization": "LayerNorm",
    "InstanceNormalization": "InstanceNorm",
    "GlobalAveragePool": "global pool",
}
_RANKS = {"conv": 0, "control": 0, "reduction": 1, "activation": 1, "other": 2, "movement": 3, "quantizer": 4}


class Findings(NamedTuple):
    """In one block."""

    matches: int = 0
    violations: int = 0


def width_within(room: int) -> int:
    """Of a card's text, for its frame to fit so many columns."""
    return max(min((room - 5) | 1, WIDTH), NARROWEST)


def card(overview: Overview, block: Block, findings: Findings, most_macs: int, brief: bool, width: int) -> Look:
    """The bar is full at `most_macs`. A `brief` card leaves out what the block is made of, a narrow one its weights."""
    tally, title = overview.tally(block), title_of(overview, block)
    signs = [(f"  {palette.MATCH} {findings.matches:,}", Ink.MATCH)] * bool(findings.matches)
    signs += [(f"  {palette.VIOLATION} {findings.violations:,}", Ink.VIOLATION)] * bool(findings.violations)
    first = [(title := clipped(title, width - _width(signs) * brief), Ink.TITLE)]
    room = width - cell_len(title) - _width(signs) * brief - 2
    rows = [_spread(first, [(_fitted(name_of(block), room), Ink.NAME), *signs * brief], width)]
    if not brief:
        rows.append(_spread([(_made_of(overview, block, width - _width(signs)), Ink.LABEL)], signs, width))
    if tally.macs or tally.uncounted or tally.weights:
        bar, macs = _bar(tally.macs, most_macs), macs_text(overview, block)
        weights = f"{scaled(tally.weights)} weight{'s' * (tally.weights != 1)}"
        if width < WIDTH:
            rows.append(_spread(bar, [(f"{macs} MACs", Ink.DETAIL)], width))
        else:
            rows.append(_spread([*bar, (f"{macs:>10} MACs", Ink.DETAIL)], [(weights, Ink.DETAIL)], width))
    family = min(map(family_of, tally.ops), key=_RANKS.__getitem__, default="other")
    return Look(title, family, rows=tuple(rows))


def title_of(overview: Overview, block: Block) -> str:
    """A hand edit may have deleted a copy."""
    emptied = sum(part.copies for part in block.parts if not overview.tally(part).ops)
    copies = block.copies - emptied if block.copies > 1 else 1
    return printable(f"{copies:,} × {block.title}" if copies > 1 else block.title)


def name_of(block: Block) -> str:
    """Its scope, without what the block around it has said. A copy that has none goes by its number."""
    outer = block.parent
    path = block.path[len(outer.path) if outer else 0 :]
    if outer and outer.copies > 1 and block.signature == outer.signature and not path:
        before = itertools.takewhile(lambda part: part is not block, outer.parts)
        first = 1 + sum(part.copies for part in before if part.signature == block.signature)
        return f"{first:,} to {first + block.copies - 1:,}" if block.copies > 1 else f"{first} of {outer.copies}"
    names = [*filter(None, (*path, block.siblings))]
    # PyTorch repeats a list's name in its members, as in `features/features.3`.
    said_once = (name for name, inner in zip(names, [*names[1:], ""], strict=False) if inner.split(".")[0] != name)
    return printable("/".join(said_once))


def macs_text(overview: Overview, block: Block) -> str:
    if overview.needs_sizes:
        return "…"
    if (tally := overview.tally(block)).uncounted:
        return f"> {scaled(tally.macs)}" if tally.macs else "?"
    return scaled(tally.macs)


def _fitted(name: str, room: int) -> str:
    """Whole scopes are dropped, the outermost first. A stump of a name would say nothing."""
    scopes = name.split("/")
    endings = ("…/" * bool(start) + "/".join(scopes[start:]) for start in range(len(scopes)))
    stump = tail(scopes[-1], room) if room >= min(cell_len(scopes[-1]), SHORTEST_NAME) else ""
    return next((ending for ending in endings if cell_len(ending) <= room), stump)


def _made_of(overview: Overview, block: Block, width: int) -> str:
    """As much as fits: the nodes of one copy in their order, or its layers, or its parts, or else how many of each."""
    tally, one = overview.tally(block), block
    while one.copies > 1 and (copies := [part for part in one.parts if part.signature == one.signature]):
        one = copies[-1]
    if overview.tally(one).ops.total() <= LONGEST_CHAIN and overview.tally(one).layers.keys() == tally.layers.keys():
        facts = overview.facts
        nodes = [node for node in overview.hierarchy.nodes_of(one) if not is_folded(node, facts)]
        every = {n: role_of(n, facts).title or n.proto.op_type for n in nodes if n.op not in ops.QDQ}
        layers = {node: title for node, title in every.items() if title in tally.layers}
        joins = {node: every[node] for node in every if node.op in ("Add", "Concat") and _joins(node, one, overview)}
        for steps in (every, layers | joins, layers):
            is_telling = len(steps) > 1 or steps is every
            if is_telling and _is_a_chain(nodes, steps):
                text = " → ".join(_abridged([steps[node] for node in nodes if node in steps]))
                if text == block.title and len(nodes) == 1:
                    return clipped(_settings(nodes[0], facts), width)
                if 0 < cell_len(text) <= width:
                    return text
    if cell_len(text := " → ".join(_steps(overview, one))) <= width and text:
        return text
    counts = tally.layers if tally.layers.total() > 1 else tally.ops
    ranked = sorted(counts, key=lambda title: (-counts[title], title))
    words = [f"{counts[title]:,} {_short(title)}" for title in ranked[:width]]
    texts = (", ".join(words[:shown]) + " …" * (shown < len(counts)) for shown in range(len(words), 0, -1))
    return next((text for text in texts if cell_len(text) <= width), clipped("".join(words[:1]), width))


def _settings(node: Node, facts: Facts) -> str:
    """All that there is to add about a single node."""
    weights = (fact.static for fact in facts.operands(node).facts if fact.source == Source.CONSTANT)
    said = [f"weight {shape_text(shape)}" for shape in weights if shape and len(shape) > 1][:1]
    said += [f"{name} {text}" for name in ("stride", "dilation") if (text := beyond_one(node, f"{name}s"))]
    return ", ".join(said) or "1 node"


def beyond_one(node: Node, attribute: str) -> str:
    """A node's strides or dilations, unless they are all 1."""
    amounts = next((each.ints for each in node.proto.attribute if each.name == attribute), ())
    return shape_text(amounts) if any(amount > 1 for amount in amounts) else ""


def _steps(overview: Overview, block: Block) -> list[str]:
    """The titles of its parts that have layers, if they are a chain and say more than its own title."""
    parts = [part for part in block.parts if overview.tally(part).layers]
    entry = next(iter(overview.tally(block).reads), None)
    for before, after in itertools.pairwise(parts):
        if entry in (reads := overview.tally(after).reads) or reads.keys().isdisjoint(overview.results(before)):
            return []
    titles = [title_of(overview, part) for part in parts]
    is_telling = len(set(titles)) > 1 and not any(title in block.title or " + " in title for title in titles)
    return _abridged(titles) if is_telling else []


def _joins(node: Node, block: Block, overview: Overview) -> bool:
    """Whether a skip ends at it."""
    read = data_read(node, overview.facts)
    return len(read) > 1 and not overview.tally(block).reads.keys().isdisjoint(read)


def _is_a_chain(nodes: list[Node], steps: Container[Node]) -> bool:
    """Whether each step follows from the one before, so that arrows between them tell the truth."""
    downstream: set[str] | None = None
    for node in nodes:
        follows = downstream is None or not downstream.isdisjoint(node.inputs)
        if node in steps:
            if not follows:
                return False
            downstream = set(node.outputs)
        elif follows and downstream:
            downstream.update(node.outputs)
    return True


def _abridged(steps: list[str]) -> list[str]:
    """As in `Conv 1×1 → 3×3`."""
    short = [_short(step) for step in steps]
    first = next((at for at, step in enumerate(short) if step.startswith(("Conv ", "dw "))), 0)
    return [step.removeprefix("Conv ") if at > first else step for at, step in enumerate(short)]


def _short(title: str) -> str:
    title = title.removeprefix("QLinear")
    return printable(_SHORT.get(title, title).replace("depthwise Conv", "dw"))


def _bar(amount: int, most: int) -> list[tuple[str, Ink]]:
    full, half = divmod(round(2 * BAR * amount / most) if amount else 0, 2)
    return [("━" * full + "╸" * half, Ink.BAR), ("·" * (BAR - full - half), Ink.LABEL)]


def _width(row: list[tuple[str, Ink]]) -> int:
    return sum(cell_len(text) for text, _ in row)


def _spread(left: list[tuple[str, Ink]], right: list[tuple[str, Ink]], width: int) -> Row:
    return *left, (" " * (width - _width(left + right)), Ink.DETAIL), *right

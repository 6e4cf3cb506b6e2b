"""The picture of one block: its parts in a column with the wires between them, or its nodes if it has no parts."""

import bisect
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import partial

from ...graph.analysis.sizes import shape_text
from ...graph.blocks.block import Block
from ...graph.blocks.example import LENGTH
from ...graph.blocks.hierarchy import Hierarchy
from ...graph.blocks.overview import Overview
from ...graph.ir.parts import Node, Tensor
from ..text import clipped, printable, tail
from .box import Box, Frame, Look
from .cards import WIDTH, Findings, card, macs_text
from .labels import WIDEST, wire_label
from .outline import Contents, Detail, View, outline, unfolded
from .picture import Picture

TALLEST = 94
"""Lines. A model's overview that would be taller has briefer cards."""
MOST_TERMINALS = 3
"""Lines for the inputs, and as many for the outputs."""


class Located:
    """Some nodes, such as the roots of a pass's matches, to be counted in any block."""

    def __init__(self, hierarchy: Hierarchy, nodes: Iterable[Node]) -> None:
        self._leaves = sorted(hierarchy.leaf_numbers(nodes))

    def within(self, block: Block) -> int:
        return bisect.bisect_left(self._leaves, block.span.stop) - bisect.bisect_left(self._leaves, block.span.start)


def findings_in(matches: Iterable[Located], violations: Located, block: Block) -> Findings:
    return Findings(sum(each.within(block) for each in matches), violations.within(block))


def picture_of_block(overview: Overview, block: Block, findings: Callable[[Block], Findings], view: View) -> Picture:
    if not block.parts:
        return _picture_of_nodes(overview, block, view)
    draw = partial(_picture_of_parts, overview, block, findings)
    picture = draw(brief=view.detail < Detail.USUAL)
    return draw(brief=True) if picture.height > TALLEST and block.parent is None else picture


def costs_line(overview: Overview) -> str:
    return f"{macs_text(overview, overview.hierarchy.root)} MACs {assumed_sizes(overview)}".rstrip()


def assumed_sizes(overview: Overview) -> str:
    """Those at which the MACs are counted, where the model leaves them open."""
    assumed = overview.example.assumed if overview.example else {}
    inputs = [tensor for tensor in assumed if tensor.name not in overview.scope.producers]
    sizes = [f"{tail(tensor.name, WIDEST)} = {shape_text(assumed[tensor].shape)}" for tensor in inputs[:1]]
    others = [fact for tensor, fact in assumed.items() if tensor not in inputs[:1] and LENGTH in (fact.shape or ())]
    sizes += [f"{'other ' * bool(sizes)}lengths {LENGTH}"] * bool(others)
    return f"at {', '.join(sizes)}" if sizes else ""


def _picture_of_nodes(overview: Overview, leaf: Block, view: View) -> Picture:
    scope, facts = overview.scope, overview.facts
    view = replace(view, opened=view.opened & leaf.nodes, window=None)
    nodes = scope.sorted_nodes(sorted(leaf.nodes | unfolded(view, facts)))
    return Picture(outline(scope, facts, view, Contents([], nodes, overview.results(leaf)), {}))


def _picture_of_parts(overview: Overview, block: Block, findings: Callable[[Block], Findings], brief: bool) -> Picture:
    """A box has one wire, which goes to every box that reads any of its tensors."""
    parts = [part for part in block.parts if overview.tally(part).ops or any(findings(part))]
    entering = list(overview.tally(block).reads)
    leaving = overview.results(block)
    if block.parent is None:
        entering = list(dict.fromkeys([*(entry.name for entry in overview.facts.model.inputs()), *entering]))
        leaving = [entry.name for entry in overview.scope.entries("output")]

    def readers(name: str) -> Hashable:
        return tuple(part for part in parts if name in overview.tally(part).reads)

    first_read = overview.tally(parts[0]).reads if parts else {}
    sources = sorted(_bundled(entering, readers), key=lambda names: names[0] in first_read)
    wires = {name: names[0] for names in sources for name in names}
    results = {part: overview.results(part) for part in parts}
    wires |= {name: names[0] for names in results.values() for name in names}

    def wired(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(wires[name] for name in names if name in wires))

    most = max((overview.tally(part).macs for part in parts), default=0)
    boxes = [_terminal(names[0], names, overview)._replace(outputs=(names[0],)) for names in sources]
    for part, names in results.items():
        look = card(overview, part, findings(part), most, brief)
        boxes.append(Box((part,), look, wired(overview.tally(part).reads), wired(names), _sizes(overview, names)))
    for names in _bundled(leaving, wires.get):
        boxes.append(_terminal(("output", names[0]), names, overview)._replace(inputs=wired(names)))
    return Picture(boxes, in_a_column=True)


def _bundled(names: list[str], far_end: Callable[[str], Hashable]) -> list[list[str]]:
    """Tensors that take the same way share a line."""
    ways: dict[Hashable, list[str]] = {}
    for name in names:
        ways.setdefault(far_end(name), []).append(name)
    bundles = list(ways.values())
    rest = [name for bundle in bundles[MOST_TERMINALS - 1 :] for name in bundle]
    return bundles[: MOST_TERMINALS - 1] + [rest] * bool(rest)


def _terminal(key: Hashable, names: Sequence[str], overview: Overview) -> Box:
    if len(title := printable(", ".join(names))) > WIDEST:
        title = tail(names[0], WIDEST - 7) + f" and {len(names) - 1} more" * (len(names) > 1)
    return Box((key,), Look(title, "terminal"), label=_sizes(overview, names), frame=Frame.LINE)


def _sizes(overview: Overview, names: Sequence[str]) -> str:
    """The largest tensors first, since a mask says little."""
    facts, example = overview.facts, overview.example or overview.facts
    tensors = sorted((Tensor(overview.scope, name) for name in names), key=lambda each: -(example[each].count or 0))
    labels = list({label: None for tensor in tensors if (label := wire_label(facts[tensor]))})
    if len(both := ", ".join(labels)) > WIDTH // 2 + 2 and len(labels) > 1:
        both = f"{labels[0]}, …"
    return clipped(printable(both), 2 * WIDEST)

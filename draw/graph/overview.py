"""The picture of one block: its parts in a column with the wires between them, or its nodes if it has no parts."""

import bisect
import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import partial

from rich.cells import cell_len

from ...graph.analysis.sizes import shape_text
from ...graph.blocks.block import Block
from ...graph.blocks.example import LENGTH
from ...graph.blocks.hierarchy import Hierarchy
from ...graph.blocks.overview import Overview
from ...graph.ir.parts import Node, Tensor
from ..text import clipped, printable, tail
from .box import Box, Frame, Ink, Look
from .cards import WIDTH, Findings, card, macs_text
from .labels import WIDEST, wire_label
from .outline import Contents, Detail, View, outline, unfolded
from .picture import Picture

TALLEST = 94
"""Lines. A model's overview that would be taller has briefer cards."""
LABEL = WIDTH // 2 + 1
"""Columns between a box's wire and the first lane."""
EXAMPLE = "e.g. "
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


def picture_of_block(
    overview: Overview, block: Block, findings: Callable[[Block], Findings], view: View, width: int = WIDTH
) -> Picture:
    """`width` is that of a card's text."""
    if not block.parts:
        return _picture_of_nodes(overview, block, view)
    draw = partial(_picture_of_parts, overview, block, findings, width)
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


def _picture_of_parts(
    overview: Overview, block: Block, findings: Callable[[Block], Findings], width: int, brief: bool
) -> Picture:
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
    boxes = [_terminal(names[0], names, overview, width)._replace(outputs=(names[0],)) for names in sources]
    for part, names in results.items():
        look = card(overview, part, findings(part), most, brief, width)
        boxes.append(
            Box((part,), look, wired(overview.tally(part).reads), wired(names), _sizes(overview, names, LABEL))
        )
    for names in _bundled(leaving, wires.get):
        boxes.append(_terminal(("output", names[0]), names, overview, width)._replace(inputs=wired(names)))
    return Picture(boxes, in_a_column=True)


def _bundled(names: list[str], far_end: Callable[[str], Hashable]) -> list[list[str]]:
    """Tensors that take the same way share a line."""
    ways: dict[Hashable, list[str]] = {}
    for name in names:
        ways.setdefault(far_end(name), []).append(name)
    bundles = list(ways.values())
    rest = [name for bundle in bundles[MOST_TERMINALS - 1 :] for name in bundle]
    return bundles[: MOST_TERMINALS - 1] + [rest] * bool(rest)


def _terminal(key: Hashable, names: Sequence[str], overview: Overview, width: int) -> Box:
    """Its name and size are centred together, so that it is no wider than the boxes. The size is the model's own."""
    if len(title := printable(", ".join(names))) > WIDEST:
        title = tail(names[0], WIDEST - 7) + f" and {len(names) - 1} more" * (len(names) > 1)
    sizes = _listed(
        [wire_label(overview.facts[tensor]) for tensor in _by_size(overview, names)], width + 2 - len(title)
    )
    if width < WIDTH and cell_len(title + sizes) > width + 2:
        title, sizes = tail(title, width + 4), ""
    row = (title, Ink.TITLE), (f"  {sizes}".rstrip(), Ink.LABEL)
    return Box((key,), Look(title, "terminal", rows=(row,)), frame=Frame.LINE)


def _sizes(overview: Overview, names: Sequence[str], room: int) -> str:
    """`1×16×112×112` says more than `?×16×?×?` or a formula does, so those give way to the example's sizes."""
    tensors = _by_size(overview, names)
    labels = [wire_label(overview.facts[tensor]) for tensor in tensors]
    is_plain = all(re.fullmatch(r"[\w×… ]+", label, re.ASCII) and cell_len(label) <= room for label in labels[:1])
    if not is_plain and (example := overview.example) and example[tensors[0]].static is not None:
        return EXAMPLE + _listed([wire_label(example[tensor]) for tensor in tensors], room - len(EXAMPLE))
    return _listed(labels, room)


def _by_size(overview: Overview, names: Sequence[str]) -> list[Tensor]:
    """The largest tensors first, since a mask says little."""
    facts = overview.example or overview.facts
    return sorted((Tensor(overview.scope, name) for name in names), key=lambda tensor: -(facts[tensor].count or 0))


def _listed(labels: list[str], room: int) -> str:
    distinct = [printable(label) for label in dict.fromkeys(labels) if label]
    if cell_len(text := ", ".join(distinct)) > room and len(distinct) > 1:
        text = f"{distinct[0]}, …"
    return clipped(text, max(room, WIDEST))

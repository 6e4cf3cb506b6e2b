"""From nodes to the boxes and wires that are worth drawing."""

from __future__ import annotations

import re
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from ...graph.analysis.data_nodes import captured_by, is_folded
from ...graph.analysis.facts import Facts
from ...graph.analysis.operands import Operands
from ...graph.analysis.sizes import NOTHING, Fact, Source
from ...graph.ir.parts import Node, Scope
from ...graph.views.layout_names import is_channels_first, layout_letters
from ..text import clipped, tail
from .box import Box, Frame, Look
from .folds import fold_fans, fold_quantizer_pairs
from .kept import Kept
from .labels import WIDEST, likeness, look_of, wire_label
from .node_window import NodeWindow

DATA = Source.DATA

WIDE_FAN = 8
"""More parallel branches than this, all alike, are drawn as one."""

_ANY_ORDER = frozenset({"Add", "Mul", "Sum", "Mean", "Max", "Min", "And", "Or", "Xor", "Equal"})


class Detail(IntEnum):
    LINES = 0
    TITLES = 1
    USUAL = 2
    FULL = 3


@dataclass(frozen=True)
class View:
    detail: Detail = Detail.USUAL
    opened: frozenset[Hashable] = frozenset()
    """The nodes whose folds are open."""
    shapes: bool = True
    window: NodeWindow | None = None


class Contents(NamedTuple):
    inputs: Sequence[str]
    nodes: Sequence[Node]
    """Producers first."""
    outputs: Sequence[str]


def outline_scope(
    scope: Scope,
    facts: Facts,
    view: View | None = None,
    letters: dict[str, str] | None = None,
    kept: Kept | None = None,
) -> list[Box]:
    """Producers first. Constants and shape arithmetic are folded into the nodes that use them."""
    view = view or View()
    nodes = scope.sorted_nodes(view.window and view.window.nodes(scope))
    declared, results = ends_of(scope)
    if view.window:
        results = [name for name in results if name not in scope.producers or scope.producers[name] in view.window]
        declared = []
    return outline(scope, facts, view, Contents(declared, nodes, results), {} if letters is None else letters, kept)


def ends_of(scope: Scope) -> tuple[list[str], list[str]]:
    """The inputs and the outputs that have a box."""
    inputs = [entry.name for entry in scope.entries("input") if not scope.entry("initializer", entry.name)]
    return inputs, [entry.name for entry in scope.entries("output")]


def outline(
    scope: Scope, facts: Facts, view: View, contents: Contents, letters: dict[str, str], kept: Kept | None = None
) -> list[Box]:
    """`letters` names the axes of some tensors, and gains those of the others."""
    declared, nodes, results = contents
    shown = unfolded(view, facts) | {scope.producers[name] for name in results if name in scope.producers}
    kept = kept or Kept(facts)
    nodes = kept.with_a_box(nodes, shown)
    letters |= kept.letters(nodes, letters)
    boxes = boxes_for(nodes, facts, letters, view.detail == Detail.FULL, kept)
    sources = [
        Box((name,), _terminal(name), (), (name,), _label([name], scope, facts, letters))
        for name in dict.fromkeys([*declared, *_loose_inputs(boxes), *(n for n in results if n not in scope.producers)])
    ]
    sinks = [Box((("output", name),), _terminal(name), (name,)) for name in results]
    boxes = fold_fans(fold_quantizer_pairs([*sources, *boxes, *sinks], view.opened), WIDE_FAN, view.opened)
    if not view.shapes:
        boxes = [box._replace(label=box.label if box in sources else "") for box in boxes]
    if view.detail < Detail.USUAL:
        frame = Frame.LINE if view.detail == Detail.LINES else Frame.BOX
        boxes = [box._replace(look=Look(box.look.title, box.look.family), frame=frame) for box in boxes]
    return boxes


def worth_drawing(nodes: Sequence[Node], facts: Facts) -> list[Node]:
    """Of some nodes on their own. If they only compute a constant, that is what is shown."""
    return [node for node in nodes if not is_folded(node, facts)] or [node for node in nodes if node.op != "Constant"]


def outline_part(nodes: Sequence[Node], facts: Facts) -> list[Box]:
    """Some nodes on their own, producers first."""
    shown = worth_drawing(nodes, facts)
    letters = layout_letters([*shown, *_convs_next_to(shown)], lambda node, name: facts[node.scope.find(name)])
    boxes = [box._replace(look=box.look._replace(name="")) for box in boxes_for(shown, facts, letters)]
    if any(map(is_channels_first, shown)) and not any(node.op == "Transpose" for node in shown):  # all NCHW
        boxes = [box._replace(label=re.sub(r" N[A-Z]+$", "", box.label)) for box in boxes]
        letters = {}
    labels = {name: _label([name], shown[0].scope, facts, letters) or "input" for name in _loose_inputs(boxes)}
    sources = [Box((name,), Look(text, "terminal"), (), (name,), frame=Frame.BARE) for name, text in labels.items()]
    return fold_fans(fold_quantizer_pairs(sources + boxes, ()), 2)


def unfolded(view: View, facts: Facts) -> set[Node]:
    return {node for key in view.opened if isinstance(key, Node) for node in folded_into(key, facts)}


def folded_into(node: Node, facts: Facts) -> set[Node]:
    """The nodes that compute a node's constants and sizes. A Constant stays folded: it is only a value."""
    found: set[Node] = set()
    waiting = [node]
    while waiting:
        for name in waiting.pop().inputs:
            producer = node.scope.producers.get(name)
            if producer and producer not in found and producer.op != "Constant" and is_folded(producer, facts):
                found.add(producer)
                waiting.append(producer)
    return found


def boxes_for(
    nodes: Sequence[Node], facts: Facts, letters: Mapping[str, str], full: bool = False, kept: Kept | None = None
) -> list[Box]:
    written = {name for node in nodes for name in node.outputs}
    looks: dict[Hashable, Look] = {}
    boxes = kept.boxes if kept else {}
    for node in nodes:
        around = *map(letters.get, (*node.inputs[:1], *node.outputs)), *map(written.__contains__, node.inputs)
        if (old := boxes.get(node)) and old[0] == around and not node.bodies:
            continue
        operands = Operands(node, [_as_drawn(facts, node, name, name in written) for name in node.inputs])
        wired = [name for name, fact in zip(node.inputs, operands.facts, strict=True) if name and fact.source == DATA]
        inputs, outputs, sockets = tuple(dict.fromkeys(wired)), tuple(filter(None, node.outputs)), ""
        if len(inputs) > 1 and node.op not in _ANY_ORDER and max(numbers := [*map(node.inputs.index, inputs)]) < 10:
            sockets = "".join(map(str, numbers))
        for name in captured_by(node) if node.bodies else ():
            if name not in inputs and _as_drawn(facts, node, name, name in written).source == DATA:
                inputs, sockets = (*inputs, name), ""
        if (look := looks.get(alike := node if full else likeness(operands))) is None:
            look = looks[alike] = look_of(operands, full, letters.get(node.input(0), ""))
        label = _label(outputs, node.scope, facts, letters)
        boxes[node] = around, Box((node,), look, inputs, outputs, label, sockets=sockets)
    return [boxes[node][1] for node in nodes]


def _label(names: Sequence[str], scope: Scope, facts: Facts, letters: Mapping[str, str]) -> str:
    return _joined(*[f"{wire_label(facts[scope.find(name)])} {letters.get(name, '')}" for name in names])


@lru_cache(maxsize=1024)
def _joined(*labels: str) -> str:
    return clipped(", ".join(filter(None, dict.fromkeys(map(str.strip, labels)))), 2 * WIDEST)


def _as_drawn(facts: Facts, node: Node, name: str, has_box: bool) -> Fact:
    """What has a box arrives by wire. A weight that a caller may override is still folded."""
    if not name:
        return NOTHING
    fact = facts[tensor := node.scope.find(name)]
    if has_box:
        return fact if fact.source == DATA else replace(fact, source=DATA)
    overridable = fact.source == DATA and tensor.scope.entry("initializer", name)
    return replace(fact, source=Source.CONSTANT) if overridable else fact


def _convs_next_to(nodes: Sequence[Node]) -> Iterator[Node]:
    for scope, name in {node.scope.find(name) for node in nodes for name in (*node.inputs[:2], *node.outputs)}:
        around = (scope.producers.get(name), *scope.readers.get(name, ()))
        yield from (node for node in around if node and is_channels_first(node))


def _loose_inputs(boxes: Collection[Box]) -> list[str]:
    written = {name for box in boxes for name in box.outputs}
    return list(dict.fromkeys(name for box in boxes for name in box.inputs if name not in written))


def _terminal(name: str) -> Look:
    return Look(tail(name, WIDEST), "terminal")


def bare(box: Box) -> Box:
    """The title, with the first line if that fits beside it. A conv's padding matters enough for a line of its own."""
    look, first = box.look, box.look.lines[:1]
    if look.family == "conv" or look.title.startswith("Pad"):
        look = Look(look.title, look.family, tuple(line for line in look.lines if "×" not in line))
    else:
        title = " ".join([look.title, *first]).replace(" perm ", " ").replace(" shape ", " ")
        look = Look(title if len(title) <= WIDEST - 2 and look.title != "Slice" else look.title, look.family)
    return box._replace(look=look, frame=Frame.BARE)

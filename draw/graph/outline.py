"""From nodes to the boxes and wires that are worth drawing."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from ...graph.facts import Facts
from ...graph.operands import Operands
from ...graph.parts import Node, Tensor
from ...graph.scope import Scope
from ...graph.sizes import Fact, Source
from ...graph.views.letters import layout_letters
from ..text import clipped, tail
from .labels import WIDEST, Look, look_of, wire_label

WIDE_FAN = 8
"""More parallel branches than this, all alike, are drawn as one."""


@dataclass(frozen=True, slots=True)
class Box:
    keys: tuple[Hashable, ...]
    """The nodes that it stands for, or the name of an input or output."""
    look: Look
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    label: str = ""
    """Written beside its outgoing wire."""
    framed: bool = True


def outline_scope(scope: Scope, facts: Facts, show_sizes: bool = False) -> list[Box]:
    """Constants are folded into their readers, and so is shape arithmetic unless `show_sizes`."""
    least = Source.SIZES if show_sizes else Source.DATA
    results = [entry.name for entry in scope.entries("output")]
    nodes = [
        node
        for node in scope.sorted_nodes()
        if any(facts[Tensor(scope, name)].source >= least or name in results for name in node.outputs)
    ]
    boxes = _boxes(nodes, facts, layout_letters(nodes, lambda node, name: facts[node.scope.find(name)]))
    declared = [entry.name for entry in scope.entries("input") if not scope.entry("initializer", entry.name)]
    sources = [
        Box((name,), _terminal(name), (), (name,), clipped(wire_label(facts[scope.find(name)]), 2 * WIDEST))
        for name in dict.fromkeys([*declared, *_loose_inputs(boxes), *(n for n in results if n not in scope.producers)])
    ]
    sinks = [Box((("output", name),), _terminal(name), (name,)) for name in results]
    return _fold_fans([*sources, *boxes, *sinks], WIDE_FAN)


def outline_part(nodes: Sequence[Node], facts: Facts, framed: bool) -> list[Box]:
    """Some nodes on their own, producers first. If they only compute a constant, that is what is shown."""
    live = [n for n in nodes if n.op != "Constant" and facts[Tensor(n.scope, n.outputs[0])].source == Source.DATA]
    shown = live or [node for node in nodes if node.op != "Constant"]
    boxes = [replace(box, look=replace(box.look, name="")) for box in _boxes(shown, facts, {})]
    sources = [
        Box(
            (name,),
            Look(clipped(wire_label(facts[shown[0].scope.find(name)]), WIDEST) or "input", "terminal"),
            (),
            (name,),
            framed=False,
        )
        for name in _loose_inputs(boxes)
    ]
    return _fold_fans(sources + [box if framed else _one_line(box) for box in boxes], 2)


def _boxes(nodes: Sequence[Node], facts: Facts, letters: dict[str, str]) -> list[Box]:
    written = {name for node in nodes for name in node.outputs}
    boxes: list[Box] = []
    for node in nodes:
        operands = facts.operands(node)
        known = [
            _as_drawn(node, name, fact, name in written) for name, fact in zip(node.inputs, operands.facts, strict=True)
        ]
        wired = [name for name, fact in zip(node.inputs, known, strict=True) if name and fact.source == Source.DATA]
        wired += [
            name for name in _captured(node) if name in written or facts[node.scope.find(name)].source == Source.DATA
        ]
        outputs = tuple(filter(None, node.outputs))
        labels = dict.fromkeys(
            f"{wire_label(facts[Tensor(node.scope, n)])} {letters.get(n, '')}".strip() for n in outputs
        )
        label = clipped(", ".join(filter(None, labels)), 2 * WIDEST)
        boxes.append(Box((node,), _look(node, tuple(known)), tuple(dict.fromkeys(wired)), outputs, label))
    return boxes


@lru_cache(maxsize=1 << 17)
def _look(node: Node, facts: tuple[Fact, ...]) -> Look:
    """A fact that an edit did not reach is still the same object, so most boxes are not worded again."""
    return look_of(Operands(node, facts))


def _as_drawn(node: Node, name: str, fact: Fact, has_box: bool) -> Fact:
    """What has a box arrives by wire. A weight that a caller may override is still folded."""
    if not name:
        return _ABSENT
    if has_box:
        return fact if fact.source == Source.DATA else replace(fact, source=Source.DATA)
    scope, _ = node.scope.find(name)
    overridable = fact.source == Source.DATA and scope.entry("initializer", name)
    return replace(fact, source=Source.CONSTANT) if overridable else fact


_ABSENT = Fact()


def _captured(node: Node) -> Iterator[str]:
    """The tensors around an If, Loop or Scan that its bodies read."""
    for body in node.bodies:
        yield from sorted(name for name in body.readers if not body.defines(name))


def _loose_inputs(boxes: Collection[Box]) -> list[str]:
    written = {name for box in boxes for name in box.outputs}
    return list(dict.fromkeys(name for box in boxes for name in box.inputs if name not in written))


def _terminal(name: str) -> Look:
    return Look(tail(name, WIDEST), "terminal")


def _one_line(box: Box) -> Box:
    title = clipped(" ".join([box.look.title, *box.look.lines[:1]]).replace(" perm ", " "), WIDEST)
    return replace(box, look=Look(title, box.look.family), framed=False)


def _fold_fans(boxes: list[Box], most: int) -> list[Box]:
    """Draw branches that leave one box, look alike and meet in another as one branch with a count."""
    joins = [box for box in boxes if len(box.inputs) > most]
    if not joins:
        return boxes
    source = {name: box for box in boxes for name in box.outputs}
    uses: dict[str, int] = {}
    for name in (name for box in boxes for name in box.inputs):
        uses[name] = uses.get(name, 0) + 1
    changed: dict[int, Box | None] = {}
    for join in joins:
        fans: dict[Hashable, list[list[Box]]] = {}
        for name in join.inputs:
            branch: list[Box] = []
            while len((box := source[name]).inputs) == len(box.outputs) == uses[name] == 1:
                branch.append(box)
                name = box.inputs[0]
            if branch:
                fans.setdefault((id(box), *((replace(b.look, name=""), b.label) for b in branch)), []).append(branch)
        gone: set[str] = set()
        for branches in (branches for branches in fans.values() if len(branches) > most):
            for first, *others in zip(*branches, strict=True):
                keys = tuple(key for box in (first, *others) for key in box.keys)
                title = f"{len(branches)} × {first.look.title}"
                changed[id(first)] = replace(first, keys=keys, look=replace(first.look, title=title))
                changed.update(dict.fromkeys(map(id, others)))
                gone.update(box.outputs[0] for box in others)
        changed[id(join)] = replace(join, inputs=tuple(name for name in join.inputs if name not in gone))
    return [kept for box in boxes if (kept := changed.get(id(box), box))]

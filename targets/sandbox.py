"""A few nodes cut out as a model of its own, on which passes can be tried without touching the user's."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from ..graph.analysis.cost import Cost
from ..graph.analysis.facts import Facts
from ..graph.analysis.sizes import Fact, Source
from ..graph.analysis.tracked_graph import TrackedGraph
from ..graph.build.cut import Region
from ..graph.ir.model import Model
from ..graph.ir.ops import CONVS
from ..graph.ir.parts import Node, Part, Tensor
from ..graph.views.conv import Conv
from ..graph.views.pad import Padding, zeros_around
from ..graph.views.qdq_conv import QdqConv
from ..graph.views.trial_sizes import example, shaped_for
from ..graph.views.weights import Weights
from ..passes.kit.rule import Match, Rule
from ..passes.kit.site import Site


@dataclass(frozen=True)
class Sandbox:
    """What is known about a model, in the three ways that a repair needs."""

    facts: Facts
    """For the rules."""
    shown: Facts
    """For the limits: with the sizes that the user gave."""
    counted: Facts | None = None
    """For MACs: with a number for every size. The user's model has none."""

    def examine(self, rule: Rule, node: Node) -> Match | None:
        return rule.examine(Site(self.facts, self.shown, node)) if node.op in rule.roots else None

    def macs(self, *nodes: Node) -> int:
        return Cost.of(nodes, self.counted or self.shown).macs or 0

    def signature(self, site: Site) -> Hashable:
        """Convs with equal signatures are repaired alike. The site records all that this reads."""
        node = site.root
        inputs = [(_form(site.fact(name)), site.is_constant(name)) for name in node.inputs]
        sizes = (_form(site.shown.fact(node.inputs[0])), self._counted(node.scope.find(node.inputs[0])).shape)
        attributes = sorted(attribute.SerializeToString() for attribute in node.proto.attribute)
        movable = node.op in CONVS and Weights.of(site.conv()) is not None
        settings = [site.fact(name).cells for name in node.inputs if node.op not in CONVS]  # a Pad's amounts, say
        return (
            *settings,
            node.op,
            site.opset,
            *attributes,
            *inputs,
            sizes,
            movable,
            tuple(each.op for each in _unit(site, node)),
        )

    def isolated(self, node: Node) -> tuple[Sandbox, Node]:
        """A copy of one node, and that node in it."""
        copy = self.copy_of([node])
        return copy, copy.facts.model.main.producers[node.outputs[0]]

    def copy_of(self, nodes: Sequence[Node]) -> Sandbox:
        """With their constants, and with what belongs to each conv."""
        scope, source = nodes[0].scope, self.facts.model
        reader = TrackedGraph(self.facts, scope)
        units = [_unit(reader, node) for node in nodes]
        members = {node for unit in units for node in unit}

        def define(name: str) -> Part | None:
            part = self.facts.definition(tensor := scope.find(name))
            return part if part in members or self.facts[tensor].source == Source.CONSTANT else None

        read = {name for node in members for name in node.inputs}
        region = Region.computing(
            [name for unit in units for name in unit[-1].outputs if name not in {*read, ""}], define
        )
        inputs = {name: scope.find(name) for name in region.inputs}
        model = Model(
            region.as_model(source, scope, {name: self.facts[t] for name, t in inputs.items()}), source.folder
        )
        shown = {Tensor(model.main, name): self.shown[t] for name, t in inputs.items() if self.shown[t].static}
        counted = {Tensor(model.main, name): self._counted(tensor) for name, tensor in inputs.items()}
        for node, unit in zip(nodes, units, strict=True):
            if node.op in CONVS and (data := Tensor(model.main, unit[0].inputs[0])) in counted:
                counted[data] = example(shaped_for(Conv(reader, node), counted[data]))
        return Sandbox(Facts(model), Facts(model, shown), Facts(model, counted))

    def apply(self, match: Match) -> list[Node]:
        """Only on an isolated copy. Return the new nodes."""
        edit = match.edit()
        touched = self.facts.model.apply(edit)
        for facts in filter(None, (self.facts, self.shown, self.counted)):
            facts.refresh(touched)
        return edit.new_nodes

    def _counted(self, tensor: Tensor) -> Fact:
        return example((self.counted or self.shown)[tensor])


def _unit(reader: TrackedGraph, node: Node) -> list[Node]:
    """A conv comes with its Q and DQ, or with the zeros that a runtime would fold into it."""
    if node.op not in CONVS:
        return [node]
    conv = Conv(reader, node)
    return [*(Padding.way_to(conv) if any(map(any, zeros_around(conv))) else ()), *QdqConv.around(conv).nodes]


def _form(fact: Fact) -> tuple[int, tuple[int | None, ...] | None]:
    return fact.dtype, None if fact.shape is None else tuple(s if isinstance(s, int) else None for s in fact.shape)

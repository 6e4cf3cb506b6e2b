"""The trials that check one edit. They are made before it is applied, on the thread that owns the model."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

import onnx

from ...graph.analysis.facts import CallFacts, Facts
from ...graph.analysis.kernels import has_kernel
from ...graph.analysis.sizes import Assignment, Fact, Source, with_origins
from ...graph.analysis.what_if import FactsAfterEdit, Probe
from ...graph.build.cut import Cut, Region
from ...graph.errors import Undecided
from ...graph.io.external import to_array
from ...graph.ir import ops
from ...graph.ir.convs import conv_roles
from ...graph.ir.edit import Edit
from ...graph.ir.parts import Node, Part, Tensor
from ...graph.limits import LARGEST_FILE
from ...graph.views.trial_sizes import (
    as_shown,
    assignments,
    conv_needs,
    convs_among,
    network_assignments,
    ones,
    past_slices,
    shaped_for,
)
from ...passes.kit.rule import Match
from ...passes.kit.site import Site
from .tolerance import tolerance
from .trial import Feed, Noise, Trial, Upstream
from .weights import random_weights
from .whole import LONG_INPUT, network_feeds

LARGEST_INPUT = 1 << 26
"""Cells."""

SMALL_UPSTREAM = 4 << 20
"""Bytes of weights. More are run for each step only where there is no other way to feed it."""
FEW_UPSTREAM_NODES = 300


def trials_for(match: Match, edit: Edit) -> list[Trial]:
    """Raises `Undecided` where there can be none. An edit that only removes needs none."""
    if not edit.added:
        return []
    site = match.site
    cut = Cut.around(site.facts, edit, [*site.nodes, site.root], {})
    if not cut.before.outputs:
        raise Undecided("nothing reads what it computes")
    calls = distinct_calls(cut)
    trials = [Setting(cut, facts, site.shown.facts).trial() for facts in calls]
    if not (weights := random_weights(cut, site.nodes)):
        return trials
    again = match.rule.examine(Site(site.facts, site.shown.facts, site.root, weights))
    if again is None or not again.is_sound:
        return trials  # the values were the point, as those of a fill are
    cut = Cut.around(site.facts, again.edit(), [*again.site.nodes, site.root], weights)
    copies = [Setting(cut, facts, site.shown.facts).trial() for facts in calls]
    return [replace(trial, remark=", with random weights too") for trial in copies] + [
        replace(trial, must_vary=False) for trial in trials
    ]


@dataclass(frozen=True)
class Setting:
    """A cut, and what is known of its inputs: in a function, during one call."""

    cut: Cut
    facts: Facts
    shown: Facts

    def trial(self) -> Trial:
        """It is fed also from what the model computes where the facts say too little about its inputs."""
        try:
            feeds = self._feeds()
        except Undecided:
            if upstream := self._upstream(at_any_cost=True):
                return replace(self._trial([]), upstream=upstream)
            raise
        edges = self._feeds_at(self._edge_sizes(), LONG_INPUT)
        return replace(self._trial(feeds), edge_feeds=edges, upstream=self._upstream(at_any_cost=False))

    def _trial(self, feeds: list[Feed]) -> Trial:
        cut, facts = self.cut, self.facts
        if max(cut.before.weight_bytes, cut.after.weight_bytes) > LARGEST_FILE // 2:
            raise Undecided("its weights are over 1 GB")
        dtypes = {name: fact.dtype for name, fact in (self.inputs if feeds else self._known).items()}
        before = cut.before.runnable(facts, cut.scope, dtypes)
        after = cut.after.runnable(facts, cut.scope, dtypes, cut.edit.added)
        # Constants and sizes are meant not to follow the input's cells.
        varies = any(_follows_data(facts, cut.scope.find(name)) for name in cut.before.outputs)
        allowed = tolerance(facts, cut.before.nodes)
        return Trial(before, after, cut.before.outputs, feeds, allowed, must_vary=varies, folded=self._folded())

    def _folded(self) -> tuple[str, ...]:
        cut = self.cut
        if cut.inputs or any(node.op not in ("Constant", "Identity") for node in cut.after.nodes):
            return ()
        computed = (node for node in cut.before.nodes if node.op not in ops.SIZE_READERS | {"Constant", "If"})
        return tuple(sorted({node.op for node in computed if not has_kernel(self.facts.operands(node))}))

    def _feeds(self) -> list[Feed]:
        if not (feeds := self._feeds_at(self.sizes(), LARGEST_INPUT)):
            raise Undecided(f"its inputs have more than {LARGEST_INPUT:,} cells")
        return feeds

    def _feeds_at(self, candidates: Iterable[Assignment], most_cells: int) -> list[Feed]:
        shapes = ({name: fact.at(sizes).static or () for name, fact in self.inputs.items()} for sizes in candidates)
        least = {name: 0 if 0 in (fact.shape or ()) else 1 for name, fact in self.inputs.items()}
        possible = (each for each in shapes if all(min(each[name], default=1) >= least[name] for name in each))
        distinct = {tuple(each.values()): each for each in possible}
        return [self._feed(each) for each in distinct.values() if sum(map(math.prod, each.values())) <= most_cells]

    def _edge_sizes(self) -> Iterator[Assignment]:
        """Those at which an op of the region behaves in another way."""
        cut = self.cut
        present = {node.op for node in (*cut.before.nodes, *cut.edit.new_nodes)}
        if present.isdisjoint(("Slice", "Expand", "Squeeze")) or not (usual := next(self.sizes())):
            return
        longer = past_slices(usual, self.facts, cut.before.nodes)
        if (longer := past_slices(longer, FactsAfterEdit(self.facts, cut.edit), cut.edit.new_nodes)) != usual:
            yield longer
        if present & {"Expand", "Squeeze"}:
            yield from (ones(usual, fact) for fact in self.inputs.values() if fact.origins)

    def _upstream(self, at_any_cost: bool) -> Upstream | None:
        """Only behind an op whose result has no guaranteed shape, such as a Loop or one that onnx does not define."""
        model, scope = self.facts.model, self.cut.scope
        if scope is not model.main or not any(map(_is_vague, self._known.values())):
            return None
        room = count(math.inf if at_any_cost else FEW_UPSTREAM_NODES, -1)

        def define(name: str) -> Part | None:
            return scope.entry("initializer", name) or (scope.producers.get(name) if next(room) > 0 else None)

        region = Region.computing(self.cut.inputs, define)
        is_opaque = any(node.bodies or self.facts[scope.find(node.outputs[0])].shape is None for node in region.nodes)
        affordable = region.weight_bytes <= (LARGEST_FILE // 2 if at_any_cost else SMALL_UPSTREAM)
        if not (is_opaque and affordable and all(scope.entry("input", name) for name in region.inputs)):
            return None
        try:
            feeds = network_feeds(self.shown, region.inputs, region.nodes)
        except Undecided:
            return None
        dtypes = {name: self.facts[scope.find(name)].dtype for name in region.inputs}
        return Upstream(region.runnable(self.facts, scope, dtypes), feeds, region.outputs)

    @cached_property
    def _known(self) -> dict[str, Fact]:
        return {name: self.facts[self.cut.scope.find(name)] for name in self.cut.inputs}

    @cached_property
    def inputs(self) -> dict[str, Fact]:
        """Behind an unknown op, the region's conv is the only clue to type and shape."""
        found = dict(self._known)
        if all(fact.dtype and fact.shape is not None for fact in found.values()):
            return found
        conv = next(convs_among(self.facts, self.cut.before.nodes), None)
        for name, fact in found.items():
            if not fact.dtype:
                typed = conv and conv.reader.fact(conv.operand("data_zero") or conv.operand("weight")).dtype
                fact = replace(fact, dtype=typed or onnx.TensorProto.FLOAT)
            if fact.shape is None:
                if conv is None:
                    raise Undecided(f"the rank of {name} is not known")
                fact = with_origins(shaped_for(conv, fact), self.cut.scope.find(name))
            found[name] = fact
        return found

    def sizes(self) -> Iterator[Assignment]:
        inputs, cut = self.inputs, self.cut
        if not (origins := {frozenset(fact.origins) for fact in inputs.values() if fact.origins}):
            yield {}
            return
        least, pinned = conv_needs(self.facts, cut.before.nodes)
        least_after, pinned_after = conv_needs(FactsAfterEdit(self.facts, cut.edit), cut.edit.new_nodes)
        least, pinned = max(least, least_after), pinned | pinned_after
        first = next(local := assignments(inputs.values(), least, pinned))
        if given := self._known_to(self.shown):
            yield {**first, **given}
        yield first
        yield from local
        if len(origins) > 1 and not cut.scope.top.is_function:
            # Several tensors' sizes may be related in ways that only the way from the model's inputs shows.
            model = self.facts.model
            sources = [self.facts[Tensor(model.main, entry.name)] for entry in model.inputs()]
            for sizes in network_assignments(sources):
                yield {**first, **self._known_to(Probe(self.facts, sizes))}

    def _known_to(self, facts: Facts) -> Assignment:
        return as_shown(self.inputs, {name: facts[self.cut.scope.find(name)] for name in self.inputs})

    def _feed(self, shapes: Mapping[str, tuple[int, ...]]) -> Feed:
        scales = {name for node in self.cut.before.nodes for name in _scales(node)}
        feed: Feed = {}
        for name, fact in self.inputs.items():
            tensor = self.cut.scope.find(name)
            default = tensor.scope.entry("initializer", name)
            # Settings and scales have to make sense; only data is drawn at random.
            if fact.dtype == onnx.TensorProto.INT64 or name in scales:
                if default:
                    feed[name] = to_array(default.proto, self.facts.model.folder)
                elif fact.value is not None and fact.source == Source.CONSTANT:
                    feed[name] = fact.value
            feed.setdefault(name, Noise(fact.dtype, shapes[name], positive=name in scales))
        return feed


def _follows_data(facts: Facts, tensor: Tensor) -> bool:
    """A CastLike takes only the type of its second operand."""
    if isinstance(node := facts.definition(tensor), Node) and node.op == "CastLike":
        tensor = node.scope.find(node.inputs[0])
    return facts[tensor].source == Source.DATA


def _is_vague(fact: Fact) -> bool:
    """Whether the rank or the channels are open. Other sizes can be chosen freely."""
    return fact.shape is None or not all(isinstance(size, int) for size in fact.shape[1:2])


def _scales(node: Node) -> list[str]:
    if node.op in ops.CONVS:
        return [name for role, name in zip(conv_roles(node), node.inputs, strict=False) if role.endswith("scale")]
    if node.op == "BatchNormalization":
        return [node.input(4)]
    return [node.input(1)] if node.op in ops.QDQ else []


def distinct_calls(cut: Cut) -> list[Facts]:
    facts, function = cut.facts, cut.scope.top
    calls = {
        (
            tuple((fact.dtype, fact.shape) for fact in facts.operands(call).facts),
            tuple(attribute.SerializeToString() for attribute in call.proto.attribute),
        ): call
        for call in (facts.model.callers(function) if function.is_function else ())
    }
    return [CallFacts(facts, call) for call in calls.values()] or [facts]

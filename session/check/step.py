"""The trials that check one edit. They are made before it is applied, on the thread that owns the model."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import onnx

from ...graph.analysis.budget import check_affordable
from ...graph.analysis.facts import CallFacts, Facts, FactsAfterEdit, Probe
from ...graph.analysis.sizes import Array, Assignment, Fact, Source, with_origins
from ...graph.build.cut import Cut
from ...graph.errors import Undecided
from ...graph.io.external import to_array
from ...graph.ir import ops
from ...graph.ir.edit import Edit
from ...graph.ir.parts import Node, Tensor
from ...graph.limits import LARGEST_FILE
from ...graph.views.conv import conv_roles
from ...graph.views.trial_sizes import as_shown, assignments, conv_needs, convs_among, network_assignments, shaped_for
from ...passes.kit.rule import Match
from ...passes.kit.site import Site
from .trial import Feed, Noise, Tolerance, Trial

LARGEST_INPUT = 1 << 26
"""Cells."""

RELATIVE_ERROR: dict[int, float] = {
    onnx.TensorProto.DOUBLE: 1e-10,
    onnx.TensorProto.FLOAT: 1e-4,
    onnx.TensorProto.FLOAT16: 1e-2,
    onnx.TensorProto.BFLOAT16: 5e-2,
}
ROUNDING = ops.QUANTIZE | {"QLinearConv", "DynamicQuantizeLinear"}
_KEEPS_CELLS = ops.QDQ | ops.REGROUPING | {"Cast", "Identity"}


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
    if not (weights := _random_weights(cut, site.nodes)):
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
        cut, facts = self.cut, self.facts
        if max(cut.before.weight_bytes, cut.after.weight_bytes) > LARGEST_FILE // 2:
            raise Undecided("its weights are over 1 GB")
        dtypes = {name: fact.dtype for name, fact in self.inputs.items()}
        before = cut.before.runnable(facts, cut.scope, dtypes)
        after = cut.after.runnable(facts, cut.scope, dtypes, cut.edit.added)
        shapes = ({name: fact.at(sizes).static or () for name, fact in self.inputs.items()} for sizes in self.sizes())
        distinct = {tuple(each.values()): each for each in shapes if all(min(s, default=1) > 0 for s in each.values())}
        feeds = [self._feed(each) for each in distinct.values() if sum(map(math.prod, each.values())) <= LARGEST_INPUT]
        if not feeds:
            raise Undecided(f"its inputs have more than {LARGEST_INPUT:,} cells")
        # Constants and sizes are meant not to follow the input's cells.
        varies = any(facts[cut.scope.find(name)].source == Source.DATA for name in cut.before.outputs)
        return Trial(before, after, cut.before.outputs, feeds, tolerance(facts, cut.before.nodes), must_vary=varies)

    @cached_property
    def inputs(self) -> dict[str, Fact]:
        """Behind an unknown op, the region's conv is the only clue to type and shape."""
        found = {name: self.facts[self.cut.scope.find(name)] for name in self.cut.inputs}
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
        local = list(assignments(inputs.values(), least, pinned))
        if given := self._known_to(self.shown):
            yield {**local[0], **given}
        yield from local
        if len(origins) > 1 and not cut.scope.top.is_function:
            # Several tensors' sizes may be related in ways that only the way from the model's inputs shows.
            model = self.facts.model
            sources = [self.facts[Tensor(model.main, entry.name)] for entry in model.inputs()]
            for sizes in network_assignments(sources):
                yield {**local[0], **self._known_to(Probe(self.facts, sizes))}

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


def tolerance(facts: Facts, nodes: Iterable[Node]) -> Tolerance:
    """By the coarsest float type that the data passes through, and the coarsest step that it is rounded to."""
    relative, rounds, step = RELATIVE_ERROR[onnx.TensorProto.DOUBLE], False, 0.0
    for node in nodes:
        operands = facts.operands(node).facts
        results = [facts[Tensor(node.scope, name)] for name in node.outputs if name]
        relative = max(relative, *(RELATIVE_ERROR.get(fact.dtype or 1, 0) for fact in (*operands[:1], *results)), 0)
        if any(fact.source == Source.DATA for fact in results):
            rounds |= node.op in ROUNDING
            if node.op in ops.DEQUANTIZE and (scale := operands[1].value) is not None:
                step = max(step, float(np.abs(scale).max()))
    return Tolerance(relative, step if rounds else None)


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


def _random_weights(cut: Cut, involved: Sequence[Node]) -> dict[Tensor, Array]:
    """Stand-ins for weights with repeated rows. With those, mixing up two channels changes nothing."""
    uniform: dict[Tensor, Array] = {}
    for tensor in _weights(cut):
        if (writer := cut.facts.definition(tensor)) in involved and isinstance(writer, Node) and writer.inputs:
            continue  # the rule is about how that is computed, so no other value can stand in for it
        check_affordable(cut.facts, tensor)
        if _is_uniform((values := cut.facts.constant(tensor)).squeeze()):
            uniform[tensor] = values
    if not uniform:
        return {}
    random = np.random.default_rng(0)

    def like(values: Array) -> Array:
        low, high = (1, 8) if values.dtype.kind == "u" else (-7, 8)
        whole = "int" in values.dtype.name
        drawn = random.integers(low, high, values.shape) if whole else random.normal(size=values.shape)
        return np.asarray(drawn).astype(values.dtype)

    return {tensor: like(values) for tensor, values in uniform.items()}


def _weights(cut: Cut) -> Iterator[Tensor]:
    """The constants that the region computes with, as they are stored. Its settings are not among them."""
    producers = {name: node for node in cut.before.nodes for name in node.outputs}
    names = list(cut.before.outputs)
    for node in cut.before.nodes:
        if node.op in ops.CONVS:
            names += [n for role, n in zip(conv_roles(node), node.inputs, strict=False) if role in ("weight", "bias")]
        elif node.op in ("Add", "Sub", "Mul", "PRelu") and _is_data(cut.facts, node):
            names += node.inputs
        elif node.op == "BatchNormalization":
            names += node.inputs[1:4]  # not the variance, which has to stay positive
    for name in filter(None, names):
        while (node := producers.get(name)) and node.op in _KEEPS_CELLS:
            name = node.inputs[0]
        fact = cut.facts[tensor := cut.scope.find(name)]
        if fact.source == Source.CONSTANT and fact.dtype != onnx.TensorProto.INT64 and (fact.count or 0) > 1:
            yield tensor


def _is_data(facts: Facts, node: Node) -> bool:
    return facts[Tensor(node.scope, node.outputs[0])].source == Source.DATA


def _is_uniform(values: Array) -> bool:
    def repeats(axis: int) -> bool:
        rows = values.swapaxes(0, axis)
        enough = len(rows) * 3 // 4
        # Rows that begin differently are different, which settles it for trained weights without copying them.
        beginnings = rows[(slice(None), *[0] * (rows.ndim - 1))]
        return len(set(beginnings.tolist())) <= enough and len({row.tobytes() for row in rows}) <= enough

    return any(map(repeats, range(values.ndim)))

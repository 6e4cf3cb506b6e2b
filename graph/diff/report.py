"""The differences, as a list."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import onnx

from ..analysis.sizes import Array, declared, shape_text
from ..ir.model import Model
from ..ir.parts import Entry, Node, Scope
from .pairing import paired
from .wiring import Origin, Weight, Wiring, node_of, setting_text, settings


@dataclass(frozen=True)
class Difference:
    change: str
    """One of added, removed and changed."""
    kind: str
    """One of node, weight, input, output and opset."""
    name: str
    detail: str


@dataclass
class Diff:
    old: Wiring
    new: Wiring
    pairs: dict[Node, Node] = field(default_factory=dict[Node, Node])
    changed: set[Node] = field(default_factory=set[Node])
    """Of the new model."""
    differences: list[Difference] = field(default_factory=list[Difference])

    @staticmethod
    def between(old: Model, new: Model) -> Diff:
        diff = Diff(Wiring(old), Wiring(new))
        diff.pairs = paired(diff.old, diff.new)
        diff.differences = [*diff._interface(), *diff._functions(), *diff._nodes(), *diff._unused_weights()]
        return diff

    @property
    def removed(self) -> list[Node]:
        return [node for node in self.old.operands if node not in self.pairs]

    @property
    def added(self) -> list[Node]:
        return [node for node in self.new.operands if node not in self._kept]

    def _nodes(self) -> Iterator[Difference]:
        yield from _unpaired("removed", self.removed, self.old, other=self.new)
        yield from _unpaired("added", self.added, self.new, other=self.old)
        for old in self.old.operands:
            if (new := self.pairs.get(old)) and (found := list(self._changes(old, new))):
                self.changed.add(new)
                yield from found

    @cached_property
    def _kept(self) -> set[Node]:
        """The new model's nodes that the old one has too."""
        return set(self.pairs.values())

    def _changes(self, old: Node, new: Node) -> Iterator[Difference]:
        for name, change in _changed_values(settings(old), settings(new), "unset"):
            yield Difference("changed", "node", new.label, f"{name} {change}")
        before, after = self.old.operands[old], self.new.operands[new]
        if (len(before), len(old.outputs)) != (len(after), len(new.outputs)):
            counts = f"{len(before)} inputs and {len(old.outputs)} outputs → {len(after)} and {len(new.outputs)}"
            yield Difference("changed", "node", new.label, counts)
        for position, (a, b) in enumerate(zip(before, after, strict=False)):
            if isinstance(a, Weight) and isinstance(b, Weight) and a != b:
                yield Difference("changed", "weight", b.name, _weight_change(self.old.values(a), self.new.values(b)))
            elif self._rewired(a, b):
                source = new.input(position) or "another tensor"
                yield Difference("changed", "node", new.label, f"input {position} is {source}")

    def _rewired(self, a: Origin, b: Origin) -> bool:
        """Not where a node that came or went explains it."""
        old, new = node_of(a), node_of(b)
        if (old and old not in self.pairs) or (new and new not in self._kept):
            return False
        return ((self.pairs[old], a[1]) if old and isinstance(a, tuple) else a) != b

    def _interface(self) -> Iterator[Difference]:
        old, new = self.old.model, self.new.model
        for domain, change in _changed_values(_opsets(old), _opsets(new), "none"):
            yield Difference("changed", "opset", domain, change)
        yield from _declarations("input", old.inputs(), new.inputs())
        yield from _declarations("output", old.main.entries("output"), new.main.entries("output"))
        if (was := _overridable(old)) != (now := _overridable(new)):
            yield Difference("changed", "input", "overridable initializers", f"{was} → {now}")
        yield from self._results(old.main, new.main)

    def _functions(self) -> Iterator[Difference]:
        """Their nodes are compared with all others. This is what a call gives back, and what it may leave out."""
        earlier = {entry.name: entry for entry in self.old.model.main.entries("functions")}
        for new in self.new.model.main.entries("functions"):
            if (old := earlier.get(new.name)) and old.body and new.body:
                yield from self._results(old.body, new.body)
                for name, change in _changed_values(_defaults(old.proto), _defaults(new.proto), "unset"):
                    yield Difference("changed", "node", new.proto.name, f"the default of {name} {change}")

    def _results(self, old: Scope, new: Scope) -> Iterator[Difference]:
        detail = f"it is another tensor of {new.title}" if new.is_function else "it is another tensor"
        for entry, a, b in zip(new.entries("output"), self.old.results[old], self.new.results[new], strict=False):
            if self._rewired(a, b):
                yield Difference("changed", "output", entry.name, detail)

    def _unused_weights(self) -> Iterator[Difference]:
        was, now = _unused(self.old), _unused(self.new)
        yield from (Difference("removed", "weight", weight.name, "unused") for weight in was - now)
        yield from (Difference("added", "weight", weight.name, "unused") for weight in now - was)


def _unpaired(change: str, nodes: list[Node], side: Wiring, other: Wiring) -> Iterator[Difference]:
    """The nodes, and those of their weights that the other model has nowhere."""
    yield from (Difference(change, "node", node.label, _op_and_place(node)) for node in nodes)
    elsewhere = set(other.weights.values())
    own = {weight.name: weight for node in nodes for weight in side.weights_of(node) if weight not in elsewhere}
    yield from (Difference(change, "weight", name, shape_text(weight.proto.dims)) for name, weight in own.items())


def _declarations(kind: str, before: Sequence[Entry], after: Sequence[Entry]) -> Iterator[Difference]:
    for old, new in zip(before, after, strict=False):
        if (was := _form(old.proto.type)) != (now := _form(new.proto.type)):
            yield Difference("changed", kind, new.name, f"{was} → {now}")
    yield from (Difference("removed", kind, entry.name, _form(entry.proto.type)) for entry in before[len(after) :])
    yield from (Difference("added", kind, entry.name, _form(entry.proto.type)) for entry in after[len(before) :])


def _changed_values(was: Mapping[str, object], now: Mapping[str, object], absent: str) -> Iterator[tuple[str, str]]:
    for name in sorted(was.keys() | now.keys()):
        if was.get(name) != now.get(name):
            yield name, f"{was.get(name, absent)} → {now.get(name, absent)}"


def _opsets(model: Model) -> dict[str, int]:
    return {entry.name or "ai.onnx": entry.proto.version for entry in model.main.entries("opset_import")}


def _defaults(function: onnx.FunctionProto) -> dict[str, str]:
    return {attribute.name: setting_text(attribute) for attribute in function.attribute_proto}


def _overridable(model: Model) -> int:
    return len(model.main.entries("input")) - len(model.inputs()) if model.proto.ir_version > 3 else 0


def _unused(side: Wiring) -> Counter[Weight]:
    stored = side.weights.items()
    return Counter(weight for (scope, name), weight in stored if not (name in scope.readers or scope.is_output(name)))


def _op_and_place(node: Node) -> str:
    return f"{node.proto.op_type} in {node.scope.title}" if node.scope.inside else node.proto.op_type


def _form(info: onnx.TypeProto) -> str:
    """Without the names of run-time sizes, which are names like any other."""
    if not info.HasField("tensor_type"):
        return info.WhichOneof("value") or "untyped"
    fact = declared(info)
    dims = "×".join(str(dim) if isinstance(dim, int) else "?" for dim in fact.shape or ())
    return f"{onnx.TensorProto.DataType.Name(fact.dtype).lower()} {dims}".strip()


def _weight_change(old: Array, new: Array) -> str:
    if (old.shape, old.dtype) != (new.shape, new.dtype):
        return f"{old.dtype} {shape_text(old.shape)} → {new.dtype} {shape_text(new.shape)}"
    differs = (old != new) & ((old == old) | (new == new))  # NaN is unequal even to itself
    if not differs.any():  # zeros of the other sign, or a sparse weight whose values moved
        return "the same values, stored differently"
    if old.size <= 8 and old.dtype.kind in "iu":
        return f"{old.tolist()} → {new.tolist()}"
    count = f"{np.count_nonzero(differs)} of {old.size} values"
    if old.dtype == object:
        return count
    gaps = np.abs(old[differs].astype(float) - new[differs].astype(float))
    return f"{count}, some NaN on one side" if np.isnan(gaps).any() else f"{count}, by up to {gaps.max():.3g}"

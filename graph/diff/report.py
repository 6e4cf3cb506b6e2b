"""The differences, as a list."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import onnx

from ..model import Model
from ..parts import Node
from ..sizes import Array, declared, shape_text
from .pairing import paired
from .wiring import Origin, Weight, Wiring, node_of, settings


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
        diff.differences = [*diff._interface(), *diff._nodes(), *diff._unused_weights()]
        return diff

    @property
    def removed(self) -> list[Node]:
        return [node for node in self.old.operands if node not in self.pairs]

    @property
    def added(self) -> list[Node]:
        kept = set(self.pairs.values())
        return [node for node in self.new.operands if node not in kept]

    def _nodes(self) -> Iterator[Difference]:
        for change, side, nodes in (("removed", self.old, self.removed), ("added", self.new, self.added)):
            yield from (Difference(change, "node", node.label, _op_and_place(node)) for node in nodes)
            elsewhere = set((self.new if side is self.old else self.old).weights.values())
            own = {
                w.name: w for node in nodes for w in side.operands[node] if isinstance(w, Weight) and w not in elsewhere
            }
            yield from (Difference(change, "weight", name, shape_text(w.proto.dims)) for name, w in own.items())
        kept = set(self.pairs.values())
        for old in self.old.operands:
            if (new := self.pairs.get(old)) and (found := list(self._changes(old, new, kept))):
                self.changed.add(new)
                yield from found

    def _changes(self, old: Node, new: Node, kept: set[Node]) -> Iterator[Difference]:
        was, now = settings(old), settings(new)
        for name in sorted(was.keys() | now.keys()):
            if was.get(name) != now.get(name):
                yield Difference(
                    "changed", "node", new.label, f"{name} {was.get(name, 'unset')} → {now.get(name, 'unset')}"
                )
        before, after = self.old.operands[old], self.new.operands[new]
        if (len(before), len(old.outputs)) != (len(after), len(new.outputs)):
            counts = f"{len(before)} inputs and {len(old.outputs)} outputs → {len(after)} and {len(new.outputs)}"
            yield Difference("changed", "node", new.label, counts)
        for position, (a, b) in enumerate(zip(before, after, strict=False)):
            if isinstance(a, Weight) and isinstance(b, Weight) and a != b:
                yield Difference("changed", "weight", b.name, _weight_change(self.old.values(a), self.new.values(b)))
            elif self._rewired(a, b, kept):
                yield Difference(
                    "changed", "node", new.label, f"input {position} is {new.input(position) or 'another tensor'}"
                )

    def _rewired(self, a: Origin, b: Origin, kept: set[Node]) -> bool:
        """Not where a node that came or went explains it."""
        old, new = node_of(a), node_of(b)
        if (old and old not in self.pairs) or (new and new not in kept):
            return False
        return ((self.pairs[old], a[1]) if old and isinstance(a, tuple) else a) != b

    def _interface(self) -> Iterator[Difference]:
        old, new = self.old.model, self.new.model
        was, now = (
            {entry.name or "ai.onnx": entry.proto.version for entry in m.main.entries("opset_import")}
            for m in (old, new)
        )
        for domain in sorted(was.keys() | now.keys()):
            if was.get(domain) != now.get(domain):
                yield Difference("changed", "opset", domain, f"{was.get(domain, 'none')} → {now.get(domain, 'none')}")
        for kind in ("input", "output"):
            before, after = (m.inputs() if kind == "input" else m.main.entries("output") for m in (old, new))
            for a, b in zip(before, after, strict=False):
                if _form(a.proto.type) != _form(b.proto.type):
                    yield Difference("changed", kind, b.name, f"{_form(a.proto.type)} → {_form(b.proto.type)}")
            yield from (Difference("removed", kind, e.name, _form(e.proto.type)) for e in before[len(after) :])
            yield from (Difference("added", kind, e.name, _form(e.proto.type)) for e in after[len(before) :])
        counts = [len(m.main.entries("input")) - len(m.inputs()) if m.proto.ir_version > 3 else 0 for m in (old, new)]
        if counts[0] != counts[1]:
            yield Difference("changed", "input", "overridable initializers", f"{counts[0]} → {counts[1]}")
        kept = set(self.pairs.values())
        for entry, a, b in zip(new.main.entries("output"), self.old.outputs, self.new.outputs, strict=False):
            if self._rewired(a, b, kept):
                yield Difference("changed", "output", entry.name, "it is another tensor")

    def _unused_weights(self) -> Iterator[Difference]:
        def unused(side: Wiring) -> Counter[Weight]:
            return Counter(
                w
                for (scope, name), w in side.weights.items()
                if name not in scope.readers and not scope.is_output(name)
            )

        was, now = unused(self.old), unused(self.new)
        yield from (Difference("removed", "weight", weight.name, "unused") for weight in was - now)
        yield from (Difference("added", "weight", weight.name, "unused") for weight in now - was)


def _op_and_place(node: Node) -> str:
    return node.proto.op_type + f" in {node.scope.title}" * (node.scope.title != "main")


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
    if old.size <= 8 and old.dtype.kind in "iu":
        return f"{old.tolist()} → {new.tolist()}"
    largest = (
        "" if old.dtype == object else f", by up to {np.nanmax(np.abs(old.astype(float) - new.astype(float))):.3g}"
    )
    return f"{np.count_nonzero(old != new)} of {old.size} values{largest}"

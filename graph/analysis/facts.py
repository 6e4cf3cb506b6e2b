"""Types, shapes and constants: worked out when first asked for, and kept right across edits."""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np
import onnx

from ..errors import Undecided, UserError
from ..io.external import to_array
from ..ir.edit import Edit
from ..ir.model import Model, whole
from ..ir.parts import Entry, Key, Node, Part, Tensor
from ..ir.scope import DEFINING
from .kernels import evaluate
from .operands import Operands
from .shapes import SMALL, deciding, infer
from .sizes import ELEMENT_TYPES, NOTHING, Array, Assignment, Fact, Source, agreed, declared, with_origins

LARGEST_CONSTANT = 1 << 28
"""Cells. A few bytes of ConstantOfShape can ask for any amount of memory."""


class Facts:
    """`given` states facts in place of working them out, such as sizes for the model's inputs."""

    def __init__(self, model: Model, given: Mapping[Tensor, Fact] | None = None) -> None:
        self.model = model
        self._given = given or {}
        self._known: dict[Tensor, Fact] = {}
        self._dependents: dict[Tensor, set[Tensor]] = {}
        # Repeated layers get the very same facts, so that each is worked out once.
        self._distinct: dict[Hashable, Fact] = {}
        self._inferred: dict[Hashable, list[Fact]] = {}

    def __getitem__(self, tensor: Tensor) -> Fact:
        known = self._known
        if fact := known.get(tensor):
            return fact
        if not tensor.name:  # an optional input or output that is left out
            return Fact()
        waiting = [tensor]  # not recursion: graphs are deeper than Python's stack
        while waiting:
            if (top := waiting[-1]) in known:
                waiting.pop()
            elif fact := self._stated(top):
                known[top] = fact
            else:
                needs = self._needs(top, part := self.definition(top))
                if missing := [need for need in needs if need.name and need not in known]:
                    waiting += missing
                else:
                    self._work_out(top, part, needs)
        return known[tensor]

    def operands(self, node: Node) -> Operands:
        return Operands(node, [self[node.scope.find(name)] if name else NOTHING for name in node.inputs])

    def definition(self, tensor: Tensor) -> Part | None:
        """The node, input or weight behind a tensor. From IR 4, a weight that is also an input is only a default."""
        scope, name = tensor
        if node := scope.producers.get(name):
            return node
        for field in DEFINING if self.model.proto.ir_version >= 4 else reversed(DEFINING):
            if entry := scope.entry(field, name):
                return entry
        return None

    def constant(self, tensor: Tensor, replaced: Mapping[Tensor, Array] | None = None) -> Array:
        """The value of a constant, with `replaced` standing in for some of those that it is computed from."""
        if self[tensor].source != Source.CONSTANT:
            raise Undecided(f"{tensor.name} is only known at run time")
        values = dict(replaced or {})
        waiting = [tensor]
        while waiting:
            if (top := waiting[-1]) in values:
                waiting.pop()
                continue
            fact, part = self[top], self.definition(top)
            if (fact.count or 0) > LARGEST_CONSTANT:
                raise Undecided(f"{top.name} is too large to evaluate")
            if isinstance(part, Node) and part.op != "Constant" and self._must_evaluate(fact, part, bool(replaced)):
                inputs = [part.scope.find(name) for name in part.inputs]
                if missing := [need for need in inputs if need.name and need not in values]:
                    waiting += missing
                else:
                    results = evaluate(part, [values.get(need) for need in inputs])
                    values.update(zip((Tensor(part.scope, name) for name in part.outputs), results, strict=True))
            else:
                values[top] = fact.value if fact.value is not None else to_array(stored(part), self.model.folder)
        return values[tensor]

    def _must_evaluate(self, fact: Fact, node: Node, afresh: bool) -> bool:
        if fact.value is None:
            return True
        return afresh and all(self[node.scope.find(name)].source == Source.CONSTANT for name in node.inputs if name)

    def refresh(self, touched: Iterable[Key]) -> set[Tensor]:
        """Follow an edit downstream for as long as facts change, and return the tensors whose facts did."""
        before = {key: self._known.pop(key, None) for key in touched if isinstance(key, Tensor)}
        ties = itertools.count()
        waiting = [(self._place(tensor), next(ties), tensor) for tensor in before]
        heapq.heapify(waiting)
        changed: set[Tensor] = set()
        while waiting:
            tensor = heapq.heappop(waiting)[-1]
            old = before.pop(tensor, None) or self._known.get(tensor)
            self._known.pop(tensor, None)
            if tensor.name and (old is None or (self.definition(tensor) and self[tensor].same(old))):
                continue
            changed.add(tensor)
            for dependent in self._dependents.pop(tensor, ()):
                heapq.heappush(waiting, (self._place(dependent), next(ties), dependent))
        return changed

    def _place(self, tensor: Tensor) -> tuple[int, ...]:
        return node.order if (node := tensor.scope.producers.get(tensor.name)) else ()

    def _stated(self, tensor: Tensor) -> Fact | None:
        return self._given.get(tensor)

    def _needs(self, tensor: Tensor, part: Part | None) -> list[Tensor]:
        if isinstance(part, Node):
            needs = [part.scope.find(name) for name in part.inputs if name]
            for body in part.bodies:
                needs += [body.find(entry.name) for entry in body.entries("output")]
            return [*needs, whole(function)] if (function := self.model.callee(part)) else needs
        if part and tensor.scope.is_function:
            calls = self.model.callers(tensor.scope)
            passed = [call.scope.find(name) for call in calls if (name := call.input(part.order[0]))]
            return [*passed, whole(tensor.scope)]
        return []

    def _work_out(self, tensor: Tensor, part: Part | None, needs: list[Tensor]) -> None:
        results = {tensor: NOTHING}
        if isinstance(part, Node):
            outputs = [Tensor(part.scope, name) for name in part.outputs]
            results.update(zip(outputs, self._outputs(part), strict=False))
        elif part and tensor.scope.is_function:
            results[tensor] = agreed(self._known[need] for need in needs if need.name)
        elif part and part.field == "initializer":
            results[tensor] = self._weight(part.proto)
        elif part and part.field == "input":
            results[tensor] = declared(part.proto.type)
        for result, fact in results.items():
            # A sibling output that is already known waits for its own turn in `refresh`.
            if result.name and result not in self._known:
                self._known[result] = with_origins(self._or_stored(result, fact, part), result)
                for need in needs:
                    self._dependents.setdefault(need, set()).add(result)

    def _or_stored(self, tensor: Tensor, fact: Fact, part: Part | None) -> Fact:
        """Stored shapes are often stale, so they count only behind an op that we know nothing about."""
        if fact.shape is None and isinstance(part, Node) and part.schema is None:
            entry = tensor.scope.entry("value_info", tensor.name) or tensor.scope.entry("output", tensor.name)
            if entry and entry.proto.type.HasField("tensor_type"):
                return declared(entry.proto.type)
        return fact

    def _outputs(self, node: Node) -> list[Fact]:
        if node.op == "Constant":
            try:
                return [self._weight(stored(node))]
            except Undecided:
                return [Fact()]
        if function := self.model.callee(node):
            inside = CallFacts(self, node)
            return [
                replace(inside[function.find(e.name)], value=None, source=Source.DATA)
                for e in function.entries("output")
            ]
        if not node.bodies:
            operands = self.operands(node)
            if (key := (node.form, *deciding(operands))) not in self._inferred:
                self._inferred[key] = [self._shared(fact) for fact in infer(operands)]
            return self._inferred[key]
        results = [[self[body.find(entry.name)] for entry in body.entries("output")] for body in node.bodies]
        if node.op == "If":
            return [agreed(branches) for branches in zip(*results, strict=False)]
        # A loop may change a shape each time round, but not a type.
        return [Fact(fact.dtype) for fact in results[0][node.op == "Loop" :]] if node.op in ("Loop", "Scan") else []

    def _weight(self, proto: onnx.TensorProto) -> Fact:
        dtype, shape, value = proto.data_type, tuple(proto.dims[:]), None
        if dtype not in ELEMENT_TYPES:
            return Fact(shape=shape)
        if math.prod(shape) <= SMALL and dtype != onnx.TensorProto.STRING:
            with suppress(UserError):  # said when the value is needed; until then the model still shows
                value = to_array(proto, self.model.folder)
        return self._shared(Fact(dtype, shape, Source.CONSTANT, value))

    def _shared(self, fact: Fact) -> Fact:
        return self._distinct.setdefault((fact.dtype, fact.shape, fact.source, fact.cells), fact)


class CallFacts(Facts):
    """The facts inside a function during one call."""

    def __init__(self, outside: Facts, call: Node) -> None:
        function = outside.model.callee(call)
        assert function and isinstance(function.proto, onnx.FunctionProto)
        passed = itertools.chain(outside.operands(call).facts, itertools.repeat(Fact()))
        given = {Tensor(function, e.name): fact for e, fact in zip(function.entries("input"), passed, strict=False)}
        super().__init__(outside.model, given)
        self._call = call
        self._settings = {a.name: a for a in (*function.proto.attribute_proto, *call.proto.attribute)}

    def definition(self, tensor: Tensor) -> Part | None:
        part = super().definition(tensor)
        if not isinstance(part, Node) or not any(attribute.ref_attr_name for attribute in part.proto.attribute):
            return part
        return Node(part.scope, part.order, self.bound(part.proto), part.bodies)

    def bound(self, node: onnx.NodeProto) -> onnx.NodeProto:
        """The node with this call's values for the attributes that it takes from its caller."""
        copy = onnx.NodeProto()
        copy.CopyFrom(node)
        del copy.attribute[:]
        for attribute in node.attribute:
            if value := self._settings.get(attribute.ref_attr_name) if attribute.ref_attr_name else attribute:
                copy.attribute.append(value)
                copy.attribute[-1].name = attribute.name
        return copy

    def _or_stored(self, tensor: Tensor, fact: Fact, part: Part | None) -> Fact:
        # The same tensor of the body may have another size in each call.
        return with_origins(fact, (self._call.outputs, self._call.scope, tensor))


class Probe(Facts):
    """The facts at one choice of run-time sizes. It redoes only what those sizes leave open."""

    REACH = 2000
    """Tensors. Beyond this, a size is taken to depend on something else."""

    def __init__(self, base: Facts, sizes: Assignment, reads: set[Key] | None = None) -> None:
        super().__init__(base.model)
        self._base, self._sizes = base, sizes
        self._reads: set[Key] = set() if reads is None else reads
        self._opened: set[Tensor] = set()

    def definition(self, tensor: Tensor) -> Part | None:
        return self._base.definition(tensor)

    def _stated(self, tensor: Tensor) -> Fact | None:
        if tensor in self._opened:
            return None
        self._reads.add(tensor)
        fact = self._base[tensor].at(self._sizes)
        settled = fact.static is not None and fact.source != Source.SIZES
        if settled or len(self._opened) > self.REACH or not isinstance(self.definition(tensor), Node):
            return fact
        self._opened.add(tensor)
        return None


class FactsAfterEdit(Facts):
    """The facts as they would be after an edit that is not applied."""

    def __init__(self, base: Facts, edit: Edit, afresh: bool = False) -> None:
        """`afresh` is for an edit that may change the value behind a name."""
        super().__init__(base.model)
        self._base, self._afresh = base, afresh
        self._new: dict[Tensor, Part] = {Tensor(n.scope, name): n for n in edit.new_nodes for name in n.outputs}
        for part in edit.added:
            if isinstance(part, Entry) and part.field == "initializer":
                self._new[Tensor(part.scope, part.name)] = part

    def definition(self, tensor: Tensor) -> Part | None:
        return self._new.get(tensor) or self._base.definition(tensor)

    def _stated(self, tensor: Tensor) -> Fact | None:
        part = self._new.get(tensor)
        # A name that is on both sides keeps its value, and a new function is not in the model yet.
        kept = part is None or (
            isinstance(part, Node) and self._base.definition(tensor) and not (self._afresh and part.schema)
        )
        return self._base[tensor] if kept else None


def stored(part: Part | None) -> onnx.TensorProto:
    """The tensor of an initializer, or of a Constant node in any of its forms."""
    if isinstance(part, Entry):
        return part.proto
    for attribute in part.proto.attribute[:] if part else ():
        if attribute.name == "value" and not attribute.ref_attr_name:
            return attribute.t
        value = part and part.attribute(attribute.name)
        if dtype := {"value_int": np.int64, "value_float": np.float32}.get(attribute.name.removesuffix("s")):
            return onnx.numpy_helper.from_array(np.array(value, dtype))
    raise Undecided("the constant is sparse or holds strings")

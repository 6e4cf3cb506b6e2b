"""Types, shapes and constants: worked out when first asked for, and kept right across edits.

Each is guaranteed by the model's inputs and the definitions of its ops. `declared.py` adds what the file only claims.
"""

from __future__ import annotations

import heapq
import itertools
import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace

import numpy as np
import onnx

from ..errors import Undecided, UserError
from ..io.external import to_array
from ..ir.bodies import captured
from ..ir.model import Model, whole
from ..ir.parts import DEFINING, Entry, Key, Node, Part, Scope, Tensor
from .control_flow import entering, leaving
from .kernels import evaluate
from .operands import Operands
from .shapes import SMALL, deciding, infer
from .size_names import input_fact, named_where_data_decides
from .sizes import (
    ELEMENT_TYPES,
    NOTHING,
    UNKNOWN,
    Array,
    Calls,
    Fact,
    Source,
    agreed,
    declared,
    with_origins,
)

LARGEST_CONSTANT = 1 << 28
"""Cells. A few bytes of ConstantOfShape can ask for any amount of memory."""

DEEPEST_ROUNDS = 4
"""Loops in loops. Each at least doubles the work, so deeper ones keep only the types of what they carry."""


class Facts:
    """`given` states facts in place of working them out, such as sizes for the model's inputs."""

    def __init__(self, model: Model, given: Mapping[Tensor, Fact] | None = None) -> None:
        self.model = model
        self._given = given or {}
        self._defining = DEFINING if model.proto.ir_version >= 4 else DEFINING[::-1]
        self.known: dict[Tensor, Fact] = {}
        """Those that have been worked out. Only to be read."""
        self._dependents: defaultdict[Tensor, set[Tensor]] = defaultdict(set)
        # Repeated layers get the very same facts, so that each is worked out once.
        self._distinct: dict[Hashable, Fact] = {}
        self._inferred: dict[Hashable, list[Fact]] = {}
        self.fitting: set[Hashable] = set()
        """Forms of nodes, each with operands that have been found to fit it."""
        self._rounds: dict[Scope, dict[Hashable, _Round]] = {}
        """For each Loop's body, the assumptions about its inputs that were tried."""
        self._calls: Calls = ()
        self._depth = 0

    def __getitem__(self, tensor: Tensor) -> Fact:
        known = self.known
        if fact := known.get(tensor):
            return fact
        if not tensor.name:  # an optional input or output that is left out
            return Fact()
        waiting = [tensor]  # not recursion: graphs are deeper than Python's stack
        begun: dict[Tensor, tuple[Part | None, list[Tensor]]] = {}
        while waiting:
            if (top := waiting.pop()) in known or not top.name:
                continue
            if top in begun:
                self._work_out(top, *begun.pop(top))
            elif fact := self._stated(top):
                known[top] = fact
            elif (needs := self._needs(top, part := self.definition(top))) and not all(map(known.get, needs)):
                begun[top] = part, needs
                waiting += top, *needs
            else:
                self._work_out(top, part, needs)
        return known[tensor]

    def operands(self, node: Node) -> Operands:
        known, tensors = self.known, map(node.scope.find, node.inputs)
        return Operands(node, [known.get(each) or (self[each] if each.name else NOTHING) for each in tensors])

    def inferred(self, operands: Operands) -> list[Fact]:
        """What an op makes of its operands, with no origin yet for a size that is new."""
        if (facts := self._inferred.get(key := (operands.node.form, *deciding(operands)))) is None:
            facts = self._inferred[key] = [self._shared(fact) for fact in infer(operands)]
        return facts

    def definition(self, tensor: Tensor) -> Part | None:
        """The node, input or weight behind a tensor. From IR 4, a weight that is also an input is only a default."""
        scope, name = tensor
        if node := scope.producers.get(name):
            return node
        for field in self._defining:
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
        before = {key: self.known.pop(key, None) for key in touched if isinstance(key, Tensor)}
        if self._rounds:
            self._refresh_rounds(set(before))
        changed = {t for t, old in before.items() if not t.name or (old and not t.scope.defines(t.name))}
        ties = itertools.count()
        waiting = [(self._place(t), next(ties), t) for t, old in before.items() if old and t not in changed]
        queued = {tensor for _, _, tensor in waiting}
        heapq.heapify(waiting)

        def wake_dependents(tensor: Tensor) -> None:
            for dependent in self._dependents.pop(tensor, ()):
                if tensor.name and dependent.scope is not tensor.scope:
                    self._rounds.pop(dependent.scope, None)
                if dependent not in queued and dependent in self.known:
                    queued.add(dependent)
                    heapq.heappush(waiting, (self._place(dependent), next(ties), dependent))

        for tensor in changed:
            wake_dependents(tensor)
        while waiting:
            queued.remove(tensor := heapq.heappop(waiting)[-1])
            old = before.pop(tensor, None) or self.known.get(tensor)
            self.known.pop(tensor, None)
            if old and not self[tensor].same(old):
                changed.add(tensor)
                wake_dependents(tensor)
        return changed

    def _refresh_rounds(self, touched: set[Tensor]) -> None:
        """They follow an edit as we do, so that a step in a long body does not infer all of it again."""
        wholes = {scope for scope, name in touched if not name}
        if any(scope.is_function for scope in wholes):
            self._rounds.clear()
        for body in wholes & self._rounds.keys():
            inside = [tensor for tensor in touched if body in tensor.scope.outwards()]
            for each in self._rounds[body].values():
                each.refresh(inside)

    def _place(self, tensor: Tensor) -> tuple[int, ...]:
        return node.order if (node := tensor.scope.producers.get(tensor.name)) else ()

    def _stated(self, tensor: Tensor) -> Fact | None:
        return self._given.get(tensor)

    def _needs(self, tensor: Tensor, part: Part | None) -> list[Tensor]:
        if isinstance(part, Node):
            needs = [*map(part.scope.find, filter(None, part.inputs))]
            for body in part.bodies:
                needs += [body.find(entry.name) for entry in body.entries("output")]
            return [*needs, whole(function)] if part.domain and (function := self.model.callee(part)) else needs
        if part and tensor.scope.is_function:
            calls = self.model.callers(tensor.scope)
            passed = [call.scope.find(name) for call in calls if (name := call.input(part.order[0]))]
            return [*passed, whole(tensor.scope)]
        if part and part.field == "input" and (holder := (body := tensor.scope).holder):
            needs = [whole(body), *(holder.scope.find(name) for name in holder.inputs if name)]
            if holder.op == "Loop" and body not in self._rounds:
                needs += [*map(body.find, captured(body)), *map(whole, self.model.functions())]
            return needs
        return [whole(tensor.scope)] if part and part.field == "input" else []  # its letters avoid the other inputs'

    def _work_out(self, tensor: Tensor, part: Part | None, needs: list[Tensor]) -> None:
        scope = tensor.scope
        names, facts = (tensor.name,), ()
        if isinstance(part, Node):
            scope, names, facts = part.scope, part.outputs, self._outputs(part)
        elif part and scope.is_function:
            facts = [agreed(self.known[need] for need in needs if need.name)]
        elif part and part.field == "initializer":
            facts = [self._weight(part.proto)]
        elif part and part.field == "input" and scope.holder:
            names, facts = [entry.name for entry in scope.entries("input")], self._entering(scope.holder, scope)
        elif part and part.field == "input":
            facts = [input_fact(self.model, part)]
        known, count = self.known, len(facts)
        for place, name in enumerate(names):
            # A sibling output that is already known waits for its own turn in `refresh`.
            if name and (result := scope.own(name)) not in known and (place < count or result == tensor):
                known[result] = self._completed(result, facts[place] if place < count else NOTHING, part)
                for need in needs:
                    self._dependents[need].add(result)

    def _completed(self, tensor: Tensor, fact: Fact, part: Part | None) -> Fact:
        """A declared type counts, since a runtime refuses a tensor of another. It lets any shape through."""
        if not fact.dtype and (dtype := self._declared(tensor).dtype):
            fact = replace(fact, dtype=dtype)
        if fact.shape is None or fact.static is not None:
            return fact
        if isinstance(part, Node) and UNKNOWN in fact.shape:
            fact = named_where_data_decides(self.operands(part), fact, tensor, self._calls)
        return with_origins(fact, tensor, self._calls)

    def _declared(self, tensor: Tensor) -> Fact:
        entries = (tensor.scope.entry(field, tensor.name) for field in ("value_info", "output", "input"))
        return next((declared(entry.proto.type) for entry in entries if entry), NOTHING)

    def _entering(self, holder: Node, body: Scope) -> list[Fact]:
        earlier, tried = self._rounds.get(body, {}), dict[Hashable, _Round]()

        def run(inputs: list[Fact]) -> list[Fact]:
            key = tuple((fact.dtype, fact.shape) for fact in inputs)
            facts = tried[key] = earlier.get(key) or _Round(self, body, inputs)
            return [facts[body.find(entry.name)] for entry in body.entries("output")]

        try:
            return entering(self.operands(self._bound(holder)), body, run if self._depth < DEEPEST_ROUNDS else None)
        except Undecided:
            return []
        finally:
            self._rounds[body] = tried

    def _bound(self, node: Node) -> Node:
        """With the attributes that it takes from the caller of its function, where that is known."""
        return node

    def _outputs(self, node: Node) -> list[Fact]:
        if node.op == "Constant":
            try:
                return [self._weight(stored(node))]
            except Undecided:
                return [Fact()]
        if node.domain and (function := self.model.callee(node)):
            inside = CallFacts(self, node)
            return [
                Fact(fact.dtype, fact.shape)
                for fact in (inside[function.find(entry.name)] for entry in function.entries("output"))
            ]
        if not node.bodies:
            return self.inferred(self.operands(node))
        try:
            return leaving(self.operands(node), self.__getitem__)
        except Undecided:
            return []

    def _weight(self, proto: onnx.TensorProto) -> Fact:
        dtype, shape = proto.data_type, tuple(proto.dims[:])
        if dtype not in ELEMENT_TYPES:
            return Fact(shape=shape)
        is_small = math.prod(shape) <= SMALL and dtype != onnx.TensorProto.STRING
        cells = proto.raw_data if is_small else None
        # Exporters write the same small constant anew for each use.
        if cells != b"" and (same := self._distinct.get((dtype, shape, Source.CONSTANT, cells, NOTHING.extents))):
            return same
        try:
            value = to_array(proto, self.model.folder) if is_small else None
        except UserError:  # said when the value is needed; until then the model still shows
            value = None
        return self._shared(Fact(dtype, shape, Source.CONSTANT, value))

    def _shared(self, fact: Fact) -> Fact:
        return self._distinct.setdefault((fact.dtype, fact.shape, fact.source, fact.cells, fact.extents), fact)


class _Round(Facts):
    """The facts inside a Loop's body, on one assumption about its inputs."""

    def __init__(self, outside: Facts, body: Scope, inputs: list[Fact]) -> None:
        tensors = (Tensor(body, entry.name) for entry in body.entries("input"))
        assumed = zip(tensors, itertools.chain(inputs, itertools.repeat(NOTHING)), strict=False)
        super().__init__(outside.model, {t: with_origins(fact, t, outside._calls) for t, fact in assumed})
        self._outside, self._body = outside, body
        self._calls, self._depth = outside._calls, outside._depth + 1
        self._distinct, self._inferred = outside._distinct, outside._inferred

    def definition(self, tensor: Tensor) -> Part | None:
        return self._outside.definition(tensor)

    def _bound(self, node: Node) -> Node:
        return self._outside._bound(node)

    def _stated(self, tensor: Tensor) -> Fact | None:
        if self._body in tensor.scope.outwards():
            return super()._stated(tensor)
        self._outside._dependents[tensor].update(self._given)
        return self._outside[tensor]


class CallFacts(Facts):
    """The facts inside a function during one call."""

    def __init__(self, outside: Facts, call: Node) -> None:
        function = outside.model.callee(call)
        assert function and isinstance(function.proto, onnx.FunctionProto)
        passed = itertools.chain(outside.operands(call).facts, itertools.repeat(Fact()))
        given = {Tensor(function, e.name): fact for e, fact in zip(function.entries("input"), passed, strict=False)}
        super().__init__(outside.model, given)
        self._calls, self._depth = (*outside._calls, (call.scope, call.outputs)), outside._depth
        self._settings = {a.name: a for a in (*function.proto.attribute_proto, *call.proto.attribute)}

    def definition(self, tensor: Tensor) -> Part | None:
        part = super().definition(tensor)
        return self._bound(part) if isinstance(part, Node) else part

    def _bound(self, node: Node) -> Node:
        if not node.has_caller_attributes:
            return node
        return Node(node.scope, node.order, self.bound(node.proto), node.bodies)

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

"""Asking a compiler about a model: which nodes it refuses, leaves to the CPU, or computes wrongly.

The model is compiled whole first. Whatever fails is halved until it is as small as it gets, and each part is fed what
the CPU computes for it, so a node is never blamed for an error upstream.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

import numpy as np
import onnx

from ...graph.analysis.facts import Facts
from ...graph.analysis.sizes import Array, Fact, Source, shape_text
from ...graph.ir.ops import RANDOM
from ...graph.ir.parts import Node
from .backend import Compiled
from .narrowing import between, culprits
from .process import Compiler
from .spans import Units
from .values import compared, noise

EXPOSED_AT_ONCE = 24
"""Units. The outputs can hide a fault, behind a saturated Sigmoid say, so every tensor is compared too."""

NEEDS_SIZES = "the inputs have run-time sizes; --shape gives them"


class Problem(StrEnum):
    REFUSED = "refused"
    ON_CPU = "cpu"
    WRONG = "wrong"


@dataclass(frozen=True)
class Fault:
    """The smallest region found with a problem."""

    problem: Problem
    nodes: tuple[Node, ...]
    detail: str


@dataclass
class Judgement:
    """What a compiler makes of a model."""

    nodes: int
    """How many work on data."""
    faults: list[Fault] = field(default_factory=list[Fault])
    error: float | None = None
    """At the outputs, as a share of their largest value. None unless the whole model was run."""
    not_compared: str = ""
    """Why some numbers could not be compared."""


@dataclass(frozen=True)
class _Trial:
    """One span, compiled and compared."""

    compiled: Compiled
    error: float | None = None
    difference: str = ""
    """Empty where the numbers are right, or were not compared."""


def judge(compiler: Compiler, facts: Facts, progress: Callable[[int, int], object], narrow: bool = True) -> Judgement:
    """Without `narrow` it compiles once, and a fault is the whole model's."""
    inquiry = _Inquiry(compiler, facts, progress)
    return inquiry.narrowed() if narrow else inquiry.as_a_whole()


class _Inquiry:
    """One model before one compiler. No span is compiled twice."""

    def __init__(self, compiler: Compiler, facts: Facts, progress: Callable[[int, int], object]) -> None:
        self._compiler, self._units = compiler, Units(facts)
        self._found = Judgement(len(self._units))
        self._done = 0
        self._waiting = lambda: progress(self._done, len(self._units))
        self._trials: dict[tuple[range, bool], _Trial] = {}
        random = np.random.default_rng(0)
        inputs = {entry.name: self._units.fact(entry.name) for entry in facts.model.inputs()}
        self._is_static = all(fact.static is not None for fact in inputs.values())
        self._values = {name: noise(random, fact) for name, fact in inputs.items() if self._is_static and fact.dtype}
        """The inputs, and what the CPU makes of them wherever the model has been cut."""

    def as_a_whole(self) -> Judgement:
        trial = self._try(whole := range(len(self._units)))
        if trial.compiled.refusal:
            self._blame(Problem.REFUSED, whole, trial.compiled.refusal)
        elif trial.compiled.on_cpu:
            self._blame(Problem.ON_CPU, whole, "")
        elif trial.difference:
            self._blame(Problem.WRONG, whole, trial.difference)
        self._found.error = trial.error
        return self._found

    def narrowed(self) -> Judgement:
        if whole := range(len(self._units)):
            trial = self._try(whole)
            if trial.compiled.refusal and not self._is_static:  # as every part would be
                self._blame(Problem.REFUSED, whole[:1], f"{trial.compiled.refusal}, and {NEEDS_SIZES}")
            else:
                self._examine(whole)
            self._found.error = trial.error
        return self._found

    def _examine(self, span: range) -> None:
        if self._try(span).compiled.refusal:
            refused = culprits(span, lambda part: bool(self._try(part).compiled.refusal))
            for part in refused:
                self._blame(Problem.REFUSED, part, self._try(part).compiled.refusal)
            for rest in between(span, refused):
                self._examine(rest)
        else:
            self._find_fallbacks(span)
            self._find_wrong_numbers(span)

    def _find_fallbacks(self, span: range) -> None:
        on_cpu = self._try(span).compiled.on_cpu
        named = sorted({place for name in on_cpu if (place := self._units.place_of(name)) is not None})
        parts = [range(place, place + 1) for place in named]
        if on_cpu and not named:  # nodes of the compiler's own making, or a unit's constants
            parts = culprits(span, lambda part: bool(self._try(part).compiled.on_cpu))
        for part in parts:
            facts = self._units.facts.operands(self._units[part.start]).facts
            sizes = next((shape_text(fact.shape) for fact in facts if fact.source == Source.DATA), "") or "?"
            is_static = all(fact.static is not None for fact in facts if fact.dtype)
            self._blame(Problem.ON_CPU, part, f"on {sizes}" if is_static else f"on {sizes}, with run-time sizes")

    def _find_wrong_numbers(self, span: range) -> None:
        if not self._is_static:
            return
        random = [range(index, index + 1) for index in span if self._units[index].op in RANDOM - {"Dropout"}]
        before = len(self._found.faults)
        for steady in between(span, random):
            for start in steady[::EXPOSED_AT_ONCE]:
                self._expose(range(start, min(start + EXPOSED_AT_ONCE, steady.stop)))
        if len(self._found.faults) == before and self._try(span).difference:  # nodes that are fused, or drift
            for part in culprits(span, lambda part: bool(self._try(part).difference)):
                self._blame(Problem.WRONG, part, self._try(part).difference)

    def _expose(self, span: range) -> None:
        """Only single units count here: an inner tensor may drift without harm to any output."""
        trial = self._try(span, every_tensor=True)
        if len(span) > 1 and (trial.difference or trial.compiled.refusal):
            self._expose(span[: len(span) // 2])
            self._expose(span[len(span) // 2 :])
        elif trial.difference:
            self._blame(Problem.WRONG, span, trial.difference)
        self._done = max(self._done, span.stop)
        self._waiting()

    def _blame(self, problem: Problem, span: range, detail: str) -> None:
        nodes = tuple(self._units[index] for index in span)
        self._found.faults.append(Fault(problem, nodes, self._units.in_own_names(detail)))

    def _try(self, span: range, every_tensor: bool = False) -> _Trial:
        if (key := (span, every_tensor and len(span) > 1)) not in self._trials:
            self._trials[key] = self._compile(*key)
        return self._trials[key]

    def _compile(self, span: range, every_tensor: bool) -> _Trial:
        region = self._units.cut(span, every_tensor)
        feed = self._feed(span, region.inputs)
        inputs = {name: self._fact(name) for name in region.inputs}
        if not all(fact.dtype for fact in inputs.values()):
            self._found.not_compared = "behind an unknown op, types are not known, and nothing was compiled"
            return _Trial(Compiled())
        model = self._units.serialized(region, inputs)
        wanted = self._compiler.run_on_cpu(model, feed, self._waiting) if feed is not None else Compiled()
        if wanted.outputs is not None and not every_tensor:
            self._values |= zip(region.outputs, wanted.outputs, strict=True)
        compiled = self._compiler.compile(model, None if wanted.outputs is None else feed, self._waiting)
        trial = _Trial(replace(compiled, outputs=None))
        if compiled.refusal or any(node.op in RANDOM - {"Dropout"} for node in region.nodes):
            return trial
        if wanted.outputs is None or compiled.outputs is None:
            reason = wanted.not_run or compiled.not_run or NEEDS_SIZES
            self._found.not_compared = self._found.not_compared or self._units.in_own_names(reason)
            return trial
        if every_tensor:
            kept = self._units.cut(span).outputs
            self._values |= ((name, v) for name, v in zip(region.outputs, wanted.outputs, strict=True) if name in kept)
        scales = map(self._least_scale, region.outputs)
        error, difference = max(map(compared, wanted.outputs, compiled.outputs, scales), default=(0.0, ""))
        return replace(trial, error=error, difference=difference if error > self._compiler.backend.tolerance else "")

    def _least_scale(self, name: str) -> float:
        """A detector answers noise with probabilities near 0, and the digits of those mean nothing."""
        producer, backend = self._units.facts.model.main.producers.get(name), self._compiler.backend
        return 1.0 if producer and producer.op == "Sigmoid" else backend.smallest / backend.tolerance

    def _feed(self, span: range, names: Sequence[str]) -> dict[str, Array] | None:
        if self._is_static and span.start and not self._values.keys() >= {*names}:
            self._run_up_to(span.start)
        if self._is_static:  # where the CPU could not get this far, noise will do
            missing = {name: fact for name in names if name not in self._values and (fact := self._fact(name)).dtype}
            random = np.random.default_rng(span.start)
            self._values |= {name: noise(random, fact) for name, fact in missing.items() if fact.static is not None}
        return {name: self._values[name] for name in names} if self._values.keys() >= {*names} else None

    def _run_up_to(self, stop: int) -> None:
        region = self._units.cut(range(stop))
        if self._values.keys() >= {*region.inputs}:
            model = self._units.serialized(region, {name: self._fact(name) for name in region.inputs})
            result = self._compiler.run_on_cpu(model, {n: self._values[n] for n in region.inputs}, self._waiting)
            self._values |= zip(region.outputs, result.outputs or (), strict=False)

    def _fact(self, name: str) -> Fact:
        fact, value = self._units.fact(name), self._values.get(name)
        if fact.dtype or not isinstance(value, np.ndarray):
            return fact
        return Fact(onnx.helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)

"""Finding passes after which a compiler takes a region and computes it right.

Chains are tried on a copy, and the compiler judges each. The target's limits only say which to try first.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from ..graph.analysis.tracked_graph import TrackedGraph
from ..graph.errors import InvalidGraph, Undecided, UserError
from ..graph.ir.parts import Node
from ..passes.catalogue import REPAIRS
from ..passes.kit.rule import Rule
from ..passes.kit.site import Site
from .compilers.judge import Fault, judge
from .compilers.process import Compiler
from .sandbox import Sandbox
from .target import Target

LARGEST_REGION = 4
"""Nodes. A fault that needs more is one of precision, which no pass cures."""
LONGEST_CHAIN = 4
MOST_COMPILED = 24
"""Chains, for one fault."""


@dataclass(frozen=True, order=True)
class Cure:
    """Each pass is applied wherever it matches in the region, and in what the passes before have made of it."""

    violations: int
    waived: bool
    length: int
    macs: int
    order: tuple[int, ...]
    """Of its passes in `REPAIRS`."""
    result: Sandbox = field(compare=False)

    @property
    def rules(self) -> list[Rule]:
        return [REPAIRS[index] for index in self.order]


class CureFinder:
    """For one target and its compiler. Layers repeat, so it remembers."""

    def __init__(self, target: Target, compiler: Compiler) -> None:
        self._target, self._compiler = target, compiler
        self._known: dict[Hashable, Cure | None] = {}

    def find(self, sandbox: Sandbox, fault: Fault, waiting: Callable[[], object]) -> Cure | None:
        nodes = fault.nodes
        if len(nodes) > LARGEST_REGION or not any(node.op in rule.roots for node in nodes for rule in REPAIRS):
            return None
        try:
            key = tuple(sandbox.signature(Site(sandbox.facts, sandbox.shown, node)) for node in nodes)
            if key not in self._known:
                self._known[key] = self._search(sandbox, nodes, waiting)
        except Undecided:
            return None  # nothing can be built on a conv that is not understood
        return self._known[key]

    def _search(self, sandbox: Sandbox, nodes: tuple[Node, ...], waiting: Callable[[], object]) -> Cure | None:
        def agrees(copy: Sandbox) -> bool:
            return not judge(self._compiler, copy.shown, lambda _done, _of: waiting(), narrow=False).faults

        def longer(order: tuple[int, ...]) -> list[Cure]:
            chains = [(*order, index) for index in range(len(REPAIRS))] if len(order) < LONGEST_CHAIN else []
            return sorted(cure for chain in chains if (cure := self._applied(sandbox.copy_of(nodes), chain)))

        untouched = sandbox.copy_of(nodes)
        model = untouched.facts.model
        if any(untouched.shown[model.main.find(entry.name)].static is None for entry in model.inputs()):
            return None  # its numbers could not be compared
        if not (queue := longer(())) or agrees(untouched):
            return None  # if the copy does not show the fault, it cannot show a cure
        for _ in range(MOST_COMPILED):
            if not queue:
                break
            if agrees((cure := heapq.heappop(queue)).result):
                return cure
            for each in longer(cure.order):
                heapq.heappush(queue, each)
        return None

    def _applied(self, copy: Sandbox, order: tuple[int, ...]) -> Cure | None:
        """None if one of the passes has nothing to do."""
        main, waived = copy.facts.model.main, False
        for index in order:
            applied = False
            for node in list(main.in_file_order()):
                if node in main.nodes and (match := copy.examine(REPAIRS[index], node)) and match.is_sound:
                    try:
                        copy.apply(match)
                    except (InvalidGraph, Undecided, UserError):
                        return None
                    applied, waived = True, waived or bool(match.failed)
            if not applied:
                return None
        reader = TrackedGraph(copy.shown, main)
        violations = sum(len(self._target.breaches(reader, node)) for node in main.nodes)
        return Cure(violations, waived, len(order), copy.macs(*main.nodes), order, copy)

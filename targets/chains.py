"""Finding the passes that bring a conv within a target's limits.

No table says which pass repairs what. Each is tried on a copy of the conv, then on the convs that it leaves, and
the results are judged like any other node. Every one of them takes something away for good, so the search ends.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

from ..graph.analysis.tracked_graph import TrackedGraph
from ..graph.analysis.verify_node import first_flaw
from ..graph.errors import InvalidGraph, Undecided, UserError
from ..graph.ir.ops import CONVS
from ..graph.ir.padded_conv import PADDED_CONVS
from ..graph.ir.parts import Node
from ..passes.catalogue import REPAIRS
from ..passes.kit.rule import Rule
from ..passes.kit.site import Site
from .sandbox import Sandbox
from .target import Breaches, Limit, Target, works_on_data

REPAIRABLE = CONVS.union(PADDED_CONVS)


@dataclass(frozen=True)
class Chain:
    passes: tuple[str, ...]
    remaining: frozenset[str]
    """The measures whose limits are still broken after it."""
    misfits: frozenset[str]
    """The ops that it adds which do not meet the target themselves."""
    macs: int
    waived: bool = False
    """Whether a pass has to be asked for, as split-grouped has before it makes a conv of every channel."""

    @property
    def rank(self) -> tuple[int, ...]:
        return len(self.remaining), len(self.misfits), self.waived, self.macs, len(self.passes)


@dataclass(frozen=True)
class Plan:
    untouched: Chain
    repairs: tuple[Chain, ...]
    """The best chain that starts with each pass, best first. Each leaves fewer limits broken."""

    @property
    def best(self) -> Chain:
        return self.repairs[0] if self.repairs else self.untouched


class Planner:
    def __init__(self, target: Target) -> None:
        self.target = target
        self._plans: dict[Hashable, Plan] = {}

    def plan(self, site: Site, bench: Sandbox | None = None) -> Plan:
        bench, node = bench or Sandbox(site.facts, site.shown.facts), site.root
        broken = self.target.breaches(site.shown, node)
        measures = frozenset(limit.measure for limit in broken)
        try:
            if broken and node.op in REPAIRABLE and not first_flaw(site, [node]):
                key = (bench.signature(site), *broken.items())
                if key not in self._plans:
                    self._plans[key] = self._search(bench, node, broken, measures)
                return self._plans[key]
        except Undecided:
            pass  # nothing can be built on a conv that is not understood
        return Plan(Chain((), measures, frozenset(), bench.macs(node) if bench.counted else 0), ())

    def _search(self, bench: Sandbox, node: Node, broken: Breaches, measures: frozenset[str]) -> Plan:
        alone, copy = bench.isolated(node)
        usable = [rule for rule in REPAIRS if (match := alone.examine(rule, copy)) and match.is_sound]
        chains = [chain for rule in usable if (chain := self._starting_with(rule, *alone.isolated(copy), broken))]
        # Inside our own function the conv is hidden from the limits, so coming out of it always counts as progress.
        better = [chain for chain in chains if len(chain.remaining) < len(measures) or node.op in PADDED_CONVS]
        return Plan(Chain((), measures, frozenset(), alone.macs(copy)), tuple(sorted(better, key=lambda c: c.rank)))

    def _starting_with(self, rule: Rule, bench: Sandbox, node: Node, broken: Breaches) -> Chain | None:
        try:
            match = bench.examine(rule, node)
            assert match, "it matched on an equal copy"
            nodes = bench.apply(match)
        except (InvalidGraph, Undecided, UserError):
            return None
        shown = TrackedGraph(bench.shown, node.scope)
        convs, others = [n for n in nodes if n.op in CONVS], [n for n in nodes if n.op not in CONVS]
        if convs and _minded(broken) <= _minded(self.target.breaches(shown, convs[0])):
            return None  # it changes nothing that the target minds
        onward = [self.plan(Site(bench.facts, bench.shown, conv), bench).best for conv in convs]
        data = [n for n in others if works_on_data(shown, n)]
        added = {n: self.target.breaches(shown, n) | self.target.unlisted(shown, n) for n in others}
        # A limit that an added op breaks in the conv's place has only been moved. So has one on the same tensors.
        moved = {limit.measure for each in added.values() for limit in each} & {limit.measure for limit in broken}
        moved |= {
            limit.measure for limit in broken if limit.is_on_tensors and any(limit.breach(shown, n) for n in data)
        }
        return Chain(
            (rule.name, *max((chain.passes for chain in onward), key=len, default=())),
            frozenset(moved.union(*(chain.remaining for chain in onward))),
            frozenset({n.op for n, each in added.items() if each}.union(*(chain.misfits for chain in onward))),
            bench.macs(*others) + sum(chain.macs for chain in onward),
            bool(match.failed) or any(chain.waived for chain in onward),
        )


def _minded(broken: Breaches) -> set[tuple[Limit, str]]:
    """Nearly every pass changes some tensor's shape, so a limit on those only counts as broken or not."""
    return {(limit, "" if limit.is_on_tensors else found) for limit, found in broken.items()}

"""Finding the passes that bring a node within a target's limits.

No table says which pass repairs what. Each is tried on a copy of the node, then on the nodes that it leaves, and
the results are judged like any other node. Every one of them takes something away for good, so the search ends.

A chain is a repair only if it leaves fewer violations than it found, counting those of every node that it adds.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

from ..graph.analysis.tracked_graph import TrackedGraph
from ..graph.analysis.verify_node import first_flaw
from ..graph.errors import InvalidGraph, Undecided, UserError
from ..graph.ir.convs import PADDED_CONVS
from ..graph.ir.ops import CONVS
from ..graph.ir.parts import Node
from ..passes.catalogue import REPAIRS
from ..passes.kit.rule import Rule
from ..passes.kit.site import Site
from .sandbox import Sandbox
from .target import Breaches, Limit, Target, works_on_data


@dataclass(frozen=True)
class Chain:
    """Passes that are applied one after the other, and what they leave."""

    passes: tuple[str, ...]
    remaining: frozenset[str]
    """The measures whose limits are still broken after it."""
    misfits: frozenset[str]
    """The ops that it adds which do not meet the target themselves."""
    macs: int
    violations: int
    """At all the nodes that it leaves."""
    unlisted: int = 0
    """The nodes that it adds whose op the target does not list."""
    waived: bool = False
    """Whether a pass has to be asked for, as split-grouped has before it makes a conv of every channel."""

    @property
    def rank(self) -> tuple[int, ...]:
        return len(self.remaining), len(self.misfits), self.waived, self.macs, len(self.passes)

    def improves_on(self, untouched: Chain) -> bool:
        fewer = len(self.remaining) < len(untouched.remaining) and self.violations < untouched.violations
        return fewer and self.violations + self.unlisted <= untouched.violations


@dataclass(frozen=True)
class Plan:
    """What can be done about one node."""

    untouched: Chain
    repairs: tuple[Chain, ...]
    """The best chain that starts with each pass, best first. Each leaves fewer limits broken."""

    @property
    def best(self) -> Chain:
        return self.repairs[0] if self.repairs else self.untouched


class Planner:
    """Plans for one target. Layers repeat, so it remembers."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self._plans: dict[Hashable, Plan] = {}

    def plan(self, site: Site, sandbox: Sandbox | None = None) -> Plan:
        sandbox, node = sandbox or Sandbox(site.facts, site.shown.facts), site.root
        broken = self.target.breaches(site.shown, node)
        try:
            if broken and any(node.op in rule.roots for rule in REPAIRS) and not first_flaw(site, [node]):
                key = (sandbox.signature(site), *broken.items())
                if key not in self._plans:
                    self._plans[key] = self._search(sandbox, node, broken)
                return self._plans[key]
        except Undecided:
            pass  # nothing can be built on a conv that is not understood
        return Plan(_untouched(node, broken, sandbox.macs(node) if sandbox.counted else 0), ())

    def _search(self, sandbox: Sandbox, node: Node, broken: Breaches) -> Plan:
        alone, copy = sandbox.isolated(node)
        usable = [rule for rule in REPAIRS if (match := alone.examine(rule, copy)) and match.is_sound]
        chains = [chain for rule in usable if (chain := self._starting_with(rule, *alone.isolated(copy), broken))]
        untouched = _untouched(node, broken, alone.macs(copy))
        # Inside our own function the conv is hidden from the limits, so coming out of it always counts as progress.
        better = [chain for chain in chains if chain.improves_on(untouched) or node.op in PADDED_CONVS]
        return Plan(untouched, tuple(sorted(better, key=lambda c: c.rank)))

    def _starting_with(self, rule: Rule, sandbox: Sandbox, node: Node, broken: Breaches) -> Chain | None:
        try:
            match = sandbox.examine(rule, node)
            assert match, "it matched on an equal copy"
            nodes = sandbox.apply(match)
        except (InvalidGraph, Undecided, UserError):
            return None
        shown = TrackedGraph(sandbox.shown, node.scope)
        heir = next((each for each in nodes if each.op in CONVS or each.op == node.op), None)
        if heir and _minded(broken) <= _minded(self.target.breaches(shown, heir)):
            return None  # it changes nothing that the target minds
        onward = {each: self.plan(Site(sandbox.facts, sandbox.shown, each), sandbox).best for each in nodes}
        chains, added = onward.values(), {each: chain for each, chain in onward.items() if each.op not in CONVS}
        unlisted = [each for each, chain in added.items() if not chain.passes and self.target.unlisted(shown, each)]
        # A limit that an added op breaks in the conv's place has only been moved. So has one on the same tensors.
        moved = {limit.measure for limit in broken if any(limit.measure in c.remaining for c in added.values())}
        data = [each for each in added if works_on_data(shown, each)]
        moved |= {it.measure for it in broken if it.is_on_tensors and any(it.breach(shown, each) for each in data)}
        misfits = {each.op for each, chain in added.items() if chain.remaining or each in unlisted}
        return Chain(
            (rule.name, *max((chain.passes for chain in chains), key=len, default=())),
            frozenset(moved.union(*(chain.remaining for each, chain in onward.items() if each not in added))),
            frozenset(misfits.union(*(chain.misfits for chain in chains))),
            sum(chain.macs for chain in chains),
            sum(chain.violations for chain in chains),
            len(unlisted) + sum(chain.unlisted for chain in chains),
            bool(match.failed) or any(chain.waived for chain in chains),
        )


def _untouched(node: Node, broken: Breaches, macs: int) -> Chain:
    own = [limit for limit in broken if not limit.is_inherited_by(node)]
    return Chain((), frozenset(limit.measure for limit in broken), frozenset(), macs, len(own))


def _minded(broken: Breaches) -> set[tuple[Limit, str]]:
    """Nearly every pass changes some tensor's shape, so a limit on those only counts as broken or not."""
    return {(limit, "" if limit.is_on_tensors else found) for limit, found in broken.items()}

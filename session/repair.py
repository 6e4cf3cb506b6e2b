"""A model against a target: what breaks its limits, the passes as they are under it, and repairing all that can be."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import wraps

from ..graph.analysis.tracked_graph import TrackedGraph
from ..graph.ir.parts import Node
from ..graph.manual_edits.base import scope_name
from ..passes.catalogue import REPAIRS, RULES
from ..passes.kit.rule import Build, Rule
from ..passes.kit.site import Site
from ..targets import Limit, Target
from ..targets.chains import Plan, Planner
from .history import Change
from .index import Progress, is_ours, no_progress
from .session import Session

DOCUMENTED = "The limits are those that the target documents. No compiler has been run."
PREFERENCE = "The best chain repairs the most, then adds the fewest ops that the target lacks, then takes fewest MACs."


@dataclass(frozen=True)
class Violation:
    node: Node
    limit: Limit
    found: str
    repair: tuple[str, ...] = ()
    """The passes that repair it, in order. Empty where none does."""


@dataclass(frozen=True)
class Repair:
    at: str
    changes: tuple[Change, ...]
    macs_before: int
    macs_after: int
    at_example_size: bool
    """Whether the MACs were counted with an example for run-time sizes."""


@dataclass(frozen=True)
class Fixed:
    repairs: list[Repair]
    remaining: list[Violation]
    """With the added ops that the target does not list."""


def violations(session: Session, target: Target, progress: Progress = no_progress) -> list[Violation]:
    return _violations(session, Planner(target), progress)


def rules_for(target: Target, rules: Sequence[Rule] = RULES) -> Sequence[Rule]:
    """The catalogue, with split-grouped and the passes that match nearly every conv only where they repair."""
    planner = Planner(target)
    aimed = [rule for rule in REPAIRS if rule.on_request or rule.name == "split-grouped"]
    return tuple(_as_repair(rule, planner) if rule in aimed else rule for rule in rules)


def fix(session: Session, target: Target, progress: Progress = no_progress) -> Fixed:
    """Each pass of each chain is a step of its own. Raises `Rejected` if a check finds a difference.

    The session's rules are the catalogue, as it is or under this target.
    """
    planner = Planner(target)
    nodes = list(dict.fromkeys(each.node for each in _violations(session, planner, no_progress) if each.repair))
    repairs: list[Repair] = []
    for done, node in enumerate(nodes, 1):
        plan = _plan(session, planner, node)
        open_sizes = session.shown[node.scope.find(node.inputs[0])].static is None
        if changes := _repair(session, planner, node):
            repairs.append(Repair(node.label, changes, plan.untouched.macs, plan.best.macs, open_sizes))
        session.worker.keep_up()
        session.settle(wait=False)
        progress(done, len(nodes))
    session.settle()
    added = [node for repair in repairs for change in repair.changes for node in change.edit.new_nodes]
    unlisted = [
        Violation(node, limit, found)
        for node in added
        if node in node.scope.nodes
        for limit, found in target.unlisted(TrackedGraph(session.shown, node.scope), node).items()
    ]
    return Fixed(repairs, _violations(session, planner, no_progress) + unlisted)


def _plan(session: Session, planner: Planner, node: Node) -> Plan:
    return planner.plan(Site(session.facts, session.shown, node))


def _violations(session: Session, planner: Planner, progress: Progress) -> list[Violation]:
    scopes = [scope for scope in session.model.scopes() if not is_ours(scope)]
    nodes = [node for scope in scopes for node in sorted(scope.nodes)]
    found: list[Violation] = []
    for done, node in enumerate(nodes, 1):
        if broken := planner.target.breaches(TrackedGraph(session.shown, node.scope), node):
            best = _plan(session, planner, node).best
            for limit, value in broken.items():
                found.append(Violation(node, limit, value, () if limit.measure in best.remaining else best.passes))
        progress(done, len(nodes))
    return found


def _repair(session: Session, planner: Planner, conv: Node) -> tuple[Change, ...]:
    """Take the first pass of the best chain, and plan again for the nodes that it leaves."""
    by_name = {rule.name: rule for rule in session.rules}
    changes: list[Change] = []
    waiting = [conv]
    for node in waiting:
        if node in node.scope.nodes and (passes := _plan(session, planner, node).best.passes):
            match = session.match_at(by_name[passes[0]], node.outputs[0], scope_name(node.scope))
            if match.is_sound:  # or else the conv stays, and is reported
                changes += session.apply(match).changes
                waiting += changes[-1].edit.new_nodes
    return tuple(changes)


def _as_repair(rule: Rule, planner: Planner) -> Rule:
    @wraps(rule.body)
    def body(site: Site) -> Build | None:
        plan = planner.plan(site)
        if (chain := next((each for each in plan.repairs if each.passes[0] == rule.name), None)) is None:
            return None
        build = rule.body(site)
        site.conditions[:] = [each for each in site.conditions if each.holds or not each.waivable]  # the target asks
        broken = planner.target.breaches(site.shown, site.root).items()
        found = "; ".join(f"{limit}: {value}" for limit, value in broken if limit.measure not in chain.remaining)
        site.require(f"{planner.target.name} rejects the conv", True, found, DOCUMENTED)
        found = " → ".join(plan.best.passes)
        if chain is not plan.best:
            found += " is better"
        site.prefer("it starts the best repair", chain is plan.best, found, PREFERENCE)
        return build

    return replace(rule, body=body, on_request=False)

"""A model against a target: what breaks its limits, and repairing all that can be."""

from __future__ import annotations

from dataclasses import dataclass

from ..graph.analysis.tracked_graph import TrackedGraph
from ..graph.ir.parts import Node
from ..passes.kit.site import Site
from ..targets import Limit, Target
from ..targets.chains import Plan, Planner
from .history import Change
from .index import Progress, is_ours, no_progress
from .session import Session


@dataclass(frozen=True)
class Violation:
    """A limit that a node breaks, or a fault that a compiler has with it."""

    node: Node
    limit: Limit
    found: str
    repair: tuple[str, ...] = ()
    """The passes that repair it, in order. Empty where none does."""
    region: tuple[Node, ...] = ()
    """From a compiler: the fewest nodes that show the fault together. `node` is the last."""


@dataclass(frozen=True)
class Repair:
    """The steps that were taken for one node."""

    at: str
    changes: tuple[Change, ...]
    macs_before: int
    macs_after: int
    at_example_size: bool
    """Whether the MACs were counted with an example for run-time sizes."""

    @property
    def added(self) -> list[Node]:
        """With those that a later step of it has replaced."""
        return [node for change in self.changes for node in change.edit.new_nodes]


@dataclass(frozen=True)
class Fixed:
    """What `fix` did, and what it could not."""

    repairs: list[Repair]
    remaining: list[Violation]
    """With the added ops that the target does not list."""


def violations(session: Session, target: Target, progress: Progress = no_progress) -> list[Violation]:
    return _violations(session, Planner(target), progress)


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
    added = [node for repair in repairs for node in repair.added]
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


def _repair(session: Session, planner: Planner, first: Node) -> tuple[Change, ...]:
    """Take the first pass of the best chain, and plan again for the nodes that it leaves."""
    by_name = {rule.name: rule for rule in session.rules}
    changes: list[Change] = []
    waiting = [first]
    for node in waiting:
        if node in node.scope.nodes and (passes := _plan(session, planner, node).best.passes):
            match = session.match_rooted_at(by_name[passes[0]], node)
            if match and match.is_sound:  # or else the node stays, and is reported
                changes += session.apply(match).changes
                waiting += changes[-1].edit.new_nodes
    return tuple(changes)

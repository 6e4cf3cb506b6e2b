"""Choosing the target that a session's matches are for, and what the passes become under it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import wraps

from ..graph.analysis.tracked_graph import TrackedGraph
from ..graph.analysis.what_if import FactsAfterEdit
from ..graph.errors import InvalidGraph, Undecided, UserError
from ..graph.ir.parts import Node, Part
from ..passes.catalogue import REPAIRS, RULES, TIDY
from ..passes.kit.rule import Build, Match, Rule
from ..passes.kit.site import Site
from ..targets import Limit, Target, load_target
from ..targets.chains import Planner
from .session import Session

PREFERENCE = "The best chain repairs the most, then adds the fewest ops that the target lacks, then takes fewest MACs."
SIMPLER_IS_NOT_BETTER = "A simpler graph is no use if the target then rejects it. The step is right, if you ask for it."
_ONLY_AS_REPAIRS = [rule.name for rule in REPAIRS if rule.on_request or rule.name == "split-grouped"]


def set_target(session: Session, target: str) -> None:
    """By name or path, or "" for none. Plugins stay as they are."""
    if target != session.target:
        ours = {rule.name for rule in RULES}
        plugins = [rule for rule in session.rules if rule.name not in ours]
        rules = RULES
        if target:
            rules = sorted(rules_for(load_target(target)), key=lambda rule: rule.name not in _ONLY_AS_REPAIRS)
        session.use([*rules, *plugins], target)


def rules_for(target: Target) -> Sequence[Rule]:
    """Passes that match nearly every conv match only where they repair, and `tidy` adds no violation."""
    planner = Planner(target)

    def under_target(rule: Rule) -> Rule:
        if rule in REPAIRS and rule.name in _ONLY_AS_REPAIRS:
            return _as_repair(rule, planner)
        return _within_limits(rule, target) if rule in TIDY else rule

    return tuple(map(under_target, RULES))


def _as_repair(rule: Rule, planner: Planner) -> Rule:
    @wraps(rule.body)
    def body(site: Site) -> Build | None:
        plan = planner.plan(site)
        if (chain := next((each for each in plan.repairs if each.passes[0] == rule.name), None)) is None:
            return None
        build = rule.body(site)
        site.conditions[:] = [each for each in site.conditions if each.holds or not each.waivable]  # the target asks
        broken = planner.target.breaches(site.shown, site.root)
        repaired = [limit for limit in broken if limit.measure not in chain.remaining]
        found = "; ".join(f"{limit}: {broken[limit]}" for limit in repaired)
        sources = "; ".join(dict.fromkeys(limit.source for limit in repaired))
        site.require(f"{planner.target.name} rejects the node", True, found, sources)
        found = " → ".join(plan.best.passes)
        if chain is not plan.best:
            found += " is better"
        site.prefer("it starts the best repair", chain is plan.best, found, PREFERENCE)
        return build

    return replace(rule, body=body, on_request=False)


def _within_limits(rule: Rule, target: Target) -> Rule:
    @wraps(rule.body)
    def body(site: Site) -> Build | None:
        build = rule.body(site)
        if build is None or not all(each.holds or each.waivable for each in site.conditions):
            return build
        try:
            edit = Match(rule, site, build).edit()
        except (InvalidGraph, Undecided, UserError):
            return build  # its preview will say so
        after = TrackedGraph(FactsAfterEdit(site.shown.facts, edit), site.scope, reads=site.reads)
        if added := _broken(target, after, edit.added) - _broken(target, site.shown, edit.removed):
            found = f"{target.name} wants {next(iter(added))}"
            site.prefer(f"it adds no violation of {target.name}", False, found, SIMPLER_IS_NOT_BETTER)
        return build

    return replace(rule, body=body)


def _broken(target: Target, reader: TrackedGraph, parts: Iterable[Part]) -> Counter[Limit]:
    nodes = [part for part in parts if isinstance(part, Node) and part.scope is reader.scope]
    return Counter(
        limit for node in nodes for limit in target.breaches(reader, node) if not limit.is_inherited_by(node)
    )

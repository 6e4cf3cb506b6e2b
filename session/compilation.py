"""A model before a target's real compiler: its verdicts as violations, and repairing until it agrees."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..graph.errors import UserError
from ..graph.ir.parts import Node
from ..passes.kit.rule import Rule
from ..targets import Limit, Target
from ..targets.compilers.judge import Fault, Judgement, Problem, judge
from ..targets.compilers.process import TIME_LIMIT, Compiler
from ..targets.cures import Cure, CureFinder
from ..targets.sandbox import Sandbox
from ..targets.target import Bound
from .history import Change
from .index import Progress, no_progress
from .repair import Fixed, Repair, Violation
from .session import Session

MOST_ROUNDS = 6
"""A refusal can hide a wrong number, so the repaired model is compiled again."""

_WORDING = {Problem.REFUSED: "refused", Problem.ON_CPU: "left to the CPU", Problem.WRONG: "computed wrongly"}


@dataclass(frozen=True, eq=False)
class Compilation:
    """What a compiler said of the model as it was then."""

    compiler: str
    judgement: Judgement
    violations: list[Violation]
    cures: dict[Fault, Cure]

    def is_worse_than(self, other: Compilation) -> bool:
        """A wrong number is worse than a refusal, since nothing tells of it."""
        mine, theirs = ([fault.problem for fault in each.judgement.faults] for each in (self, other))
        return len(mine) > len(theirs) or mine.count(Problem.WRONG) > theirs.count(Problem.WRONG)

    def __str__(self) -> str:
        found = self.judgement
        if found.not_compared:
            numbers = f"Not all numbers were compared: {found.not_compared}."
        elif found.error is None:
            numbers = "Where it compiled, its numbers were compared with the CPU's."
        else:
            numbers = f"The outputs are off the CPU's by {found.error:.2%} of their largest value."
        taken = found.nodes - len({node for fault in found.faults for node in fault.nodes})
        return f"Judged by {self.compiler}, which passes {taken:,} of {found.nodes:,} nodes. {numbers}"


def compiler_for(target: Target, time_limit: float | None = None) -> Compiler:
    if target.compiler is None:
        raise UserError(f"The target {target.name} has no compiler that graphedit can run; qnn-htp and tosa have one.")
    return Compiler(target.compiler, TIME_LIMIT if time_limit is None else time_limit)


def compile_model(session: Session, target: Target, compiler: Compiler, progress: Progress) -> Compilation:
    """The model is not changed."""
    return _compiled(session, compiler, CureFinder(target, compiler), progress)


def fix_by_compiler(
    session: Session,
    target: Target,
    compiler: Compiler,
    progress: Progress = no_progress,
    known: Compilation | None = None,
) -> tuple[Fixed, Compilation]:
    """Each pass is a step of its own. Raises `Rejected` if a check finds a difference.

    `known` is the compiler's verdict on the model as it is, if there is one.
    """
    finder, repairs = CureFinder(target, compiler), list[Repair]()
    compilation = known or _compiled(session, compiler, finder, progress)
    harmful: set[Node] = set()
    for _ in range(MOST_ROUNDS):
        position = session.history.position
        cures = [(fault, cure) for fault, cure in compilation.cures.items() if harmful.isdisjoint(fault.nodes)]
        if not (made := {fault: repair for fault, cure in cures if (repair := _repair(session, fault, cure))}):
            break
        try:
            session.settle()
            after = _compiled(session, compiler, finder, progress)
        except UserError:  # stopped, or out of time: nothing stays that the compiler has not seen in its place
            _take_back(session, position)
            raise
        if not after.is_worse_than(compilation):
            compilation, repairs = after, [*repairs, *made.values()]
            continue
        _take_back(session, position)  # right alone, and wrong among its neighbours
        blamed = {node for fault in after.judgement.faults for node in fault.nodes}
        guilty = [fault for fault, repair in made.items() if not blamed.isdisjoint(repair.added)]
        harmful |= {node for fault in guilty or made for node in fault.nodes}
    left = [replace(each, repair=()) if each.node in harmful else each for each in compilation.violations]
    return Fixed(repairs, left), replace(compilation, violations=left)


def _take_back(session: Session, position: int) -> None:
    if session.history.position > position:
        session.history.drop(session.history.steps[position])


def _compiled(session: Session, compiler: Compiler, finder: CureFinder, progress: Progress) -> Compilation:
    judgement = judge(compiler, session.shown, progress)
    sandbox, faults = Sandbox(session.facts, session.shown), sorted(judgement.faults, key=lambda each: each.nodes[0])
    cures: dict[Fault, Cure] = {}
    for done, fault in enumerate(faults):
        if cure := finder.find(sandbox, fault, lambda done=done: progress(done, len(faults))):
            cures[fault] = cure
    violations = [_violation(fault, cures.get(fault), compiler.backend.name) for fault in faults]
    return Compilation(compiler.backend.name, judgement, violations, cures)


def _violation(fault: Fault, cure: Cure | None, compiler: str) -> Violation:
    limit = Limit(fault.problem.value, Bound((False,)), compiler, wording=_WORDING[fault.problem])
    chain = tuple(rule.name for rule in cure.rules) if cure else ()
    return Violation(fault.nodes[-1], limit, fault.detail, chain, fault.nodes)


def _repair(session: Session, fault: Fault, cure: Cure) -> Repair | None:
    if not all(node in node.scope.nodes for node in fault.nodes):
        return None  # another repair has taken it
    sandbox = Sandbox(session.facts, session.shown)
    before, nodes, changes = sandbox.macs(*fault.nodes), list(fault.nodes), list[Change]()
    for rule in cure.rules:
        changes += _apply_at(session, rule, nodes)
        nodes = [*fault.nodes, *(node for change in changes for node in change.edit.new_nodes)]
    after = sandbox.macs(*(node for node in nodes if node in node.scope.nodes))
    return Repair(fault.nodes[-1].label, tuple(changes), before, after, False) if changes else None


def _apply_at(session: Session, rule: Rule, nodes: Sequence[Node]) -> list[Change]:
    changes: list[Change] = []
    for node in nodes:
        if (match := session.match_rooted_at(rule, node)) and match.is_sound:
            changes += session.apply(match).changes
    return changes

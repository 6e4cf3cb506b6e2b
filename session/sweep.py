"""Holding a target's limits against its compiler, on small random convs."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..graph.ir.model import Model
from ..targets import Target
from ..targets.compilers.judge import Fault, judge
from ..targets.compilers.process import Compiler
from ..targets.random_convs import RandomConv, random_conv
from .check.worker import Worker
from .index import no_progress
from .repair import Violation, fix, violations
from .session import Session


@dataclass(frozen=True)
class Swept:
    """One conv: what `lint` and the compiler say of it, and what `fix` makes of it."""

    index: int
    conv: RandomConv
    violations: list[Violation]
    risks: list[Violation]
    fault: Fault | None
    chain: tuple[str, ...]
    is_called_clean: bool
    """By `fix`, which may have had nothing to do."""
    fault_after_fix: Fault | None

    @property
    def agrees(self) -> bool:
        return bool(self.violations) == bool(self.fault)


def sweep(target: Target, compiler: Compiler, worker: Worker, seed: int, count: int) -> Iterator[Swept]:
    def fault_in(session: Session) -> Fault | None:
        return next(iter(judge(compiler, session.shown, no_progress, narrow=False).faults), None)

    for index in range(count):
        conv = random_conv(seed, index)
        session = Session(Model(conv.model()), worker=worker)
        found, fault = violations(session, target), fault_in(session)
        fixed = fix(session, target)
        chain = tuple(dict.fromkeys(change.rule for repair in fixed.repairs for change in repair.changes))
        risks, certain = ([each for each in found if each.limit.is_risk == wanted] for wanted in (True, False))
        after = fault_in(session) if chain else fault
        yield Swept(index, conv, certain, risks, fault, chain, not fixed.remaining, after)

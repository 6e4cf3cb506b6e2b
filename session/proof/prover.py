"""Asking for proofs. They are made in another process, so a solver can neither hold the screen nor take it down."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from ...graph.child import Child, NoAnswer
from ...maths.condition import Condition
from ...maths.law import Law
from ...maths.proof.verdict import Proof, Verdict
from .stored import stored_proof

PATIENCE = 120
"""Seconds for one law. The solver's own limit does not depend on the clock, and is normally reached long before."""


@dataclass(frozen=True)
class LawReport:
    """A law's verdict, and that of the same law without each of its conditions."""

    law: Law
    proof: Proof
    without: dict[Condition, Proof]


def worst(proofs: Sequence[Proof]) -> Proof:
    """A pass is as well proved as the worst of its laws."""
    return min(proofs, key=lambda proof: proof.verdict.rank)


class Prover:
    """Nothing starts until the first question."""

    def __init__(self, patience: float = PATIENCE) -> None:
        self._child = Child(f"{__package__}.server", patience)
        self._turn = threading.Lock()
        self._background = ThreadPoolExecutor(1, "prover")
        self._answers: dict[tuple[Law, tuple[int, ...]], Proof] = {}
        self._statuses: dict[Law, Future[Proof]] = {}
        self.begun: list[Future[Proof]] = []
        """In the background, whether or not they have ended."""

    def close(self) -> None:
        self._child.close()
        self._background.shutdown(wait=False, cancel_futures=True)

    def prove(self, law: Law, without: Sequence[Condition] = ()) -> Proof:
        """Waits for the answer. Ours are proved anew as well."""
        question = law, tuple(map(law.conditions.index, without))
        with self._turn:
            try:
                if question not in self._answers:
                    [self._answers[question]] = self._child.ask(question)
            except NoAnswer as cause:
                return Proof(Verdict.UNKNOWN, f"the solver gave no answer: {cause}")
        return self._answers[question]

    def report(self, law: Law, conditions: bool = True) -> LawReport:
        proof = self.prove(law)
        dropped = law.conditions if conditions and proof.verdict.holds else ()
        return LawReport(law, proof, {each: self.prove(law, [each]) for each in dropped})

    def status(self, law: Law) -> Future[Proof]:
        """Done at once for our own laws. Any other is proved in the background, once."""
        if law not in self._statuses:
            if proof := stored_proof(law):
                self._statuses[law] = Future()
                self._statuses[law].set_result(proof)
            else:
                self._statuses[law] = self._background.submit(self.prove, law)
                self.begun.append(self._statuses[law])
        return self._statuses[law]

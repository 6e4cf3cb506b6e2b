"""The process in which laws are proved and counterexamples run. It imports z3 only when a question needs it."""

from collections.abc import Iterator, Sequence

from ...graph.child import serve
from ...maths.law import Law
from ...maths.proof.claim import Claim, without
from ...maths.proof.search import Search
from ...maths.proof.verdict import Proof, Verdict
from .replay import confirmed

RUNS, RUNS_IF_UNSPELLABLE = 400, 24


def judged(law: Law) -> Proof:
    from ...maths.proof.prover import prove

    return _confirmed(law, prove(law))


def judged_without(law: Law, dropped: Sequence[int]) -> Proof:
    """Of the law that lacks these of its conditions. It is expected to fail, so numbers come before the solver."""
    conditions = [law.conditions[index] for index in dropped]
    weaker = without(law, *conditions)
    runs = RUNS_IF_UNSPELLABLE if all(each.to_spell for each in conditions) else RUNS
    if found := Search(Claim(weaker), breaking=[each.holds for each in conditions]).first(runs):
        return _confirmed(weaker, Proof(Verdict.REFUTED, found.cause, found))
    return judged(weaker)


def _confirmed(law: Law, proof: Proof) -> Proof:
    if proof.counterexample is None:
        return proof
    if example := confirmed(law, proof.counterexample):
        return Proof(Verdict.REFUTED, proof.detail, example)
    return Proof(Verdict.UNKNOWN, "it fails by our arithmetic, and no runtime confirms that")


def _answer(request: tuple[Law, Sequence[int]]) -> Iterator[Proof]:
    law, dropped = request
    yield judged_without(law, dropped) if dropped else judged(law)


if __name__ == "__main__":
    serve(_answer)

"""The solver against numpy. A law is broken in one place, and the solver is asked with no search before it.

Nothing else would show a formula for the cells that is wrong on both sides alike.
"""

import random
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from pathlib import Path

import pytest

from graphedit.maths import rows
from graphedit.maths.proof.claim import Claim, without
from graphedit.maths.proof.prover import _Attempt
from graphedit.maths.proof.search import Search
from graphedit.maths.proof.solver import OutOfReach
from graphedit.maths.term import Term, apply, term
from graphedit.passes.catalogue import RULES
from graphedit.passes.toml_rules.file import read_laws

HERE = Path(__file__).parent
LAWS = [
    *dict.fromkeys(law for rule in RULES for law in rule.laws),
    *(law for path in sorted(HERE.glob("rules/*.toml")) if "# proved" in path.read_text() for law in read_laws(path)),
    *[law for law in read_laws(HERE / "more_rules.toml") if law.name.startswith("proved")][::3],
]
OTHER_OP = {"+": "-", "-": "+", "*": "+", "//": "ceil", "ceil": "//", "max": "min", "min": "max"}
MUTANTS = 1
"""For each law."""


def mutants(part):
    """Each with one amount off by one, one operator changed, or one op or rearrangement left out."""
    if isinstance(part, Term):
        yield from (part + 1, part - 1)
        if (formula := part.definition).op in OTHER_OP:
            yield apply(OTHER_OP[formula.op], *formula.operands)
    elif type(part) is int:
        yield term(part + 1)
    elif is_dataclass(part) and not isinstance(part, rows.Data | rows.Weights):
        if isinstance(part, rows.Relu | rows.Pad | rows.Slice | rows.Flipped):
            yield part.x if isinstance(part, rows.Op) else part.w
        for each in fields(part):
            yield from (replace(part, **{each.name: other}) for other in mutants(getattr(part, each.name)))


def moved(row):
    """Every cell one place on. That keeps the sizes, so it comes down to the formula for the cells."""
    yield rows.Pad(row, 1, -1)
    if isinstance(row, rows.Op):
        yield from (replace(row, x=each) for each in moved(row.x))


@pytest.mark.parametrize("law", LAWS, ids=lambda law: law.name)
def test_the_solver_proves_no_mutant_that_numpy_refutes(law):
    draw = random.Random(law.name)
    changed = [*mutants(law.after)]
    afters = [*draw.sample(changed, min(MUTANTS, len(changed))), draw.choice([*moved(law.after)])]
    refuted = 0
    for mutant in [*(replace(law, after=each) for each in afters), *(without(law, c) for c in law.conditions[:1])]:
        claim = Claim(mutant, biased=True)
        if Search(claim).first(16):
            refuted += 1
            with suppress(OutOfReach):
                assert not _Attempt(claim)._holds({}, ()), mutant.after
    assert refuted

import os
from dataclasses import dataclass

import onnx
import pytest
from oracle import assert_equivalent

from graphedit.graph.ir.assemble import assemble
from graphedit.graph.ir.model import Model
from graphedit.session.session import Session

CHECKED = "MUTANTS" not in os.environ
"""A mutant has to be caught by the oracle alone, which also saves starting the check's process for each."""


@dataclass
class Rewritten:
    model: onnx.ModelProto
    steps: int
    refusals: list[str]
    """The reasons of the near misses that remain."""


@pytest.fixture
def rewrite(worker):
    """Apply a rule everywhere, or only `at` one node. The oracle and the product's own check must both agree."""

    def rewrite(rule, model, sizes=({},), step=0.0, at=None, judge=assert_equivalent):
        session = Session(Model(model), [rule], verify=CHECKED, worker=worker)
        taken = session.apply(session.match_at(rule, at)) if at else session.apply_all(rule)
        changes = taken.changes if taken else ()
        result = assemble(session.model)
        if changes:
            judge(model, result, sizes, step)
        for change in changes if CHECKED else ():
            assert change.check.result().passed, f"{change.at}: {change.check.result()}"
        return Rewritten(result, len(changes), [match.reason for match in session.matches(rule) if match.failed])

    return rewrite

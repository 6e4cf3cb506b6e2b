"""All that each pass shows, pinned. Work a changed number out on paper before `--snapshot-update` accepts it."""

import onnx
import pytest

from graphedit.graph.ir.model import Model
from graphedit.passes.catalogue import RULES
from graphedit.samples.catalogue import FOLDER
from graphedit.session.session import Session
from tests.passes.corners import working


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_the_working_on_its_sample(rule, snapshot):
    session = Session(Model(onnx.load(FOLDER / f"{rule.name}.onnx")), [rule], verify=False)
    assert working(session.matches(rule)) == snapshot

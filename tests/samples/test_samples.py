import onnx
import pytest

from graphedit.graph.diff.report import Diff
from graphedit.graph.io.files import load
from graphedit.graph.ir.model import Model
from graphedit.passes.catalogue import RULES
from graphedit.passes.kit.rule import Purpose
from graphedit.samples.catalogue import BUILDERS, FOLDER, samples
from graphedit.session.session import Session

CORE = [rule for rule in RULES if rule.purpose == Purpose.CORE]


def test_the_catalogue_lists_every_file():
    assert sorted(path for _, path, _ in samples()) == sorted(FOLDER.glob("*.onnx"))


@pytest.mark.parametrize("name", BUILDERS)
def test_a_sample_is_what_its_builder_writes(name):
    onnx.checker.check_model(FOLDER / f"{name}.onnx", full_check=True)
    assert Diff.between(load(FOLDER / f"{name}.onnx"), Model(BUILDERS[name]())).differences == []


@pytest.mark.parametrize("rule", CORE, ids=lambda rule: rule.name)
def test_each_core_pass_has_a_sample_with_a_match_and_a_near_miss_and_is_in_the_tour(rule):
    assert {match.status for match in Session(load(FOLDER / f"{rule.name}.onnx")).matches(rule)} == {
        "match",
        "near-miss",
    }
    assert "match" in {match.status for match in Session(load(FOLDER / "tour.onnx")).matches(rule)}

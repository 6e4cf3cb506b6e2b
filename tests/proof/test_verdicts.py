"""The solver's verdicts: on our laws, on rules that users might write, and on the lessons' faulty ones."""

from dataclasses import replace
from pathlib import Path

import pytest
import z3

from graphedit.maths.condition import Condition
from graphedit.maths.proof.claim import fingerprint
from graphedit.maths.proof.prover import prove
from graphedit.maths.proof.verdict import Failure, Verdict
from graphedit.passes.catalogue import RULES
from graphedit.passes.core.flatten_atrous.laws import FLAT_CONV
from graphedit.passes.toml_rules.file import read_laws
from graphedit.passes.toml_rules.syntax import RuleText, parse_law
from graphedit.session.proof.server import judged, judged_without
from graphedit.session.proof.stored import stored_proof, stored_rows
from graphedit.teach.mistakes import MISTAKES
from graphedit.teach.rules_to_mend import TO_MEND

HERE = Path(__file__).parent
LAWS = {f"{rule.name}: {law.name}": law for rule in RULES for law in rule.laws}
REWRITE_THE_TABLE = "run `python -m graphedit.session.proof.stored`"


@pytest.mark.parametrize("name", LAWS)
def test_each_law_is_proved_as_the_preview_says(name):
    proof = judged(LAWS[name])
    assert proof.verdict == Verdict.PROVED
    assert "bias" not in proof.detail
    assert stored_proof(LAWS[name]) == proof, REWRITE_THE_TABLE


def test_the_table_has_no_law_that_is_gone():
    assert set(stored_rows()) == {fingerprint(law) for law in LAWS.values()}, REWRITE_THE_TABLE


@pytest.mark.parametrize("name", [name for name, law in LAWS.items() if law.conditions])
def test_each_condition_earns_its_place(name):
    for index, condition in enumerate(LAWS[name].conditions):
        weaker = judged_without(LAWS[name], [index])
        if example := weaker.counterexample:
            assert example.engine == "onnxruntime"
            assert not condition.holds.evaluate(example.values)
            assert max(map(abs, example.values.values())) <= 4
            assert max(example.before.size, *(each.size for each in example.arrays.values())) <= 8
            assert condition.to_spell or example.failure != Failure.INVALID
        else:
            assert weaker.verdict == Verdict.PROVED and condition.to_spell and condition.why, condition.claim


@pytest.mark.parametrize("path", sorted(HERE.glob("rules/*.toml")), ids=lambda path: path.stem)
def test_a_rule_file_gets_the_verdict_in_its_first_line(path):
    [law] = read_laws(path)
    assert judged(law).verdict == path.read_text().split()[1]


@pytest.mark.parametrize("law", read_laws(HERE / "more_rules.toml"), ids=lambda law: law.name)
def test_more_rules_get_the_verdict_in_their_name(law):
    assert judged(law).verdict == law.name.partition("-")[0]


@pytest.mark.parametrize("name", MISTAKES)
def test_the_faulty_rules_of_the_lessons_are_refuted(name):
    [law] = MISTAKES[name].laws
    example = judged(law).counterexample
    assert example.engine == "onnxruntime" and example.failure != Failure.INVALID


def test_tvms_padding_is_right_where_the_pair_does_pad_as_same():
    [law] = MISTAKES["assume-same"].laws
    assumed, wanted = law.after.window, FLAT_CONV.shown.window
    agree = Condition("", assumed.begin.equals(wanted.begin) & assumed.end.equals(wanted.end), "", "")
    assert prove(replace(law, conditions=[*law.conditions, agree])).verdict == Verdict.PROVED


@pytest.mark.parametrize("rule", TO_MEND, ids=lambda rule: rule.name)
def test_the_rules_to_mend_are_wrong(rule):
    assert judged(parse_law(rule)).verdict == Verdict.REFUTED


def test_a_rule_that_a_bias_would_break_says_so():
    rule = RuleText("r", "conv(pad(x, begin=p), w)", "pad(conv(x, w), begin=p)", ["size(w) == 1"])
    assert prove(parse_law(rule)).detail.endswith("only without a bias")


def test_a_failure_that_needs_a_rare_coincidence_is_found_by_the_solver():
    conditions = ["s * d == 391", "s > 1", "d > 1"]
    rule = RuleText("r", "conv(x, w, stride=s, dilation=d)", "conv(x, w, stride=s, dilation=d + 1)", conditions)
    values = judged(parse_law(rule)).counterexample.values
    assert {values["s"], values["d"]} == {17, 23}


def test_a_solver_that_gives_up_proves_nothing(monkeypatch):
    monkeypatch.setattr("graphedit.maths.proof.solver.Question._check", lambda *_, **__: z3.unknown)
    [law] = read_laws(HERE / "rules/slice-into-stride.toml")
    assert prove(law).verdict == Verdict.UNKNOWN

import json
import subprocess
import sys
from pathlib import Path

import pytest

from graphedit.maths.proof.verdict import Verdict
from graphedit.passes.catalogue import fuse_pad
from graphedit.samples.catalogue import samples
from graphedit.session.proof.prover import Prover

RULES = Path(__file__).parent / "rules"


def test_json_has_a_row_for_each_pass(cli):
    code, out, _ = cli("prove", "-p", "split-stride,remove-unused", "--json")
    proved, lawless = json.loads(out)
    assert (code, proved["pass"], proved["verdict"]) == (0, "split-stride", "proved")
    assert (lawless["verdict"], lawless["laws"]) == ("unknown", [])
    assert "checked instead" in lawless["detail"] and len(proved["assumed"]) == 3
    [condition] = proved["laws"][0]["conditions"]
    example = condition["without"]["counterexample"]
    assert example["values"]["s"] % example["values"]["t"] and example["before"] != example["after"]


def test_a_plugin_is_judged_alone_and_a_wrong_one_fails(cli):
    files = [RULES / f"{name}.toml" for name in ("zero-pad-into-max-pool", "pads-add", "contradictory-conditions")]
    code, out, _ = cli("prove", *(word for file in files for word in ("--plugin", file)))
    assert (code, "fuse-pad" in out) == (1, False)
    assert all(words in out for words in ("✗ refuted", "∀ proved", "∅ vacuous", "[−1 −2 0]", "without “a0 >= 0”"))


def test_infinity_is_text_in_json(cli, tmp_path):
    rule = 'name = "r"\nbefore = "pad(x, begin=1, fill=-inf)"\nafter = "pad(x, begin=1)"'
    (file := tmp_path / "r.toml").write_text(f"version = 1\n[[rule]]\n{rule}")
    [row] = json.loads(cli("prove", "--plugin", file, "--json")[1], parse_constant=pytest.fail)
    assert row["counterexample"]["before"][0][0][0] == "-inf"


def test_a_solver_that_takes_too_long_gives_unknown():
    prover = Prover(patience=0.01)
    proof = prover.prove(fuse_pad.laws[0])
    prover.close()
    assert (proof.verdict, "more than 0.01 s" in proof.detail) == (Verdict.UNKNOWN, True)


def test_a_preview_of_our_own_rule_needs_no_solver():
    path = next(path for name, path, _ in samples() if name == "fuse-pad")
    script = f"""
import sys
from graphedit.cli.main import run
from graphedit.session.proof.prover import Prover
Prover.prove = None
run(["explain", {str(path)!r}, "-p", "fuse-pad"])
assert "z3" not in sys.modules
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "∀ proved for all sizes" in result.stdout

"""Each rewrite's laws before the solver."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rich.console import RenderableType
from rich.text import Text

from ..draw import palette
from ..draw.flow import Hanging
from ..draw.proof import Indented, evidence, proof_line, statement
from ..draw.text import plain
from ..maths.calls import row_text
from ..maths.proof.verdict import ASSUMED, Counterexample, Proof, Verdict
from ..passes.catalogue import RULES
from ..passes.kit.rule import Rule
from ..session.passes import rules_in
from ..session.plugins import with_plugins
from ..session.proof.prover import LawReport, Prover, worst
from ..teach.mistakes import MISTAKES
from .terminal import Output, print_json, progress_bar

CHECKED_ONLY = "each step is checked instead"
_BRANCHES = "a law is one chain of ops, and this rewrite splits or joins branches"
_CHANNELS = "a law speaks of a spatial axis, and this rewrite regroups channels"
BEYOND_LAWS = {
    **dict.fromkeys(("split-grouped", "merge-grouped"), _CHANNELS),
    **dict.fromkeys(("merge-pointwise", "fuse-gemm"), "a law speaks of a spatial axis, and this is matrix algebra"),
    **dict.fromkeys(("merge-branches", "merge-duplicates", "nest-concat", "factor-gate", "fuse-hardswish"), _BRANCHES),
    **dict.fromkeys(
        ("infer-layout", "conv1d-to-conv2d", "expand-pixel-shuffle"), "a law has one axis, and this moves several"
    ),
    **dict.fromkeys(("fold-constants", "remove-unused"), "it rewrites any op, and a law has only a few"),
    "fuse-pad-mode": "a law's Pad only fills; this one moves, as it is, into a function with its conv",
}


class Report(NamedTuple):
    """On one pass."""

    rule: Rule
    laws: list[LawReport]

    @property
    def proof(self) -> Proof:
        if self.laws:
            return worst([each.proof for each in self.laws])
        return Proof(Verdict.UNKNOWN, f"{BEYOND_LAWS.get(self.rule.name, 'it states no law')}; {CHECKED_ONLY}")


def prove(names: str, as_json: bool, plugins: Sequence[Path]) -> int:
    known = with_plugins(plugins)
    rules = rules_in(names, [*MISTAKES.values(), *known]) if names else known[len(RULES) :] or known
    with closing(Prover()) as prover:
        if as_json:
            with progress_bar("proving") as progress:
                reports: list[Report] = []
                for rule in rules:
                    progress(len(reports), len(rules))
                    reports.append(Report(rule, [*map(prover.report, rule.laws)]))
            print_json([_row(report) for report in reports])
        else:
            reports = _print(prover, rules, in_full=bool(names or plugins))
    return int(any(report.proof.verdict in (Verdict.REFUTED, Verdict.VACUOUS) for report in reports))


def _print(prover: Prover, rules: Sequence[Rule], in_full: bool) -> list[Report]:
    """Each as soon as it is known."""
    output, reports = Output(), list[Report]()
    listed = [rule for rule in rules if rule.laws or in_full]
    column = max(len(rule.name) for rule in listed) + 2
    for rule in listed:
        with progress_bar(f"proving {rule.name}"):
            reports.append(report := Report(rule, [prover.report(law, in_full) for law in rule.laws]))
        output.print(Hanging(plain(rule.name.ljust(column), palette.STRONG), [proof_line(report.proof)]), end="")
        if in_full:
            parts = (part for each in report.laws for part in _in_full(each, len(rule.laws) > 1))
            output.print(Indented(Text(), *parts), end="")
    if not in_full:
        no_law = Proof(Verdict.UNKNOWN, f"no law can state them; {CHECKED_ONLY}")
        others = Text(", ".join(rule.name for rule in rules if not rule.laws))
        output.print(Hanging(Text("the others".ljust(column), palette.STRONG), [proof_line(no_law), others]), end="")
        output.print(Text("\n-p PASS shows its laws, and what goes wrong without each condition.\n", palette.QUIET))
    output.print(Hanging(Text("assumed  ", palette.QUIET), [Text(each, palette.QUIET) for each in ASSUMED]), end="")
    return reports


def _in_full(report: LawReport, is_one_of_several: bool) -> Iterator[RenderableType]:
    if is_one_of_several:
        yield Text.assemble((report.law.name, "underline"), "  ", proof_line(report.proof, in_brief=True))
    yield from (statement(report.law), evidence(report), Text())


def _row(report: Report) -> dict[str, Any]:
    return {"pass": report.rule.name, **_proof(report.proof), "laws": [*map(_law, report.laws)], "assumed": ASSUMED}


def _law(report: LawReport) -> dict[str, Any]:
    law = report.law
    conditions = [
        {
            "claim": each.claim,
            "formula": each.holds.symbolic,
            "why": each.why,
            "without": _proof(report.without[each]) if each in report.without else None,
        }
        for each in law.conditions
    ]
    sides = {"before": row_text(law.before), "after": row_text(law.after)}
    return {"name": law.name, **sides, **_proof(report.proof), "conditions": conditions}


def _proof(proof: Proof) -> dict[str, Any]:
    example = proof.counterexample
    return {"verdict": proof.verdict, "detail": proof.detail, "counterexample": example and _counterexample(example)}


def _counterexample(example: Counterexample) -> dict[str, Any]:
    return {
        "failure": example.failure,
        "values": _finite(example.values.items()),
        "arrays": _finite(example.arrays.items()),
        **_finite([("before", example.before), ("after", example.after)]),
        "engine": example.engine,
    }


def _finite(named: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """JSON has no infinity, so that is text."""

    def of(value: Any) -> Any:
        if np.ndim(value):
            return [*map(of, value)]
        if value is None or not np.isfinite(value):
            return value and str(value)
        return int(value) if value == int(value) else float(value)

    return {name: of(value) for name, value in named}

"""A law, its verdict, and what goes wrong without each of its conditions."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import replace

from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.segment import Segment
from rich.text import Text

from ..maths.calls import row_text
from ..maths.condition import Condition
from ..maths.law import Law
from ..maths.proof.verdict import FOR_ALL, Proof, Verdict
from ..passes.toml_rules.syntax import PRIMITIVES
from ..session.proof.prover import LawReport, worst
from . import palette
from .flow import Hanging
from .text import plain, printable
from .worked import Worked

SIGNS = {
    Verdict.PROVED: ("∀", palette.GOOD),
    Verdict.BOUNDED: ("≤", palette.GOOD),
    Verdict.REFUTED: ("✗", palette.BAD),
    Verdict.VACUOUS: ("∅", palette.BAD),
    Verdict.UNKNOWN: ("?", palette.CAUTION),
}


def proof_line(proof: Proof | None, in_brief: bool = False) -> Text:
    """None stands for a proof that is still being looked for."""
    if proof is None:
        return Text("… proving", palette.QUIET)
    sign, colour = SIGNS[proof.verdict]
    gap = " " if proof.verdict.holds else ": "
    detail = proof.detail.replace(FOR_ALL, "for all sizes") if in_brief else proof.detail
    return Text.assemble((f"{sign} {proof.verdict}", f"bold {colour}"), gap, printable(detail))


def status_line(proofs: Sequence[Future[Proof]]) -> Text:
    """Of the laws that a preview rests on, in few words."""
    if not all(proof.done() for proof in proofs):
        return proof_line(None)
    proof = worst([proof.result() for proof in proofs])
    detail = "`graphedit prove` shows a counterexample" if proof.counterexample else proof.detail
    return proof_line(replace(proof, detail=detail), in_brief=True)


def notation() -> RenderableType:
    """What a rule may be written with."""
    calls = (
        (op, ", ".join(key if default is None else f"{key}={default}" for key, default in arguments.items()))
        for op, arguments in PRIMITIVES.items()
    )
    return Group(
        *(Hanging(Text(op, palette.ACCENT), [Text(f"({arguments})")]) for op, arguments in calls),
        Text("\nA negative pad crops. A slice's begin and end count the cells that go.", palette.QUIET),
        Text("Amounts: names, numbers, + - * // %, min, max, size(x), size(w); a fill may be -inf.", palette.QUIET),
        Text("Conditions: == != < <= > >=, and, or, not.", palette.QUIET),
    )


def evidence(report: LawReport) -> RenderableType:
    """The counterexample, or what goes wrong without each condition."""
    law, example = report.law, report.proof.counterexample
    parts: list[RenderableType] = [Text(), Worked(law, example)] if example else []
    for condition, weaker in report.without.items():
        parts += [Text(), *_without(law, condition, weaker)]
    return Group(*parts)


def statement(law: Law) -> RenderableType:
    steps = [plain(f"{step.name} = {step.definition.symbolic}") for step in law.steps if step.name != "o"]
    lines: dict[str, Sequence[Text]] = {
        "before": [plain(row_text(law.before))],
        "after": [plain(row_text(law.after))],
        "where": steps,
        "if": [plain(condition.holds.symbolic) for condition in law.conditions],
    }
    return Group(*(Hanging(Text(f"{lead:8}", palette.QUIET), texts) for lead, texts in lines.items() if texts))


def _without(law: Law, condition: Condition, weaker: Proof) -> Iterator[RenderableType]:
    example = weaker.counterexample
    lead = Text.assemble(("without ", palette.QUIET), (f"“{printable(condition.claim)}”", palette.STRONG), ": ")
    if example:
        found = plain(weaker.detail, palette.BAD)
    elif not weaker.verdict.holds:
        found = plain(f"no counterexample; {weaker.detail}", palette.CAUTION)
    elif condition.to_spell:
        found = Text("the maths holds, but it cannot be run")
    else:
        found = Text(f"still {weaker.verdict}, so this condition is not needed", palette.CAUTION)
    why = [plain(condition.why, "italic")] if condition.why else []
    yield Hanging(Text(), [lead + found])
    yield Indented(Hanging(Text(), why), *([Worked(law, example)] if example else []))


class Indented:
    """Unlike Rich's Padding, it adds no spaces behind the lines."""

    def __init__(self, *parts: RenderableType) -> None:
        self._parts = Group(*parts)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for line in console.render_lines(self._parts, options.update_width(max(options.max_width - 2, 1)), pad=False):
            yield from (Segment("  " if any(each.text for each in line) else ""), *line, Segment.line())

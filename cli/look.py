"""The commands that only look."""

from collections.abc import Iterable
from pathlib import Path

from rich.segment import Segment, Segments
from rich.table import Table
from rich.text import Text

from ..draw import palette
from ..draw.graph.outline import outline_scope
from ..draw.graph.picture import Picture
from ..draw.preview import cost_line, explanation, refusal_line, verdict_line
from ..draw.summary import summary
from ..draw.text import counted, plain
from ..graph.files import load
from ..passes.catalogue import RULES, rules_named
from ..passes.kit.rule import Match, Rule
from ..session.check.verdict import Outcome
from ..session.session import Session
from .arguments import parse_shapes
from .terminal import Output, print_json, progress_bar

READING_WIDTH = 100


def open_session(path: Path, shapes: Iterable[str], verify: bool = True) -> Session:
    given = parse_shapes(shapes)
    with progress_bar("reading"):
        return Session(load(path), shapes=given, verify=verify)


def show(path: Path, shapes: Iterable[str]) -> int:
    output = Output()
    with open_session(path, shapes) as session:
        output.print(plain(f"{path.name} · {summary(session.facts)}", palette.STRONG), soft_wrap=True)
        for scope in session.model.scopes():
            output.print()
            if scope is not session.model.main:
                output.print(plain(" › ".join(scope.path), palette.STRONG), soft_wrap=True)
            lines = Picture(outline_scope(scope, session.shown)).lines({})
            output.print(Segments(segment for line in lines for segment in (*line, Segment.line())), crop=False)
    return 0


def passes(as_json: bool) -> int:
    if as_json:
        print_json([{"name": rule.name, "summary": rule.summary} for rule in RULES])
        return 0
    table = Table.grid(padding=(0, 2))
    for rule in RULES:
        table.add_row(Text(rule.name, palette.STRONG), rule.summary)
    Output().print(table)
    return 0


def matches(path: Path, names: str, as_json: bool, shapes: Iterable[str]) -> int:
    rules = rules_named(names) if names else RULES
    with open_session(path, shapes) as session:
        found = {rule: _search(session, rule) for rule in rules}
    if as_json:
        print_json(
            [
                {"pass": rule.name, "at": match.at, "status": match.status, "reason": match.reason}
                for rule, listed in found.items()
                for match in listed
            ]
        )
        return 0
    output = Output()
    for rule, listed in found.items():
        near = sum(bool(match.failed) for match in listed)
        tally = f"{counted(len(listed) - near, 'match', 'matches')}, {counted(near, 'near miss', 'near misses')}"
        output.print(Text.assemble((rule.name, palette.STRONG), (f"  {tally}", palette.QUIET)))
        for match in listed:
            sign = Text(palette.NEAR_MISS, palette.CAUTION) if match.failed else Text(palette.MATCH, palette.ACCENT)
            reason = plain(f"  {match.reason}" * bool(match.failed), palette.QUIET)
            output.print(Text.assemble("  ", sign, " ", plain(_place(match)), reason), soft_wrap=True)
    return 0


def explain(path: Path, names: str, at: str | None, shapes: Iterable[str]) -> int:
    rules, output = rules_named(names), Output()
    output.width = min(output.width, READING_WIDTH)
    differs = False
    with open_session(path, shapes) as session:
        for rule in rules:
            if not (found := [session.match_at(rule, at)] if at else _search(session, rule)):
                output.print(plain(f"{rule.name} has no match or near miss in {path.name}."))
            for match in found:
                preview = session.preview(match)
                output.rule(plain(f"{rule.name} at {_place(match)}", palette.STRONG), style=palette.QUIET, align="left")
                output.print(Text(f"{rule.summary}\n", palette.QUIET))
                output.print(explanation(preview, reasons=True))
                if preview.check and (costs := preview.costs()):
                    output.print(cost_line(costs))
                    output.print(verdict_line(verdict := preview.check.result()))
                    differs |= verdict.outcome == Outcome.DIFFERS
                else:
                    output.print(refusal_line(preview))
                output.print()
    return int(differs)


def _search(session: Session, rule: Rule) -> list[Match]:
    with progress_bar(f"searching {rule.name}") as progress:
        return session.matches(rule, progress)


def _place(match: Match) -> str:
    inside = " › ".join(name for name in match.root.scope.path if name != "main")
    return f"{match.at} (in {inside})" if inside else match.at

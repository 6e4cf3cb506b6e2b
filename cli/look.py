"""The commands that only look."""

import itertools
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from rich.table import Table
from rich.text import Text

from ..draw import palette
from ..draw.graph.outline import View
from ..draw.graph.overview import Located, costs_line, findings_in, picture_of_block
from ..draw.text import counted, plain
from ..graph.blocks.overview import Overview
from ..graph.ir.parts import Node
from ..passes.catalogue import TIDY
from ..passes.kit.rule import Match
from ..session.passes import rules_in
from ..session.plugins import with_plugins
from ..session.repair import violations
from ..session.session import Session
from ..session.set_target import set_target
from ..targets import load_target
from .opening import open_session, search
from .show import print_graphs, print_heading
from .terminal import Output, print_json, progress_bar


def show_findings(path: Path, shapes: Iterable[str], as_overview: bool, target: str) -> int:
    output = Output()
    with open_session(path, shapes) as session:
        rejected = _rejected(session, target) if target else []
        print_heading(output, path, session.shown, session.weights)
        if as_overview:
            _print_overview(output, session, rejected)
        else:
            print_graphs(output, session.shown, rejected)
        if target:
            tally = plain(f" {counted(len(rejected), 'violation')} of {session.target}")
            output.say(Text.assemble((palette.VIOLATION, palette.BAD), tally))
    return 0


def _rejected(session: Session, target: str) -> list[Node]:
    set_target(session, target)
    with progress_bar("looking for violations") as progress:
        return [each.node for each in violations(session, load_target(target), progress)]


def _print_overview(output: Output, session: Session, rejected: list[Node]) -> None:
    with progress_bar("finding blocks") as progress:
        overview = Overview(session.shown, progress)
        overview.choose_sizes(progress)
    hierarchy, rules = overview.hierarchy, [rule for rule in session.rules if not rule.on_request]
    roots = {rule.name: [match.root for match in search(session, rule) if not match.failed] for rule in rules}
    findings = partial(
        findings_in, [Located(hierarchy, nodes) for nodes in roots.values()], Located(hierarchy, rejected)
    )
    output.say(costs_line(overview))
    output.print()
    output.picture(picture_of_block(overview, hierarchy.root, findings, View()), {})
    if counts := ", ".join(f"{len(nodes):,} {name}" for name, nodes in roots.items() if nodes):
        output.say(Text.assemble((palette.MATCH, palette.ACCENT), plain(f" matches: {counts}")))


def passes(as_json: bool, plugins: Iterable[Path]) -> int:
    rules = with_plugins(plugins)
    if as_json:
        print_json([{"name": rule.name, "summary": rule.summary} for rule in rules])
        return 0
    table = Table.grid(padding=(0, 2))
    for purpose, members in itertools.groupby(rules, lambda rule: rule.purpose):
        table.add_row(Text(purpose, f"italic {palette.QUIET}"))
        for rule in members:
            table.add_row(plain(f"  {rule.name}", palette.STRONG), plain(rule.summary))
    table.add_row(Text("tidy", palette.STRONG), f"{', '.join(rule.name for rule in TIDY)}, until none matches")
    Output().print(table)
    return 0


def matches(path: Path, names: str, as_json: bool, shapes: Iterable[str], plugins: Iterable[Path]) -> int:
    with open_session(path, shapes, plugins=plugins) as session:
        rules = rules_in(names, session.rules) if names else session.rules
        found = {rule: search(session, rule) for rule in rules}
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
        if not listed and not names:
            continue
        near = sum(bool(match.failed) for match in listed)
        tally = f"{counted(len(listed) - near, 'match', 'matches')}, {counted(near, 'near miss', 'near misses')}"
        output.print(Text.assemble((rule.name, palette.STRONG), (f"  {tally}", palette.QUIET)))
        if rule.on_request and not names:
            output.print(Text(f"  -p {rule.name} lists them", palette.QUIET))
            continue
        for match in listed:
            sign = Text(palette.NEAR_MISS, palette.CAUTION) if match.failed else Text(palette.MATCH, palette.ACCENT)
            reason = plain(f"  {match.reason}" if match.failed else "", palette.QUIET)
            output.say(Text.assemble("  ", sign, " ", plain(place(match)), reason))
    if not any(found.values()) and not names:
        output.print("No pass matches.")
    return 0


def place(match: Match) -> str:
    inside = " › ".join(match.root.scope.inside)
    return f"{match.at} (in {inside})" if inside else match.at

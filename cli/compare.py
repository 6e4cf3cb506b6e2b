"""The commands that hold two models against each other."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

from ..draw.differences import diff_tally, difference_line
from ..draw.graph.changes import picture_of_changes
from ..draw.graph.outline import View
from ..draw.text import plain
from ..draw.verdict import verdict_line
from ..graph.analysis.facts import Facts
from ..graph.diff.report import Diff
from ..graph.errors import UserError
from ..graph.io.files import load
from ..session.check.final import compare_models
from ..session.check.verdict import NOTHING_TO_TELL, Outcome
from ..session.check.worker import Worker
from .arguments import parse_shapes
from .terminal import Output, print_json, progress_bar


def diff(first: Path, second: Path, as_graph: bool, as_json: bool) -> int:
    with progress_bar("comparing"):
        found = Diff.between(load(first), load(second))
    output = Output()
    if as_json:
        print_json([asdict(difference) for difference in found.differences])
        return int(bool(found.differences))
    if as_graph:
        facts = Facts(found.new.model)
        for scope in facts.model.scopes():
            output.print(plain(" › ".join(scope.path)))
            output.picture(*picture_of_changes(found, scope, facts, View()))
    output.say(*map(difference_line, found.differences))
    output.print(diff_tally(found))
    return int(bool(found.differences))


def verify(first: Path, second: Path, shapes: Iterable[str]) -> int:
    given = parse_shapes(shapes)
    with progress_bar("running both models"), closing(Worker()) as worker:
        verdict = compare_models(load(first), load(second), given, worker).result()
    if verdict.outcome == Outcome.UNCHECKED and verdict != NOTHING_TO_TELL:
        raise UserError(f"Cannot compare {first} and {second}: {verdict.detail}.")
    Output().say(verdict_line(verdict))
    return int(verdict.outcome == Outcome.DIFFERS)

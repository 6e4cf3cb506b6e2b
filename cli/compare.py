"""The commands that hold two models against each other."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path

from ..draw.differences import diff_tally, difference_line
from ..draw.graph.changes import picture_of_changes
from ..draw.graph.outline import View
from ..draw.preview import verdict_line
from ..draw.text import plain
from ..graph.analysis.facts import Facts
from ..graph.analysis.sizes import Fact
from ..graph.diff.report import Diff
from ..graph.errors import Undecided, UserError
from ..graph.io.files import load
from ..graph.ir.model import Model
from ..graph.ir.parts import Tensor
from ..session.check.verdict import NOTHING_TO_TELL, Outcome, Verdict
from ..session.check.whole import interface, trial_between
from ..session.check.worker import Worker
from ..session.shapes import Shapes, with_shapes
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
    for difference in found.differences:
        output.print(difference_line(difference), soft_wrap=True)
    output.print(diff_tally(found))
    return int(bool(found.differences))


def verify(first: Path, second: Path, shapes: Iterable[str]) -> int:
    given = parse_shapes(shapes)
    with progress_bar("running both models"), closing(Worker()) as worker:
        a, b = load(first), load(second)
        if interface(a) != interface(b):
            ends = (f"{', '.join(inputs)} → {', '.join(outputs)}" for inputs, outputs in map(interface, (a, b)))
            verdict = Verdict(Outcome.DIFFERS, "the inputs and outputs are {} in one and {} in the other".format(*ends))
        else:
            try:
                verdict = worker.submit([trial_between(_at_common_sizes(a, b, given), b)]).result()
            except Undecided as unknown:
                verdict = Verdict(Outcome.UNCHECKED, str(unknown))
    if verdict.outcome == Outcome.UNCHECKED and verdict != NOTHING_TO_TELL:
        raise UserError(f"Cannot compare {first} and {second}: {verdict.detail}.")
    Output().print(verdict_line(verdict), soft_wrap=True)
    return int(verdict.outcome == Outcome.DIFFERS)


def _at_common_sizes(first: Model, second: Model, given: Shapes) -> Facts:
    """A size that either model fixes holds for both, so a static copy is compared with its original where it runs."""
    facts, other = with_shapes(Facts(first), given), with_shapes(Facts(second), given)
    sized: dict[Tensor, Fact] = {}
    for entry in first.inputs():
        own, theirs = facts[tensor := Tensor(first.main, entry.name)], other[Tensor(second.main, entry.name)]
        shape = theirs.shape if own.shape is None else own.shape
        if shape and theirs.shape and len(shape) == len(theirs.shape):
            shape = tuple(
                b if isinstance(b, int) and not isinstance(a, int) else a
                for a, b in zip(shape, theirs.shape, strict=True)
            )
        sized[tensor] = replace(own, shape=shape)
    return Facts(first, sized)

"""Printing a model. That needs no session, whose passes take a fifth of the time to import."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from ..draw import palette
from ..draw.graph.outline import outline_scope
from ..draw.graph.picture import Mark, Picture
from ..draw.summary import summary
from ..graph.analysis.cost import WeightCount
from ..graph.analysis.facts import Facts
from ..graph.analysis.size_conditions import input_conditions
from ..graph.io.external import missing_data
from ..graph.io.files import load
from ..graph.ir.parts import Node
from ..session.shapes import with_shapes
from .arguments import parse_shapes
from .terminal import Output, progress_bar


def show(path: Path, shapes: Iterable[str]) -> int:
    given, output = parse_shapes(shapes), Output()
    with progress_bar("reading"):
        shown = with_shapes(facts := Facts(load(path)), given)
    print_heading(output, path, shown, WeightCount(facts).total)
    print_graphs(output, shown)
    return 0


def print_heading(output: Output, path: Path, shown: Facts, weights: int) -> None:
    output.say(f"{path.name} · {summary(shown.model, weights)}", style=palette.STRONG)
    if missing := missing_data(shown.model):
        output.say(missing, style=palette.CAUTION)
    for condition in input_conditions(shown):
        output.say(f"Its branches meet when {condition}.", style=palette.CAUTION)


def print_graphs(output: Output, shown: Facts, rejected: Sequence[Node] = ()) -> None:
    for scope in shown.model.scopes():
        output.print()
        if scope is not shown.model.main:
            output.say(" › ".join(scope.path), style=palette.STRONG)
        output.picture(Picture(outline_scope(scope, shown)), dict.fromkeys(rejected, Mark.VIOLATION))

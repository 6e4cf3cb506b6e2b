"""A forced rewrite failing: an input, both outputs, and the cells that differ."""

from dataclasses import dataclass

import numpy as np
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.text import Text

from ..graph.analysis.sizes import Array, shape_text
from ..graph.analysis.what_if import FactsAfterEdit
from ..passes.kit.rule import Match
from ..session.check.trial import Witness
from ..session.check.verdict import Verdict
from ..teach.counterexample import Counterexample, Smallest
from ..teach.figures.figure import Cell, Figure, Grid, Tone
from . import palette
from .figure import Still
from .preview import conditions
from .subgraphs import Subgraphs
from .text import plain
from .worked import Worked

MOST_ROWS = 6
PAGE_WIDTH = 48
"""Characters."""


def counterexample(match: Match, forced: Counterexample) -> RenderableType:
    blame = conditions(forced.broken, reasons=True)
    heading = Text("What would have prevented it", palette.STRONG)
    if isinstance(forced.result, Smallest):
        smallest = Text("The smallest case that goes wrong", palette.STRONG), Worked(*forced.result)
        graphs = [Text(), forced_graphs(match, forced)] if forced.edit else []
        return Group(*smallest, Text(), heading, blame, *graphs)
    if forced.edit is None:
        return Group(Text("It cannot even be written down, so there is nothing to run.\n", palette.CAUTION), blame)
    shown = [_Grids(forced.result), Text()] if isinstance(forced.result, Witness) else []
    return Group(*shown, heading, blame, Text(), forced_graphs(match, forced))


def forced_graphs(match: Match, forced: Counterexample) -> Subgraphs:
    facts = match.site.shown.facts
    after = FactsAfterEdit(facts, forced.edit, afresh=True) if forced.edit else None
    return Subgraphs.of(match.site.nodes, facts, forced.edit, after)


def forced_figure(forced: Counterexample) -> Figure | None:
    if isinstance(forced.result, Smallest):
        return Worked(*forced.result).figure()
    return _figure(forced.result, PAGE_WIDTH) if isinstance(forced.result, Witness) else None


def forced_line(forced: Counterexample) -> Text:
    result = forced.result
    if result is None:
        return Text("✗ it cannot be forced", f"bold {palette.CAUTION}")
    if isinstance(result, Verdict):
        found = "no difference on the inputs tried" if result.passed else result.detail
        return Text.assemble(("? forced: ", f"bold {palette.CAUTION}"), plain(found))
    if isinstance(result, Smallest):
        found = result.example.cause
    elif result.differs is None:
        found = f"the output is {shape_text(result.after.shape)}, not {shape_text(result.before.shape)}"
    else:
        found = f"{int(result.differs.sum())} of {result.before.size} cells differ"
    return Text.assemble(("✗ forced: ", f"bold {palette.BAD}"), found, (". Nothing is applied.", palette.QUIET))


@dataclass(frozen=True)
class _Grids:
    witness: Witness

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Still(_figure(self.witness, options.max_width))


def _figure(witness: Witness, width: int) -> Figure:
    common = tuple(slice(min(sizes)) for sizes in zip(witness.before.shape, witness.after.shape, strict=False))
    differs = witness.differs
    if differs is None and witness.before.ndim == witness.after.ndim:
        differs = ~np.isclose(witness.before[common].astype(float), witness.after[common].astype(float), atol=1e-4)
    first = (0,) * witness.before.ndim
    if differs is not None and differs.any():
        first = tuple(np.argwhere(differs)[0].tolist())
    elif differs is not None:  # the cells that both have agree, so show the first that only one has
        sizes = zip(witness.before.shape, witness.after.shape, strict=True)
        first = tuple(min(a, b) if a != b else 0 for a, b in sizes)
    outputs = (("the model gives", witness.before), ("the rewrite gives", witness.after))
    form = _telling_apart(witness, first, differs)
    grids = [_grid(title, values, first, differs, width, form) for title, values in outputs]
    given = _grid("for the input", witness.input, (0,) * witness.input.ndim, None, width)
    return Figure([*grids, given], remark="* differs")


def _grid(title: str, values: Array, at: tuple[int, ...], differs: Array | None, width: int, form: str = "") -> Grid:
    """The last two axes, around the cell `at`."""
    at = at if len(at) == values.ndim else (0,) * values.ndim
    if not values.size:
        return Grid(f"{title} nothing:", [], note=shape_text(values.shape))
    at = tuple(min(place, size - 1) for place, size in zip(at, values.shape, strict=True))
    lead, plane = at[:-2], np.atleast_2d(values[at[:-2]]).astype(float)
    row, column = (0, 0, *at)[-2:]
    form = form or _number_format(plane)
    unmarked = "" if differs is None else " "  # leaves room for the * of a cell that differs
    rows = _near(row, plane.shape[0], MOST_ROWS)
    cell = 1 + max(len(format(each, form)) for each in plane[rows, :][:, _near(column, plane.shape[1], width)].flat)
    cell += len(unmarked)
    columns = _near(column, plane.shape[1], max(2, width // cell))
    part = f", at [{','.join(map(str, lead))}]" if plane.size < values.size else ""
    if len(rows) * len(columns) < plane.size:
        part += ", in part"

    def shown(y: int, x: int) -> Cell:
        index = (*lead, y, x)[-values.ndim :]
        wrong = differs is not None and (np.any(np.greater_equal(index, differs.shape)) or differs[index])
        return Cell(format(plane[y, x], form) + ("*" if wrong else unmarked), Tone.WRONG if wrong else Tone.PLAIN)

    return Grid(title, [[shown(y, x) for x in columns] for y in rows], note=f"{shape_text(values.shape)}{part}")


def _telling_apart(witness: Witness, at: tuple[int, ...], differs: Array | None) -> str:
    """A format with enough digits to show the difference at that cell, or "" if the usual ones do."""
    if differs is None or not differs.any():
        return ""
    sides = (witness.before, witness.after)
    if len({float(format(float(side[at]), _number_format(side[at[:-2]].astype(float)))) for side in sides}) == 2:
        return ""
    forms = (f".{digits}g" for digits in range(3, 17))
    return next((form for form in forms if len({format(float(side[at]), form) for side in sides}) == 2), ".17g")


def _number_format(plane: Array) -> str:
    if np.all(plane == np.round(plane)):
        return ".0f"
    largest = np.abs(plane).max()
    return ".1f" if largest >= 2 else ".1e" if largest < 0.01 else ".3f"


def _near(place: int, size: int, most: int) -> range:
    """At most `most` places of an axis, from just before `place`."""
    start = max(0, min(place - 1, size - most))
    return range(start, min(size, start + most))

"""Building a rewrite that should not be made, to see it fail. Nothing here can reach the model."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

from ..graph.build.cut import Cut
from ..graph.errors import InvalidGraph, Undecided, UserError
from ..graph.ir import ops
from ..graph.ir.edit import Edit
from ..graph.ir.parts import Node
from ..maths.law import Law
from ..maths.proof import verdict
from ..passes.kit.notes import Condition
from ..passes.kit.rule import Match
from ..session.check.step import Setting, distinct_calls
from ..session.check.trial import Witness
from ..session.check.verdict import Verdict
from ..session.check.worker import Worker


class Smallest(NamedTuple):
    """The smallest case in which a law goes wrong without a condition."""

    law: Law
    example: verdict.Counterexample


@dataclass(frozen=True)
class Counterexample:
    """A near miss, built and run in spite of the conditions that it breaks."""

    edit: Edit | None
    """None where the rewrite cannot even be written down."""
    broken: list[Condition]
    result: Smallest | Witness | Verdict | None = None
    """A verdict stands in where no input showed a difference, or one side does not run."""


def force(match: Match, worker: Worker) -> Counterexample:
    """The law's smallest counterexample where one of its conditions fails, and else a run of the model's own nodes."""
    if smallest := _smallest(match, worker):
        return Counterexample(_edit(match), match.failed, smallest)
    return force_here(match, worker)


def force_here(match: Match, worker: Worker) -> Counterexample:
    site = match.site
    if (edit := _edit(match)) is None:
        return Counterexample(None, match.failed)
    try:
        cut = Cut.around(site.facts, edit, [*site.nodes, site.root], {})
        trial = Setting(cut, distinct_calls(cut)[0], site.shown.facts).trial()
    except (Undecided, InvalidGraph, UserError):
        return Counterexample(None, match.failed)
    # Where neither side was made for one size, both work on an input small enough to print whole.
    before = [node for node in cut.before.nodes if not site.is_constant(node.outputs[0])]
    free = not any(map(_is_tied_to_sizes, [*before, *edit.new_nodes]))
    return Counterexample(edit, match.failed, worker.witness(replace(trial, any_size=free)).result())


def _edit(match: Match) -> Edit | None:
    try:
        return match.edit() if match.build else None
    except (Undecided, InvalidGraph, UserError):
        return None


def _smallest(match: Match, worker: Worker) -> Smallest | None:
    """Only if the law knows of the first thing that is wrong: a Pad that reflects has no fill to speak of."""
    broken = next((each.source for each in match.failed if not each.waivable), None)
    law = next((law for law in match.site.laws if broken in law.conditions), None)
    if law and broken and (example := worker.prover.prove(law, without=[broken]).counterexample):
        return Smallest(law, example)
    return None


def _is_tied_to_sizes(node: Node) -> bool:
    if node.op not in ops.CONVS:
        return node.op in ops.REGROUPING
    strided = max(node.attribute("strides") or [1]) > 1
    return bool(node.attribute("output_shape")) or (strided and node.attribute("auto_pad", "").startswith("SAME"))

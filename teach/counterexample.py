"""Building a rewrite that should not be made, to see it fail. Nothing here can reach the model."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..graph.build.cut import Cut
from ..graph.errors import InvalidGraph, Undecided, UserError
from ..graph.ir import ops
from ..graph.ir.edit import Edit
from ..graph.ir.parts import Node
from ..passes.kit.notes import Condition
from ..passes.kit.rule import Match
from ..session.check.step import Setting, distinct_calls
from ..session.check.trial import Witness
from ..session.check.verdict import Verdict
from ..session.check.worker import Worker


@dataclass(frozen=True)
class Counterexample:
    """A near miss, built and run in spite of the conditions that it breaks."""

    edit: Edit | None
    """None where the rewrite cannot even be written down."""
    broken: list[Condition]
    result: Witness | Verdict | None = None
    """A verdict stands in where no input showed a difference, or one side does not run."""


def force(match: Match, worker: Worker) -> Counterexample:
    site = match.site
    try:
        if match.build is None:
            return Counterexample(None, match.failed)
        edit = match.edit()
        cut = Cut.around(site.facts, edit, [*site.nodes, site.root], {})
        trial = Setting(cut, distinct_calls(cut)[0], site.shown.facts).trial()
    except (Undecided, InvalidGraph, UserError):
        return Counterexample(None, match.failed)
    # Where neither side was made for one size, both work on an input small enough to print whole.
    before = [node for node in cut.before.nodes if not site.is_constant(node.outputs[0])]
    free = not any(map(_is_tied_to_sizes, [*before, *edit.new_nodes]))
    return Counterexample(edit, match.failed, worker.witness(replace(trial, any_size=free)).result())


def _is_tied_to_sizes(node: Node) -> bool:
    if node.op not in ops.CONVS:
        return node.op in ops.REGROUPING
    strided = max(node.attribute("strides") or [1]) > 1
    return bool(node.attribute("output_shape")) or (strided and node.attribute("auto_pad", "").startswith("SAME"))

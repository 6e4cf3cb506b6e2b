"""Building a rewrite that should not be made, to see it fail. Nothing here can reach the model."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..graph import ops
from ..graph.cut import Cut
from ..graph.edit import Edit
from ..graph.errors import InvalidGraph, Undecided, UserError
from ..passes.kit.notes import Condition
from ..passes.kit.rule import Match
from ..session.check.step import Setting, distinct_calls
from ..session.check.trial import Feed, Noise, Witness
from ..session.check.verdict import Verdict
from ..session.check.worker import Worker

SMALL_SIZES = ((4, 5), (6, 7), (9, 10))


@dataclass(frozen=True)
class Counterexample:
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
    # Nodes that name no size work on an input small enough to print whole.
    free = not any(node.op in ops.REGROUPING for node in cut.before.nodes if not site.is_constant(node.outputs[0]))
    small = [_shrunk(trial.feeds[0], sizes) for sizes in SMALL_SIZES if free and len(trial.feeds[0]) == 1]
    return Counterexample(edit, match.failed, worker.witness(replace(trial, feeds=small + trial.feeds)).result())


def _shrunk(feed: Feed, sizes: tuple[int, int]) -> Feed:
    def shrunk(noise: Noise) -> Noise:
        limits = (1, *noise.shape[1:2], *[sizes[0]] * (len(noise.shape) - 3), sizes[1])
        return replace(noise, shape=tuple(map(min, noise.shape, limits)))

    return {name: shrunk(each) if isinstance(each, Noise) else each for name, each in feed.items()}

"""A match with its edit worked out but not applied."""

from __future__ import annotations

from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ..graph.analysis.cost import Cost
from ..graph.analysis.sizes import Source, shape_text
from ..graph.analysis.what_if import FactsAfterEdit, Probe
from ..graph.build.cut import Cut
from ..graph.errors import Undecided
from ..graph.ir.edit import Edit
from ..passes.kit.rule import Match
from .check.step import Setting
from .check.verdict import Verdict

HEAVY = 1 << 23
"""Weights. A check holds several copies of them."""


class Costs(NamedTuple):
    before: Cost
    after: Cost
    example: str
    """The input shape that they were counted at, where sizes are only known at run time."""


@dataclass(frozen=True, eq=False)
class Preview:
    """A near miss has no edit and no check. Nor has a match whose weights cannot be read: `problem` says why."""

    match: Match
    edit: Edit | None = None
    check: Future[Verdict] | None = None
    problem: str = ""

    @cached_property
    def is_heavy(self) -> bool:
        site = self.match.site
        operands = (fact for node in site.nodes for fact in site.facts.operands(node).facts)
        return sum(fact.count or 0 for fact in operands if fact.source == Source.CONSTANT) > HEAVY

    def costs(self) -> Costs | None:
        site, edit = self.match.site, self.edit
        if edit is None:
            return None
        facts, example = site.facts, ""
        try:
            setting = Setting(Cut.around(facts, edit, [*site.nodes, site.root], {}), facts, site.shown.facts)
            if sizes := next(setting.sizes()):
                facts = Probe(facts, sizes)
                example = shape_text(next(fact.at(sizes).shape for fact in setting.inputs.values() if fact.origins))
        except Undecided:
            pass
        rewired = {node for pair in edit.rewired for node in pair}
        before = Cost.of((part for part in edit.removed if part not in rewired), facts)
        after = Cost.of((part for part in edit.added if part not in rewired), FactsAfterEdit(facts, edit))
        return Costs(before, after, example)

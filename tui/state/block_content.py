"""The content of the graph's pane while it shows the overview."""

import sys
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from operator import attrgetter

from ...draw.graph.cards import name_of, title_of, width_within
from ...draw.graph.outline import View
from ...draw.graph.overview import Located, costs_line, findings_in, picture_of_block
from ...draw.graph.picture import Mark, Picture
from ...graph.blocks.block import Block
from ...graph.blocks.overview import Overview
from ...graph.ir.parts import Node
from ...passes.kit.rule import Rule
from ...session.index import Found
from ...session.session import Session
from .lint import Lint
from .memo import Memo
from .selection import Selection


class BlockDrawer:
    """Matches and violations are counted from the lists that the screen has, so the two always agree."""

    def __init__(self, session: Session, selection: Selection, lint: Lint) -> None:
        self._session, self._selection, self._lint = session, selection, lint
        self._memo = Memo()
        self.room = sys.maxsize
        """Columns that the pane has for the picture."""
        self._located: dict[Hashable, tuple[object, object, Located]] = {}

    def picture(self, overview: Overview, block: Block, view: View, ahead: bool = False) -> Picture:
        """One that is drawn `ahead` is kept beside the one that is shown."""
        counts = (*self.matches(overview).values(), self.violations(overview)) if block.parts else ()
        findings = partial(findings_in, counts[:-1], *counts[-1:])
        width = width_within(self.room)
        key = self._session.revision, block, view, counts, overview.example, overview.needs_sizes, width
        memo = self._memo.ahead if ahead else self._memo
        return memo("picture", key, lambda: picture_of_block(overview, block, findings, view, width))

    def matches(self, overview: Overview) -> Mapping[Rule, Located]:
        return {
            rule: self._locate(overview, rule, found, _roots(found))
            for rule, found in self._selection.listing.items()
            if found.matches
        }

    def violations(self, overview: Overview) -> Located:
        violations = self._lint.violations
        return self._locate(overview, "violations", violations, (each.node for each in violations or ()))

    def _locate(self, overview: Overview, name: Hashable, listed: object, nodes: Iterable[Node]) -> Located:
        """Again only when the list is another."""
        kept = self._located.get(name)
        if kept is None or kept[0] is not listed or kept[1] is not overview.hierarchy:
            kept = self._located[name] = listed, overview.hierarchy, Located(overview.hierarchy, nodes)
        return kept[2]


def _roots(found: Found) -> Iterator[Node]:
    applying = (match for match in found.matches if not match.failed) if found.near_misses else found.matches
    return map(attrgetter("root"), applying)


def marks_on_parts(
    overview: Overview, block: Block, marked: Iterable[tuple[Sequence[Node], Mark]]
) -> dict[Hashable, Mark]:
    marks: dict[Hashable, Mark] = {}
    for nodes, kind in marked:
        located = Located(overview.hierarchy, nodes)
        marks.update((part, max(kind, marks.get(part, Mark.NONE))) for part in block.parts if located.within(part))
    return marks


def trail(overview: Overview, block: Block) -> tuple[str, ...]:
    """The way from the whole model to a block."""
    return "Overview", *(name_of(each) or title_of(overview, each) for each in block.lineage()[1:])


def caption(overview: Overview, block: Block) -> str:
    return title_of(overview, block) if block.parent else costs_line(overview)

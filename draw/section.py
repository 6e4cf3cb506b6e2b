"""All that is said about one match. The terminal, a handout and a page each show it in their way."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import wait
from dataclasses import dataclass

from rich.console import Group, RenderableType
from rich.text import Text

from ..graph.errors import InvalidGraph, Undecided, UserError
from ..passes.kit.notes import Condition, Note
from ..passes.kit.rule import Match
from ..session.check.verdict import Outcome
from ..session.check.worker import Worker
from ..session.session import Session
from ..teach.counterexample import Counterexample
from ..teach.figures.figure import Figure
from ..teach.figures.taps import extents, taps_figure
from ..teach.taps import Taps
from . import palette
from .counterexample import counterexample, forced_figure, forced_graphs, forced_line
from .flow import Flow
from .preview import closing_lines, explanation
from .proof import status_line
from .subgraphs import Subgraphs
from .text import plain

Forcing = Callable[[Match, Worker], Counterexample]


@dataclass(frozen=True)
class Section:
    """`body` is the terminal's rendering of the graphs, the conditions and the maths."""

    title: str
    identity: str
    body: RenderableType
    closing: Sequence[Text | Flow]
    """Cost and verdict."""
    conditions: Sequence[Condition]
    notes: Sequence[Note]
    graphs: Callable[[], Subgraphs]
    figure: Callable[[], Figure | None]
    """Only a page asks for these two. They read the model, which must not have changed."""
    differs: bool = False
    """Whether a real match failed its check."""

    @staticmethod
    def of(session: Session, match: Match, title: str, force: Forcing | None = None) -> Section:
        """With `force`, a near miss is shown failing."""
        site, identity = match.site, match.rule.summary
        if force and not match.is_sound:
            example = force(match, session.worker)
            return Section(
                f"{title}, forced",
                identity,
                counterexample(match, example),
                [forced_line(example)],
                example.broken,
                (),
                lambda: forced_graphs(match, example),
                lambda: forced_figure(example),
            )
        preview = session.preview(match)
        differs = preview.check is not None and preview.check.result().outcome == Outcome.DIFFERS
        closing = closing_lines(preview, preview.costs())
        if match.laws:
            wait(proofs := [*map(session.worker.prover.status, match.laws)])
            closing.insert(-1, status_line(proofs))

        def taps() -> Figure | None:
            try:
                traced = Taps.of(session.facts, session.shown, site.nodes, preview.edit)
                return taps_figure(traced, extent=extents(traced)[0])
            except (Undecided, InvalidGraph, UserError):
                return None

        return Section(
            title,
            identity,
            explanation(preview, reasons=True),
            closing,
            site.conditions,
            site.notes,
            lambda: Subgraphs.of(site.nodes, site.shown.facts, preview.edit),
            taps,
            differs,
        )

    def __rich__(self) -> RenderableType:
        heading = [plain(self.title, f"underline {palette.STRONG}"), Text(f"{self.identity}\n", palette.QUIET)]
        return Group(*heading, self.body, *self.closing, Text())

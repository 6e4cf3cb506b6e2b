"""From the state to a snapshot. Nothing here waits for a check: a verdict that has not come is shown as pending."""

import itertools
from collections.abc import Iterator

from ...draw.graph.picture import Mark
from ...draw.summary import summary
from ...passes.kit.rule import Match
from ...session.history import Step
from .editor_state import EditorState
from .graph_content import Marked
from .snapshot import Snapshot, StepSummary
from .tab_content import tab_content

_serials = itertools.count()


def capture(state: EditorState) -> Snapshot:
    state.show_first_match()
    session, selection = state.session, state.selection
    match = selection.current()
    return Snapshot(
        serial=next(_serials),
        summary=summary(session.model, session.weights),
        modified=session.modified,
        journalled=state.document.journalled,
        graph=state.drawer.content(_marked(state, match), shapes=not state.concealed),
        listing=selection.listing,
        searching=selection.searching,
        selected=match,
        forced=state.is_forced(match),
        violations=state.lint.violations,
        compiled=state.lint.compilation is not None,
        target=session.target,
        steps=tuple(map(_summarised, session.history.steps)),
        position=session.history.position,
        tab=tab_content(state, match),
    )


def _marked(state: EditorState, selected: Match | None) -> Iterator[Marked]:
    if (by_cost := state.timing.marks(state.navigation.scope)) is not None:
        yield from by_cost
        return
    yield [node for each in state.lint.violations or () for node in each.region or [each.node]], Mark.VIOLATION
    yield state.changed, Mark.CHANGED
    if selected and not state.lint.reported:  # or a repair would cover the mark of its fault
        yield from state.drawer.marked_matches(state.selection.found(selected.rule), selected)


def _summarised(step: Step) -> StepSummary:
    return StepSummary(step.title, step.changes[0].effect, step.verdict)

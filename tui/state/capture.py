"""From the state to a snapshot. Nothing here waits for a check: a verdict that has not come is shown as pending."""

import itertools
from collections.abc import Hashable, Iterator

from ...draw.graph.picture import Mark
from ...draw.summary import summary
from ...passes.kit.rule import Match
from ...session.history import Step
from .editor_state import EditorState
from .graph_content import Marked
from .previews import LARGE
from .revisits import Visit
from .snapshot import Snapshot, StepSummary, notice
from .tab_content import tab_content

MOMENT = 0.01
"""CPU seconds of searching that a picture waits for."""

_COMING = notice("Preview", "Working it out…")
_serials = itertools.count()


def capture(state: EditorState, in_a_hurry: bool = False) -> Snapshot:
    """`in_a_hurry` leaves out the selected match if it takes long to find, and its preview if that is large.

    After a large step it also takes a picture that was drawn before, or leaves far labels as they were.
    """
    session, selection = state.session, state.selection
    # The pane of the taps would lose the keys meanwhile, and a result its place in the scroll.
    may_follow = in_a_hurry and state.tab in ("preview", "node") and not state.shows_a_result
    visit = state.revisits.recall(_viewpoint(state)) if may_follow else None
    is_sketch = visit is not None or (in_a_hurry and state.drawer.is_far_behind)
    match, is_partial = None, may_follow and (is_sketch or not _is_searched_in_time(state))
    if not is_partial:
        state.show_first_match()
        match = selection.current()
        is_partial = may_follow and state.tab == "preview" and match is not None and state.previews.is_long(match)
    if visit:
        graph = visit.graph._replace(marks=dict.fromkeys(state.changed, Mark.CHANGED), reveal=state.navigation.reveal)
    else:
        graph = state.drawer.content(_marked(state, match), shapes=not state.concealed, sketchy=is_sketch)
        visit = Visit(_viewpoint(state), summary(session.model, session.weights), graph)
    if not is_sketch:
        state.revisits.note(visit)
    return Snapshot(
        serial=next(_serials),
        summary=visit.summary,
        modified=session.modified,
        journalled=state.document.journalled,
        graph=graph,
        listing=selection.listing,
        searching=selection.searching,
        selected=match,
        forced=state.is_forced(match),
        violations=state.lint.violations,
        compiled=state.lint.compilation is not None,
        target=session.target,
        steps=tuple(map(_summarised, session.history.steps)),
        position=session.history.position,
        tab=_COMING if is_partial and state.tab == "preview" else tab_content(state, match),
        is_partial=is_partial or is_sketch,
    )


def _is_searched_in_time(state: EditorState) -> bool:
    """A large step has been long enough in the making."""
    if state.revisits.follows_a_large_step:
        return False
    is_large = state.navigation.blocks.awaits_recount or len(state.changed) > LARGE
    return state.selection.catches_up_within(0 if is_large else MOMENT)


def _viewpoint(state: EditorState) -> Hashable:
    navigation = state.navigation
    block, room = navigation.blocks.last_opened, state.block_drawer.room
    return navigation.scope, navigation.view, block, room, state.concealed, state.comparison.position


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

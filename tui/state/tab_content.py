"""The content of each tab, made on the session's thread when the tab is open."""

from collections.abc import Callable, Hashable, Sequence

from rich.console import Group
from rich.text import Text

from ...draw import palette
from ...draw.block import block_card
from ...draw.counterexample import counterexample, forced_line
from ...draw.differences import diff_tally, difference_line
from ...draw.node import node_card, tensor_card
from ...draw.preview import closing_lines
from ...draw.proof import status_line
from ...draw.text import key_hints, plain
from ...graph.analysis.what_if import FactsAfterEdit
from ...graph.blocks.block import Block
from ...graph.diff.report import Diff
from ...graph.errors import InvalidGraph, Undecided, UserError
from ...graph.ir import ops
from ...graph.ir.edit import Edit
from ...graph.ir.parts import Node, Scope
from ...passes.kit.rule import Match
from ...session.session import Session
from ...teach.pytorch import in_pytorch
from ...teach.taps import Taps
from ...teach.tracer import POOLS
from .editor_state import EditorState
from .lint import report
from .snapshot import ForcedMatch, TabContent, notice

MOST_LINES = 200


def tab_content(state: EditorState, match: Match | None) -> TabContent:
    if state.concealed:
        return notice("Your turn", "This would give the answer away. It comes back once you have answered.")
    return TABS[state.tab](state, match)


def _preview_tab(state: EditorState, match: Match | None) -> TabContent:
    session = state.session
    if diff := state.comparison.diff:
        return state.memo("diff", diff, lambda: _diff(diff, state.comparison.title))
    if state.timing.is_shown:
        return state.memo("timing", state.timing.key, state.timing.content)
    if compilation := state.lint.reported:
        return state.memo("compiled", compilation, lambda: report(compilation))
    if match is None:
        return notice("Preview", state.selection.why_none())
    if (forced := state.forced) and forced.match is match:
        return state.memo("forced", forced, lambda: _counterexample(forced))
    preview = session.preview(match, check_later=True)
    body, costs = state.previews.explained(preview)
    *asides, verdict = closing_lines(preview, costs, session.check_waits)
    if match.laws:
        asides.append(status_line([*map(session.worker.prover.status, match.laws)]))
    upcoming = state.previews.explained(ahead).body if (ahead := state.previews.after(match)) else None
    return TabContent(_title(match), body, [verdict, *_hints(match)], asides=asides, upcoming=upcoming)


def _taps_tab(state: EditorState, match: Match | None) -> TabContent:
    session, subject = state.session, _subject(state, match)
    content = state.memo("taps", (session.revision, subject), lambda: _taps(session, subject))
    if match is None or subject is not match or (ahead := state.previews.after(match)) is None:
        return content
    upcoming = state.memo.ahead("taps", (session.revision, ahead.match), lambda: _taps(session, ahead.match))
    return content._replace(upcoming_taps=upcoming.taps)


def _node_tab(state: EditorState, _match: Match | None) -> TabContent:
    session, cursor = state.session, state.navigation.cursor
    if isinstance(cursor, Block) and state.drawer.open_block:
        return _block(state, state.navigation.blocks.around(cursor))
    gone = isinstance(cursor, Node) and cursor not in cursor.scope.nodes
    key = _subject(state, None) if gone or cursor is None else cursor
    return state.memo("node", (session.revision, key), lambda: _card(session, state.navigation.scope, key))


def _pytorch_tab(state: EditorState, match: Match | None) -> TabContent:
    session, subject = state.session, _subject(state, match)
    key = session.revision, subject
    return state.memo("pytorch", key, lambda: _pytorch(session, match and subject, state.navigation.scope))


TABS: dict[str, Callable[[EditorState, Match | None], TabContent]] = {
    "preview": _preview_tab,
    "taps": _taps_tab,
    "node": _node_tab,
    "pytorch": _pytorch_tab,
}
"""Each is given the selected match."""


def _subject(state: EditorState, match: Match | None) -> Match | Node | None:
    """The conv under the cursor if that moved last, or if there is no match."""
    navigation = state.navigation
    cursor = navigation.cursor
    if isinstance(cursor, Node) and cursor in cursor.scope.nodes and _has_taps(cursor):
        return cursor if match is None or (navigation.cursor_moved_last and cursor not in match.site.nodes) else match
    return match or next(filter(_has_taps, navigation.scope.in_file_order()), None)


def _title(subject: Match | Node) -> str:
    return f"{subject.rule.name} at {subject.at}" if isinstance(subject, Match) else subject.label


def _has_taps(node: Node) -> bool:
    return node.op in ops.CONVS | POOLS or node.domain == ops.OUR_DOMAIN


def _counterexample(forced: ForcedMatch) -> TabContent:
    match, result = forced
    return TabContent(f"{_title(match)}, forced", counterexample(match, result), [forced_line(result)])


def _card(session: Session, scope: Scope, key: Hashable) -> TabContent:
    match key:
        case Node():
            return TabContent(key.label, node_card(key, session.shown))
        case str(name) | ("output", str(name)):
            return TabContent(name, tensor_card(scope.find(name), session.shown))
        case _:
            return notice("Node", "Move to a node in the graph.")


def _block(state: EditorState, block: Block) -> TabContent:
    overview, drawer = state.navigation.blocks.overview, state.block_drawer
    matches = {rule.name: located.within(block) for rule, located in drawer.matches(overview).items()}
    violations = drawer.violations(overview).within(block)
    hint = Text("enter opens it · x applies a pass to it, X to all its copies", palette.ACCENT)
    key = state.session.revision, block, matches, violations, overview.needs_sizes
    return state.memo("block", key, lambda: TabContent("", block_card(overview, block, matches, violations), [hint]))


def _taps(session: Session, subject: Match | Node | None) -> TabContent:
    if subject is None:
        return notice("Taps", "Select a match, or move to a conv or a pool in the graph.")
    title = _title(subject)
    try:
        nodes, edit = _sides(subject)
        return TabContent(title, "", taps=Taps.of(session.facts, session.shown, nodes, edit))
    except (Undecided, InvalidGraph, UserError) as error:
        return notice(title, f"There are no taps to show: {error}")


def _pytorch(session: Session, subject: Match | Node | None, scope: Scope) -> TabContent:
    """With no subject, the beginning of the scope."""
    nodes, edit = _sides(subject) if subject else (scope.sorted_nodes()[:MOST_LINES], None)
    sides = [("before" if edit else "as it is", in_pytorch(sorted(nodes), session.shown))]
    if edit:
        sides.append(
            ("after", in_pytorch(edit.new_nodes, FactsAfterEdit(session.shown, edit)) or ["# nothing is left"])
        )
    lines = [line for name, code in sides for line in (Text(f"# {name}", palette.QUIET), *map(plain, code), Text())]
    notes = {"w[": "w[…] stands for a weight of that shape.", "F.pad": "F.pad lists the last axis first."}
    lines += [Text(note, palette.QUIET) for sign, note in notes.items() if any(sign in line.plain for line in lines)]
    return TabContent(_title(subject) if subject else "PyTorch", Group(*lines))


def _diff(diff: Diff, title: str) -> TabContent:
    lines = [difference_line(each) for each in diff.differences[:MOST_LINES]]
    if len(diff.differences) > MOST_LINES:
        lines.append(Text(f"and {len(diff.differences) - MOST_LINES} more", palette.QUIET))
    return TabContent(title, Group(*lines), [diff_tally(diff), key_hints("escape ends the comparison", palette.QUIET)])


def _sides(subject: Match | Node) -> tuple[Sequence[Node], Edit | None]:
    if isinstance(subject, Node):
        return [subject], None
    return subject.site.nodes, subject.edit() if subject.is_sound else None


def _hints(match: Match) -> list[Text]:
    if not match.failed:
        return []
    if match.is_sound:
        return [key_hints("a applies it anyway", palette.ACCENT)]
    return [key_hints("f forces it, to see what breaks", palette.ACCENT)] if match.build else []

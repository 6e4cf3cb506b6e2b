"""The content of each tab, made on the session's thread when the tab is open."""

from collections.abc import Hashable, Sequence

from rich.console import Group
from rich.text import Text

from ...draw import palette
from ...draw.counterexample import counterexample, forced_line
from ...draw.differences import diff_tally, difference_line
from ...draw.node import node_card, tensor_card
from ...draw.text import plain
from ...graph.analysis.facts import FactsAfterEdit
from ...graph.diff.report import Diff
from ...graph.errors import InvalidGraph, Undecided, UserError
from ...graph.ir import ops
from ...graph.ir.edit import Edit
from ...graph.ir.parts import Node
from ...graph.ir.scope import Scope
from ...passes.kit.rule import Match
from ...session.session import Session
from ...teach.counterexample import force
from ...teach.pytorch import in_pytorch
from ...teach.taps import Taps
from .snapshot import TabContent, notice

MOST_LINES = 200


def title_of(match: Match) -> str:
    return f"{match.rule.name} at {match.at}"


def is_conv(key: Hashable) -> bool:
    return isinstance(key, Node) and (key.op in ops.CONVS or key.domain == ops.OUR_DOMAIN)


def forced_sheet(session: Session, match: Match) -> TabContent:
    forced = force(match, session.worker)
    return TabContent(f"{title_of(match)}, forced", counterexample(match, forced), [forced_line(forced)])


def node_sheet(session: Session, scope: Scope, key: Hashable) -> TabContent:
    match key:
        case Node():
            return TabContent(key.label, node_card(key, session.shown))
        case str(name) | ("output", str(name)):
            return TabContent(name, tensor_card(scope.find(name), session.shown))
        case _:
            return notice("Node", "Move to a node in the graph.")


def taps_sheet(session: Session, subject: Match | Node | None) -> tuple[TabContent, Taps | None]:
    if subject is None:
        return notice("Taps", "Select a match, or move to a conv in the graph."), None
    title = title_of(subject) if isinstance(subject, Match) else subject.label
    try:
        nodes, edit = _sides(subject)
        return notice(title, ""), Taps.of(session.facts, session.shown, nodes, edit)
    except (Undecided, InvalidGraph, UserError) as error:
        return notice(title, f"There are no taps to show: {error}"), None


def pytorch_sheet(session: Session, subject: Match | Node | None, scope: Scope) -> TabContent:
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
    return TabContent(
        title_of(subject) if isinstance(subject, Match) else subject.label if subject else "PyTorch", Group(*lines)
    )


def diff_sheet(diff: Diff, title: str) -> TabContent:
    lines = [difference_line(each) for each in diff.differences[:MOST_LINES]]
    if len(diff.differences) > MOST_LINES:
        lines.append(Text(f"and {len(diff.differences) - MOST_LINES} more", palette.QUIET))
    return TabContent(title, Group(*lines), [diff_tally(diff), Text("escape ends the comparison", palette.QUIET)])


def _sides(subject: Match | Node) -> tuple[Sequence[Node], Edit | None]:
    if isinstance(subject, Node):
        return [subject], None
    return subject.site.nodes, subject.edit() if subject.is_sound else None


def hints(match: Match) -> list[Text]:
    if not match.failed:
        return []
    if match.is_sound:
        return [Text("a applies it anyway", palette.ACCENT)]
    return [Text("f forces it, to see what breaks", palette.ACCENT)] if match.build else []

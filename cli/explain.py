"""The preview of each match, on the terminal or as a handout."""

from collections.abc import Iterable
from pathlib import Path

from ..draw.counterexample import counterexample, forced_line
from ..draw.handout import WIDTH, WRITERS, Section
from ..draw.preview import closing_lines, explanation
from ..draw.text import plain
from ..graph.errors import UserError
from ..passes.kit.rule import Match
from ..session.check.verdict import Outcome
from ..session.passes import rules_in
from ..session.session import Session
from ..teach.counterexample import force
from .look import place, search
from .opening import open_session
from .terminal import Output, progress_bar


def explain(
    path: Path,
    names: str,
    at: str | None,
    forced: bool,
    out: Path | None,
    shapes: Iterable[str],
    plugins: Iterable[Path],
) -> int:
    if out and out.suffix.lower() not in WRITERS:
        raise UserError(f"Cannot tell what to write to {out}; end its name in .md, .svg or .html.")
    output = Output()
    output.width = min(output.width, WIDTH)
    with open_session(path, shapes, plugins=plugins) as session:
        rules = rules_in(names, session.rules)
        found = [match for rule in rules for match in ([session.match_at(rule, at)] if at else search(session, rule))]
        with progress_bar("checking") as progress:
            explained: list[tuple[Section, bool]] = []
            for match in found:
                explained.append(_section(session, match, forced))
                progress(len(explained), len(found))
    sections = [section for section, _ in explained]
    if not sections:
        unwritten = f", so {out} was not written" if out else ""
        output.print(plain(f"{names} has no match or near miss in {path.name}{unwritten}."), soft_wrap=True)
    elif out:
        try:
            out.write_text(WRITERS[out.suffix.lower()](sections), "utf-8")
        except OSError as error:
            raise UserError(f"Cannot write {out}: {error.strerror}; choose another place.") from None
        output.print(plain(f"Wrote {out}"), soft_wrap=True)
    else:
        output.print(*sections)
    return int(any(differs for _, differs in explained))


def _section(session: Session, match: Match, forced: bool) -> tuple[Section, bool]:
    """And whether a real match failed its check."""
    title, identity = f"{match.rule.name} at {place(match)}", match.rule.summary
    if forced and not match.is_sound:
        example = force(match, session.worker)
        return Section(f"{title}, forced", identity, counterexample(match, example), [forced_line(example)]), False
    preview = session.preview(match)
    differs = preview.check is not None and preview.check.result().outcome == Outcome.DIFFERS
    closing = closing_lines(preview, preview.costs())
    return Section(title, identity, explanation(preview, reasons=True), closing), differs

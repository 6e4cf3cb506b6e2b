"""The preview of each match, on the terminal or as a handout."""

from collections.abc import Iterable
from pathlib import Path

from ..draw.handout import WIDTH, WRITERS
from ..draw.section import Section
from ..graph.errors import UserError
from ..session.passes import passes_named, rules_in
from ..teach.counterexample import force
from .look import place
from .opening import open_session, search
from .terminal import Output, progress_bar, write_text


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
        if at:
            found = [*dict.fromkeys(session.match_among(each.rules, at) for each in passes_named(names, session.rules))]
        else:
            found = [match for rule in rules_in(names, session.rules) for match in search(session, rule)]
        with progress_bar("checking") as progress:
            sections: list[Section] = []
            for match in found:
                title = f"{match.rule.name} at {place(match)}"
                sections.append(Section.of(session, match, title, force if forced else None))
                progress(len(sections), len(found))
    if not sections:
        unwritten = f", so {out} was not written" if out else ""
        output.say(f"{names} has no match or near miss in {path.name}{unwritten}.")
    elif out:
        write_text(out, WRITERS[out.suffix.lower()](sections))
    else:
        output.print(*sections)
    return int(any(section.differs for section in sections))

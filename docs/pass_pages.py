"""Writes the parts of docs/rewrites that the passes themselves state: identities, laws, conditions and an example.

A page's own prose stands between its identity and `MARK`, and is kept.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from graphedit.graph.io.files import load
from graphedit.maths.calls import row_text
from graphedit.maths.law import Law, terms_in
from graphedit.passes.catalogue import RULES, TIDY
from graphedit.passes.kit.notes import Derivation
from graphedit.passes.kit.rule import Match, Rule
from graphedit.samples.catalogue import FOLDER
from graphedit.session.session import Session

PAGES = Path(__file__).parent / "rewrites"
MARK = "<!-- The rest is written by `make docs`. -->"


def pages() -> dict[Path, str]:
    """Each page as it should be."""
    texts = {PAGES / f"{rule.name}.md": _page(rule) for rule in RULES}
    return texts | {PAGES / "README.md": _joined([_prose(PAGES / "README.md", skip=0), MARK, *_index()])}


def _page(rule: Rule) -> str:
    session = Session(load(FOLDER / f"{rule.name}.onnx"), [rule], verify=False)
    matches = session.matches(rule)
    head = [f"# {rule.name}", f"**{rule.summary}**", _prose(PAGES / f"{rule.name}.md", skip=2), MARK]
    laws = [block for law in rule.laws for block in _law(law)]
    return _joined([*head, *laws, *_conditions(rule, matches), *_example(rule, matches)])


def _prose(path: Path, skip: int) -> str:
    paragraphs = path.read_text("utf-8").partition(MARK)[0].strip().split("\n\n") if path.exists() else []
    return "\n\n".join(paragraphs[skip:])


def _law(law: Law) -> Iterator[str]:
    parts = (law.before, law.after, *(condition.holds for condition in law.conditions))
    steps = dict.fromkeys(each for part in parts for each in terms_in(part) if each.op == "named")
    yield f"## The law for {law.name}"
    yield _code(
        [
            f"before  {row_text(law.before)}",
            f"after   {row_text(law.after)}",
            *_column("where", (f"{step.name} = {step.definition.symbolic}" for step in steps)),
            *_column("if", (condition.holds.symbolic for condition in law.conditions)),
        ]
    )


def _conditions(rule: Rule, matches: list[Match]) -> Iterator[str]:
    stated = [condition for match in matches for condition in match.site.conditions]
    reasons = {each.claim: each.why for each in (*stated, *(c for law in rule.laws for c in law.conditions))}
    if reasons:
        yield "## Conditions"
        yield _table(("condition", "why"), reasons.items())


def _example(rule: Rule, matches: list[Match]) -> Iterator[str]:
    yield "## On its sample"
    yield _code([f"graphedit explain samples/{rule.name}.onnx -p {rule.name}"])
    match = next(match for match in matches if not match.failed)
    derivations = [note for note in match.site.notes if isinstance(note, Derivation)]
    if working := max(([*notes] for _, notes in groupby(derivations, lambda note: note.topic)), key=len, default=[]):
        yield f"At `{match.at}`, for {working[0].topic}:"
        yield _code(" = ".join([note.name, *note.term.working]) for note in working)
    if missed := [match for match in matches if match.failed]:
        yield _table(("near miss at", "reason"), ((f"`{match.at}`", match.reason) for match in missed))


def _index() -> Iterator[str]:
    for purpose, rules in groupby(RULES, lambda rule: rule.purpose):
        rows = ((f"[`{r.name}`]({r.name}.md)", r.summary, "✓" * (r in TIDY), "✓" * bool(r.laws)) for r in rules)
        yield f"## {purpose.capitalize()}"
        yield _table(("pass", "identity", "in `tidy`", "has a law"), rows)


def _column(head: str, lines: Iterable[str]) -> Iterator[str]:
    return (f"{'' if index else head:8}{line}" for index, line in enumerate(lines))


def _code(lines: Iterable[str]) -> str:
    return "\n".join(f"    {line}" for line in lines)


def _table(head: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = (f"| {' | '.join(cell.replace('|', '&#124;') for cell in row)} |" for row in (head, *rows))
    return "\n".join([next(lines), "|---" * len(head) + "|", *lines])


def _joined(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")

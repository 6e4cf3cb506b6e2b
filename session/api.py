"""The Python API. Everything here is public and stays; the modules behind it may change."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from ..graph.errors import UserError
from ..graph.io.files import load
from ..graph.io.watch import FileWatch
from ..passes.kit.notes import Derivation, Remark
from ..passes.kit.rule import Match as RuleMatch
from .check.verdict import TURNED_OFF
from .passes import passes_named, rules_in
from .plugins import with_plugins
from .session import Session

File = str | os.PathLike[str]


@dataclass(frozen=True)
class Match:
    pass_name: str
    at: str
    status: str
    """Either "match" or "near-miss"."""
    reason: str


@dataclass(frozen=True)
class Condition:
    claim: str
    holds: bool
    found: str
    why: str


@dataclass(frozen=True)
class Explanation:
    conditions: tuple[Condition, ...]
    maths: tuple[str, ...]
    verdict: str | None
    """One of "identical", "within tolerance", "differs" and "not checked". None for a near miss."""

    def _repr_html_(self) -> str | None:
        """For Jupyter. What draws it is no field, so it is neither compared nor copied."""
        draw: Callable[[], str] | None = vars(self).get("_draw")
        return draw() if draw else None

    def __reduce__(self) -> tuple[type[Explanation], tuple[object, ...]]:
        return Explanation, (self.conditions, self.maths, self.verdict)


@dataclass(frozen=True)
class Applied:
    pass_name: str
    at: str
    verdict: str
    detail: str


@dataclass(frozen=True)
class Saved:
    """How the whole model compared before it was written."""

    verdict: str | None
    """One of "identical", "within tolerance" and "not checked". None if nothing was rewritten."""
    detail: str


class Document:
    """An open model. Use it from one thread, and close it, or use it in `with`, to end the check's process."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._session.close()

    def matches(self, passes: str = "") -> list[Match]:
        """Matches and near misses of a comma-separated list of passes, or of all."""
        session = self._session
        rules = rules_in(passes, session.rules) if passes else session.rules
        return [Match(rule.name, m.at, m.status, m.reason) for rule in rules for m in session.matches(rule)]

    def explain(self, pass_name: str, at: str) -> Explanation:
        session = self._session
        match = session.match_among(rules_in(pass_name, session.rules), at)
        check = session.preview(match).check
        explanation = Explanation(
            tuple(Condition(c.claim, c.holds, c.found, c.why) for c in match.site.conditions),
            tuple(_line(note) for note in match.site.notes if isinstance(note, Derivation | Remark)),
            check.result().outcome.value if check else None,
        )
        vars(explanation)["_draw"] = partial(_drawn, session, match, session.revision, explanation.verdict)
        return explanation

    def apply(self, pass_name: str, at: str | None = None) -> list[Applied]:
        """One match, or the whole pass, as one undo step. If a check differs it raises `Rejected` and nothing stays."""
        session = self._session
        [named, *others] = passes_named(pass_name, session.rules)
        if others:
            raise UserError("apply takes one pass at a time.")
        step = session.apply_all(named) if at is None else session.apply(session.match_among(named.rules, at))
        session.settle()
        verdicts = [(change, change.check.result()) for change in (step.changes if step else ())]
        return [Applied(change.rule, change.at, verdict.outcome.value, verdict.detail) for change, verdict in verdicts]

    def undo(self) -> bool:
        """False if there was nothing to undo."""
        return self._moved(-1)

    def redo(self) -> bool:
        return self._moved(1)

    def save(self, path: File, *, overwrite: bool = False) -> Saved:
        """Raises `Rejected` if the whole model differs, and `UserError` if the file has changed on disk."""
        verdict = self._session.save(Path(path), overwrite)
        if verdict and not verdict.passed and verdict != TURNED_OFF:
            logging.getLogger("graphedit").warning("%r was saved, but the whole model was %s.", str(path), verdict)
        return Saved(verdict.outcome.value, verdict.detail) if verdict else Saved(None, "nothing was rewritten")

    def _moved(self, by: int) -> bool:
        history = self._session.history
        history.jump((before := history.position) + by)
        return history.position != before


def open(
    path: File, *, shapes: Mapping[str, Sequence[int]] | None = None, plugins: Iterable[File] = (), verify: bool = True
) -> Document:
    """Raises `UserError` if the file cannot be read."""
    model = load(Path(path), watch := FileWatch(Path(path)))
    return Document(Session(model, with_plugins(map(Path, plugins)), shapes, verify, watch=watch))


def _drawn(session: Session, match: RuleMatch, revision: object, verdict: str | None) -> str:
    from ..draw.web.explanation import notebook_html  # the one import from a higher layer, and only a notebook's

    return notebook_html(session, match, revision, verdict)


def _line(note: Derivation | Remark) -> str:
    text = note.text if isinstance(note, Remark) else " = ".join([note.name, *note.term.working])
    return f"{note.topic} {note.what}".strip() + f": {text}"

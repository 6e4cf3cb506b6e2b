"""What every command that writes a model does and says about it."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from rich.text import Text

from ..draw import palette
from ..draw.text import plain
from ..draw.verdict import whole_model_line
from ..session.check.verdict import Outcome, Verdict
from ..session.history import Change
from ..session.session import Session
from .terminal import Output, progress_bar


def write(session: Session, path: Path) -> Verdict | None:
    """Gives the whole model's verdict. Raises `Rejected`, and writes nothing, if it differs."""
    with progress_bar("comparing the whole model, and saving"):
        return session.save(path)


def print_whole_model(verdict: Verdict | None) -> None:
    if verdict:
        Output().say(whole_model_line(verdict))


def whole_model_json(verdict: Verdict | None) -> dict[str, object]:
    return {"whole_model": verdict and {"verdict": verdict.outcome.value, "detail": verdict.detail}}


def print_not_written(cause: str) -> None:
    Output(stderr=True).say(f"graphedit: {cause} Nothing was written.")


def outcome_counts(changes: Iterable[Change]) -> Text:
    """Such as "  ✓ 3 identical  ? 1 not checked", to go behind a pass's name."""
    outcomes, line = Counter(change.check.result().outcome for change in changes), Text()
    for outcome in filter(outcomes.get, Outcome):
        sign, colour = palette.OUTCOMES[outcome]
        line.append(f"  {sign} {outcomes[outcome]} {outcome}", colour)
    return line


def unchecked_line(change: Change) -> Text:
    return plain(f"? {change.rule} at {change.at} was {change.check.result()}", palette.CAUTION)

"""A check's verdict as a line of text."""

from rich.text import Text

from ..session.check.verdict import Verdict
from . import palette
from .text import printable


def verdict_line(verdict: Verdict | None) -> Text:
    """None stands for a check that is still running."""
    sign, colour = palette.OUTCOMES[verdict.outcome] if verdict else palette.PENDING
    text = Text.assemble((f"{sign} {verdict.outcome if verdict else 'checking'}", f"bold {colour}"))
    return text.append(f": {printable(verdict.detail)}") if verdict else text


def whole_model_line(verdict: Verdict) -> Text:
    """Of the comparison before a save that took place."""
    sign, colour = palette.OUTCOMES[verdict.outcome]
    lead = f"{sign} The whole model {'is' if verdict.passed else 'was'} {verdict.outcome}"
    return Text.assemble((lead, colour), f": {printable(verdict.detail)}")

"""What every command that writes a model does and says about it."""

from pathlib import Path

from ..draw.text import plain
from ..draw.verdict import whole_model_line
from ..session.check.verdict import Verdict
from ..session.session import Session
from .terminal import Output, progress_bar


def write(session: Session, path: Path) -> Verdict | None:
    """Gives the whole model's verdict. Raises `Rejected`, and writes nothing, if it differs."""
    with progress_bar("comparing the whole model, and saving"):
        return session.save(path)


def print_whole_model(verdict: Verdict | None) -> None:
    if verdict:
        Output().print(whole_model_line(verdict), soft_wrap=True)


def whole_model_json(verdict: Verdict | None) -> dict[str, object]:
    return {"whole_model": verdict and {"verdict": verdict.outcome.value, "detail": verdict.detail}}


def print_not_written(cause: str) -> None:
    Output(stderr=True).print(plain(f"graphedit: {cause} Nothing was written."), soft_wrap=True)

"""From a command's arguments to a session: opening it, searching it, and `--static` and `--opset`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..draw.text import counted
from ..graph.io.files import load
from ..graph.io.watch import FileWatch
from ..graph.manual_edits.conversions import Conversion, MakeStatic, SetOpset
from ..passes.kit.rule import Match, Rule
from ..session.check.worker import Worker
from ..session.conversion import size_readers
from ..session.plugins import with_plugins
from ..session.session import Session
from .arguments import parse_shapes
from .terminal import progress_bar, warn

MOST_NAMED = 3


def open_session(
    path: Path, shapes: Iterable[str], verify: bool = True, plugins: Iterable[Path] = (), worker: Worker | None = None
) -> Session:
    given = parse_shapes(shapes)
    with progress_bar("reading"):
        model = load(path, watch := FileWatch(path))
        return Session(model, with_plugins(plugins), given, verify, worker, watch)


def search(session: Session, rule: Rule) -> list[Match]:
    with progress_bar(f"searching {rule.name}") as progress:
        return session.matches(rule, progress)


@dataclass(frozen=True)
class Conversions:
    """What was asked for on the command line."""

    shapes: Sequence[str] = ()
    static: bool = False
    opset: int | None = None

    def __bool__(self) -> bool:
        return self.static or self.opset is not None

    def apply(self, session: Session) -> None:
        """Raises `Rejected` if the result computes something else."""
        if self.static:
            _convert(session, MakeStatic.at(parse_shapes(self.shapes)))
        if self.opset is not None and _convert(session, SetOpset(str(self.opset))) and self.static:
            _convert(session, MakeStatic())  # an op's new spelling may read sizes

    def warn_if_not_static(self, session: Session) -> None:
        """Says why the model is less static than was asked."""
        if self.static and (left := size_readers(session.model.main)):
            names = ", ".join(node.label for node in left[:MOST_NAMED]) + ", …" * (len(left) > MOST_NAMED)
            cause = "some sizes follow the data, a loop's turn or an unknown op"
            warn(f"The inputs are static, but {cause}. That leaves {counted(len(left), 'Shape node')}: {names}")


def _convert(session: Session, wish: Conversion) -> bool:
    with progress_bar(f"applying {wish.kind}") as progress:
        step = session.convert(wish, progress)
    with progress_bar(f"checking {wish.kind}") as progress:
        session.settle(progress=progress)
    return step is not None

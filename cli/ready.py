"""`--static` and `--opset`, which `apply` and `fix` share."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..draw.text import counted
from ..graph.manual_edits.conversions import Conversion, MakeStatic, SetOpset
from ..session.conversion import size_readers
from ..session.session import Session
from .arguments import parse_shapes
from .terminal import progress_bar

MOST_NAMED = 3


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

    def caveat(self, session: Session) -> str:
        """Why the model is less static than was asked, or ""."""
        if not self.static or not (left := size_readers(session.model.main)):
            return ""
        names = ", ".join(node.label for node in left[:MOST_NAMED]) + ", …" * (len(left) > MOST_NAMED)
        cause = "some sizes follow the data, a loop's turn or an unknown op"
        return f"The inputs are static, but {cause}. That leaves {counted(len(left), 'Shape node')}: {names}"


def _convert(session: Session, wish: Conversion) -> bool:
    with progress_bar(f"applying {wish.kind}") as progress:
        step = session.convert(wish, progress)
    with progress_bar(f"checking {wish.kind}") as progress:
        session.settle(progress=progress)
    return step is not None

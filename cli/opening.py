"""From a command's arguments to a session."""

from collections.abc import Iterable
from pathlib import Path

from ..graph.io.files import load
from ..graph.io.watch import FileWatch
from ..session.check.worker import Worker
from ..session.plugins import with_plugins
from ..session.session import Session
from .arguments import parse_shapes
from .terminal import progress_bar


def open_session(
    path: Path, shapes: Iterable[str], verify: bool = True, plugins: Iterable[Path] = (), worker: Worker | None = None
) -> Session:
    given = parse_shapes(shapes)
    with progress_bar("reading"):
        model = load(path, watch := FileWatch(path))
        return Session(model, with_plugins(plugins), given, verify, worker, watch)

"""The process in which a compiler runs."""

import os
import tempfile
from collections.abc import Iterator
from importlib import import_module

from ...graph.child import serve
from .backend import Compiled, Request


def _answer(request: Request) -> Iterator[Compiled | ImportError]:
    os.chdir(request.folder)
    tempfile.tempdir = request.folder
    try:
        backend = import_module(request.module)
    except Exception as error:  # a broken install can fail in any way
        yield ImportError(str(error) or type(error).__name__)
    else:
        yield backend.compile_and_run(request.model, request.feed, request.options) if request.model else Compiled()


if __name__ == "__main__":
    serve(_answer)

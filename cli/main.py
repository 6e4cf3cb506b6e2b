"""The process: its exit code, its last words, and its garbage collector."""

import gc
import io
import os
import sys
from pathlib import Path

from ..graph.errors import Refusal, UserError

GC_THRESHOLDS = (200_000, 50, 50)
"""A model is millions of objects that all stay, and by default Python searches them for garbage over and over."""
APPLY_GC_THRESHOLDS = (2_000_000, 50, 50)
"""A pass leaves next to no garbage, and no screen waits during a long search for it."""


def main() -> None:
    gc.set_threshold(*(APPLY_GC_THRESHOLDS if sys.argv[1:2] == ["apply"] else GC_THRESHOLDS))
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # or numpy starts a thread for each core, which spins a while
    os.environ.setdefault("TEXTUAL_FPS", "500")  # or the second frame of a key waits 16 ms for the first
    for stream in (sys.stdout, sys.stderr):
        # The maths and the frames are not ASCII, and Windows gives a file or a pipe its old code page.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    try:
        code = run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        code = 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it flushes at exit
        code = 141
    gc.freeze()  # or Python takes the model apart object by object before it exits
    sys.exit(code)


def run(arguments: list[str]) -> int:
    """0 is success, 1 means that the answer is no, and 2 is bad usage or an unreadable file."""
    try:
        if _is_just_a_file(arguments) and sys.stdout.isatty():
            from .screen import edit

            return edit(Path(arguments[0]))
        from .commands import dispatch

        return dispatch(arguments)
    except (UserError, Refusal) as error:
        from ..draw.text import printable

        print(f"graphedit: {printable(str(error))}", file=sys.stderr)
        return 2 if isinstance(error, UserError) else 1


def _is_just_a_file(arguments: list[str]) -> bool:
    """That needs no parser, whose import would be a fifth of the wait for the first picture."""
    return len(arguments) == 1 and "." in arguments[0] and not arguments[0].startswith("-")

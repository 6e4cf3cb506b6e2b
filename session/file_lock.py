"""A lock that the system lifts when its process ends, however that happens."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO


class FileLock:
    """On a file of its own, since Windows can neither replace nor delete a file that is open."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._stream: BinaryIO | None = None

    def acquire(self) -> bool:
        """False if another holds it. Where the file system has no locks, nobody does."""
        if self._stream is None:
            stream = self._path.open("ab")
            try:
                _lock(stream.fileno())
            except (BlockingIOError, PermissionError):
                stream.close()
                return False
            except OSError:
                pass
            self._stream = stream
        return True

    def release(self) -> None:
        stream, self._stream = self._stream, None
        if stream:
            stream.close()
            with suppress(OSError):
                self._path.unlink()


def _lock(descriptor: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)

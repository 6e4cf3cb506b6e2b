"""Noticing that another program has written a file since we read or wrote it."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path

import onnx

from ..errors import UserError
from . import formats


class ChangedOnDisk(UserError):
    """A save would lose what another program wrote, or would mix it with what we read before."""


_Stamp = tuple[int, int, int]
"""A file's size, time of change and inode."""


class FileWatch:
    """A model's file, its data files, and the files that it has been saved to."""

    def __init__(self, *paths: Path) -> None:
        """Make it before `paths` are read, so that no change falls in between."""
        self._stamps: dict[Path, _Stamp | None] = {}
        self._contents: dict[Path, onnx.ModelProto] = {}
        self._data: dict[Path, _Stamp | None] = {}
        for path in paths:
            self.note(path)

    def note(self, path: Path) -> None:
        """The file is as we expect it now."""
        self._stamps[_real(path)] = _stamp(path)
        self._contents.pop(_real(path), None)

    def opened(self, path: Path, proto: onnx.ModelProto, data_files: Iterable[Path]) -> None:
        self._contents[_real(path)] = proto
        self._data = {data: _stamp(data) for data in data_files}

    def require_unchanged(self, target: Path) -> None:
        """Before a save. Weights are read from their data file only now, so a change there spoils a save anywhere."""
        for data, stamp in self._data.items():
            if stamp and _stamp(data) not in (None, stamp):
                raise ChangedOnDisk(
                    f"The data file {data} has changed on disk since the model was opened, so its weights may no "
                    "longer be this model's; open the model again."
                )
        if self._has_changed(_real(target)):
            raise ChangedOnDisk(f"{target} has changed on disk since it was opened or saved; save under another name.")

    def _has_changed(self, path: Path) -> bool:
        if path not in self._stamps or (now := _stamp(path)) is None:
            return False
        if (opened := self._contents.get(path)) is None:
            return now != self._stamps[path]
        # By content: a touch is no change, and a copy that keeps the old time is one.
        try:
            return _digest(formats.parse(path.read_bytes(), path)) != _digest(opened)
        except (UserError, OSError):
            return True


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _stamp(path: Path) -> _Stamp | None:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return (status.st_size, status.st_mtime_ns, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def _digest(proto: onnx.ModelProto) -> bytes:
    import hashlib  # slow to load, and needed only for a save over the file that was opened

    return hashlib.sha256(proto.SerializeToString()).digest()

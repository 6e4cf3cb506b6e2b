"""Opening and saving."""

import filecmp
import itertools
import os
import secrets
import shutil
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import onnx
from google.protobuf.message import EncodeError

from . import external, formats
from .assemble import assemble
from .errors import InvalidGraph, UserError
from .limits import LARGEST_FILE
from .model import Model
from .screening import TooLarge, screen


def load(path: Path) -> Model:
    proto = formats.parse(_read(path), path)
    try:
        screen(proto)
        return Model(proto, path.absolute().parent)
    except InvalidGraph as error:
        raise UserError(f"{path} is not a valid model, because {error}; export it again.") from None
    except TooLarge as error:
        raise UserError(f"{path} is past graphedit's limits: {error}; open a part of the model.") from None


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > LARGEST_FILE or path.is_char_device():
            raise UserError(f"{path} is not an ONNX model, which is a file of at most 2 GB; name the .onnx file.")
        return path.read_bytes()
    except FileNotFoundError:
        raise UserError(f"{path} does not exist; check the path.") from None
    except IsADirectoryError:
        raise UserError(f"{path} is a folder; name an .onnx file in it.") from None
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None


def save(model: Model, path: Path) -> None:
    """Write the model whole or not at all."""
    proto = assemble(model)
    try:
        # Through a symlink, as any editor would, and never by replacing a device such as /dev/null.
        target = path.resolve()
        if target.exists() and not target.is_file():
            raise UserError(f"Cannot save to {path}: it is not a regular file; name one.")
        has_data = any(map(external.is_external, external.tensors(proto)))
        if has_data or (content := _serialized(proto, path)) is None:
            _save_data(proto, model.folder, path, constants=not has_data)
            content = _serialized(proto, path)
        if content is None:
            raise UserError(f"Cannot save to {path}: it is over 2 GB even without its weights; cut it in parts.")
        with _scratch_file(target) as (scratch, stream):
            stream.write(content)
            _flush(stream)
            if target.exists():
                shutil.copymode(target, scratch)
            scratch.replace(target)
    except OSError as error:
        raise UserError(f"Cannot save to {path}: {error.strerror}; choose another place.") from None


def _serialized(proto: onnx.ModelProto, path: Path) -> bytes | None:
    """None if no reader would take a file so large."""
    try:
        content = (
            proto.SerializeToString() if formats.format_of(path) == formats.BINARY else formats.as_text(proto, path)
        )
    except EncodeError:
        return None
    return content if len(content) <= LARGEST_FILE else None


def _save_data(proto: onnx.ModelProto, source_folder: Path, path: Path, constants: bool) -> None:
    """A data file is never overwritten: the old model, a copy of it or our own undo may still point into it."""
    with _scratch_file(path) as (scratch, stream):
        moved = external.write_data(proto, source_folder, stream, constants)
        _flush(stream)
        names = (path.with_name(f"{path.name}{f'.{n}' if n else ''}.data") for n in itertools.count())
        data = next(name for name in names if not name.exists() or filecmp.cmp(name, scratch, shallow=False))
        if not data.exists():
            scratch.replace(data)
    for tensor in moved:
        tensor.external_data[0].value = data.name


@contextmanager
def _scratch_file(beside: Path) -> Generator[tuple[Path, BinaryIO]]:
    scratch = beside.parent / f".graphedit-{secrets.token_hex(4)}.tmp"
    try:
        with scratch.open("xb") as stream:
            yield scratch, stream
    finally:
        scratch.unlink(missing_ok=True)


def _flush(stream: BinaryIO) -> None:
    stream.flush()
    os.fsync(stream.fileno())
    stream.close()

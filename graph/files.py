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
from google.protobuf.message import DecodeError, EncodeError

from . import external
from .assemble import assemble
from .errors import InvalidGraph, UserError
from .model import Model


def load(path: Path) -> Model:
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        raise UserError(f"{path} does not exist; check the path.") from None
    except IsADirectoryError:
        raise UserError(f"{path} is a folder; name an .onnx file in it.") from None
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    if not data:
        raise UserError(f"{path} is empty; export or download the model again.")
    try:
        proto = onnx.load_model_from_string(data)
    except DecodeError:
        proto = onnx.ModelProto()
    # Many byte strings parse as some protobuf, and so does a model that was cut between two fields.
    if not proto.HasField("graph") or not proto.opset_import:
        raise UserError(f"{path} is not an ONNX model, or it was cut short; export or download it again.")
    try:
        return Model(proto, path.absolute().parent)
    except InvalidGraph as error:
        raise UserError(f"{path} is not a valid model, because {error}; export it again.") from None


def save(model: Model, path: Path) -> None:
    """Write the model whole or not at all."""
    proto = assemble(model)
    try:
        if any(map(external.is_external, external.tensors(proto))):
            _save_data(proto, model.folder, path)
        # Through a symlink, as any editor would, and never by replacing a device such as /dev/null.
        target = path.resolve()
        if target.exists() and not target.is_file():
            raise UserError(f"Cannot save to {path}: it is not a regular file; name one.")
        with _scratch_file(target) as (scratch, stream):
            stream.write(proto.SerializeToString())
            _flush(stream)
            if target.exists():
                shutil.copymode(target, scratch)
            scratch.replace(target)
    except OSError as error:
        raise UserError(f"Cannot save to {path}: {error.strerror}; choose another place.") from None
    except EncodeError:
        raise UserError(f"Cannot save to {path}: the model is over 2 GB; export it with external data.") from None


def _save_data(proto: onnx.ModelProto, source_folder: Path, path: Path) -> None:
    """A data file is never overwritten: the old model, a copy of it or our own undo may still point into it."""
    with _scratch_file(path) as (scratch, stream):
        moved = external.write_data(proto, source_folder, stream)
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

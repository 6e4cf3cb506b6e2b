"""Opening and saving."""

import filecmp
import itertools
import os
import shutil
from collections.abc import Generator, Iterable, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import onnx
from google.protobuf.message import EncodeError

from ..errors import InvalidGraph, UserError
from ..ir.assemble import assemble, assemble_without_weights
from ..ir.model import Model
from ..limits import LARGEST_FILE
from . import external, formats
from .pieces import Pieces
from .validate_file import TooLarge, validate
from .watch import FileWatch

Content = Iterable[bytes | memoryview]


def load(path: Path, watch: FileWatch | None = None) -> Model:
    return indexed(read(path), path, watch)


def read(path: Path) -> onnx.ModelProto:
    return formats.parse(_bytes_of(path), path)


def indexed(proto: onnx.ModelProto, path: Path, watch: FileWatch | None = None) -> Model:
    try:
        if not proto.graph.output:
            raise InvalidGraph("its graph has no outputs")
        data_files, folder = validate(proto), path.absolute().parent
        if watch:
            watch.opened(path, proto, (folder / name for name in data_files))
        return Model(proto, folder)
    except InvalidGraph as error:
        raise UserError(f"{path} is not a valid model, because {error}; export it again.") from None
    except TooLarge as error:
        raise UserError(f"{path} is past graphedit's limits: {error}; open a part of the model.") from None


def _bytes_of(path: Path) -> bytes:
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
    try:
        # Through a symlink, as any editor would, and never by replacing a device such as /dev/null.
        with suppress(FileNotFoundError):
            path.stat()  # a loop of links is an OSError here, but not in `resolve`
        target = path.resolve()
        if target.exists() and not target.is_file():
            raise UserError(f"Cannot save to {path}: it is not a regular file; name one.")
        content = _in_one_file(model, path) or _serialized(_with_data_file(model, path), path)
        if content is None:
            raise UserError(f"Cannot save to {path}: it is over 2 GB even without its weights; cut it in parts.")
        with _scratch_file(target) as (scratch, stream):
            stream.writelines(content)
            _flush(stream)
            if target.exists():
                shutil.copymode(target, scratch)
            scratch.replace(target)
    except OSError as error:
        raise UserError(f"Cannot save to {path}: {error.strerror}; choose another place.") from None


def _serialized(proto: onnx.ModelProto, path: Path, weights: Sequence[onnx.TensorProto] = ()) -> Content | None:
    """With `weights` added to its graph. None if no reader would take a file so large."""
    try:
        if formats.format_of(path) == formats.BINARY:
            return pieces if (pieces := Pieces(proto, weights)).size <= LARGEST_FILE else None
        proto.graph.initializer.extend(weights)
        return [text] if len(text := formats.as_text(proto, path)) <= LARGEST_FILE else None
    except EncodeError:
        return None


def _in_one_file(model: Model, path: Path) -> Content | None:
    """None for a model that has a data file, or has outgrown one file."""
    weights = {scope: [entry.proto for entry in scope.entries("initializer")] for scope in model.scopes()}
    every = [*itertools.chain.from_iterable(weights.values())]
    raw = (weight for weight in every if weight.HasField("raw_data"))
    if any(map(external.is_external, every)) or sum(map(external.byte_count, raw)) > LARGEST_FILE:
        return None
    proto = assemble_without_weights(model)
    if any(map(external.is_external, external.tensors(proto))):
        return None
    return _serialized(proto, path, weights[model.main])


def _with_data_file(model: Model, path: Path) -> onnx.ModelProto:
    try:
        path.name.encode()
    except UnicodeEncodeError:
        raise UserError(f"Cannot save to {path}: it has to name its data file, and that name is not UTF-8.") from None
    # Constant nodes stay in the model where they were, unless it has only now grown too large.
    constants = not any(map(external.is_external, external.tensors(model.proto)))
    with _scratch_file(path) as (scratch, stream):
        data_file = external.DataFile(stream, model.folder)
        proto = assemble(model, data_file.store)
        data_file.take(external.tensors(proto, constants))
        _flush(stream)
        name = _place_data(scratch, path)
    data_file.name(name, external.tensors(proto))
    return proto


def _place_data(scratch: Path, model: Path) -> str:
    """Never over other bytes: the old model, a copy of it or our own undo may still point into them.

    A reader looks beside the path that it was given, so a link and its target both get the file.
    """
    here, there = model.parent.resolve(), model.resolve().parent

    def is_taken(data: Path) -> bool:
        return data.exists() and not filecmp.cmp(data, scratch, shallow=False)

    names = (f"{model.name}.{n}.data" if n else f"{model.name}.data" for n in itertools.count())
    name = next(name for name in names if not any(is_taken(folder / name) for folder in {here, there}))
    if there != here and not (there / name).exists():
        with _scratch_file(there / name) as (copy, stream), scratch.open("rb") as source:
            shutil.copyfileobj(source, stream)
            _flush(stream)
            copy.replace(there / name)
    if not (here / name).exists():
        scratch.replace(here / name)
    return name


@contextmanager
def _scratch_file(beside: Path) -> Generator[tuple[Path, BinaryIO]]:
    scratch = beside.parent / f".graphedit-{os.urandom(4).hex()}.tmp"
    try:
        with scratch.open("xb") as stream:
            yield scratch, stream
    finally:
        scratch.unlink(missing_ok=True)


def _flush(stream: BinaryIO) -> None:
    stream.flush()
    os.fsync(stream.fileno())
    stream.close()

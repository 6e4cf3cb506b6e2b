"""Weights that live in a file beside the model. They are read when needed, never at loading."""

import copy
import math
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import Any, BinaryIO

import numpy as np
import onnx

from ..analysis.sizes import ELEMENT_TYPES, Array, numpy_type, shape_text
from ..errors import InvalidGraph, UnreadableWeight
from ..ir.model import Model

SMALLEST_EXTERNAL = 1024
"""Bytes. onnx's own threshold: shape inference cannot read a Reshape's shape from an external file."""

PAGE = 4096
ALIGNED_FROM = 1 << 20
"""Tensors of this many bytes start on a page, as the ONNX docs advise, so that a runtime can map them."""

CHUNK = 1 << 24

_NEWER_TYPE = f"an element type that onnx {onnx.__version__} does not know; upgrade onnx"

_Kind = onnx.AttributeProto
_NUMBERS = frozenset({_Kind.INT, _Kind.INTS, _Kind.FLOAT, _Kind.FLOATS})
_PLAIN: dict[int, np.dtype[Any]] = {
    onnx.helper.np_dtype_to_tensor_dtype(dtype): dtype
    for dtype in (np.dtype(f"<{code}") for code in ("f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"))
}
_PACKED_BITS = {
    dtype: bits
    for name, dtype in onnx.TensorProto.DataType.items()
    for bits in (2, 4, 6)
    if name.removeprefix("U").partition("E")[0] in (f"INT{bits}", f"FLOAT{bits}")
}


def is_external(tensor: onnx.TensorProto) -> bool:
    return tensor.data_location == onnx.TensorProto.EXTERNAL


def inlined(tensor: onnx.TensorProto, folder: Path) -> onnx.TensorProto:
    if not is_external(tensor):
        return tensor
    return onnx.TensorProto(
        name=tensor.name, dims=tensor.dims, data_type=tensor.data_type, raw_data=_read(tensor, folder)
    )


def to_array(tensor: onnx.TensorProto, folder: Path) -> Array:
    if tensor.data_type not in ELEMENT_TYPES:
        raise UnreadableWeight(f"The weight {tensor.name} has {_NEWER_TYPE}.")
    try:
        dtype = _PLAIN.get(tensor.data_type)
        if dtype and is_external(tensor) and byte_count(tensor) >= CHUNK:
            # Mapped, since a rule often looks at a few cells only.
            path, offset, _ = _extent(tensor, folder)
            return np.asarray(np.memmap(path, dtype, "r", offset, tuple(tensor.dims)))
        if dtype and (is_external(tensor) or tensor.HasField("raw_data")):
            # Straight from the bytes: through a message there would be three copies.
            data = _read(tensor, folder) if is_external(tensor) else tensor.raw_data
            return np.frombuffer(data, dtype).reshape(tensor.dims[:])
        return onnx.numpy_helper.to_array(inlined(tensor, folder))
    except (ValueError, TypeError, KeyError) as error:
        raise UnreadableWeight(f"The weight {tensor.name} is damaged ({error}); export the model again.") from None
    except OSError as error:
        raise _unreadable(Path(error.filename or folder), error) from None


def check_length(tensor: onnx.TensorProto, name: str, raw_bytes: int) -> None:
    """Of a tensor that is stored in the model itself. The caller measures raw_data, since each look copies it."""
    if is_external(tensor) or tensor.data_type not in ELEMENT_TYPES:
        return
    if tensor.HasField("raw_data"):
        found, needed, unit = raw_bytes, byte_count(tensor), "bytes"
    else:
        found, unit = len(getattr(tensor, onnx.helper.tensor_dtype_to_field(tensor.data_type))), "values"
        packed = _PACKED_BITS.get(tensor.data_type) in (2, 4)
        parts = 2 if numpy_type(tensor.data_type).kind == "c" else 1
        needed = byte_count(tensor) if packed else math.prod(tensor.dims) * parts
    if found != needed:
        shape = shape_text(tensor.dims)
        raise InvalidGraph(f"the weight {name} holds {found:,} {unit} where its shape, {shape}, needs {needed:,}")


def missing_data(model: Model) -> str:
    """A sentence on the weights that cannot be read from their data file, or "" if all can."""
    causes: list[str] = []
    for tensor in filter(is_external, tensors(model.proto)):
        try:
            _extent(tensor, model.folder)
        except UnreadableWeight as error:
            causes.append(str(error))
    return f"{causes[0]} Weights that cannot be read: {len(causes):,}." if causes else ""


def tensors(model: onnx.ModelProto, constants: bool = False) -> Iterator[onnx.TensorProto]:
    """The initializers, and those attributes, such as a Constant's value, that are external. With `constants`, all."""
    yield from _graph_tensors(model.graph, constants)
    for function in model.functions:
        yield from _node_tensors(function.node, constants)
        yield from _attribute_tensors(function.attribute_proto, constants)
    for training in model.training_info:
        for graph in (training.initialization, training.algorithm):
            yield from _graph_tensors(graph, constants)


class DataFile:
    """One that is being written."""

    def __init__(self, stream: BinaryIO, source_folder: Path) -> None:
        self._stream, self._folder = stream, source_folder
        self._placeholder = f"\0{id(self)}"
        """The location of its tensors until it has a name. No file's name has a NUL."""

    def store(self, tensor: onnx.TensorProto) -> onnx.TensorProto:
        """What stands for a new weight in the model, whose protobuf would never give the bytes' memory back."""
        stand_in = copy.deepcopy(tensor)
        self.take([stand_in])
        return stand_in

    def take(self, tensors: Iterable[onnx.TensorProto]) -> None:
        """Move the external and the large ones here."""
        for tensor in tensors:
            if self._belongs(tensor) and not self._holds(tensor):
                self._write(tensor)

    def name(self, name: str, tensors: Iterable[onnx.TensorProto]) -> None:
        for tensor in filter(self._holds, tensors):
            tensor.external_data[0].value = name

    def _belongs(self, tensor: onnx.TensorProto) -> bool:
        return is_external(tensor) or (tensor.HasField("raw_data") and byte_count(tensor) >= SMALLEST_EXTERNAL)

    def _holds(self, tensor: onnx.TensorProto) -> bool:
        return any(entry.value == self._placeholder for entry in tensor.external_data[:1])

    def _write(self, tensor: onnx.TensorProto) -> None:
        stream = self._stream
        if byte_count(tensor) >= ALIGNED_FROM:
            stream.write(bytes(-stream.tell() % PAGE))
        offset = stream.tell()
        stream.writelines(_chunks(tensor, self._folder, CHUNK) if is_external(tensor) else [tensor.raw_data])
        tensor.ClearField("raw_data")
        tensor.data_location = onnx.TensorProto.EXTERNAL
        del tensor.external_data[:]
        for key, value in (("location", self._placeholder), ("offset", offset), ("length", stream.tell() - offset)):
            tensor.external_data.add(key=key, value=str(value))


def byte_count(tensor: onnx.TensorProto) -> int:
    if tensor.data_type not in ELEMENT_TYPES:
        return _stated_length(tensor) if is_external(tensor) else len(tensor.raw_data)
    bits = _PACKED_BITS.get(tensor.data_type) or 8 * numpy_type(tensor.data_type).itemsize
    return -(-math.prod(tensor.dims[:]) * bits // 8)


def _stated_length(tensor: onnx.TensorProto) -> int:
    length = next((entry.value for entry in tensor.external_data if entry.key == "length"), "")
    if not (length.isdecimal() and len(length) < 20):
        raise UnreadableWeight(f"The weight {tensor.name} has no length, and {_NEWER_TYPE}.")
    return int(length)


def _extent(tensor: onnx.TensorProto, folder: Path) -> tuple[Path, int, int]:
    """The file, offset and length of bytes that are really there."""
    # Not onnx's reader: it refuses symlinks, which is how the Hugging Face cache stores every model.
    where = {entry.key: entry.value for entry in tensor.external_data}
    location, needed = PurePath(where.get("location", "")), byte_count(tensor)
    if location.anchor or ".." in location.parts:
        raise UnreadableWeight(
            f"The weight {tensor.name} is stored outside the model's folder, in {location}; move it in."
        )
    path = folder / location
    try:
        offset, length = int(where.get("offset", 0)), int(where.get("length", needed))
        size = path.stat().st_size if path.is_file() else None
    except (OSError, ValueError) as error:
        raise _unreadable(path, error) from None
    if size is None:
        raise UnreadableWeight(f"The data file {path} is missing; keep it beside the model.")
    if length != needed:
        raise UnreadableWeight(
            f"The weight {tensor.name} has {length:,} bytes where its shape needs {needed:,}; export the model again."
        )
    if not 0 <= offset <= size - length:
        raise UnreadableWeight(f"{path} ends before the weight {tensor.name} does; copy or download it again.")
    return path, offset, length


def _read(tensor: onnx.TensorProto, folder: Path) -> bytes:
    return b"".join(_chunks(tensor, folder, byte_count(tensor) or 1))


def _chunks(tensor: onnx.TensorProto, folder: Path, most: int) -> Iterator[bytes]:
    path, offset, length = _extent(tensor, folder)
    try:
        with path.open("rb") as stream:
            stream.seek(offset)
            for done in range(0, length, most):
                yield stream.read(min(most, length - done))
    except OSError as error:
        raise _unreadable(path, error) from None


def _unreadable(path: Path, error: Exception) -> UnreadableWeight:
    cause = error.strerror if isinstance(error, OSError) else error
    return UnreadableWeight(f"Cannot read the weights in {path} ({cause}); copy or export the model again.")


def _graph_tensors(graph: onnx.GraphProto, constants: bool) -> Iterator[onnx.TensorProto]:
    yield from graph.initializer
    yield from _sparse_parts(graph.sparse_initializer)
    yield from _node_tensors(graph.node, constants)


def _node_tensors(nodes: Iterable[onnx.NodeProto], constants: bool) -> Iterator[onnx.TensorProto]:
    return _attribute_tensors((attribute for node in nodes for attribute in node.attribute[:]), constants)


def _attribute_tensors(attributes: Iterable[onnx.AttributeProto], constants: bool) -> Iterator[onnx.TensorProto]:
    for attribute in attributes:
        if (kind := attribute.type) in _NUMBERS:
            continue
        if kind in (_Kind.TENSOR, _Kind.TENSORS):
            held = [attribute.t] if attribute.HasField("t") else attribute.tensors
            yield from (tensor for tensor in held if constants or is_external(tensor))
        elif kind in (_Kind.SPARSE_TENSOR, _Kind.SPARSE_TENSORS):
            yield from _sparse_parts((attribute.sparse_tensor, *attribute.sparse_tensors))
        elif kind in (_Kind.GRAPH, _Kind.GRAPHS):
            for graph in (attribute.g, *attribute.graphs):
                yield from _graph_tensors(graph, constants)


def _sparse_parts(tensors: Iterable[onnx.SparseTensorProto]) -> Iterator[onnx.TensorProto]:
    return (part for sparse in tensors for part in (sparse.values, sparse.indices) if is_external(part))

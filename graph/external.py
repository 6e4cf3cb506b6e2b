"""Weights that live in a file beside the model. They are read when needed, never at loading."""

from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import BinaryIO

import onnx

from .errors import UnreadableWeight
from .model import subgraphs
from .sizes import Array

SMALLEST_EXTERNAL = 1024
"""Bytes. onnx's own threshold: shape inference cannot read a Reshape's shape from an external file."""

PAGE = 4096
ALIGNED_FROM = 1 << 20
"""Tensors of this many bytes start on a page, as the ONNX docs advise, so that a runtime can map them."""


def is_external(tensor: onnx.TensorProto) -> bool:
    return tensor.data_location == onnx.TensorProto.EXTERNAL


def inlined(tensor: onnx.TensorProto, folder: Path) -> onnx.TensorProto:
    if not is_external(tensor):
        return tensor
    return onnx.TensorProto(
        name=tensor.name, dims=tensor.dims, data_type=tensor.data_type, raw_data=_read(tensor, folder)
    )


def to_array(tensor: onnx.TensorProto, folder: Path) -> Array:
    try:
        return onnx.numpy_helper.to_array(inlined(tensor, folder))
    except (ValueError, TypeError, KeyError) as error:
        raise UnreadableWeight(f"The weight {tensor.name} is damaged ({error}); export the model again.") from None


def tensors(model: onnx.ModelProto) -> Iterator[onnx.TensorProto]:
    """Every tensor stored in the model: initializers, and attributes such as a Constant's value."""
    yield from _graph_tensors(model.graph)
    for function in model.functions:
        yield from _node_tensors(function.node)


def write_data(model: onnx.ModelProto, folder: Path, stream: BinaryIO) -> list[onnx.TensorProto]:
    """Move the external and the large tensors into `stream`, and return them. The caller sets their location."""
    moved: list[onnx.TensorProto] = []
    for tensor in tensors(model):
        data = _read(tensor, folder) if is_external(tensor) else tensor.raw_data
        if not is_external(tensor) and len(data) < SMALLEST_EXTERNAL:
            continue
        if len(data) >= ALIGNED_FROM:
            stream.write(bytes(-stream.tell() % PAGE))
        tensor.ClearField("raw_data")
        tensor.data_location = onnx.TensorProto.EXTERNAL
        del tensor.external_data[:]
        for key, value in (("location", ""), ("offset", stream.tell()), ("length", len(data))):
            tensor.external_data.add(key=key, value=str(value))
        stream.write(data)
        moved.append(tensor)
    return moved


def _read(tensor: onnx.TensorProto, folder: Path) -> bytes:
    # Not onnx's reader: it refuses symlinks, which is how the Hugging Face cache stores every model.
    where = {entry.key: entry.value for entry in tensor.external_data}
    location = PurePath(where.get("location", ""))
    if location.is_absolute() or ".." in location.parts:
        raise UnreadableWeight(
            f"The weight {tensor.name} is stored outside the model's folder, in {location}; move it in."
        )
    try:
        length = int(where.get("length", -1))
        with (folder / location).open("rb") as stream:
            stream.seek(int(where.get("offset", 0)))
            data = stream.read(length)
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise UnreadableWeight(
            f"Cannot read the weights in {folder / location} ({cause}); keep it beside the model."
        ) from None
    if len(data) < length:
        raise UnreadableWeight(f"{folder / location} ends before the weight {tensor.name} does; copy it again.")
    return data


def _graph_tensors(graph: onnx.GraphProto) -> Iterator[onnx.TensorProto]:
    yield from graph.initializer
    for sparse in graph.sparse_initializer:
        yield from filter(is_external, (sparse.values, sparse.indices))
    yield from _node_tensors(graph.node)


def _node_tensors(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.TensorProto]:
    for node in nodes:
        for attribute in node.attribute:
            yield from filter(is_external, (attribute.t, *attribute.tensors))
        for _, graph in subgraphs(node):
            yield from _graph_tensors(graph)

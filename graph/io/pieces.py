"""Serialising a model one weight at a time. In one piece, protobuf needs room for about three more copies of it."""

import os
from collections.abc import Iterator, Sequence

import onnx

_GRAPH, _WEIGHT = onnx.ModelProto.GRAPH_FIELD_NUMBER, onnx.GraphProto.INITIALIZER_FIELD_NUMBER
_WITH_A_LENGTH = 2
"""The wire type of a message."""


class Pieces:
    """Together, the bytes of `SerializeToString`. The model is taken apart for this, so it has to be a copy."""

    def __init__(self, model: onnx.ModelProto, weights: Sequence[onnx.TensorProto] = ()) -> None:
        """`weights` are written behind the graph's own."""
        # protobuf still writes all else, unknown fields included. A mark shows where it would have put the rest.
        mark, graph = os.urandom(16).hex(), model.graph
        self._weights = [*graph.initializer[:], *weights]
        del graph.initializer[:]
        before, after = _around(_WEIGHT, graph.initializer.add(name=mark), graph)
        graph.Clear()
        graph.name = mark
        head, tail = _around(_GRAPH, graph, model)
        sizes = (weight.ByteSize() for weight in self._weights)
        weights_size = sum(len(_header(_WEIGHT, size)) + size for size in sizes)
        self._first = head, _header(_GRAPH, len(before) + weights_size + len(after)), before
        self._last = after, tail
        self.size = weights_size + sum(map(len, (*self._first, *self._last)))

    def __iter__(self) -> Iterator[bytes | memoryview]:
        yield from self._first
        for weight in self._weights:
            content = weight.SerializeToString()
            yield from (_header(_WEIGHT, len(content)), content)
        yield from self._last


def _around(
    field: int, part: onnx.TensorProto | onnx.GraphProto, whole: onnx.GraphProto | onnx.ModelProto
) -> tuple[memoryview, memoryview]:
    marked, content = _header(field, part.ByteSize()) + part.SerializeToString(), whole.SerializeToString()
    start = content.rindex(marked)
    return memoryview(content)[:start], memoryview(content)[start + len(marked) :]


def _header(field: int, length: int) -> bytes:
    """The tag of a field below 16, and its length as a varint."""
    header = [field << 3 | _WITH_A_LENGTH]
    while length > 0x7F:
        header.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*header, length])

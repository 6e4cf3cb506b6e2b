"""The first nodes of a file as a model of their own, to show while the whole is being screened and indexed."""

import itertools
import math
from pathlib import Path

import onnx

from ..analysis.shapes import SMALL
from ..errors import InvalidGraph
from ..ir.model import Model, subgraphs
from ..ir.ops import SIZE_READERS
from ..ir.schemas import may_hold_graphs
from ..limits import HIGHEST_RANK
from .validate_file import TooLarge, validate

FARTHEST = 2000
"""Nodes of the file."""


def excerpt(whole: onnx.ModelProto, folder: Path, length: int) -> Model | None:
    """With `length` nodes that work on data.

    None if those nodes do not stand alone, as in an unsorted file, or are not valid.
    """
    try:
        validate(part := _beginning(whole, length))
        return Model(part, folder)
    except (InvalidGraph, TooLarge, ValueError):  # protobuf refuses to copy a name that is not UTF-8
        return None


def _beginning(whole: onnx.ModelProto, length: int) -> onnx.ModelProto:
    weights = {weight.name: weight for weight in whole.graph.initializer[:]}
    nodes = _first_nodes(whole.graph, {each.name for each in whole.graph.input} - weights.keys(), length)
    read = {name for node in nodes for name in node.input}
    written = {name for node in nodes for name in node.output}
    part = onnx.ModelProto(ir_version=whole.ir_version, opset_import=whole.opset_import)
    graph = part.graph
    graph.input.extend(each for each in whole.graph.input if each.name in read)
    graph.output.extend(each for each in whole.graph.output if each.name in written)
    graph.initializer.extend(_light(weights[name]) for name in read if name in weights)
    graph.node.extend(nodes)
    return part


def _first_nodes(graph: onnx.GraphProto, data: set[str], length: int) -> list[onnx.NodeProto]:
    """The first that work on data, and those that compute their constants and sizes."""
    passed, drawn = list[tuple[onnx.NodeProto, bool]](), 0
    for node in itertools.islice(graph.node, FARTHEST):
        if drawn == length or (may_hold_graphs(node.op_type, node.domain) and any(subgraphs(node))):
            break  # bodies may be most of the file
        if is_data := node.op_type not in SIZE_READERS and not data.isdisjoint(node.input):
            data.update(filter(None, node.output))
            drawn += 1
        passed.append((node, is_data))
    kept, needed = list[onnx.NodeProto](), set[str]()
    for node, is_data in reversed(passed):
        if is_data or not needed.isdisjoint(node.output):
            kept.append(node)
            needed.update(filter(None, node.input))
    return kept[::-1]


def _light(weight: onnx.TensorProto) -> onnx.TensorProto:
    """Only a small weight's cells are ever drawn."""
    if math.prod(weight.dims[:HIGHEST_RANK]) <= SMALL:
        return weight
    return onnx.TensorProto(
        name=weight.name, dims=weight.dims, data_type=weight.data_type, data_location=onnx.TensorProto.EXTERNAL
    )

"""The trial that compares two whole models."""

from dataclasses import replace

import onnx
from google.protobuf.message import EncodeError

from ...graph.analysis.facts import Facts
from ...graph.build.cut import erase_declared_shapes
from ...graph.errors import Undecided
from ...graph.io import external
from ...graph.ir.assemble import assemble
from ...graph.ir.model import Model, all_nodes
from ...graph.ir.ops import RANDOM
from ...graph.ir.parts import Tensor
from ...graph.limits import LARGEST_FILE
from ...graph.views.trial_sizes import NETWORK_SIZE, assignments, conv_needs
from .step import RELATIVE_ERROR, tolerance
from .trial import Feed, Noise, Trial

_MANTISSA = {
    onnx.TensorProto.DOUBLE: 52,
    onnx.TensorProto.FLOAT: 23,
    onnx.TensorProto.FLOAT16: 10,
    onnx.TensorProto.BFLOAT16: 7,
}
LAST_BIT = {RELATIVE_ERROR[dtype]: 2.0**-bits for dtype, bits in _MANTISSA.items()}
"""By the tolerance of a float type."""


def interface(model: Model) -> tuple[list[str], list[str]]:
    return sorted(entry.name for entry in model.inputs()), [entry.name for entry in model.main.entries("output")]


def trial_between(first: Facts, second: Model) -> Trial:
    model = first.model
    inputs = {entry.name: first[Tensor(model.main, entry.name)] for entry in model.inputs()}
    for name, fact in inputs.items():
        if fact.shape is None or fact.dtype in (onnx.TensorProto.UNDEFINED, onnx.TensorProto.STRING):
            raise Undecided(f"no random value can be made for the input {name}; --shape gives it a shape")
    nodes = [node for scope in model.scopes() for node in scope.nodes]
    _, pinned = conv_needs(first, nodes)
    feeds: list[Feed] = []
    for below in (NETWORK_SIZE, 2):
        for sizes in assignments(inputs.values(), NETWORK_SIZE, pinned):
            shapes = {name: fact.at(sizes).static or () for name, fact in inputs.items()}
            # A short list of floats beside the data holds settings, such as a speed, and those are positive.
            feed: Feed = {n: Noise(inputs[n].dtype, shape, below, len(shape) < 2) for n, shape in shapes.items()}
            if feed not in feeds:
                feeds.append(feed)
    # Rounding errors add up over the layers, and one moved tie early on moves many cells by the end.
    each = tolerance(first, nodes)
    allowed = replace(each, relative=min(10 * each.relative, 5e-2), share=1.0)
    return Trial(
        runnable(model), runnable(second), interface(model)[1], feeds, allowed, last_bit=LAST_BIT[each.relative]
    )


def runnable(model: Model) -> bytes:
    proto = assemble(model)
    erase_declared_shapes(proto)
    outside = [*filter(external.is_external, external.tensors(proto))]
    if sum(map(external.byte_count, outside)) > LARGEST_FILE:
        raise Undecided("the model is over 2 GB")
    for tensor in outside:
        tensor.CopyFrom(external.inlined(tensor, model.folder))
    for node in all_nodes(proto.graph):
        if node.op_type in RANDOM - {"Dropout"} and all(attribute.name != "seed" for attribute in node.attribute):
            node.attribute.append(onnx.helper.make_attribute("seed", 1.0))  # so that both models draw the same noise
    try:
        return proto.SerializeToString()
    except EncodeError:
        raise Undecided("the model is over 2 GB") from None

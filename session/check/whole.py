"""The trial that compares two whole models."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import onnx
from google.protobuf.message import EncodeError

from ...graph.analysis.facts import Facts
from ...graph.analysis.sizes import Fact, numpy_type
from ...graph.build.cut import erase_declared_shapes
from ...graph.errors import Undecided
from ...graph.io import external
from ...graph.io.pieces import Pieces
from ...graph.ir.assemble import assemble
from ...graph.ir.model import Model, all_nodes
from ...graph.ir.ops import RANDOM
from ...graph.ir.parts import Node, Tensor
from ...graph.limits import LARGEST_FILE
from ...graph.views.trial_sizes import NETWORK_SIZE, as_shown, assignments, network_needs, past_slices
from .noise import FixedNoise
from .tolerance import tolerance
from .trial import Feed, Noise, Trial

SLACK = 10
"""For a large model, and once more for a heavy one. Rounding adds up over the layers, and is costly to measure."""

LARGE_MODEL, HEAVY_MODEL = 256 << 10, 32 << 20
"""Bytes."""

MOST_SETTINGS = 8

LONG_INPUT = 1 << 21
"""Cells of one that is made long enough for a Slice to cut it."""
LONGEST_AXIS = 1 << 12
"""Of such an input to a whole model, in which attention may square it."""


def interface(model: Model) -> tuple[list[str], list[str]]:
    return sorted(entry.name for entry in model.inputs()), [entry.name for entry in model.main.entries("output")]


def trial_between(first: Facts, second: Model) -> Trial:
    """At the sizes that `first` has for its inputs. Raises `Undecided` where there can be none."""
    model = first.model
    nodes = [node for scope in model.scopes() for node in scope.nodes]
    feeds = network_feeds(first, [entry.name for entry in model.inputs()], nodes)
    squashed, noise = _from_sigmoid(model) & _from_sigmoid(second), FixedNoise(first, second)

    def prepare(proto: onnx.ModelProto) -> None:
        noise.put_into(proto)
        for node in proto.graph.node:
            if node.op_type == "Sigmoid" and node.output[0] in squashed:
                node.op_type = "Identity"

    outputs = [f"the logit of {name}" if name in squashed else name for name in interface(model)[1]]
    before = runnable(model, prepare)
    allowed = replace(
        tolerance(first, nodes), slack=SLACK ** sum(len(before) > size for size in (LARGE_MODEL, HEAVY_MODEL))
    )
    is_costly = len(before) > LARGE_MODEL
    edges = [] if is_costly else _long_feeds(first, Facts(second), feeds[0])
    return Trial(before, runnable(second, prepare), outputs, feeds, allowed, edge_feeds=edges, is_costly=is_costly)


def _long_feeds(first: Facts, second: Facts, usual: Feed) -> list[Feed]:
    """Inputs so long that the Slices of either model cut them."""
    noise = {name: given for name, given in usual.items() if isinstance(given, Noise)}
    feeds: list[Feed] = []
    for facts in (first, second):
        main = facts.model.main
        inputs = {name: facts[Tensor(main, name)] for name in noise}
        sizes = as_shown(inputs, {name: Fact(shape=given.shape) for name, given in noise.items()})
        longer = past_slices(sizes, facts, main.in_file_order())
        shapes = {name: fact.at(longer).static or noise[name].shape for name, fact in inputs.items()}
        feed: Feed = {name: replace(given, shape=shapes[name]) for name, given in noise.items()}
        is_affordable = all(max(s, default=0) <= LONGEST_AXIS and math.prod(s) <= LONG_INPUT for s in shapes.values())
        is_taken = all(first[Tensor(first.model.main, name)].admits(shape) for name, shape in shapes.items())
        if longer != sizes and is_affordable and is_taken and feed not in feeds:
            feeds.append(feed)
    return feeds


def _from_sigmoid(model: Model) -> set[str]:
    """On noise, a detector says 0 everywhere, whatever is wrong with it. Its logits tell more."""
    read = {name for scope in model.scopes() for node in scope.nodes for name in node.inputs}
    ends = {node.outputs[0] for node in model.main.nodes if node.op == "Sigmoid"}
    return ends.intersection(interface(model)[1]) - read


def network_feeds(facts: Facts, names: Sequence[str], nodes: Sequence[Node]) -> list[Feed]:
    """For these inputs of the model, which these nodes read."""
    inputs = {name: facts[Tensor(facts.model.main, name)] for name in names}
    for name, fact in inputs.items():
        if fact.shape is None or fact.dtype in (onnx.TensorProto.UNDEFINED, onnx.TensorProto.STRING):
            raise Undecided(f"no random value can be made for the input {name}; --shape gives it a shape")
    least, pinned = network_needs(facts, nodes if any(fact.origins for fact in inputs.values()) else ())
    feeds: list[Feed] = []
    for below in (NETWORK_SIZE, 2):
        for sizes in assignments(inputs.values(), least, pinned):
            feed: Feed = {}
            for name, fact in inputs.items():
                shape = fact.at(sizes).static or ()
                # A short list of floats beside the data holds settings, such as a speed, and those are positive.
                is_settings = len(inputs) > 1 and len(shape) < 2 and sum(shape) <= MOST_SETTINGS
                is_float = numpy_type(fact.dtype).kind not in "iub"
                feed[name] = Noise(fact.dtype, shape, 2 if is_float else below, is_settings and is_float)
            if feed not in feeds:
                feeds.append(feed)
    return feeds


def runnable(model: Model, prepare: Callable[[onnx.ModelProto], None] = lambda _: None) -> bytes:
    proto = assemble(model)
    erase_declared_shapes(proto)
    prepare(proto)
    outside = [*filter(external.is_external, external.tensors(proto))]
    if sum(map(external.byte_count, outside)) > LARGEST_FILE:
        raise Undecided("the model is over 2 GB")
    for tensor in outside:
        tensor.CopyFrom(external.inlined(tensor, model.folder))
    for node in all_nodes(proto.graph):
        if node.op_type in RANDOM - {"Dropout"} and all(attribute.name != "seed" for attribute in node.attribute):
            node.attribute.append(onnx.helper.make_attribute("seed", 1.0))  # so that both models draw the same noise
    with suppress(EncodeError):
        if (pieces := Pieces(proto)).size <= LARGEST_FILE:
            return b"".join(pieces)
    raise Undecided("the model is over 2 GB")

"""A space-to-depth before a conv: SpaceToDepth, a Reshape and Transpose that do the same, or YOLO's strided Slices."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ....graph.analysis.operands import NO_END, slice_bounds
from ....graph.analysis.tracked_graph import TrackedGraph
from ....graph.ir import ops
from ....graph.ir.parts import Node
from ....graph.limits import check_size
from ....graph.views import sampling
from ....graph.views.conv import Conv
from ....graph.views.regroup import Grouping, regrouped, ungrouped


@dataclass(frozen=True)
class Focus:
    source: str
    nodes: tuple[Node, ...]
    blocks: tuple[int, ...]
    channels: tuple[tuple[int, ...], ...]
    """What each channel that the conv reads is: a channel of the source, then a phase for each spatial axis."""
    quantizers: tuple[Node, ...] = ()
    """Between it and the conv. They treat all cells alike, so they work on the source as well."""

    @staticmethod
    def feeding(conv: Conv) -> Focus | None:
        reader, name = conv.reader, conv.data
        quantizers: list[Node] = []
        while (node := reader.producer(name)) and node.op in ops.QDQ and reader.fact(node.inputs[1]).count == 1:
            quantizers.insert(0, node)
            name = node.inputs[0]
        if node is None:
            return None
        focus = _sliced(conv, node) if node.op == "Concat" else _regrouped(conv, name)
        return replace(focus, quantizers=tuple(quantizers)) if focus and max(focus.blocks) > 1 else None

    @property
    def complete(self) -> bool:
        """Whether each phase of each channel is there exactly once."""
        depth = len(self.channels) // math.prod(self.blocks)
        return sorted(self.channels) == list(itertools.product(range(depth), *map(range, self.blocks)))


def _sliced(conv: Conv, concat: Node) -> Focus | None:
    reader, rank, inputs = conv.reader, conv.rank + 2, conv.channels[0]
    if concat.attribute("axis", 1) % rank != 1 or not isinstance(inputs, int):
        return None
    nodes: list[Node] = []
    found: set[tuple[str, tuple[int, ...]]] = set()
    phases: list[list[int]] = []
    for name in concat.inputs:
        starts, steps = [0] * rank, [1] * rank
        while (node := reader.producer(name)) and node.op == "Slice":
            cuts = _phases(reader, node, rank)
            if cuts is None or any(steps[axis] > 1 for axis in cuts):
                break
            for axis, (start, step) in cuts.items():
                starts[axis], steps[axis] = start, step
            nodes.append(node)
            name = node.inputs[0]
        found.add((name, tuple(steps[2:])))
        phases.append(starts[2:])
    if len(found) > 1:
        return None
    source, blocks = found.pop()
    channels = tuple((channel, *phase) for phase in phases for channel in range(inputs * conv.groups // len(phases)))
    return Focus(source, (*sorted(set(nodes)), concat), blocks, channels)


def _phases(reader: TrackedGraph, node: Node, rank: int) -> dict[int, tuple[int, int]] | None:
    """The start and step for each axis, if the Slice only takes every b-th cell of spatial axes, to their end."""
    shape = reader.fact(node.inputs[0]).shape
    cuts: dict[int, tuple[int, int]] = {}
    for axis, (start, end, step) in slice_bounds(reader.operands(node), rank).items():
        if not (isinstance(start, int) and isinstance(end, int) and isinstance(step, int)):
            return None
        size = shape[axis] if shape and len(shape) == rank else None
        if end < (size if isinstance(size, int) else NO_END) or start < 0 or step < 1:
            return None
        if (start, step) != (0, 1):
            if axis < 2 or step == 1:
                return None
            cuts[axis] = (start, step)
    return cuts


def _regrouped(conv: Conv, name: str) -> Focus | None:
    reader = conv.reader
    chain: list[Node] = []
    while (node := reader.producer(name)) and node.op in ops.REGROUPING:
        chain.insert(0, node)
        name = node.inputs[0]
        shape = reader.fact(name).shape
        if shape and len(shape) == conv.rank + 2:
            # Two choices of the run-time sizes, which most blocks divide, so that no number agrees by chance.
            choices = (sampling.multiples(sampling.run_time_sizes(shape), unit) for unit in (5040, 55440))
            tried = {_followed(reader.at(choice), chain) for choice in choices}
            if len(tried) == 1 and (focus := tried.pop()):
                return focus
    return None


def _followed(reader: TrackedGraph, chain: Sequence[Node]) -> Focus | None:
    source = chain[0].inputs[0]
    if (shape := reader.fact(source).static) is None:
        return None
    grouping: Grouping | None = ungrouped(shape)
    before = shape
    for node in chain:
        after = reader.fact(node.outputs[0]).static
        if after is None or (grouping := regrouped(grouping, node, before, after)) is None:
            return None
        before = after
    blocks = tuple(old // new for old, new in zip(shape[2:], before[2:], strict=True))
    # Each spatial axis keeps its high digit. All that is left over must then be in the channels.
    for axis, block in ((0, 1), *enumerate(blocks, 2)):
        wanted = ((axis, block, before[axis]),) if before[axis] > 1 else ()
        if grouping[axis] != wanted or before[axis] * block != shape[axis]:
            return None
    check_size((len(shape), before[1], 64), "the table of channels")  # each becomes a Python object
    places = np.zeros((len(shape), before[1]), int)
    digit_values = np.unravel_index(range(before[1]), [digit.size for digit in grouping[1]] or [1])
    for digit, values in zip(grouping[1], digit_values, strict=False):
        places[digit.axis] += digit.step * values
    return Focus(source, tuple(chain), blocks, tuple(map(tuple, places[1:].T.tolist())))

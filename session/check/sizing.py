"""Choosing numbers for run-time sizes. Nobody says which ones a graph accepts, so there is a list to try in turn."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence

from ...graph.analysis.facts import Facts
from ...graph.analysis.sizes import Assignment, Fact, Size
from ...graph.analysis.tracked_graph import TrackedGraph
from ...graph.errors import Undecided
from ...graph.ir.ops import CONVS
from ...graph.ir.parts import Node
from ...graph.views.conv import Conv


def assignments(inputs: Iterable[Fact], least: int, pinned: Assignment) -> Iterator[Assignment]:
    """Small first, with unequal axes and a batch above 1. Then rounder, for graphs that halve or cut into blocks."""
    facts = list(inputs)
    ladders = [(2, least + 2, 3), (3, least + 7, -1), (2, least + 3, 5), (1, least + 2, 3), (1, least + 4, 1)]
    ladders += [(batch, -(-least // unit) * unit, unit) for unit in (12, 32) for batch in (2, 1)]
    ladders += [(size, size, 0) for size in (least + 2, 60)] + [(1, 64, 0), (1, 224, 0)]
    for batch, first, stride in ladders:
        sizes = dict(pinned)
        for fact in facts:
            open_axes = [(axis, dim) for axis, dim in enumerate(fact.shape or ()) if isinstance(dim, Size)]
            spatial = [dim for axis, dim in open_axes if axis and dim.origin not in pinned]
            for axis, dim in open_axes:
                if dim.origin not in sizes:
                    sizes[dim.origin] = (first + stride * spatial.index(dim) if axis else batch) - dim.offset
        yield sizes


def conv_needs(facts: Facts, nodes: Sequence[Node]) -> tuple[int, dict[Hashable, int]]:
    """The least size that every kernel fits, and the run-time sizes that are a conv's channels."""
    least, pinned = 5, dict[Hashable, int]()
    for conv in convs_among(facts, nodes):
        least = max(least, *(window.span for window in conv.written))
        shape, channels = conv.reader.fact(conv.data).shape, conv.channels[0]
        if shape and isinstance(size := shape[1], Size) and isinstance(channels, int):
            pinned[size.origin] = channels * conv.groups - size.offset
    return least, pinned


def convs_among(facts: Facts, nodes: Sequence[Node]) -> Iterator[Conv]:
    for node in nodes:
        if node.op in CONVS:
            conv = Conv(TrackedGraph(facts, node.scope), node)
            try:
                if conv.written and conv.channels:
                    yield conv
            except Undecided:
                continue


def as_shown(inputs: Mapping[str, Fact], shown: Mapping[str, Fact]) -> dict[Hashable, int]:
    """The numbers that other facts about the same tensors have for their run-time sizes."""
    return {
        dim.origin: number - dim.offset
        for name, fact in inputs.items()
        for dim, number in zip(fact.shape or (), shown[name].shape or (), strict=False)
        if isinstance(dim, Size) and isinstance(number, int)
    }

"""Choosing numbers for sizes: to run a region, to count its cost, or to print it whole.

Nobody says which sizes a graph accepts, so there is a list to try in turn.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from ...maths.solving import reaching
from ..analysis.facts import Facts
from ..analysis.operands import slice_bounds
from ..analysis.sizes import UNKNOWN, Assignment, Dim, Fact, Size, assigned
from ..analysis.tracked_graph import TrackedGraph
from ..errors import Undecided
from ..ir.ops import CONVS, POOLS
from ..ir.parts import Node
from .conv import Conv

EXAMPLE_SIZE = 120
"""MACs are counted with this for each run-time size, and with 1 for the batch."""

NETWORK_SIZE = 32
"""The least size for a whole network, which halves its input several times."""

PRINTABLE = ((4, 5), (6, 7), (9, 10))
"""Rows and columns."""

_PERIOD = 24
"""Most strides and blocks divide it."""

_IMAGE = 224
"""The largest of the usual sizes."""
_FEW_WINDOWS = 4

_NO_END = 1 << 16
"""From here on, the bound of a Slice stands for the end of the axis."""

Rung = tuple[int, int, int]
"""The batch, the first other size, and how much larger each further one is."""


def assignments(inputs: Iterable[Fact], least: int, pinned: Assignment) -> Iterator[Assignment]:
    """Small first. Then rounder, for graphs that halve or cut into blocks.

    The first five have unequal axes, batches of 1 to 3, and on each axis every remainder by 2, 3 and 4.
    """
    rungs = [(2, least + 2, 3), (3, least + 7, -1), (2, least + 4, 4), (1, least + 5, 2), (1, least + 3, 2)]
    rungs += [(1, least + 4, 1), *_round(least, 12), *_round(least, 32)]
    rungs += [(size, size, 0) for size in (least + 2, 60)] + [(1, 64, 0), (1, _IMAGE, 0)]
    return _assigned(list(inputs), rungs, pinned)


def network_assignments(inputs: Iterable[Fact]) -> Iterator[Assignment]:
    """Two that most whole networks accept."""
    return _assigned(list(inputs), _round(NETWORK_SIZE, 32), {})


def typical_assignments(facts: Facts, inputs: Sequence[Fact]) -> Iterator[Assignment]:
    """To time a whole network: first as a user might run it, and then as it accepts."""
    least, pinned = network_needs(facts, facts.model.main.in_file_order())
    yield from _assigned(inputs, [(1, max(_IMAGE, least), 0), (1, 64, 0)], pinned)
    yield from assignments(inputs, least, pinned)


def _round(least: int, unit: int) -> list[Rung]:
    return [(batch, -(-least // unit) * unit, unit) for batch in (2, 1)]


def _assigned(facts: Sequence[Fact], rungs: Iterable[Rung], pinned: Assignment) -> Iterator[Assignment]:
    places: dict[Size, int | None] = {}
    """Among the open sizes of the first tensor that has it. None for a batch."""
    for shape in (fact.at(pinned).shape or () for fact in facts):
        spatial = [dim for dim in shape[1:] if isinstance(dim, Size)]
        for axis, dim in enumerate(shape):
            if isinstance(dim, Size):
                places.setdefault(dim, spatial.index(dim) if axis else None)
    for batch, first, stride in rungs:
        sizes = dict(pinned)
        for dim, place in places.items():
            sizes |= reaching(assigned(dim, sizes), batch if place is None else first + stride * place)
        yield sizes


def past_slices(sizes: Assignment, facts: Facts, nodes: Iterable[Node]) -> Assignment:
    """Longer than each bound of a Slice, which does nothing to a short axis. The remainders stay."""
    longer = dict(sizes)
    for operands in (facts.operands(node) for node in nodes if node.op == "Slice"):
        shape = operands.facts[0].shape or ()
        with suppress(Undecided):
            for axis, bounds in slice_bounds(operands, len(shape)).items():
                far = max((abs(each) for each in bounds if isinstance(each, int) and abs(each) < _NO_END), default=0)
                if isinstance(size := assigned(shape[axis], longer), int) and size <= far:
                    longer |= reaching(shape[axis], size + -(-far // _PERIOD) * _PERIOD)
    return longer


def ones(sizes: Assignment, fact: Fact) -> Assignment:
    """With 1 for each run-time size of a tensor that can be 1. Such an axis broadcasts, and can be squeezed."""
    least: dict[Hashable, int] = {}
    for dim in fact.shape or ():
        least |= {origin: value for origin, value in reaching(assigned(dim, least), 1).items() if value > 0}
    return {**sizes, **least}


def as_shown(inputs: Mapping[str, Fact], shown: Mapping[str, Fact]) -> dict[Hashable, int]:
    """The numbers that other facts about the same tensors have for their run-time sizes."""
    sizes: dict[Hashable, int] = {}
    pairs = (
        pair for name, fact in inputs.items() for pair in zip(fact.shape or (), shown[name].shape or (), strict=False)
    )
    known = [(dim, number) for dim, number in pairs if isinstance(dim, Size) and isinstance(number, int)]
    for dim, number in sorted(known, key=lambda pair: pair[0].length):
        sizes |= reaching(assigned(dim, sizes), number)
    return sizes


def conv_needs(facts: Facts, nodes: Sequence[Node]) -> tuple[int, dict[Hashable, int]]:
    """The least size that every kernel fits, and the run-time sizes that are a conv's channels."""
    least, pinned = 5, dict[Hashable, int]()
    for conv in convs_among(facts, nodes):
        least = max(least, *(window.span for window in conv.written))
        if (shape := conv.reader.fact(conv.data).shape) and isinstance(channels := _input_channels(conv), int):
            pinned |= reaching(assigned(shape[1], pinned), channels)
    return least, pinned


def network_needs(facts: Facts, nodes: Sequence[Node]) -> tuple[int, dict[Hashable, int]]:
    """As `conv_needs`, for the model's inputs. Unpadded convs may leave nothing of hundreds of samples of sound."""
    results = (facts[node.scope.own(node.outputs[0])] for node in nodes if node.op in CONVS | POOLS and node.outputs)
    least = NETWORK_SIZE
    for dim in dict.fromkeys(dim for fact in results for dim in (fact.shape or ())[2:] if isinstance(dim, Size)):
        at_most = assigned(dim, {each.origin: _IMAGE for each in dim.variables})
        if dim.is_known and isinstance(at_most, int) and at_most < 1:
            least = max(least, *(size for size in reaching(dim, _FEW_WINDOWS).values() if size < _NO_END), 0)
    return least, conv_needs(facts, nodes)[1]


def convs_among(facts: Facts, nodes: Sequence[Node]) -> Iterator[Conv]:
    for node in nodes:
        if node.op in CONVS:
            conv = Conv(TrackedGraph(facts, node.scope), node)
            try:
                if conv.written and conv.channels:
                    yield conv
            except Undecided:
                continue


def shaped_for(conv: Conv, fact: Fact) -> Fact:
    """Where not even the rank of a conv's input is known, the conv itself is the clue."""
    if fact.shape is not None:
        return fact
    if not isinstance(channels := _input_channels(conv), int):
        raise Undecided("the number of channels is not known")
    return replace(fact, shape=(UNKNOWN, channels, *[UNKNOWN] * conv.rank))


def _input_channels(conv: Conv) -> Dim:
    return channels * conv.groups if isinstance(channels := conv.channels[0], int) else UNKNOWN


def example(fact: Fact) -> Fact:
    """With a number for every size, the same for all tensors so that their costs compare."""
    sizes = (dim if isinstance(dim, int) else EXAMPLE_SIZE if axis else 1 for axis, dim in enumerate(fact.shape or ()))
    return Fact(fact.dtype, None if fact.shape is None else tuple(sizes))


def printable(shape: Sequence[int], rows: int, columns: int) -> tuple[int, ...]:
    """One image, with all its channels."""
    return tuple(map(min, shape, (1, *shape[1:2], *[rows] * (len(shape) - 3), columns)))


def reduced(shape: Sequence[int], channels_last: bool) -> tuple[int, ...]:
    """Quicker to run, and with the same remainder under most strides, so that windows meet the border alike."""
    kept = (0, len(shape) - 1 if channels_last else 1)
    return tuple(size if axis in kept else min(size, _PERIOD + size % _PERIOD) for axis, size in enumerate(shape))

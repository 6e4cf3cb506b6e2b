"""Finding a space-to-batch … batch-to-space pair around a conv, at one choice of sizes.

Every tensor inside the pair is a regrouping of some *plain* tensor: the one that the flattened graph will hold.
The pair ends where that regrouping is a mere permutation again.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ....graph.analysis.operands import pad_amounts, slice_bounds, sliced
from ....graph.analysis.sizes import Source
from ....graph.analysis.tracked_graph import TrackedGraph
from ....graph.errors import Undecided
from ....graph.ir import ops
from ....graph.ir.parts import Node
from ....graph.views.conv import Conv
from ....graph.views.layout_ops import CARRIERS, Carrier, data_outputs
from ....graph.views.regroup import Digit, Grouping, merged, regrouped, ungrouped, whole_axes
from .blocks import Blocks

Margins = tuple[tuple[int, int], ...]
"""Cells at the beginning and end of each spatial axis."""

FARTHEST = 48
"""Nodes between a conv and its space-to-batch."""


@dataclass(frozen=True)
class Exit:
    tensor: str
    axes: tuple[int | None, ...]
    """Which plain axis each of its axes is."""
    crops: tuple[tuple[Node, tuple[int | None, ...]], ...]
    """The Slices on the way out, each with the plain axes of its input."""


@dataclass(frozen=True)
class Pair:
    """Holds no size, so the same pair found at other sizes compares equal."""

    blocks: Blocks
    entry: str
    """The padded source."""
    pad: Node | None
    inside: tuple[Node, ...]
    """Producers first."""
    channel_axis: dict[Node, int | None]
    """For each node that computes and is no conv."""
    convolved: frozenset[str]
    """The tensors that come after a conv."""
    exits: tuple[Exit, ...]
    leak: str | None
    """What needs the blocked form, if anything does."""

    @property
    def convs(self) -> list[Node]:
        return [node for node in self.inside if node.op in ops.CONVS]

    def pads(self, reader: TrackedGraph) -> Margins:
        amounts = _pad_numbers(reader, self.pad) if self.pad else {}
        return tuple(amounts.get(axis, (0, 0)) for axis in self.blocks.source[2:])

    def crops(self, reader: TrackedGraph, leaving: Exit) -> Margins:
        cut = {
            axes[axis]: amounts for node, axes in leaving.crops for axis, amounts in _crop_numbers(reader, node).items()
        }
        return tuple(cut.get(plain, (0, 0)) for plain in range(2, len(self.blocks.source)))

    def runs_at(self, reader: TrackedGraph) -> bool:
        shapes = (reader.fact(node.outputs[0]).static for node in self.inside)
        return all(shape is not None and 0 not in shape for shape in shapes)


_ON_APPROACH = (ops.REGROUPING | CARRIERS) - {"Pad", "Slice"}


def approach(reader: TrackedGraph, conv: Node) -> list[Node]:
    """The nodes before a conv that could be a space-to-batch, nearest first. Empty if none cuts an axis."""
    chain: list[Node] = []
    name = conv.inputs[0]
    while len(chain) < FARTHEST and (node := reader.producer(name)) and node.scope is conv.scope:
        if node.op not in _ON_APPROACH:
            break
        chain.append(node)
        name = next((name for name in node.inputs if name and reader.fact(name).source == Source.DATA), "")
    while chain and chain[-1].op not in ops.REGROUPING | ops.QDQ and not _padded(reader, chain[-1]):
        chain.pop()
    kinds = [node.op for node in chain]
    cut_then_dealt = "Transpose" in kinds and "Reshape" in kinds[kinds.index("Transpose") :]
    return chain if "SpaceToDepth" in kinds or cut_then_dealt else []


def find_pair(reader: TrackedGraph, conv: Node, chain: list[Node]) -> Pair | None:
    """`reader` must have numbers for all sizes."""
    if (start := _entry(reader, chain)) is None:
        return None
    entry, blocks = start
    return _Search(reader, entry, blocks).around(conv)


def _padded(reader: TrackedGraph, node: Node) -> bool:
    return any((producer := reader.producer(name)) and producer.op == "Pad" for name in node.inputs if name)


def _entry(reader: TrackedGraph, chain: list[Node]) -> tuple[str, Blocks] | None:
    """The farthest tensor of which the conv's input is a space-to-batch, so that Transposes on the way cancel."""
    found = None
    for length, first in enumerate(chain, 1):
        name = next(name for name in first.inputs if name and reader.fact(name).source == Source.DATA)
        if (shape := reader.fact(name).static) is None:
            break
        grouping: Grouping | None = ungrouped(shape)
        for node in reversed(chain[:length]):
            before, after = reader.fact(node.inputs[0]).static, reader.fact(node.outputs[0]).static
            if node.op in ops.REGROUPING:
                grouping = regrouped(grouping, node, before, after) if grouping and before and after else None
        blocks = Blocks.read(grouping, shape) if grouping else None
        if blocks and (first.op in ops.REGROUPING or _padded(reader, first)):
            found = name, blocks
        elif found and not blocks:
            break
    return found


@dataclass(frozen=True)
class _State:
    grouping: Grouping
    plain: tuple[int, ...]
    convolved: bool = False

    @property
    def axes(self) -> list[int | None] | None:
        return whole_axes(self.grouping, self.plain)

    def without_channels(self) -> Grouping:
        return tuple(tuple(digit for digit in digits if digit.axis != 1) for digits in self.grouping)


@dataclass
class _Search:
    reader: TrackedGraph
    entry: str
    blocks: Blocks
    states: dict[str, _State | None] = field(default_factory=dict[str, _State | None])
    channel_axis: dict[Node, int | None] = field(default_factory=dict[Node, int | None])
    going: set[str] = field(default_factory=set[str])
    """The tensors whose blocked form will no longer exist."""

    def around(self, conv: Node) -> Pair | None:
        reader, source = self.reader, self.blocks.source
        shape = reader.fact(self.entry).static or ()
        plain = tuple(1 if axis is None else shape[axis] for axis in source)
        axes = [source.index(axis) if axis in source else 0 for axis in range(len(shape))]
        self.states[self.entry] = _State(ungrouped(shape, axes), plain)
        if self._state(conv.outputs[0]) is None:
            return None
        inside: dict[Node, None] = {}
        exits: list[Exit] = []
        leaks: list[str] = []
        waiting = self._include(conv, inside)
        while waiting:
            name = waiting.pop(0)
            if self._is_undone(name):
                exits.append(self._way_out(name, inside))
                continue
            if reader.is_output(name):
                leaks.append("the graph's output")
            for node in reader.data_readers(name):
                if node.scope is conv.scope and self._state(node.outputs[0]):
                    waiting += self._include(node, inside)
                else:
                    leaks.append(node.label)
        convolved = frozenset(n for node in inside for n in node.outputs if (s := self.states.get(n)) and s.convolved)
        leaks += self._size_leaks(sorted(convolved - {leaving.tensor for leaving in exits}), inside)
        channels = {node: axis for node, axis in self.channel_axis.items() if node in inside}
        leak = next(iter(leaks), None if exits else "nothing")
        return Pair(self.blocks, self.entry, self._pad(), tuple(inside), channels, convolved, tuple(exits), leak)

    def _is_undone(self, name: str) -> bool:
        state = self.states[name]
        if state is None or not state.convolved or state.axes is None:
            return False
        # One image of one cell per block is a mere permutation while it is still blocked. The pair goes on if it can.
        blocked = state.grouping == self.blocks.grouping(state.plain)
        onward = self.reader.only_reader(name) if blocked else None
        return onward is None or self._state(onward.outputs[0]) is None

    def _include(self, node: Node, inside: dict[Node, None]) -> list[str]:
        """Add a node and those before it. Return the new tensors whose every reader has to be in the pair too."""
        if node in inside:
            return []
        found: list[str] = []
        for name in node.inputs:
            if name != self.entry and self.states.get(name) and (producer := self.reader.producer(name)):
                found += self._include(producer, inside)
        inside[node] = None
        state = self.states[node.outputs[0]]
        # A DynamicQuantizeLinear also gives its scale to others, so neither it nor what reads it can be left behind.
        if (state and state.convolved) or node.op == "DynamicQuantizeLinear" or self.going & {*node.inputs}:
            self.going.update(data_outputs(node))
            found += data_outputs(node)
        return found

    def _state(self, name: str, depth: int = 0) -> _State | None:
        if name not in self.states:
            self.states[name] = None
            node = self.reader.producer(name)
            if node and node.scope is self.reader.scope and depth < FARTHEST:
                self.states.update(zip(data_outputs(node), self._through(node, depth + 1), strict=False))
        return self.states[name]

    def _through(self, node: Node, depth: int) -> list[_State]:
        reader = self.reader
        shapes = [shape for name in data_outputs(node) if (shape := reader.fact(name).static) is not None]
        if len(shapes) < len(data_outputs(node)):
            return []
        if node.op in ops.REGROUPING:
            if (state := self._state(node.inputs[0], depth)) is None:
                return []
            grouping = regrouped(state.grouping, node, reader.fact(node.inputs[0]).static or (), shapes[0])
            return [replace(state, grouping=grouping)] if grouping else []
        if node.op in ops.CONVS:
            state = self._state(node.inputs[0], depth)
            if not state or state.grouping != self.blocks.grouping(state.plain):
                return []
            plain = self.blocks.plain_shape(shapes[0])
            result = _State(self.blocks.grouping(plain), plain, True)
            if summand := Conv(reader, node).operand("summand"):
                added = self._state(summand, depth)
                return [result] if added and added.grouping == result.grouping else []
            return [result]
        carrier = Carrier.of(reader, node)
        if carrier is None or carrier.dropped or carrier.added or self._would_widen(carrier):
            return []
        states = [self._state(node.inputs[position], depth) for position in carrier.data]
        return self._computed(carrier, [state for state in states if state], shapes) if states and all(states) else []

    def _would_widen(self, carrier: Carrier) -> bool:
        """An operand of one cell is kept as it is, and with too many axes would broadcast the plain tensor to them."""
        facts = map(self.reader.fact, carrier.node.inputs)
        return any(fact.count == 1 and (fact.rank or 0) > len(self.blocks.source) for fact in facts)

    def _computed(self, carrier: Carrier, states: list[_State], shapes: list[tuple[int, ...]]) -> list[_State]:
        """An op may tell channels apart, but not places, since it sees those shuffled."""
        first = states[0]
        own = [axis for s in states for axis, digits in enumerate(s.grouping) if digits == (Digit(1, 1, s.plain[1]),)]
        channel = next(iter(own), 1 if first.grouping == self.blocks.grouping(first.plain) else None)
        if channel is None:
            alike = all(state.grouping == first.grouping for state in states)
        else:
            alike = all(state.without_channels() == first.without_channels() for state in states)
        where = {} if channel is None else {channel: 1}
        if not (alike and carrier.axes <= where.keys() and carrier.allows(where)):
            return []
        self.channel_axis[carrier.node] = channel
        convolved = any(state.convolved for state in states)
        if channel is None:
            return [replace(first, convolved=convolved)]
        return [
            _State(
                (*first.grouping[:channel], merged([Digit(1, 1, shape[channel])]), *first.grouping[channel + 1 :]),
                (first.plain[0], shape[channel], *first.plain[2:]),
                convolved,
            )
            for shape in shapes
        ]

    def _way_out(self, name: str, inside: dict[Node, None]) -> Exit:
        """Go on to the crop, and past the Transposes behind it."""
        reader = self.reader
        crops: list[tuple[Node, tuple[int | None, ...]]] = []
        cropped: set[int | None] = set()
        passed: list[Node] = []
        last = name
        while (node := reader.only_reader(name)) and node not in inside and len(data_outputs(node)) == 1:
            if node.op == "Slice" and (crop := self._crop(node, cropped)):
                crops.append(crop)
            elif node.op == "DynamicQuantizeLinear" or node.op in ops.CONVS or self._joins(node):
                break
            name = node.outputs[0]
            state = self._state(name)
            if state is None or state.axes is None:
                break
            passed.append(node)
            trailing = node.op in ops.REGROUPING and len(passed) == 1 and reader.readers(node.inputs[0]) == [node]
            if trailing or (crops and crops[-1][0] is node):
                inside.update(dict.fromkeys(passed))
                last, passed = name, []
        state = self.states[last]
        assert state and state.axes is not None, "the way out only passes mere permutations"
        return Exit(last, tuple(state.axes), tuple(crops))

    def _joins(self, node: Node) -> bool:
        carrier = Carrier.of(self.reader, node)
        return carrier is not None and len(carrier.data) > 1

    def _crop(self, node: Node, cropped: set[int | None]) -> tuple[Node, tuple[int | None, ...]] | None:
        """Take a Slice if it only trims spatial axes that no Slice before it named."""
        state, shape = self.states.get(node.inputs[0]), self.reader.fact(node.outputs[0]).static
        try:
            amounts = _crop_numbers(self.reader, node)
        except Undecided:
            return None
        if not state or not shape or (axes := state.axes) is None:
            return None
        named = {axes[axis] for axis in amounts} - {None, 0, 1}
        if not named or named & cropped or any(any(cut) and axes[axis] not in named for axis, cut in amounts.items()):
            return None
        cropped |= named
        plain = tuple(shape[axes.index(axis)] if axis in named else size for axis, size in enumerate(state.plain))
        grouping = ungrouped(shape, [axis or 0 for axis in axes])
        self.states[node.outputs[0]] = replace(state, grouping=grouping, plain=plain)
        return node, tuple(axes)

    def _pad(self) -> Node | None:
        """The Pad of the space-to-batch. One that does more than add a border in space simply stays before the pair."""
        node = self.reader.producer(self.entry)
        if node is None or node.op != "Pad" or node.attribute("mode", "constant") != "constant":
            return None
        try:
            amounts = _pad_numbers(self.reader, node)
        except Undecided:
            return None
        spatial = self.blocks.source[2:]
        return node if all(min(p) >= 0 and (axis in spatial or not any(p)) for axis, p in amounts.items()) else None

    def _size_leaks(self, names: list[str], inside: dict[Node, None]) -> list[str]:
        """Whatever is outside the pair and depends on a size inside it."""
        reader = self.reader
        waiting = [node for name in names for node in reader.readers(name) if node.op in ops.SIZE_READERS]
        seen = set(waiting)
        for node in waiting:
            for name in filter(None, node.outputs):
                if node.scope is not reader.scope or reader.fact(name).source == Source.DATA or reader.is_output(name):
                    return [node.label]
                onward = [n for n in reader.readers(name) if n not in inside and n not in seen]
                waiting += onward
                seen.update(onward)
        return []


def _pad_numbers(reader: TrackedGraph, pad: Node) -> dict[int | None, tuple[int, int]]:
    operands = reader.operands(pad)
    operands.ints("pads")  # raises Undecided unless all are numbers
    amounts = enumerate(pad_amounts(operands, len(operands.shape())))
    return {axis: (begin, end) for axis, (begin, end) in amounts if isinstance(begin, int) and isinstance(end, int)}


def _crop_numbers(reader: TrackedGraph, crop: Node) -> dict[int, tuple[int, int]]:
    operands = reader.operands(crop)
    shape = operands.shape()
    amounts: dict[int, tuple[int, int]] = {}
    for axis, (start, end, step) in slice_bounds(operands, len(shape)).items():
        if not (isinstance(size := shape[axis], int) and isinstance(start, int) and isinstance(end, int) and step == 1):
            raise Undecided(f"{crop.label} is not a plain crop")
        kept = sliced(size, start, end, 1)
        amounts[axis] = (kept.start, size - kept.stop)
    return amounts

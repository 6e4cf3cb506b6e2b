"""A pair at every size: is it the same pair, and what do its pads and crops come to?"""

from __future__ import annotations

import math
from typing import NamedTuple

from ....graph.analysis.sizes import Source
from ....graph.analysis.tracked_graph import TrackedGraph
from ....graph.errors import Undecided
from ....graph.ir import ops
from ....graph.ir.parts import Node
from ....graph.views import sampling
from ....graph.views.conv import Conv
from ....graph.views.fill import Fill, fill_after, pad_fill
from ....graph.views.layout_ops import Carrier, data_outputs
from .pair import Margins, Pair, approach, find_pair


class Sample(NamedTuple):
    pads: Margins
    crops: Margins

    @property
    def excess(self) -> Margins:
        """Pad minus crop."""
        return tuple((p[0] - c[0], p[1] - c[1]) for p, c in zip(self.pads, self.crops, strict=True))


class Atrous(NamedTuple):
    reader: TrackedGraph
    pair: Pair
    samples: list[Sample]
    """One for each exit at each size that was tried."""
    sizes_tried: int
    """0 where all sizes are static."""
    steady: bool
    """Whether it was the same pair at all of them."""

    @staticmethod
    def around(reader: TrackedGraph, conv: Node) -> Atrous | None:
        """None unless `conv` is the first conv of a pair."""
        if not (chain := approach(reader, conv)):
            return None
        top = next((name for name in chain[-1].inputs if name and reader.fact(name).source == Source.DATA), "")
        if (pad := reader.producer(top)) and pad.op == "Pad":
            top = pad.inputs[0]
        sizes = sampling.run_time_sizes(reader.fact(top).shape)
        for start in sampling.roomy(sizes):
            probe = reader.at(start)
            if all(probe.fact(node.outputs[0]).static is not None for node in chain):
                break
        else:
            return None
        pair = find_pair(probe, conv, chain)
        if pair is None or conv is not min(node for node in pair.convs if node.inputs[0] not in pair.convolved):
            return None
        if not sizes or pair.leak or pair.blocks.tiles:
            return Atrous(reader, pair, _samples(pair, [probe]), 0, True)
        period = max(pair.blocks.sizes)
        large: list[TrackedGraph] = []
        # The largest first: a block that grows with the size shows there, and has thousands of remainders.
        for each in map(reader.at, reversed(sampling.around(sizes, start, period, math.lcm(*pair.blocks.sizes)))):
            if pair.runs_at(each):
                if find_pair(each, conv, chain) != pair:
                    return Atrous(reader, pair, [], len(large), False)
                large.append(each)
        # At small sizes a digit may be 1, which hides the form of the pair but not its pads and crops.
        small = [each for each in map(reader.at, sampling.small(sizes, period)) if pair.runs_at(each)]
        steady = len(large) >= 3
        probes = [probe, *large, *small]
        return Atrous(reader, pair, _samples(pair, probes) if steady else [], len(probes), steady)

    @property
    def source(self) -> str:
        return self.pair.pad.inputs[0] if self.pair.pad else self.pair.entry

    @property
    def nodes(self) -> list[Node]:
        return [*filter(None, [self.pair.pad]), *self.pair.inside]

    @property
    def is_padded(self) -> bool:
        return any(any(map(any, sample.pads)) for sample in self.samples)

    @property
    def widest_crops(self) -> Margins:
        """At any size and any exit."""
        by_axis = zip(*(sample.crops for sample in self.samples), strict=True)
        return tuple((max(begin for begin, _ in crops), max(end for _, end in crops)) for crops in by_axis)

    def carrier(self, node: Node) -> Carrier:
        if (carrier := Carrier.of(self.reader, node)) is None:
            raise Undecided(f"the settings of {node.label} are only known at run time")
        return carrier

    def fills(self) -> dict[str, Fill]:
        """What the padded cells hold in each tensor before the convs."""
        pair = self.pair
        fills = {pair.entry: pad_fill(self.reader, pair.pad) if pair.pad else None}
        for node in pair.inside:
            if node.outputs[0] not in pair.convolved:
                axes = () if node.op in ops.REGROUPING else self.carrier(node).axes
                fills.update(dict.fromkeys(data_outputs(node), fill_after(self.reader, node, fills, axes)))
        return fills

    def ranges_over_margins(self) -> list[Node]:
        """The DynamicQuantizeLinears whose range the border may set. Zeros cannot: a range always includes 0."""

        def sees_border(name: str) -> bool:
            if name in self.pair.convolved:
                return any(map(any, self.widest_crops))
            return self.is_padded and self.fills()[name] != 0

        return [node for node in self.pair.inside if node.op == "DynamicQuantizeLinear" and sees_border(node.inputs[0])]

    def residuals(self) -> list[Node]:
        """The nodes that join a tensor from before the convs with one from after, and the convs that add a tensor."""
        early = {self.pair.entry, *(name for node in self.pair.inside for name in data_outputs(node))}
        early -= self.pair.convolved
        joins = [n for n in self.pair.channel_axis if n.outputs[0] in self.pair.convolved and early & {*n.inputs}]
        return joins + [node for node in self.pair.convs if Conv(self.reader, node).operand("summand")]


def _samples(pair: Pair, probes: list[TrackedGraph]) -> list[Sample]:
    return [Sample(pair.pads(probe), pair.crops(probe, leaving)) for probe in probes for leaving in pair.exits]

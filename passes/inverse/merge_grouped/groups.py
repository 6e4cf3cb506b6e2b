"""Convs that each take a run of one tensor's channels, and whose results are concatenated."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ....graph.analysis.operands import slice_bounds, sliced
from ....graph.analysis.tracked_graph import TrackedGraph
from ....graph.build.draft import Draft
from ....graph.ir import ops
from ....graph.ir.convs import CHANNEL_AXIS
from ....graph.ir.parts import Node
from ....graph.views.conv import Conv
from ....graph.views.qdq_conv import QdqConv
from ....graph.views.stored import Stored
from ....graph.views.weights import per_row, stacked_scales

Write = Callable[[Draft], str]


class Groups(NamedTuple):
    source: str
    cutters: tuple[Node, ...]
    """One Split, or a Slice for each branch."""
    units: tuple[QdqConv, ...]
    runs: tuple[range, ...]
    """The channels of the source that each branch reads."""
    channels: int

    @staticmethod
    def joined_by(reader: TrackedGraph, concat: Node) -> Groups | None:
        units = [unit for name in concat.inputs if (unit := _unit(reader, name))]
        if len(units) < max(len(concat.inputs), 2) or concat.attribute("axis", 1) % (units[0].conv.rank + 2) != 1:
            return None
        cutters = [node for unit in units if (node := reader.producer(unit.data)) and node.op in ("Split", "Slice")]
        if len(cutters) < len(units) or len({node.inputs[0] for node in cutters}) > 1:
            return None
        source = cutters[0].inputs[0]
        shape = reader.fact(source).shape
        if not shape or not isinstance(channels := shape[1], int):
            return None
        found = (_run(reader, node, unit.data, len(shape), channels) for node, unit in zip(cutters, units, strict=True))
        runs = [run for run in found if run]
        if len(runs) < len(units):
            return None
        return Groups(source, tuple(dict.fromkeys(cutters)), tuple(units), tuple(runs), channels)

    def operand(self, role: str) -> Write | None:
        """How to write the grouped conv's input in this role. None where the branches' own cannot become one."""
        first = self.units[0].conv
        reader, names = first.reader, [unit.conv.operand(role) for unit in self.units]
        name = f"{first.node.label}_{role}s"
        if not any(names):
            return lambda _: ""
        if role in CHANNEL_AXIS:
            return _stacked(reader, name, names, role)
        if same_value(reader, names) and reader.fact(names[0]).count == 1:
            return lambda _: names[0]
        rows = (reader.fact(first.operand("weight")).static or [0])[0]
        if not (role.startswith("weight") and rows and all(map(reader.is_constant, names))):
            return None
        values = per_row([*map(reader.constant, names)], rows)
        # onnxruntime wants one zero point for all channels, so none is made to vary that did not already.
        if role == "weight_zero" and len(set(values)) > 1 and len(set(values[:rows])) == 1:
            return None
        return lambda draft: draft.constant(name, values)

    @property
    def quantizers_agree(self) -> bool:
        reader = self.units[0].conv.reader
        for side in ([unit.dequantize for unit in self.units], [unit.quantize for unit in self.units]):
            nodes = [node for node in side if node]
            if nodes and (
                len(nodes) < len(side) or not all(same_value(reader, [n.input(p) for n in nodes]) for p in (1, 2))
            ):
                return False
        return True


def same_value(reader: TrackedGraph, names: Sequence[str]) -> bool:
    if len(set(names)) == 1:
        return True
    return all(map(reader.is_constant, names)) and all(
        np.array_equal(reader.constant(name), reader.constant(names[0])) for name in names
    )


def _stacked(reader: TrackedGraph, name: str, names: Sequence[str], role: str) -> Write | None:
    given = [each for each in names if each]
    axis = CHANNEL_AXIS[role]
    parts = [part for each in given if axis == 0 and (part := Stored.of(reader, each))]
    if len(parts) == len(given):
        if (scales := stacked_scales(parts)) is None or (len(given) < len(names) and parts[0].layers):
            return None
        rows = dict(zip(given, parts, strict=True))

        def write(draft: Draft) -> str:
            values = [rows[each].values if each else np.zeros_like(parts[0].values) for each in names]
            return parts[0].written(draft, name, np.concatenate(values), scales)

        return write
    if len(given) < len(names):
        return None
    split = reader.producer(names[0])
    if split and split.op == "Split" and list(split.outputs) == names and split.attribute("axis", 0) == axis:
        return lambda _: split.inputs[0]
    return lambda draft: draft.add("Concat", name, names, axis=axis)


def _unit(reader: TrackedGraph, name: str) -> QdqConv | None:
    node = reader.producer(name)
    quantize = node if node and node.op in ops.QUANTIZE and reader.fact(node.inputs[1]).count == 1 else None
    node = reader.producer(quantize.inputs[0]) if quantize else node
    if node is None or node.op not in ops.CONVS or node.scope is not reader.scope:
        return None
    conv = Conv(reader, node)
    return QdqConv(conv, conv.quantizers()[0], quantize)


def _run(reader: TrackedGraph, node: Node, name: str, rank: int, channels: int) -> range | None:
    if node.op == "Split":
        count, place = len(node.outputs), node.outputs.index(name)
        lengths = reader.operands(node).ints("split", [-(-channels // count)] * count)
        run = range(channels)[sum(lengths[:place]) : sum(lengths[: place + 1])]
        return run if node.attribute("axis", 0) % rank == 1 else None
    bounds = slice_bounds(reader.operands(node), rank)
    numbers = [bound for bound in bounds.get(1, ()) if isinstance(bound, int)]
    return sliced(channels, *numbers) if len(bounds) == 1 and len(numbers) == 3 else None

"""A constant as the file stores it, so that it can be cut or permuted without being dequantized."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..analysis.operands import permutation
from ..analysis.sizes import Array
from ..analysis.tracked_graph import TrackedGraph
from ..build.draft import Draft
from ..ir import ops
from ..ir.parts import Node

_ROLES = {1: "scale", 2: "zero_point"}


class Scales(NamedTuple):
    """For one Q or DQ: the axis that its scales run along, and its new inputs if it needs any."""

    axis: int | None
    arrays: Mapping[int, Array] | None = None


@dataclass(frozen=True)
class Stored:
    """Numbers, the Transposes that they pass through, and the Q, DQ and Cast nodes that stay around them."""

    reader: TrackedGraph
    leaf: str
    shape: tuple[int, ...]
    order: tuple[int, ...]
    """For each axis, which axis of the leaf it is."""
    layers: tuple[tuple[Node, int | None], ...]
    """From the leaf outwards, each with the axis that its scales run along."""
    nodes: tuple[Node, ...]

    @staticmethod
    def of(reader: TrackedGraph, name: str) -> Stored | None:
        """None for what is not constant, or could only be had by dequantizing."""
        if not reader.is_constant(name) or (shape := reader.fact(name).static) is None:
            return None
        order: tuple[int, ...] = tuple(range(len(shape)))
        layers: list[tuple[Node, int | None]] = []
        nodes: list[Node] = []
        while (node := reader.producer(name)) and node.op in ops.QDQ | {"Transpose", "Identity", "Cast"}:
            if node.op == "Transpose":
                perm = permutation(node, len(shape))
                order = tuple(map(perm.__getitem__, order))
            elif node.op in ops.QDQ and reader.fact(node.inputs[1]).count != 1:
                if node.attribute("block_size", 0):
                    return None
                layers.insert(0, (node, order.index(node.attribute("axis", 1) % len(shape))))
            elif node.op != "Identity":
                layers.insert(0, (node, None))
            nodes.insert(0, node)
            name = node.inputs[0]
        return None if dequantizes(reader, name) else Stored(reader, name, shape, order, tuple(layers), tuple(nodes))

    @cached_property
    def values(self) -> Array:
        return self.reader.constant(self.leaf).transpose(self.order)

    @property
    def per_axis(self) -> bool:
        return any(axis is not None for _, axis in self.layers)

    def rows(self, draft: Draft, name: str, rows: slice) -> str:
        """A slice along the first axis. Scales along that axis go with their rows."""
        return self._write(draft, name, self.values[rows], {axis: axis for axis in range(len(self.shape))}, rows)

    def moved(self, draft: Draft, name: str, where: Mapping[int, int], rank: int) -> str:
        """With each axis at `where[axis]` of `rank` axes. Those left out, and those added, are of size 1."""
        kept = sorted(where, key=where.__getitem__)
        shape = [1] * rank
        for axis in kept:
            shape[where[axis]] = self.shape[axis]
        rest = [axis for axis in range(len(self.shape)) if axis not in where]
        return self._write(draft, name, self.values.transpose(kept + rest).reshape(shape), where)

    def reshaped(self, draft: Draft, name: str, shape: list[int]) -> str:
        """Only where not `per_axis`."""
        return self._write(draft, name, self.values.reshape(shape), {})

    def scales_of(self, layer: Node) -> dict[int, Array]:
        """The scale and zero point of a Q or DQ, by their place among its inputs. A Cast has none."""
        return {place: self.reader.constant(name) for place, name in enumerate(layer.inputs) if place and name}

    def written(self, draft: Draft, name: str, values: Array, scales: Sequence[Scales]) -> str:
        """Other numbers inside the same layers."""
        result = draft.constant(name, np.array(values))
        for (node, _), (axis, arrays) in zip(self.layers, scales, strict=True):
            inputs = {place: draft.constant(f"{name}_{_ROLES[place]}", each) for place, each in (arrays or {}).items()}
            settings = {} if node.op == "Cast" else {"axis": axis}
            result = draft.copy(node, {0: result} | inputs, f"{name}_{node.proto.op_type}", **settings)[0]
        return result

    def _write(
        self, draft: Draft, name: str, values: Array, where: Mapping[int, int], rows: slice | None = None
    ) -> str:
        def scales(node: Node, axis: int | None) -> Scales:
            if rows and axis == 0:
                return Scales(0, {place: each[rows] for place, each in self.scales_of(node).items()})
            return Scales(None if axis is None else where[axis])

        return self.written(draft, name, values, [scales(*layer) for layer in self.layers])


def dequantizes(reader: TrackedGraph, name: str) -> bool:
    waiting, seen = [name], {name}
    while waiting:
        if (node := reader.producer(waiting.pop())) is None or node.op in ops.SIZE_READERS:
            continue
        if node.op in ops.DEQUANTIZE:
            return True
        fresh = set(filter(None, node.inputs)) - seen
        waiting += fresh
        seen |= fresh
    return False

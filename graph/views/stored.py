"""A constant as the file stores it, so that it can be cut or permuted without being dequantized."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .. import ops
from ..draft import Draft
from ..operands import permutation
from ..parts import Node
from ..reader import Reader
from ..sizes import Array


@dataclass(frozen=True)
class Stored:
    """Numbers, the Transposes that they pass through, and the Q, DQ and Cast nodes that stay around them."""

    reader: Reader
    leaf: str
    shape: tuple[int, ...]
    order: tuple[int, ...]
    """For each axis, which axis of the leaf it is."""
    layers: tuple[tuple[Node, int | None], ...]
    """From the leaf outwards, each with the axis that its scales run along."""
    nodes: tuple[Node, ...]

    @staticmethod
    def of(reader: Reader, name: str) -> Stored | None:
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
        return None if _dequantizes(reader, name) else Stored(reader, name, shape, order, tuple(layers), tuple(nodes))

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

    def _write(
        self, draft: Draft, name: str, values: Array, where: Mapping[int, int], rows: slice | None = None
    ) -> str:
        result = draft.constant(name, np.array(values))
        for node, axis in self.layers:
            inputs = {0: result}
            if rows and axis == 0:
                for position, role in ((1, "scale"), (2, "zero_point")):
                    if operand := node.input(position):
                        inputs[position] = draft.constant(f"{name}_{role}", self.reader.constant(operand)[rows])
            settings = {} if node.op == "Cast" else {"axis": None if axis is None else where[axis]}
            result = draft.copy(node, inputs, f"{name}_{node.proto.op_type}", **settings)[0]
        return result


def _dequantizes(reader: Reader, name: str) -> bool:
    waiting, seen = [name], {name}
    while waiting:
        if (node := reader.producer(waiting.pop())) is None or node.op in ops.SIZE_READERS:
            continue
        if node.op in ops.DEQUANTIZE:
            return True
        waiting += (fresh := set(filter(None, node.inputs)) - seen)
        seen |= fresh
    return False

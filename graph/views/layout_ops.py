"""Ops that can do their work with the axes in another order, and how each is respelled for it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import onnx

from ..analysis.operands import Operands, slice_bounds
from ..analysis.sizes import Shape, numpy_type
from ..analysis.tracked_graph import TrackedGraph
from ..build.draft import Draft
from ..errors import Undecided
from ..ir import ops
from ..ir.parts import Node
from .stored import Stored

Where = Mapping[int, int]
"""The new place of each axis."""

Respell = Callable[[Draft, Where], dict[str, Any]]


@dataclass(frozen=True)
class Carrier:
    """Axes are numbered as in the wider of the op's input and output."""

    node: Node
    rank: int
    data: tuple[int, ...] = (0,)
    """The inputs that have the layout."""
    axes: frozenset[int] = frozenset()
    """The axes that the op tells from the others: it names them, or a constant varies along them."""
    respell: Respell = lambda _draft, _where: {}
    allows: Callable[[Where], bool] = lambda _: True
    constants: Mapping[int, Stored] = field(default_factory=dict[int, Stored])
    vectors: Mapping[int, int] = field(default_factory=dict[int, int])
    """The run-time inputs of lower rank, each with the one axis that it varies along."""
    dropped: frozenset[int] = frozenset()
    added: frozenset[int] = frozenset()

    @staticmethod
    def of(reader: TrackedGraph, node: Node) -> Carrier | None:
        if (read := _READERS.get(node.op)) is None:
            return None
        try:
            return read(reader, reader.operands(node))
        except (Undecided, ValueError, ZeroDivisionError):
            return None

    def carried(self, draft: Draft, inputs: Mapping[int, str], where: Where, rank: int) -> list[str]:
        """A copy that reads `inputs`, which have `rank` axes. `where` must place all of `axes`."""
        operands = dict(inputs)
        for position, constant in self.constants.items():
            lead = self.rank - len(constant.shape)
            moves = {axis: where[axis + lead] for axis, size in enumerate(constant.shape) if size != 1}
            operands[position] = constant.moved(draft, f"{self.node.inputs[position]}_relaid", moves, rank)
        for position, axis in self.vectors.items():
            if (behind := rank - 1 - where[axis]) != self.rank - 1 - axis or rank < self.rank:
                name = self.node.inputs[position]
                operands[position] = draft.add("Reshape", f"{name}_relaid", [name], shape=[-1, *[1] * behind])
        return draft.copy(self.node, operands, **self.respell(draft, where))


def _pointwise(reader: TrackedGraph, operands: Operands) -> Carrier | None:
    node = operands.node
    if not (rank := reader.fact(node.outputs[0]).rank) or node.attribute("broadcast"):
        return None
    data: list[int] = []
    constants: dict[int, Stored] = {}
    vectors: dict[int, int] = {}
    for position, (name, fact) in enumerate(zip(node.inputs, operands.facts, strict=True)):
        if fact.rank == rank and not reader.is_constant(name):
            data.append(position)
        elif not name or (fact.count == 1 and node.op != "Concat"):
            continue  # one cell broadcasts to any layout
        elif constant := Stored.of(reader, name):
            constants[position] = constant
        elif fact.shape and not reader.is_constant(name) and len(along := _varying(fact.shape, rank)) == 1:
            vectors[position] = along[0]
        else:
            return None
    axes = frozenset(vectors.values()).union(*(_varying(each.shape, rank) for each in constants.values()))
    return Carrier(node, rank, tuple(data), axes, constants=constants, vectors=vectors) if data else None


def _varying(shape: Shape, rank: int) -> list[int]:
    """The axes along which an operand of this shape varies, once it is broadcast to `rank` axes."""
    return [axis for axis, size in enumerate(shape, rank - len(shape)) if size != 1]


def _concat(reader: TrackedGraph, operands: Operands) -> Carrier | None:
    if (carrier := _pointwise(reader, operands)) is None:
        return None
    axis = operands.node.attribute("axis") % carrier.rank
    return replace(carrier, axes=carrier.axes | {axis}, respell=_new_axis(axis))


def _new_axis(axis: int) -> Respell:
    return lambda _, where: {"axis": where[axis]}


def _along_axis(operands: Operands, default: int) -> Carrier:
    rank = len(operands.shape())
    axis = operands.node.attribute("axis", default) % rank
    return Carrier(operands.node, rank, axes=frozenset({axis}), respell=_new_axis(axis))


def _quantizer(_: TrackedGraph, operands: Operands) -> Carrier | None:
    if operands.facts[1].count == 1:
        return Carrier(operands.node, len(operands.shape()))
    per_axis = operands.facts[1].rank == 1 and not operands.node.attribute("block_size")
    return _along_axis(operands, 1) if per_axis else None


def _gather(_: TrackedGraph, operands: Operands) -> Carrier | None:
    return _along_axis(operands, 0) if operands.facts[1].rank == 1 else None


def _softmax(reader: TrackedGraph, operands: Operands) -> Carrier:
    if reader.opset >= 13:
        return _along_axis(operands, -1)
    # Before opset 13 it normalises over all axes from its own to the last, so those have to stay the last.
    rank = len(operands.shape())
    last = frozenset(range(operands.node.attribute("axis", 1) % rank, rank))
    return Carrier(
        operands.node, rank, axes=last, allows=lambda w: len(w) == rank and last == frozenset(map(w.get, last))
    )


def _batch_norm(_: TrackedGraph, operands: Operands) -> Carrier | None:
    node = operands.node
    if len(node.outputs) > 1 or node.attribute("training_mode") or not node.attribute("spatial", 1):
        return None
    return Carrier(node, len(operands.shape()), axes=frozenset({1}), allows=lambda where: where[1] == 1)


def _dropout(_: TrackedGraph, operands: Operands) -> Carrier | None:
    """Outside training it is an Identity."""
    node = operands.node
    return None if any(node.outputs[1:]) or node.input(2) else Carrier(node, len(operands.shape()))


def _naming(node: Node, rank: int, axes: list[int]) -> Carrier:
    """For ops that list their `axes`."""

    def respell(_: Draft, where: Where) -> dict[str, Any]:
        return {"axes": [where[axis] for axis in axes]}

    return Carrier(node, rank, axes=frozenset(axes), respell=respell)


def _reduction(_: TrackedGraph, operands: Operands) -> Carrier | None:
    node, rank = operands.node, len(operands.shape())
    keeps = node.attribute("keepdims", 1)
    if node.op.startswith("Arg"):
        single = _along_axis(operands, 0)
        return single if keeps else replace(single, dropped=single.axes)
    axes = operands.axes(rank)
    if not axes and node.attribute("noop_with_empty_axes"):
        return None
    axes = axes or list(range(rank))
    return replace(_naming(node, rank, axes), dropped=frozenset(() if keeps else axes))


def _squeeze(_: TrackedGraph, operands: Operands) -> Carrier | None:
    rank = len(operands.shape())
    axes = operands.axes(rank)
    return replace(_naming(operands.node, rank, axes), dropped=frozenset(axes)) if axes else None


def _unsqueeze(_: TrackedGraph, operands: Operands) -> Carrier:
    rank = len(operands.shape()) + len(operands.ints("axes"))
    axes = operands.axes(rank)
    return replace(_naming(operands.node, rank, axes), added=frozenset(axes))


def _slice(_: TrackedGraph, operands: Operands) -> Carrier:
    node, rank = operands.node, len(operands.shape())
    axes = list(slice_bounds(operands, rank))
    if not node.input(1):
        return _naming(node, rank, axes)
    # As inputs, its axes must have the type of its starts, which may be int32.
    kind = numpy_type(operands.facts[1].dtype or onnx.TensorProto.INT64)
    return Carrier(
        node, rank, axes=frozenset(axes), respell=lambda _, w: {"axes": np.array([w[a] for a in axes], kind)}
    )


def _listing(reader: TrackedGraph, operands: Operands, *settings: str) -> Carrier:
    """For ops with lists that have an entry per axis, or two such lists end to end."""
    node, rank = operands.node, len(operands.shape())
    if operands.has("axes"):
        return _naming(node, rank, operands.axes(rank))
    lists = {name: cells for name in settings if (cells := operands.cells(name))}

    def respell(draft: Draft, where: Where) -> dict[str, Any]:
        order = sorted(where, key=where.__getitem__)
        respelled: dict[str, Any] = {}
        for name, cells in lists.items():
            picks = [start + axis for start in range(0, len(cells), rank) for axis in order]
            if not (tensor := node.input(node.position(name))):
                respelled[name] = [cells[pick] for pick in picks]
            elif reader.is_constant(tensor):
                respelled[name] = reader.constant(tensor)[picks]
            else:
                respelled[name] = draft.add("Gather", f"{tensor}_relaid", [tensor], indices=picks)
        return respelled

    return Carrier(node, rank, axes=frozenset(range(rank)), respell=respell)


def _resize(reader: TrackedGraph, operands: Operands) -> Carrier:
    node = operands.node
    carrier = _listing(reader, operands, "roi", "scales", "sizes")
    if node.attribute("mode", "nearest") == "nearest":
        return carrier
    # Runtimes interpolate along the spatial axes of channels-first data, and refuse most else.
    after = reader.fact(node.outputs[0]).shape or ()
    scales = operands.cells("scales")
    same = {axis for axis, (old, new) in enumerate(zip(operands.shape(), after, strict=True)) if old == new}
    same |= {axis for axis, scale in zip(operands.axes(carrier.rank, range(carrier.rank)), scales) if scale == 1}  # noqa: B905
    resized = frozenset(range(carrier.rank)) - same

    def stays_spatial(where: Where) -> bool:
        return all(where[axis] >= 2 for axis in resized)

    return replace(carrier, axes=carrier.axes | resized, allows=stays_spatial)


_READERS: dict[str, Callable[[TrackedGraph, Operands], Carrier | None]] = {
    **dict.fromkeys(ops.POINTWISE, _pointwise),
    **dict.fromkeys(ops.QDQ, _quantizer),
    **dict.fromkeys(ops.SOFTMAXES, _softmax),
    **dict.fromkeys(ops.REDUCTIONS, _reduction),
    **dict.fromkeys(("Resize", "Upsample"), _resize),
    "BatchNormalization": _batch_norm,
    "Concat": _concat,
    "Dropout": _dropout,
    "DynamicQuantizeLinear": lambda _, operands: Carrier(operands.node, len(operands.shape())),
    "Gather": _gather,
    "LpNormalization": lambda _, operands: _along_axis(operands, -1),
    "Pad": lambda reader, operands: _listing(reader, operands, "pads"),
    "Slice": _slice,
    "Split": lambda _, operands: _along_axis(operands, 0),
    "Squeeze": _squeeze,
    "Tile": lambda reader, operands: _listing(reader, operands, "repeats"),
    "Unsqueeze": _unsqueeze,
}

CARRIERS = frozenset(_READERS)


def data_outputs(node: Node) -> tuple[str, ...]:
    """The outputs that have the layout: not a DynamicQuantizeLinear's scale and zero point."""
    return node.outputs if node.op == "Split" else node.outputs[:1]


def hand_over_range(draft: Draft, old: Node, outputs: list[str]) -> None:
    """Let a copy of a DynamicQuantizeLinear serve the readers of the old one's scale and zero point."""
    if old.op == "DynamicQuantizeLinear":
        for name, successor in zip(old.outputs[1:], outputs[1:], strict=True):
            draft.replace(name, successor)

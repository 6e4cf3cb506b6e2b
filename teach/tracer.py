"""Following one output cell back through real nodes, to the cells and weights that it is a sum of.

It knows the ops and nothing of any rule, so what it shows is a second witness. It works cell by cell, at any size.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cache

import numpy as np

from ..graph.analysis.facts import Facts
from ..graph.analysis.geometry import Window
from ..graph.analysis.operands import pad_amounts, permutation, slice_bounds, sliced
from ..graph.analysis.sizes import Array, Source
from ..graph.analysis.tracked_graph import TrackedGraph
from ..graph.errors import Undecided
from ..graph.ir import ops
from ..graph.ir.parts import Node
from ..graph.views.conv import Conv
from ..graph.views.fill import pad_fill
from ..graph.views.regroup import regrouped, ungrouped

Index = tuple[int, ...]

UNSEEN = ops.UNARY | ops.QDQ | {"Cast", "DynamicQuantizeLinear", "BatchNormalization", "PRelu", "Div", "Max", "Min"}
"""These change a cell's value but not its place. The sum leaves them out, and says so."""
POOLS = frozenset({"MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool"})
MOST_POOLED = 256


class Kind(Enum):
    INPUT = auto()
    OWN_PAD = auto()
    """A conv's own padding."""
    FILL = auto()
    """A Pad's constant."""
    COPY = auto()
    """A Pad's copy of an input cell."""
    BIAS = auto()
    MAX = auto()
    """The largest of some sums."""


@dataclass(frozen=True, slots=True)
class Term:
    kind: Kind
    source: str
    place: Index
    """In the source's axes. Padding lies outside its shape."""
    weight: float = 1.0
    """NaN where it is only known at run time."""
    taps: tuple[int, ...] = ()
    """The number of the tap in each conv on the way, counting from 1 in reading order."""
    cell: Index | None = None
    """The input cell whose value it has, if any."""
    fill: float = 0.0
    rivals: tuple[Sequence[Term], ...] = ()
    """The sums under a MaxPool's window."""


def leaves(terms: Iterable[Term]) -> list[Term]:
    """With each max replaced by all that it chooses from."""
    return [leaf for term in terms for leaf in (leaves(itertools.chain(*term.rivals)) if term.rivals else [term])]


class Tracer:
    """`facts` must have numbers for all sizes."""

    def __init__(self, facts: Facts) -> None:
        self.reader = TrackedGraph(facts, facts.model.main)
        self._constant = cache(self.reader.constant)

    def shape(self, name: str) -> Index:
        if (shape := self.reader.fact(name).static) is None:
            raise Undecided(f"the size of {name} is not known")
        return shape

    def terms(self, name: str, index: Index, channels: int | None = None, taps: int | None = None) -> list[Term]:
        """`channels` and `taps` limit how many of each are followed through a conv."""
        if (node := self.reader.producer(name)) is None:
            return [Term(Kind.INPUT, name, index, cell=index)]

        data = node.inputs[0]
        if node.op in ops.CONVS:
            return list(self._conv(Conv(self.reader, node), index, channels, taps))
        if node.op in POOLS and name == node.outputs[0]:
            return self._pool(node, index, channels, taps)
        if node.op == "Pad":
            return self._pad(node, index, channels, taps)
        if node.op in ops.REGROUPING | {"Slice", "Split", "Concat"}:
            source, place = self._moved(node, name, index)
            return self.terms(source, tuple(map(int, place)), channels, taps)
        live = [each for each in node.inputs if self._is_data(each)]
        if node.op in ("Add", "Sum", "Sub", "Mul") and (len(live) == 1 or node.op != "Mul"):
            return list(self._arithmetic(node, index, channels, taps))
        if node.op in UNSEEN and live == [data]:
            return self.terms(data, _broadcast(index, self.shape(data)), channels, taps)
        raise Undecided(f"its {node.proto.op_type} is not a sum of cells")

    def under_a_tap(self, conv: Conv, index: Index, channels: int | None, taps: int | None) -> list[Term]:
        """A cell of a conv's input, or of its own padding around that."""
        if _is_inside(index[2:], self.shape(conv.data)[2:]):
            return self.terms(conv.data, index, channels, taps)
        return [self._outside(conv.data, index, Kind.OWN_PAD)]

    def spacing(self, name: str, axis: int) -> Index:
        """How far apart in the source two neighbours along one axis of a tensor are."""
        shape = self.shape(name)
        here = [size // 2 for size in shape]
        there = [*here[:axis], here[axis] - 1, *here[axis + 1 :]]
        if shape[axis] < 2:
            return tuple(int(each == axis) for each in range(len(self._middle(name, here).place)))
        return tuple(
            a - b for a, b in zip(self._middle(name, here).place, self._middle(name, there).place, strict=True)
        )

    def _is_data(self, name: str) -> bool:
        fact = self.reader.fact(name)
        return bool(name) and fact.source == Source.DATA and fact.rank != 0

    def _value(self, name: str, index: Sequence[int]) -> float:
        if not self.reader.is_constant(name):
            return np.nan
        values: Array = self._constant(name)
        return float(values[_broadcast(tuple(index), values.shape)])

    def _middle(self, name: str, index: Sequence[int]) -> Term:
        if not (terms := [term for term in leaves(self.terms(name, tuple(index), 1)) if term.kind != Kind.BIAS]):
            raise Undecided("a cell that no tap reaches has no place")
        return terms[len(terms) // 2]

    def _outside(self, name: str, index: Sequence[int], kind: Kind) -> Term:
        """A cell beyond a tensor's edge is where the edge cell is, and as many steps further."""
        edge = [min(max(i, 0), size - 1) for i, size in zip(index, self.shape(name), strict=True)]
        try:
            term = self._middle(name, edge)
            steps = [
                beyond * np.array(self.spacing(name, axis))
                for axis, beyond in enumerate(np.subtract(index, edge))
                if beyond
            ]
        except Undecided:  # behind a ConvTranspose, the edge cell may come from no input cell at all
            return Term(kind, name, tuple(index))
        return Term(kind, term.source, tuple(np.sum([term.place, *steps], axis=0).tolist()))

    def _conv(self, conv: Conv, index: Index, channels: int | None, taps: int | None) -> Iterator[Term]:
        batch, output, *position = index
        inputs, outputs = conv.channels
        assert isinstance(inputs, int) and isinstance(outputs, int)
        group, sizes = output // outputs, self.shape(conv.data)[2:]
        zero = self._value(name, [output]) if (name := conv.operand("weight_zero")) else 0
        kernel = itertools.product(*(range(window.kernel) for window in conv.windows))
        reached = (
            (n, tap, place) for n, tap in enumerate(kernel, 1) if (place := _reached(conv, position, tap, sizes))
        )
        for number, tap, place in itertools.islice(reached, taps):
            for channel in range(inputs)[:channels]:
                source = (batch, group * inputs + channel, *place)
                row = (source[1], output % outputs) if conv.transposed else (output, channel)
                weight = self._value(conv.operand("weight"), (*row, *tap)) - zero
                for term in self.under_a_tap(conv, source, channels, taps):
                    yield replace(term, weight=term.weight * weight, taps=(*term.taps, number))
        if bias := conv.operand("bias"):
            yield Term(Kind.BIAS, bias, (), self._value(bias, [output]))

    def _pool(self, node: Node, index: Index, channels: int | None, taps: int | None) -> list[Term]:
        """A pool skips its own padding, though an average may count it."""
        data, sizes = node.inputs[0], self.shape(node.inputs[0])[2:]
        is_global = node.op.startswith("Global")
        windows = [Window(size) for size in sizes] if is_global else Conv(self.reader, node).windows
        axes = list(zip(windows, index[2:], sizes, strict=True))
        reached = [[at * window.stride + offset for offset in window.offsets] for window, at, _ in axes]
        if math.prod(map(len, reached)) > MOST_POOLED:
            raise Undecided(f"its {node.op} has a window of more than {MOST_POOLED} cells")
        if not (inside := [place for place in itertools.product(*reached) if _is_inside(place, sizes)]):
            raise Undecided(f"a window of its {node.op} holds only padding")
        sums = tuple(self.terms(data, (*index[:2], *place), channels, taps) for place in inside)
        if "Max" in node.op:
            return [Term(Kind.MAX, data, (*index[:2], *inside[0]), rivals=sums)]
        padded = [size + window.end for window, _, size in axes]
        with_pads = math.prod(sum(at < end for at in places) for places, end in zip(reached, padded, strict=True))
        count = with_pads if node.attribute("count_include_pad", 0) else len(inside)
        return [replace(term, weight=term.weight / count) for terms in sums for term in terms]

    def _pad(self, node: Node, index: Index, channels: int | None, taps: int | None) -> list[Term]:
        data, shape = node.inputs[0], self.shape(node.inputs[0])
        amounts = pad_amounts(self.reader.operands(node), len(shape))
        place = [i - _number(begin) for i, (begin, _) in zip(index, amounts, strict=True)]
        if _is_inside(place, shape):
            return self.terms(data, tuple(place), channels, taps)
        if (mode := node.attribute("mode", "constant")) == "constant":
            fill = pad_fill(self.reader, node)
            return [replace(self._outside(data, place, Kind.FILL), fill=fill if isinstance(fill, float) else np.nan)]
        crops = [[max(-_number(amount), 0) for amount in sides] for sides in amounts]  # they come before the copying
        kept = zip(place, shape, crops, strict=True)
        copied = tuple(begin + _copied(mode, at - begin, size - begin - end) for at, size, (begin, end) in kept)
        outside = self._outside(data, place, Kind.COPY).place
        return [
            replace(t, kind=Kind.COPY, place=outside) if t.cell else t for t in self.terms(data, copied, channels, taps)
        ]

    def _moved(self, node: Node, name: str, index: Index) -> tuple[str, Sequence[int]]:
        data, shape = node.inputs[0], self.shape(node.inputs[0])
        place: list[int] = list(index)
        if node.op == "Transpose":
            return data, [index[permutation(node, len(shape)).index(axis)] for axis in range(len(shape))]
        if node.op in ops.RESHAPES:
            return data, np.ravel(np.unravel_index(np.ravel_multi_index(index, self.shape(name)), shape)).tolist()
        if node.op in ops.REGROUPING:
            place = [0] * len(shape)
            for digits, at in zip(regrouped(ungrouped(shape), node, shape, self.shape(name)) or (), index, strict=True):
                for digit in reversed(digits):
                    at, value = divmod(at, digit.size)
                    place[digit.axis] += value * digit.step
        elif node.op == "Slice":
            for axis, bounds in slice_bounds(self.reader.operands(node), len(shape)).items():
                place[axis] = sliced(shape[axis], *map(_number, bounds))[index[axis]]
        elif node.op == "Split":
            axis = int(node.attribute("axis", 0))
            place[axis] += sum(self.shape(part)[axis] for part in node.outputs[: node.outputs.index(name)])
        else:
            axis = int(node.attribute("axis"))
            for data in node.inputs:  # a Concat: find the part that holds the cell
                if place[axis] < self.shape(data)[axis]:
                    break
                place[axis] -= self.shape(data)[axis]
        return data, place

    def _arithmetic(self, node: Node, index: Index, channels: int | None, taps: int | None) -> Iterator[Term]:
        gains = [self._value(name, index) for name in node.inputs if node.op == "Mul" and not self._is_data(name)]
        factor = math.prod(gains)
        for position, name in enumerate(node.inputs):
            sign = -1 if node.op == "Sub" and position else 1
            if self._is_data(name):
                terms = self.terms(name, _broadcast(index, self.shape(name)), channels, taps)
                yield from (replace(term, weight=float(term.weight * factor * sign)) for term in terms)
            elif node.op != "Mul":
                yield Term(Kind.BIAS, name, (), sign * self._value(name, index))


def _reached(conv: Conv, output: Sequence[int], tap: Sequence[int], sizes: Sequence[int]) -> list[int] | None:
    """The input cell that reaches an output cell through one tap. In a ConvTranspose there may be none."""
    axes = list(zip(conv.windows, output, tap, strict=True))
    if not conv.transposed:
        return [o * window.stride - window.begin + t * window.dilation for window, o, t in axes]
    steps = [divmod(o + window.begin - t * window.dilation, window.stride) for window, o, t in axes]
    lands = all(not rest and 0 <= at < size for (at, rest), size in zip(steps, sizes, strict=True))
    return [at for at, _ in steps] if lands else None


def _is_inside(place: Sequence[int], shape: Sequence[int]) -> bool:
    return all(0 <= at < size for at, size in zip(place, shape, strict=True))


def _copied(mode: str, at: int, size: int) -> int:
    if mode == "wrap":
        return at % size
    if mode == "edge" or size == 1:
        return min(max(at, 0), size - 1)
    return size - 1 - abs(at % (2 * size - 2) - (size - 1))


def _broadcast(index: Index, shape: Sequence[int]) -> Index:
    return tuple(at if size > 1 else 0 for at, size in zip(index[len(index) - len(shape) :], shape, strict=True))


def _number(value: object) -> int:
    if not isinstance(value, int):
        raise Undecided("its settings are only known at run time")
    return value

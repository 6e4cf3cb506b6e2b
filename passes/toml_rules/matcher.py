"""Finding a law's `before` in a model, and the numbers behind its names."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from ...graph.analysis.geometry import resolved_window, written_windows
from ...graph.analysis.operands import NO_END, pad_amounts, slice_bounds, sliced
from ...graph.analysis.sizes import UNKNOWN, Dim, Shape
from ...graph.errors import Undecided
from ...graph.ir.parts import Node
from ...graph.views.conv import Conv, axis_names
from ...graph.views.fill import pad_fill
from ...maths import rows
from ...maths.calls import amounts_of
from ...maths.law import Law
from ...maths.proof.cases import smallest
from ...maths.proof.claim import data_of, names_in
from ...maths.term import Term, Value, symbol, term
from ...maths.window import Window
from ..kit.axes import known_or_any
from ..kit.site import Site

Amounts = dict[str, Value]
"""Of one op on one axis, by the names that a rule gives them."""

AS_WRITTEN = "The rule speaks only of what its before says. An amount that it leaves out has its default."
ONE_AXIS = "A rule speaks of one spatial axis. The batch and the channels have to stay as they are."
PLAIN = "A rule has no way to say this."


def op_type(op: rows.Op) -> str:
    return "ConvTranspose" if isinstance(op, rows.Conv) and op.window.transposed else type(op).__name__


@dataclass(frozen=True)
class Chain:
    """Nodes of the right ops, each reading the one before."""

    site: Site
    law: Law
    nodes: dict[rows.Op, Node]

    @staticmethod
    def ending_at(site: Site, law: Law) -> Chain | None:
        nodes: dict[rows.Op, Node] = {}
        node = site.root
        for op in reversed([*rows.ops_of(law.before)]):
            if node is None or node.op != op_type(op) or not node.input(0):
                return None
            nodes = {op: node} | nodes
            name = node.inputs[0]
            node = feeding if (feeding := site.producer(name)) and feeding.outputs[0] == name else None
        chain = Chain(site, law, nodes)
        return chain if chain.rank > 0 else None

    @property
    def data(self) -> str:
        return next(iter(self.nodes.values())).inputs[0]

    @property
    def rank(self) -> int:
        """The number of spatial axes, or 0 if that is not known."""
        ranks = (self.site.fact(node.outputs[0]).rank for node in self.nodes.values())
        return max(rank or 2 for rank in ranks) - 2

    @property
    def axes(self) -> list[str]:
        return axis_names(self.rank)

    @property
    def convs(self) -> dict[rows.Weights, Conv]:
        return {rows.stored(op.w): Conv(self.site, n) for op, n in self.nodes.items() if isinstance(op, rows.Conv)}

    def read(self) -> list[list[Amounts]]:
        """By op and then by axis."""
        return [self._read(op, node) for op, node in self.nodes.items()]

    def bind(self, read: list[list[Amounts]]) -> list[dict[str, Value]]:
        """For each axis, the value of each name. The rule stops if no values make `before` what the model has."""
        self._need_same_weights()
        bound: list[dict[str, Value]] = []
        for index, (axis, size) in enumerate(zip(self.axes, self._sizes(self.data), strict=True)):
            stated = [
                (f"the {op_type(op)}'s {key}", term(amount), amounts[index][key])
                for op, amounts in zip(self.nodes, read, strict=True)
                for key, amount in amounts_of(op).items()
            ]
            values: dict[str, Value] = {data_of(self.law.before).size.name: known_or_any(size)}
            for _, amount, value in stated:
                if amount.op == "symbol":
                    values.setdefault(amount.name, value)
            if missing := tuple(each.name for each in self.law.symbols if each.name not in values):
                equations = tuple(amount.equals(n) for _, amount, n in stated if isinstance(n, int | float))
                values |= _solved(self.law, missing, equations, tuple(values.items()))
            for what, amount, value in stated:
                wanted = amount.at(values)
                formula = " = ".join(dict.fromkeys(filter(None, [wanted.symbolic, wanted.result])))
                found = f"{what} is {value} on {axis}, not {formula}"
                self.site.need("its amounts are as before says", wanted.value == value, found, AS_WRITTEN, quiet=True)
            bound.append(values)
        return bound

    def _need_same_weights(self) -> None:
        convs = self.convs
        for op, node in self.nodes.items():
            if isinstance(op, rows.Conv):
                own, other = Conv(self.site, node), convs[w := rows.stored(op.w)]
                same = (own.node.inputs[1:], own.groups) == (other.node.inputs[1:], other.groups)
                found = f"{node.label} and {other.node.label} have different ones"
                self.site.need(f"{w.name} stands for the same weights and bias", same, found, AS_WRITTEN, quiet=True)

    def _sizes(self, name: str) -> Shape:
        shape = self.site.fact(name).shape
        return shape[2:] if shape and len(shape) == self.rank + 2 else (UNKNOWN,) * self.rank

    def _read(self, op: rows.Op, node: Node) -> list[Amounts]:
        match op:
            case rows.Pad():
                return self._pad(node)
            case rows.Slice():
                return self._slice(node)
            case rows.Conv():
                return [{**window.amounts} for window in Conv(self.site, node).windows]
            case rows.Pool():
                counted = node.attribute("count_include_pad", 0)
                return [{**window.amounts, "count_include_pad": counted} for window in self._pool(node)]
            case _:
                return [{}] * self.rank

    def _pad(self, node: Node) -> list[Amounts]:
        mode, fill = node.attribute("mode", "constant"), pad_fill(self.site, node)
        self._need_plain(mode == "constant", "the Pad adds a constant", f"its mode is {mode}")
        amounts = pad_amounts(self.site.operands(node), self.rank + 2)
        if not isinstance(fill, float) or fill != fill:
            raise Undecided("the Pad's fill is not one known number")
        if not all(isinstance(amount, int) for pair in amounts for amount in pair):
            raise Undecided("the Pad's amounts are only known at run time")
        self._need_spatial(node, amounts[:2] == [(0, 0)] * 2)
        fill = int(fill) if fill.is_integer() else fill
        return [{"begin": begin, "end": end, "fill": fill} for begin, end in amounts[2:]]

    def _slice(self, node: Node) -> list[Amounts]:
        bounds = slice_bounds(self.site.operands(node), self.rank + 2)
        shape = self.site.fact(node.inputs[0]).shape or (UNKNOWN,) * (self.rank + 2)
        self._need_plain(
            all(not isinstance(step, int) or step > 0 for *_, step in bounds.values()),
            "the Slice goes forwards",
            "it has a negative step",
        )
        amounts = [_removed(size, *bounds.get(axis, (0, NO_END, 1))) for axis, size in enumerate(shape)]
        self._need_spatial(node, amounts[:2] == [(0, 0, 1)] * 2)
        return [dict(zip(("begin", "end", "step"), each, strict=True)) for each in amounts[2:]]

    def _pool(self, node: Node) -> Iterator[Window]:
        site = self.site
        has_indices = any(map(site.is_read, node.outputs[1:]))
        self._need_plain(not has_indices, "no indices are read", f"the indices of {node.label} are read")
        written = written_windows(site.operands(node))
        for axis, (window, size) in enumerate(zip(written, self._sizes(node.inputs[0]), strict=True), -self.rank):
            if window.dilation > 1 and node.attribute("auto_pad", "").startswith("SAME"):
                raise Undecided("runtimes disagree on a pool with both SAME and a dilation")
            window = resolved_window(node, window, axis, size)
            is_whole = not node.attribute("ceil_mode") or window.left_over(size) == 0
            self._need_plain(is_whole, "the pool rounds its size down", f"{node.label} has ceil_mode")
            yield window

    def _need_spatial(self, node: Node, holds: bool) -> None:
        found = f"{node.label} changes the batch or the channels"
        self.site.need("only spatial axes change", holds, found, ONE_AXIS, quiet=True)

    def _need_plain(self, holds: bool, claim: str, found: str) -> None:
        self.site.need(claim, holds, found, PLAIN, quiet=True)


def _removed(size: Dim, start: Dim, end: Dim, step: Dim) -> tuple[int, int, int]:
    """A Slice's bounds as the cells that go at each end, and its step."""
    if isinstance(start, int) and isinstance(end, int) and isinstance(step, int):
        if isinstance(size, int):
            kept = sliced(size, start, end, step)
            return kept.start, size - kept.stop, step
        if start >= 0 and (end < 0 or end >= NO_END):
            return start, max(-end, 0), step
    raise Undecided("how many cells the Slice removes is only known at run time")


@lru_cache(maxsize=1024)
def _solved(
    law: Law, names: tuple[str, ...], equations: tuple[Term, ...], known: tuple[tuple[str, Value], ...]
) -> dict[str, Value]:
    """The smallest numbers for names that stand only in formulas, as p does in `begin=2*p`."""
    numbers = {name: value for name, value in known if isinstance(value, int | float)}

    def usable(conditions: list[Term]) -> list[Term]:
        open_ones = (each for each in conditions if {*names_in(each)} & {*names})
        return [each.at(numbers) for each in open_ones if {*names_in(each)} <= {*names, *numbers}]

    stated = [condition.holds for condition in law.conditions]
    valid = [condition.holds for condition in rows.validity(law.after)]
    busy = [symbol(name) >= 2 for name in names]  # a factor of 1 would leave all as it is
    wishes = [[*equations], stated, valid, busy]
    while not (cases := smallest(names, usable([*itertools.chain(*wishes)]), {})):
        wishes.pop()  # with none left, any numbers do
    return {**next(iter(cases))}

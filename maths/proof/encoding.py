"""One arbitrary cell of each side, as a formula with no sum and no max over a kernel in it.

A conv is affine in its weights. So two sides are equal for all weights if they are for none and for a single 1 at
an arbitrary place: the sum is gone, and no correspondence of taps has to be found.

Behind a Relu or a max that no longer holds, and a sum is an unknown of which little is said: two sums with the same
weights that differ must differ under some tap. A mean is treated alike.

A max is reached at some tap, and is at least the cell under any tap. So to show that a ≤ b, `a` reads an arbitrary tap
and `b` aims its taps at the cell that `a` ended on.

Each of these only ever adds cases, so "never" is a proof, and "perhaps" means nothing until it has been run.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

from .. import rows
from ..term import term
from .claim import names_in
from .smt import Expr, z3
from .solver import OutOfReach, Question, larger, smaller

UNROLLED = 64
"""A pool with a fixed kernel of at most so many taps is written out."""
MOST_READS = 3000


class Place(NamedTuple):
    """Of a cell. A row's `channels` count phases only, and `lane` stands for the channels that a model has."""

    lane: Expr
    image: Expr
    channel: Expr
    index: Expr


class Tap(NamedTuple):
    """Of a weight."""

    output: Expr
    input: Expr
    index: Expr


@dataclass
class Reading:
    """One way through a side. Without `against` it can reach the cell's value; with it, it never exceeds that."""

    against: Reading | None = None
    ends: list[tuple[rows.Row, Place]] = field(default_factory=list[tuple[rows.Row, Place]])
    """The cells of the data, and the unknown sums, at which it stopped."""
    taps: list[Expr] = field(default_factory=list[Expr])
    """Those at which it took a max to be reached."""


Cell = Callable[[Reading], Expr]


class Encoding:
    """The cells of two rows, within one question."""

    def __init__(self, ask: Question, before: rows.Row, after: rows.Row, aims: bool) -> None:
        """Unless it `aims`, a max only tries the taps that the other side took, which is a much smaller question."""
        self._ask, self._before, self._after, self._aims = ask, before, after, aims
        self._zero = z3.RealVal(0, ask.context)
        self._unknowns: dict[object, Callable[..., Expr]] = {}
        self._single: dict[rows.Weights, tuple[Expr, Expr, Expr, Tap]] = {}
        self._is_affine = all(map(self._is_affine_in_weights, (before, after)))
        self._reads = 0
        if any(map(_scales, ask.claim.ops)) and not self._is_exact:  # a negative scale would turn bounds around
            raise OutOfReach("it has a scale and a pool, or a scale and a Relu behind a conv")

    @property
    def _is_exact(self) -> bool:
        """Whether a reading gives a cell's value, and not only a bound on it."""
        return self._is_affine and not any(isinstance(op, rows.Pool) for op in self._ask.claim.ops)

    def differences(self) -> list[Expr]:
        """If the rows differ anywhere, one of these can happen."""
        ask, row = self._ask, self._before
        at = Place(ask.fresh(), *(ask.fresh(ask(count)) for count in (row.batch, row.channels, row.size)))
        ask.facts.append(self._inside(row, at.index))
        return self._differ(lambda way: self._cell(row, at, way), lambda way: self._cell(self._after, at, way))

    def _differ(self, left: Cell, right: Cell) -> list[Expr]:
        if self._is_exact:
            return [left(Reading()) != right(Reading())]
        return [self._exceeds(left, right), self._exceeds(right, left)]

    def _exceeds(self, left: Cell, right: Cell) -> Expr:
        high = Reading()
        low = Reading(high)
        exceeds = left(high) > right(low)
        for first in high.ends:
            for second in low.ends:
                self._relate(*first, *second)
        return exceeds

    def _cell(self, row: rows.Row, at: Place, way: Reading) -> Expr:
        ask, u = self._ask, at.index
        self._reads += 1
        if self._reads > MOST_READS:
            raise OutOfReach("it has too many convs and pools in a row")
        if isinstance(row, rows.Data):
            return self._unknown(row, at, way)

        def inner(**moved: Expr) -> Expr:
            return self._cell(row.x, at._replace(**moved), way)

        match row:
            case rows.Relu():
                return larger(inner(), self._zero)
            case rows.Affine():
                return ask(row.scale) * inner() + ask(row.shift)
            case rows.Pad():
                index = u - ask(row.begin)
                return z3.If(self._inside(row.x, index), inner(index=index), ask.bounded(self._zero + ask(row.fill)))
            case rows.Slice():
                return inner(index=ask(row.begin) + ask(row.step) * u)
            case rows.Conv():
                return self._single_tap(row, at, way) if self._is_affine else self._sum(row, at, way)
            case rows.MaxPool():
                return reduce(larger, (self._under(row, at, tap, way) for tap in self._taps_of_max(row, u, way)))
            case rows.AveragePool():
                return self._mean(row, at, way)
            case rows.Spread():
                index, phase = ask.divide(u, ask(row.stride))
                return z3.If(phase == 0, inner(index=index), self._zero)
            case rows.SpaceToBatch():
                image, phase = self._split(at.image, row.x.batch, row.block)
                return inner(image=image, index=ask(row.block) * u + phase)
            case rows.SpaceToDepth():
                channel, phase = self._split(at.channel, row.x.channels, row.block)
                return inner(channel=channel, index=ask(row.block) * u + phase)
            case rows.BatchToSpace():
                index, phase = ask.divide(u, ask(row.x.batch))
                return inner(image=phase, index=index)
            case rows.DepthToSpace():
                index, phase = ask.divide(u, ask(row.x.channels))
                return inner(channel=phase, index=index)
            case _:
                raise OutOfReach(f"the cells of a {type(row).__name__} have no formula")

    def _split(self, number: Expr, count: rows.Term, block: rows.Term) -> tuple[Expr, Expr]:
        """Which of `count` it was before each became a block, and where it is in that."""
        ask = self._ask
        return (ask(0), number) if ask.known(ask(count)) == 1 else ask.divide(number, ask(block))

    def _inside(self, row: rows.Row, index: Expr) -> Expr:
        """Said with no division where the size has one."""
        ask = self._ask
        if type(row) in (rows.Conv, rows.MaxPool, rows.AveragePool) and isinstance(row, rows.Windowed):
            window = row.window
            if window.ceil_mode:
                raise OutOfReach("a pool has ceil_mode")
            if not window.transposed:
                room = row.x.size + window.begin + window.end - window.span
                return z3.And(index >= 0, ask(window.stride) * index <= ask(room))
        if isinstance(row, rows.Slice):
            return z3.And(index >= 0, ask(row.step) * index < ask(row.x.size - row.begin - row.end))
        return z3.And(index >= 0, index < ask(row.size))

    def _under(self, row: rows.Windowed, at: Place, tap: Expr, way: Reading) -> Expr:
        """The cell under a tap. Where there is none, what leaves the result as it is."""
        ask, window = self._ask, row.window
        if window.transposed:
            index, phase = ask.divide(at.index + ask(window.begin) - ask(window.dilation) * tap, ask(window.stride))
            reads = z3.And(phase == 0, self._inside(row.x, index))
        else:
            index = self._start(row, at.index) + ask(window.dilation) * tap
            reads = self._inside(row.x, index)
        nothing = -ask.infinity if isinstance(row, rows.MaxPool) else self._zero
        return z3.If(reads, self._cell(row.x, at._replace(index=index), way), nothing)

    def _start(self, row: rows.Windowed, index: Expr) -> Expr:
        return self._ask(row.window.stride) * index - self._ask(row.window.begin)

    def _unknown(self, row: rows.Row, at: Place, way: Reading | None = None) -> Expr:
        """Rows that are written alike share theirs."""
        if way:
            way.ends.append((row, at))
        return self._function(row, len(at))(*at)

    def _function(self, key: object, arity: int) -> Callable[..., Expr]:
        if key not in self._unknowns:
            self._unknowns[key] = self._ask.function(arity)
        return self._unknowns[key]

    # Convs

    def _is_affine_in_weights(self, row: rows.Row) -> bool:
        seen: list[rows.Weights] = []
        for op in rows.ops_of(row):
            if isinstance(op, rows.Conv):
                if rows.stored(op.w) in seen or self._may_be_infinite(op.x):
                    return False
                seen.append(rows.stored(op.w))
            elif seen and (isinstance(op, rows.Relu | rows.MaxPool) or self._may_be_infinite(op)):
                return False
        return True

    def _may_be_infinite(self, row: rows.Row) -> bool:
        def may_be(op: rows.Op) -> bool:
            if isinstance(op, rows.MaxPool):  # a dilated window can miss every cell
                pads = (term(op.window.begin), term(op.window.end))
                return term(op.window.dilation) != term(1) and pads != (term(0), term(0))
            if isinstance(op, rows.Pad) and self._ask.claim.has_infinity:
                fill = term(op.fill)
                return bool(names_in(fill)) or not isinstance(fill.value, int | float) or math.isinf(fill.value)
            return False

        return any(map(may_be, rows.ops_of(row)))

    def _any_tap(self, w: rows.Weights) -> Tap:
        return Tap(*(self._ask.fresh(self._ask(count)) for count in (w.outputs, w.inputs, w.kernel)))

    def _single_tap(self, row: rows.Conv, at: Place, way: Reading) -> Expr:
        ask, w = self._ask, rows.stored(row.w)
        if w not in self._single:
            self._single[w] = ask.fresh() == 0, ask.fresh(), ask.fresh(), self._any_tap(w)
        is_set, to_lane, from_lane, tap = self._single[w]
        tap = self._landing(row.w, tap)
        read = self._under(row, at._replace(lane=from_lane, channel=tap.input), tap.index, way)
        weight = z3.If(z3.And(is_set, at.lane == to_lane, at.channel == tap.output), self._zero + 1, self._zero)
        read = ask(row.w.scale) * read if isinstance(row.w, rows.Scaled) else read
        return z3.If(weight == 1, read, self._zero) + self._bias(row.w, at, weight)

    def _landing(self, w: rows.Taps, tap: Tap) -> Tap:
        """Where rearranging puts a stored weight."""
        if isinstance(w, rows.Weights):
            return tap
        if isinstance(w.w, rows.Scaled) or (isinstance(w, rows.Scaled) and not isinstance(w.w, rows.Weights)):
            raise OutOfReach("its weights are both scaled and rearranged")
        ask, tap = self._ask, self._landing(w.w, tap)
        match w:
            case rows.Flipped():
                return tap._replace(index=ask(w.kernel) - 1 - tap.index)
            case rows.Extended() | rows.Scaled():
                return tap
            case rows.Dilated():
                return tap._replace(index=ask(w.dilation) * tap.index)
            case rows.Phases():
                index, phase = ask.divide(tap.index, ask(w.stride))
                return Tap(tap.output * ask(w.stride) + phase, tap.input, index)
            case rows.Interleaved():
                return Tap(tap.output, ask(0), ask(w.w.inputs) * tap.index + tap.input)

    def _bias(self, w: rows.Taps, at: Place, total: Expr = None) -> Expr:
        """`total` is the sum of the stored weights to this channel, for weights that are scaled."""
        ask = self._ask
        match w:
            case rows.Weights():
                return self._function(w, 2)(at.lane, at.channel) if ask.claim.biased else self._zero
            case rows.Phases():
                return self._bias(w.w, at._replace(channel=self._split(at.channel, w.w.outputs, w.stride)[0]))
            case rows.Scaled(rows.Weights() as inner, scale, shift, of_inputs):
                bias = self._bias(inner, at)
                return bias + ask(shift) * total if of_inputs else ask(scale) * bias + ask(shift)
            case _:
                return self._bias(w.w, at)

    def _sum(self, row: rows.Conv, at: Place, way: Reading) -> Expr:
        """With nothing but zeros under its taps, it is its bias."""
        value = self._unknown(row, at, way)
        if not self._is_shared(row):
            under = self._weighed(row, at, self._ask.fresh(), self._any_tap(rows.stored(row.w)))
            self._ask.facts.append(z3.Or(value == self._bias(row.w, at), *self._differ(under, lambda _: self._zero)))
        return value

    def _is_shared(self, row: rows.Row) -> bool:
        """Both sides begin with it, so what it holds hardly matters."""
        return all(row in [*rows.ops_of(side)] for side in (self._before, self._after))

    def _weighed(self, row: rows.Conv, at: Place, lane: Expr, stored: Tap) -> Cell:
        """What a stored weight is multiplied by."""
        tap = self._landing(row.w, stored)
        place = at._replace(lane=lane, channel=tap.input)
        return lambda way: z3.If(at.channel == tap.output, self._under(row, place, tap.index, way), self._zero)

    def _relate(self, left: rows.Row, here: Place, right: rows.Row, there: Place) -> None:
        """Two sums of one kind differ only if they do under some tap."""
        ask = self._ask
        if left == right:
            return
        if isinstance(left, rows.Conv) and isinstance(right, rows.Conv) and rows.stored(left.w) == rows.stored(right.w):
            lane, tap = ask.fresh(), self._any_tap(rows.stored(left.w))
            alike = z3.And(here.lane == there.lane, self._bias(left.w, here) == self._bias(right.w, there))
            why = self._differ(self._weighed(left, here, lane, tap), self._weighed(right, there, lane, tap))
            ask.facts.append(
                z3.Implies(z3.And(alike, self._unknown(left, here) != self._unknown(right, there)), z3.Or(why))
            )
        elif isinstance(left, rows.AveragePool) and isinstance(right, rows.AveragePool):
            tap, count = ask.fresh(kernel := ask(left.window.kernel)), self._count(left, here.index)
            alike = z3.And(kernel == ask(right.window.kernel), count == self._count(right, there.index), count > 0)
            why = self._exceeds(
                lambda way: self._under(left, here, tap, way), lambda way: self._under(right, there, tap, way)
            )
            ask.facts.append(z3.Implies(z3.And(alike, self._unknown(left, here) > self._unknown(right, there)), why))

    # Pools

    def _written_out(self, row: rows.Pool) -> list[Expr] | None:
        kernel = self._ask.known(self._ask(row.window.kernel))
        return [self._ask(tap) for tap in range(kernel)] if kernel and 0 < kernel <= UNROLLED else None

    def _taps_of_max(self, row: rows.MaxPool, index: Expr, way: Reading) -> list[Expr]:
        ask = self._ask
        kernel = ask(row.window.kernel)
        if way.against is None:
            way.taps.append(ask.fresh(kernel))
            return way.taps[-1:]
        if every := self._written_out(row):
            return every
        if not self._aims:
            return [smaller(tap, kernel - 1) for tap in way.against.taps] or [ask(0)]
        start, dilation, last = self._start(row, index), ask(row.window.dilation), ask(row.x.size) - 1
        aims = [larger(smaller(self._over(row.x, at.index), last), ask(0)) for _, at in way.against.ends[:4]]
        taps = [ask.quotient(aim - start, dilation) for aim in aims]
        if not taps or any(isinstance(op, rows.Pad) for op in rows.ops_of(row)):
            taps += [ask(0), kernel - 1]
        if any(not isinstance(end, rows.Data) for end, _ in way.against.ends):
            taps += way.against.taps
        return [larger(smaller(tap, kernel - 1), ask(0)) for tap in taps]

    def _over(self, row: rows.Row, index: Expr) -> Expr:
        """A guess at the cell of a row that holds this cell of its data. A wrong one only loses the proof."""
        ask = self._ask
        match row:
            case rows.Relu():
                return self._over(row.x, index)
            case rows.Pad():
                return self._over(row.x, index) + ask(row.begin)
            case rows.Slice():
                return ask.quotient(self._over(row.x, index) - ask(row.begin), ask(row.step))
            case rows.MaxPool():
                return ask.quotient(self._over(row.x, index) + ask(row.window.begin), ask(row.window.stride))
            case _:
                return index

    def _count(self, row: rows.AveragePool, index: Expr) -> Expr:
        ask = self._ask
        if ask.known(ask(row.window.dilation)) != 1:
            raise OutOfReach("an average pool is dilated")
        start, kernel = self._start(row, index), ask(row.window.kernel)
        cells = smaller(start + kernel, ask(row.x.size)) - larger(start, ask(0))
        return z3.If(ask(row.count_include_pad) != 0, kernel, cells)

    def _mean(self, row: rows.AveragePool, at: Place, way: Reading) -> Expr:
        ask, count = self._ask, self._count(row, at.index)
        if (every := self._written_out(row)) and not self._may_be_infinite(row.x):
            total = z3.Sum([self._under(row, at, tap, way) for tap in every])
            return reduce(lambda other, n: z3.If(count == n, total / n, other), range(2, len(every) + 1), total)
        # It lies between the least and the largest of the cells that it counts.
        value, tap = self._unknown(row, at, way), ask.fresh(ask(row.window.kernel))
        counted = z3.Or(ask(row.count_include_pad) != 0, self._inside(row.x, self._start(row, at.index) + tap))
        cell = self._under(row, at, tap, way)
        ask.facts.append(z3.Implies(count > 0, z3.And(counted, value >= cell if way.against else value <= cell)))
        return value


def _scales(op: rows.Op) -> bool:
    return isinstance(op, rows.Affine) or (isinstance(op, rows.Conv) and isinstance(op.w, rows.Scaled))

"""Looking for a counterexample with numbers, the smallest first. No solver is needed for that."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from .. import rows
from ..cells import Cells, bias_name, cells_of
from ..term import Term, all_of, term
from .cases import Cases, Numbers, scattered, smallest
from .claim import Claim, data_of, names_in
from .verdict import Counterexample, Failure

MOST_READS = 2_000_000
"""Cells times taps of one op, in a case that is still run."""
LANES = 6
"""Channels in a trial. With one, convs would commute."""

Arrays = dict[str, Cells]
Draw = Callable[[tuple[int, ...]], Cells]


class Search:
    """Runs both sides of a claim on cases that meet its assumptions."""

    def __init__(self, claim: Claim, breaking: Sequence[Term] = ()) -> None:
        """Only cases in which one of `breaking` fails are tried, if there are any."""
        self.claim = claim
        self._wanted = [*claim.assumptions, *([~all_of(*breaking)] if breaking else [])]
        self._data = data_of(claim.law.before)
        convs = [op for op in claim.ops if isinstance(op, rows.Conv)]
        self._weights = list(dict.fromkeys(rows.stored(conv.w) for conv in convs))
        # These ops take every channel for a phase.
        is_dealt = any(isinstance(op, rows.DepthToSpace | rows.SpaceToDepth) for op in claim.ops)
        self._lanes = 1 if is_dealt else LANES
        self._sizes = [row.size for row in (self._data, *claim.ops)]
        self._kernels = [op.window.kernel for op in claim.ops if isinstance(op, rows.Windowed)]

    @cached_property
    def small(self) -> Cases:
        return self._smallest([])

    @cached_property
    def telling(self) -> Cases:
        """A row of one cell, a block of one or a scale of 0 may well fail, but hides why."""
        blocks = [op.block for op in self.claim.ops if isinstance(op, rows.SpaceToBatch | rows.SpaceToDepth)]
        scales = [term(op.scale) >= 1 for op in self.claim.ops if isinstance(op, rows.Affine)]
        return self._smallest([*(count >= 2 for count in (self._data.size, *blocks)), *scales])

    def _smallest(self, conditions: Sequence[Term]) -> Cases:
        claim = self.claim
        marks = [sign * mark for mark in claim.literals for sign in (1, -1)]
        return smallest(claim.names, [*conditions, *self._wanted], dict.fromkeys(claim.reals, marks))

    @cached_property
    def large(self) -> Cases:
        return scattered(self.claim.names, self._wanted, names_in(self._data.size), self.claim.literals)

    def witness(self) -> Numbers | None:
        """A case that the law speaks of."""
        return next(filter(self.claim.applies, itertools.chain(self.small[:100], self.large[:100])), None)

    def first(self, runs: int) -> Counterexample | None:
        """The smallest of the kind that teaches most, among so many cases."""
        valid = [condition.holds for condition in self.claim.validity]
        found: list[Counterexample] = []
        for kind, share in (("telling", runs), ("small", runs // 4), ("large", runs // 2)):
            cases: Cases = getattr(self, kind)  # each is made only if it comes to that
            runnable = cases.hold(valid)
            fitting = runnable & cases.hold(self.claim.same_shape)
            for listed in (cases[fitting][:share], cases[runnable & ~fitting][:20], cases[~runnable][:20]):
                if example := self.among(listed, shrink=kind == "large"):
                    if example.failure == Failure.VALUES:
                        return example
                    found.append(example)
        return min(found, key=lambda each: list(Failure).index(each.failure), default=None)

    def among(self, cases: Iterable[Numbers], shrink: bool = True) -> Counterexample | None:
        for values in cases:
            if found := self.at(values):
                return self._plainest(self._shrunk(found) if shrink else found)
        return None

    def at(self, values: Numbers) -> Counterexample | None:
        """With arbitrary cells."""
        if not self.claim.applies(values) or self._is_huge(values):
            return None
        random = np.random.default_rng(0)
        for _ in range(1 if self._lanes > 1 else 2):
            arrays = self._arrays(values, self._lanes, _drawing(random, 9))
            if self._lanes > 1:  # a max wants windows that are all negative, and its largest cell at either end
                rising = _counting(arrays[self._data.name].shape[-1:])
                arrays[self._data.name][:, :4] = [rising, rising[::-1], -rising, -rising[::-1]]
            if found := self._run(values, arrays):
                return found
        return None

    def _is_huge(self, values: Numbers) -> bool:
        def largest(terms: list[Term]) -> int:
            return max((abs(n) for each in terms if isinstance(n := each.evaluate(values), int)), default=1)

        strides = [op.window.stride for op in self.claim.ops if isinstance(op, rows.Conv) and op.window.transposed]
        spread = largest([self._data.size * stride for stride in strides])
        return max(largest(self._sizes), spread) * largest(self._kernels) > MOST_READS

    def _run(self, values: Numbers, arrays: Arrays) -> Counterexample | None:
        law = self.claim.law
        with np.errstate(invalid="ignore"):
            before = cells_of(law.before, values, arrays)
            if broken := next((each for each in self.claim.validity if not each.holds.evaluate(values)), None):
                cause = f"after is not valid: {broken.otherwise}"
                return Counterexample(Failure.INVALID, values, arrays, before, None, cause)
            after = cells_of(law.after, values, arrays)
        if before.shape != after.shape:
            axis = max(axis for axis in range(3) if before.shape[axis] != after.shape[axis])
            cause = (
                f"the {('batch', 'number of channels', 'size')[axis]} is {after.shape[axis]}, not {before.shape[axis]}"
            )
            return Counterexample(Failure.SIZE, values, arrays, before, after, cause)
        if count := int(differing(before, after).sum()):
            cause = (
                f"{count} of {before.size} cells differ{'s' * (count == 1)}" if before.size > 1 else "the cell differs"
            )
            return Counterexample(Failure.VALUES, values, arrays, before, after, cause)
        return None

    def _arrays(self, values: Numbers, lanes: int, data: Draw, taps: Draw | None = None) -> Arrays:
        def number(amount: Term) -> int:
            return int(amount.at(values))

        x, taps = self._data, taps or data
        arrays = {x.name: data((number(x.batch), lanes * number(x.channels), number(x.size)))}
        for w in self._weights:
            arrays[w.name] = taps((lanes * number(w.outputs), lanes * number(w.inputs), number(w.kernel)))
            if self.claim.biased:
                arrays[bias_name(w)] = taps((lanes * number(w.outputs),))
        return arrays

    def _shrunk(self, found: Counterexample) -> Counterexample:
        """Bring one or two numbers at a time nearer to zero, for as long as it fails in the same way."""
        for _ in range(200):
            smaller = (self.at(values) for values in _nearer(dict(found.values)))
            if not (better := next((each for each in smaller if each and each.failure == found.failure), None)):
                break
            found = better
        return found

    def _plainest(self, found: Counterexample) -> Counterexample:
        """The same case, with cells that can be checked by hand."""
        values, random = dict(found.values), np.random.default_rng(0)
        counting: list[tuple[Draw, Draw]] = [
            (data, taps) for data in (_counting, _falling, _alternating) for taps in (np.ones, _counting)
        ]
        drawn = [(_drawing(random, most),) * 2 for most in (1, 2, 3, 9) for _ in range(8)]
        for lanes, (data, taps) in itertools.product((1, 2)[: self._lanes], [*counting, *drawn]):
            if plain := self._run(values, self._arrays(values, lanes, data, taps)):
                return plain
        return found


def differing(before: Cells, after: Cells) -> np.typing.NDArray[np.bool_]:
    """The tolerance is for a mean's rounding. Nothing else here rounds."""
    return ~np.isclose(before, after, rtol=1e-9, atol=1e-9, equal_nan=True)


def _nearer(values: Numbers) -> Iterator[Numbers]:
    whole = {name: value for name, value in values.items() if isinstance(value, int) and value}
    for name, value in whole.items():
        for step in dict.fromkeys((abs(value), abs(value) - 1, abs(value) // 2, abs(value) // 8, 2, 1)):
            if 0 < step <= abs(value):
                yield values | {name: value - int(math.copysign(step, value))}
    for pair in itertools.combinations(whole, 2):
        yield values | {name: whole[name] - int(math.copysign(1, whole[name])) for name in pair}


def _counting(shape: tuple[int, ...]) -> Cells:
    return np.arange(1.0, math.prod(shape) + 1).reshape(shape)


def _falling(shape: tuple[int, ...]) -> Cells:
    return -_counting(shape)


def _alternating(shape: tuple[int, ...]) -> Cells:
    return _counting(shape) * (-1) ** np.arange(shape[-1])


def _drawing(random: np.random.Generator, most: int) -> Draw:
    return lambda shape: random.integers(-most, most + 1, shape).astype(float)

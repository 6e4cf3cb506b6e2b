"""Ops along one spatial axis, which are what a law is written in.

A `Row` says how large an op's result is and when the op is valid. What its cells hold is in `cells.py`.
Space-to-batch and space-to-depth deal a row into several, so a row also counts its `batch` and its `channels`.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from .condition import Condition
from .symbols import i, k
from .term import ONE, Term, all_of, ceil_div, maximum, named, term
from .window import Window


def _valid(claim: str, holds: Term, otherwise: str, why: str) -> Condition:
    return Condition(claim, holds, otherwise, why, to_spell=True)


def _at_least(least: int, *amounts: Term | int) -> Term:
    return all_of(*(term(amount) >= least for amount in amounts))


@dataclass(frozen=True)
class Weights:
    """A conv's taps: `kernel` of them from each of `inputs` channels to each of `outputs`."""

    name: str
    kernel: Term
    inputs: Term = ONE
    outputs: Term = ONE


@dataclass(frozen=True)
class _Rearranged:
    w: Taps

    @property
    def kernel(self) -> Term:
        return self.w.kernel

    @property
    def inputs(self) -> Term:
        return self.w.inputs

    @property
    def outputs(self) -> Term:
        return self.w.outputs


class Flipped(_Rearranged):
    """w′[j] = w[k − 1 − j]"""


@dataclass(frozen=True)
class Dilated(_Rearranged):
    """w′[d·j] = w[j], and zeros in between"""

    dilation: Term

    @property
    def kernel(self) -> Term:
        return Window(self.w.kernel, dilation=self.dilation).span


@dataclass(frozen=True)
class Extended(_Rearranged):
    """w′[j] = w[j], and `zeros` taps behind the last that weigh nothing"""

    zeros: Term

    @property
    def kernel(self) -> Term:
        return self.w.kernel + self.zeros


@dataclass(frozen=True)
class Phases(_Rearranged):
    """w′[r, j] = w[s·j + r], with an output channel for each phase r, and zeros behind the last tap"""

    stride: Term

    @property
    def kernel(self) -> Term:
        return ceil_div(self.w.kernel, self.stride)

    @property
    def outputs(self) -> Term:
        return self.w.outputs * self.stride


class Interleaved(_Rearranged):
    """w′[b·j + r] = w[r, j], of weights with an input channel for each phase r"""

    @property
    def kernel(self) -> Term:
        return self.w.inputs * self.w.kernel

    @property
    def inputs(self) -> Term:
        return ONE


@dataclass(frozen=True)
class Scaled(_Rearranged):
    """w′ = α·w, with a new bias that stands in for a shift by β"""

    scale: Term
    shift: Term | int
    of_inputs: bool
    """Whether the shift came before the conv, which gives b′ = b + β·Σw. Otherwise b′ = α·b + β."""


Taps = Scaled | Weights | Flipped | Dilated | Extended | Phases | Interleaved


@dataclass(frozen=True)
class Data:
    """What a law holds for, whatever its cells are."""

    name: str
    size: Term
    batch: Term = ONE
    channels: Term = ONE


@dataclass(frozen=True)
class Op:
    """By default an op keeps the size, the batch and the channels, and is always valid."""

    x: Row

    @property
    def size(self) -> Term:
        return self.x.size

    @property
    def batch(self) -> Term:
        return self.x.batch

    @property
    def channels(self) -> Term:
        return self.x.channels

    @property
    def requirements(self) -> list[Condition]:
        return []


Row = Data | Op


class Relu(Op):
    """max(x, 0)"""


@dataclass(frozen=True)
class Affine(Op):
    """α·x + β. A weight joins one channel to one other, so what holds for any α and β holds for one per channel."""

    scale: Term | int
    shift: Term | int


@dataclass(frozen=True)
class Pad(Op):
    """A negative amount crops."""

    begin: Term | int = 0
    end: Term | int = 0
    fill: Term | int = 0

    @property
    def size(self) -> Term:
        return self.x.size + self.begin + self.end


@dataclass(frozen=True)
class Slice(Op):
    """`begin` and `end` count the cells that go."""

    begin: Term | int = 0
    end: Term | int = 0
    step: Term | int = 1

    @property
    def size(self) -> Term:
        kept = self.x.size - self.begin - self.end
        return kept if self.step == 1 else ceil_div(kept, self.step)

    @property
    def requirements(self) -> list[Condition]:
        holds = _at_least(0, self.begin, self.end) & _at_least(1, self.step)
        return [_valid("the Slice only removes cells", holds, "a Slice would add cells", "Only a Pad adds cells.")]


@dataclass(frozen=True)
class Windowed(Op):
    """A conv or a pool."""

    window: Window[Term]

    @property
    def size(self) -> Term:
        return named("o", self.window.output(self.x.size), "size")

    @property
    def requirements(self) -> list[Condition]:
        window = self.window
        steps = _at_least(1, window.kernel, window.stride, window.dilation)
        why = "ONNX has no negative pads: a Conv's only add cells, and a ConvTranspose's only crop."
        return [
            _valid("the window has taps and moves on", steps, "a step is below 1", "ONNX counts them from 1."),
            _valid("no pad is negative", window.has_no_negative_pad, "a pad would be negative", why),
        ]


@dataclass(frozen=True)
class Conv(Windowed):
    """Transposed if its window is."""

    w: Taps

    @property
    def channels(self) -> Term:
        return self.w.outputs

    @property
    def requirements(self) -> list[Condition]:
        window, w = self.window, self.w
        fits = window.kernel.equals(w.kernel) & self.x.channels.equals(w.inputs)
        found = [*super().requirements, _valid("the weights fit", fits, "the weights do not fit", "Each tap has one.")]
        if window.transposed:
            extra = term(window.output_padding)
            below = (extra >= 0) & (extra < maximum(term(window.stride), window.dilation))
            why = "ONNX wants an output_padding to be below the stride or the dilation."
            found.append(_valid("output_padding is in range", below, "output_padding is out of range", why))
        return found

    def cropping(self) -> Row:
        """This conv as ONNX can say it, if its stride is 1: a negative pad becomes an op of its own."""
        begin, end = term(self.window.begin), term(self.window.end)
        plain = replace(self, window=self.window.with_pads(maximum(begin, 0), maximum(end, 0)))
        rest = maximum(-begin, 0), maximum(-end, 0)
        return replace(plain, x=Pad(self.x, *rest)) if self.window.transposed else Slice(plain, *rest)


@dataclass(frozen=True)
class AutoPadded(Conv):
    """A conv whose size is given, by `auto_pad` or `output_shape`. Its window's `begin` says where the cells start."""

    wanted: Term

    @property
    def size(self) -> Term:
        return self.wanted


class Pool(Windowed):
    """A pool skips its own pads."""

    @property
    def requirements(self) -> list[Condition]:
        window, why = self.window, "onnxruntime refuses a pool whose pads are as large as its kernel."
        small = (window.kernel > window.begin) & (window.kernel > window.end)
        return [*super().requirements, _valid("the pads are below the kernel", small, "a pad is too large", why)]


class MaxPool(Pool):
    """The largest cell under each window."""


@dataclass(frozen=True)
class AveragePool(Pool):
    """The mean of each window."""

    count_include_pad: Term | int = 0


@dataclass(frozen=True)
class Spread(Op):
    """y[s·u] = x[u], and s − 1 zeros follow each cell"""

    stride: Term

    @property
    def size(self) -> Term:
        return named("i′", self.stride * self.x.size, "spread", "s − 1 zeros follow each cell")


@dataclass(frozen=True)
class _Dealt(Op):
    block: Term

    @property
    def size(self) -> Term:
        return self.x.size / self.block

    @property
    def requirements(self) -> list[Condition]:
        whole = (self.block >= 1) & (self.x.size % self.block).equals(0)
        return [_valid("the block divides the size", whole, "a block is not whole", "Every phase has the same size.")]


class SpaceToBatch(_Dealt):
    """y[r][u] = x[b·u + r], with each phase r an image of its own"""

    @property
    def batch(self) -> Term:
        return self.x.batch * self.block


class SpaceToDepth(_Dealt):
    """y[r][u] = x[b·u + r], with each phase r a channel"""

    @property
    def channels(self) -> Term:
        return self.x.channels * self.block


class BatchToSpace(Op):
    """y[b·u + r] = x[r][u], where b is the whole batch"""

    @property
    def size(self) -> Term:
        return self.x.batch * self.x.size

    @property
    def batch(self) -> Term:
        return ONE


class DepthToSpace(Op):
    """y[b·u + r] = x[r][u], where b is all the channels"""

    @property
    def size(self) -> Term:
        return self.x.channels * self.x.size

    @property
    def channels(self) -> Term:
        return ONE


def stored(w: Taps) -> Weights:
    """The weights that were rearranged."""
    return w if isinstance(w, Weights) else stored(w.w)


def ops_of(row: Row) -> Iterator[Op]:
    """In the order in which they run."""
    if isinstance(row, Op):
        yield from ops_of(row.x)
        yield row


def validity(row: Row) -> list[Condition]:
    """All that has to hold for it to run, and to leave at least one cell at each op."""
    found: list[Condition] = []
    for op in ops_of(row):
        found += [*op.requirements, _valid("a cell is left", op.size >= 1, "no cell is left", "A row has a cell.")]
    return found


x, w = Data("x", i), Weights("w", k)
"""What a law starts from."""

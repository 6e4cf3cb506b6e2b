"""A float conv as the numbers that it is, so that scales, shifts and other convs can be multiplied into it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..analysis.sizes import Array, numpy_type
from ..build.draft import Draft
from ..limits import check_size
from .conv import Conv
from .weights import as_conv

DEAD = 1e-7
"""Of the largest weight."""


class Linear(NamedTuple):
    """In float64, and in a Conv's order `M C/g …` whatever the op."""

    weight: Array
    bias: Array
    groups: int

    @staticmethod
    def of(conv: Conv, with_bias: bool = True) -> Linear:
        """A bias that stays as it is need not be a constant, and is left out."""
        weight = conv.reader.constant(conv.operand("weight")).astype(np.float64)
        weight = as_conv(weight, conv.groups) if conv.transposed else weight
        return Linear(weight, bias_of(conv, len(weight)) if with_bias else np.zeros(len(weight)), conv.groups)

    @staticmethod
    def identity(channels: int, groups: int, rank: int) -> Linear:
        """The conv with one tap that copies each channel."""
        check_size((channels, channels // groups), "the shortcut's weights")
        weight = np.tile(np.eye(channels // groups), (groups, 1))
        return Linear(weight.reshape(*weight.shape, *[1] * rank), np.zeros(channels), groups)

    def followed_by(self, alpha: Array, beta: Array) -> Linear:
        """α·(W∗x + b) + β"""
        return Linear(self.weight * self._spread(alpha[:, None]), alpha * self.bias + beta, self.groups)

    def preceded_by(self, alpha: Array, beta: Array) -> Linear:
        """W∗(α·x + β) + b. With a β, only where every tap of every window reads the input."""
        rows = len(self.weight)
        scale, shift = (
            self._spread(each.reshape(self.groups, -1).repeat(rows // self.groups, 0)) for each in (alpha, beta)
        )
        return Linear(self.weight * scale, self.bias + (self.weight * shift).reshape(rows, -1).sum(1), self.groups)

    def fits(self, conv: Conv, original: Linear | None = None) -> bool:
        """Whether the conv's own type holds these numbers: none overflows, and no channel underflows.

        An output row or an input channel may have a scale of its own, so each has to keep the type's precision.
        One that was next to nothing in the `original` is dead, as trained models have them, and has none to lose.
        """
        with np.errstate(all="ignore"):
            weight, bias = (each.astype(_type(conv)) for each in (self.weight, self.bias))
            if not (np.isfinite(weight).all() and np.isfinite(bias).all()):
                return False
        errors, sizes = self._largest(weight.astype(np.float64) - self.weight), self._largest(self.weight)
        before = self._largest((original or self).weight)
        alive = before > DEAD * before.max(initial=0)
        return bool((errors <= _precision(conv) * sizes)[alive].all())

    def _largest(self, cells: Array) -> Array:
        """The largest magnitude in each output row, then in each input channel."""
        by_pair = np.abs(cells).reshape(self.groups, len(cells) // self.groups, cells.shape[1], -1).max(3)
        return np.concatenate([by_pair.max(2).ravel(), by_pair.max(1).ravel()])

    def write_weight(self, draft: Draft, conv: Conv) -> str:
        weight = as_conv(self.weight, self.groups) if conv.transposed else self.weight
        return draft.constant(f"{conv.node.label}_weight", weight.astype(_type(conv)))

    def _spread(self, by_channels: Array) -> Array:
        return by_channels.reshape(*by_channels.shape, *[1] * (self.weight.ndim - 2))


def bias_of(conv: Conv, outputs: int) -> Array:
    name = conv.operand("bias")
    return conv.reader.constant(name).astype(np.float64) if name else np.zeros(outputs)


def write_bias(draft: Draft, conv: Conv, bias: Array) -> str:
    return draft.constant(f"{conv.node.label}_bias", bias.astype(_type(conv)))


def _precision(conv: Conv) -> float:
    """The gap between 1 and the next number of its type. numpy has no `finfo` for bfloat16."""
    return float(np.nextafter(np.array(1, _type(conv)), np.array(2, _type(conv)))) - 1


def _type(conv: Conv) -> np.dtype[np.generic]:
    return numpy_type(conv.reader.fact(conv.operand("weight")).dtype)

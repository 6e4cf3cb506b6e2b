"""A float conv as the numbers that it is, so that scales, shifts and other convs can be multiplied into it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..analysis.sizes import Array, numpy_type
from ..build.draft import Draft
from ..limits import check_size
from .conv import Conv
from .weights import as_conv


@dataclass(frozen=True)
class Linear:
    """In float64, and in a Conv's order `M C/g …` whatever the op."""

    weight: Array
    bias: Array
    groups: int

    @staticmethod
    def of(conv: Conv) -> Linear:
        weight = conv.reader.constant(conv.operand("weight")).astype(np.float64)
        weight = as_conv(weight, conv.groups) if conv.transposed else weight
        return Linear(weight, bias_of(conv, len(weight)), conv.groups)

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

    def fits(self, conv: Conv) -> bool:
        """Whether every number is finite in the conv's own type."""
        with np.errstate(over="ignore"):
            return all(np.isfinite(each.astype(_type(conv))).all() for each in (self.weight, self.bias))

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


def _type(conv: Conv) -> np.dtype[np.generic]:
    return numpy_type(conv.reader.fact(conv.operand("weight")).dtype)

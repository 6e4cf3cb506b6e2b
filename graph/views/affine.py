"""BatchNormalization, and Mul, Div, Add, Sub and Neg with a constant, as one thing: y = α·x + β."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..analysis.sizes import Array, Source, shape_text
from ..analysis.tracked_graph import TrackedGraph
from ..ir.parts import Node
from ..limits import check_size
from .weights import float_obstacle

BATCH_NORM = "BatchNormalization"
ARITHMETIC = frozenset({"Mul", "Div", "Add", "Sub", "Neg"})


class Affine(NamedTuple):
    reader: TrackedGraph
    node: Node
    data: str
    operands: tuple[str, ...]

    @staticmethod
    def of(reader: TrackedGraph, node: Node | None) -> Affine | None:
        if node and node.op == BATCH_NORM:
            return Affine(reader, node, node.inputs[0], node.inputs[1:])
        if node is None or node.op not in ARITHMETIC or node.attribute("broadcast"):
            return None
        varying = [name for name in node.inputs if not reader.is_constant(name)]
        if len(varying) != 1 or reader.fact(varying[0]).source != Source.DATA:
            return None
        if node.op == "Div" and varying[0] != node.inputs[0]:
            return None
        return Affine(reader, node, varying[0], tuple(name for name in node.inputs if name != varying[0]))

    @property
    def output(self) -> str:
        return self.node.outputs[0]

    @property
    def epsilon(self) -> float:
        return self.node.attribute("epsilon", 1e-5)

    @property
    def scales(self) -> bool:
        """Whether α may be other than 1."""
        if self.node.op == "Sub":
            return self.node.inputs[0] != self.data  # c − x
        return self.node.op != "Add"

    @property
    def shifts(self) -> bool:
        """Whether β may be other than 0."""
        return self.node.op in (BATCH_NORM, "Add", "Sub")

    def obstacle(self, rank: int, channels: int) -> str:
        """Why it is not one fixed α and β for each channel of such a tensor, or "" if it is."""
        if self.node.attribute("training_mode") or any(self.node.outputs[1:]):
            return "it is in training mode"
        for name in self.operands:
            if obstacle := float_obstacle(self.reader, name):
                return obstacle
            shape = self.reader.fact(name).static or ()
            aligned = (1, *shape) if self.node.op == BATCH_NORM else (1,) * (rank - len(shape)) + shape
            varying = [(axis, size) for axis, size in enumerate(aligned) if size != 1]
            if len(aligned) > rank or varying not in ([], [(1, channels)]):
                return f"{name} is {shape_text(shape)}, which does not lie along the {channels} channels"
        return "" if np.isfinite(self.terms(channels)).all() else "α or β is not finite"

    def terms(self, channels: int) -> tuple[Array, Array]:
        """α and β for each channel, in float64."""
        check_size((channels, 8), "the factors")
        values = [np.broadcast_to(self.reader.constant(n).astype(np.float64).ravel(), channels) for n in self.operands]
        ones, zeros = np.ones(channels), np.zeros(channels)
        with np.errstate(all="ignore"):
            match self.node.op:
                case "BatchNormalization":
                    scale, bias, mean, variance = values
                    alpha = scale / np.sqrt(variance + self.epsilon)
                    return alpha, bias - alpha * mean
                case "Mul":
                    return values[0], zeros
                case "Div":
                    return 1 / values[0], zeros
                case "Add":
                    return ones, values[0]
                case "Sub":
                    return (-ones, values[0]) if self.scales else (ones, -values[0])
                case _:
                    return -ones, zeros

"""Every way in which a model spells a conv, and what each of its inputs is for."""

from typing import NamedTuple

import onnx

from ..errors import Undecided
from . import ops
from .parts import Node


class Spelling(NamedTuple):
    """One op that is a conv."""

    roles: tuple[str, ...]
    """Of its inputs, in order."""
    integer: bool = False
    inner: str = ""
    """For a call of our function that pads with a mode: the conv inside it."""


_FLOAT = ("data", "weight", "bias")
_QLINEAR = ("data", "data_scale", "data_zero", "weight", "weight_scale", "weight_zero", "output_scale", "output_zero")
_PLAIN = {
    "Conv": Spelling(_FLOAT),
    "ConvTranspose": Spelling(_FLOAT),
    "ConvInteger": Spelling(("data", "weight", "data_zero", "weight_zero"), integer=True),
    "QLinearConv": Spelling((*_QLINEAR, "bias"), integer=True),
    "com.microsoft:FusedConv": Spelling((*_FLOAT, "summand")),
}
SPELLINGS = _PLAIN | {
    f"{ops.OUR_DOMAIN}:Padded{op.rpartition(':')[2]}": spelling._replace(inner=op)
    for op, spelling in _PLAIN.items()
    if op != "ConvTranspose"
}

PADDED_CONVS = frozenset(op for op, spelling in SPELLINGS.items() if spelling.inner)
ALL_CONVS = frozenset(SPELLINGS)
FLOAT_CONVS = frozenset(op for op, spelling in SPELLINGS.items() if not spelling.integer)

CHANNEL_AXIS = {"data": 1, "summand": 1, "weight": 0, "bias": 0}
"""Where an input with a row for each channel has them. Those at axis 1 are laid out like an image."""


def spelling_of(node: Node) -> Spelling:
    """Other domains keep the inputs of ONNX's op of the same name."""
    return SPELLINGS.get(node.op) or _PLAIN.get(node.proto.op_type, _PLAIN["Conv"])


def conv_roles(node: Node) -> tuple[str, ...]:
    return spelling_of(node).roles


def conv_input(node: Node, role: str) -> str:
    """The input in this role, or "" where the op has none or it is left out."""
    return node.input(roles.index(role)) if role in (roles := conv_roles(node)) else ""


def weight_position(node: Node) -> int:
    return conv_roles(node).index("weight")


def padding_of(node: Node) -> tuple[str, list[tuple[int, int]]]:
    """The mode of one of `PADDED_CONVS`, and what it adds on each spatial axis."""
    mode, pads = node.attribute("padding_mode"), node.attribute("pads")
    if mode is None or pads is None:
        raise Undecided(f"{node.label} has no padding_mode or no pads")
    listed: list[int] = onnx.numpy_helper.to_array(pads).tolist() if isinstance(pads, onnx.TensorProto) else pads
    pairs = list(zip(listed, listed[len(listed) // 2 :], strict=False))
    if len(listed) % 2 or any(map(any, pairs[:2])):
        raise Undecided(f"the pads of {node.label} are no border in space")
    return mode, pairs[2:]

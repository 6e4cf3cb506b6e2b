"""Conv, ConvTranspose, ConvInteger, QLinearConv and FusedConv, as one thing."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..analysis.geometry import Window, resolved_window, written_windows
from ..analysis.sizes import UNKNOWN, Dim, Shape, numpy_type
from ..analysis.tracked_graph import TrackedGraph
from ..errors import Undecided
from ..ir import ops
from ..ir.parts import Node
from .fill import Fill, fill_in

_ROLES = {
    "ConvInteger": ("data", "weight", "data_zero", "weight_zero"),
    "QLinearConv": (
        *("data", "data_scale", "data_zero", "weight", "weight_scale", "weight_zero"),
        *("output_scale", "output_zero", "bias"),
    ),
}
_FLOAT_ROLES = ("data", "weight", "bias", "summand")  # only FusedConv has the last
_WINDOW_ATTRIBUTES = {
    "kernel_shape": "kernel",
    "strides": "stride",
    "dilations": "dilation",
    "output_padding": "output_padding",
}


def conv_roles(node: Node) -> tuple[str, ...]:
    """What each input of a conv is for."""
    return _ROLES.get(node.op, _FLOAT_ROLES)


def axis_names(spatial_rank: int) -> list[str]:
    names = {1: "L", 2: "HW", 3: "DHW"}.get(spatial_rank)
    return list(names) if names else [f"S{axis}" for axis in range(spatial_rank)]


@dataclass(frozen=True)
class Conv:
    reader: TrackedGraph
    node: Node

    def position(self, role: str) -> int:
        return conv_roles(self.node).index(role)

    def operand(self, role: str) -> str:
        """The input in this role, or "" where the op has none or it is left out."""
        return self.node.input(self.position(role)) if role in conv_roles(self.node) else ""

    @property
    def activations(self) -> dict[str, str]:
        """The inputs that are laid out like an image, by role."""
        return {role: name for role in ("data", "summand") if (name := self.operand(role))}

    @property
    def data(self) -> str:
        return self.node.inputs[0]

    @property
    def output(self) -> str:
        return self.node.outputs[0]

    @property
    def transposed(self) -> bool:
        return self.node.op == "ConvTranspose"

    @property
    def integer(self) -> bool:
        return self.node.op in _ROLES

    @property
    def is_narrow(self) -> bool:
        """Whether its weights are of a type, such as float16, that a product can easily overflow."""
        return numpy_type(self.reader.fact(self.operand("weight")).dtype or 1).itemsize < 4

    @property
    def groups(self) -> int:
        return self.node.attribute("group", 1)

    @property
    def auto_pad(self) -> str:
        return self.node.attribute("auto_pad", "NOTSET")

    @cached_property
    def written(self) -> list[Window]:
        """With no pads where `auto_pad` or `output_shape` decides them."""
        return written_windows(self.reader.operands(self.node))

    @cached_property
    def windows(self) -> list[Window]:
        """With explicit pads. Raises `Undecided` where no fixed pads say the same."""
        if self.auto_pad.startswith("SAME") and any(window.output_padding for window in self.written):
            # The shapes that the file stores are then onnx's, and any other spelling would contradict them.
            raise Undecided("with SAME and an output_padding, onnx's shape inference and the runtimes disagree")
        pairs = enumerate(zip(self.written, self.sizes, strict=True), -self.rank)
        return [resolved_window(self.node, window, axis, size) for axis, (window, size) in pairs]

    @property
    def rank(self) -> int:
        """The number of spatial axes."""
        return len(self.written)

    @property
    def axes(self) -> list[str]:
        return axis_names(self.rank)

    @property
    def sizes(self) -> Shape:
        return self.sizes_in(self.reader)

    def sizes_in(self, graph: TrackedGraph, name: str = "") -> Shape:
        """The spatial sizes of its data, or of another tensor that is laid out like it."""
        shape = graph.fact(name or self.data).shape
        return shape[2:] if shape and len(shape) == self.rank + 2 else (UNKNOWN,) * self.rank

    @property
    def channels(self) -> tuple[Dim, Dim]:
        """Inputs and outputs, per group."""
        rows, columns, *_ = *(self.reader.fact(self.operand("weight")).shape or ()), UNKNOWN, UNKNOWN
        if self.groups < 1 or (isinstance(rows, int) and rows % self.groups):
            raise Undecided(f"{rows} rows of weights do not make {self.groups} groups")
        own = rows // self.groups if isinstance(rows, int) else UNKNOWN
        return (own, columns) if self.transposed else (columns, own)

    @property
    def zero(self) -> Fill:
        """What the conv's own padding holds: 0, or on quantized data the value that stands for 0."""
        return fill_in(self.reader, self.operand("data_zero"))

    def quantizers(self) -> tuple[Node | None, Node | None]:
        """The per-tensor DequantizeLinear before and QuantizeLinear after, by which a backend knows an integer conv."""
        before, after = self.reader.producer(self.data), self.reader.only_reader(self.output)

        def per_tensor(node: Node | None, family: frozenset[str]) -> Node | None:
            return node if node and node.op in family and self.reader.fact(node.inputs[1]).count == 1 else None

        if after and self.reader.readers(self.output) != [after]:
            after = None
        return per_tensor(before, ops.DEQUANTIZE), per_tensor(after, ops.QUANTIZE)

    def settings(self, windows: Sequence[Window]) -> dict[str, Any]:
        """The attributes that give a copy of this conv these windows."""
        settings: dict[str, Any] = {
            "auto_pad": None,
            "output_shape": None,
            "pads": [window.begin for window in windows] + [window.end for window in windows],
        }
        for name, field in _WINDOW_ATTRIBUTES.items():
            if (values := [getattr(window, field) for window in windows]) != [getattr(w, field) for w in self.written]:
                settings[name] = values
        return settings

"""A conv in any of its spellings, as one thing."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from ..analysis.geometry import Window, resolved_window, written_windows
from ..analysis.sizes import UNKNOWN, Dim, Shape, numpy_type
from ..analysis.tracked_graph import TrackedGraph
from ..errors import Undecided
from ..ir import ops
from ..ir.convs import CHANNEL_AXIS, PADDED_CONVS, conv_input, conv_roles, padding_of, spelling_of
from ..ir.parts import Node
from ..lazy import cached_property
from .fill import Fill, fill_in

_WINDOW_ATTRIBUTES = ("kernel_shape", "strides", "dilations", "output_padding")
_WINDOW_FIELDS = attrgetter("kernel", "stride", "dilation", "output_padding")


def axis_names(spatial_rank: int) -> list[str]:
    names = {1: "L", 2: "HW", 3: "DHW"}.get(spatial_rank)
    return list(names) if names else [f"S{axis}" for axis in range(spatial_rank)]


@dataclass(unsafe_hash=True)  # never changed, but a frozen one is slow to make, and each site makes one
class Conv:
    """Of a call of our function, this is the conv inside it: it has no pads, and its sizes include the `border`."""

    reader: TrackedGraph
    node: Node

    def position(self, role: str) -> int:
        return conv_roles(self.node).index(role)

    def operand(self, role: str) -> str:
        return conv_input(self.node, role)

    @property
    def activations(self) -> dict[str, str]:
        """The inputs that are laid out like an image, by role."""
        return {role: name for role, axis in CHANNEL_AXIS.items() if axis == 1 and (name := self.operand(role))}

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
        return spelling_of(self.node).integer

    @property
    def border(self) -> tuple[str, list[tuple[int, int]]] | None:
        """Its padding mode and amounts, if it has one."""
        return padding_of(self.node) if self.node.op in PADDED_CONVS else None

    @property
    def is_linear(self) -> bool:
        """Whether it ends with its bias, and nothing is fused behind that."""
        return not self.node.attribute("activation") and not self.operand("summand")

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
        is_same = self.auto_pad.startswith("SAME")
        if not is_same and not self.node.attribute("output_shape"):
            return self.written
        if is_same and any(window.output_padding for window in self.written):
            # The shapes that the file stores are then onnx's, and any other spelling would contradict them.
            raise Undecided("with SAME and an output_padding, onnx's shape inference and the runtimes disagree")
        pairs = enumerate(zip(self.written, self.sizes, strict=True), -self.rank)
        return [resolved_window(self.node, window, axis, size) for axis, (window, size) in pairs]

    @cached_property
    def rank(self) -> int:
        """The number of spatial axes."""
        return len(self.written)

    @property
    def axes(self) -> list[str]:
        return axis_names(self.rank)

    @cached_property
    def sizes(self) -> Shape:
        return self.sizes_in(self.reader)

    def sizes_in(self, graph: TrackedGraph, name: str = "") -> Shape:
        """The spatial sizes of its data, or of another tensor that is laid out like it."""
        shape = graph.fact(name or self.data).shape
        sizes = shape[2:] if shape and len(shape) == self.rank + 2 else (UNKNOWN,) * self.rank
        if name or not self.border:
            return sizes
        return tuple(size + sum(amounts) for size, amounts in zip(sizes, self.border[1], strict=True))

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
        pads = [window.begin for window in windows] + [window.end for window in windows]
        assert not (self.border and any(pads)), "a conv has one kind of padding"
        settings: dict[str, Any] = {} if self.border else {"auto_pad": None, "output_shape": None, "pads": pads}
        new, old = (zip(*map(_WINDOW_FIELDS, each), strict=True) for each in (windows, self.written))
        for name, values, before in zip(_WINDOW_ATTRIBUTES, new, old, strict=True):
            if values != before:
                settings[name] = list(values)
        return settings

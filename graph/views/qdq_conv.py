"""A conv with the DequantizeLinear before it and the QuantizeLinear after it.

A backend knows a quantized conv by those two. Whatever a rewrite adds therefore goes outside them, on the integers.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..analysis.geometry import Window
from ..build.draft import Draft
from ..build.emit import BYTES, INTEGER_PAD_FROM
from ..ir.parts import Node
from .conv import Conv


class QdqConv(NamedTuple):
    conv: Conv
    dequantize: Node | None
    quantize: Node | None

    @staticmethod
    def around(conv: Conv) -> QdqConv:
        """Where the integers could not be padded, the new ops stay inside, on the floats."""
        reader, (before, after) = conv.reader, conv.quantizers()
        if reader.opset < INTEGER_PAD_FROM:
            return QdqConv(conv, None, None)
        return QdqConv(
            conv,
            before if before and reader.fact(before.inputs[0]).dtype in BYTES else None,
            after if after and reader.fact(after.outputs[0]).dtype in BYTES else None,
        )

    @property
    def nodes(self) -> list[Node]:
        return [node for node in (self.dequantize, self.conv.node, self.quantize) if node]

    @property
    def data(self) -> str:
        return self.nodes[0].inputs[0]

    @property
    def output(self) -> str:
        return self.nodes[-1].outputs[0]

    @property
    def zero(self) -> str:
        """The tensor that holds what stands for 0 in `data`, or "" where that is 0 itself."""
        return self.dequantize.input(2) if self.dequantize else self.conv.operand("data_zero")

    def rebuilt(self, draft: Draft, data: str, inputs: Mapping[int, str] | None = None, **settings: Any) -> str:
        """The unit on other data, with some of the conv's inputs and settings changed."""
        operands = {0: self._dequantized(draft, data), **(inputs or {})}
        return self._quantized(draft, draft.copy(self.conv.node, operands, **settings)[0])

    def as_plain_conv(self, draft: Draft, data: str, weight: str, bias: str, windows: Sequence[Window]) -> str:
        """A Conv in the place of a ConvTranspose."""
        result = draft.add(
            "Conv",
            f"{self.conv.node.label}_conv",
            [self._dequantized(draft, data), weight, *filter(None, [bias])],
            kernel_shape=[window.kernel for window in windows],
            dilations=[window.dilation for window in windows],
            pads=[window.begin for window in windows] + [window.end for window in windows],
            group=self.conv.groups,
        )
        return self._quantized(draft, result)

    def _dequantized(self, draft: Draft, data: str) -> str:
        if data == self.data:
            return self.conv.data
        return draft.copy(self.dequantize, {0: data})[0] if self.dequantize else data

    def _quantized(self, draft: Draft, result: str) -> str:
        return draft.copy(self.quantize, {0: result})[0] if self.quantize else result

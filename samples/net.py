"""A few words for writing small models. Each node's output has the node's name."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper

from ..graph.analysis.sizes import Array
from ..graph.ir.schemas import input_positions

Pairs = Sequence[tuple[int, int]]


class Net:
    def __init__(self, name: str = "net", opset: int = 18, seed: int = 0) -> None:
        self.graph = onnx.GraphProto(name=name)
        self.opset = opset
        self.random = np.random.default_rng(seed)

    def input(self, name: str, shape: Sequence[int | str] | None, dtype: int = onnx.TensorProto.FLOAT) -> str:
        self.graph.input.append(helper.make_tensor_value_info(name, dtype, shape))
        return name

    def constant(self, name: str, value: Array) -> str:
        self.graph.initializer.append(onnx.numpy_helper.from_array(value, name))
        return name

    def weight(self, name: str, *shape: int) -> str:
        """Scaled so that values neither grow nor fade from layer to layer."""
        return self.constant(
            name, (self.random.normal(size=shape) / math.sqrt(math.prod(shape[1:]))).astype(np.float32)
        )

    def op(self, op: str, name: str, *inputs: str, outputs: Sequence[str] = (), **settings: Any) -> str:
        """A setting becomes an attribute or a constant input, whichever the opset wants."""
        domain, _, op = op.rpartition(":")
        operands, positions = list(inputs), input_positions(op, domain, self.opset)
        for key in [key for key in settings if key in positions]:
            operands += [""] * (positions[key] + 1 - len(operands))
            operands[positions[key]] = self.constant(f"{name}.{key}", np.array(settings.pop(key)))
        self.graph.node.append(
            helper.make_node(op, operands, outputs or [name], name, domain=domain or None, **settings)
        )
        return name

    def conv(
        self, name: str, x: str, inputs: int, outputs: int, kernel: Sequence[int] = (3, 3), **settings: Any
    ) -> str:
        weight = self.weight(f"{name}.weight", outputs, inputs // settings.get("group", 1), *kernel)
        return self.op("Conv", name, x, weight, self.weight(f"{name}.bias", outputs), **settings)

    def deconv(self, name: str, x: str, inputs: int, outputs: int, kernel: Sequence[int], **settings: Any) -> str:
        weight = self.weight(f"{name}.weight", inputs, outputs // settings.get("group", 1), *kernel)
        return self.op("ConvTranspose", name, x, weight, self.weight(f"{name}.bias", outputs), **settings)

    def pad(self, name: str, x: str, spatial: Pairs, fill: float = 0.0, mode: str = "constant") -> str:
        begins, ends = zip((0, 0), (0, 0), *spatial, strict=True)
        value: dict[str, Any] = {"constant_value" if self.opset >= 11 else "value": np.float32(fill)} if fill else {}
        return self.op("Pad", name, x, pads=[*begins, *ends], mode=mode, **value)

    def crop(self, name: str, x: str, spatial: Pairs) -> str:
        starts, ends = [begin for begin, _ in spatial], [-end or 2**31 - 1 for _, end in spatial]
        return self.op("Slice", name, x, starts=starts, ends=ends, axes=list(range(2, 2 + len(spatial))))

    def to_batch(
        self, name: str, x: str, channels: int, sizes: Sequence[int], blocks: Sequence[int], tiles: bool = False
    ) -> str:
        """Space-to-batch as people write it in PyTorch, or with `tiles` its lookalike."""
        inner = [size // block for size, block in zip(sizes, blocks, strict=True)]
        digits = zip(blocks, inner, strict=True) if tiles else zip(inner, blocks, strict=True)
        cut = [size for pair in digits for size in pair]
        high, low = range(2, 2 + len(cut), 2), range(3, 2 + len(cut), 2)
        x = self.op("Reshape", f"{name}/cut", x, shape=[-1, channels, *cut])
        x = self.op("Transpose", f"{name}/deal", x, perm=[*high, 0, 1, *low] if tiles else [*low, 0, 1, *high])
        return self.op("Reshape", name, x, shape=[-1, channels, *inner])

    def to_space(
        self, name: str, x: str, channels: int, sizes: Sequence[int], blocks: Sequence[int], tiles: bool = False
    ) -> str:
        """The way back. `sizes` are those of `x`."""
        rank = len(blocks)
        pairs = [(axis, rank + 2 + axis) if tiles else (rank + 2 + axis, axis) for axis in range(rank)]
        x = self.op("Reshape", f"{name}/cut", x, shape=[*blocks, -1, channels, *sizes])
        x = self.op("Transpose", f"{name}/deal", x, perm=[rank, rank + 1, *(axis for pair in pairs for axis in pair)])
        return self.op("Reshape", name, x, shape=[-1, channels, *(s * b for s, b in zip(sizes, blocks, strict=True))])

    def model(self, *outputs: str) -> onnx.ModelProto:
        """With the outputs' types and shapes as onnx infers them."""
        domains = sorted({node.domain for node in self.graph.node} - {""})
        opsets = [helper.make_opsetid("", self.opset), *(helper.make_opsetid(domain, 1) for domain in domains)]
        model = helper.make_model(self.graph, opset_imports=opsets, ir_version=8, producer_name="graphedit")
        inferred = {info.name: info for info in onnx.shape_inference.infer_shapes(model).graph.value_info}
        model.graph.output.extend(inferred.get(name, helper.make_empty_tensor_value_info(name)) for name in outputs)
        return model

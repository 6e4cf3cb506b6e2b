"""Putting nodes in front of and behind those of a serialized model, to change how an engine runs it."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
import onnx.inliner

from .ir import ops
from .ir.model import subgraphs
from .ir.schemas import plain_domain

_CHANGES_TYPE = {
    *(ops.QDQ | ops.COMPARISONS | ops.SIZE_READERS),
    *("Cast", "CastLike", "ArgMax", "ArgMin", "NonZero", "IsNaN", "IsInf", "Where", "If", "Loop", "Scan"),
}


class Spot:
    """One node of the model, and the nodes that are being put around it."""

    def __init__(self, node: onnx.NodeProto, types: dict[str, int], names: Iterator[str]) -> None:
        self.node, self.types, self._names = node, types, names
        self.earlier: list[onnx.NodeProto] = []
        self.later: list[onnx.NodeProto] = []
        self._adding_to = self.earlier

    def add(self, op: str, *inputs: str, **settings: Any) -> str:
        self._adding_to.append(onnx.helper.make_node(op, inputs, [result := next(self._names)], **settings))
        return result

    def constant(self, value: npt.ArrayLike) -> str:
        return self.add("Constant", value=onnx.numpy_helper.from_array(np.asarray(value)))

    def change_input(self, position: int, change: Callable[[str], str]) -> None:
        """`change` adds nodes and names their result. It gets "" for an input that was left out."""
        self._adding_to = self.earlier
        self.node.input.extend([""] * (position + 1 - len(self.node.input)))
        self.node.input[position] = change(self.node.input[position])

    def change_output(self, position: int, change: Callable[[str], str]) -> None:
        self._adding_to = self.later
        name, self.node.output[position] = self.node.output[position], next(self._names)
        change(self.node.output[position])
        self.later[-1].output[0] = name


def parsed(data: bytes) -> onnx.ModelProto:
    """With the bodies of its functions in place of their calls."""
    model = onnx.load_model_from_string(data)
    return onnx.inliner.inline_local_functions(model) if model.functions else model


def opset_of(model: onnx.ModelProto) -> int:
    return max((each.version for each in model.opset_import if not plain_domain(each.domain)), default=0)


def instrumented(data: bytes, visit: Callable[[Spot], None], label: str, check_types: bool = False) -> bytes:
    """Visits each node, one with bodies after their nodes. New tensors are named after `label`."""
    model = parsed(data)
    typed = onnx.shape_inference.infer_shapes(model, check_type=check_types, strict_mode=check_types)
    names = (f"graphedit {label} {number}" for number in count())

    def walk(graph: onnx.GraphProto, inferred: onnx.GraphProto, around: dict[str, int]) -> None:
        infos = (*inferred.input, *inferred.value_info, *inferred.output)
        types = around | {info.name: info.type.tensor_type.elem_type for info in infos if info.HasField("type")}
        types |= {weight.name: weight.data_type for weight in graph.initializer}
        nodes: list[onnx.NodeProto] = []
        for node, twin in zip(graph.node, inferred.node, strict=True):
            for (_, body), (_, inferred_body) in zip(subgraphs(node), subgraphs(twin), strict=True):
                walk(body, inferred_body, types)
            if node.input and node.output and node.op_type not in _CHANGES_TYPE:
                # onnx infers nothing behind an op that it does not define.
                types.setdefault(node.output[0], types.get(node.input[0], 0))
            visit(spot := Spot(node, types, names))
            nodes += [*spot.earlier, node, *spot.later]
        del graph.node[:]
        graph.node.extend(nodes)

    walk(model.graph, typed.graph, {})
    return model.SerializeToString()

"""An op in terms of older ones.

onnx defines LayerNormalization's variance as E[x²] − E[x]², which cancels: around 100, float32 keeps two digits of the
result. So it has a definition of our own, in the form that exporters write and compilers look for.
"""

from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from ..analysis.facts import Facts
from ..analysis.sizes import numpy_type
from ..ir.model import Fresh
from ..ir.parts import Node
from .splice import alone, constant_node, expanded

WRITTEN_FOR = 17
"""The opset of our definition."""


def definition(facts: Facts, node: Node, fresh: Fresh) -> onnx.ModelProto:
    """A model with the node's inputs and outputs. Raises `Undecided` if there is none."""
    if node.op != "LayerNormalization" or not (data := facts.operands(node).facts[0]).dtype or not data.rank:
        return expanded(facts, node)
    model = alone(facts, node)
    del model.graph.node[:], model.opset_import[:]
    model.opset_import.append(helper.make_opsetid("", WRITTEN_FOR))
    model.graph.node.extend(_layer_norm(node, data.dtype, data.rank, fresh))
    return model


def _layer_norm(node: Node, dtype: int, rank: int, fresh: Fresh) -> list[onnx.NodeProto]:
    nodes: list[onnx.NodeProto] = []
    result, mean, inverse = (*node.outputs, "", "")[:3]
    # onnxruntime computes doubles in doubles, but the statistics that it gives out are floats.
    stash = dtype if dtype == TensorProto.DOUBLE and not (mean or inverse) else TensorProto.FLOAT

    def add(op: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        nodes.append(helper.make_node(op, inputs, [name or fresh(op)], None, None, **attributes))
        return nodes[-1].output[0]

    def number(value: float) -> str:
        cell = np.array(value, np.float32).astype(numpy_type(stash))
        nodes.append(constant_node(name := fresh("constant"), numpy_helper.from_array(cell)))
        return name

    def cast(name: str, to: int) -> str:
        return name if dtype == stash else add("Cast", name, to=to)

    data, axes = cast(node.inputs[0], stash), [*range(node.attribute("axis", -1) % rank - rank, 0)]
    centred = add("Sub", data, add("ReduceMean", data, name=mean, axes=axes))
    variance = add("ReduceMean", add("Pow", centred, number(2)), axes=axes)
    deviation = add("Sqrt", add("Add", variance, number(node.attribute("epsilon", 1e-5))))
    standard = cast(add("Div", centred, deviation), dtype)
    if node.input(2):
        add("Add", add("Mul", standard, node.inputs[1]), node.inputs[2], name=result)
    else:
        add("Mul", standard, node.inputs[1], name=result)
    if inverse:
        add("Reciprocal", deviation, name=inverse)
    return nodes

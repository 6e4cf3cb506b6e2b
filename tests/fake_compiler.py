"""A back end with one fault of each kind. It runs in the compiler's process, which finds it through PYTHONPATH."""

import os
import time
from itertools import pairwise

import onnx

from graphedit.targets.compilers import reference
from graphedit.targets.compilers.backend import Compiled

TARGET = """
version = 1
[compiler]
name = "fake"
[[limit]]
ops = ["ConvTranspose"]
output_padding = 0
source = "its manual"
"""


def _is_miscomputed(node, after):
    padded = any(each.name == "output_padding" and any(each.ints) for each in node.attribute)
    return padded or node.op_type == "Erf" or (node.op_type, after.op_type) in (("Abs", "Neg"), ("Slice", "Elu"))


def compile_and_run(model, feed, options):
    proto = onnx.load_from_string(model)
    nodes = list(proto.graph.node)
    print("Compilers chatter.", flush=True)
    for node in nodes:
        if node.op_type == "Tan":
            os._exit(1)
        if node.op_type == "Sinh":
            time.sleep(600)
        if node.op_type == "Sin" or (node.op_type == "Concat" and len(node.input) > 3):
            return Compiled(refusal=f"no kernel for {node.name} [/x]")
        if node.op_type == "Pad" and min(onnx.numpy_helper.to_array(proto.graph.initializer[0])) < 0:
            return Compiled(refusal="a Pad cannot crop")
    on_cpu = tuple(node.name for node in nodes if node.op_type == "Cos")
    if feed is None:
        return Compiled(on_cpu=on_cpu)
    del proto.graph.node[:]
    for node, after in pairwise([*nodes, onnx.NodeProto()]):
        proto.graph.node.append(node)
        if _is_miscomputed(node, after):
            proto.graph.node[-1].output[0] = right = f"{node.output[0]}_right"
            proto.graph.node.append(onnx.helper.make_node("Add", [right, right], node.output))
    outputs = reference.compile_and_run(proto.SerializeToString(), feed, options).outputs
    return Compiled(on_cpu=on_cpu, outputs=[each * (abs(each) > 1e-6) for each in outputs])

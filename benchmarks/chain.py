"""`chain.py NODES FILE` writes a chain of Pad → Conv → Relu. With a third argument, its weights are that many GB."""

import math
import sys
from pathlib import Path

import numpy as np
import onnx

from graphedit.samples.net import Net


def chain(nodes: int) -> onnx.ModelProto:
    net = Net("chain", opset=13)
    x = net.input("x", [1, 4, 16, 16])
    for index in range(nodes // 3):
        x = net.op("Relu", f"relu{index}", net.conv(f"conv{index}", net.pad(f"pad{index}", x, [(1, 1)] * 2), 4, 4))
    return net.model(x)


def heavy_chain(nodes: int, gigabytes: float, data: Path) -> onnx.ModelProto:
    layers = nodes // 3
    channels = math.ceil(math.sqrt(gigabytes * 1e9 / layers / (3 * 3 * 4)))
    cells = np.random.default_rng(0).standard_normal((channels, channels, 3, 3), np.float32) / channels
    net = Net("chain", opset=13)
    x = net.input("x", [1, channels, 4, 4])
    with data.open("wb") as stream:
        for index in range(layers):
            weight = net.graph.initializer.add(name=f"w{index}", dims=cells.shape, data_type=onnx.TensorProto.FLOAT)
            weight.data_location = onnx.TensorProto.EXTERNAL
            for key, value in (("location", data.name), ("offset", stream.tell()), ("length", cells.nbytes)):
                weight.external_data.add(key=key, value=str(value))
            cells.tofile(stream)
            padded = net.pad(f"pad{index}", x, [(1, 1)] * 2)
            x = net.op("Relu", f"relu{index}", net.op("Conv", f"conv{index}", padded, weight.name))
    net.graph.output.append(onnx.helper.make_tensor_value_info(x, onnx.TensorProto.FLOAT, [1, channels, 4, 4]))
    return onnx.helper.make_model(net.graph, opset_imports=[onnx.helper.make_opsetid("", 13)], ir_version=8)


count, path = int(sys.argv[1]), Path(sys.argv[2])
onnx.save(heavy_chain(count, float(sys.argv[3]), path.with_suffix(".data")) if sys.argv[3:] else chain(count), path)

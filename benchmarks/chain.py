"""`chain.py NODES FILE` writes a chain of Pad → Conv → Relu."""

import sys

import onnx

from graphedit.samples.net import Net

net = Net("chain", opset=13)
x = net.input("x", [1, 4, 16, 16])
for index in range(int(sys.argv[1]) // 3):
    x = net.op("Relu", f"relu{index}", net.conv(f"conv{index}", net.pad(f"pad{index}", x, [(1, 1)] * 2), 4, 4))
onnx.save(net.model(x), sys.argv[2])

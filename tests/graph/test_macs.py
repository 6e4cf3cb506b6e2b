import onnx
import pytest

from graphedit.graph.analysis.cost import Cost
from graphedit.graph.analysis.facts import Facts
from graphedit.graph.ir.model import Model
from graphedit.samples.net import Net

FLOAT, BYTE = onnx.TensorProto.FLOAT, onnx.TensorProto.UINT8
SCALE, ZERO = ([], FLOAT), ([], BYTE)


@pytest.mark.parametrize(
    ("op", "operands", "settings", "macs"),
    [
        ("MatMul", [[2, 3], [3, 5]], {}, 30),
        ("MatMul", [[7, 1, 2, 3], [4, 3, 5]], {}, 7 * 4 * 30),
        ("MatMul", [[3], [3]], {}, 3),
        ("MatMul", [["n", 3], [3, 5]], {}, None),
        ("Gemm", [[3, 2], [5, 3]], {"transA": 1, "transB": 1}, 30),
        ("MatMulInteger", [([2, 3], BYTE), ([3, 5], BYTE)], {}, 30),
        ("QLinearMatMul", [([2, 3], BYTE), SCALE, ZERO, ([3, 5], BYTE), SCALE, ZERO, SCALE, ZERO], {}, 30),
        ("com.microsoft:FusedGemm", [[2, 3], [5, 3]], {"transB": 1, "activation": "Relu"}, 30),
        ("com.microsoft:FusedMatMul", [[7, 3, 2], [3, 5]], {"transA": 1}, 7 * 30),
        ("com.microsoft:DynamicQuantizeMatMul", [[2, 3], ([3, 5], BYTE), SCALE], {}, 30),
        ("com.microsoft:QGemm", [([2, 3], BYTE), SCALE, ZERO, ([5, 3], BYTE), SCALE, ZERO], {"transB": 1}, 30),
        ("com.microsoft:MatMulNBits", [[2, 16], ([5, 1, 8], BYTE), [5]], {"K": 16, "N": 5, "block_size": 16}, 160),
        ("Einsum", [[7, 2, 3], [7, 3, 5]], {"equation": "...ik, ...kj -> ...ij"}, 7 * 30),
        ("Einsum", [[2, 3], [3, 5]], {"equation": "ik,kj"}, 30),
        ("LSTM", [[7, 2, 3], [2, 20, 3], [2, 20, 5]], {"hidden_size": 5, "direction": "bidirectional"}, 14 * 320),
        ("GRU", [["n", 2, 3], [1, 15, 3], [1, 15, 5]], {"hidden_size": 5}, None),
        ("Add", [[2, 3], [2, 3]], {}, 0),
    ],
)
def test_matrix_products_count_their_macs(op, operands, settings, macs):
    net = Net()
    typed = [each if isinstance(each, tuple) else (each, FLOAT) for each in operands]
    model = Model(net.model(net.op(op, "y", *(net.input(f"x{n}", *each) for n, each in enumerate(typed)), **settings)))
    assert Cost.of(model.main.nodes, Facts(model)).macs == macs

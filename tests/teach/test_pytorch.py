import pytest

from graphedit.graph.analysis.facts import Facts
from graphedit.graph.ir.model import Model
from graphedit.passes.core.fuse_pad_mode import fuse_pad_mode
from graphedit.samples.net import Net
from graphedit.session.session import Session
from graphedit.teach.lesson import Stage
from graphedit.teach.pytorch import in_pytorch


def lines(model):
    return in_pytorch(model.main.sorted_nodes(), Facts(model))


def image(opset=18):
    net = Net(opset=opset)
    return net, net.input("image", [1, 4, 8, 8])


def test_pytorch_lists_the_last_axis_first():
    model = Stage("fuse-pad", {"pad_begin": 2, "pad_end": 0, "stride": 2, "fill": 1}).model()
    assert lines(model) == ["x = F.pad(x, (2, 0, 2, 0), value=1)", "x = nn.Conv2d(1, 1, 3, stride=2)(x)"]


def test_unequal_pads_take_a_line_of_their_own():
    net, x = image()
    x = net.deconv("up", net.conv("conv", x, 4, 4, pads=[1, 0, 2, 0]), 4, 2, (3, 3), pads=[0, 1, 0, 0])
    assert lines(Model(net.model(x))) == [
        "x = F.pad(x, (0, 0, 1, 2))  # nn.Conv pads both ends alike",
        "x = nn.Conv2d(4, 4, 3)(x)",
        "x = nn.ConvTranspose2d(4, 2, 3)(x)",
        "x = x[:, :, :, 1:]  # unequal pads",
    ]


@pytest.mark.parametrize("opset", [10, 11, 18])
def test_a_padding_mode_is_an_argument(opset):
    net, x = image(opset)
    model = Model(net.model(net.conv("conv", net.pad("pad", x, [(1, 1), (2, 2)], mode="edge"), 4, 6, group=2)))
    Session(model, [fuse_pad_mode], verify=False).apply_all(fuse_pad_mode)
    assert lines(model) == ['x = nn.Conv2d(4, 6, 3, padding=(1, 2), groups=2, padding_mode="replicate")(x)']


def test_a_fused_conv_keeps_its_sum_and_activation():
    net, x = image()
    y = net.op("com.microsoft:FusedConv", "conv", x, net.weight("w", 4, 4, 1, 1), "", x, activation="Relu")
    assert lines(Model(net.model(y))) == [
        "x1 = nn.Conv2d(4, 4, 1, bias=False)(x)",
        "x1 = x1 + x",
        "x1 = torch.relu(x1)",
    ]


@pytest.mark.parametrize(
    ("op", "line"),
    [("Sum", "x1 = x + x + w[8, 8]"), ("Max", "x1 = Max(x, x, w[8, 8])  # as in ONNX")],
)
def test_no_operand_is_left_out(op, line):
    net, x = image()
    assert lines(Model(net.model(net.op(op, "y", x, x, net.weight("w", 8, 8))))) == [line]


@pytest.mark.parametrize(("between", "line"), [("MatMul", "x = x @ w[3, 3]"), ("Softmax", "x = x.softmax(dim=-1)")])
def test_what_the_layout_lesson_puts_between_its_convs(between, line):
    assert lines(Stage("infer-layout", {"between": between}).model())[2] == line


def test_unequal_parts_are_no_chunks():
    net, x = image()
    net.op("Split", "split", x, outputs=["one", "three"], axis=1, split=[1, 3])
    assert lines(Model(net.model("one", "three"))) == ["x1, x2 = x.split([1, 3], dim=1)"]


def test_a_node_may_have_no_input():
    net = Net()
    model = Model(net.model(net.op("RandomNormal", "noise", shape=[2])))
    assert lines(model) == ["x = RandomNormal()  # as in ONNX"]

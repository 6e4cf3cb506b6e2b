from oracle import attribute, census, nodes

from graphedit.passes.catalogue import split_stride
from tests.passes.lowered import assert_still_quantized, largest, one_conv, plain
from tests.passes.sketch import Sketch, refusal, seeds


@seeds(30)
def test_any_stride_comes_down_to_1(seed, rewrite):
    net = Sketch(seed)
    while max((geometry := net.geometry(net.between(1, 3))).settings["strides"]) == 1:
        pass
    model = one_conv(net, geometry)
    result = rewrite(split_stride, model, **net.runs()).model
    assert largest(result, "strides") == 1
    assert_still_quantized(net, result)


def test_one_step_takes_the_least_factor_off_the_largest_stride(rewrite):
    net, x = plain(sizes=(13, 13))
    result = rewrite(split_stride, net.finish(net.conv("conv", x, 4, 4, strides=[6, 3])), at="conv").model
    assert [(node.op_type, attribute(node, "strides")) for node in nodes(result)] == [
        ("Conv", [3, 3]),
        ("MaxPool", [2, 1]),
    ]


def test_int32_sums_are_sliced_since_no_pool_takes_them(rewrite):
    net, x = plain(form="integer")
    model = net.finish(net.add("ConvInteger", x, net.random.integers(0, 9, (2, 4, 1, 1), "uint8"), strides=[2, 2]))
    assert census(rewrite(split_stride, model).model)["Slice"] == 1


def test_pads_that_follow_the_size_are_refused():
    net, x = plain(sizes=("h", 6))
    model = net.finish(net.conv("conv", x, 4, 4, strides=[2, 2], auto_pad="SAME_UPPER"))
    assert "other pads at each input size" in refusal(split_stride, model)


def test_a_fused_summand_is_refused():
    net, x = plain()
    operands = net.noise(4, 4, 1, 1), net.noise(4), net.input("z", [1, 4, 3, 3])
    model = net.finish(net.add("com.microsoft:FusedConv", x, *operands, strides=[2, 2], activation="Relu"))
    assert refusal(split_stride, model) == "it adds z"

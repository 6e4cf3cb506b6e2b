import pytest
from oracle import attribute, census, nodes

from graphedit.passes.catalogue import fuse_pad, fuse_pad_mode, hoist_pad
from tests.passes.lowered import CONVS, assert_still_quantized, largest, one_conv, plain
from tests.passes.sketch import Geometry, Sketch, refusal, seeds


def is_padded(geometry):
    settings = geometry.settings
    if settings.get("auto_pad", "").startswith("SAME"):
        return geometry.kernel != settings["strides"]
    return any(settings.get("pads", []))


@seeds(40)
def test_no_conv_keeps_its_pads(seed, rewrite):
    net = Sketch(seed, least_opset=11 if seed % 4 else 7, form=None if seed % 4 else "float")
    while not is_padded(geometry := net.geometry(net.between(1, 3), transposed=net.may_transpose())):
        pass
    result = rewrite(hoist_pad, one_conv(net, geometry), **net.runs())
    assert largest(result.model, "pads") == 0
    assert {attribute(conv, "auto_pad") for conv in nodes(result.model, *CONVS)} == {None}
    assert_still_quantized(net, result.model)


@pytest.mark.parametrize("form", ["float", "qdq", "qlinear"])
def test_fuse_pad_is_the_way_back(form, rewrite):
    net, x = plain(form=form)
    model = net.finish(net.convolve(x, 4, 2, Geometry([3, 3], {"pads": [1, 2, 0, 3]})))
    back = rewrite(fuse_pad, rewrite(hoist_pad, model).model).model
    assert census(back) == census(model)
    assert attribute(nodes(back, "Conv", "QLinearConv")[0], "pads") == [1, 2, 0, 3]


@pytest.mark.parametrize("opset", [9, 11, 18])
def test_a_padding_mode_comes_out_and_its_function_goes(opset, rewrite):
    net, x = plain(opset=opset)
    for name in ("first", "second"):
        x = net.conv(name, net.pad(f"{name}/pad", x, [(1, 2), (2, 0)], mode="reflect"), 4, 4)
    model = net.finish(x)
    back = rewrite(hoist_pad, rewrite(fuse_pad_mode, model).model).model
    assert (census(back), list(back.functions)) == (census(model), [])


def test_same_that_adds_nothing_is_refused():
    net, x = plain()
    model = net.finish(net.conv("conv", x, 4, 4, (2, 2), strides=[2, 2], auto_pad="SAME_UPPER"))
    assert refusal(hoist_pad, model) == "the largest is 0"


def test_integers_cannot_be_padded_at_opset_10():
    net, x = plain(form="qlinear", opset=10)
    model = net.finish(net.convolve(x, 4, 2, Geometry([3, 3], {"pads": [1, 1, 1, 1]})))
    assert refusal(hoist_pad, model) == "the opset is 10"

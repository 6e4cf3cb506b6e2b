import pytest
from oracle import attribute, census, nodes

from graphedit.passes.catalogue import dilation_to_batch, flatten_atrous
from tests.passes.lowered import assert_still_quantized, largest, one_conv, plain
from tests.passes.sketch import Geometry, Sketch, refusal, seeds


@seeds(40)
def test_any_dilation_becomes_phases_in_the_batch(seed, rewrite):
    net = Sketch(seed, least_opset=11 if seed % 4 else 7, form=None if seed % 4 else "float")
    rank = net.between(1, 3)
    dilations = net.shuffled([net.between(2, 4), *net.several(rank - 1, 1, 3)])
    settings = {"dilations": dilations, "strides": [1] * rank, "pads": net.several(2 * rank, 0, 3)}
    model = one_conv(net, Geometry(net.several(rank, 1, 3), settings), symbolic=0.3 * (net.opset >= 11))
    result = rewrite(dilation_to_batch, model, **net.runs())
    assert result.steps and largest(result.model, "dilations") == 1
    assert_still_quantized(net, result.model)


@pytest.mark.parametrize("sizes", [(7, 8), ("h", "w"), (9,)])
def test_flatten_atrous_is_the_way_back(sizes, rewrite):
    net, x = plain(sizes=sizes)
    settings = {"dilations": [2, 3][: len(sizes)], "pads": [2, 3, 1, 3][: 2 * len(sizes)]}
    model = net.finish(net.conv("conv", x, 4, 2, [3] * len(sizes), **settings))
    back = rewrite(flatten_atrous, rewrite(dilation_to_batch, model, **net.runs()).model, **net.runs()).model
    assert census(back) == {"Conv": 1}
    assert {name: attribute(nodes(back)[0], name) for name in settings} == settings


@pytest.mark.parametrize(
    ("setup", "settings", "reason"),
    [
        ({}, {"strides": [2, 1]}, "the stride is not 1: s = 2 on H"),
        ({"opset": 10, "sizes": ["h", 6]}, {}, "the opset is 10"),
        ({"opset": 10, "form": "integer"}, {}, "the opset is 10"),
    ],
)
def test_refusals(setup, settings, reason):
    net, x = plain(**setup)
    model = net.finish(net.convolve(x, 4, 4, Geometry([2, 2], {"dilations": [2, 2]} | settings)))
    assert refusal(dilation_to_batch, model) == reason

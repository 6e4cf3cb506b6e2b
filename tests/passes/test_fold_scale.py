import numpy as np
import pytest
from oracle import census

from graphedit.passes.catalogue import fold_scale
from tests.passes.lowered import plain
from tests.passes.sketch import Geometry, Sketch, matches, refusal, seeds

ARITHMETIC = {"Mul", "Div", "Add", "Sub", "Neg"}


def scaled(net, x, channels, rank, ops):
    op = net.pick(*sorted(ops))
    shape = net.pick((), (1,), (channels, *[1] * rank), (1, channels, *[1] * rank))
    constant = (net.random.uniform(0.5, 2, shape) * net.random.choice([-1, 1], shape)).astype(net.real)
    return net.add(op, *{"Neg": [x], "Div": [x, constant]}.get(op, net.shuffled([x, constant])))


@seeds(40)
def test_arithmetic_on_both_sides_goes_into_the_conv(seed, rewrite):
    net = Sketch(seed, form="float", opset=7 + seed % 6)
    rank, groups = net.between(1, 3), net.between(1, 3)
    geometry = net.geometry(rank, transposed=net.may_transpose())
    unpadded = geometry.settings.get("auto_pad") == "VALID" and not geometry.transposed
    x = net.data([net.symbolic("n", 1), 2 * groups, *net.several(rank, 7, 8)])
    for _ in range(2):
        x = scaled(net, x, 2 * groups, rank, ARITHMETIC if unpadded else {"Mul", "Div", "Neg"})
    x = net.convolve(x, 2 * groups, 3 * groups, geometry, groups)
    for _ in range(2):
        x = scaled(net, x, 3 * groups, rank, ARITHMETIC)
    left = census(rewrite(fold_scale, net.packaged(x), **net.runs()).model)
    assert sum(left[op] for op in ARITHMETIC) == left["Loop"]  # a packaged Loop has a Neg of its own


def test_a_shift_needs_no_constant_weights(rewrite):
    net, x = plain()
    model = net.finish(net.add("Add", net.add("Conv", x, net.input("w", [2, 4, 1, 1])), net.noise(2, 1, 1)))
    assert census(rewrite(fold_scale, model).model) == {"Conv": 1}


def test_between_two_convs_it_takes_the_one_that_can(rewrite):
    net, x = plain()
    first = net.conv("first", x, 4, 4)
    model = net.finish(first, net.conv("second", net.add("Mul", first, net.noise(4, 1, 1)), 4, 4))
    assert census(rewrite(fold_scale, model).model) == {"Conv": 2}


@pytest.mark.parametrize("shape", [(4,), (4, 4, 4), (1, 1, 4, 1, 1), (2, 4, 1, 1)])
def test_a_constant_along_other_axes_is_refused(shape):
    net, x = plain()
    model = net.finish(net.add("Mul", net.conv("conv", x, 4, 4), net.noise(*shape)))
    assert "does not lie along the 4 channels" in refusal(fold_scale, model)


@pytest.mark.parametrize(
    ("geometry", "reason"),
    [
        (Geometry([3, 3], {"pads": [0, 0, 0, 1]}), "the conv has pads"),
        (Geometry([3, 3], {}, True), "it is a ConvTranspose"),
    ],
)
def test_a_shift_before_a_border_is_refused(geometry, reason):
    net, x = plain(opset=12)
    assert (
        refusal(fold_scale, net.finish(net.convolve(net.add("Add", x, net.noise(4, 1, 1)), 4, 4, geometry))) == reason
    )


def test_a_constant_that_makes_the_channels_is_refused():
    net, x = plain(channels=1)
    model = net.finish(net.conv("conv", net.add("Mul", x, net.noise(4, 1, 1)), 4, 4))
    assert refusal(fold_scale, model) == "x may have fewer"


def test_weights_that_would_lose_their_digits_are_refused():
    net = Sketch(form="half")
    y = net.add("Conv", net.data([1, 2, 5, 5]), np.full((2, 2, 1, 1), 0.01, np.float16))
    assert "lose their digits" in refusal(fold_scale, net.model(net.add("Div", y, np.float16(30000))))


def test_weights_that_would_overflow_are_refused():
    net, x = plain(form="half")
    y = net.add("Conv", x, np.full((2, 4, 1, 1), 300, np.float16))
    assert refusal(fold_scale, net.model(net.add("Mul", y, np.float16(300)))).startswith("they overflow")


def test_dividing_by_the_conv_is_no_candidate():
    net, x = plain()
    assert matches(fold_scale, net.finish(net.add("Div", np.float32(2), net.conv("conv", x, 4, 4)))) == []

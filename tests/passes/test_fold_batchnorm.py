import numpy as np
import pytest
from oracle import census

from graphedit.passes.catalogue import fold_batchnorm
from graphedit.passes.kit.notes import Derivation
from tests.passes.lowered import normalised, plain
from tests.passes.sketch import Geometry, Sketch, matches, refusal, seeds


@seeds(30)
def test_it_goes_into_any_float_conv(seed, rewrite):
    net = Sketch(seed, form="half" if seed % 5 == 0 else "float", opset=7 + seed % 6)
    rank, groups = net.between(1, 3), net.between(1, 3)
    x = net.data([net.symbolic("n", 1), 2 * groups, *net.several(rank, 7, 8)])
    outputs = groups * net.between(1, 3)
    y = net.convolve(x, 2 * groups, outputs, net.geometry(rank, transposed=net.may_transpose()), groups)
    result = rewrite(fold_batchnorm, net.packaged(normalised(net, y, outputs)), **net.runs())
    assert census(result.model)["BatchNormalization"] == 0


def test_it_goes_into_an_unpadded_conv_after_it(rewrite):
    net, x = plain()
    model = net.finish(net.conv("conv", normalised(net, x, 4), 4, 6, group=2))
    assert census(rewrite(fold_batchnorm, model).model) == {"Conv": 1}


def test_the_working_is_that_of_channel_0():
    net, x = plain(channels=1, sizes=[3])
    y = net.add("Conv", x, np.float32([[[5]]]), np.float32([1]))
    model = net.finish(net.add("BatchNormalization", y, *np.float32([[6], [1], [2], [3]]), epsilon=1.0))
    notes = [note for note in matches(fold_batchnorm, model)[0].site.notes if isinstance(note, Derivation)]
    assert [(note.name, note.term.substituted, note.term.result) for note in notes] == [
        ("α", "6/√(3 + 1)", "3"),
        ("β", "1 − 3·2", "−5"),
        ("w′", "3·5", "15"),
        ("b′", "3·1 + (−5)", "−2"),
    ]


def test_a_result_that_is_needed_elsewhere_is_refused():
    net, x = plain()
    y = net.conv("conv", x, 4, 4)
    assert refusal(fold_batchnorm, net.finish(y, normalised(net, y, 4))) == "conv is needed elsewhere too"


def test_quantized_weights_are_refused():
    net, x = plain()
    y = net.add("Conv", x, net.add("DequantizeLinear", np.ones((4, 4, 1, 1), np.int8), np.float32(0.1)))
    assert refusal(fold_batchnorm, net.finish(normalised(net, y, 4))).endswith("is quantized")


def test_an_activation_between_them_is_refused():
    net, x = plain(form="fused")
    model = net.finish(normalised(net, net.convolve(x, 4, 4, Geometry([1, 1])), 4))
    assert refusal(fold_batchnorm, model) == "it is fused with what follows it"


@pytest.mark.parametrize(
    ("variance", "settings", "reason"),
    [(1, {"training_mode": 1}, "it is in training mode"), (-1, {}, "α or β is not finite")],
)
def test_refusals(variance, settings, reason):
    net, x = plain()
    operands = *net.noise(3, 4), np.full(4, variance, np.float32)
    model = net.model(net.add("BatchNormalization", net.conv("conv", x, 4, 4), *operands, **settings))
    assert refusal(fold_batchnorm, model) == reason

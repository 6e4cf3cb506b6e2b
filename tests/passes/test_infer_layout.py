import numpy as np
import pytest
from onnx import TensorProto
from oracle import attribute, census, nodes

from graphedit.passes.catalogue import infer_layout
from tests.passes.sketch import END, SCALE, TO_FIRST, TO_LAST, Sketch, matches, refusal, seeds, with_last_node_in_if


@seeds(10)
def test_a_quantized_network_stays_quantized(seed, rewrite):
    net = Sketch(seed, form=("qdq", "qlinear", "half", "dynamic")[seed % 4], least_opset=11)
    x = net.convolve(net.data([2, 4, 7, 8]), 4, 4, net.geometry(2))
    x = net.padded(net.add("Transpose", x, perm=TO_LAST), [0, 3, 4, 0, 0, 3, 4, 0])
    model = net.packaged(net.convolve(net.add("Transpose", x, perm=TO_FIRST), 4, 2, net.geometry(2)))
    result = rewrite(infer_layout, model, **net.runs())
    assert set(census(model) - census(result.model)) - {"Constant"} == {"Transpose"}
    assert census(result.model)["Transpose"] == 0


def plain(opset=18, shape=(2, 3, 4, 5)):
    net = Sketch(form="float", opset=opset)
    return net, net.data(shape)


def keras_deconv(weight):
    """Channels last, with weights in HWOI and another output_padding on each axis."""
    net, x = plain(shape=(1, 4, 5, 3))
    kernel = net.add("Transpose", weight(net), perm=[3, 2, 0, 1])
    x = net.add("Transpose", x, perm=TO_FIRST)
    y = net.add("ConvTranspose", x, kernel, net.noise(6), strides=[2, 2], output_padding=[1, 0])
    return net.finish(net.add("Transpose", y, perm=TO_LAST))


def test_constant_weights_are_permuted_in_the_file(rewrite):
    model = keras_deconv(lambda net: net.noise(2, 3, 6, 3))
    [match] = [match for match in matches(infer_layout, model) if not match.failed]
    assert match.site.notes[1].text.startswith("HWOI → IOHW")
    assert [note.term.value for note in match.site.notes if note.what == "size"] == [9, 11]
    result = rewrite(infer_layout, model).model
    assert census(result)["Transpose"] == 2  # the model's input and output keep their layout
    assert attribute(nodes(result, "ConvTranspose")[0], "output_padding") == [1, 0]


def test_quantized_weights_are_permuted_as_integers_with_their_axis(rewrite):
    def weight(net):
        cells = net.random.integers(-99, 99, (2, 3, 6, 3), np.int8)
        return net.add("DequantizeLinear", cells, np.linspace(0.01, 0.02, 6, dtype=np.float32), axis=2)

    result = rewrite(infer_layout, keras_deconv(weight)).model
    [dequantize] = nodes(result, "DequantizeLinear")
    [stored] = [weight for weight in result.graph.initializer if weight.name == dequantize.input[0]]
    assert (list(stored.dims), len(stored.raw_data), attribute(dequantize, "axis")) == ([3, 6, 2, 3], 108, 1)


def test_a_weight_that_only_a_body_reads_is_permuted_too(rewrite):
    net, x = plain()
    model = net.finish(net.add("ConvTranspose", x, net.add("Transpose", net.noise(2, 2, 6, 3), perm=[3, 2, 0, 1])))
    with_last_node_in_if(model)
    assert census(rewrite(infer_layout, model).model)["Transpose"] == 0


def test_run_time_weights_keep_their_transpose(rewrite):
    assert rewrite(infer_layout, keras_deconv(lambda net: net.input("w", [2, 3, 6, 3]))).steps == 0


def between_convs(middle, opset=18):
    net, x = plain(opset)
    x = net.add("Transpose", net.conv("first", x, 3, 3, (1, 1)), perm=TO_LAST)
    return net.finish(net.conv("second", net.add("Transpose", middle(net, x), perm=TO_FIRST), 3, 3, (1, 1)))


def test_the_preview_shows_layouts_and_their_composition():
    [match] = matches(infer_layout, between_convs(lambda net, x: net.add("Relu", x)))
    assert [note.text for note in match.site.notes] == ["NHWC → NCHW", "[0,3,1,2] ∘ [0,2,3,1] = identity, from NCHW"]


def test_a_softmax_before_13_is_carried_where_its_axes_stay_the_last(rewrite):
    model = between_convs(lambda net, x: net.add("Softmax", x, axis=1), opset=11)
    assert census(rewrite(infer_layout, model).model)["Transpose"] == 0


def test_an_op_that_gains_nothing_keeps_its_layout(rewrite):
    net = Sketch(form="float")
    there = net.add("Transpose", net.data([1, 4, 5, 3]), perm=TO_FIRST)
    back = net.add("Transpose", net.add("Relu", there), perm=TO_LAST)
    pooled = net.add("GlobalMaxPool", net.add("Sigmoid", there))
    result = rewrite(infer_layout, net.finish(back, pooled)).model
    (transpose,), (sigmoid,) = nodes(result, "Transpose"), nodes(result, "Sigmoid")
    assert sigmoid.input == transpose.output


def sized_at_run_time(net, x):
    return net.add("Resize", x, "", "", net.add("Mul", net.add("Shape", x), [1, 2, 3, 1]), mode="linear")


def cropped_and_resized(net, x):
    roi = np.float32([0, 0.1, 0.3, 0, 1, 0.9, 0.8, 1])
    return net.add(
        "Resize", x, roi, "", [2, 4, 3, 3], mode="linear", coordinate_transformation_mode="tf_crop_and_resize"
    )


def padded_at_run_time(net, x):
    return net.add("Pad", x, net.vector([0, net.size(x, 2), 0, 0, 0, 0, 1, 0]))


def integer_sum(net, x):
    grid = (SCALE, np.uint8(128))
    cells = net.add("QuantizeLinear", x, *grid)
    total = net.add("com.microsoft:QLinearAdd", cells, *grid, np.uint8([120, 130, 140]), *grid, *grid)
    return net.add("DequantizeLinear", total, *grid)


def best_channel(net, x):
    index = net.add("Unsqueeze", net.add("ArgMax", x, axis=-1, keepdims=0), axes=[3])
    return net.add("Add", x, net.add("Cast", index, to=TensorProto.FLOAT))


MIDDLES = {
    "linear Resize to run-time sizes": sized_at_run_time,
    "Resize with a region": cropped_and_resized,
    "Pad by run-time amounts": padded_at_run_time,
    "QLinearAdd": integer_sum,
    "ArgMax": best_channel,
    "Where": lambda net, x: net.add("Where", net.add("Less", x, net.noise(5, 1)), net.noise(3), x),
    "PRelu": lambda net, x: net.add("PRelu", x, net.noise(3)),
    "Clip": lambda net, x: net.add("Clip", x, "", np.float32(0.5)),
    "backward Slice": lambda net, x: net.add("Slice", x, [0, -1], [2, -END], "", [1, -2]),
    "run-time scalar": lambda net, x: net.add("Mul", x, net.input("gain", [])),
    "run-time bias": lambda net, x: net.add("Add", x, net.input("bias", [3])),
    "run-time gain for each row": lambda net, x: net.add("Mul", net.input("gain", [4, 1, 1]), x),
    "Dropout": lambda net, x: net.add("Dropout", x),
}


@pytest.mark.parametrize("name", MIDDLES)
def test_the_layout_is_carried_through(name, rewrite):
    assert census(rewrite(infer_layout, between_convs(MIDDLES[name])).model)["Transpose"] == 0


def test_a_run_time_operand_of_lower_rank_that_varies_along_two_axes_keeps_the_layout():
    model = between_convs(lambda net, x: net.add("Add", x, net.input("table", [5, 3])))
    reasons = {match.reason for match in matches(infer_layout, model)}
    assert reasons == {"the Transpose is needed, as the Add keeps its layout"}


def test_a_reshape_that_moves_only_axes_of_size_one_is_a_transpose(rewrite):
    net, x = plain(shape=(2, 3, 1, 1))
    x = net.add("Relu", net.add("Reshape", net.conv("first", x, 3, 3, (1, 1)), [2, 1, 1, 3]))
    model = net.finish(net.conv("second", net.add("Transpose", x, perm=TO_FIRST), 3, 3, (1, 1)))
    assert census(rewrite(infer_layout, model).model) == {"Conv": 2, "Relu": 1}


def test_a_reshape_behind_a_transpose_does_not_become_a_second_transpose(rewrite):
    net, x = plain(shape=(2, 3, 4, 1))
    last = net.add("Transpose", x, perm=TO_LAST)
    back = net.add("Transpose", net.add("Relu", last), perm=TO_FIRST)
    result = rewrite(infer_layout, net.finish(last, net.add("Reshape", last, [1, 2, 4, 3]), back))
    assert census(result.model) == {"Transpose": 1, "Reshape": 1, "Relu": 1}


def test_equal_names_do_not_make_a_reshape_a_transpose(rewrite):
    net, x = plain(shape=("s", "s", 1))
    swapped = net.add("Reshape", x, net.vector([net.size(x, 1), 1, net.size(x, 0)]))
    y = net.add("Transpose", net.add("Transpose", swapped, perm=[0, 2, 1]), perm=[1, 0, 2])
    net.sizes = [{"x": [2, 3, 1]}]
    assert census(rewrite(infer_layout, net.finish(y), net.sizes).model)["Reshape"] == 1


def test_one_match_is_one_region():
    def two_regions(net, x):
        x = net.conv("middle", net.add("Transpose", net.add("Relu", x), perm=TO_FIRST), 3, 3, (1, 1))
        return net.add("Tanh", net.add("Transpose", x, perm=TO_LAST))

    assert [match.status for match in matches(infer_layout, between_convs(two_regions))] == ["match", "match"]


def test_a_tensor_added_to_its_own_transpose_keeps_it(rewrite):
    net, x = plain(shape=(4, 4))
    y = net.add("Transpose", net.add("Transpose", net.add("Add", x, net.add("Transpose", x))))
    assert census(rewrite(infer_layout, net.finish(y)).model)["Transpose"] == 1


def wanted_in_three_layouts():
    net, x = plain()
    y = net.conv("conv", x, 3, 3)
    return net.finish(net.add("Transpose", y, perm=TO_LAST), net.add("Transpose", y, perm=[3, 2, 1, 0]))


def needed_by_a_matmul():
    net, x = plain()
    last = net.add("Transpose", net.conv("conv", x, 3, 3), perm=TO_LAST)
    return net.finish(
        net.add("MatMul", last, net.noise(3, 3)), net.add("Transpose", net.add("Relu", last), perm=[3, 2, 1, 0])
    )


REFUSALS = {
    "all 2 Transposes are needed": wanted_in_three_layouts,
    "all 2 Transposes are needed, as the MatMul keeps its layout": needed_by_a_matmul,
}


@pytest.mark.parametrize("reason", REFUSALS)
def test_refusal(reason):
    assert refusal(infer_layout, REFUSALS[reason]()) == reason

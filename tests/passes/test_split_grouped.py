import numpy as np
import pytest
from onnx import numpy_helper
from oracle import attribute, census, graphs, nodes

from graphedit.graph.errors import UserError
from graphedit.passes.catalogue import split_grouped
from tests.passes.shown import explained, results
from tests.passes.sketch import Geometry, Sketch, matches, refusal, seeds

CONVS = ("Conv", "ConvTranspose", "FusedConv", "QLinearConv", "ConvInteger")


@seeds(60)
def test_each_group_becomes_a_plain_conv(seed, rewrite):
    net = Sketch(seed)
    rank, groups = net.between(1, 3), net.between(2, 4)
    channels, outputs = groups * net.between(2, 3), groups * net.between(1, 3)
    sizes = [net.symbolic(f"s{axis}", 7) if net.chance(0.3) else net.between(7, 9) for axis in range(rank)]
    x = net.data([net.symbolic("n", 1) if net.chance(0.3) else 2, channels, *sizes])
    model = net.packaged(net.convolve(x, channels, outputs, net.geometry(rank, transposed=net.may_transpose()), groups))

    result = rewrite(split_grouped, model, **net.runs())

    convs = nodes(result.model, *CONVS)
    assert [attribute(conv, "group") for conv in convs] == [1] * groups * len(nodes(model, *CONVS))
    assert census(result.model)["Split"] == result.steps  # of the data: constant weights are cut in the file
    if net.form not in ("float", "half", "fused"):
        assert _weight_types(result.model) == _weight_types(model)  # none is dequantized


def _weight_types(model):
    stored = [weight for graph in graphs(model) for weight in getattr(graph, "initializer", ())]
    stored += [attribute(node, "value") for node in nodes(model, "Constant")]
    return {tensor.data_type for tensor in stored if len(tensor.dims) > 2}


def plain(channels=4, form="float", opset=18):
    net = Sketch(form=form, opset=opset)
    return net, net.data([1, channels, 6, 6])


def test_branches_are_named_for_their_group_and_own_their_rows(rewrite):
    net, x = plain()
    model = net.finish(net.conv("conv", x, 4, 6, group=2))
    result = rewrite(split_grouped, model).model
    weights = {w.name: numpy_helper.to_array(w) for w in (*model.graph.initializer, *result.graph.initializer)}
    convs = nodes(result, "Conv")
    assert [conv.name for conv in convs] == ["conv_g0", "conv_g1"]
    np.testing.assert_array_equal(weights[convs[1].input[1]], weights["conv.weight"][3:])


@pytest.mark.parametrize("op", ["Conv", "ConvTranspose"])
@pytest.mark.parametrize("opset", [7, 13, 18])
def test_run_time_weights_get_a_split(op, opset, rewrite):
    net, x = plain(opset=opset)
    weight = net.input("w", [4, 2, 3, 3] if op == "Conv" else [4, 3, 3, 3])
    y = net.add(op, x, weight, net.input("b", [4 if op == "Conv" else 6]), group=2)
    assert census(rewrite(split_grouped, net.finish(y)).model) == {"Split": 3, op: 2, "Concat": 1}


def test_a_weight_that_the_caller_may_override_is_not_cut_in_the_file(rewrite):
    net, x = plain()
    y = net.add("Conv", x, net.weight(net.input("w", [4, 2, 3, 3]), 4, 2, 3, 3), group=2)
    result = rewrite(split_grouped, net.finish(y)).model
    assert ([weight.name for weight in result.graph.initializer], census(result)["Split"]) == (["w"], 2)


def test_it_reads_the_right_output_of_a_split(rewrite):
    net, x = plain(channels=8, opset=13)
    net.add("Split", x, axis=1, outputs=["left", "right"])
    result = rewrite(split_grouped, net.finish("left", net.conv("conv", "right", 4, 4, group=2))).model
    assert nodes(result, "Split")[1].input[0] == "right"


def test_a_fused_sum_is_split_by_channel(rewrite):
    net, x = plain()
    operands = (net.noise(4, 2, 1, 1), net.noise(4), net.input("z", [1, 4, 6, 6]))
    y = net.add("com.microsoft:FusedConv", x, *operands, group=2, activation="Relu")
    assert census(rewrite(split_grouped, net.finish(y)).model) == {"Split": 2, "FusedConv": 2, "Concat": 1}


def test_each_quantized_branch_lies_between_a_dq_and_a_q(rewrite):
    net, x = plain(form="qdq")
    result = rewrite(split_grouped, net.finish(net.convolve(x, 4, 4, Geometry([3, 3]), 2)), **net.runs()).model
    dequantized = {node.output[0] for node in nodes(result, "DequantizeLinear")}
    quantized = {node.input[0] for node in nodes(result, "QuantizeLinear")}
    assert [set(c.input) <= dequantized and c.output[0] in quantized for c in nodes(result, "Conv")] == [True, True]


def test_a_depthwise_conv_is_split_only_when_asked_for(rewrite):
    net, x = plain()
    model = net.finish(net.conv("conv", x, 4, 8, group=4))
    assert refusal(split_grouped, model) == "it is depthwise, with 4 groups"
    assert census(rewrite(split_grouped, model, at="conv").model)["Conv"] == 4


def test_weights_that_do_not_divide_are_refused():
    net, x = plain()
    assert (
        refusal(split_grouped, net.model(net.conv("conv", x, 4, 5, group=2)))
        == "5 rows of weights do not make 2 groups"
    )


def test_weights_too_large_to_work_out_are_refused(rewrite):
    net, x = plain()
    weight = net.op("ConstantOfShape", "w", net.value([1 << 30, 2, 1, 1]))
    with pytest.raises(UserError, match="w is too large to evaluate"):
        rewrite(split_grouped, net.model(net.add("Conv", x, weight, group=2)))


def test_a_plain_conv_is_not_even_a_near_miss():
    net, x = plain()
    assert matches(split_grouped, net.model(net.conv("conv", x, 4, 4))) == []


@pytest.mark.parametrize(
    ("op", "weight", "rows"),
    [("Conv", (15, 2, 3, 2), ["0…2", "3…5", "12…14"]), ("ConvTranspose", (10, 3, 3, 2), ["0…1", "2…3", "8…9"])],
)
def test_the_maths_gives_each_groups_channels_and_rows(op, weight, rows):
    net, x = plain(channels=10)
    model = net.finish(net.add(op, x, net.noise(*weight), group=5))
    maths, found = explained("split-grouped", model)
    assert found == ["a group has 2 input channels"]
    assert results(maths, "group inputs", "group outputs") == [2, 3]
    assert results(maths, "H size", "W size") == [
        dim.dim_value for dim in model.graph.output[0].type.tensor_type.shape.dim[2:]
    ]
    assert {label: text for label, text in maths.items() if label.startswith("group g")} == {
        "group g0": f"channels 0…1 → 0…2, weight rows {rows[0]}",
        "group g1": f"channels 2…3 → 3…5, weight rows {rows[1]}",
        "group g4": f"channels 8…9 → 12…14, weight rows {rows[2]}",
    }


@pytest.mark.parametrize("weight", [["m", 2, 3, 3], [4, "c", 3, 3]])
def test_channels_that_a_run_decides_are_split_with_no_numbers_shown(weight):
    net = Sketch(form="float", opset=18)
    model = net.model(net.add("Conv", net.data([1, "all", 6, 6]), net.input("w", weight), group=2))
    assert [label for label in explained("split-grouped", model)[0] if label.startswith("group")] == []


@pytest.mark.parametrize(("groups", "reason"), [(16_384, ""), (16_385, "it has 16,385 groups")])
def test_the_most_groups(groups, reason):
    net, x = plain(channels=2 * groups)
    [match] = matches(split_grouped, net.model(net.add("Conv", x, net.input("w", [groups, 2, 1, 1]), group=groups)))
    assert match.reason == reason


def test_a_constant_sum_with_no_bias_is_split_by_channel(rewrite):
    net, x = plain()
    y = net.add(
        "com.microsoft:FusedConv", x, net.noise(4, 2, 1, 1), "", net.noise(1, 4, 6, 6), group=2, activation="Relu"
    )
    assert census(rewrite(split_grouped, net.finish(y)).model)["FusedConv"] == 2


def test_the_quantizer_behind_the_conv_is_part_of_the_match(rewrite):
    net, x = plain(form="qdq")
    model = net.finish(net.convolve(x, 4, 4, Geometry([3, 3]), 2))
    assert rewrite(split_grouped, model, at=nodes(model, "QuantizeLinear")[-1].name, **net.runs()).steps == 1

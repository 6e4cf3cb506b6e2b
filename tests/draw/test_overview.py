"""The overview: what it calls the blocks of known networks, and that its wires and figures are the model's."""

import random
import re

import onnx
import pytest
import zoo
from overviews import assert_true_to_the_model, drawn, followed, overview_of, titles
from shelf import HOSTILE, SHUFFLENET, printed
from wires import random_graph, text_of

from graphedit.draw.block import block_card
from graphedit.draw.graph.cards import Findings, name_of, width_within
from graphedit.draw.graph.outline import View
from graphedit.draw.graph.overview import costs_line, picture_of_block
from graphedit.graph.io.files import load
from graphedit.graph.ir.model import Model
from graphedit.samples.net import Net
from graphedit.session.session import Session

BOTTLENECKS = [f"{count} × bottleneck block" for count in (3, 4, 6, 3)]
TITLES = {
    zoo.resnet50: ["stem", *BOTTLENECKS, "classifier head"],
    zoo.mobilenet_v2: [f"{count} × inverted residual" for count in (2, 3, 7, 4)],
    zoo.unet: ["2 × Conv 3×3", *["downsampling block"] * 4, *["upsampling block"] * 4],
    zoo.densenet121: ["6 × dense layer", "transition", "12 × dense layer", "transition", "24 × dense layer"],
    zoo.inception: ["stem", "2 × Inception module", "MaxPool 3×3", "5 × Inception module"],
    zoo.yolo: ["stem", *["Conv 3×3 + CSP block"] * 4],
}


@pytest.mark.parametrize("named", [True, False], ids=["named", "nameless"])
@pytest.mark.parametrize("build", zoo.ARCHITECTURES, ids=lambda build: build.__name__)
def test_a_known_network_fits_two_screens_in_its_own_words(build, named):
    overview = overview_of(build() if named else zoo.nameless(build()))
    assert "|".join(TITLES[build]) in "|".join(titles(overview))
    picture = drawn(overview)
    assert picture.height <= 95
    assert picture.width <= 70
    assert_true_to_the_model(overview)


def test_resnet_50_has_its_published_figures():
    overview = overview_of(zoo.resnet50())
    assert costs_line(overview) == "4.1 G MACs"
    assert [name_of(part) for part in overview.hierarchy.root.parts[1:5]] == ["layer1", "layer2", "layer3", "layer4"]
    stem = overview.tally(overview.hierarchy.root.parts[0])
    assert (stem.macs, stem.weights) == (64 * 112 * 112 * 3 * 7 * 7, 64 * 3 * 7 * 7 + 64)
    assert re.search(
        r"4 × bottleneck block +layer2 .*1\.0 G MACs +1\.2 M weights .*? 1×512×28×28", "".join(text_of(drawn(overview)))
    )


def test_another_exporters_resnet_has_the_same_blocks():
    assert titles(overview_of(load(SHUFFLENET.with_name("light_resnet50.onnx"))))[1:5] == BOTTLENECKS


def test_macs_at_run_time_sizes_say_what_they_assume():
    overview = overview_of(zoo.resnet50(shape=("N", 3, "H", "W")))
    assert costs_line(overview) == "4.1 G MACs at input = 1×3×224×224"
    session = Session(Model(zoo.resnet50(shape=("N", 3, "H", "W"))), shapes={"input": (1, 3, 448, 448)})
    assert costs_line(followed(session)) == "16.4 G MACs"


def test_a_wire_gives_the_examples_size_where_the_models_own_has_no_name():
    text = "".join(text_of(drawn(overview_of(zoo.resnet50(shape=("N", 3, "H", "W"))))))
    assert re.search(r"input  N×3×H×W.* e\.g\. 1×512×28×28 .*│ N×1000", text)


def test_a_model_for_lines_of_text_is_counted_at_a_height_that_it_takes():
    net = Net()
    x = net.conv("rows", net.input("x", ["N", 1, "H", "W"]), 1, 2, (48, 1))
    x = net.op("MatMul", "letters", net.op("Squeeze", "line", x, axes=[2]), net.weight("table", 48, 5))
    assert costs_line(overview_of(net.model(x))) == "5.1 k MACs at x = 1×1×48×48"


def test_a_run_of_numbered_scopes_is_named_by_its_ends():
    parts = overview_of(zoo.mobilenet_v2()).hierarchy.root.parts
    assert [name_of(part) for part in parts[2:5]] == ["features.2–3", "features.4–6", "features.7–13"]


def test_a_stem_is_no_copy_of_the_convs_further_on():
    hierarchy = overview_of(zoo.yolo()).hierarchy
    assert hierarchy.copies_of(stem := hierarchy.root.parts[0]) == [stem]


def test_branches_side_by_side_get_no_arrows_and_a_pooled_one_is_no_head():
    overview = overview_of(zoo.inception())
    stack = overview.hierarchy.root.parts[1]
    assert "→" not in "".join(text_of(drawn(overview, stack)))
    assert "head" not in "".join(titles(overview, stack.parts[0]))


def test_macs_that_cannot_be_counted_are_not_taken_for_none():
    net = Net()
    x = net.op("vendor:Unknown", "unknown", net.conv("first", net.input("x", [1, 2, 5, 5]), 2, 2))
    assert costs_line(overview_of(net.model(net.conv("second", x, 2, 2)))).startswith("> 324 MACs")


def transformer(layers):
    """With a mask that reaches into every layer."""
    net = Net()
    x, mask = net.input("x", [1, 8, 4]), net.op("Neg", "mask", net.input("padding", [1, 8, 8]))

    def linear(name, x):
        return net.op("MatMul", name, x, net.weight(f"{name}.weight", 4, 4))

    for n in range(layers):
        keys = net.op("Transpose", f"kt{n}", linear(f"k{n}", x), perm=[0, 2, 1])
        scores = net.op("Add", f"masked{n}", net.op("MatMul", f"qk{n}", linear(f"q{n}", x), keys), mask)
        mixed = net.op("MatMul", f"mix{n}", net.op("Softmax", f"soft{n}", scores), linear(f"v{n}", x))
        x = net.op("Add", f"sum{n}", x, linear(f"out{n}", mixed))
        x = net.op("Add", f"next{n}", x, linear(f"down{n}", net.op("Relu", f"act{n}", linear(f"up{n}", x))))
    return net.model(x)


@pytest.mark.parametrize("layers", [2, 3, 12])
def test_a_mask_does_not_keep_transformer_layers_apart(layers):
    assert titles(overview := overview_of(transformer(layers)))[-1] == f"{layers} × transformer layer"
    assert "attention → feed-forward" in "".join(text_of(drawn(overview)))


def test_a_layer_that_is_called_again_and_again_is_a_stack():
    """As PyTorch names ALBERT's: only the innermost scope tells the calls apart."""
    model = transformer(5)
    for node in model.graph.node[1:]:
        call = f"_{node.name[-1]}".removesuffix("_0")
        node.name = f"/layer{call}/Add" if node.name.startswith("next") else f"/layer/{node.name[:-1]}{call}/op"
    assert titles(overview_of(model))[-1] == "5 × transformer layer"


@pytest.mark.parametrize("rename", [lambda model: model, zoo.nameless], ids=["named", "nameless"])
def test_a_cache_for_each_layer_does_not_keep_the_layers_apart(rename):
    overview = overview_of(rename(zoo.llama(layers=12)))
    assert titles(overview) == ["embedding", "12 × transformer layer", "Linear"]
    assert titles(overview, overview.hierarchy.root.parts[1].parts[3])[-2:] == ["attention", "feed-forward"]
    assert drawn(overview).height < 35
    assert_true_to_the_model(overview)


def test_onnxruntimes_fused_ops_make_a_transformer_too():
    net = Net()
    x, scale = net.input("x", [1, 8, 4]), net.weight("scale", 4)

    def fused(op, name, *inputs):
        return net.op(f"com.microsoft:{op}", name, *inputs)

    def linear(name, x):
        return net.op("MatMul", name, x, net.weight(f"{name}.weight", 4, 4))

    for n in range(3):
        y = linear(f"out{n}", fused("Attention", f"mix{n}", x, net.weight(f"qkv{n}", 4, 12)))
        x = fused("SkipLayerNormalization", f"sum{n}", x, y, scale)
        y = linear(f"down{n}", fused("FastGelu", f"act{n}", linear(f"up{n}", x)))
        x = fused("SkipLayerNormalization", f"next{n}", x, y, scale)
    assert titles(overview_of(net.model(x))) == ["3 × transformer layer"]


def test_dynamic_quantization_leaves_the_blocks_as_they_were():
    model = transformer(3)
    nodes = list(model.graph.node)
    for node in [node for node in nodes if node.input[-1].endswith(".weight")]:
        x, scale, zero, sums, floats = (f"{node.name}_{part}" for part in ("x", "scale", "zero", "sums", "floats"))
        nodes[nodes.index(node) : nodes.index(node) + 1] = [
            onnx.helper.make_node("DynamicQuantizeLinear", node.input[:1], [x, scale, zero]),
            onnx.helper.make_node("MatMulInteger", [x, "bytes", zero], [sums]),
            onnx.helper.make_node("Cast", [sums], [floats], to=onnx.TensorProto.FLOAT),
            onnx.helper.make_node("Mul", [floats, scale], node.output),
        ]
    weight = onnx.helper.make_tensor("bytes", onnx.TensorProto.UINT8, [4, 4], range(16))
    model.graph.CopyFrom(onnx.helper.make_graph(nodes, "quantized", model.graph.input, model.graph.output, [weight]))
    assert titles(overview_of(model))[-1] == "3 × transformer layer"


def scoped_chain(names):
    net, kinds = Net(), random.Random(0).sample(["Relu", "Tanh", "Neg", "Abs", "Exp", "Erf", "Sin", "Cos"] * 9, 72)
    x = net.input("x", [1, 2, 9, 9])
    for index, name in enumerate(name for name in names for _ in range(12)):
        x = net.op(kinds[index], name.format(index), x)
    return net.model(x)


@pytest.mark.parametrize("name", ["/{}/n{{}}", "model/{}/n{{}}", "{}.n{{}}"])
def test_scopes_fold_where_nothing_repeats(name):
    overview = overview_of(scoped_chain(name.format(scope) for scope in ("encoder", "middle", "decoder")))
    assert [name_of(part) for part in overview.hierarchy.root.parts] == ["encoder", "middle", "decoder"]


def test_a_scope_that_data_leaves_and_comes_back_to_is_two_boxes():
    overview = overview_of(scoped_chain(["/a/n{}", "/b/n{}", "/a/n{}"]))
    assert [name_of(part) for part in overview.hierarchy.root.parts] == ["a", "b", "a"]
    assert_true_to_the_model(overview)


def test_the_op_in_a_fused_nodes_name_is_no_scope():
    model = zoo.resnet50()
    for index, node in enumerate(model.graph.node):
        node.name = f"p2o.{node.op_type}.{index}"
        if node.op_type == "Conv" and index % 2:
            node.op_type, node.domain = "FusedConv", "com.microsoft"
    model.opset_import.add(domain="com.microsoft", version=1)
    overview = overview_of(model)
    assert {part.path for part in overview.hierarchy.leaves} == {("p2o",)}
    assert titles(overview) == TITLES[zoo.resnet50]


@pytest.mark.parametrize("room", [25, 28, 36, 44, 45])
def test_the_boxes_fit_a_narrow_pane(room):
    net = Net()
    x = net.conv("/a/conv", net.input("an input with a very long name", ["batch", 2, "height", "width"]), 2, 2)
    overview = overview_of(net.model(net.conv("/b/conv", x, 2, 2, strides=[2, 2], dilations=[3, 3])))
    picture = picture_of_block(overview, overview.hierarchy.root, lambda _: Findings(12, 3), View(), width_within(room))
    assert room - 1 <= max(place.width for _, place in picture.placed()) <= room


def test_a_blocks_card_lists_its_strides_and_dilations():
    net = Net()
    x = net.conv("first", net.input("x", [1, 2, 64, 64]), 2, 2, strides=[2, 1])
    for index, rate in enumerate([1, 2, 4, 2]):
        x = net.conv(f"atrous{index}", x, 2, 2, dilations=[rate, rate])
    overview = overview_of(net.model(x))
    card = printed(block_card(overview, overview.hierarchy.root, {}, 0))
    assert re.search(r"strides +2×1 *\ndilations +2×2, 4×4 *\n", card)


@pytest.mark.parametrize("width", range(30, 42, 2))
def test_a_blocks_card_keeps_each_count_with_its_op(width):
    overview = overview_of(scoped_chain(["/a/n{}", "/b/n{}"]))
    ops = printed(block_card(overview, overview.hierarchy.root, {}, 0), width).partition("\nops")[2].splitlines()
    assert len(ops) > 1
    assert all(re.fullmatch(r"( +\d+ \w+,?)+", line) for line in ops)


def test_names_stay_text():
    lines = text_of(drawn(overview_of(scoped_chain(f"/{name.replace('/', '')}/n{{}}" for name in HOSTILE))))
    assert "\x1b" not in "".join(lines)
    assert "[x]" in "".join(lines)


def test_thousands_of_copies_open_by_hundreds():
    net = Net()
    x, weight = net.input("x", [1, 1, 4, 4]), net.weight("w", 1, 1, 1, 1)
    for index in range(1234):
        x = net.op("Relu", f"relu{index}", net.op("Conv", f"conv{index}", x, weight))
    overview = overview_of(net.model(x))
    [stack] = overview.hierarchy.root.parts
    assert titles(overview) == ["1,234 × Conv 1×1"]
    assert titles(overview, stack) == ["100 × Conv 1×1"] * 12 + ["34 × Conv 1×1"]
    assert name_of(stack.parts[-1]) == "1,201 to 1,234"
    assert overview.tally(stack).weights == 1


@pytest.mark.parametrize("seed", range(24))
def test_any_graph_fits_and_has_true_wires(seed):
    model, choose = random_graph(seed), random.Random(seed)
    for node in model.proto.graph.node if seed % 2 else ():
        node.name = f"/{choose.choice('aab')}/{choose.choice('cde')}/{node.name}"
    overview = overview_of(model)
    assert drawn(overview).height <= 95
    assert_true_to_the_model(overview)


def test_macs_are_counted_behind_the_spectrum_of_a_real_signal():
    net = Net(opset=17)
    signal, step = net.input("signal", [1, 40]), net.op("Constant", "step", value_int=4)
    spectrum = net.op("STFT", "spectrum", signal, step, net.weight("window", 8))
    overview = overview_of(net.model(net.op("MatMul", "mix", spectrum, net.weight("w", 2, 3))))
    assert costs_line(overview) == f"{9 * 5 * 2 * 3} MACs"

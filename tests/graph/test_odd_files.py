"""Files that are unusual, damaged or made to exhaust us."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from shelf import MODELS, TOUR, saved

from graphedit.graph.errors import UserError
from graphedit.graph.io import files, validate_file
from graphedit.graph.io.external import missing_data
from graphedit.graph.io.files import load, save
from graphedit.samples.net import Net

EXTERNAL = MODELS / "torchdynamo_resnext_external_data.onnx"


def grouped(channels=4):
    net = Net()
    return net.model(net.conv("conv", net.input("x", [1, channels, 5, 5]), channels, channels, group=2))


def parsed(body, functions=""):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 18, "own" : 1]> g {body} {functions}')


def changed(change):
    change((model := grouped()).graph)
    return model.SerializeToString()


def calling(depth, times):
    def function(n):
        op = f"own.f{n + 1}" if n < depth else "Relu"
        body = " ".join(f"t{k + 1} = {op}(t{k})" for k in range(times))
        return f'<domain: "own", opset_import: ["" : 18, "own" : 1]> f{n} (t0) => (t{times}) {{ {body} }}'

    functions = " ".join(map(function, range(depth + 1)))
    return parsed("(float[1] x) => (float[1] y) { y = own.f0(x) }", functions).SerializeToString()


def nested(depth):
    model = parsed("(bool x) => (bool y) { }")
    graph = model.graph
    for _ in range(depth):
        node = graph.node.add(op_type="If", input=["x"], output=["y"])
        graph = node.attribute.add(name="then_branch", type=onnx.AttributeProto.GRAPH).g
    return model.SerializeToString()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "git lfs pull"),
        (b"\x1c\0\0\0TFL3\0\0", "TensorFlow Lite"),
        (b"PK\x03\x04\0\0", "PyTorch"),
        (b"\x80\x02\x8a\x0a", "PyTorch"),
        (grouped().SerializeToString().replace(b"conv", b"c\xffnv"), "not UTF-8"),
        (changed(lambda g: setattr(g.initializer[0], "raw_data", b"1234")), "conv.weight holds 4 bytes .* needs 288"),
        (changed(lambda g: g.initializer[0].dims.append(-1)), "impossible shape"),
        (changed(lambda g: setattr(g.initializer[0], "data_type", 0)), "no element type"),
        (changed(lambda g: setattr(g.node[0].attribute[0], "type", 3)), "has the type string, not int"),
        (changed(lambda g: g.ClearField("output")), "no outputs"),
        (changed(lambda g: g.node[0].output.append("conv")), "one tensor twice"),
        (changed(lambda g: g.input.add()), "has no name"),
        (calling(25, 2), "1,000,000 nodes once its functions are written out"),
        (calling(40, 1), "more than 32 deep"),
        (nested(40), "nests its graphs"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_is_refused_with_its_cause(content, cause, tmp_path):
    (path := tmp_path / "bad.onnx").write_bytes(content)
    with pytest.raises(UserError, match=cause):
        load(path)


def test_too_many_nodes_are_refused(monkeypatch):
    monkeypatch.setattr(validate_file, "MOST_NODES", 5)
    with pytest.raises(UserError, match="more than 5 nodes"):
        load(TOUR)


def test_a_model_without_its_data_file_shows_and_says_so(cli, tmp_path):
    (path := tmp_path / EXTERNAL.name).write_bytes(EXTERNAL.read_bytes())
    code, out, _ = cli("show", path)
    assert code == 0
    assert f"{path}.data is missing" in out
    assert "Conv" in out
    assert missing_data(load(EXTERNAL)) == ""


@pytest.mark.parametrize("ending", [".textproto", ".json", ".onnxtxt", ".ONNXTXT"])
def test_text_formats_go_by_the_ending(ending, tmp_path):
    save(load(saved(grouped(), tmp_path)), path := tmp_path / f"text{ending}")
    assert "Conv" in path.read_text()
    back, wanted = load(path).proto.graph, grouped().graph
    assert [(n.op_type, n.input, n.attribute) for n in back.node] == [
        (n.op_type, n.input, n.attribute) for n in wanted.node
    ]
    assert np.array_equal(*(onnx.numpy_helper.to_array(graph.initializer[0]) for graph in (back, wanted)))
    path.write_text("graph {")
    with pytest.raises(UserError, match="as its ending says"):
        load(path)


def test_a_text_format_that_would_lose_something_is_refused(tmp_path):
    (model := grouped()).graph.MergeFromString(b"\xf8\x07\x2a")  # a field from some future version
    with pytest.raises(UserError, match="would lose part"):
        save(load(saved(model, tmp_path)), tmp_path / "out.json")


@pytest.mark.parametrize("opset", [21, 99])
def test_rare_types_new_opsets_and_repeated_names_survive_a_rewrite(opset, cli, tmp_path):
    model = grouped()
    model.opset_import[0].version = opset
    graph = model.graph
    for name in sorted(set(TensorProto.DataType.keys()) - {"UNDEFINED", "STRING"}):
        dtype = TensorProto.DataType.Value(name)
        cells = np.ones(5).astype(helper.tensor_dtype_to_np_dtype(dtype))
        graph.initializer.append(onnx.numpy_helper.from_array(cells, name))
        graph.initializer.append(helper.make_tensor(f"{name} listed", dtype, [5], cells))
        graph.node.append(helper.make_node("Concat", [name, f"{name} listed"], [f"{name} out"], "conv", axis=0))
        graph.output.append(helper.make_tensor_value_info(f"{name} out", dtype, [10]))
    pairs = helper.make_map_type_proto(TensorProto.INT64, helper.make_tensor_type_proto(TensorProto.FLOAT, []))
    graph.input.append(helper.make_value_info("map", pairs))
    path, out = saved(model, tmp_path), tmp_path / "out.onnx"
    assert "int4" in cli("show", path)[1]
    assert cli("apply", path, "-p", "split-grouped", "--no-verify", "-o", out)[0] == 0
    result = onnx.load(out)
    assert [node.op_type for node in result.graph.node[:4]] == ["Split", "Conv", "Conv", "Concat"]
    assert result.graph.node[4:] == graph.node[1:]
    assert all(weight in result.graph.initializer for weight in graph.initializer[2:])
    assert (result.graph.input, result.graph.output, result.opset_import) == (
        graph.input,
        graph.output,
        model.opset_import,
    )
    assert cli("apply", path, "-p", "tidy", "--no-verify", "-o", out)[0] == 0


@pytest.mark.parametrize("outside", [False, True], ids=["inline", "external"])
def test_an_element_type_that_onnx_does_not_know_shows_and_survives(outside, cli, tmp_path):
    graph = (model := grouped()).graph
    weight = graph.initializer.add(name="novel", data_type=99, dims=[4000], raw_data=bytes(range(250)) * 6)
    graph.node.append(helper.make_node("Identity", ["novel"], ["copy"]))
    graph.node.append(helper.make_node("Cast", ["copy"], ["plain"], to=TensorProto.FLOAT))
    graph.output.extend(
        [helper.make_tensor_value_info("copy", 99, [4000]), helper.make_empty_tensor_value_info("plain")]
    )
    path, out, cells = tmp_path / "model.onnx", tmp_path / "out.onnx", weight.raw_data
    onnx.save(model, path, save_as_external_data=outside)
    assert "input (4000)" in cli("show", path)[1]
    assert cli("apply", path, "-p", "split-grouped,tidy", "--strict", "-o", out)[0] == 0
    result = onnx.load(out).graph
    assert [(each.data_type, each.raw_data) for each in result.initializer if each.name == "novel"] == [(99, cells)]
    assert [node.op_type for node in result.node] == ["Split", "Conv", "Conv", "Concat", "Identity", "Cast"]
    assert "does not know; upgrade onnx" in cli("diff", path, path)[2]
    assert "Cannot compare" in cli("verify", path, out)[2]


def test_a_pass_that_makes_too_many_weights_is_stopped(monkeypatch, cli, tmp_path):
    net = Net()
    x = net.input("x", [1, 2, 30, 30])
    path = saved(net.model(*(net.conv(f"c{n}", x, 2, 2, (2, 2), dilations=[20, 20]) for n in range(4))), tmp_path)
    monkeypatch.setattr("graphedit.graph.limits.MOST_GROWTH", 20_000)
    code, _, error = cli("apply", path, "-p", "dilation-to-kernel", "--no-verify", "-o", tmp_path / "out.onnx")
    assert (code, "GB of new weights" in error, (tmp_path / "out.onnx").exists()) == (2, True, False)


def test_a_model_that_outgrows_one_file_gets_a_data_file(monkeypatch, tmp_path):
    model = load(saved(grouped(32), tmp_path))
    monkeypatch.setattr(files, "LARGEST_FILE", 2000)
    save(model, out := tmp_path / "out.onnx")
    assert out.stat().st_size < 2000
    assert onnx.load(out).graph.initializer[0].raw_data == grouped(32).graph.initializer[0].raw_data


@pytest.mark.parametrize(
    ("body", "rule", "reason"),
    [
        (
            "<int64[2] s = {16000, 16000}> { c = ConstantOfShape(s) e = Exp(c) y = ReduceSum(e) }",
            "fold-constants",
            "too large to evaluate",
        ),
        (
            "<int64[4] s = {100000000, 2, 1, 1}> { w = ConstantOfShape(s) y = Conv<group = 50000000>(x, w) }",
            "split-grouped",
            "50,000,000 groups",
        ),
        (
            "<float[1,1,1,1] w = {1}> { y = ConvTranspose<strides = [60000, 60000]>(x, w) }",
            "deconv-to-subpixel",
            "more than 65,536 cells",
        ),
    ],
)
def test_a_tiny_file_cannot_ask_for_huge_work(body, rule, reason, cli, tmp_path):
    path = saved(parsed(f"(float[n,c,h,w] x) => (float y) {body}"), tmp_path)
    assert reason in cli("matches", path, "-p", rule)[1]

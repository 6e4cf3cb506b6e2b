import numpy as np
import onnx
import pytest
from oracle import assert_equivalent, runner
from shelf import MODELS, bytes_of

from graphedit.graph.analysis.size_names import definitions, written_name
from graphedit.graph.analysis.sizes import shape_text
from graphedit.graph.errors import UserError
from graphedit.graph.io.files import load
from graphedit.graph.ir.assemble import assemble
from graphedit.graph.ir.model import Model
from graphedit.graph.manual_edits.base import Effect
from graphedit.graph.manual_edits.insert import Insert
from graphedit.graph.manual_edits.interface import AddOutput, CutDown, Freeze, RemoveOutput, SetInputShape
from graphedit.graph.manual_edits.nodes import Bypass, Delete, Reconnect, RenameNode, SetAttribute
from graphedit.graph.manual_edits.tensors import RenameTensor, ReplaceWeight
from graphedit.passes.core.fuse_pad import fuse_pad
from graphedit.samples.net import Net
from graphedit.session.session import Session

X = np.random.default_rng(0).normal(size=(1, 2, 6, 6)).astype(np.float32)


def small():
    """With every shape stored, so that a stale one fails the checker."""
    net = Net()
    x = net.conv("conv", net.pad("pad", net.input("x", [1, 2, 6, 6]), [(1, 1), (1, 1)]), 2, 2)
    net.op("Tanh", "unused", x)
    return onnx.shape_inference.infer_shapes(net.model(net.op("Neg", "y", net.op("Relu", "relu", x))))


def edited(*wishes, model=None):
    session = Session(Model(model or small()), verify=False)
    steps = [session.edit_by_hand(wish) for wish in wishes]
    onnx.checker.check_model(result := assemble(session.model), full_check=True)
    return result, session, steps[-1].changes[0].effect


def outputs(model, **feed):
    return runner(model)(feed or {"x": X})


def conv_result():
    return outputs(edited(AddOutput("conv"))[0])[1]


def test_a_new_stride_reaches_the_stored_shapes_and_the_output():
    result, _, effect = edited(SetAttribute("conv", "strides", "[2, 3]"))
    assert [dim.dim_value for dim in result.graph.output[0].type.tensor_type.shape.dim] == [1, 2, 3, 2]
    np.testing.assert_allclose(outputs(result)[0], outputs(small())[0][:, :, ::2, ::3], atol=1e-6)
    assert effect == Effect.BEHAVIOUR


@pytest.mark.parametrize(
    "wish",
    [RenameNode("conv", "new"), RenameTensor("conv", "new"), RenameTensor("conv.weight", "new"), Delete("unused")],
)
def test_harmless_edits_keep_the_behaviour(wish):
    result, _, effect = edited(wish)
    assert result != small()
    assert_equivalent(small(), result)
    assert effect == Effect.NONE


def test_renaming_an_input_changes_the_interface():
    result, _, effect = edited(RenameTensor("x", "image"))
    np.testing.assert_array_equal(outputs(result, image=X), outputs(small()))
    assert effect == Effect.INTERFACE


@pytest.mark.parametrize(
    ("wish", "expected"),
    [
        (Bypass("relu"), lambda c: -c),
        (Bypass("y"), lambda c: np.maximum(c, 0)),
        (Reconnect("y", "0", "unused"), lambda c: -np.tanh(c)),
        (Insert("conv", "Mul", inputs="-2"), lambda c: -np.maximum(-2 * c, 0)),
        (Insert("y", "Clip", "min=-0.5"), lambda c: np.maximum(-np.maximum(c, 0), -0.5)),
        (Insert("relu", "ReduceMax", "axes=2,3 keepdims=0"), lambda c: -np.maximum(c, 0).max((2, 3))),
    ],
)
def test_rewiring_computes_what_it_says(wish, expected):
    np.testing.assert_allclose(outputs(edited(wish)[0])[0], expected(conv_result()), atol=1e-6)


def test_bypassing_a_conv_takes_its_weights_along():
    result, _, _ = edited(Bypass("conv"))
    assert [weight.name for weight in result.graph.initializer] == ["pad.pads"]


def test_a_weight_is_replaced_in_its_own_type(tmp_path):
    np.save(tmp_path / "zeros.npy", np.zeros((2, 2, 1, 1)))
    np.save(tmp_path / "bias.npy", np.array([3, -1]))
    result, _, _ = edited(
        ReplaceWeight("conv.weight", str(tmp_path / "zeros.npy")),
        ReplaceWeight("conv.bias", str(tmp_path / "bias.npy")),
    )
    np.testing.assert_array_equal(outputs(result)[0], np.broadcast_to(np.reshape([-3, 0], (2, 1, 1)), (1, 2, 8, 8)))


def test_a_weights_file_is_read_again_after_the_preview(tmp_path):
    session, wish = Session(Model(small()), verify=False), ReplaceWeight("conv.bias", str(tmp_path / "bias.npy"))
    np.save(wish.file, np.array([1, 1]))
    session.vet(wish)
    np.save(wish.file, np.array([3, -1]))
    session.edit_by_hand(wish)
    assert session.facts.constant(session.model.main.own("conv.bias")).tolist() == [3, -1]


def test_an_edit_is_vetted_once_until_the_model_changes():
    session, wish = Session(Model(small()), verify=False), Delete("unused")
    assert session.vet(wish) is session.edit_by_hand(Delete("unused")).changes[0].edit
    session.undo()
    session.vet(wish)
    session.history.jump(1)
    with pytest.raises(UserError, match="There is no node"):
        session.edit_by_hand(wish)


def test_renaming_an_input_leaves_the_sizes_that_come_from_it():
    session, _ = edited(SetInputShape("x", "batch, 2, ?, ?"))[1:]
    result = session.model.main.own("y")
    before = session.facts[result]
    session.edit_by_hand(RenameTensor("x", "image"))
    assert session.facts[result] is before
    assert definitions([before.shape]) == {"H": "axis 2 of image", "W": "axis 3 of image"}
    assert written_name(before.shape[0]) == "batch"


def two_inputs():
    net = Net()
    ends = [net.op("Relu", f"{name}_out", net.input(name, [None, 3, None])) for name in "ab"]
    return net.model(*ends)


def test_an_input_may_lose_an_axis():
    result, _, _ = edited(SetInputShape("a", "N, 3"), model=two_inputs())
    assert [dim.dim_param or dim.dim_value for dim in result.graph.output[0].type.tensor_type.shape.dim] == ["N", 3]


@pytest.mark.parametrize(("shape", "others"), [("1, 3, 8", "N×3×L"), ("N, 3, 8", "N₂×3×L")])
def test_the_letters_of_one_input_follow_an_edit_to_another(shape, others):
    _, session, _ = edited(SetInputShape("a", shape), model=two_inputs())
    result = session.model.main.own("b_out")
    assert shape_text(session.facts[result].shape) == others
    session.undo()
    assert shape_text(session.facts[result].shape) == "N₂×3×L₂"


def test_removing_an_output_removes_what_only_it_needed():
    result, _, _ = edited(AddOutput("pad"), Delete("unused"), RemoveOutput("y"))
    assert [node.op_type for node in result.graph.node] == ["Pad"]


def test_a_cut_keeps_the_part_between():
    result, _, _ = edited(CutDown(outputs="relu", inputs="conv"))
    assert ([node.op_type for node in result.graph.node], list(result.graph.initializer)) == (["Relu"], [])
    np.testing.assert_array_equal(outputs(result, conv=X)[0], np.maximum(X, 0))


def test_symbolic_sizes_let_other_inputs_through():
    result, _, _ = edited(SetInputShape("x", "batch, 2, h, w"))
    assert outputs(result, x=np.zeros((3, 2, 4, 9), np.float32))[0].shape == (3, 2, 4, 9)


def test_freezing_makes_a_near_miss_a_match():
    model = small()
    model.graph.input.append(onnx.helper.make_tensor_value_info("pad.pads", onnx.TensorProto.INT64, [8]))
    session = Session(Model(model), verify=False)
    assert [match.status for match in session.matches(fuse_pad)] == ["near-miss"]
    session.edit_by_hand(Freeze())
    assert [match.status for match in session.matches(fuse_pad)] == ["match"]


def test_an_edit_reaches_into_a_body():
    model = load(MODELS / "torchjit_if_loop.onnx")
    body = next(scope for scope in model.scopes() if scope.parent and scope.nodes)
    outer = next(name for name in body.readers if not body.defines(name))
    result, _, _ = edited(RenameTensor(outer, "renamed", inside=body.title), model=model.proto)
    assert b"renamed" in result.SerializeToString()
    assert outer not in Model(result).main.readers


@pytest.mark.parametrize(
    ("wish", "reason"),
    [
        (Reconnect("conv", "0", "relu"), "cycle"),
        (Reconnect("relu", "0", "nowhere"), 'no tensor "nowhere"'),
        (Reconnect("relu", "7", "x"), "a number from 0"),
        (Reconnect("conv", "1", ""), "conv invalid"),
        (Reconnect("conv", "0", "pad.pads"), "conv invalid"),
        (Delete("conv"), "without its tensor conv"),
        (Delete("y"), "the graph's output"),
        (Delete("nobody"), 'no node "nobody"'),
        (SetAttribute("conv", "group", "2"), "take 4 channels, but it gets 2"),
        (SetAttribute("conv", "dilations", "9, 9"), "conv invalid"),
        (SetAttribute("conv", "strides", "2"), "conv invalid"),
        (SetAttribute("conv", "strides", "two"), "takes whole numbers"),
        (SetAttribute("conv", "pads", "-1 0 0 0"), "cannot be negative"),
        (SetAttribute("conv", "stride", "2"), 'no attribute "stride"'),
        (SetInputShape("x", "1, 5, 6, 6"), "take 2 channels, but it gets 5"),
        (SetInputShape("pad", "1"), "no tensor input"),
        (RenameNode("conv", "relu"), "already called"),
        (RenameTensor("conv", "x"), "already called"),
        (Insert("conv", "Rleu"), 'no op "Rleu"'),
        (Insert("conv", "Add"), "Add also needs B"),
        (Insert("conv", "Reshape", inputs="5"), "Reshape invalid"),
        (SetAttribute("conv", "strides", "0, 0"), "at least 1"),
        (SetInputShape("x", "1, 2, 9.5, 6"), "whole number"),
        (SetInputShape("x", "1, 2, 99999999999999999999, 6"), "whole number"),
        (Insert("x", "Transpose", "perm=0,2,1,3"), "conv invalid"),
        (ReplaceWeight("relu", "any.npy"), "it is computed"),
        (ReplaceWeight("conv.bias", "missing.npy"), "Cannot read missing.npy"),
        (ReplaceWeight("conv.bias", __file__), "not an array"),
        (AddOutput("y"), "already"),
        (RemoveOutput("y"), "the only output"),
        (CutDown(outputs="conv", inputs="relu"), "do not depend on it"),
        (Freeze(), "no initializer that is also an input"),
    ],
)
def test_a_refused_edit_says_why_and_changes_nothing(wish, reason):
    session = Session(Model(small()), verify=False)
    with pytest.raises(UserError, match=reason):
        session.edit_by_hand(wish)
    assert bytes_of(session) == small().SerializeToString()
    assert session.facts[session.model.main.find("y")].shape == (1, 2, 6, 6)


@pytest.mark.parametrize(
    ("name", "wish", "reason"),
    [
        ("if_loop", Insert("/grouped/Conv_output_0", "Cast", "to=7", inside="/If.then_branch"), "branches give"),
        ("if_loop", Insert("/grouped/Conv_output_0", "Flatten", inside="/If.then_branch"), "branches give"),
        ("if_loop", Insert("/Tanh_output_0", "Cast", "to=7", inside="/Loop.body"), "invalid"),
        ("local_functions", SetInputShape("x", "1,6,16,16"), "take 4 channels"),
    ],
)
def test_an_edit_is_held_against_what_is_around_and_inside(name, wish, reason):
    with pytest.raises(UserError, match=reason):
        Session(load(MODELS / f"torchjit_{name}.onnx"), verify=False).edit_by_hand(wish)


def passing_on(dtype):
    net = Net(opset=19)
    return net.model(net.op("Identity", "y", net.input("x", [2], dtype)))


@pytest.mark.parametrize(
    ("dtype", "op", "typed", "value"),
    [
        (onnx.TensorProto.BOOL, "And", "0", False),
        (onnx.TensorProto.BFLOAT16, "Mul", "2.5", 2.5),
        (onnx.TensorProto.INT64, "Add", "-9007199254740993", -9007199254740993),
        (onnx.TensorProto.FLOAT, "Add", "100000000000000000000", 1e20),
    ],
)
def test_a_typed_number_keeps_its_value_in_the_datas_type(dtype, op, typed, value):
    [weight] = edited(Insert("x", op, inputs=typed), model=passing_on(dtype))[0].graph.initializer
    array = onnx.numpy_helper.to_array(weight)
    assert (weight.data_type, array) == (dtype, np.array(value, array.dtype))


@pytest.mark.parametrize(
    ("dtype", "typed"),
    [(onnx.TensorProto.FLOAT16, "1e9"), (onnx.TensorProto.UINT8, "300"), (onnx.TensorProto.INT32, "1.5")],
)
def test_a_typed_number_that_the_type_cannot_hold_is_refused(dtype, typed):
    with pytest.raises(UserError, match="can hold"):
        edited(Insert("x", "Mul", inputs=typed), model=passing_on(dtype))


def test_a_constant_of_strings_cannot_be_replaced(tmp_path):
    np.save(tmp_path / "ones.npy", np.ones(1))
    net = Net()
    model = net.model(net.op("Constant", "words", value_strings=["a"]))
    with pytest.raises(UserError, match="holds strings"):
        edited(ReplaceWeight("words", str(tmp_path / "ones.npy")), model=model)


def test_a_replaced_default_keeps_the_description_of_its_input(tmp_path):
    model = small()
    model.graph.input.append(onnx.helper.make_tensor_value_info("conv.bias", 1, [2], "one for each filter"))
    np.save(tmp_path / "bias.npy", np.ones(2))
    result, _, _ = edited(ReplaceWeight("conv.bias", str(tmp_path / "bias.npy")), model=model)
    assert result.graph.input[-1].doc_string == "one for each filter"

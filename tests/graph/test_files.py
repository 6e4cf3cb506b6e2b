import os
import shutil
import signal
import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import onnx
import pytest
from oracle import assert_equivalent
from shelf import EVERY_FILE, MODELS, TOUR, saved

from graphedit.graph.errors import UserError
from graphedit.graph.io.files import load, save
from graphedit.graph.io.pieces import Pieces
from graphedit.passes.core.split_grouped import split_grouped
from graphedit.samples.net import Net
from graphedit.session.session import Session

EXTERNAL = MODELS / "torchdynamo_resnext_external_data.onnx"


@pytest.mark.parametrize("path", [path for path in EVERY_FILE if path != EXTERNAL], ids=lambda path: path.stem)
def test_opening_and_saving_gives_the_same_bytes(path, tmp_path):
    save(load(path), tmp_path / "out.onnx")
    assert (tmp_path / "out.onnx").read_bytes() == path.read_bytes()


def odd_model():
    net = Net()
    x = net.conv("grouped", net.op("Relu", "relu", net.input("x", [1, 4, 5, 5])), 4, 4, group=2)
    model = net.model(net.op("vendor:Mystery", "mystery", x))
    model.graph.node.reverse()
    model.graph.node[0].name = model.graph.node[1].name = ""
    model.graph.input.append(onnx.helper.make_tensor_sequence_value_info("list", onnx.TensorProto.FLOAT, None))
    values, places = (onnx.numpy_helper.from_array(np.array(a), "sparse") for a in ([1.5], [2]))
    model.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(values, places, [4]))
    model.metadata_props.add(key="author", value="somebody")
    model.graph.MergeFromString(b"\xf8\x07\x2a")  # a field from some future version
    return model


def test_what_we_do_not_understand_passes_through(tmp_path):
    path = saved(odd_model(), tmp_path, "modèle 1.ONNX")
    save(load(path), tmp_path / "same.onnx")
    assert (tmp_path / "same.onnx").read_bytes() == path.read_bytes()
    with Session(load(path), verify=False) as session:
        session.apply_all(split_grouped)
        session.save(tmp_path / "out.onnx")
    result = onnx.load(tmp_path / "out.onnx")
    assert [node.op_type for node in result.graph.node] == ["Relu", "Split", "Conv", "Conv", "Concat", "Mystery"]
    assert result.graph.sparse_initializer == odd_model().graph.sparse_initializer
    assert result.metadata_props[0].value == "somebody"
    assert result.graph.SerializeToString().endswith(b"\xf8\x07\x2a")


@pytest.mark.parametrize("in_graph", [False, True])
@pytest.mark.parametrize("oddity", ["unknown field", "Latin-1"])
def test_an_odd_field_of_the_model_or_its_graph_is_saved_as_it_was(oddity, in_graph, tmp_path):
    model = onnx.load(TOUR)
    message = model.graph if in_graph else model
    doc_string = bytes([message.DOC_STRING_FIELD_NUMBER << 3 | 2])
    message.MergeFromString(doc_string + b"\x04caf\xe9" if oddity == "Latin-1" else b"\xf8\x07\x2a")
    path = saved(model, tmp_path)
    save(load(path), tmp_path / "same.onnx")
    assert (tmp_path / "same.onnx").read_bytes() == path.read_bytes()


def rewired(position, name):
    model = onnx.load(TOUR)
    model.graph.node[position].input[0] = name
    return model.SerializeToString()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"hello, world\n", "not an ONNX model"),
        (TOUR.read_bytes()[:5000], "cut short"),
        (TOUR.read_bytes()[:-6], "cut short"),
        (rewired(1, "nowhere"), "nowhere is read but nothing writes it"),
        (rewired(1, "stem/relu"), "part of a cycle"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_its_cause(content, cause, tmp_path):
    (path := tmp_path / "bad.onnx").write_bytes(content)
    with pytest.raises(UserError, match=f"bad.onnx.*{cause}"):
        load(path)


def test_a_failed_save_leaves_the_old_file_and_no_scratch(tmp_path, monkeypatch):
    (path := tmp_path / "out.onnx").write_bytes(b"old")

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(UserError, match="No space left"):
        save(load(TOUR), path)
    assert [(each.name, each.read_bytes()) for each in tmp_path.iterdir()] == [("out.onnx", b"old")]


@pytest.fixture
def external(tmp_path):
    for path in MODELS.glob(f"{EXTERNAL.name}*"):
        shutil.copy(path, tmp_path)
    return tmp_path / EXTERNAL.name


def test_saving_over_a_model_with_external_data_harms_no_copy_and_leaves_undo_working(external, tmp_path):
    original = onnx.load(external)
    copy = shutil.copy(external, tmp_path / "copy.onnx")
    with Session(load(external), verify=False) as session:
        session.apply_all(split_grouped)
        for _ in range(2):
            session.save(external)
        assert_equivalent(original, onnx.load(external))
        assert len(list(tmp_path.glob("*.data"))) == 2
        session.undo()
        (tmp_path / "elsewhere").mkdir()
        session.save(tmp_path / "elsewhere/undone.onnx")
    assert onnx.load(copy) == original
    assert_equivalent(original, onnx.load(tmp_path / "elsewhere/undone.onnx"))


@pytest.mark.parametrize("flushes", [0, 1], ids=["in the data", "in the model"])
def test_a_kill_during_a_save_leaves_the_old_model_whole(flushes, external):
    original = onnx.load(external)
    script = f"""
import os, signal, sys
from graphedit import session
left = iter(range({flushes}))
os.fsync = lambda _: next(left, None) is None and os.kill(os.getpid(), signal.SIGKILL)
model = session.open(sys.argv[1], verify=False)
model.apply("split-grouped")
model.save(sys.argv[1])
"""
    assert subprocess.run([sys.executable, "-c", script, external]).returncode == -signal.SIGKILL
    assert onnx.load(external) == original


def test_a_large_external_weight_is_mapped_and_rewritten_right(external, tmp_path, monkeypatch):
    monkeypatch.setattr("graphedit.graph.io.external.CHUNK", 64)
    monkeypatch.setattr(np, "memmap", mapped := Mock(wraps=np.memmap))
    with Session(load(external), verify=False) as session:
        assert session.apply_all(split_grouped) and mapped.called
        session.save(tmp_path / "out.onnx")
    assert_equivalent(onnx.load(external), onnx.load(tmp_path / "out.onnx"))


def test_external_tensors_in_sparse_attributes_and_function_defaults_go_with_the_model(tmp_path):
    def outside(name, offset):
        tensor = onnx.TensorProto(name=name, dims=[2], data_type=onnx.TensorProto.FLOAT, data_location=1)
        for key, value in (("location", "cells.bin"), ("offset", str(offset)), ("length", "8")):
            tensor.external_data.add(key=key, value=value)
        return tensor

    (tmp_path / "cells.bin").write_bytes(np.float32([1, 2, 3, 4]).tobytes())
    model = onnx.load(TOUR)
    sparse = onnx.helper.make_sparse_tensor(outside("s", 0), onnx.numpy_helper.from_array(np.array([0, 3])), [4])
    model.graph.node.append(onnx.helper.make_node("Constant", [], ["sparse"], sparse_value=sparse))
    model.functions.add(name="f", domain="own", attribute_proto=[onnx.helper.make_attribute("a", outside("d", 8))])
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    (folder := tmp_path / "elsewhere").mkdir()
    save(load(tmp_path / "model.onnx"), folder / "out.onnx")
    result = onnx.load(folder / "out.onnx", load_external_data=False)
    moved = result.graph.node[-1].attribute[0].sparse_tensor.values, result.functions[-1].attribute_proto[0].t
    assert [onnx.numpy_helper.to_array(each, str(folder)).tolist() for each in moved] == [[1, 2], [3, 4]]


def test_a_model_of_symlinks_is_ordinary(external, tmp_path):
    (snapshot := tmp_path / "snapshot").mkdir()
    for path in tmp_path.glob("*.onnx*"):
        (snapshot / path.name).symlink_to(f"../{path.name}")
    save(load(snapshot / external.name), tmp_path / "out.onnx")
    assert_equivalent(onnx.load(external), onnx.load(tmp_path / "out.onnx"))


@pytest.mark.parametrize(("location", "cause"), [("../data", "outside the model's folder"), ("gone.data", "gone.data")])
def test_unreachable_external_data_is_named(location, cause, external, tmp_path):
    model = onnx.load(external, load_external_data=False)
    for weight in model.graph.initializer:
        for entry in weight.external_data:
            entry.value = location if entry.key == "location" else entry.value
    external.write_bytes(model.SerializeToString())
    with pytest.raises(UserError, match=cause):
        save(load(external), tmp_path / "out.onnx")
    assert not (tmp_path / "out.onnx").exists()


def test_a_model_saved_through_a_link_is_right_under_both_names(external, tmp_path):
    original = onnx.load(external)
    (tmp_path / "links").mkdir()
    (link := tmp_path / "links" / external.name).symlink_to(external)
    with Session(load(external), verify=False) as session:
        session.apply_all(split_grouped)
        session.save(link)
    assert_equivalent(original, onnx.load(link))
    assert onnx.load(external) == onnx.load(link)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name themselves")
def test_a_name_that_a_model_cannot_hold_is_refused_before_data_is_written(external, tmp_path):
    before = set(tmp_path.iterdir())
    with pytest.raises(UserError, match="not UTF-8"):
        save(load(external), tmp_path / os.fsdecode(b"caf\xe9.onnx"))
    assert set(tmp_path.iterdir()) == before


def test_saving_to_a_loop_of_links_is_refused(tmp_path):
    (loop := tmp_path / "loop.onnx").symlink_to("loop.onnx")
    with pytest.raises(UserError, match="symbolic links"):
        save(load(TOUR), loop)


@pytest.mark.parametrize("lengths", [[], [0], [100, 127, 128], range(16370, 16390), [1 << 21]])
def test_a_model_in_pieces_has_the_bytes_that_protobuf_writes(lengths):
    model = odd_model()
    del model.graph.initializer[:]
    model.graph.initializer.extend(onnx.TensorProto(raw_data=bytes(length)) for length in lengths)
    whole = model.SerializeToString()
    pieces = Pieces(model)
    assert (b"".join(pieces), pieces.size) == (whole, len(whole))

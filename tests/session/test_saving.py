import json
import os
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
from oracle import assert_equivalent
from shelf import MODELS, TOUR, saved

from graphedit import session as api
from graphedit.graph.io.files import load
from graphedit.graph.manual_edits.nodes import Bypass
from graphedit.passes.core.fuse_pad import fuse_pad
from graphedit.samples.net import Net
from graphedit.session.journal import Journal
from graphedit.session.session import Session

WRONG = """
from graphedit.passes import rewrite
wrong = rewrite('wrong', {'Softmax'})(lambda site: lambda draft: draft.replace('classes', 'head/conv'))
"""


@pytest.fixture
def fooled(monkeypatch, tmp_path):
    """A wrong rule, and a step's check that lets everything through."""
    monkeypatch.setattr("graphedit.session.session.trials_for", lambda *_: [])
    (plugin := tmp_path / "wrong.py").write_text(WRONG)
    return plugin


@pytest.fixture
def tour(tmp_path):
    return shutil.copy(TOUR, tmp_path / "tour.onnx")


def recipe(folder, *steps):
    (path := folder / "r.toml").write_text(f"version = 1\nstep = [{', '.join(steps)}]")
    return path


BYPASS = '{edit = "bypass", node = "stem/relu"}'


@pytest.mark.parametrize("steps", [['{pass = "wrong"}', BYPASS], [BYPASS, '{pass = "fuse-pad"}', '{pass = "wrong"}']])
def test_a_difference_in_any_run_of_rewrites_means_that_nothing_is_written(steps, fooled, cli, tmp_path):
    arguments = ["apply", TOUR, "--recipe", recipe(tmp_path, *steps), "--plugin", fooled, "-o", tmp_path / "out.onnx"]
    code, out, error = cli(*arguments, "--json")
    assert (code, json.loads(out)["output"], json.loads(out)["whole_model"]["verdict"]) == (1, None, "differs")
    assert "wrong classes, the whole model differs" in error and "Nothing was written" in error
    assert not (tmp_path / "out.onnx").exists()
    assert cli(*arguments, "--no-verify")[0] == 0


def test_a_hand_edit_between_rewrites_is_no_difference(cli, tmp_path):
    steps = recipe(tmp_path, '{pass = "fuse-pad"}', BYPASS, '{pass = "split-grouped"}')
    code, out, _ = cli("apply", TOUR, "--recipe", steps, "-o", tmp_path / "out.onnx")
    assert (code, "The whole model is" in out) == (0, True)


def test_fix_and_the_api_compare_the_whole_model_too(fooled, cli, tmp_path, monkeypatch):
    with api.open(TOUR, plugins=[fooled]) as model:
        model.apply("wrong")
        with pytest.raises(api.Rejected, match="the whole model differs"):
            model.save(tmp_path / "out.onnx")
        model.undo()
        assert model.save(tmp_path / "same.onnx").verdict is None
    monkeypatch.setattr(
        "graphedit.session.saving.Saver._model_after",
        lambda _, steps: load(MODELS / "torchjit_mixed.onnx" if steps else TOUR),
    )
    code, _, error = cli("fix", TOUR, "--target", "tosa-spec", "-o", tmp_path / "out.onnx")
    assert (code, "the whole model differs" in error, (tmp_path / "out.onnx").exists()) == (1, True, False)


def test_a_model_that_cannot_be_run_is_written_and_says_so(cli, tmp_path, caplog):
    net = Net()
    y = net.conv("conv", net.pad("pad", net.input("x", [1, 2, 5, 5]), [(1, 1), (1, 1)]), 2, 2)
    path = saved(net.model(net.op("vendor:Magic", "magic", y)), tmp_path)
    code, out, _ = cli("apply", path, "-p", "fuse-pad", "--strict", "-o", tmp_path / "out.onnx")
    assert (code, "The whole model was not checked" in out, "Magic" in out) == (0, True, True)
    with api.open(path) as model:
        model.apply("fuse-pad")
        assert model.save(tmp_path / "api.onnx").verdict == "not checked"
    assert "the whole model was not checked" in caplog.text


def test_steps_are_saved_though_they_have_since_been_replaced(tmp_path, worker):
    session = Session(load(TOUR), worker=worker)
    session.apply_all(fuse_pad)
    steps = session.history.applied
    session.undo()
    session.edit_by_hand(Bypass("stem/relu"))
    assert session.saver.write(steps, tmp_path / "out.onnx", worker).passed
    assert_equivalent(onnx.load(TOUR), result := onnx.load(tmp_path / "out.onnx"))
    assert len(result.graph.node) == len(onnx.load(TOUR).graph.node) - 2
    assert session.modified and "stem/relu" not in {node.label for node in session.model.main.nodes}


def retrained(path):
    """With the same size and time, as `cp -p` may leave it."""
    status, model = path.stat(), onnx.load(path)
    weight = model.graph.initializer[1]
    weight.raw_data = weight.raw_data[::-1]
    onnx.save(model, path)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    return path.read_bytes()


def test_a_file_that_changed_on_disk_is_not_overwritten(tour, tmp_path):
    (link := tmp_path / "link.onnx").symlink_to(tour)
    with api.open(tour, verify=False) as model:
        model.apply("fuse-pad")
        theirs = retrained(tour)
        for path in (tour, link):
            with pytest.raises(api.UserError, match="has changed on disk"):
                model.save(path)
        assert tour.read_bytes() == theirs
        model.save(out := tmp_path / "out.onnx")
        model.save(out)
        out.write_text("theirs")
        with pytest.raises(api.UserError, match="has changed on disk"):
            model.save(out)
        model.save(tour, overwrite=True)
        model.save(tour)


def test_a_touch_or_a_deletion_is_no_change(tour):
    for disturb in (lambda: os.utime(tour, (0, 0)), tour.unlink):
        with api.open(tour, verify=False) as model:
            disturb()
            model.save(tour)
    assert tour.read_bytes() == TOUR.read_bytes()


def test_a_changed_data_file_stops_a_save_anywhere(tmp_path):
    for each in MODELS.glob("torchdynamo_resnext_external_data.*"):
        shutil.copy2(each, tmp_path)
    with api.open(next(tmp_path.glob("*.onnx")), verify=False) as model:
        data = next(tmp_path.glob("*.data"))
        data.write_bytes(np.frombuffer(data.read_bytes(), np.uint8)[::-1].tobytes())
        with pytest.raises(api.UserError, match=r"The data file .* has changed"):
            model.save(tmp_path / "out.onnx")


def journalled(path):
    session = Session(load(path), verify=False)
    session.apply_all(fuse_pad)
    (journal := Journal(path)).keep(session.history.applied)
    return journal


def test_a_journal_is_offered_to_one_opening_and_only_once_its_own_has_ended(tour):
    first = journalled(tour)
    assert (Journal(tour).left_over(), Journal(tour).outdated()) == (None, None)
    first.close()
    offered = Journal(tour).left_over()
    assert (offered.actions, Journal(tour).left_over()) == ([{"pass": "fuse-pad"}], None)
    offered.discard()
    assert not list(first.path.parent.iterdir())


def test_a_killed_process_leaves_its_journal_free(tour):
    (journal := journalled(tour)).close()
    hold = "from graphedit.session.file_lock import *; (lock := FileLock(Path(input()))).acquire(); print(); input()"
    with subprocess.Popen([sys.executable, "-uc", hold], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdin.write(f"{journal.path.with_suffix('.lock')}\n".encode())
        other.stdin.flush()
        other.stdout.readline()
        assert Journal(tour).left_over() is None
        other.kill()
    Journal(tour).left_over().discard()


def test_a_journal_belongs_to_the_bytes_and_not_to_the_time(tour):
    journalled(tour).close()
    os.utime(tour, (0, 0))
    Journal(tour).left_over().lock.release()
    retrained(tour)
    assert Journal(tour).left_over() is None
    assert ("fuse-pad" in Journal(tour).outdated().read_text(), Journal(tour).outdated()) == (True, None)
    shutil.copy(TOUR, tour)
    Journal(tour).left_over().discard()


def test_a_journal_that_cannot_be_written_does_not_claim_to_hold_the_steps(tour, tmp_path):
    (tmp_path / "state").write_text("no folder")
    assert not journalled(tour).holds([])

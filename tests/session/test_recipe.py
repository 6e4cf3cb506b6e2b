import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from oracle import assert_equivalent
from shelf import HOSTILE, MODELS, TOUR, bytes_of, hostile, saved

from graphedit.graph.errors import UserError
from graphedit.graph.io.files import load
from graphedit.graph.ir.model import Model
from graphedit.graph.manual_edits.base import scope_name
from graphedit.graph.manual_edits.tensors import ReplaceWeight
from graphedit.passes.core.fuse_pad import fuse_pad
from graphedit.session.recipe import read_recipe, recipe_text, replay
from graphedit.session.rejected import Misfit
from graphedit.session.session import Session

DOCUMENTED = re.search(
    r"```toml\n(.*?)```", (Path(__file__).parents[2] / "docs/files.md").read_text("utf-8"), re.DOTALL
)[1]


def written(folder, text, encoding="utf-8"):
    (path := folder / "recipe.toml").write_bytes(text.encode(encoding))
    return path


@pytest.mark.parametrize("text", [DOCUMENTED, "\ufeff" + DOCUMENTED.replace("\n", "\r\n")], ids=["plain", "windows"])
def test_the_documented_recipe_fits_a_re_export_with_new_weights(text, tmp_path, cli):
    model = onnx.load(TOUR)
    for weight in model.graph.initializer:
        if weight.name.endswith(".weight"):
            weight.CopyFrom(onnx.numpy_helper.from_array(-onnx.numpy_helper.to_array(weight), weight.name))
    code, _, _ = cli("apply", saved(model, tmp_path), "--recipe", written(tmp_path, text), "-o", tmp_path / "out.onnx")
    result = onnx.load(tmp_path / "out.onnx")
    assert code == 0
    assert {"classifier", "block1/grouped_g3"} <= {node.name for node in result.graph.node}
    assert_equivalent(model, result)


def test_a_step_that_no_longer_fits_is_named(tmp_path, cli):
    recipe = written(tmp_path, DOCUMENTED.replace("block1/grouped", "block9/grouped"))
    code, _, error = cli("apply", TOUR, "--recipe", recipe, "-o", tmp_path / "out.onnx")
    assert (code, "Step 2 (split-grouped block9/grouped) does not fit" in error) == (1, True)
    assert not (tmp_path / "out.onnx").exists()


def test_odd_names_and_files_survive_a_recipe(tmp_path):
    np.save(tmp_path / "bias.npy", np.ones(2))
    session = Session(Model(hostile()), verify=False)
    for name in HOSTILE[::2]:
        session.apply(session.match_at(fuse_pad, name))
    session.edit_by_hand(ReplaceWeight(f"{HOSTILE[1]}.bias", str(tmp_path / "bias.npy")))
    text = recipe_text(session.history.applied, tmp_path)
    assert 'file = "bias.npy"' in text
    replay(again := Session(Model(hostile()), verify=False), read_recipe(written(tmp_path, text)))
    assert bytes_of(again) == bytes_of(session)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "version is missing"),
        ("version = 2", "version is 2"),
        ("version = 1\n[[step]\n", "line 2: this is not TOML"),
        ('version = 1\npass = "fuse-pad"', r"its own \[\[step\]\]"),
        ('version = 1\n[[step]]\nat = "x"', r"line 2: step\[1\] needs either"),
        ('version = 1\n[[step]]\npass = "fuse-pad"\nnode = "x"', "line 4: step.1..node is not a known key"),
        ('version = 1\n[[step]]\nedit = "erase"', 'edit cannot be "erase"'),
        ('version = 1\n[[step]]\nedit = "delete"', "node is missing"),
        ('version = 1\n[step]\npass = "tidy"', r"write \[\[step\]\]"),
    ],
)
def test_a_faulty_recipe_gets_its_cause(text, cause, tmp_path):
    with pytest.raises(UserError, match=cause):
        read_recipe(written(tmp_path, text))


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("pass = ", "pass\u00a0= ", "no-break space"),
        ('"fuse-pad"', "“fuse-pad”", "left double quotation mark"),
        ("fuse-pad", "fuse\u2011pad", "non-breaking hyphen"),
        ("block1/grouped", "block1/grouped\u200b", "zero width space"),
        ("[[step]]", "\ufeff[[step]]", "byte order mark"),
        ("rename-node", "rename–node", "en dash"),
        ("to =", "to ＝", "fullwidth equals sign"),
    ],
)
def test_a_pasted_character_is_named(old, new, name, tmp_path, cli):
    recipe = written(tmp_path, DOCUMENTED.replace(old, new))
    code, _, error = cli("apply", TOUR, "--recipe", recipe, "--no-verify", "-o", tmp_path / "out.onnx")
    assert code and name in error


def test_utf16_is_named(tmp_path):
    with pytest.raises(UserError, match="save it as UTF-8"):
        read_recipe(written(tmp_path, DOCUMENTED, "utf-16"))


def test_a_whole_pass_stays_inside_the_body_that_its_step_names(tmp_path):
    session = Session(load(MODELS / "torchjit_if_loop.onnx"), verify=False)
    rule = next(rule for rule in session.rules if rule.name == "fold-constants")
    places = [scope_name(match.root.scope) for match in session.matches(rule) if not match.failed]
    body = next(filter(None, places))
    replay(session, [{"pass": rule.name, "inside": body}])
    left = [scope_name(match.root.scope) for match in session.matches(rule) if not match.failed]
    assert left == [place for place in places if place != body] != []
    assert f'inside = "{body}"' in recipe_text(session.history.applied, tmp_path)
    with pytest.raises(Misfit, match="no body or function"):
        replay(session, [{"pass": rule.name, "inside": "nowhere"}])

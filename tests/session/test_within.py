"""A pass that stays in a part of the model."""

import json

import pytest
from shelf import bytes_of

from graphedit.graph.errors import UserError
from graphedit.graph.ir.model import Model
from graphedit.samples.net import Net
from graphedit.session.passes import passes_named
from graphedit.session.recipe import read_recipe, recipe_text, replay
from graphedit.session.rejected import Misfit
from graphedit.session.session import Session
from graphedit.session.within import Within

NAMES = ["a", 'b, "c"', "d"]


def opened():
    """Each conv has two Pads before it, so the second rewrite is at a node that the first one made."""
    net = Net()
    x = net.input("x", [1, 2, 4, 4])
    for name in NAMES:
        x = net.conv(name, net.pad(f"{name}.2", net.pad(f"{name}.1", x, [(1, 0)] * 2), [(0, 1)] * 2), 2, 2)
    return Session(Model(net.model(x)), verify=False)


def fuse_within(session, *tensors):
    [fuse_pad] = passes_named("fuse-pad", session.rules)
    return session.apply_all(fuse_pad, within=Within(session.model.main, tensors))


def test_it_is_one_step_that_leaves_the_rest_alone():
    session = opened()
    before = bytes_of(session)
    fuse_within(session, *NAMES[1:])
    assert [node.label for node in session.model.main.in_file_order() if node.op == "Pad"] == ["a.1", "a.2"]
    session.undo()
    assert bytes_of(session) == before


def test_a_recipe_takes_the_same_step(tmp_path):
    session, again = opened(), opened()
    step = fuse_within(session, "a.1", *NAMES[1:])
    assert json.loads(step.action["within"]) == NAMES[1:]
    (path := tmp_path / "recipe.toml").write_text(recipe_text([step], tmp_path))
    replay(again, read_recipe(path))
    assert bytes_of(again) == bytes_of(session)
    assert len(again.history.steps) == 1


@pytest.mark.parametrize(
    ("lines", "error", "words"),
    [
        ('within = ["nowhere"]', Misfit, 'writes the tensor "nowhere"'),
        ('within = ["a.1"]', Misfit, "no match there"),
        ("within = []", Misfit, "no match there"),
        ('within = "a"', UserError, "within"),
        ('within = ["a"]\nat = "a"', UserError, "does not go with"),
    ],
)
def test_a_recipe_that_does_not_fit_says_why(tmp_path, lines, error, words):
    (path := tmp_path / "recipe.toml").write_text(f'version = 1\n[[step]]\npass = "fuse-pad"\n{lines}\n')
    with pytest.raises(error, match=words):
        replay(opened(), read_recipe(path))

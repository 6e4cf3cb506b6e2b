import ast
import random
from pathlib import Path

import numpy as np
import pytest

from graphedit.maths import rows
from graphedit.maths.cells import cells_of
from graphedit.passes.catalogue import RULES

LAWS = {f"{rule.name}: {law.name}": law for rule in RULES for law in rule.laws}
SOURCE = Path(__file__).parents[2]


def draws(law, rng):
    while True:
        steps = {name: rng.choice([1, 1, 2, 3]) for name in "ksdbt"}
        sizes = {"i": rng.randint(1, 9), "o": rng.randint(1, 12), "f": rng.choice([0, 0, 1])}
        values = {symbol.name: rng.choice([-1, 0, 0, 1, 2, 3]) for symbol in law.symbols} | steps | sizes
        if all(each.holds.evaluate(values) for each in (*law.conditions, *rows.validity(law.before))):
            yield values


@pytest.mark.parametrize("name", LAWS)
def test_both_sides_of_a_law_hold_the_same_cells(name):
    law, numbers = LAWS[name], np.random.default_rng(0)
    for _, values in zip(range(12), draws(law, random.Random(0)), strict=False):
        assert all(each.holds.evaluate(values) for each in rows.validity(law.after)), values
        inputs = law.old.w.inputs.evaluate(values) if law.old else 1
        shapes = {"x": (1, 1, values["i"]), "w": (1, inputs, values["k"])}
        arrays = {key: numbers.integers(1, 99, shape).astype(float) for key, shape in shapes.items()}
        assert cells_of(law.after, values, arrays).tolist() == cells_of(law.before, values, arrays).tolist(), values


def test_no_condition_is_a_literal():
    trees = {path.name: ast.parse(path.read_text("utf-8")) for path in (SOURCE / "passes").rglob("*.py")}
    calls = [(name, node) for name, tree in trees.items() for node in ast.walk(tree) if isinstance(node, ast.Call)]
    stated = [(name, call) for name, call in calls if getattr(call.func, "attr", "") in ("require", "need", "prefer")]
    assert len(stated) > 40
    assert [(name, call.lineno) for name, call in stated if ast.Constant in map(type, call.args[1:2])] == []

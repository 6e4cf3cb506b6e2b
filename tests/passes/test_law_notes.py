"""What the kit says of a law that no built-in pass has, or of numbers that no sample has."""

from dataclasses import replace

import pytest

from graphedit.graph.analysis.sizes import UNKNOWN
from graphedit.maths import rows
from graphedit.maths.condition import Condition
from graphedit.maths.law import Law
from graphedit.maths.symbols import CONV, i, k, s, t
from graphedit.passes.kit.axes import judge
from graphedit.passes.kit.maths import law_notes
from graphedit.passes.kit.notes import Derivation

CONVOLVED = rows.Conv(rows.Data("x", i), CONV, rows.Weights("w", k))
NUMBERS = {"i": 9, "k": 3, "s": 1, "d": 1, "q₀": 0, "q₁": 0}


def steps(after, **numbers):
    notes = law_notes(Law("mine", CONVOLVED, after), "H", tuple((NUMBERS | numbers).items()))
    return {note.name: note for note in notes if isinstance(note, Derivation)}


@pytest.mark.parametrize(
    ("numbers", "remark"),
    [
        ({}, "as before"),
        ({"i": 3}, "as before"),
        ({"i": 2}, "so there is no output"),
        ({"i": UNKNOWN}, ""),
        ({"q₀": -1}, ""),
    ],
)
def test_a_size_is_as_before_only_if_it_is_known_and_there_was_one(numbers, remark):
    assert steps(CONVOLVED, **numbers)["o"].remark == remark


def test_only_a_slice_with_a_step_pools():
    ops = (rows.Relu(CONVOLVED), rows.Slice(CONVOLVED, 1), rows.Slice(CONVOLVED, step=2))
    assert [steps(op)["o′"].what for op in ops] == ["result", "result", "pooled"]


def test_a_new_amount_that_is_a_formula_gets_a_letter():
    size = steps(replace(CONVOLVED, window=replace(CONV, stride=2 * s)))["o"]
    assert "s′" in size.term.symbolic and size.term.value == 4


@pytest.mark.parametrize(
    ("holds", "numbers", "found"),
    [
        (i < 1, {"i": UNKNOWN}, "it is not at some sizes, on H"),
        ((s > 1) & (t > 1), {"s": 1}, "it is not: s = 1, t = ? on H"),
    ],
)
def test_a_condition_says_what_it_does_not_know(holds, numbers, found):
    assert judge(Condition("it is so", holds, "it is not", "Why."), {"H": numbers}).found == found

import itertools
import operator
import random

import pytest

from graphedit.maths.size import UNKNOWN, Size, at_most, bounds, constant_value, maximum, minimum, variable
from graphedit.maths.window import Window

H, W = variable("height", "H", least=1), variable("width", "W")


def formula(rng, depth):
    """A function of two sizes, which may be numbers or variables."""
    if not depth:
        number = rng.randint(-4, 7)
        return rng.choice([lambda h, w: h, lambda h, w: h, lambda h, w: w, lambda h, w: number])
    left = formula(rng, depth - 1)
    if rng.random() < 0.45:
        op, by = rng.choice([operator.floordiv] * 3 + [operator.mod]), rng.choice([2, 2, 3, 4, 6, -2])
        return lambda h, w: op(left(h, w), by)
    if rng.random() < 0.1:
        return lambda h, w: left(h, w) // h
    right = formula(rng, rng.randrange(depth))
    op = rng.choice([operator.add, operator.add, operator.sub, operator.mul, maximum, minimum])
    return lambda h, w: op(left(h, w), right(h, w))


@pytest.mark.parametrize("seed", range(10))
def test_the_normal_form_has_the_value_of_the_formula_and_stays_in_its_bounds(seed):
    rng = random.Random(seed)
    for compute in (formula(rng, rng.randint(1, 5)) for _ in range(60)):
        normal = compute(H, W)
        (low, high), constant = bounds(normal), constant_value(normal, 64)
        for h, w in itertools.product((1, 2, 3, 7, 12, 101), (0, 1, 5, 64)):
            value = normal.at({"height": h, "width": w}) if isinstance(normal, Size) else normal
            assert value == compute(h, w), normal
            assert low <= value <= high, normal
            assert constant in (None, value), normal


def test_equal_sizes_are_one_object():
    halve = Window(3, 2, begin=1, end=1).output
    assert halve(halve(H)) is (H + 3) // 4 is -(-H // 4)
    assert (H + 2) * W * 6 // ((H + 2) * 2) is 3 * W
    assert (2 * H + 1) // 2 - H == 0
    assert maximum(H + 2, 0) is H + 2
    assert maximum(maximum(H, 5), W) is maximum(W, 5, H, 3)


def test_what_cancels_only_remainder_by_remainder_is_found():
    assert constant_value(H // 2 + (H + 1) // 2 - H) == 0
    assert constant_value(maximum(3 - H % 2, 0) + H % 2) == 3
    assert constant_value(H % 2) is None
    assert constant_value(minimum(H, 1000) - H) is None


def test_an_order_is_given_only_where_it_holds_at_every_size():
    assert [at_most(H % 4, 3), at_most(H, 0), at_most(H, W), at_most(maximum(H - 3, 0), H)] == [True, False, None, True]


def test_nothing_follows_from_a_size_with_no_origin():
    assert {UNKNOWN - UNKNOWN, UNKNOWN + H, maximum(UNKNOWN, UNKNOWN), variable(None, "N") // 2} == {UNKNOWN}
    assert at_most(UNKNOWN, UNKNOWN) is None


def test_a_name_proves_nothing():
    assert variable("another", "H", least=1) - H != 0


@pytest.mark.parametrize(
    ("size", "text"),
    [
        ((H + 1) // 2, "⌈H/2⌉"),
        ((H + 1) // 4, "⌊(H+1)/4⌋"),
        (2 * ((H + 31) // 32), "2·⌈H/32⌉"),
        (W * H - 2, "(H·W−2)"),
        (5 - H, "(5−H)"),
        (maximum(W - 3, 0), "max(W−3,0)"),
        (W // (2 * H), "⌊W/(2·H)⌋"),
        (variable("unnamed") + H, "?"),
    ],
)
def test_a_size_reads_as_it_would_be_written(size, text):
    assert str(size) == text

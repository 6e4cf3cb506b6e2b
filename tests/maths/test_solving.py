import pytest

from graphedit.maths.assuming import Assuming, can_be_one
from graphedit.maths.size import maximum, minimum, variable
from graphedit.maths.solving import every_case, reaching, where_zero

H, W = variable("h", "H"), variable("w", "W")
QUARTER = -(-H // 4)


def test_each_turn_is_another_input_for_the_same_size():
    assert [reaching(QUARTER, 7, turn)["h"] for turn in range(5)] == [28, 27, 26, 25, 28]


@pytest.mark.parametrize(("size", "wanted"), [(2 * QUARTER, 8), (H * W, 9), (H - 3, 7), (minimum(H, 5), 5)])
def test_a_size_that_cannot_be_7_comes_as_near_as_it_can(size, wanted):
    assert size.at(reaching(size, 7)) == wanted


@pytest.mark.parametrize(
    ("size", "text"),
    [
        (H % 2, "H is even"),
        (2 * QUARTER - -(-H // 2), "H is a multiple of 4, or 1 less"),
        (H // 4 % 2, "H is a multiple of 8, or up to 3 more"),
        ((H + 3) % 6 // 2, "H mod 6 is 3 to 4"),
    ],
)
def test_where_a_size_is_zero(size, text):
    found = where_zero(size)
    assert str(found) == text
    assert all((size.at({"h": h}) == 0) == (h % found.modulus in found.allowed) for h in range(100))


@pytest.mark.parametrize("size", [QUARTER - 1, H - W, minimum(H, 50) % 2])
def test_a_size_that_does_not_repeat_has_no_remainders(size):
    assert where_zero(size) is None


def test_the_cases_of_an_amount_that_repeats_are_all_that_there_are():
    amount = H % 3 + QUARTER % 2
    cases = {(size % 2, pad) for size, pad in every_case(QUARTER, 2, [amount])}
    assert cases == {(QUARTER.at({"h": h}) % 2, amount.at({"h": h})) for h in range(1, 500)}


@pytest.mark.parametrize("amount", [maximum(99 - H, 0), H // 100, W % 2])
def test_an_amount_that_does_not_repeat_with_the_size_has_no_cases(amount):
    assert every_case(QUARTER, 2, [amount]) is None


def test_a_tensor_that_exists_rules_out_small_sizes():
    assert Assuming([H - 2]).computed(maximum, H - 1, 0) is H - 1
    assert Assuming([H - 2]).computed(maximum, H - 3, 0) is maximum(H - 3, 0)


def test_which_sizes_can_be_one():
    assert [can_be_one(size) for size in (QUARTER, 2 * H + 1, 2 * QUARTER, H + 2)] == [True, True, False, False]

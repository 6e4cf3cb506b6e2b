from fractions import Fraction

import pytest

from graphedit.teach.typed import Unreadable, read_choice, read_number, read_numbers

FIVES = [
    *("5", " 05 ", "5.", "5.0", "**5**", "`5`", "５", "+5", "5 rows", "o = 5", "7-3+1", "7 − 3 + 1", "7 – 3 + 1 = 5"),
    *("2(3-1)+1", "2·2+1", "2x2+1", "10/2", "9//2+1", "floor(9/2)+1", "⌊9 / 2⌋ + 1", "ceil(9/2)", "5\u00a0"),
]


@pytest.mark.parametrize("text", FIVES)
def test_a_number_as_people_type_it(text):
    assert read_number(text) == 5


def test_a_decimal_keeps_its_point_and_a_stated_result_counts():
    assert (read_number("4.5"), read_number("7-3+1 = 6"), read_number("−2")) == (Fraction(9, 2), 6, -2)


@pytest.mark.parametrize(
    "text",
    ["", "five", "4,5", "4 5", "4 or 5", "o=4 or o=5", "3²", "2**3", "1/0", "(5", "5?", "1e3", "!= 5", "9" * 999],
)
def test_what_is_no_number_is_not_guessed(text):
    with pytest.raises(Unreadable):
        read_number(text)


@pytest.mark.parametrize(
    "text",
    [
        *("4x6", "4 × 6", "4X6", "4*6", "4 by 6", "4, 6", "(4,6)", "[4; 6]", "4 6", "4 and 6", "y = 4x6", "4x6 cells"),
        *("(6-3+1)x(8-3+1)", "6-3+1 x 8-3+1", "2×2, 2×3", "H=4, W=6", "w: 6, h: 4", "6-3+1 = 4, 8-3+1 = 6"),
    ],
)
def test_a_shape_as_people_type_it(text):
    assert read_numbers(text, 2, ("H", "W")) == (4, 6)


@pytest.mark.parametrize("text", ["4", "46", "1x4x6", "a=4, b=6", "4x6 or 6x4", "4x", "4x6 = 24"])
def test_what_is_no_shape_is_not_guessed(text):
    with pytest.raises(Unreadable):
        read_numbers(text, 2, ("H", "W"))


def test_a_list_may_have_negative_numbers():
    assert read_numbers("-1 -2 3", 3) == read_numbers("x = [−1, −2, 3]", 3) == (-1, -2, 3)


OPTIONS = ["It is right.", "The fill is `0`", "It crops"]


@pytest.mark.parametrize(
    "text", ["b", "B", "(b)", "b)", "b.", "**b**", "b) the fill is 0", "the fill is 0", "b - fill"]
)
def test_a_choice_as_people_type_it(text):
    assert read_choice(text, OPTIONS) == 1


@pytest.mark.parametrize("text", ["d", "b or c", "b, c", "b) or c)", "bc", "2", "a fill", "b) it crops"])
def test_what_is_no_choice_is_not_guessed(text):
    with pytest.raises(Unreadable):
        read_choice(text, OPTIONS)

import pytest

from graphedit.graph.analysis.sizes import UNKNOWN, Size
from graphedit.passes.kit.formula import symbol

a, b, c = symbol("a", 7), symbol("b", 3), symbol("c", 2)
HEIGHT = Size("height", label="H")


@pytest.mark.parametrize(
    ("term", "symbolic", "substituted", "value"),
    [
        (c * (b - 1) + 1, "c·(b − 1) + 1", "2·(3 − 1) + 1", 5),
        (a - b - c, "a − b − c", "7 − 3 − 2", 2),
        (a - (b - c), "a − (b − c)", "7 − (3 − 2)", 6),
        (a + (b - c), "a + b − c", "7 + 3 − 2", 8),
        (a - b * c, "a − b·c", "7 − 3·2", 1),
        ((a + b) / c, "(a + b)/c", "(7 + 3)/2", 5),
        ((a - 1) / (b * c), "(a − 1)/(b·c)", "(7 − 1)/(3·2)", 1),
        ((a + c) // c + 1, "⌊(a + c) / c⌋ + 1", "⌊(7 + 2) / 2⌋ + 1", 5),
        ((c - a) // c, "⌊(c − a) / c⌋", "⌊(2 − 7) / 2⌋", -3),
        (a - symbol("p", -2), "a − p", "7 − (−2)", 9),
    ],
)
def test_a_term_shows_the_working_that_gave_its_value(term, symbolic, substituted, value):
    assert (term.symbolic, term.substituted, int(term)) == (symbolic, substituted, value)


def test_a_run_time_size_keeps_its_offset_through_sums_and_units():
    term = (symbol("i", HEIGHT) + c - b) // symbol("s", 1) * 1
    assert (term.value, term.substituted) == (HEIGHT + -1, "⌊(H + 2 − 3) / 1⌋·1")


def test_any_other_arithmetic_on_a_run_time_size_is_unknown():
    i = symbol("i", HEIGHT)
    assert {term.value for term in (i * c, i // c, a - i, i + i)} == {UNKNOWN}


def test_a_size_with_no_name_shows_as_its_symbol():
    assert (symbol("i", UNKNOWN) + c).substituted == "i + 2"


def test_a_run_time_size_is_no_number():
    with pytest.raises(ValueError, match="i has no number"):
        int(symbol("i", HEIGHT))

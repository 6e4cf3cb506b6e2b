import random
from xml.etree import ElementTree

import pytest

from graphedit.draw.web.mathml import MATHML
from graphedit.maths.notation import PYTHON
from graphedit.maths.size import UNKNOWN, variable
from graphedit.maths.term import apply, named, symbol, term

a, b, c = symbol("a", 7), symbol("b", 3), symbol("c", 2)
HEIGHT = variable("height", "H")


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


def test_the_value_of_a_term_with_a_run_time_size_is_its_normal_form():
    i = symbol("i", HEIGHT)
    assert ((i + c - b) // c + 1).working == ["⌊(i + c − b) / c⌋ + 1", "⌊(H + 2 − 3) / 2⌋ + 1", "⌈H/2⌉"]


def test_a_formula_takes_its_numbers_later_and_shows_a_named_step_by_its_name():
    span = named("e", symbol("d") * (symbol("k") - 1) + 1)
    fitted = (symbol("i") - span).at({"i": 9, "k": 3, "d": 2})
    assert fitted.working == ["i − e", "9 − 5", "4"]
    assert span.evaluate({"k": 3}) is None


def test_latex_and_mathml_come_from_the_same_tree():
    size = (symbol("i") + symbol("q₀′") - 1) // symbol("s") * (a + 1)
    assert size.latex == r"\left\lfloor \frac{i + q'_{0} - 1}{s} \right\rfloor \cdot (a + 1)"
    assert "".join(ElementTree.fromstring(f"<math>{size.written(MATHML)}</math>").itertext()) == "⌊i+q0′−1s⌋⋅(a+1)"


def test_a_name_stays_text():
    assert symbol("<b>&").written(MATHML) == "<mi>&lt;b&gt;&amp;</mi>"
    assert symbol(r"\input{x}").latex == r"\backslash input\{x\}"


@pytest.mark.parametrize(
    ("condition", "holds"),
    [(lambda i: i + 1 > 0, True), (lambda i: i > 3, None), (lambda i: (i > 3) & (i < 0), False)],
)
def test_a_condition_on_a_run_time_size_is_true_only_if_it_is_at_every_size(condition, holds):
    assert condition(symbol("i", HEIGHT)).value is holds


@pytest.mark.parametrize("seed", range(5))
def test_the_typed_form_means_to_python_what_the_tree_does(seed):
    rng = random.Random(seed)

    def tree(depth):
        if not depth:
            return rng.choice([a, b, c, term(-2), term(5)])
        op = rng.choice(["+", "-", "*", "//", "%", "ceil", "max", "min", "neg"])
        return apply(op, *(tree(rng.randrange(depth)) for _ in range(1 if op == "neg" else 2)))

    for formula in (tree(4) for _ in range(200)):
        if formula.value is not None:
            assert eval(formula.written(PYTHON), {"a": 7, "b": 3, "c": 2}) == formula.value


def test_a_size_with_no_name_shows_as_its_symbol():
    assert (symbol("i", UNKNOWN) + c).substituted == "i + 2"


def test_a_run_time_size_is_no_number():
    with pytest.raises(ValueError, match="i has no number"):
        int(symbol("i", HEIGHT))

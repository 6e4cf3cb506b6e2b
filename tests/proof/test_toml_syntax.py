"""What the text of a rule means, its limits, and the file that holds it."""

import math

import pytest

from graphedit.graph.errors import UserError
from graphedit.maths.calls import row_text
from graphedit.maths.term import term
from graphedit.passes.toml_rules import syntax
from graphedit.passes.toml_rules.file import RuleFile, read_laws
from graphedit.passes.toml_rules.syntax import Mistake, RuleText, parse_law


def law(before, after="x", *conditions):
    return parse_law(RuleText("mine", before, after, conditions))


@pytest.mark.parametrize("op", syntax.PRIMITIVES)
def test_the_defaults_that_the_editor_lists_are_those_that_hold(op):
    arguments = syntax.PRIMITIVES[op]
    required = [key for key, default in arguments.items() if default is None]
    defaults = [f"{key}={default}" for key, default in arguments.items() if default is not None]
    short, long = (law(f"{op}({', '.join(each)})").before for each in (required, required + defaults))
    assert short == long and row_text(short).startswith(f"{op}(x")


@pytest.mark.parametrize(
    ("text", "value", "shown"),
    [
        ("1.5", 1.5, "1.5"),
        ("2.0", 2, "2"),
        ("+3", 3, "3"),
        ("1 + 1", 2, "1 + 1"),
        ("-inf", -math.inf, "−inf"),
        ("2147483648", 2**31, "2147483648"),
    ],
)
def test_a_fill_is_read_as_it_is_written(text, value, shown):
    fill = term(law(f"pad(x, fill={text})").before.fill)
    assert (fill.value, type(fill.value), fill.symbolic) == (value, type(value), shown)


@pytest.mark.parametrize(
    ("text", "truth"),
    [
        ("p > 0 and p > 1", False),
        ("p > 0 or p > 1", True),
        ("True", True),
        ("False", False),
        ("f < 0.5", True),
        ("f < inf", True),
    ],
)
def test_a_condition_means_what_it_does_in_python(text, truth):
    [condition] = law("pad(x, begin=p, fill=f)", "x", text).conditions
    assert condition.holds.evaluate({"p": 1, "f": 0.25}) is truth


def test_a_constant_condition_is_shown_as_a_comparison():
    assert [each.holds.symbolic for each in law("relu(x)", "x", "True", "False").conditions] == ["0 = 0", "0 = 1"]


def test_a_new_name_needs_only_a_bound_if_after_has_it():
    assert law("relu(x)", "pad(x, begin=h)", "h >= 1") and law("pad(x, begin=p)", "x", "p == 2*h")


def test_texts_at_the_limits_are_read():
    assert law(f"pad(x, begin={'p' * 1986})") and law(f"pad(x, {'-' * 39}1)")


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        ([f"pad(x, begin={'p' * 1987})"], "is too long"),
        ([f"pad(x, {'-' * 40}1)"], "is nested too deeply"),
        (["(" * 199 + "-" * 1500 + "1" + ")" * 199], "nested too deeply"),
        (["\ud800"], "surrogates not allowed"),
        (["pad(x, fill=2147483649)"], "has a number above 2,147,483,648"),
        (["pad(x, begin=inf)"], "has inf, which is not a whole number"),
        (["relu(relu)"], "has relu where data has to stand"),
        (["nn.relu(x)"], "has nn.relu(x) where data has to stand"),
        (["relu(x, 1)"], "gives relu 2 arguments, and it takes x"),
        (["relu(x, **more)"], "gives relu **, which it does not take"),
        (["conv(x, 3)"], "has 3 where the name of weights has to stand"),
        (["pad(x, fill=f, begin=f)"], "uses f as a whole number, and it is a fill already"),
        (["x = relu(x)"], "cannot be read: invalid syntax, at column 3"),
        (["relu(x)", "x", "1 >"], "cannot be read: invalid syntax, at column "),
        (["relu(x)", "x", "1 ? 2"], "cannot be read: invalid syntax, at column 3"),
        (["relu(x)", "x", "0 < 1 in 2"], "which is no comparison"),
        (["relu(x)", "pad(x, fill=g)", "g == 1"], "has g, which before does not"),
        (["pad(pp, q, r)", "pad(pp, begin=ppp)"], "has ppp, which before does not; there are q"),
        (["relu(pp)", "pad(pp, begin=ppp)"], "the closest is pp"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_mistake_has_its_cause(texts, cause):
    with pytest.raises(Mistake) as raised:
        law(*texts)
    assert cause in str(raised.value) and "None" not in str(raised.value) and "column 0" not in str(raised.value)


RULE = '[[rule]]\nname = "r"\nbefore = "pad(x, begin=p)"\nafter = "x"\n'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"version = 2\n{RULE}", "version"),
        (f"version = 1\nauthor = 'me'\n{RULE}", "author"),
        ("version = 1\n", "rule is missing"),
        ("version = 1\nrule = []\n", "is empty"),
        (f"version = 1\n{RULE}unless = []\n", "unless"),
        (f"version = 1\n{RULE}{RULE}", "as that of an earlier rule is"),
    ],
    ids=lambda each: "" if "\n" in each else each,
)
def test_a_mistake_in_the_file_has_its_cause(text, cause, tmp_path):
    (path := tmp_path / "my.toml").write_text(text)
    with pytest.raises(UserError) as raised:
        read_laws(path)
    assert cause in str(raised.value).removeprefix(str(path))


def test_one_condition_needs_no_list(tmp_path):
    (path := tmp_path / "my.toml").write_text(f'version = 1\n{RULE}if = "p == 0"\n')
    assert RuleFile.at(path).rules == [RuleText("r", "pad(x, begin=p)", "x", ("p == 0",))]


A, B, C, NEW = (RuleText(name, "relu(relu(x))", "relu(x)") for name in ("a", "b", "größe", "new"))


@pytest.mark.parametrize(
    ("rule", "edited", "saved", "is_lost"),
    [
        (NEW, NEW, [A, B, C, NEW], False),
        (NEW, B, [A, NEW, C], False),
        (changed := B._replace(after="x"), B, [A, changed, C], False),
        (changed, NEW, [A, changed, C], True),
        (changed, A, [changed, C], True),
    ],
)
def test_a_saved_rule_takes_the_place_of_the_edited_one_and_of_its_namesake(rule, edited, saved, is_lost, tmp_path):
    file = RuleFile.at(path := tmp_path / "my.toml")
    for each in (A, B, C):
        assert file.loss_in_saving(each, each) == ""
        file = file.saved_with(each, each)
    assert file.loss_in_saving(rule, edited) == f'{path} has another rule "b", which would be replaced.' * is_lost
    assert file.saved_with(rule, edited).rules == RuleFile.at(path).rules == saved
    assert "größe" in path.read_text("utf-8")


def test_saving_warns_of_lost_comments_and_refuses_a_name_that_could_not_be_read(tmp_path):
    (path := tmp_path / "my.toml").write_text(f"version = 1  # mine\n{RULE}")
    assert RuleFile.at(path).loss_in_saving(A, A) == f"{path} is written anew, without its comments."
    with pytest.raises(UserError, match="may have only letters"):
        RuleFile.at(path).saved_with(A._replace(name="a,b"), A)

"""Questions from the rules' own laws. Nothing here knows a formula: it draws numbers, and asks the law."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...maths.cells import Cells, cells_of
from ...maths.condition import Condition
from ...maths.law import Law
from ...maths.rows import Row, Windowed, ops_of, validity
from ...maths.term import Term
from ...maths.window import Window
from ...passes.kit.notes import Derivation, Remark
from ..asking import about_cells, about_maths, together
from ..by_hand import small_input, small_weights, written
from ..figures.figure import Figure
from ..question import Given, Question
from .dice import Dice

Numbers = dict[str, int]
Picture = Callable[[Sequence[float], Sequence[float], Window, Numbers], Figure]
"""Of the input, the weights, the window and all the numbers."""

MOST_DRAWS = 10_000


@dataclass(frozen=True)
class Setting:
    """Some ops in words, and the numbers that they may be given."""

    row: Row
    story: str
    """Markdown, in which `{k}` stands for `k = 3`."""
    ranges: Mapping[str, Sequence[int]]
    picture: Picture | None = None

    def told(self, numbers: Numbers) -> str:
        return self.story.format_map({name: f"`{name} = {written(value)}`" for name, value in numbers.items()})

    def draw(self, dice: Dice, wanted: Callable[[Numbers], object] = lambda _: True) -> Numbers:
        """Numbers at which the ops are valid."""
        requirements = validity(self.row)
        for _ in range(MOST_DRAWS):
            numbers = {name: dice.pick(self.ranges[name]) for name in sorted(self.ranges)}
            if not _failing(requirements, numbers) and wanted(numbers):
                return numbers
        raise ValueError(f"no numbers fit {self.story}")

    def varied(self, changes: Mapping[str, Sequence[int]]) -> Setting:
        return replace(self, ranges={**self.ranges, **changes})

    def figure(self, numbers: Numbers, inputs: Sequence[float] = (), weights: Sequence[float] = ()) -> Figure | None:
        inputs = inputs or [small_input((place,)) for place in range(numbers["i"])]
        window = next(op for op in ops_of(self.row) if isinstance(op, Windowed)).window.at(numbers)
        return self.picture and self.picture(inputs, weights or _weights(numbers), window, numbers)


def size(setting: Setting, dice: Dice) -> Question:
    numbers = setting.draw(dice, lambda each: 2 <= int(setting.row.size.at(each)) <= 16)
    question = _derived([setting.row.size], numbers)
    return _pictured(question, f"{setting.told(numbers)}\n\n**What is the output size `o`?**", setting.figure(numbers))


def cell(setting: Setting, dice: Dice) -> Question:
    numbers = setting.draw(dice, lambda each: 3 <= int(setting.row.size.at(each)) <= 12)
    inputs = [dice.pick(range(1, 6)) for _ in range(numbers["i"])]
    weights = dice.shuffled(range(1, 6))[: numbers["k"]]
    figure = setting.figure(numbers, inputs, weights)
    assert figure
    # A cell with one product or none would not show whether the idea is understood.
    most = max(len(each.sources) for each in figure.named("y"))
    asked = dice.pick([each for each in figure.named("y") if len(each.sources) == most])
    given = f"The input is `x = {_listed(inputs)}`, and the kernel `w = {_listed(weights)}`. Cells count from 0."
    return replace(about_cells(figure, [asked]), text=f"{setting.told(numbers)}\n\n{given} **What is `{asked.name}`?**")


def new_window(setting: Setting, law: Law, fields: Sequence[str], asking: str, dice: Dice) -> Question:
    """The `fields` of the window that the rewrite writes."""
    assert law.new
    terms: list[Term] = [getattr(law.new.window, name) for name in fields]

    def is_plain(numbers: Numbers) -> bool:
        has_pad = numbers["p₀"] or numbers["p₁"]
        return bool(has_pad) and not _failing(law.conditions, numbers) and min(int(t.at(numbers)) for t in terms) >= 0

    numbers = setting.draw(dice, is_plain)
    return _pictured(_derived(terms, numbers), f"{setting.told(numbers)}\n\n{asking}", setting.figure(numbers))


def legality(setting: Setting, law: Law, asking: str, dice: Dice) -> Question:
    """At most one condition fails, and then the rewrite really goes wrong: a fill that is cropped away would not."""

    def is_clear(numbers: Numbers) -> bool:
        if _failing(conditions, numbers) != broken:
            return False
        inputs = [small_input((place,)) for place in range(numbers["i"])]
        return not broken or bool(_failing(validity(law.after), numbers)) or _differ(law, numbers, inputs)

    conditions = sorted(law.conditions, key=_symbols)  # a sheet must not change when the rule lists them otherwise
    broken = dice.pick([[], *([condition] for condition in conditions)])
    numbers = setting.draw(dice, is_clear)
    options = ["Yes.", *(f"No: {condition.otherwise}." for condition in conditions)]
    steps = _lines((part for each in conditions for part in each.holds.walk()), numbers)
    ticks = [Remark("", "", _ticked(condition, numbers)) for condition in conditions]
    hints = [
        "One of the conditions fails.",
        *(f"That is not so: {c.holds.at(numbers).substituted}." for c in conditions),
    ]
    return Question(
        (1 + conditions.index(broken[0]) if broken else 0,),
        [*steps, *ticks, *(Remark("", "", condition.why) for condition in broken)],
        f"{setting.told(numbers)}\n\n{asking}",
        options=options,
        slips={(option,): hint for option, hint in enumerate(hints)},
    )


def breaking(setting: Setting, law: Law, claim: str, hint: str, dice: Dice) -> Question:
    """An input with one cell that is not 0, where few such inputs show that the two sides differ."""

    def breakers(numbers: Numbers) -> list[tuple[int, ...]]:
        if _failing(validity(law.after), numbers) or _differ(law, numbers, [0] * numbers["i"]):
            return []
        places = range(numbers["i"])
        tried = (tuple(sign * (n == at) for n in places) for sign, at in itertools.product((1, -1), places))
        return [inputs for inputs in tried if _differ(law, numbers, inputs)]

    def objection(given: Given) -> str:
        if sum(map(bool, given)) != 1 or max(map(abs, given)) > 1e6:
            return "All cells but one have to be 0, and that one a small number."
        if _differ(law, numbers, inputs := [float(number) for number in given]):
            return ""
        return f"Both sides give {_listed(_outputs(law, numbers, inputs)[0])}. {hint}"

    numbers = setting.draw(dice, lambda each: 0 < len(breakers(each)) <= 2)
    example = breakers(numbers)[0]
    sides = zip(("before", "after"), _outputs(law, numbers, example), strict=True)
    working = [Remark("", "", hint), *(Remark("", "", f"{side}: y = {_listed(cells)}") for side, cells in sides)]
    asking = f"**Find an input on which that is wrong:** {numbers['i']} numbers, all 0 but one."
    return Question(example, working, f"{setting.told(numbers)} {claim}\n\n{asking}", objection=objection)


def _outputs(law: Law, numbers: Numbers, inputs: Sequence[float]) -> list[Cells]:
    arrays = {"x": np.array([[inputs]], float), "w": np.array([[_weights(numbers)]], float)}
    return [cells_of(side, numbers, arrays).ravel() for side in (law.before, law.after)]


def _differ(law: Law, numbers: Numbers, inputs: Sequence[float]) -> bool:
    before, after = _outputs(law, numbers, inputs)
    return not np.array_equal(before, after)


def _derived(terms: Sequence[Term], numbers: Numbers) -> Question:
    lines = [_lines(term.walk(), numbers) for term in terms]
    return together([about_maths(own[-1], own[:-1]) for own in lines], [term.name for term in terms])


def _lines(parts: Iterable[Term], numbers: Numbers) -> list[Derivation]:
    named = dict.fromkeys(part for part in parts if part.op == "named")
    return [Derivation("", part.what, part.name, part.definition.at(numbers)) for part in named]


def _pictured(question: Question, text: str, figure: Figure | None) -> Question:
    return replace(question, text=text, figure=figure and figure.concealed(), solved=figure)


def _failing(conditions: Sequence[Condition], numbers: Numbers) -> list[Condition]:
    return [condition for condition in conditions if not condition.holds.evaluate(numbers)]


def _ticked(condition: Condition, numbers: Numbers) -> str:
    holds = condition.holds.at(numbers)
    return f"{'✓' if holds.value else '✗'} {condition.claim}: {holds.symbolic}"


def _symbols(condition: Condition) -> list[str]:
    return sorted({part.name for part in condition.holds.walk() if part.op == "symbol"})


def _weights(numbers: Numbers) -> list[float]:
    return small_weights([numbers["k"]]).tolist()


def _listed(numbers: Iterable[float]) -> str:
    return ", ".join(written(float(number)) for number in numbers)

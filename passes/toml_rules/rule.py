"""A law from a rule file as a pass: find its `before`, judge its conditions on each axis, spell `after`."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from ...graph.errors import Undecided
from ...maths import rows
from ...maths.calls import amounts_of, is_idle
from ...maths.law import Law
from ...maths.proof.cases import Numbers
from ...maths.proof.claim import Claim, data_of, valid
from ...maths.proof.search import Search
from ...maths.term import Values, term
from ..kit.axes import judge
from ..kit.rule import Build, Purpose, Rule
from ..kit.site import Site, Unmet
from .matcher import Chain, op_type
from .speller import Step, need_spelling, spell

NO_BIAS = "A conv in a rule has no bias. This rule moves cells past the conv that would then gain or lose it."
MOST_TRIALS = 512
"""With a bias, where the size is only known at run time."""


def rule_of(law: Law) -> Rule:
    def body(site: Site) -> Build | None:
        if (chain := Chain.ending_at(site, law)) is None:
            return None
        site.involve(*chain.nodes.values())
        site.laws.append(law)
        read = chain.read()
        axes = dict(zip(chain.axes, chain.bind(read), strict=True))
        site.conditions += [judge(condition, axes) for condition in law.conditions]
        _need_valid(site, law, axes)
        old = [Step.of(op, amounts) for op, amounts in zip(chain.nodes, read, strict=True)]
        busy = (op for op in rows.ops_of(law.after) if not all(is_idle(op, values) for values in axes.values()))
        new = [Step.at(op, [*axes.values()]) for op in busy]
        if [step.meaning for step in old] == [step.meaning for step in new]:
            return None  # it would match for ever
        need_spelling(chain, new)
        _require_bias_kept(chain, [*axes.values()])
        _show(site, law, axes)
        return lambda draft: draft.replace(site.root.outputs[0], spell(draft, chain, new))

    body.__doc__ = f"{_outline(law.before)}  ⇒  {_outline(law.after)}"
    roots = {op_type(law.before)} if isinstance(law.before, rows.Op) else set[str]()
    return Rule(law.name, roots, body, Purpose.OWN, laws=(law,))


def _outline(row: rows.Row) -> str:
    return " → ".join(map(op_type, rows.ops_of(row))) or "nothing"


def _need_valid(site: Site, law: Law, axes: Mapping[str, Values]) -> None:
    """What is not known before a run, such as that a cell is left, is for the proof to vouch for."""
    for condition in valid(law.after):
        if any(condition.holds.evaluate(values) is False for values in axes.values()):
            site.conditions.append(judge(condition, axes))
            raise Unmet


def _require_bias_kept(chain: Chain, axes: Sequence[Values]) -> None:
    if biases := [bias for conv in chain.convs.values() if (bias := conv.operand("bias"))]:
        lost = any(_fails_for_its_bias(chain.law, tuple(values.items())) for values in axes)
        found = f"the two sides differ by {biases[0]}"
        chain.site.require("the rule holds with a bias too", not lost, found, NO_BIAS, quiet=True)


@lru_cache(maxsize=1024)
def _fails_for_its_bias(law: Law, values: tuple[tuple[str, object], ...]) -> bool:
    """A rule that is wrong without one as well is left to the check, which says so more plainly."""
    numbers: Numbers = {name: value for name, value in values if isinstance(value, int | float)}
    name = data_of(law.before).size.name
    cases = [numbers] if name in numbers else [numbers | {name: size} for size in trial_sizes(law.before, numbers)]
    biased, plain = Search(Claim(law, biased=True)), Search(Claim(law))
    return any(biased.at(case) and not plain.at(case) for case in cases)


def trial_sizes(row: rows.Row, values: Values) -> range:
    """One with each remainder of the strides, which decides the last cell. All have room for windows and borders."""
    room, period = 0, 1
    for op in rows.ops_of(row):
        amounts: dict[str, Any] = {key: term(each).evaluate(values) for key, each in amounts_of(op).items()}
        span = amounts.get("kernel", 1) * amounts.get("dilation", 1)
        room += period * (span + abs(amounts.get("begin", 0)) + abs(amounts.get("end", 0)))
        period *= amounts.get("stride", 1) * amounts.get("step", 1)
    if period > MOST_TRIALS:
        raise Undecided(f"a stride of {period:,} has too many remainders to try the rule with a bias")
    return range(room, room + period)


def _show(site: Site, law: Law, axes: Mapping[str, Values]) -> None:
    for axis, values in axes.items():
        for op in rows.ops_of(law.after):
            for key, amount in amounts_of(op).items():
                if (formula := term(amount)).operands and formula.value is None:
                    site.derive(axis, op_type(op), key, formula.at(values))
        for side, row in (("before", law.before), ("after", law.after)):
            size = row.size.definition
            for step in dict.fromkeys(each for each in size.walk() if each.op == "named"):
                site.derive(axis, side, step.name, step.definition.at(values), step.what)
            site.derive(axis, side, "size", size.at(values))

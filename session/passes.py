"""What `-p` names: a rule, or `tidy`, which is several."""

from collections.abc import Sequence
from typing import NamedTuple

from ..passes.catalogue import TIDY, rules_named
from ..passes.kit.rule import Rule


class Pass(NamedTuple):
    name: str
    rules: tuple[Rule, ...]


def passes_named(names: str, known: Sequence[Rule]) -> list[Pass]:
    """The passes of a comma-separated list, in its order."""
    listed = [name.strip() for name in names.split(",") if name.strip()] or [names]
    tidy = ",".join(rule.name for rule in TIDY)
    return [Pass(name, tuple(rules_named(tidy if name == "tidy" else name, known))) for name in listed]


def rules_in(names: str, known: Sequence[Rule]) -> list[Rule]:
    return list(dict.fromkeys(rule for each in passes_named(names, known) for rule in each.rules))

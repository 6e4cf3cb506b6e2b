"""A file of rules, version 1."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...graph.errors import UserError
from ...graph.io.toml_file import Table, read_toml
from ...graph.io.typed_text import read_text
from ...maths.law import Law
from .syntax import Mistake, RuleText, parse_law

VERSION = 1
_NAME = re.compile(r"\w[\w.-]*( [\w.-]+)*")
_NAME_ADVICE = "may have only letters, digits, dashes, dots and spaces"


def read_laws(path: Path) -> list[Law]:
    laws: list[Law] = []
    for table, text in _texts(path):
        try:
            laws.append(parse_law(text))
        except Mistake as mistake:
            raise table.error(mistake.part, f"{mistake.part} {mistake}") from None
    return laws


@dataclass(frozen=True)
class RuleFile:
    """One that is being edited. It need not exist yet, and its rules may have mistakes."""

    path: Path
    rules: Sequence[RuleText]

    @staticmethod
    def at(path: Path) -> RuleFile:
        exists = os.path.exists(path)  # noqa: PTH110 (pathlib's raises on a name that is too long)
        return RuleFile(path, [text for _, text in _texts(path)] if exists else [])

    @property
    def text(self) -> str:
        def quoted(value: object) -> str:
            return json.dumps(value, ensure_ascii=False)

        tables = (
            f"\n[[rule]]\nname = {quoted(rule.name)}\nbefore = {quoted(rule.before)}\nafter = {quoted(rule.after)}\n"
            f"if = {quoted(list(rule.conditions))}\n"
            for rule in self.rules
        )
        return f"version = {VERSION}\n{''.join(tables)}"

    def loss_in_saving(self, rule: RuleText, edited: RuleText) -> str:
        """A sentence, or nothing. `edited` is what the rule was before it was changed."""
        if any(other.name == rule.name and other != edited for other in self.rules):
            return f'{self.path} has another rule "{rule.name}", which would be replaced.'
        has_comments = self.rules and "#" in read_text(self.path, "plugin")
        return f"{self.path} is written anew, without its comments." if has_comments else ""

    def saved_with(self, rule: RuleText, edited: RuleText) -> RuleFile:
        if not _NAME.fullmatch(rule.name):
            raise UserError(f"The rule's name {_NAME_ADVICE}.")
        kept = (rule if other == edited or other.name == rule.name else other for other in self.rules)
        saved = RuleFile(self.path, list(dict.fromkeys([*kept, rule])))
        try:
            self.path.write_text(saved.text, "utf-8")
        except OSError as error:
            raise UserError(f"Cannot save to {self.path}: {error.strerror}.") from None
        return saved


def _texts(path: Path) -> Iterator[tuple[Table, RuleText]]:
    file = read_toml(path, "plugin")
    file.require_version(VERSION)
    file.only(["version", "rule"])
    if not (tables := file.tables("rule", required=True)):
        raise file.mistake("rule", "is empty")
    names: set[str] = set()
    for table in tables:
        table.only(["name", "before", "after", "if"])
        name, one = table.get("name", str), table.values.get("if")
        if not _NAME.fullmatch(name):
            raise table.mistake("name", f'is "{name}", and {_NAME_ADVICE}')
        if name in names:
            raise table.mistake("name", f'is "{name}", as that of an earlier rule is')
        names.add(name)
        conditions = [one] if isinstance(one, str) else table.list_of("if", str, [])
        before, after, *conditions = (
            " ".join(text.split()) for text in (table.get("before", str), table.get("after", str), *conditions)
        )
        yield table, RuleText(name, before, after, tuple(conditions))

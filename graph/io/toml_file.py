"""Reading and validating TOML, for every format of ours. A mistake is told with its file, line, key and cause.

target = read_toml(path, "target")
target.require_version(1)
for limit in target.tables("limit"):
    limit.only(["ops", "source"])     # npu.toml, line 7: limit[2].op is not a known key; the closest is ops.
"""

from __future__ import annotations

import bisect
import json
import re
import tomllib
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from ..errors import UserError
from .typed_text import advice, lookalike_advice, read_text

T = TypeVar("T")
Keys = tuple[str | int, ...]

_KINDS: dict[type, str] = {int: "a whole number", bool: "true or false", str: "text", list: "a list", dict: "a table"}


def read_toml(path: Path, kind: str) -> Table:
    """`kind` is what the file is to the user, such as "recipe"."""
    return parse_toml(read_text(path, kind), path)


def parse_toml(text: str, path: Path, first_line: int = 1) -> Table:
    """`first_line` is for TOML that stands inside another file."""
    source = _Source(path, text.split("\n"), first_line)
    try:
        return Table(tomllib.loads(text), source)
    except (ValueError, RecursionError) as error:
        found = re.search(r" \(at line (\d+), column (\d+)", str(error))
        index, column = (int(found[1]) - 1, int(found[2]) - 1) if found else (text.rstrip().count("\n"), 0)
        cause = f"this is not TOML: {str(error).partition(' (at ')[0]}"
        line = source.lines[index]
        if line.lstrip().startswith("```"):
            cause = "this is a Markdown fence and not TOML; take that line out"
        raise source.error(index, cause, line[column : column + 1] + line) from None


@dataclass(frozen=True)
class Table:
    """A TOML table that knows where it stands. Each method raises `UserError` for what is not as it asks."""

    values: dict[str, Any]
    _source: _Source
    _keys: Keys = ()

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def get(self, key: str, kind: type[T], default: T | None = None) -> T:
        """Without a default, the key has to be there."""
        if key in self.values:
            return self.typed(key, self.values[key], kind)
        if default is None:
            raise self.mistake(key, "is missing")
        return default

    def choice(self, key: str, choices: Collection[str]) -> str:
        if (value := self.get(key, str)) not in choices:
            raise self.mistake(key, f'cannot be "{value}"{advice(value, choices)}')
        return value

    def list_of(self, key: str, kind: type[T], default: list[T] | None = None) -> list[T]:
        return [self.typed(key, each, kind) for each in self.get(key, list[Any], default)]

    def table(self, key: str) -> Table:
        """An empty one if it is missing."""
        return replace(self, values=self.get(key, dict[str, Any], {}), _keys=(*self._keys, key))

    def tables(self, key: str, required: bool = False) -> list[Table]:
        """Those written as `[[key]]`."""
        if isinstance(self.values.get(key), dict):
            raise self.mistake(key, f"is one table; write [[{key}]] above each")
        tables: list[Table] = []
        for index, values in enumerate(self.get(key, list[Any], None if required else [])):
            place = replace(self, values={}, _keys=(*self._keys, key, index))
            tables.append(replace(place, values=place.typed("", values, dict[str, Any])))
        return tables

    def typed(self, key: str, value: Any, kind: type[T]) -> T:
        """For the value of `key`, or a part of it."""
        plain = getattr(kind, "__origin__", kind)
        if type(value) is not plain:  # not isinstance, to which true is a number
            raise self.mistake(key, f"is {value!r}, and has to be {_KINDS[plain]}")
        return value

    def only(self, known: Collection[str]) -> None:
        for key in self.values:
            if key not in known:
                raise self.mistake(key, f"is not a known key{advice(key, known)}")

    def require_version(self, version: int) -> None:
        if "version" not in self:
            raise self.mistake("version", f"is missing; begin with `version = {version}`")
        if (found := self.get("version", int)) != version:
            raise self.mistake("version", f"is {found}, and this graphedit reads version {version}")

    def mistake(self, key: str, cause: str) -> UserError:
        """`cause` follows the key's name, as in "is missing". The key "" stands for the table itself."""
        names = (f"[{each + 1}]" if isinstance(each, int) else f".{each}" for each in (*self._keys, key) if each != "")
        return self.error(key, f"{''.join(names).removeprefix('.')} {cause}")

    def error(self, key: str, message: str) -> UserError:
        """Any message, at the line of the key, or of the table if it has no such key."""
        index = self._source.index_of((*self._keys, key) if key in self else self._keys)
        suspect = json.dumps([key, self.values.get(key)], ensure_ascii=False, default=str)
        return self._source.error(index, message, suspect)


@dataclass(frozen=True)
class _Source:
    path: Path
    lines: list[str]
    first_line: int

    def error(self, index: int, message: str, suspect: str) -> UserError:
        line = self.first_line + index
        return UserError(f"{self.path}, line {line}: {message.rstrip('.')}.{lookalike_advice(suspect)}")

    def index_of(self, keys: Keys) -> int:
        """tomllib keeps no places. A key stands just behind the longest beginning of the text that lacks it."""
        counts = range(len(self.lines) + 1)
        first = bisect.bisect_left(counts, True, key=lambda count: _holds(self._beginning(count)[1], keys))
        return self._beginning(first - 1)[0]

    def _beginning(self, most: int) -> tuple[int, dict[str, Any]]:
        """The longest that is TOML by itself: how many lines, and what they hold."""
        for count in range(most, 0, -1):
            with suppress(ValueError):
                return count, tomllib.loads("\n".join([*self.lines[:count], ""]))
        return 0, {}


def _holds(value: Any, keys: Keys) -> bool:
    try:
        for key in keys:
            value = value[key]
    except LookupError:
        return False
    return True

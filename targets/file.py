"""Reading a target from its TOML file. docs/targets.md has the format."""

from __future__ import annotations

import difflib
import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any, TypeVar

import onnx

from ..graph.errors import UserError
from .measures import MEASURES, OPS
from .target import Bound, Limit, Target

VERSION = 1
_FOLDER = Path(__file__).parent
_TOO_MANY_TO_LIST = 40
_KINDS: dict[type, str] = {int: "a whole number", bool: "true or false", str: "text", list: "a list", dict: "a table"}

Table = dict[str, Any]
T = TypeVar("T")


class _Mistake(Exception):
    def __init__(self, key: str, cause: str) -> None:
        super().__init__(f"{key} {cause}")


def shipped_targets() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.toml"))


def load_target(name_or_path: str) -> Target:
    shipped = shipped_targets()
    path = _FOLDER / f"{name_or_path}.toml" if name_or_path in shipped else Path(name_or_path)
    try:
        return _target(tomllib.loads(path.read_text("utf-8-sig")), path.stem)
    except FileNotFoundError:
        raise UserError(
            f'There is no target "{name_or_path}"; name one of {", ".join(shipped)}, or a TOML file.'
        ) from None
    except OSError as error:
        raise UserError(f"Cannot read the target {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise UserError(f"The target {path} is not TOML in UTF-8: {error}.") from None
    except _Mistake as mistake:
        raise UserError(f"In the target {path}, {mistake}.") from None


def _target(table: Table, stem: str) -> Target:
    if (version := _required(table, "", "version", int)) != VERSION:
        raise _Mistake("version", f"is {version}, and this graphedit reads version {VERSION}")
    _only(table, "", ("version", "name", "about", "sources", "added", "limit"))
    named: Table = _typed(table.get("sources", {}), "sources", dict[str, Any])
    sources = {key: _typed(text, f"sources.{key}", str) for key, text in named.items()}
    limits: list[Limit] = []
    for number, entry in enumerate(_required(table, "", "limit", list[Any]), 1):
        limits += _limits(_typed(entry, f"limit[{number}]", dict[str, Any]), f"limit[{number}].", sources)
    listed = _listed(_typed(table["added"], "added", dict[str, Any]), sources) if "added" in table else None
    name, about = _typed(table.get("name", stem), "name", str), _typed(table.get("about", ""), "about", str)
    return Target(name, about, tuple(limits), listed)


def _limits(table: Table, where: str, sources: dict[str, str]) -> list[Limit]:
    _only(table, where, ("ops", "when", "source", *MEASURES))
    ops = _ops(table, where, OPS)
    cases = _typed(table.get("when", {}), f"{where}when", dict[str, Any])
    _only(cases, f"{where}when.", MEASURES)
    when = tuple((key, _bound(value, f"{where}when.", key, ops)) for key, value in cases.items())
    bounds = {key: _bound(value, where, key, ops) for key, value in table.items() if key in MEASURES}
    if not bounds or not ops:
        raise _Mistake(where[:-1], "limits nothing; give it an op and a key such as kernel = { max = 7 }")
    return [Limit(key, bound, _source(table, where, sources), ops, when) for key, bound in bounds.items()]


def _listed(table: Table, sources: dict[str, str]) -> Limit:
    _only(table, "added.", ("ops", "source"))
    ops = _ops(table, "added.", {schema.name for schema in onnx.defs.get_all_schemas()})
    return Limit("listed_op", Bound((True,)), _source(table, "added.", sources), ops)


def _ops(table: Table, where: str, known: Collection[str]) -> frozenset[str]:
    ops = [_typed(op, f"{where}ops", str) for op in _required(table, where, "ops", list[Any])]
    for op in ops:
        if op not in known:
            raise _Mistake(f"{where}ops", f'names "{op}", which is not an op that it can name{_advice(op, known)}')
    return frozenset(ops)


def _source(table: Table, where: str, sources: dict[str, str]) -> str:
    """A key of [sources], or the citation itself."""
    source = _required(table, where, "source", str)
    return sources.get(source, source)


def _bound(value: Any, where: str, name: str, ops: frozenset[str]) -> Bound:
    key, measure = where + name, MEASURES[name]
    if strangers := sorted(ops - measure.ops):
        raise _Mistake(key, f"is not something that a {strangers[0]} has")
    written = value.__class__
    if written is dict and measure.kind is int:
        ends: Table = value
        _only(ends, f"{key}.", ("min", "max"))
        least, most = (_typed(ends[end], f"{key}.{end}", int) if end in ends else None for end in ("min", "max"))
        if not ends or (least is not None and most is not None and least > most):
            raise _Mistake(key, "needs a min or a max, and the min may not be above the max")
        return Bound((), least, most)
    choices: list[Any] = value if written is list and measure.kind is not bool else [value]
    if not choices:
        raise _Mistake(key, "is an empty list, which allows nothing")
    return Bound(tuple(_typed(choice, key, measure.kind) for choice in choices))


def _required(table: Table, where: str, key: str, kind: type[T]) -> T:
    if key not in table:
        raise _Mistake(where + key, "is missing")
    return _typed(table[key], where + key, kind)


def _typed(value: Any, key: str, kind: type[T]) -> T:
    plain = getattr(kind, "__origin__", kind)
    if type(value) is not plain:  # not isinstance, to which true is a number
        raise _Mistake(key, f"is {value!r}, and has to be {_KINDS[plain]}")
    return value


def _only(table: Table, where: str, known: Collection[str]) -> None:
    for key in table:
        if key not in known:
            raise _Mistake(where + key, f"is not a known key{_advice(key, known)}")


def _advice(word: str, known: Collection[str]) -> str:
    if close := difflib.get_close_matches(word, known, 1):
        return f"; the closest is {close[0]}"
    return f"; those are {', '.join(sorted(known))}" if len(known) < _TOO_MANY_TO_LIST else ""

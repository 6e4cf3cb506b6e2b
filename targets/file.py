"""Reading a target from its TOML file. docs/targets.md has the format."""

from __future__ import annotations

import os
from collections.abc import Collection
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import onnx

from ..graph.errors import UserError
from ..graph.io.toml_file import Table, read_toml
from ..graph.io.typed_text import advice
from .compilers.backend import BACKENDS, Backend
from .measures import MEASURES
from .target import EVERY_OP, Bound, Cases, Limit, Target

VERSION = 1
_FOLDER = Path(__file__).parent


def shipped_targets() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.toml"))


def load_target(name_or_path: str) -> Target:
    shipped = shipped_targets()
    path = _FOLDER / f"{name_or_path}.toml" if name_or_path in shipped else Path(name_or_path)
    if not os.path.exists(path):  # noqa: PTH110 (pathlib's raises on a name that is too long)
        raise UserError(f'There is no target "{name_or_path}"; name one of {", ".join(shipped)}, or a TOML file.')
    return _target(read_toml(path, "target"), path.stem)


def _target(table: Table, stem: str) -> Target:
    table.require_version(VERSION)
    table.only(("version", "name", "about", "sources", "added", "limit", "compiler"))
    named = table.table("sources")
    sources = {key: named.get(key, str) for key in named.values}
    limits = [
        limit for entry in table.tables("limit", required="compiler" not in table) for limit in _limits(entry, sources)
    ]
    listed = _listed(table.table("added"), sources) if "added" in table else None
    compiler = _compiler(table.table("compiler")) if "compiler" in table else None
    return Target(table.get("name", str, stem), table.get("about", str, ""), tuple(limits), listed, compiler)


def _compiler(table: Table) -> Backend:
    """Only one that graphedit knows, with only its own options: a target file never names code to run."""
    backend = BACKENDS[table.choice("name", BACKENDS)]
    table.only(("name", *backend.options))
    return replace(backend, options={key: table.get(key, int, value) for key, value in backend.options.items()})


def _limits(table: Table, sources: dict[str, str]) -> list[Limit]:
    table.only(("ops", "when", "unless", "risk", "source", *MEASURES))
    ops = _ops(table, _onnx_ops() - {"ConvInteger", "QLinearConv"} | {EVERY_OP})
    when, unless = (_cases(table.table(key), ops) for key in ("when", "unless"))
    bounds = {key: _bound(table, key, ops) for key in table.values if key in MEASURES}
    if not bounds or not ops:
        raise table.mistake("", "limits nothing; give it an op and a key such as kernel = { max = 7 }")
    source, is_risk = _source(table, sources), table.get("risk", bool, False)
    return [Limit(key, bound, source, ops, when, unless, is_risk) for key, bound in bounds.items()]


def _cases(table: Table, ops: frozenset[str]) -> Cases:
    table.only(MEASURES)
    return tuple((key, _bound(table, key, ops)) for key in table.values)


@cache
def _onnx_ops() -> frozenset[str]:
    return frozenset(schema.name for schema in onnx.defs.get_all_schemas())


def _listed(table: Table, sources: dict[str, str]) -> Limit:
    table.only(("ops", "source"))
    ops = _ops(table, _onnx_ops())
    return Limit("listed_op", Bound((True,)), _source(table, sources), ops)


def _ops(table: Table, known: Collection[str]) -> frozenset[str]:
    ops = table.list_of("ops", str)
    for op in ops:
        if op not in known:
            raise table.mistake("ops", f'names "{op}", which is not an op that it can name{advice(op, known)}')
    return frozenset(ops)


def _source(table: Table, sources: dict[str, str]) -> str:
    """A key of [sources], or the citation itself."""
    source = table.get("source", str)
    return sources.get(source, source)


def _bound(table: Table, key: str, ops: frozenset[str]) -> Bound:
    measure, value = MEASURES[key], table.values[key]
    if measure.ops and (strangers := sorted(ops - measure.ops)):
        raise table.mistake(key, f"is not something that {'every op' if EVERY_OP in ops else f'a {strangers[0]}'} has")
    written = value.__class__
    if written is dict and measure.kind is int:
        ends = table.table(key)
        ends.only(("min", "max"))
        least, most = (ends.get(end, int) if end in ends else None for end in ("min", "max"))
        if not ends.values or (least is not None and most is not None and least > most):
            raise table.mistake(key, "needs a min or a max, and the min may not be above the max")
        return Bound((), least, most)
    choices: list[Any] = value if written is list and measure.kind is not bool else [value]
    if not choices:
        raise table.mistake(key, "is an empty list, which allows nothing")
    return Bound(tuple(table.typed(key, choice, measure.kind) for choice in choices))

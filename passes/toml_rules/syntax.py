"""From the text of a rule to its law. The text has Python's syntax, so `ast` parses it. It is never run.

before = "conv(pad(x, begin=p), w, begin=q)"
after = "conv(x, w, begin=q + p)"
if = ["p >= 0"]
"""

from __future__ import annotations

import ast
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, Literal, NamedTuple

from ...graph.io.typed_text import advice
from ...maths import rows
from ...maths.condition import Condition
from ...maths.law import Law
from ...maths.term import Term, all_of, apply, symbol, term
from ...maths.window import Window

Part = Literal["before", "after", "if"]
Kind = Literal["data", "weights", "a fill", "a whole number"]

LONGEST_TEXT = 2000
DEEPEST = 40
MOST_OPS = 12
LARGEST_NUMBER = 2**31

_WINDOW = {"stride": 1, "dilation": 1, "begin": 0, "end": 0}
PRIMITIVES: Mapping[str, Mapping[str, int | None]] = {
    "pad": {"x": None, "begin": 0, "end": 0, "fill": 0},
    "slice": {"x": None, "begin": 0, "end": 0, "step": 1},
    "conv": {"x": None, "w": None, **_WINDOW},
    "conv_transpose": {"x": None, "w": None, **_WINDOW, "output_padding": 0},
    "max_pool": {"x": None, "kernel": None, **_WINDOW},
    "average_pool": {"x": None, "kernel": None, "stride": 1, "begin": 0, "end": 0, "count_include_pad": 0},
    "relu": {"x": None},
}
"""The arguments of each in their order, with their defaults."""

_ARITHMETIC: Mapping[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.FloorDiv: "//", ast.Mod: "%"}
_COMPARISONS: Mapping[type, str] = {
    ast.LtE: "<=",
    ast.GtE: ">=",
    ast.Lt: "<",
    ast.Gt: ">",
    ast.Eq: "==",
    ast.NotEq: "!=",
}


class Mistake(Exception):
    """In the text of a rule. The message is a clause that follows the part's name."""

    def __init__(self, part: Part, cause: str) -> None:
        super().__init__(cause)
        self.part: Part = part


class RuleText(NamedTuple):
    """A rule as it was typed."""

    name: str
    before: str
    after: str
    conditions: Sequence[str] = ()


def parse_law(text: RuleText) -> Law:
    reader = _Reader()
    before = reader.read("before", text.before, reader.row)
    weights = {rows.stored(op.w).name for op in rows.ops_of(before) if isinstance(op, rows.Conv)}
    if stray := [name for name, kind in reader.kinds.items() if kind == "weights" and name not in weights]:
        raise Mistake("before", f"has size({stray[0]}), and no conv has those weights")
    bound = set(reader.kinds)
    after = reader.read("after", text.after, reader.row)
    used = set(reader.kinds)
    conditions = [
        Condition(" ".join(each.split()), holds := reader.read("if", each, reader.truth), _denial(holds), "")
        for each in text.conditions
    ]
    # A name that `before` does not give is worked out from the conditions, as h is from `s == 2*h`.
    stated = [each for condition in conditions for each in condition.holds.walk()]
    mentioned = {each.name for each in stated}
    equated = {leaf.name for each in stated if each.op == "==" for leaf in each.walk()}
    for name, kind in reader.kinds.items():
        if name not in bound and (kind != "a whole number" or name not in (mentioned if name in used else equated)):
            hint = advice(name, [other for other in bound if reader.kinds[other] == kind] or bound)
            raise Mistake("after" if name in used else "if", f"has {name}, which before does not{hint}")
    return Law(text.name, before, after, conditions)


def size_of(name: str) -> Term:
    return symbol(f"size({name})")


def _denial(holds: Term) -> str:
    return f"it needs {holds.symbolic}"


class _Reader:
    """A name is data, weights, a fill or a whole number by where it first stands."""

    def __init__(self) -> None:
        self.kinds: dict[str, Kind] = {}
        self._part: Part = "before"
        self._quoted = ""

    def read(self, part: Part, text: str, meaning: Callable[[ast.expr], Any]) -> Any:
        text = " ".join(text.split())
        self._part, self._quoted = part, f'"{text}" ' if part == "if" else ""
        if not text or len(text) > LONGEST_TEXT:
            raise Mistake(part, "is too long" if text else "is empty")
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(text, mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise self._mistake(f"cannot be read: {_cause(error, text, part)}") from None
        if _is_deeper(tree, DEEPEST):
            raise self._mistake("is nested too deeply")
        return meaning(tree)

    def row(self, node: ast.expr) -> rows.Row:
        if isinstance(node, ast.Name) and node.id not in PRIMITIVES:
            return rows.Data(self._name(node.id, "data"), size_of(node.id))
        if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Name)):
            raise self._mistake(f"has {ast.unparse(node)} where data has to stand: a name, or an op such as relu(x)")
        if (op := node.func.id) not in PRIMITIVES:
            raise self._mistake(f"has {op}, which is not an op{advice(op.lower(), PRIMITIVES)}")
        given = self._arguments(op, node)
        x = self.row(given.pop("x"))
        if len([*rows.ops_of(x)]) >= MOST_OPS:
            raise self._mistake(f"has more than {MOST_OPS} ops")
        w = self._weights(given.pop("w")) if "w" in given else None
        amounts: dict[str, Any] = {key: self._amount(each, key == "fill") for key, each in given.items()}
        if w:
            return rows.Conv(x, Window(w.kernel, **amounts, transposed=op == "conv_transpose"), w)
        if op.endswith("pool"):
            counted, window = amounts.pop("count_include_pad", 0), Window[Term](**amounts)
            window = replace(window, kernel=term(window.kernel))
            return rows.MaxPool(x, window) if op == "max_pool" else rows.AveragePool(x, window, counted)
        return {"pad": rows.Pad, "slice": rows.Slice, "relu": rows.Relu}[op](x, **amounts)

    def truth(self, node: ast.expr) -> Term:
        match node:
            case ast.BoolOp(op, values):
                join = "and" if isinstance(op, ast.And) else "or"
                return reduce(lambda left, right: apply(join, left, right), map(self.truth, values))
            case ast.UnaryOp(ast.Not(), operand):
                return ~self.truth(operand)
            case ast.Compare(left, ops, others) if all(type(op) in _COMPARISONS for op in ops):
                sides = [self._number(each, None) for each in (left, *others)]
                return all_of(*(apply(_COMPARISONS[type(op)], *sides[n : n + 2]) for n, op in enumerate(ops)))
            case ast.Constant(bool(value)):
                return term(0).equals(0 if value else 1)
            case _:
                raise self._mistake(f"has {ast.unparse(node)}, which is no comparison with == != < <= > or >=")

    def _arguments(self, op: str, call: ast.Call) -> dict[str, ast.expr]:
        known = PRIMITIVES[op]
        if len(call.args) > len(known):
            raise self._mistake(f"gives {op} {len(call.args)} arguments, and it takes {', '.join(known)}")
        given = dict(zip(known, call.args, strict=False))
        for keyword in call.keywords:
            if (key := keyword.arg or "**") not in known:
                raise self._mistake(f"gives {op} {key}, which it does not take{advice(key, known)}")
            if key in given:
                raise self._mistake(f"gives {op} its {key} twice")
            given[key] = keyword.value
        if missing := [key for key, default in known.items() if default is None and key not in given]:
            raise self._mistake(f"gives {op} no {missing[0]}")
        return given

    def _weights(self, node: ast.expr) -> rows.Weights:
        if not isinstance(node, ast.Name):
            raise self._mistake(f"has {ast.unparse(node)} where the name of weights has to stand")
        return rows.Weights(self._name(node.id, "weights"), size_of(node.id))

    def _amount(self, node: ast.expr, is_fill: bool) -> Term | int:
        """A plain number where it is one, as the defaults are."""
        amount = self._number(node, "a fill" if is_fill else "a whole number")
        return amount.value if amount.op == "number" and isinstance(amount.value, int) else amount

    def _number(self, node: ast.expr, kind: Kind | None) -> Term:
        """In a condition, which has no `kind`, both fills and whole numbers may stand."""
        match node:
            case ast.Name("inf") if kind != "a whole number":
                return term(math.inf)
            case ast.Name(name) if name != "inf":
                is_fill = self.kinds.get(name) == "a fill"
                return symbol(self._name(name, kind or ("a fill" if is_fill else "a whole number")))
            case ast.Constant(int(value) | float(value)) if isinstance(value, int) or kind != "a whole number":
                if abs(value) > LARGEST_NUMBER:
                    raise self._mistake(f"has a number above {LARGEST_NUMBER:,}")
                return term(int(value) if value == int(value) else value)
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                inner = self._number(operand, kind)
                return inner if isinstance(sign, ast.UAdd) else -inner
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                return apply(_ARITHMETIC[type(op)], self._number(left, kind), self._number(right, kind))
            case ast.BinOp(op=ast.Div()):
                raise self._mistake(f"has {ast.unparse(node)}; write // for a division, which rounds down")
            case ast.Call(ast.Name("min" | "max" as op), [_, _, *_] as operands, []):
                return reduce(lambda a, b: apply(op, a, b), (self._number(each, kind) for each in operands))
            case ast.Call(ast.Name("size"), [ast.Name(name)], []) if self.kinds.get(name) != "data":
                # The name may be met only later, as in conv(pad(x, begin=size(w)), w).
                return size_of(self._name(name, "weights"))
            case ast.Call(ast.Name("size"), [operand], []):
                return self.row(operand).size
            case _:
                allowed = "names, numbers, + - * // %, min(a, b), max(a, b) and size(x)"
                raise self._mistake(f"has {ast.unparse(node)}, which is not {kind or 'a number'}; there are {allowed}")

    def _name(self, name: str, kind: Kind) -> str:
        if (first := self.kinds.setdefault(name, kind)) != kind:
            raise self._mistake(f"uses {name} as {kind}, and it is {first} already")
        return name

    def _mistake(self, cause: str) -> Mistake:
        return Mistake(self._part, self._quoted + cause)


def _is_deeper(node: ast.AST, most: int) -> bool:
    return most < 0 or any(_is_deeper(child, most - 1) for child in ast.iter_child_nodes(node))


def _cause(error: Exception, text: str, part: Part) -> str:
    if not isinstance(error, SyntaxError):
        return str(error) if isinstance(error, ValueError) else "it is nested too deeply"
    column = error.offset or len(text)
    if part == "if" and text[column - 1 :].startswith("="):
        return "write ==, <= or >= to compare"
    return f"{error.msg[0].lower()}{error.msg[1:].rstrip('.?')}, at column {column}"

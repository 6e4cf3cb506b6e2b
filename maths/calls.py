"""A row written as calls, the way a rule file has it: `conv(pad(x, begin=1), w, stride=2)`."""

import re
from dataclasses import fields

from . import rows
from .term import Term, Values, term

DEFAULTS = {"stride": 1, "dilation": 1, "step": 1, "scale": 1}
"""Any other amount is 0 unless it is given."""


def amounts_of(op: rows.Op) -> dict[str, Term | int]:
    """Its window's, and then its own."""
    own = {each.name: getattr(op, each.name) for each in fields(op) if each.name not in ("x", "w", "window")}
    return (op.window.amounts if isinstance(op, rows.Windowed) else {}) | own


def row_text(row: rows.Row) -> str:
    return call_text(row, row_text(row.x)) if isinstance(row, rows.Op) else row.name


def call_text(op: rows.Op, data: str, values: Values | None = None) -> str:
    """With numbers if there are `values`. What has its default is left out."""
    name, arguments, amounts = _function(op), [data], amounts_of(op)
    if isinstance(op, rows.Conv):
        name = "conv_transpose" if op.window.transposed else "conv"
        arguments.append(_weights_text(op.w))
        del amounts["kernel"]
    for key, amount in amounts.items():
        worked = term(amount).at(values or {})
        if worked.value != DEFAULTS.get(key, 0):
            arguments.append(f"{key}={worked.result if values else worked.symbolic}")
    return f"{name}({', '.join(arguments)})"


def is_idle(op: rows.Op, values: Values) -> bool:
    """Whether it is a Pad or a Slice that leaves its row as it is."""
    amounts = ((key, term(each).evaluate(values)) for key, each in amounts_of(op).items() if key != "fill")
    return isinstance(op, rows.Pad | rows.Slice) and all(number == DEFAULTS.get(key, 0) for key, number in amounts)


def _weights_text(w: rows.Taps) -> str:
    if isinstance(w, rows.Scaled):
        return f"{w.scale.symbolic}·{_weights_text(w.w)}" + (" and a new bias" if w.shift != 0 else "")
    return w.name if isinstance(w, rows.Weights) else f"{_function(w)}({_weights_text(w.w)})"


def _function(part: object) -> str:
    return re.sub(r"\B([A-Z])", r"_\1", type(part).__name__).lower()

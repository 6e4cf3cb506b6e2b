"""Writing a law's `after` in ONNX, at the numbers that were found."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...graph.analysis.sizes import numpy_type
from ...graph.build import emit
from ...graph.build.draft import Draft
from ...graph.errors import Undecided
from ...maths import rows
from ...maths.calls import DEFAULTS, amounts_of
from ...maths.term import Values, term
from ...maths.window import Window
from .matcher import Amounts, Chain, op_type

ONE_FOR_ALL = "ONNX has one for all axes."
TOO_OLD = "The model's opset has no way to say it; convert the model with --opset."
_FROM_OPSET = {("Slice", "step"): 10, ("MaxPool", "dilation"): 10, ("AveragePool", "count_include_pad"): 7}


@dataclass(frozen=True)
class Step:
    """One op of a side with its numbers: for each amount, one on each axis."""

    op: rows.Op
    amounts: dict[str, list[Any]]

    @staticmethod
    def of(op: rows.Op, axes: Sequence[Amounts]) -> Step:
        return Step(op, {key: [axis[key] for axis in axes] for key in amounts_of(op)})

    @staticmethod
    def at(op: rows.Op, axes: Sequence[Values]) -> Step:
        step = Step.of(op, [{key: term(each).evaluate(axis) for key, each in amounts_of(op).items()} for axis in axes])
        for key, column in step.amounts.items():
            if not all(isinstance(number, int | float) for number in column):
                raise Undecided(f"the new {op_type(op)}'s {key} is only known at run time")
        return step

    @property
    def meaning(self) -> tuple[object, ...]:
        weights = rows.stored(self.op.w).name if isinstance(self.op, rows.Conv) else ""
        return op_type(self.op), weights, self.amounts

    @property
    def windows(self) -> list[Window]:
        columns = zip(*list(self.amounts.values())[:6], strict=True)
        return [Window[int](*row, transposed=op_type(self.op) == "ConvTranspose") for row in columns]

    def uses(self, key: str) -> bool:
        return any(number != DEFAULTS.get(key, 0) for number in self.amounts[key])


def need_spelling(chain: Chain, steps: Sequence[Step]) -> None:
    site = chain.site
    for step in steps:
        name = op_type(step.op)
        for key, column in step.amounts.items():
            is_one = key not in ("fill", "count_include_pad") or len({*column}) == 1
            site.need(f"the new {name} has one {key}", is_one, "it differs from axis to axis", ONE_FOR_ALL, quiet=True)
            exists = site.opset >= (least := _FROM_OPSET.get((name, key), 0)) or not step.uses(key)
            found = f"the opset is {site.opset}, not {least}"
            site.need(f"the new {name} can have a {key}", exists, found, TOO_OLD, quiet=True)
        if isinstance(step.op, rows.Conv) and (old := chain.convs[rows.stored(step.op.w)]).node.op != name:
            why = "A ConvTranspose stores its weights with inputs and outputs swapped, group by group."
            site.need(f"the weights suit a {name}", old.groups == 1, f"they have {old.groups} groups", why)


def spell(draft: Draft, chain: Chain, steps: Sequence[Step]) -> str:
    """Return the tensor that holds the result."""
    data = chain.data
    for step in steps:
        data = _spell(draft, chain, step, data)
    return data


def _spell(draft: Draft, chain: Chain, step: Step, data: str) -> str:
    op, amounts, kind = step.op, step.amounts, op_type(step.op)
    name = f"{chain.site.root.label}_{kind.lower()}"
    match op:
        case rows.Pad():
            fill = amounts["fill"][0]
            pads = [0, 0, *amounts["begin"], 0, 0, *amounts["end"]]
            if draft.opset < emit.COMPUTED_PADS_FROM:
                return draft.add("Pad", name, [data], pads=pads, value=float(fill))
            dtype = numpy_type(chain.site.fact(chain.data).dtype or 1)
            return draft.add("Pad", name, [data], pads=pads, constant_value=np.array(fill, dtype) if fill else None)
        case rows.Slice():
            ends = [-end or emit.TO_THE_END for end in amounts["end"]]
            steps = amounts["step"] if step.uses("step") else None
            axes = [*range(2, 2 + chain.rank)]
            return draft.add("Slice", name, [data], starts=amounts["begin"], ends=ends, axes=axes, steps=steps)
        case rows.Conv():
            old = chain.convs[rows.stored(op.w)]
            if old.node.op == kind:
                return draft.copy(old.node, {0: data}, **old.settings(step.windows))[0]
            swapped = draft.add(
                "Transpose", f"{name}_w", [old.operand("weight")], perm=[1, 0, *range(2, 2 + chain.rank)]
            )
            extra = amounts["output_padding"] if op.window.transposed else None
            inputs = [data, swapped, *old.node.inputs[2:]]
            return draft.add(kind, name, inputs, **_window_settings(step), output_padding=extra)
        case rows.Pool():
            counted = 1 if isinstance(op, rows.AveragePool) and step.uses("count_include_pad") else None
            return draft.add(kind, name, [data], **_window_settings(step), count_include_pad=counted)
        case _:
            return draft.add(kind, name, [data])


def _window_settings(step: Step) -> dict[str, Any]:
    amounts = step.amounts
    return {
        "kernel_shape": amounts["kernel"],
        "strides": amounts["stride"],
        "dilations": amounts["dilation"] if step.uses("dilation") else None,
        "pads": [*amounts["begin"], *amounts["end"]],
    }

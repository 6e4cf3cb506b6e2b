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
ONE_TYPE = "A Pad's fill has the type of its data."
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
        """Of a conv, as far as its attributes go."""
        return [Window[int](*row) for row in zip(*self.amounts.values(), strict=True)]

    def uses(self, key: str) -> bool:
        return any(number != DEFAULTS.get(key, 0) for number in self.amounts[key])


def need_spelling(chain: Chain, steps: Sequence[Step]) -> None:
    site = chain.site
    for step in steps:
        name = op_type(step.op)
        for key, column in step.amounts.items():
            is_one = key not in ("fill", "count_include_pad") or len({*column}) == 1
            site.need(f"the new {name} has one {key}", is_one, "it differs from axis to axis", ONE_FOR_ALL, quiet=True)
            if (least := _FROM_OPSET.get((name, key))) and step.uses(key):
                found = f"the opset is {site.opset}, not {least}"
                site.need(f"the new {name} can have a {key}", site.opset >= least, found, TOO_OLD, quiet=True)
        if isinstance(step.op, rows.Pad) and step.uses("fill") and site.opset >= emit.COMPUTED_PADS_FROM:
            _need_fill_fits(chain, step.amounts["fill"][0])
        if isinstance(step.op, rows.Conv) and (old := chain.convs[rows.stored(step.op.w)]).node.op != name:
            why = "A ConvTranspose stores its weights with inputs and outputs swapped, group by group."
            site.need(f"the weights suit a {name}", old.groups == 1, f"they have {old.groups} groups", why)


def _need_fill_fits(chain: Chain, fill: float) -> None:
    if not (dtype := chain.site.fact(chain.data).dtype):
        raise Undecided(f"the type of {chain.data}, which the new Pad's fill has to have, is not known")
    if (kind := numpy_type(dtype)).kind in "iu":
        fits = isinstance(fill, int) and np.iinfo(kind).min <= fill <= np.iinfo(kind).max
        chain.site.need("the new Pad's fill suits the data", fits, f"{fill} is no {kind}", ONE_TYPE, quiet=True)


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
            value = np.array(fill, numpy_type(chain.site.fact(chain.data).dtype)) if fill else None
            return draft.add("Pad", name, [data], pads=pads, constant_value=value)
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

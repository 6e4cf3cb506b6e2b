"""Folding y = α·x + β into the conv before or after it, which fold-batchnorm and fold-scale share."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...graph.build.draft import Draft
from ...graph.ir.convs import FLOAT_CONVS
from ...graph.views.affine import BATCH_NORM, Affine
from ...graph.views.conv import Conv
from ...graph.views.linear import Linear, bias_of, write_bias
from ...graph.views.weights import float_obstacle
from ...maths import rows
from ...maths.condition import Condition
from ...maths.law import Law
from ...maths.rows import w, x
from ...maths.symbols import CONV, TRANSPOSED, q0, q1, values_of
from ...maths.term import Term, real, symbol
from ...maths.window import Window
from ..kit import notes
from ..kit.lowering import channel_counts
from ..kit.site import Site

PER_CHANNEL = "A kernel is the same at every place, so it can take in one fixed number for each channel and no more."
PRIVATE = "The conv's result changes. Anything else that reads it would need the old conv too."
LINEAR = "A scale passes through a sum of products, but not through an activation or another summand."
IN_THE_FILE = "The products are worked out once, in the file. Quantized numbers would have to be rounded anew."
BORDER = "The conv's padding is not shifted, so windows at the border would need a bias of their own."
BROADCAST = "The constant also repeats the data over the channels, which the conv cannot do."
OVERFLOW = "The products have to fit the type that the weights are stored in."

_alpha, _beta = symbol("α"), symbol("β")


def _into_outputs(name: str, window: Window[Term]) -> Law:
    folded = rows.Conv(x, window, rows.Scaled(w, _alpha, _beta, of_inputs=False))
    return Law(f"α·x + β behind a {name}", rows.Affine(rows.Conv(x, window, w), _alpha, _beta), folded)


def _into_inputs(name: str, window: Window[Term], every_tap_reads: Term) -> Law:
    folded = rows.Conv(x, window, rows.Scaled(w, _alpha, _beta, of_inputs=True))
    condition = Condition("every tap reads a shifted cell", every_tap_reads, "some taps read none", BORDER)
    return Law(f"α·x + β before a {name}", rows.Conv(rows.Affine(x, _alpha, _beta), window, w), folded, [condition])


LAWS = {
    (True, False): _into_outputs("Conv", CONV),
    (True, True): _into_outputs("ConvTranspose", TRANSPOSED),
    (False, False): _into_inputs("Conv", CONV, _beta.equals(0) | (q0.equals(0) & q1.equals(0))),
    (False, True): _into_inputs("ConvTranspose", TRANSPOSED, _beta.equals(0)),
}
"""By whether the step follows the conv, and whether that is transposed."""


class Fold(NamedTuple):
    site: Site
    step: Affine
    conv: Conv
    follows: bool
    """Whether the step comes after the conv."""

    @staticmethod
    def at(site: Site) -> Fold | None:
        """Between two convs it goes into the first, unless something else needs that one's result."""
        if (step := Affine.of(site, site.root)) is None:
            return None
        before, after = site.producer(step.data), site.only_reader(step.output, sizes_too=True)
        into_before = into_after = None
        if before and before.op in FLOAT_CONVS and before.scope is site.scope:
            into_before = Fold(site, step, Conv(site, before), follows=True)
        if after and after.op in FLOAT_CONVS and step.output not in after.inputs[1:]:
            into_after = Fold(site, step, Conv(site, after), follows=False)
        if into_before and into_before._private and into_before.conv.is_linear:
            return into_before
        return into_after or into_before

    @property
    def channels(self) -> int:
        """Of the tensor that the step works on."""
        inputs, outputs = channel_counts(self.conv)
        return outputs if self.follows else inputs

    def require_conditions(self) -> None:
        site, step, conv = self.site, self.step, self.conv
        site.involve(*((conv.node, step.node) if self.follows else (step.node, conv.node)))
        site.laws.append(self._law)
        obstacle = step.obstacle(conv.rank + 2, self.channels)
        found = obstacle or f"there are {self.channels} channels"
        site.need("it is one α and β for each channel", not obstacle, found, PER_CHANNEL)
        if self.follows:
            found = "nothing does" if self._private else f"{conv.output} is needed elsewhere too"
            site.require("nothing else reads the conv's result", self._private, found, PRIVATE)
            found = "it is fused with what follows it"
            site.require("the conv ends with its bias", conv.is_linear, found, LINEAR, quiet=True)
        else:
            self._require_plain_input()
        changed = [conv.operand(role) for role, changes in self._changes.items() if changes]
        obstacle = next(filter(None, (float_obstacle(site, name) for name in changed)), "")
        site.need("what changes is a float constant", not obstacle, obstacle or "it is in the file", IN_THE_FILE)
        fits = not (conv.is_narrow and self._changes["weight"]) or self._folded().fits(conv, self._linear())
        site.need(
            "the new weights fit their type", fits, "they overflow, or lose their digits near 0", OVERFLOW, quiet=True
        )

    def show(self, alpha: Term, beta: Term) -> None:
        """With the numbers of channel 0."""
        site, conv = self.site, self.conv
        if self.step.scales:
            weight = real("w", site.constant(conv.operand("weight")).flat[0])
            site.derive(
                "conv", "weight", "w′", alpha * weight, f"for each weight {'to' if self.follows else 'from'} it"
            )
        if self.follows and self._changes["bias"]:
            site.derive("conv", "bias", "b′", alpha * real("b", bias_of(conv, 1)[0]) + beta)
        elif self._changes["bias"]:
            bias = bias_of(conv, 1)[0]
            site.derive("conv", "bias", "b′", real("b", bias) + real("Σ w·β", self._folded().bias[0] - bias))

    def build(self, draft: Draft) -> None:
        conv = self.conv
        inputs = {} if self.follows else {0: self.step.data}
        if self._changes["weight"]:
            folded = self._folded()
            bias = folded.bias
            if self.step.scales:
                inputs[1] = folded.write_weight(draft, conv)
        else:
            bias = bias_of(conv, self.channels) + self.step.terms(self.channels)[1]
        if self._changes["bias"]:
            inputs[2] = write_bias(draft, conv, bias)
        draft.replace(self.step.output if self.follows else conv.output, draft.copy(conv.node, inputs)[0])

    @property
    def _changes(self) -> dict[str, bool]:
        """Which of the conv's numbers are computed with. A shift after it needs no weights."""
        scaled_bias = self.follows and bool(self.conv.operand("bias"))
        return {"weight": self.step.scales or not self.follows, "bias": self.step.shifts or scaled_bias}

    @property
    def _law(self) -> Law:
        return LAWS[self.follows, self.conv.transposed]

    @property
    def _private(self) -> bool:
        return self.site.only_reader(self.conv.output, sizes_too=True) is self.step.node

    def _linear(self) -> Linear:
        return Linear.of(self.conv, with_bias=self._changes["bias"])

    def _folded(self) -> Linear:
        linear = self._linear()
        return (linear.followed_by if self.follows else linear.preceded_by)(*self.step.terms(self.channels))

    def _require_plain_input(self) -> None:
        site, step, conv = self.site, self.step, self.conv
        shape = site.fact(step.data).shape
        whole = shape is not None and len(shape) == conv.rank + 2 and shape[1] == self.channels
        broadcasts = step.node.op != BATCH_NORM and any(site.fact(n).shape not in ((), (1,)) for n in step.operands)
        found = f"{step.data} may have fewer"
        site.require("the data has the conv's channels", whole or not broadcasts, found, BROADCAST, quiet=True)
        if np.any(step.terms(self.channels)[1]):
            [border], windows = self._law.conditions, conv.written if conv.transposed else conv.windows
            padded = not all(border.holds.evaluate({**values_of(each), _beta.name: 1}) for each in windows)
            found = "it is a ConvTranspose" if conv.transposed else f"the conv has {'pads' if padded else 'no pads'}"
            site.conditions.append(notes.Condition(border.claim, not padded, found, border.why, source=border))

import numpy as np

from ...graph.build.draft import Draft
from ...graph.views.affine import Affine
from ...graph.views.conv import Conv
from ...graph.views.idioms import PRODUCTS, Idiom
from ...graph.views.linear import Linear
from ...graph.views.weights import float_obstacle
from ...maths import rows
from ...maths.law import Law
from ...maths.rows import w, x
from ...maths.symbols import CONV
from ...maths.term import real, symbol
from ..kit.lowering import channel_counts
from ..kit.rule import Build, Purpose, rewrite
from ..kit.site import Site

LARGEST_SHIFT = 2**14
"""An NPU may compute in float16, which ends at 65,504."""

DIVIDES = "α·x + β = α·(x + β/α) has to divide by α."

_alpha, _left = symbol("α"), symbol("β′")
SUNK = Law(
    "α·x + β before a Conv, where β = α·β′",
    before=rows.Conv(rows.Affine(x, _alpha, _alpha * _left), CONV, w),
    after=rows.Conv(rows.Affine(x, 1, _left), CONV, rows.Scaled(w, _alpha, 0, of_inputs=True)),
)


@rewrite("sink-scale", roots=PRODUCTS, purpose=Purpose.TIDYING, laws=[SUNK])
def sink_scale(site: Site) -> Build | None:
    """α·x + β → Conv with pads  ⇒  x + β/α → Conv with scaled weights"""
    if (found := _chain(site)) is None:
        return None
    scale, shift, convs = found
    conv = convs[0]
    channels = channel_counts(conv)[0]
    if any(step.obstacle(conv.rank + 2, channels) for step in (scale, shift)):
        return None
    site.involve(scale.node, shift.node, *(each.node for each in convs))
    site.laws.append(SUNK)
    alphas, betas = scale.terms(channels)[0], shift.terms(channels)[1]
    fits = bool(np.all(np.abs(betas) < LARGEST_SHIFT * np.abs(alphas)))
    site.need("β/α is of a modest size", fits, f"the least α is {np.abs(alphas).min():.3g}", DIVIDES)
    alpha, beta = real("α", alphas[0]), real("β", betas[0])
    site.remark("channel 0", "", "the pads are not shifted, so β has to stay; but α·0 = 0, so α can pass it")
    site.derive("channel 0", "shift", "β′", beta / alpha)
    weight = site.constant(conv.operand("weight"))
    site.derive("conv", "weight", "w′", alpha * real("w", weight.flat[0]), "for each weight from it")

    def build(draft: Draft) -> None:
        shifts = (betas / alphas).astype(weight.dtype)
        amount = np.array(shifts[0]) if np.all(shifts == shifts[0]) else shifts.reshape(-1, *[1] * conv.rank)
        shifted = draft.add("Add", shift.node.label, [scale.data, draft.constant(f"{shift.node.label}_shift", amount)])
        for each in convs:
            scaled = Linear.of(each, with_bias=False).preceded_by(alphas, np.zeros(channels)).write_weight(draft, each)
            draft.replace(each.output, draft.copy(each.node, {0: shifted, 1: scaled})[0])

    return build


def _chain(site: Site) -> tuple[Affine, Affine, list[Conv]] | None:
    """Only where fold-scale cannot take the shift, after which it would take the scale too."""
    added = site.only_reader(site.root.outputs[0], sizes_too=True)
    if added is None or added.op not in ("Add", "Sub") or not (convs := _convs_reading(site, added.outputs[0])):
        return None
    scale, shift = Affine.of(site, site.root), Affine.of(site, added)
    if scale is None or shift is None or shift.scales:
        return None
    if any(conv.is_narrow or float_obstacle(site, conv.operand("weight")) for conv in convs):
        return None
    is_padded = any(conv.auto_pad.startswith("SAME") or any(conv.node.attribute("pads", ())) for conv in convs)
    broadcasts = site.fact(scale.data).shape is None or site.fact(scale.data).shape != site.fact(shift.output).shape
    return (scale, shift, convs) if is_padded and not broadcasts and not Idiom.around(site, site.root) else None


def _convs_reading(site: Site, name: str) -> list[Conv]:
    """Empty if anything else needs the tensor. A stage of a backbone often feeds both the next stage and a head."""
    readers = site.readers(name)
    only_convs = all(node.op == "Conv" and node.scope is site.scope and name not in node.inputs[1:] for node in readers)
    return [Conv(site, node) for node in readers] if only_convs and not site.is_output(name) else []

"""A conv between space-to-batch and batch-to-space, on one axis."""

from dataclasses import replace

from ....maths.condition import Condition
from ....maths.law import Law
from ....maths.rows import BatchToSpace, Conv, Pad, Slice, SpaceToBatch, w, x
from ....maths.symbols import CONV, TRANSPOSED, a, b, c0, c1, d, f, p0, p1, q0, q1, s
from ....maths.term import Term, named
from ....maths.window import Window
from ...kit.padding import no_crop

STRIDE = (
    "A stride inside the blocks keeps runs of b neighbouring cells and skips the next, which no single stride does."
)
ONLY_ZERO = "The Pad's cells become the conv's own padding, which is zero. Ops before the conv must keep them so."

UNIT_STRIDE = Condition("the stride is 1", s.equals(1), "the stride is not 1", STRIDE)
ZERO_FILL = Condition("the fill is the conv's zero", f.equals(0), "the fill is not zero", ONLY_ZERO)
NO_CROP = no_crop(p0, p1)


def _flattened(name: str, window: Window[Term], begin: Term, end: Term) -> Law:
    dilated = replace(window, dilation=named("d′", b * d, "dilation"), output_padding=0)
    flat = Conv(x, dilated.with_new_pads(begin, end), w)
    return Law(
        name,
        before=Slice(BatchToSpace(Conv(SpaceToBatch(Pad(x, p0, p1, f), b), window, w)), c0, c1),
        after=flat.cropping(),
        conditions=[UNIT_STRIDE, ZERO_FILL, NO_CROP],
        shown=flat,
    )


FLAT_CONV = _flattened("a Conv on phases", CONV, b * q0 + p0 - c0, b * q1 + p1 - c1)
FLAT_TRANSPOSED = _flattened("a ConvTranspose on phases", TRANSPOSED, b * q0 + c0 - p0, b * (q1 - a) + c1 - p1)

from typing import Any

from ...graph.build.draft import Draft
from ...graph.ir.ops import CONVS
from ...graph.views.conv import Conv
from ...graph.views.stored import Stored
from ..kit.lowering import involve_unit
from ..kit.maths import show_axes
from ..kit.rule import Build, Purpose, rewrite
from ..kit.site import Site

ONE_ROW = "A sequence is an image with one row, and a kernel with one row never looks beyond it."

WITH_A_ROW, WITHOUT = [0, 0, 1, -1], [0, 0, -1]
"""For a Reshape, which more backends list than Unsqueeze and Squeeze."""


@rewrite("conv1d-to-conv2d", roots=CONVS, purpose=Purpose.LOWERING, on_request=True)
def conv1d_to_conv2d(site: Site) -> Build | None:
    """1-D Conv  ⇒  Reshape → 2-D Conv with one row → Reshape"""
    conv = site.conv()
    if conv.rank != 1:
        return None
    unit = involve_unit(site, conv)
    site.because("the conv is 1-D", ONE_ROW)
    settings = _with_a_row(conv)
    site.remark("axes", "data", "N C L → N C 1 L")
    site.remark("axes", "weight", "C M k → C M 1 k" if conv.transposed else "M C k → M C 1 k")
    show_axes(site, conv)

    def build(draft: Draft) -> None:
        def as_row(name: str) -> str:
            if stored := Stored.of(site, name):
                return stored.moved(draft, f"{name}_row", {0: 0, 1: 1, 2: 3}, 4)
            return draft.add("Reshape", f"{name}_row", [name], shape=WITH_A_ROW)

        name, roles = conv.node.label, {"weight", *conv.activations} - {"data"}
        inputs = {conv.position(role): as_row(conv.operand(role)) for role in sorted(roles)}
        result = unit.rebuilt(
            draft, draft.add("Reshape", f"{name}_2d", [unit.data], shape=WITH_A_ROW), inputs, **settings
        )
        draft.replace(unit.output, draft.add("Reshape", f"{name}_1d", [result], shape=WITHOUT))

    return build


def _with_a_row(conv: Conv) -> dict[str, Any]:
    """auto_pad stays as it is: it adds nothing to an axis with one tap."""
    neutral = {"kernel_shape": 1, "strides": 1, "dilations": 1, "output_padding": 0, "output_shape": 1}
    settings = {name: [row, old[-1]] for name, row in neutral.items() if (old := conv.node.attribute(name))}
    if pads := conv.node.attribute("pads"):
        settings["pads"] = [0, pads[0], 0, pads[-1]]
    return settings

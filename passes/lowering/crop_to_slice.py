from ...graph.analysis.operands import pad_amounts
from ...graph.build.draft import Draft
from ...graph.build.emit import TO_THE_END
from ...graph.errors import Undecided
from ..kit.rule import Build, Purpose, rewrite
from ..kit.site import Site

CROPS = "A negative amount takes cells away, which a Slice can do as well."
COPIES = "A Pad that copies cells may copy those that it crops, or not: runtimes differ."


@rewrite("crop-to-slice", roots={"Pad"}, purpose=Purpose.LOWERING, on_request=True)
def crop_to_slice(site: Site) -> Build | None:
    """Pad with negative amounts  ⇒  Pad without them → Slice"""
    node = site.root
    operands = site.operands(node)
    if not (least := min((cell for cell in operands.cells("pads") if isinstance(cell, int)), default=0)) < 0:
        return None
    site.involve(node)
    site.because(f"the least amount is {least}", CROPS)
    listed = pad_amounts(operands, len(operands.shape()))
    amounts = [(begin, end) for begin, end in listed if isinstance(begin, int) and isinstance(end, int)]
    if len(amounts) < len(listed):
        raise Undecided("the amounts are only known at run time")
    crops = {axis: (max(-begin, 0), max(-end, 0)) for axis, (begin, end) in enumerate(amounts) if min(begin, end) < 0}
    mode, both = node.attribute("mode", "constant"), [axis for axis in crops if max(amounts[axis]) > 0]
    found = f"its mode is {mode}" if both else "no axis is both cropped and padded"
    site.require("it copies no cell on an axis that it crops", mode == "constant" or not both, found, COPIES)

    def build(draft: Draft) -> None:
        data = node.inputs[0]
        if any(pads := [max(pair[side], 0) for side in (0, 1) for pair in amounts]):
            [data] = draft.copy(node, {}, pads=pads, axes=None)
        starts, ends = [begin for begin, _ in crops.values()], [-end or TO_THE_END for _, end in crops.values()]
        cropped = draft.add("Slice", f"{node.label}_crop", [data], starts=starts, ends=ends, axes=[*crops])
        draft.replace(node.outputs[0], cropped)

    return build

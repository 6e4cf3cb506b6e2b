from ...graph.analysis.operands import pad_amounts
from ...graph.build import emit
from ...graph.build.draft import Draft
from ...graph.errors import Undecided
from ...maths.law import Law
from ...maths.rows import Pad, Slice, x
from ...maths.symbols import f, p0, p1
from ...maths.term import maximum, named
from ..kit.axes import Axes
from ..kit.maths import law_notes
from ..kit.rule import Build, Purpose, rewrite
from ..kit.site import Site

CROPS = "A negative amount takes cells away, which a Slice can do as well."
COPIES = "A Pad that copies cells may copy those that it crops, or not: runtimes differ."

_padded = Pad(x, named("p₀′", maximum(p0, 0), "begin"), named("p₁′", maximum(p1, 0), "end"), f)
SLICED = Law(
    "a Pad that crops",
    before=Pad(x, p0, p1, f),
    after=Slice(_padded, named("c₀", maximum(-p0, 0), "crop"), named("c₁", maximum(-p1, 0), "crop")),
)


@rewrite("crop-to-slice", {"Pad"}, Purpose.LOWERING, on_request=True, laws=[SLICED])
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
    cropped = [axis for axis, pair in enumerate(amounts) if min(pair) < 0]
    mode, both = node.attribute("mode", "constant"), [axis for axis in cropped if max(amounts[axis]) > 0]
    found = f"its mode is {mode}" if both else "no axis is both cropped and padded"
    site.require("it copies no cell on an axis that it crops", mode == "constant" or not both, found, COPIES)
    axes = Axes(SLICED, tuple(((p0.name, begin), (p1.name, end)) for begin, end in amounts))
    site.laws.append(SLICED)
    site.notes += [note for axis in cropped for note in law_notes(SLICED, f"axis {axis}", axes.values[axis])]

    def build(draft: Draft) -> None:
        data = node.inputs[0]
        if any(pads := [pair[side] for side in (0, 1) for pair in axes.pads]):
            [data] = draft.copy(node, {}, pads=pads, axes=None)
        draft.replace(node.outputs[0], emit.crop(draft, f"{node.label}_crop", data, axes.crops, first_axis=0))

    return build

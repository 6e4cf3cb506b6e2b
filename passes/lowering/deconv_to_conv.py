from ...graph.build import emit, emit_shuffles
from ...graph.build.draft import Draft
from ...graph.views.weights import as_conv
from ...maths.law import Law
from ...maths.rows import Conv, Flipped, Spread, w, x
from ...maths.symbols import TRANSPOSED, a, d, e, k, q0, q1, s
from ...maths.window import Window
from ..kit.axes import per_axis
from ..kit.lowering import involve_unit, need_weights
from ..kit.rule import Build, Purpose, rewrite
from ..kit.site import Site

_GATHERING = Conv(Spread(x, s), Window(k, dilation=d).with_new_pads(e - 1 - q0, e - s + a - q1), Flipped(w))
GATHERED = Law(
    "a ConvTranspose as a Conv",
    before=Conv(x, TRANSPOSED, w),
    after=_GATHERING.cropping(),
    shown=_GATHERING,
)


@rewrite("deconv-to-conv", roots={"ConvTranspose"}, purpose=Purpose.LOWERING, on_request=True, laws=[GATHERED])
def deconv_to_conv(site: Site) -> Build | None:
    """ConvTranspose  ⇒  zeros between the cells → Conv with the kernel flipped"""
    conv = site.conv()
    unit = involve_unit(site, conv)
    weights = need_weights(site, conv)
    site.remark("weight", "taps", "w′[m, c, j] = w[c, m, k − 1 − j]: what each input spread, each output gathers")
    axes = per_axis(site, GATHERED, conv)

    def build(draft: Draft) -> None:
        name = conv.node.label
        flipped = [range(kernel)[::-1] for kernel in axes.numbers(k)]
        weight = weights.rearranged(draft, f"{name}_flipped", flipped, lambda cells: as_conv(cells, conv.groups))
        spread = emit_shuffles.insert_zeros(draft, f"{name}_zeros", unit.data, conv.sizes, axes.numbers(s), unit.zero)
        result = unit.as_plain_conv(draft, spread, weight, conv.operand("bias"), axes.windows)
        draft.replace(unit.output, emit.crop(draft, f"{name}_crop", result, axes.crops))

    return build

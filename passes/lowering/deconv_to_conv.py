from ...graph.analysis.geometry import Window
from ...graph.build import emit, emit_shuffles
from ...graph.build.draft import Draft
from ...graph.views.weights import as_conv
from ...maths.term import Term, symbol
from ..kit.lowering import involve_unit, need_weights
from ..kit.maths import derive_size, shown_sizes
from ..kit.rule import Build, Purpose, rewrite
from ..kit.site import Site


@rewrite("deconv-to-conv", roots={"ConvTranspose"}, purpose=Purpose.LOWERING, on_request=True)
def deconv_to_conv(site: Site) -> Build | None:
    """ConvTranspose  ⇒  zeros between the cells → Conv with the kernel flipped"""
    conv = site.conv()
    unit = involve_unit(site, conv)
    weights = need_weights(site, conv)
    site.remark("weight", "taps", "w′[m, c, j] = w[c, m, k − 1 − j]: what each input spread, each output gathers")
    windows: list[Window] = []
    crops: list[tuple[int, int]] = []
    sizes, outputs = shown_sizes(site, conv, conv.data), shown_sizes(site, conv, conv.output)
    for axis, old, size, output in zip(conv.axes, conv.windows, sizes, outputs, strict=True):
        e, s, a = symbol("e", old.span), symbol("s", old.stride), symbol("a", old.output_padding)
        site.derive(axis, "spread", "i′", s * symbol("i", size), "s − 1 zeros follow each cell")
        begin = _derive_pad(site, axis, "begin", "q₀′", e - 1 - symbol("q₀", old.begin))
        end = _derive_pad(site, axis, "end", "q₁′", e - s + a - symbol("q₁", old.end))
        derive_size(site, axis, Window(old.kernel, 1, old.dilation, begin, end), old.stride * size, output, new="iqs")
        windows.append(Window(old.kernel, 1, old.dilation, max(begin, 0), max(end, 0)))
        crops.append((max(-begin, 0), max(-end, 0)))

    def build(draft: Draft) -> None:
        name, strides = conv.node.label, [window.stride for window in conv.windows]
        flipped = [range(window.kernel)[::-1] for window in windows]
        weight = weights.rearranged(draft, f"{name}_flipped", flipped, lambda cells: as_conv(cells, conv.groups))
        spread = emit_shuffles.insert_zeros(draft, f"{name}_zeros", unit.data, conv.sizes, strides, unit.zero)
        result = unit.as_plain_conv(draft, spread, weight, conv.operand("bias"), windows)
        draft.replace(unit.output, emit.crop(draft, f"{name}_crop", result, crops))

    return build


def _derive_pad(site: Site, axis: str, side: str, name: str, amount: Term) -> int:
    return int(site.derive(axis, side, name, amount, "a Slice after it" if int(amount) < 0 else ""))

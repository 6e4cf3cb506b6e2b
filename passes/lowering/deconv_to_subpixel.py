import math
from collections.abc import Sequence

import onnx

from ...graph.analysis.geometry import Window
from ...graph.analysis.sizes import Array
from ...graph.build import emit, emit_shuffles
from ...graph.build.draft import Draft
from ...graph.views.stored import Stored
from ...graph.views.weights import as_conv, regrouped, spaced
from ...maths.term import symbol
from ..kit.lowering import channel_counts, involve_unit, need_weights
from ..kit.rule import Build, Purpose, rewrite
from ..kit.site import Site

BIAS_REPEATS = "Each output channel becomes one channel for each phase, and its bias is repeated in the file."


@rewrite("deconv-to-subpixel", roots={"ConvTranspose"}, purpose=Purpose.LOWERING, on_request=True)
def deconv_to_subpixel(site: Site) -> Build | None:
    """ConvTranspose  ⇒  Conv with a channel for each phase → pixel shuffle"""
    conv = site.conv()
    unit = involve_unit(site, conv)
    weights = need_weights(site, conv)
    bias = Stored.of(site, conv.operand("bias"))
    if conv.operand("bias") and bias is None:
        site.need("the bias is a constant", False, f"{conv.operand('bias')} is only known at run time", BIAS_REPEATS)
    strides, outputs = [window.stride for window in conv.windows], channel_counts(conv)[1]
    site.remark(
        "weight", "taps", "output s·u + r meets only the taps r, r + s, r + 2s, …: a small kernel for each phase r"
    )
    phases = math.prod(strides)
    site.derive("weight", "rows", "M′", symbol("M", outputs) * symbol("Πs", phases))
    windows, crops = zip(*(_phased(site, *each) for each in zip(conv.axes, conv.windows, strict=True)), strict=True)

    def build(draft: Draft) -> None:
        name = conv.node.label
        taps = [_taps(old, new.kernel) for old, new in zip(conv.windows, windows, strict=True)]
        weight = weights.rearranged(
            draft, f"{name}_phases", taps, lambda w: _by_phase(as_conv(w, conv.groups), strides)
        )
        biases = regrouped(draft, f"{name}_biases", bias, lambda cells: cells.repeat(phases)) if bias else ""
        y = unit.as_plain_conv(draft, unit.data, weight, biases, windows)
        sizes = [window.output(size) for window, size in zip(windows, conv.sizes, strict=True)]
        floats = site.fact(unit.output).dtype == onnx.TensorProto.FLOAT
        y = emit_shuffles.pixel_shuffle(draft, f"{name}_shuffle", y, outputs, sizes, strides, floats)
        draft.replace(unit.output, emit.crop(draft, f"{name}_crop", y, crops))

    return build


def _phased(site: Site, axis: str, old: Window) -> tuple[Window, tuple[int, int]]:
    """The conv's window, and the crop after the shuffle. Pads come in whole blocks of s, and the crop is the rest."""
    e, s, q = symbol("e", old.span), symbol("s", old.stride), symbol("q₀", old.begin)
    k = site.derive(axis, "kernel", "k′", (e + s - 1) // s)
    skipped = symbol("n", min(old.begin // old.stride, int(k) - 1))
    begin = site.derive(axis, "begin", "q₀′", k - 1 - skipped, "where q₀ crops n whole blocks")
    beyond = site.derive(
        axis, "beyond", "v", e + symbol("a", old.output_padding) - symbol("q₁", old.end) - s, "past s·i"
    )
    end = site.derive(axis, "end", "q₁′", (beyond + s - 1) // s if int(beyond) > 0 else symbol("0", 0))
    first, last = site.derive(axis, "crop", "c₀", q - s * skipped), site.derive(axis, "crop", "c₁", s * end - beyond)
    return Window(int(k), begin=int(begin), end=int(end)), (int(first), int(last))


def _taps(old: Window, kernel: int) -> list[int | None]:
    """Phase by phase, each flipped."""
    taps = spaced(old.kernel, old.dilation) + [None] * (kernel * old.stride - old.span)
    return [tap for phase in range(old.stride) for tap in taps[phase :: old.stride][::-1]]


def _by_phase(weight: Array, strides: Sequence[int]) -> Array:
    """m c (rh kh) (rw kw) → (m rh rw) c kh kw"""
    rows, columns, *spans = weight.shape
    kernel = [span // stride for span, stride in zip(spans, strides, strict=True)]
    apart = weight.reshape(rows, columns, *(size for pair in zip(strides, kernel, strict=True) for size in pair))
    return apart.transpose(0, *range(2, apart.ndim, 2), 1, *range(3, apart.ndim, 2)).reshape(-1, columns, *kernel)

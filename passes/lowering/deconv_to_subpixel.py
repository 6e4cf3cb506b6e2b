import math
from collections.abc import Sequence

import onnx

from ...graph.analysis.geometry import Window
from ...graph.analysis.sizes import Array
from ...graph.build import emit, emit_shuffles
from ...graph.build.draft import Draft
from ...graph.views.stored import Stored
from ...graph.views.weights import as_conv, regrouped, spaced
from ...maths.law import Law
from ...maths.rows import Conv, DepthToSpace, Dilated, Flipped, Phases, Slice, w, x
from ...maths.symbols import TRANSPOSED, a, d, e, q0, q1, s
from ...maths.term import ceil_div, maximum, minimum, named, symbol
from ..kit.axes import per_axis
from ..kit.lowering import channel_counts, involve_unit, need_weights
from ..kit.rule import Build, Purpose, rewrite
from ..kit.site import Site

BIAS_REPEATS = "Each output channel becomes one channel for each phase, and its bias is repeated in the file."

# The conv's pads come in whole blocks of s, and the crop after the shuffle is the rest.
_kernel = named("k′", ceil_div(e, s), "kernel")
_skipped = named("n", minimum(q0 // s, _kernel - 1), "skipped", "the whole blocks that q₀ crops")
_beyond = named("v", e + a - q1 - s, "beyond", "past s·i")
_window = Window(_kernel).with_new_pads(_kernel - 1 - _skipped, maximum(ceil_div(_beyond, s), 0))
SHUFFLED = Law(
    "a ConvTranspose, phase by phase",
    before=Conv(x, TRANSPOSED, w),
    after=Slice(
        DepthToSpace(Conv(x, _window, Flipped(Phases(Dilated(w, d), s)))),
        named("c₀", q0 - s * _skipped, "crop"),
        named("c₁", s * _window.end - _beyond, "crop"),
    ),
)


@rewrite("deconv-to-subpixel", roots={"ConvTranspose"}, purpose=Purpose.LOWERING, on_request=True, laws=[SHUFFLED])
def deconv_to_subpixel(site: Site) -> Build | None:
    """ConvTranspose  ⇒  Conv with a channel for each phase → pixel shuffle"""
    conv = site.conv()
    unit = involve_unit(site, conv)
    weights = need_weights(site, conv)
    bias = Stored.of(site, conv.operand("bias"))
    is_stored, found = bias is not None or not conv.operand("bias"), f"{conv.operand('bias')} is only known at run time"
    site.need("the bias is a constant", is_stored, found, BIAS_REPEATS, quiet=True)
    strides, outputs = [window.stride for window in conv.windows], channel_counts(conv)[1]
    site.remark(
        "weight", "taps", "output s·u + r meets only the taps r, r + s, r + 2s, …: a small kernel for each phase r"
    )
    phases = math.prod(strides)
    site.derive("weight", "rows", "M′", symbol("M", outputs) * symbol("Πs", phases))
    axes = per_axis(site, SHUFFLED, conv)

    def build(draft: Draft) -> None:
        name, windows = conv.node.label, axes.windows
        taps = [_taps(old, new.kernel) for old, new in zip(conv.windows, windows, strict=True)]
        weight = weights.rearranged(
            draft, f"{name}_phases", taps, lambda w: _by_phase(as_conv(w, conv.groups), strides)
        )
        biases = regrouped(draft, f"{name}_biases", bias, lambda cells: cells.repeat(phases)) if bias else ""
        y = unit.as_plain_conv(draft, unit.data, weight, biases, windows)
        sizes = [window.output(size) for window, size in zip(windows, conv.sizes, strict=True)]
        floats = site.fact(unit.output).dtype == onnx.TensorProto.FLOAT
        y = emit_shuffles.pixel_shuffle(draft, f"{name}_shuffle", y, outputs, sizes, strides, floats)
        draft.replace(unit.output, emit.crop(draft, f"{name}_crop", y, axes.crops))

    return build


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

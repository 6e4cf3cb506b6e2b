from dataclasses import replace

import numpy as np
import onnx

from ...graph.analysis.sizes import numpy_type
from ...graph.build import emit
from ...graph.build.draft import Draft
from ...graph.ir.convs import ALL_CONVS
from ...graph.ir.padded_conv import pad_before
from ...graph.views.conv import Conv
from ...graph.views.stored import Stored
from ...maths import rows
from ...maths.law import Law
from ...maths.symbols import CONV, q0, q1, s
from ...maths.term import ONE, symbol
from ...maths.window import Window
from ..kit.axes import Axes, axis_values
from ..kit.lowering import by_axis, channel_counts, need_opset
from ..kit.maths import show_axes
from ..kit.rule import Build, rewrite
from ..kit.site import Site

NO_SUM_OVER_CHANNELS = "A group with several input channels sums over them, and a Mul sums nothing."
NO_SUM_OVER_SPACE = "A larger kernel sums over neighbouring cells, and a Mul sums nothing."
STRIDE_IS_A_SLICE = "A stride becomes a Slice with steps, which exist from opset 10."
PAD_AFTER_WIDENING = "The border is added after the zero point is subtracted, in int32, which Pad takes from opset 11."
SPELLED_OUT = "A FusedConv's activation becomes a node of its own."

ACTIVATIONS = {
    "Relu": (),
    "Sigmoid": (),
    "Tanh": (),
    "LeakyRelu": ("alpha",),
    "HardSigmoid": ("alpha", "beta"),
    "Clip": ("min", "max"),
}

_one_tap = replace(rows.w, kernel=ONE)
ONE_TAP = Law(
    "a Conv of one tap, as a product cell by cell",
    before=rows.Conv(rows.x, replace(CONV, kernel=ONE), _one_tap),
    after=rows.Conv(rows.Slice(rows.Pad(rows.x, q0, q1), step=s), Window(ONE), _one_tap),
)


@rewrite("depthwise-to-mul", roots=ALL_CONVS - {"ConvTranspose"}, laws=[ONE_TAP])
def depthwise_to_mul(site: Site) -> Build | None:
    """Depthwise 1×1 Conv  ⇒  Mul by the weights, Add the bias"""
    conv = site.conv()
    inputs, outputs = conv.channels
    pointwise = all(window.kernel == 1 for window in conv.written)
    looks_depthwise = conv.groups > 1 and 1 in (inputs, outputs)
    if not (looks_depthwise or (inputs == 1 and pointwise)):
        return None
    site.involve(conv.node)
    channels, all_outputs = channel_counts(conv)
    found = "a group has 1 input channel" if inputs == 1 else f"a group has {inputs} input channels"
    site.need("each group has one input channel", inputs == 1, found, NO_SUM_OVER_CHANNELS)
    found = f"the kernel has {by_axis(window.kernel for window in conv.written)} {'tap' if pointwise else 'taps'}"
    site.need("the kernel has one tap", pointwise, found, NO_SUM_OVER_SPACE)
    site.laws.append(ONE_TAP)
    axes = Axes(ONE_TAP, axis_values(conv, conv.sizes, {}))
    pads, strides = axes.pads, axes.numbers(s)
    if max(strides) > 1:
        need_opset(site, "this opset can slice in steps", emit.STEPS_FROM, STRIDE_IS_A_SLICE)
    if conv.integer and any(map(any, pads)):
        need_opset(site, "this opset can pad integers", emit.INTEGER_PAD_FROM, PAD_AFTER_WIDENING)
    if activation := conv.node.attribute("activation"):
        site.need("its activation is a plain op", activation in ACTIVATIONS, f"it is {activation}", SPELLED_OUT)

    multiplier = int(site.derive("channels", "each", "m", symbol("M", all_outputs) / symbol("C", channels)))
    site.remark("channels", "output", "y[c·m + j] = x[c]·w[c·m + j] + bias[c·m + j]")
    if any(map(any, pads)):
        site.remark("channels", "border", "padded before the Mul, so it comes out as the bias")
    if conv.operand("output_scale"):
        site.remark("channels", "scale", "saturate(round(sum·x_scale·w_scale / y_scale) + y_zero_point)")
    show_axes(site, conv)

    def build(draft: Draft) -> None:
        name, ones = conv.node.label, [1] * conv.rank
        by_output = [all_outputs, *ones]
        by_input = [channels, multiplier, *ones] if multiplier > 1 else by_output
        x = pad_before(draft, conv.node) if conv.border else conv.data
        w = _shaped(draft, conv, "weight", by_input)
        if conv.integer:
            x = _centred(draft, f"{name}_x", x, conv.operand("data_zero"))
            w = _centred(draft, f"{name}_w", w, _shaped(draft, conv, "weight_zero", by_input))
        x = emit.subsample(draft, f"{name}_stride", emit.pad(draft, f"{name}_pad", x, pads), strides)
        if multiplier == 1:
            y = draft.add("Mul", f"{name}_mul", [x, w])
        else:
            y = draft.add("Mul", f"{name}_mul", [draft.add("Unsqueeze", f"{name}_spread", [x], axes=[2]), w])
            y = _merge_channels(draft, conv, y, all_outputs)
        if conv.operand("bias"):
            y = draft.add("Add", f"{name}_bias", [y, _shaped(draft, conv, "bias", by_output)])
        if conv.operand("output_scale"):
            y = _requantized(draft, conv, y, by_output)
        draft.replace(conv.output, _unfused(draft, conv, y))

    return build


def _shaped(draft: Draft, conv: Conv, role: str, shape: list[int]) -> str:
    """An input with one value per output channel, shaped to broadcast. A single value needs no shape."""
    name = conv.operand(role)
    if not name or (conv.reader.fact(name).count == 1 and role != "weight"):
        return name
    stored = Stored.of(conv.reader, name)
    if stored and not stored.per_axis:
        return stored.reshaped(draft, f"{name}_column", shape)
    if stored and stored.shape[0] == shape[0]:
        return stored.moved(draft, f"{name}_column", {0: 0}, len(shape))
    return draft.add("Reshape", f"{name}_column", [name], shape=shape)


def _centred(draft: Draft, name: str, values: str, zero: str) -> str:
    """In int32, less the zero point. Only then does 0 stand for zero."""
    wide = draft.add("Cast", f"{name}_int32", [values], to=onnx.TensorProto.INT32)
    if not zero:
        return wide
    wide_zero = draft.add("Cast", f"{name}_zero", [zero], to=onnx.TensorProto.INT32)
    return draft.add("Sub", f"{name}_centred", [wide, wide_zero])


def _merge_channels(draft: Draft, conv: Conv, spread: str, outputs: int) -> str:
    """N C m … → N C·m …. A 0 copies the size at the same place, so with run-time sizes the rank has to stay."""
    name = f"{conv.node.label}_merge"
    sizes = (conv.reader.fact(conv.output).shape or ())[2:]
    if sizes and all(isinstance(size, int) for size in sizes):
        return draft.add("Reshape", name, [spread], shape=[0, outputs, *sizes])
    merged = draft.add("Reshape", name, [spread], shape=[0, outputs, 1, *[0] * conv.rank])
    return draft.add("Squeeze", f"{name}_squeeze", [merged], axes=[2])


def _requantized(draft: Draft, conv: Conv, total: str, by_output: list[int]) -> str:
    name = conv.node.label
    weight_scale = _shaped(draft, conv, "weight_scale", by_output)
    unit = draft.add("Mul", f"{name}_unit", [conv.operand("data_scale"), weight_scale])
    factor = draft.add("Div", f"{name}_factor", [unit, conv.operand("output_scale")])
    real = draft.add("Cast", f"{name}_float", [total], to=onnx.TensorProto.FLOAT)
    scaled = draft.add("Mul", f"{name}_scale", [real, factor])
    one = draft.constant(f"{name}_one", np.ones((), np.float32))
    return draft.add("QuantizeLinear", f"{name}_round", [scaled, one, conv.operand("output_zero")])


def _unfused(draft: Draft, conv: Conv, y: str) -> str:
    """What a FusedConv does after the conv."""
    name = conv.node.label
    if summand := conv.operand("summand"):
        y = draft.add("Add", f"{name}_sum", [y, summand])
    if activation := conv.node.attribute("activation"):
        number = numpy_type(conv.reader.fact(conv.operand("weight")).dtype).type
        values = map(number, conv.node.attribute("activation_params", []))
        y = draft.add(activation, f"{name}_activation", [y], **dict(zip(ACTIVATIONS[activation], values, strict=False)))
    return y

"""Rules that are wrong on purpose. Three are what real compilers did; lessons show each of them failing."""

import copy
from dataclasses import replace

import onnx

from ..graph.build import emit
from ..graph.build.draft import Draft
from ..graph.ir.ops import CONVS
from ..graph.ir.parts import Node
from ..graph.views.conv import Conv
from ..maths import rows
from ..maths.condition import Condition
from ..maths.law import Law
from ..maths.rows import w, x
from ..maths.symbols import CONV, TRANSPOSED, b, d, k, s
from ..maths.term import ONE, symbol
from ..maths.window import Window
from ..passes.core.depthwise_to_mul import ONE_TAP, depthwise_to_mul
from ..passes.core.flatten_atrous.atrous import Atrous
from ..passes.core.flatten_atrous.laws import FLAT_CONV
from ..passes.core.flatten_atrous.rule import flatten_atrous
from ..passes.core.infer_layout.rule import infer_layout
from ..passes.core.split_grouped import split_grouped
from ..passes.kit.rule import Build, Rule, rewrite
from ..passes.kit.site import Site

# Each law is what the faulty pass believes, so it lacks the condition that its rule here states, and is refuted.
_dilated = Window(k, dilation=b)
_same = _dilated.sharing(_dilated.span - 1, "SAME_UPPER")
ASSUMES_SAME = Law(
    "every pair pads as SAME",
    before=FLAT_CONV.before,
    after=rows.Conv(x, _same, w),
    conditions=[*FLAT_CONV.conditions, Condition("the conv is not dilated", d.equals(1), "it is dilated", "")],
)

_half = symbol("n")
_halves = replace(x, size=2 * _half)
READS_OUTPUT_0 = Law(
    "both halves of a Split are alike",
    before=rows.Conv(rows.Slice(_halves, begin=_half), CONV, w),
    after=rows.Conv(rows.Slice(_halves, end=_half), CONV, w),
)

_of_width = symbol("a of W")
COPIES_OUTPUT_PADDING = Law(
    "the width's output_padding serves the height",
    before=rows.Conv(x, TRANSPOSED, w),
    after=rows.Conv(x, replace(TRANSPOSED, output_padding=_of_width), w),
    conditions=[Condition("it is in range", (_of_width >= 0) & (_of_width < s), "it is not", "", to_spell=True)],
)

_one_tap = replace(w, kernel=ONE)
IGNORES_STRIDE = Law(
    "a Conv of one tap that keeps the size moves no cell",
    before=ONE_TAP.before,
    after=rows.Conv(x, Window(ONE), _one_tap),
    conditions=[Condition("the size stays", ONE_TAP.before.size.equals(x.size), "it changes", "")],
)


@rewrite("assume-same", roots=CONVS, laws=[ASSUMES_SAME])
def assume_same(site: Site) -> Build | None:
    """TVM's FlattenAtrousConv: dilate by the block, and pad as SAME whatever the pair did"""
    if flatten_atrous.body(site) is None or (atrous := Atrous.around(site, site.root)) is None:
        return None
    conv, pair = site.conv(), atrous.pair
    if conv.transposed or len(pair.exits) > 1 or {*pair.convs, *pair.channel_axis} != {conv.node}:
        return None  # the pass knows only one plain conv between the two ends
    blocks = zip(conv.written, pair.blocks.sizes, strict=True)
    same = [replace(_same, stride=window.stride).at({k.name: window.kernel, b.name: block}) for window, block in blocks]
    axes = zip(conv.windows, pair.blocks.sizes, atrous.samples[0].excess, strict=True)
    wanted = [(block * window.begin + begin, block * window.end + end) for window, block, (begin, end) in axes]
    sides = [(pads, (window.begin, window.end)) for pads, window in zip(wanted, same, strict=True)]
    right, assumed = next((side for side in sides if side[0] != side[1]), sides[0])
    found = f"it is {right[0]}+{right[1]}, and SAME is {assumed[0]}+{assumed[1]}"
    why = "The pass throws the pair's pads and crops away, and computes SAME padding from the kernel."
    site.require("pad minus crop is SAME padding", right == assumed, found, why)
    dilation = max(window.dilation for window in conv.written)
    why = "The pass takes the block for the whole dilation."
    site.require("the conv has no dilation of its own", dilation == 1, f"the dilation is {dilation}", why, quiet=True)

    def build(draft: Draft) -> None:
        rank = conv.rank + 2
        source = emit.rearrange(draft, "enter", atrous.source, site.fact(atrous.source).rank or 0, pair.blocks.source)
        [result] = draft.copy(conv.node, {0: source}, **conv.settings(same))
        draft.replace(pair.exits[0].tensor, emit.rearrange(draft, "leave", result, rank, pair.exits[0].axes))

    return build


@rewrite("read-output-0", roots=CONVS, laws=[READS_OUTPUT_0])
def read_output_0(site: Site) -> Build | None:
    """Arm Compute Library's GroupedConvolutionMutator: split output 0 of whatever feeds the conv"""
    if (producer := site.producer(data := site.root.inputs[0])) is None:
        return None
    index = producer.outputs.index(data)
    misread = copy.deepcopy(site.root.proto)
    misread.input[0] = producer.outputs[0]
    site.involve(producer)
    why = "The pass keeps the producer of the conv's input, and forgets which of its outputs that was."
    site.require("the conv reads its producer's output 0", index == 0, f"it reads output {index}", why)
    return _misled(site, misread, split_grouped)


@rewrite("copy-output-padding", roots={"Transpose"}, laws=[COPIES_OUTPUT_PADDING])
def copy_output_padding(site: Site) -> Build | None:
    """TIM-VX's DeConv2dLayoutInfer: rebuild the ConvTranspose with the width's output_padding on both axes"""
    node = site.producer(site.root.inputs[0])
    if node is None or node.op != "ConvTranspose" or (real := infer_layout.body(site)) is None:
        return None
    if len(windows := Conv(site, node).written) != 2:  # the pass is for images only
        return None
    height, width = (window.output_padding for window in windows)
    site.involve(node)
    why = "The pass copies element 0 of output_padding, which in its order of axes is the width, into both places."
    site.require("both axes have the same output_padding", height == width, f"they have {height} and {width}", why)

    def build(draft: Draft) -> None:
        draft.place = node
        draft.replace(node.outputs[0], draft.copy(node, {}, output_padding=[width, width])[0])
        real(draft)

    return build


@rewrite("ignore-stride", roots={"Conv"}, laws=[IGNORES_STRIDE])
def ignore_stride(site: Site) -> Build | None:
    """A tempting shortcut: if the output has the input's shape, a plain Mul will do"""
    if site.conv().sizes != (site.fact(site.root.outputs[0]).shape or ())[2:]:
        return None
    misread = copy.deepcopy(site.root.proto)
    del misread.attribute[:]
    misread.attribute.extend(each for each in site.root.proto.attribute if each.name not in ("strides", "pads"))
    stride = max(window.stride for window in site.conv().written)
    why = "Pads and a stride can cancel in the size and still move every cell. Equal shapes prove nothing."
    site.require("the stride is 1", stride == 1, f"the stride is {stride}", why)
    return _misled(site, misread, depthwise_to_mul)


def _misled(site: Site, misread: onnx.NodeProto, rule: Rule) -> Build | None:
    """Run a sound rule on a node as the faulty pass sees it."""
    site.involve(site.root)
    match = rule.examine(Site(site.facts, site.shown.facts, Node(site.scope, site.root.order, misread)))
    return match.build if match and match.is_sound else None


MISTAKES = {rule.name: rule for rule in (assume_same, read_output_0, copy_output_padding, ignore_stride)}

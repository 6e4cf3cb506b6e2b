import math

import numpy as np

from ...graph.build.draft import Draft
from ...graph.limits import check_size
from ...graph.views.conv import Conv
from ...graph.views.linear import Linear, write_bias
from ...graph.views.weights import float_obstacle
from ..kit.lowering import channel_counts
from ..kit.rule import Build, Purpose, rewrite
from ..kit.site import Site
from .folding import IN_THE_FILE, OVERFLOW, PRIVATE

BOTTLENECK = "A narrow tensor between two convs saves work, and merging them would undo that. Ask for it at this node."


@rewrite("merge-pointwise", roots={"Conv"}, purpose=Purpose.TIDYING)
def merge_pointwise(site: Site) -> Build | None:
    """Conv → 1×1 Conv  ⇒  one Conv"""
    before = site.producer(site.root.input(0))
    if before is None or before.op != "Conv" or before.scope is not site.scope:
        return None
    first, second = Conv(site, before), site.conv()
    if first.groups != 1 or not _only_mixes_channels(second):
        return None
    site.involve(first.node, second.node)
    is_private = site.only_reader(first.output, sizes_too=True) is second.node
    found = "nothing does" if is_private else f"{first.output} is needed elsewhere too"
    site.prefer("nothing else reads the first conv's result", is_private, found, PRIVATE)
    numbers = (conv.operand(role) for conv in (first, second) for role in ("weight", "bias"))
    obstacle = next(filter(None, (float_obstacle(site, name) for name in numbers)), "")
    site.need("the weights are float constants", not obstacle, obstacle or "they are in the file", IN_THE_FILE)

    (inputs, between), outputs = channel_counts(first), channel_counts(second)[1]
    cells = inputs * math.prod(window.kernel for window in first.written)
    apart, together = between * (cells + outputs), cells * outputs
    found = f"it takes {together:,} MACs at each place, and they take {apart:,}"
    site.prefer("one conv is no more work", together <= apart, found, BOTTLENECK)
    site.remark("weight", "product", "W′ = W₂·W₁ at each tap, and b′ = W₂·b₁ + b₂")
    fits = not first.is_narrow or _product(first, second).fits(first)
    site.need(
        "the new weights fit their type", fits, "they overflow, or lose their digits near 0", OVERFLOW, quiet=True
    )

    def build(draft: Draft) -> None:
        merged = _product(first, second)
        operands = {1: merged.write_weight(draft, first)}
        if first.operand("bias") or second.operand("bias"):
            operands[2] = write_bias(draft, first, merged.bias)
        draft.replace(second.output, draft.copy(first.node, operands)[0])

    return build


def _only_mixes_channels(conv: Conv) -> bool:
    return conv.groups == 1 and all((w.kernel, w.stride, w.begin, w.end) == (1, 1, 0, 0) for w in conv.written)


def _product(first: Conv, second: Conv) -> Linear:
    inner, outer = Linear.of(first), Linear.of(second)
    mixing = outer.weight.reshape(outer.weight.shape[:2])
    check_size((len(mixing), *inner.weight.shape[1:]), "the merged weights")
    return Linear(np.tensordot(mixing, inner.weight, 1), mixing @ inner.bias + outer.bias, groups=1)

import math
from collections.abc import Iterable, Sequence

import numpy as np

from ....graph.analysis.geometry import Window
from ....graph.analysis.sizes import Dim
from ....graph.build.draft import Draft
from ....graph.limits import check_size
from ....graph.views.conv import Conv
from ....graph.views.linear import Linear, write_bias
from ....graph.views.weights import float_obstacle
from ....maths.term import symbol
from ...kit.lowering import by_axis, channel_counts
from ...kit.maths import size_notes
from ...kit.notes import Strip
from ...kit.rule import Build, Purpose, rewrite
from ...kit.site import Site
from ...tidy.folding import IN_THE_FILE, OVERFLOW, PER_CHANNEL
from .branches import SUMS, Branch, Branches

SAME_WIRING = "Kernels add up cell by cell, so each must connect the same channels. A shortcut connects each to itself."
SAME_PLACES = "The windows of all branches have to move together, and to give one output size."
NO_MORE_TAPS = "The merged kernel covers every branch's taps and the gaps between. Ask for it at this node."


@rewrite("merge-branches", roots=SUMS, purpose=Purpose.REPARAMETERISATION)
def merge_branches(site: Site) -> Build | None:
    """Parallel convs, BatchNorms and a shortcut → Add  ⇒  one Conv"""
    if (block := Branches.summed_by(site, site.root)) is None:
        return None
    branches = block.parallel
    site.involve(*(node for branch in branches for node in branch.nodes), *block.sums)
    convs = [branch.conv for branch in branches if branch.conv]
    main = convs[0]
    inputs, outputs = channel_counts(main)
    wired = all((c.groups, c.channels) == (main.groups, main.channels) for c in convs)
    wired &= inputs == outputs or len(convs) == len(branches)
    found = f"{len(branches)} branches, {inputs} → {outputs}" if wired else "their groups or channels differ"
    site.need("the branches connect the same channels", wired, found, SAME_WIRING)
    obstacle = _first(float_obstacle(site, conv.operand(role)) for conv in convs for role in ("weight", "bias"))
    site.need("the weights are float constants", not obstacle, obstacle or "they are in the file", IN_THE_FILE)
    obstacle = _first(step.obstacle(main.rank + 2, outputs) for branch in branches for step in branch.after)
    site.need("what follows a conv is one α and β for each channel", not obstacle, obstacle, PER_CHANNEL, quiet=True)
    columns = list(zip(*(_windows(branch, main) for branch in branches), strict=True))
    together = all(_move_together(column, size) for column, size in zip(columns, main.sizes, strict=True))
    found = f"the stride is {by_axis(w.stride for w in main.windows)}" if together else "their strides or sizes differ"
    site.need("the windows move together", together, found, SAME_PLACES)

    site.remark("weight", "sum", "W′ = Σ α·W and b′ = Σ (α·b + β) over the branches; a shortcut's W is one tap of 1")
    windows = [_covering(site, main, index, column) for index, column in enumerate(columns)]
    taps, before = math.prod(w.kernel for w in windows), sum(math.prod(w.kernel for w in c.windows) for c in convs)
    site.prefer(
        "one kernel is no more work", taps <= before, f"it has {taps} taps, and they have {before}", NO_MORE_TAPS
    )
    fits = not main.is_narrow or _summed(branches, main, windows).fits(main)
    site.need("the new weights are finite", fits, "they overflow their type", OVERFLOW, quiet=True)

    def build(draft: Draft) -> None:
        merged = _summed(branches, main, windows)
        operands = {1: merged.write_weight(draft, main), 2: write_bias(draft, main, merged.bias)}
        [result] = draft.copy(main.node, operands, **main.settings(windows))
        for other in block.others:
            result = draft.add("Add", site.root.label, [result, other])
        draft.replace(site.root.outputs[0], result)

    return build


def _first(obstacles: Iterable[str]) -> str:
    return next(filter(None, obstacles), "")


def _windows(branch: Branch, main: Conv) -> list[Window]:
    return branch.conv.windows if branch.conv else [Window(1)] * main.rank


def _move_together(windows: Sequence[Window], size: Dim) -> bool:
    outputs = {w.output(size) if isinstance(size, int) else w.begin + w.end - w.span for w in windows}
    return len(outputs) == 1 and len({window.stride for window in windows}) == 1


def _covering(site: Site, main: Conv, index: int, windows: Sequence[Window]) -> Window:
    """The smallest window with a tap wherever a branch has one. Offsets count from the output's own place."""
    axis, own = main.axes[index], main.windows[index]
    offsets = sorted({offset for window in windows for offset in window.offsets})
    site.remark(axis, "offsets", " ∪ ".join(str(list(window.offsets)) for window in windows))
    first, last = symbol("first", offsets[0]), symbol("last", offsets[-1])
    dilation = symbol("d′", math.gcd(*(offset - offsets[0] for offset in offsets)) or 1)
    kernel = site.derive(axis, "kernel", "k′", (last - first) / dilation + 1)
    merged = Window(int(kernel), own.stride, int(dilation), -offsets[0], own.end + offsets[-1] - own.offsets[-1])
    size = main.sizes_in(site.shown)[index]
    site.notes += [*size_notes(axis, merged, size, new="dkq"), Strip(axis, "after", size, merged)]
    return merged


def _summed(branches: Sequence[Branch], main: Conv, windows: Sequence[Window]) -> Linear:
    inputs, outputs = channel_counts(main)
    shape = (outputs, inputs // main.groups, *(window.kernel for window in windows))
    check_size(shape, "the merged weights")
    weight, bias = np.zeros(shape), np.zeros(outputs)
    for branch in branches:
        linear = Linear.of(branch.conv) if branch.conv else Linear.identity(inputs, main.groups, main.rank)
        for step in branch.after:
            linear = linear.followed_by(*step.terms(outputs))
        places = (
            [*map(new.offsets.index, old.offsets)] for old, new in zip(_windows(branch, main), windows, strict=True)
        )
        weight[:, :, *np.ix_(*places)] += linear.weight
        bias += linear.bias
    return Linear(weight, bias, main.groups)

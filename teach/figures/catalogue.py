"""The pictures that a lesson can name. Each takes its numbers from the step's live model."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...graph.analysis.operands import permutation
from ...graph.analysis.sizes import Array
from ...graph.errors import Undecided, UserError
from ...graph.ir import ops
from ...graph.ir.parts import Node
from ...graph.views.conv import Conv
from ...passes.kit.notes import Derivation
from ...passes.kit.rule import Match
from ...passes.kit.site import Site
from ...session.session import Session
from ..by_hand import small_input
from ..knobs import Knobs
from ..scenes import SCENES
from ..taps import Taps
from . import atrous, folding, groups, layout, transposed
from .figure import Figure
from .matrix import matrices
from .taps import taps_figure

MOST_ROWS = 6


@dataclass(frozen=True)
class Subject:
    """What a picture is of: a model, its first match, and the knobs of its scene."""

    session: Session
    match: Match | None
    knobs: Knobs

    def nodes(self, *kinds: str) -> list[Node]:
        return [node for node in self.session.model.main.sorted_nodes() if node.op in kinds]

    @cached_property
    def convs(self) -> list[Conv]:
        facts = self.session.facts
        return [Site(facts, facts, node).conv() for node in self.nodes(*ops.CONVS)]

    @cached_property
    def taps(self) -> Taps:
        match, session = self.match, self.session
        if not (nodes := match.site.nodes if match else self.nodes(*ops.CONVS, *ops.POOLS)[:1]):
            raise Undecided("it has no conv or pool")
        return Taps.of(session.facts, session.shown, nodes, match.edit() if match and match.is_sound else None)

    @property
    def after(self) -> Conv:
        if len(self.taps.sides) < 2:
            raise Undecided("the rewrite does not match")
        return self.taps.sides[1].convs[0]

    def number(self, knob: str) -> int:
        return int(self.knobs[knob])

    def row(self, number: int = 0) -> list[int]:
        return [small_input((0, number, column)) for column in range(self.number("size"))]


def _weights(conv: Conv) -> Array:
    return conv.reader.constant(conv.operand("weight"))


def _first_taps(conv: Conv) -> list[float]:
    return _weights(conv).ravel()[: conv.written[-1].kernel].tolist()


def _stamps(subject: Subject, by_count: bool = False) -> Figure:
    [conv] = subject.convs
    pad = subject.number("pad_begin"), subject.number("pad_end")
    if any(pad) and (conv.rank > 1 or min(pad) < 0 or subject.knobs["fill"]):
        raise Undecided("a Pad is drawn along one axis, and if it adds zeros")
    if conv.rank == 1:
        return transposed.stamps(subject.row(), _first_taps(conv), conv.windows[0], pad)
    if subject.number("size") > MOST_ROWS:
        raise Undecided(f"it is for at most {MOST_ROWS} rows")
    plane, kernel = [subject.row(number) for number in range(subject.number("size"))], _weights(conv)[0, 0]
    if by_count:
        plane, kernel = np.ones_like(plane).tolist(), np.ones_like(kernel)
    return transposed.stamps_in_a_plane(plane, kernel.tolist(), conv.windows, by_count)


def _subpixel(subject: Subject) -> Figure:
    [conv] = subject.convs
    if subject.nodes("Pad") or conv.rank > 1:
        raise Undecided("it is for one axis with no Pad")
    return transposed.subpixel(subject.row(), _first_taps(conv), conv.windows[0])


def _deal(subject: Subject) -> Figure:
    size, block, kernel = map(subject.number, ("size", "block", "kernel"))
    if size % block or size < block * kernel:
        raise Undecided("the block has to divide the size, and the kernel to fit a small image")
    return atrous.deal(size, block, kernel, subject.knobs["cut"] == "tiles")


def _phases(subject: Subject) -> Figure:
    [conv], flat = subject.convs, subject.after.windows[-1]
    size, block, begin, end, crop = map(subject.number, ("size", "block", "pad_begin", "pad_end", "crop"))
    if conv.rank > 1 or min(begin, end) < 0 or any(n.op in ("Pad", "Slice") for n in subject.taps.sides[1].nodes):
        raise Undecided("it is for one axis, and for a pair that becomes one Conv")
    extra = -(size + begin + end) % block
    pad, window = (begin, end + extra), conv.windows[0]
    return atrous.phases(subject.row(), _first_taps(conv), block, pad, window, (crop, extra), flat)


def _blocks(subject: Subject) -> Figure:
    [conv] = subject.convs
    weights = _weights(conv)
    inputs = [small_input((channel, 0, 0)) for channel in range(weights.shape[1] * conv.groups)]
    kernel = "×".join(map(str, weights.shape[2:])) * (weights[0, 0].size > 1)
    return groups.blocks(inputs, weights[:, :, 0, 0].tolist(), conv.groups, kernel)


def _memory(subject: Subject) -> Figure:
    return layout.memory(*map(subject.number, ("channels", "rows", "columns")))


def _permutations(subject: Subject) -> Figure:
    shape = [1, *map(subject.number, ("channels", "rows", "columns"))]
    return layout.permutations(shape, [permutation(node, 4) for node in subject.nodes("Transpose")])


def _normalised(subject: Subject) -> Figure:
    [conv], folded, match = subject.convs, subject.after, subject.match
    if subject.knobs["norm"] != "after" or subject.knobs["conv_pad"] or match is None:
        raise Undecided("it is for a BatchNorm behind a conv with no padding")
    derived = {note.name: note.term.value for note in match.site.notes if isinstance(note, Derivation)}
    scale, shift = (float(str(derived[name])) for name in "αβ")
    old, new = ((_first_taps(each), float(each.reader.constant(each.operand("bias"))[0])) for each in (conv, folded))
    return folding.normalised(subject.row(), old, scale, shift, new)


def _kernels(subject: Subject) -> Figure:
    if subject.nodes("Relu"):
        raise Undecided("kernels do not add up across a Relu")
    branches = [(conv.node.label, _weights(conv)[0, 0]) for conv in subject.convs]
    return folding.kernels(branches + [("shortcut", np.ones((1, 1)))] * (subject.knobs["shortcut"] == "yes"))


@dataclass(frozen=True)
class Picture:
    """How a figure is made, and of which scenes. With none named, of any model that is small enough."""

    make: Callable[[Subject], Figure]
    scenes: tuple[str, ...] = ()


PICTURES: Mapping[str, Picture] = {
    "stamps": Picture(_stamps, ("transposed-conv",)),
    "overlap": Picture(lambda subject: _stamps(subject, by_count=True), ("transposed-conv",)),
    "sub-pixel": Picture(_subpixel, ("transposed-conv",)),
    "phases": Picture(_phases, ("flatten-atrous",)),
    "deal": Picture(_deal, ("flatten-atrous",)),
    "blocks": Picture(_blocks, ("split-grouped", "depthwise-to-mul")),
    "permutations": Picture(_permutations, ("transposes",)),
    "memory": Picture(_memory, ("transposes",)),
    "normalised": Picture(_normalised, ("fold-batchnorm",)),
    "kernels": Picture(_kernels, ("merge-branches",)),
    "matrix": Picture(lambda subject: matrices(subject.taps)),
    "taps": Picture(lambda subject: taps_figure(subject.taps, extent=(8, 12))),
}


def figure_of(name: str, session: Session, match: Match | None, scene: str, knobs: Knobs) -> Figure:
    """Raises `UserError` if this model has no such picture."""
    picture = PICTURES[name]
    if picture.scenes and scene not in picture.scenes:
        raise UserError(f'The picture "{name}" is of the scene {" or ".join(picture.scenes)}.')
    try:
        return picture.make(Subject(session, match, {**SCENES[scene].defaults, **knobs} if scene else {}))
    except Undecided as reason:
        raise UserError(f'There is no picture "{name}" of this model: {reason}.') from None


def own_figure(session: Session, match: Match | None, scene: str, knobs: Knobs) -> Figure | None:
    """The first that these knobs allow, for the playground. Taps have a tab of their own."""
    for name in [*(name for name, picture in PICTURES.items() if scene in picture.scenes), "matrix"]:
        with suppress(UserError):
            return figure_of(name, session, match, scene, knobs)
    return None

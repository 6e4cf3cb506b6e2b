"""Cutting a long graph into pieces that can be laid out alone and stacked.

At most one wire crosses a cut. A use that is too far from its producer for the eye to follow is a named stub instead.
"""

import bisect
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from ..text import tail
from .box import Box, Frame, Look

FAR = 80
"""Places. A use further from its producer is a stub."""
NEAR = 12
"""Places. A tensor with several far uses, such as a mask, keeps its wires only this far."""
LONGEST = 120
"""Boxes. A longer segment is cut at its thinnest place."""
STUB_WIDTH = 21


class Piece(NamedTuple):
    """A box with its tensors as numbers, so that equal segments anywhere share one layout."""

    look: Look
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    label: str
    frame: Frame
    sockets: str
    ports: str
    """Where it has several outputs: for each that is wired, its number."""


class Segment(NamedTuple):
    """Pieces that are laid out together, with the one wire that enters and the one that leaves."""

    pieces: tuple[Piece, ...]
    entry: int | None
    exit: int | None
    is_column: bool = False


class Cutting(NamedTuple):
    """A segment, with what its numbers stand for."""

    segment: Segment
    boxes: list[Box]
    leaving: str | None
    """The tensor on the wire that goes on to the next segment."""


class Border(NamedTuple):
    """How a run of segments joins the rest of its picture."""

    entry: str | None
    exit: str | None
    named_later: Container[str]
    """The tensors that later boxes have stubs for."""


def segmented(boxes: Sequence[Box]) -> list[Cutting]:
    """`boxes` must have producers first."""
    return list(_cuttings(_depth_first(boxes), ()))


def as_column(boxes: Sequence[Box]) -> Cutting:
    """One segment, with no stubs."""
    read = {name for box in boxes for name in box.inputs}
    numbers: dict[str, int] = {}
    pieces = [_piece(box, [name for name in box.outputs if name in read], [], numbers) for box in boxes]
    return Cutting(Segment(tuple(pieces), None, None, is_column=True), list(boxes), None)


def segmented_within(boxes: Sequence[Box], border: Border) -> list[Cutting] | None:
    """For a part of a picture. What no box here writes is named by a stub. None if the wires at its ends do not fit."""
    blank = Look("", "other")
    head = Box((), blank, outputs=(border.entry,) if border.entry else ())
    foot = Box((), blank, inputs=(border.exit,) if border.exit else ())
    ordered = [box for box in _depth_first([head, *boxes, foot], pinned=True) if box.keys]
    first, *inner, last = _cuttings([head, *ordered, foot], border.named_later)
    fits = inner and len(last.boxes) == 1 and (first.leaving, inner[-1].leaving) == (border.entry, border.exit)
    return inner if fits else None


def _cuttings(boxes: list[Box], named_later: Container[str]) -> Iterator[Cutting]:
    made = {name: place for place, box in enumerate(boxes) for name in box.outputs}
    uses: dict[str, list[int]] = {name: [] for name in made}
    for place, box in enumerate(boxes):
        for name in box.inputs:
            if name in made:
                uses[name].append(place)
    reach: defaultdict[str, int] = defaultdict(lambda: -1)
    for name, places in uses.items():
        limit = made[name] + (NEAR if len(places) > 1 and places[-2] > made[name] + FAR else FAR)
        wired_uses = bisect.bisect(places, limit)
        reach[name] = places[wired_uses - 1] if wired_uses else made[name]
    cuts = list(_cuts(boxes, uses, made, reach))
    stubbed = {name for name, places in uses.items() if name in named_later or (places and places[-1] > reach[name])}
    start, entry = 0, None
    for end, leaving in cuts:
        numbers = {} if entry is None else {entry: 0}
        pieces: list[Piece] = []
        for place in range(start, end):
            box = boxes[place]
            if named := [name for name in box.inputs if place > reach[name]]:
                boxes[place] = box._replace(stubs=tuple(named))
            wired = [name for name in box.outputs if reach[name] > place]
            afar = [*filter(stubbed.__contains__, box.outputs)]
            pieces.append(_piece(boxes[place], wired, afar, numbers))
        first, last = (None if name is None else numbers[name] for name in (entry, leaving))
        yield Cutting(Segment(tuple(pieces), first, last), boxes[start:end], leaving)
        start, entry = end, leaving


def _piece(box: Box, wired: list[str], afar: list[str], numbers: dict[str, int]) -> Piece:
    """Of its outputs, `wired` leave by wire and `afar` have a stub somewhere. The former are given numbers."""
    look, label, inputs, sockets = box.look, box.label, box.inputs, box.sockets
    if afar or box.stubs:
        notes = [f"→ {tail(name, STUB_WIDTH)}" for name in afar[:1]]
        stubs = [f"← {tail(name, STUB_WIDTH)}" for name in box.stubs]
        if box.frame is Frame.LINE:
            notes = stubs + notes
        else:
            look = look._replace(lines=(*look.lines, *stubs))
            if len(afar) > 1:
                notes.append(f"and {len(afar) - 1} more")
        label = " ".join(filter(None, [label, *notes]))
        sockets = "".join(mark for name, mark in zip(inputs, sockets, strict=False) if name not in box.stubs)
        inputs = [name for name in inputs if name not in box.stubs]
    return Piece(
        look,
        tuple(map(numbers.__getitem__, inputs)),
        tuple([numbers.setdefault(name, len(numbers)) for name in wired]),
        label,
        box.frame,
        sockets,
        "".join(str(box.outputs.index(name)) for name in wired) if 1 < len(box.outputs) <= 10 else "",
    )


def _depth_first(boxes: Sequence[Box], pinned: bool = False) -> list[Box]:
    """Each box soon after its inputs, the deepest input first, so that a side branch stays by the node it joins.

    With `pinned`, the main way leads from the first box to the last, since the picture goes on beyond both.
    """
    source = {name: index for index, box in enumerate(boxes) for name in box.outputs}
    feeds = [[source[name] for name in box.inputs if name in source] for box in boxes]
    depth: list[int] = []
    pins = (0, len(boxes) - 1) if pinned else ()
    for index, inputs in enumerate(feeds):
        depth.append((len(boxes) if index in pins else 1) + (max(map(depth.__getitem__, inputs)) if inputs else 0))
    shallow_first = [(each, -index) for index, each in enumerate(depth)].__getitem__
    ends = sorted(set(range(len(boxes))).difference(*feeds), key=shallow_first)
    order: list[int] = []
    seen: set[int] = set()
    waiting = ends[:]
    while waiting:
        if (index := waiting.pop()) < 0:  # its complement, which stood behind its inputs
            order.append(~index)
        elif index not in seen:
            seen.add(index)
            inputs = feeds[index]
            waiting += ~index, *(sorted(inputs, key=shallow_first) if len(inputs) > 1 else inputs)
    # What leads to another end than the deepest goes right behind the box that it branches from.
    main = order.index(ends[-1]) + 1 if ends else 0
    if main == len(order):
        return [*map(boxes.__getitem__, order)]
    behind = {index: place for place, index in enumerate(order[:main])}
    for index in order[main:]:
        behind[index] = max((behind[each] for each in feeds[index]), default=-1)
    for index in reversed(order[main:]):
        behind.update((each, behind[index]) for each in feeds[index] if behind[each] < 0)
    return [boxes[index] for index in sorted(order, key=lambda index: behind[index] % max(main + 1, 1))]


def _cuts(
    boxes: Sequence[Box], uses: dict[str, list[int]], made: dict[str, int], reach: dict[str, int]
) -> Iterator[tuple[int, str | None]]:
    """Where each segment ends, and the tensor that goes on. Shortens the `reach` of others that a cut severs."""
    start, place = 0, 0
    live: list[str] = []
    crossing: list[list[str]] = []
    while place < len(boxes):
        live = [name for name in (*live, *boxes[place].outputs) if reach[name] > place]
        crossing.append(live)
        place += 1
        if len(live) > 1 and len(crossing) < LONGEST:
            continue
        if len(live) > 1:
            thinnest = min(range(LONGEST // 3, LONGEST), key=lambda index: (len(crossing[index]), -index))
            place, (*severed, trunk) = start + thinnest + 1, crossing[thinnest]
            for name in severed:
                reach[name] = max((use for use in uses[name] if use < place), default=made[name])
            live = [trunk]
        yield place, next(iter(live), None)
        start, crossing = place, []

"""The working that a preview shows for one axis: a law's steps, the span and the output size, and rows of cells."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from ...graph.analysis.geometry import Window
from ...graph.analysis.sizes import UNKNOWN, Dim, Size
from ...graph.errors import Undecided
from ...graph.views.conv import Conv
from ...maths import rows
from ...maths.law import Law
from ...maths.symbols import CONV, TRANSPOSED, i, values_of
from ...maths.term import ONE, Term, Value, Values, named, symbol, term
from .notes import Derivation, Note, Strip
from .site import Site


@lru_cache(maxsize=4096)
def law_notes(law: Law, axis: str, symbols: tuple[tuple[str, Value], ...]) -> tuple[Note, ...]:
    values, (steps, result) = dict(symbols), _working(law)
    own_pads = (law.shown.window.begin, law.shown.window.end) if law.shown else ()
    notes: list[Note] = []
    for step in steps:
        worked, remark = step.definition.at(values), step.remark
        if step is result and (worked < 1).value:
            remark = "so there is no output"
        elif step is result and _is_as_before(law, values, worked.value):
            remark = "as before"
        elif step in own_pads and (worked < 0).value:
            remark = _negative_pad(law)
        notes.append(Derivation(axis, step.what, step.name, worked, remark))
    return (*notes, *_strips(law, axis, values))


@lru_cache(maxsize=256)
def _working(law: Law) -> tuple[list[Term], Term | None]:
    """The steps in reading order, and the one among them that is the size of the result."""
    if (new := law.new) is None:
        return law.steps, None
    letters = zip(TRANSPOSED.amounts.items(), new.window.amounts.values(), strict=True)
    window = replace(new.window, **{field: _lettered(amount, f"{term(old).name}′") for (field, old), amount in letters})
    steps = [*(each for each in new.x.size.walk() if each.what), *law.steps]
    span, size = window.span, window.output(new.x.size)
    if CONV.span in steps and span != CONV.span:
        steps = [replace(step, what="old span") if step == CONV.span else step for step in steps]
        size, span = _renamed(size, span, "e′"), replace(span, name="e′")
    steps += [span, named("o", size, "size")]
    if not law.shown and law.after is not new:
        is_pooled = isinstance(law.after, rows.Slice) and law.after.step != 1
        steps.append(named("o′", law.after.size, "pooled" if is_pooled else "result"))
    return list(dict.fromkeys(steps)), steps[-1]


def _lettered(amount: Term | int, letter: str) -> Term:
    return amount if isinstance(amount, Term) and amount.name else named(letter, term(amount))


def _renamed(whole: Term, part: Term, name: str) -> Term:
    if whole == part:
        return replace(part, name=name)
    return replace(whole, operands=tuple(_renamed(operand, part, name) for operand in whole.operands))


def _is_as_before(law: Law, values: Values, size: Value) -> bool:
    if size in (None, UNKNOWN) or law.before.size.evaluate(values) != size:
        return False
    return all(each.holds.evaluate(values) is not False for op in rows.ops_of(law.before) for each in op.requirements)


def _negative_pad(law: Law) -> str:
    return f"a {type(law.after.x).__name__} before it" if isinstance(law.after, rows.Conv) else "a Slice after it"


def _strips(law: Law, axis: str, values: Values) -> list[Strip]:
    strips = [*_strip(law.old, axis, "before", values), *_strip(law.new, axis, "after", values)]
    if len({strip.window.transposed for strip in strips}) > 1:  # one would be of outputs, and the other of inputs
        return strips[1:]
    pictures = {(each.size, each.pad, each.spread, each.window.offsets, each.window.end) for each in strips}
    return [replace(strips[1], what="cells")] if len(pictures) < len(strips) else strips


def _strip(op: rows.Windowed | None, axis: str, what: str, values: Values) -> Iterator[Strip]:
    """Of a conv that reads the data as it is, padded or spread, where all amounts have numbers."""
    if op is None:
        return
    pad = op.x if isinstance(op.x, rows.Pad) else rows.Pad(op.x)
    spread = pad.x if isinstance(pad.x, rows.Spread) else rows.Spread(pad.x, ONE)
    if isinstance(spread.x, rows.Data) and isinstance(size := spread.x.size.evaluate(values), int | Size):
        with suppress(ValueError):
            begin, end, step = (int(term(each).at(values)) for each in (pad.begin, pad.end, spread.stride))
            yield Strip(axis, what, size, op.window.at(values), (begin, end), step)


@lru_cache(maxsize=1024)
def size_notes(axis: str, window: Window, size: Dim, new: str = "") -> tuple[Derivation, ...]:
    """The span and the output size, for a rewrite with no law. `new` has the letters that get a prime."""
    symbols = (symbol(f"{name}′" if name[0] in new else name, value) for name, value in values_of(window).items())
    lettered = Window[Term](*symbols, transposed=window.transposed)
    span, output = lettered.span.definition, lettered.output(symbol(i.name, size))
    return Derivation(axis, "span", "e", span), Derivation(axis, "size", "o", output)


def shown_windows(site: Site, conv: Conv) -> list[Window] | None:
    """With the pads that the user's sizes give. None, and a remark, where they are not known."""
    try:
        return Conv(site.shown, conv.node).windows
    except Undecided as unknown:
        site.remark("pads", conv.auto_pad, f"kept as it is: {unknown}")
        return None


def show_axes(site: Site, conv: Conv) -> None:
    """For a rewrite that leaves the windows as they are."""
    for axis, window, size in zip(conv.axes, shown_windows(site, conv) or (), conv.sizes_in(site.shown), strict=False):
        site.notes += [*size_notes(axis, window, size), Strip(axis, "cells", size, window)]

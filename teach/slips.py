"""Likely slips in a formula, found by making each of them in its tree; and a formula without what is not taught yet."""

from collections.abc import Callable, Collection, Iterator

from ..maths.term import Term, apply, symbol, term

NEUTRAL = {"q": 0, "p": 0, "c": 0, "a": 0, "s": 1, "d": 1, "b": 1, "g": 1}
"""By a symbol's letter: the value at which it does nothing."""
_CALLED = {
    "q": "padding",
    "p": "Pad",
    "c": "crop",
    "a": "output_padding",
    "s": "stride",
    "d": "dilation",
    "b": "block",
    "g": "groups",
}


def written_parts(formula: Term) -> Iterator[Term]:
    """Each after those that it is made of, and none from inside a part that is written by its name."""
    for operand in () if formula.name else formula.operands:
        yield from written_parts(operand)
    yield formula


def slips_in(formula: Term, kernel: int | None = None) -> dict[int, str]:
    """Each wrong result with its hint. Where two slips give the same, both are named."""
    found: dict[int, list[str]] = {}
    for slipped, hint in _slipped(formula, kernel):
        value = slipped.value
        if isinstance(value, int | float) and value != formula.value and float(value).is_integer():
            found.setdefault(int(value), []).append(hint)
    hints = {value: list(dict.fromkeys(hints))[:2] for value, hints in found.items()}
    return {value: f"Did you {'? Or did you '.join(listed)}?" for value, listed in hints.items()}


def _slipped(formula: Term, kernel: int | None) -> Iterator[tuple[Term, str]]:
    def swapped(old: Term, new: Term | float) -> Term:
        return _rewritten(formula, lambda part: term(new) if part == old else part)

    parts = list(dict.fromkeys(written_parts(formula)))
    for part in parts:
        if part.name == "e" and kernel is not None:
            yield swapped(part, kernel), "take k for the span, without the dilation"
        if part.op == "//":
            yield swapped(part, apply("ceil", *part.operands)), "round up"
        if part.op == "ceil":
            yield swapped(part, apply("//", *part.operands)), "round down"
    pads = [part for part in parts if part.op == "symbol" and part.name.startswith("q") and part.value]
    if len(pads) == 2:
        cropping = any(part.op == "-" and part.operands[1] in pads for part in parts)
        if cropping:
            yield formula.at({pad.name: -int(pad) for pad in pads}), "add the padding, which here crops"
        yield formula.at({pad.name: 0 for pad in pads}), "leave out the padding"
        yield formula.at({pads[1].name: 0}), "count the padding at one end only"
    for part in parts:
        if part.op == "+" and part.operands[1] == term(1):
            first = "the first window" if part.operands[0].op == "//" else "the first tap"
            yield swapped(part, part.operands[0]), f"forget {first}"
        elif part.op == "-" and part.operands[1] == term(1):
            count = part.operands[0].symbolic
            yield swapped(part, part.operands[0]), f"count {count} gaps where there are {count} − 1"
        elif part.op in ("+", "-") and (last := part.operands[1]).op != "number":
            if last.name in ("e", "k") or (len(pads) == 2 and last in pads):
                continue
            other = apply("+" if part.op == "-" else "-", *part.operands)
            yield swapped(part, other), f"{'add' if part.op == '-' else 'subtract'} {last.symbolic}"
    for part in parts:
        if part.op == "symbol" and part.name[0] in NEUTRAL and (len(pads) < 2 or part not in pads):
            yield swapped(part, NEUTRAL[part.name[0]]), f"leave out the {_CALLED[part.name[0]]} {part.name}"
        elif part.op in ("symbol", "named") and isinstance(part.value, float):
            is_factor = any(each.op in ("*", "/") and part in each.operands for each in parts)
            yield swapped(part, float(is_factor)), f"leave out {part.name}"
        elif part.op == "sqrt":
            yield swapped(part, part.operands[0]), "forget the square root"


def plainer(formula: Term, taught: Collection[str], kernel: int | None) -> Term:
    """Without the symbols that do nothing here and are not `taught`: with no stride, `⌊(i − e) / s⌋` is `i − k`."""

    def simplified(part: Term) -> Term:
        if part.name and part.name[0] not in taught:
            if part.name == "e" and part.value == kernel:
                return symbol("k", kernel)
            if part.op == "symbol" and part.value == NEUTRAL.get(part.name[0], "none"):
                return term(int(part))
        if part.op in ("+", "-", "*", "/", "//"):
            left, right = part.operands
            neutral = term(0 if part.op in "+-" else 1)
            return left if right == neutral else right if left == neutral and part.op in "+*" else part
        return part

    return _rewritten(formula, simplified, into_names=False)


def _rewritten(formula: Term, change: Callable[[Term], Term], into_names: bool = True) -> Term:
    """From the root down to the first part that changes, and then from the leaves up."""
    if (changed := change(formula)) is not formula:
        return changed if into_names else _rewritten(changed, change, into_names)
    if not formula.operands or (formula.op == "named" and not into_names):
        return formula
    operands = [_rewritten(operand, change, into_names) for operand in formula.operands]
    rebuilt = operands[0] if formula.op == "named" else apply(formula.op, *operands)
    return rebuilt if into_names else change(rebuilt)

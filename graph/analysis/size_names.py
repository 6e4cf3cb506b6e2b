"""What run-time sizes are called. Names are for people: equal origins make sizes equal, and equal names do not."""

import re
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import count

from ...maths.size import variable
from ...maths.size_text import Naming, size_text
from ..ir.model import Model
from ..ir.parts import Entry, Scope, Tensor
from .operands import Operands
from .sizes import (
    UNKNOWN,
    Axis,
    Calls,
    Dim,
    Fact,
    InputAxis,
    Joined,
    Ratio,
    Shape,
    Size,
    Source,
    assigned,
    declared,
    scopes_of,
)

LONGEST = 16
"""Characters. A longer expression goes by a short name."""

_NON_ZERO = -1
"""In place of an axis, for the number of a tensor's cells that are not zero."""

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_BY_DATA = frozenset({"Compress", "If", "Loop", "NonMaxSuppression", "NonZero", "Unique"})
_FIRST_SETTING = {
    **dict.fromkeys(("ConstantOfShape", "Range"), 0),
    **dict.fromkeys(("Expand", "OneHot", "Pad", "Reshape", "Resize", "Slice", "Split", "Tile", "TopK", "Upsample"), 1),
}
"""From which input on the cells decide the shape of the result."""


def input_fact(model: Model, entry: Entry) -> Fact:
    def with_origin(axis: int, stated: Dim, shown: Dim) -> Dim:
        if not isinstance(stated, Size) or not isinstance(shown, Size):
            return stated
        return variable(InputAxis(entry.scope, entry.order, axis, written_name(stated)), shown.label)

    if (fact := declared(entry.proto.type)).shape is None:
        return fact
    return replace(fact, shape=tuple(map(with_origin, count(), fact.shape, _with_letters(model, entry).shape or ())))


def _with_letters(model: Model, entry: Entry) -> Fact:
    """An axis that the file leaves unnamed gets the usual letter, with a number if that is taken."""
    if not any(map(_is_unnamed, _labels(fact := declared(entry.proto.type)))):
        return fact
    inputs = [declared(each.proto.type) for each in model.inputs() if each.order < entry.order]
    taken = {label for each in model.inputs() for label in _labels(declared(each.proto.type))}

    def named(shape: Shape) -> Iterator[Dim]:
        for letter, dim in zip(_letters(shape), shape, strict=True):
            if isinstance(dim, Size) and _is_unnamed(dim.label):
                numbered = (letter + _subscript(number) * (number > 1) for number in range(1, len(taken) + 2))
                taken.add(name := next(each for each in numbered if each not in taken))
                yield variable(None, name)
            else:
                yield dim

    return replace(fact, shape=[tuple(named(each.shape or ())) for each in (*inputs, fact)][-1])


def _is_unnamed(label: str) -> bool:
    """An exporter has made up a name with a dot in it, or one like torch.export's `s31`."""
    return bool(re.fullmatch(r"\?|.*\..*|s\d+", label, re.DOTALL))


def written_name(size: Size) -> str | None:
    """What a file may declare it as: the name of an input's axis, and none of ours."""
    if isinstance(size.origin, Joined) and not size.offset:
        return names.pop() if len(names := set(map(written_name, size.origin.sizes))) == 1 else None
    if isinstance(size.origin, InputAxis) and not size.offset:
        return size.origin.written
    return None if size.is_known or size.label == "?" else size.label


def _labels(fact: Fact) -> list[str]:
    return [dim.label for dim in fact.shape or () if isinstance(dim, Size)]


def _letters(shape: Shape) -> str:
    """The channels are last if only the last axis has a number that could be theirs."""
    last = len(shape) > 2 and isinstance(shape[-1], int) and isinstance(shape[1], Size)
    last &= len(shape) == 3 or shape[-1:] in [(channels,) for channels in range(1, 5)]
    spatial = {3: "L", 4: "HW", 5: "DHW"}.get(len(shape), "D" * (len(shape) - 2))
    return "NL"[: len(shape)] if len(shape) < 3 else f"N{spatial}C" if last else f"NC{spatial}"


def named_where_data_decides(operands: Operands, fact: Fact, tensor: Tensor, calls: Calls) -> Fact:
    """A size that no formula can give is `n₁`. One that we merely fail to derive stays `?`."""
    node, given = operands
    settings = zip(node.inputs, given, strict=True) if node.op in _FIRST_SETTING else ()
    from_data = [name and fact.source == Source.DATA for name, fact in settings][_FIRST_SETTING.get(node.op) :]
    if node.op not in _BY_DATA and not any(from_data):
        return fact

    def named(axis: int) -> Size:
        counts = node.op == "NonZero" and axis == 1
        origin = Axis(node.scope.find(node.inputs[0]), _NON_ZERO, calls) if counts else Axis(tensor, axis, calls)
        return variable(origin, _numbered(origin.scopes[0], "n", origin))

    return replace(fact, shape=tuple(named(axis) if d is UNKNOWN else d for axis, d in enumerate(fact.shape or ())))


def joined(sizes: Iterable[Size]) -> Size:
    """What broadcasting makes of sizes that may each be 1."""
    every = {member for size in sizes for member in _members(size)}
    members = frozenset(size for size in every if not any(_decides(other, size) for other in every - {size}))
    if len(members) == 1:
        return next(iter(members))
    texts = sorted({str(member) for member in members})
    return variable(Joined(members), "?" if "?" in texts else texts[0] if len(texts) == 1 else f"({'|'.join(texts)})")


def _decides(size: Size, other: Size) -> bool:
    """Whether the other is 1 where it is, as `min(T, 512)` positions are beside a sequence of T."""
    return size.origin is not None and assigned(other, {size.origin: 1 - size.offset}) == 1


def _members(size: Size) -> Iterable[Size]:
    return size.origin.sizes if isinstance(size.origin, Joined) and not size.offset else [size]


def short_shape(shape: Shape | None, naming: Naming = str) -> str:
    """As it stands on a wire: each size as its formula, or as `s₁` if that is long."""
    return "" if shape is None else "×".join(_short_name(dim) or size_text(dim, naming) for dim in shape) or "scalar"


def cell_text(cell: object) -> str:
    """A cell of shape arithmetic."""
    if isinstance(cell, Ratio):
        return f"{cell.numerator}/{cell.denominator}"
    return (
        size_text(cell, bare=True) if isinstance(cell, Size) else f"{cell:g}" if isinstance(cell, float) else str(cell)
    )


def _short_name(dim: Dim) -> str:
    if not isinstance(dim, Size) or (isinstance(dim.origin, Axis | InputAxis) and not dim.offset):
        return ""
    # A long name of an input's axis is shortened where it is drawn, and does not make a formula long.
    is_long = len(size_text(dim, lambda label: label if "|" in label else label[:8])) > LONGEST
    return _numbered(scopes[0], "s", dim) if is_long and (scopes := scopes_of(dim)) else ""


def definitions(shapes: Iterable[Shape | None]) -> dict[str, str]:
    """What each name stands for that these shapes need, but for the names that the file gives."""
    found: dict[str, str] = {}
    waiting = list({dim: None for shape in shapes for dim in shape or () if isinstance(dim, Size)})
    for size in waiting:
        if name := _short_name(size):
            found[name] = size_text(size, bare=True)
        for each in size.variables:
            if isinstance(each.origin, Joined):
                waiting += sorted(each.origin.sizes.difference(waiting), key=str)
                if "|" in each.label:
                    found[each.label] = "whichever of them is not 1, since they broadcast"
            elif isinstance(each.origin, Axis) and each.label == _names(each.origin.scopes[0], "n").get(each.origin):
                found[each.label] = _meaning(each.origin)
            elif isinstance(each.origin, Axis) and each.label != "?":
                found[each.label] = f"axis {each.origin.axis} of {each.origin.tensor.name}"
            elif isinstance(each.origin, InputAxis) and each.label != each.origin.written:
                entry = each.origin.entry
                found[each.label] = f"axis {each.origin.axis} of {entry.name if entry else 'an input'}"
    return found


def _meaning(origin: Axis) -> str:
    scope, name = origin.tensor
    if origin.axis == _NON_ZERO:
        return f"the number of cells of {name} that are not zero"
    writer = f", which its {node.proto.op_type} takes from the data" if (node := scope.producers.get(name)) else ""
    return f"axis {origin.axis} of {name}{writer}"


def _names(scope: Scope, letter: str) -> dict[Hashable, str]:
    return scope.top.size_names.setdefault(letter, {})


def _numbered(scope: Scope, letter: str, key: Hashable) -> str:
    names = _names(scope, letter)
    return names.setdefault(key, letter + _subscript(len(names) + 1))


def _subscript(number: int) -> str:
    return str(number).translate(_SUBSCRIPTS)

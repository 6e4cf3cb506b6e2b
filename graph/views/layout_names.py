"""Naming layouts (NCHW, NHWC). Convs and pools are channels first, and the rest follows from their neighbours."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from ..analysis.operands import Operands, permutation
from ..analysis.sizes import Fact, Source
from ..errors import Undecided
from ..ir import ops
from ..ir.parts import Node
from .conv import axis_names
from .layout_ops import CARRIERS, data_outputs

CHANNELS_FIRST = ops.CONVS | ops.POOLS
_TELLING = CHANNELS_FIRST | CARRIERS | {"Squeeze", "Unsqueeze", "Transpose"}


def is_channels_first(node: Node) -> bool:
    return node.op in CHANNELS_FIRST or node.domain == ops.OUR_DOMAIN


class Hint(NamedTuple):
    """What one node tells of layouts."""

    named: Sequence[tuple[str, str]] = ()
    """Tensors, each with its letters."""
    links: Sequence[tuple[str, str, tuple[int, ...]]] = ()
    """From one tensor to another that has these of its axes."""


_NO_HINT = Hint()


def layout_letters(nodes: Iterable[Node], fact: Callable[[Node, str], Fact]) -> dict[str, str]:
    """A letter for each axis of the tensors that these nodes connect to a conv or a pool."""
    return letters_from((hint_of(node, fact) for node in nodes), {})


def letters_from(hints: Iterable[Hint], known: Mapping[str, str]) -> dict[str, str]:
    letters = dict(known)
    leading: defaultdict[str, list[tuple[str, str, tuple[int, ...]]]] = defaultdict(list)
    for named, links in hints:
        if named:
            letters.update(named)
        for link in links:
            leading[link[0]].append(link)
    waiting = list(letters)
    for name in waiting:
        for _, other, axes in leading.get(name, ()):
            if other not in letters and (picked := _picked(letters[name], axes)) is not None:
                letters[other] = picked
                waiting.append(other)
    return letters


def hint_of(node: Node, fact: Callable[[Node, str], Fact]) -> Hint:
    if node.op not in _TELLING and node.domain != ops.OUR_DOMAIN:
        return _NO_HINT
    if not node.outputs or not node.inputs or not 3 <= (rank := fact(node, node.outputs[0]).rank or 0) <= 5:
        return _NO_HINT
    if is_channels_first(node):
        letters = "NC" + "".join(axis_names(rank - 2))
        return Hint([(node.inputs[0], letters), (node.outputs[0], letters)])
    try:
        if node.op in ("Squeeze", "Unsqueeze"):  # only the narrower side can be told from the other
            wide, narrow = (node.inputs[0], node.outputs[0])[:: 1 if node.op == "Squeeze" else -1]
            width = fact(node, wide).rank or 0
            gone = Operands(node, [fact(node, name) if name else Fact() for name in node.inputs]).axes(width)
            return Hint((), [(wide, narrow, tuple(a for a in range(width) if a not in gone))] if gone else ())
        perm = permutation(node, rank) if node.op == "Transpose" else tuple(range(rank))
    except (Undecided, ZeroDivisionError):
        return _NO_HINT
    links: list[tuple[str, str, tuple[int, ...]]] = []
    for name in filter(None, node.inputs):
        if (operand := fact(node, name)).rank == rank and operand.source == Source.DATA:
            for output in data_outputs(node):
                links += (name, output, perm), (output, name, _inverse(perm))
    return Hint((), links)


@cache
def _inverse(perm: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(sorted(range(len(perm)), key=perm.__getitem__))


@cache
def _picked(letters: str, axes: tuple[int, ...]) -> str | None:
    return "".join(letters[axis] for axis in axes) if max(axes, default=0) < len(letters) else None

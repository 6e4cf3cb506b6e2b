"""Naming layouts (NCHW, NHWC). Convs and pools are channels first, and the rest follows from their neighbours."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache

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


def layout_letters(
    nodes: Iterable[Node], fact: Callable[[Node, str], Fact], known: Mapping[str, str] | None = None
) -> dict[str, str]:
    """A letter for each axis of the tensors that these nodes connect to a conv, a pool or a `known` tensor."""
    letters = dict(known or {})
    links: defaultdict[str, list[tuple[str, tuple[int, ...]]]] = defaultdict(list)
    for node in nodes:
        if node.op not in _TELLING and node.domain != ops.OUR_DOMAIN:
            continue
        if not node.outputs or not node.inputs or not 3 <= (rank := fact(node, node.outputs[0]).rank or 0) <= 5:
            continue
        if is_channels_first(node):
            letters.update(dict.fromkeys((node.inputs[0], node.outputs[0]), "NC" + "".join(axis_names(rank - 2))))
        elif node.op in ("Squeeze", "Unsqueeze"):  # only the narrower side can be told from the other
            wide, narrow = (node.inputs[0], node.outputs[0])[:: 1 if node.op == "Squeeze" else -1]
            width = fact(node, wide).rank or 0
            with suppress(Undecided, ZeroDivisionError):
                gone = Operands(node, [fact(node, name) if name else Fact() for name in node.inputs]).axes(width)
                if gone:
                    links[wide].append((narrow, tuple(a for a in range(width) if a not in gone)))
        else:
            try:
                perm = permutation(node, rank) if node.op == "Transpose" else tuple(range(rank))
            except Undecided:
                continue
            back, outputs = _inverse(perm), data_outputs(node)
            for name in filter(None, node.inputs):
                if (operand := fact(node, name)).rank == rank and operand.source == Source.DATA:
                    for output in outputs:
                        links[name].append((output, perm))
                        links[output].append((name, back))
    waiting = list(letters)
    for name in waiting:
        for other, perm in links.get(name, ()):
            if other not in letters and (picked := _picked(letters[name], perm)) is not None:
                letters[other] = picked
                waiting.append(other)
    return letters


@cache
def _inverse(perm: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(sorted(range(len(perm)), key=perm.__getitem__))


@cache
def _picked(letters: str, axes: tuple[int, ...]) -> str | None:
    return "".join(letters[axis] for axis in axes) if max(axes, default=0) < len(letters) else None

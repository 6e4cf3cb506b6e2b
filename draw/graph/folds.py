"""Drawing several boxes as one."""

from collections import Counter
from collections.abc import Collection, Hashable

from ...graph.ir import ops
from ...graph.ir.parts import Node
from .box import FOLDED, Box


def fold_quantizer_pairs(boxes: list[Box], opened: Collection[Hashable]) -> list[Box]:
    """A QuantizeLinear that only a DequantizeLinear reads just says: round here."""
    quantizers = {box.outputs[0]: box for box in boxes if _is(box, ops.QUANTIZE) and box.keys[0] not in opened}
    if not quantizers:
        return boxes
    uses = Counter(name for box in boxes for name in box.inputs if name in quantizers)
    changed: dict[int, Box | None] = {}
    for box in boxes:
        if _is(box, ops.DEQUANTIZE) and len(box.inputs) == 1 and uses[box.inputs[0]] == 1 and box.keys[0] not in opened:
            first = quantizers[box.inputs[0]]
            if first.look.lines == box.look.lines:
                dtype = next((word for word in first.label.split() if "int" in word or "float" in word), "")
                look = first.look._replace(title=f"{FOLDED} Q/DQ {dtype}".strip())
                changed[id(first)] = None
                changed[id(box)] = box._replace(keys=first.keys + box.keys, look=look, inputs=first.inputs)
    return _with(boxes, changed)


def fold_fans(boxes: list[Box], most: int, opened: Collection[Hashable] = ()) -> list[Box]:
    """Where more than `most` branches leave one box, look alike and meet in another, draw one with a count."""
    if not (joins := [box for box in boxes if len(box.inputs) > most]):
        return boxes
    source = {name: box for box in boxes for name in box.outputs}
    uses = Counter(name for box in boxes for name in box.inputs)
    changed: dict[int, Box | None] = {}
    for join in joins:
        fans: dict[Hashable, list[list[Box]]] = {}
        for name in join.inputs:
            branch: list[Box] = []
            while len((box := source[name]).inputs) == len(box.outputs) == uses[name] == 1:
                branch.append(box)
                name = box.inputs[0]
            if branch:
                fans.setdefault((id(box), *((b.look.title, b.label) for b in branch)), []).append(branch)
        gone: set[str] = set()
        for branches in fans.values():
            if len(branches) > most and not any(box.keys[0] in opened for branch in branches for box in branch):
                for first, *others in zip(*branches, strict=True):
                    keys = tuple(key for box in (first, *others) for key in box.keys)
                    shared = tuple(line for line in first.look.lines if all(line in box.look.lines for box in others))
                    title = f"{FOLDED} {len(branches)} × {first.look.title.removeprefix(FOLDED).strip()}"
                    changed[id(first)] = first._replace(keys=keys, look=first.look._replace(title=title, lines=shared))
                    changed.update(dict.fromkeys(map(id, others)))
                    gone.update(box.outputs[0] for box in others)
        if gone:
            changed[id(join)] = join._replace(inputs=tuple(n for n in join.inputs if n not in gone), sockets="")
    return _with(boxes, changed)


def _is(box: Box, family: frozenset[str]) -> bool:
    return isinstance(node := box.keys[0], Node) and node.op in family


def _with(boxes: list[Box], changed: dict[int, Box | None]) -> list[Box]:
    return [kept for box in boxes if (kept := changed.get(id(box), box))] if changed else boxes

"""What an edit leaves unused goes with it. What was unused before is not its business."""

from collections.abc import Callable, Sequence
from itertools import chain

from ..ir.model import Model, with_bodies
from ..ir.parts import Entry, Node, Part, Scope, Tensor


def left_unused(
    model: Model, leaving: Sequence[Part], added: Sequence[Part], may_go: Callable[[Node], bool]
) -> dict[Part, None]:
    """`leaving`, and in order of discovery every part, old or added, that only they needed.

    The edit has not been made yet. A node for which `may_go` is false stays, and so does what it reads.
    """
    gone: dict[Part, None] = dict.fromkeys(leaving)
    new_producers: dict[Tensor, Node] = {}
    new_weights: dict[Tensor, list[Entry]] = {}
    new_users: dict[str, list[Part]] = {}
    for part in added:
        if isinstance(part, Node):
            for name in part.outputs:
                new_producers[part.scope.own(name)] = part
        elif part.field in ("initializer", "input"):
            new_weights.setdefault(part.scope.own(part.name), []).append(part)
        for name in _used_by(part):
            new_users.setdefault(name, []).append(part)

    def is_needed(scope: Scope, name: str) -> bool:
        for user in chain(new_users.get(name, ()), scope.readers.get(name, ())):
            if user not in gone:
                return True
        return scope.is_output(name) and not gone.keys() >= {*scope.named("output", name)}

    waiting = _tensors_used_by(leaving)
    while waiting:
        scope, name = tensor = waiting.pop()
        if is_needed(scope, name):
            continue
        node = new_producers.get(tensor) or scope.producers.get(name)
        if node is None:
            weights, inputs = scope.named("initializer", name), scope.named("input", name)
            if weights and (not inputs or model.proto.ir_version < 4):
                gone |= dict.fromkeys(weights + inputs)
        elif node not in gone and may_go(node) and not any(is_needed(scope, n) for n in node.outputs if n):
            gone |= dict.fromkeys(parts := [*with_bodies([node])])
            waiting += _tensors_used_by(parts)
        if tensor in new_weights and any(entry.field == "initializer" for entry in new_weights[tensor]):
            gone |= dict.fromkeys(new_weights[tensor])

    for part in list(gone):
        for name in part.outputs if isinstance(part, Node) else [part.name] * (part.field == "initializer"):
            if declarations := part.scope.named("value_info", name):
                tensor = Tensor(part.scope, name)
                successors = [new_producers[tensor]] if tensor in new_producers else new_weights.get(tensor, [])
                if all(successor in gone for successor in successors):
                    gone |= dict.fromkeys(declarations)
    return gone


def _tensors_used_by(parts: Sequence[Part]) -> list[Tensor]:
    return [part.scope.find(name) for part in parts for name in _used_by(part) if name]


def _used_by(part: Part) -> Sequence[str]:
    if isinstance(part, Node):
        return part.inputs
    return [part.name] if part.field == "output" else []

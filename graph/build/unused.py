"""What an edit leaves unused goes with it. What was unused before is not its business."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain

from ..ir.model import Model, with_bodies
from ..ir.parts import Entry, Node, Part, Tensor


def left_unused(
    model: Model, leaving: Sequence[Part], added: Sequence[Part], may_go: Callable[[Node], bool]
) -> dict[Part, None]:
    """`leaving`, and in order of discovery every part, old or added, that only they needed.

    The edit has not been made yet. A node for which `may_go` is false stays, and so does what it reads.
    """
    gone: dict[Part, None] = dict.fromkeys(leaving)
    new_producers = {p.scope.own(name): p for p in added if isinstance(p, Node) for name in p.outputs}
    new_weights: defaultdict[Tensor, list[Entry]] = defaultdict(list)
    new_users: defaultdict[str, list[Part]] = defaultdict(list)
    for part in added:
        if isinstance(part, Entry) and part.field in ("initializer", "input"):
            new_weights[Tensor(part.scope, part.name)].append(part)
        for name in _used_by(part):
            new_users[name].append(part)

    def is_needed(tensor: Tensor) -> bool:
        scope, name = tensor
        users = chain(new_users.get(name, ()), scope.readers.get(name, ()), scope.named("output", name))
        return not all(map(gone.__contains__, users))

    waiting = [part.scope.find(name) for part in leaving for name in _used_by(part)]
    while waiting:
        scope, name = tensor = waiting.pop()
        if is_needed(tensor):
            continue
        node = new_producers.get(tensor) or scope.producers.get(name)
        if node is None:
            weights, inputs = scope.named("initializer", name), scope.named("input", name)
            if weights and (not inputs or model.proto.ir_version < 4):
                gone.update(dict.fromkeys([*weights, *inputs]))
        elif node not in gone and may_go(node) and not any(is_needed(Tensor(scope, n)) for n in node.outputs if n):
            gone.update(dict.fromkeys(parts := [*with_bodies([node])]))
            waiting += [part.scope.find(name) for part in parts for name in _used_by(part)]
        if any(entry.field == "initializer" for entry in new_weights.get(tensor, ())):
            gone.update(dict.fromkeys(new_weights[tensor]))

    for part in list(gone):
        for name in part.outputs if isinstance(part, Node) else [part.name] * (part.field == "initializer"):
            if declarations := part.scope.named("value_info", name):
                tensor = Tensor(part.scope, name)
                successors = [new_producers[tensor]] if tensor in new_producers else new_weights.get(tensor, [])
                if all(successor in gone for successor in successors):
                    gone.update(dict.fromkeys(declarations))
    return gone


def _used_by(part: Part) -> list[str]:
    if isinstance(part, Node):
        return [*filter(None, part.inputs)]
    return [part.name] if part.field == "output" else []

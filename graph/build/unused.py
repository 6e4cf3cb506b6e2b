"""What an edit leaves unused goes with it. What was unused before is not its business."""

from collections.abc import Sequence

from ..ir.model import Model
from ..ir.parts import Entry, Node, Part, Tensor
from ..ir.scope import Scope


def left_unused(model: Model, replaced: Sequence[Node], added: Sequence[Part]) -> dict[Part, None]:
    """`replaced`, and in order of discovery every part, old or added, that only they needed."""
    gone: dict[Part, None] = dict.fromkeys(replaced)
    new_producers = {Tensor(p.scope, name): p for p in added if isinstance(p, Node) for name in p.outputs}
    new_weights: dict[Tensor, list[Entry]] = {}
    new_readers: dict[str, list[Node]] = {}
    for part in added:
        if isinstance(part, Entry):
            new_weights.setdefault(Tensor(part.scope, part.name), []).append(part)
        else:
            for name in part.inputs:
                new_readers.setdefault(name, []).append(part)

    def is_needed(scope: Scope, name: str) -> bool:
        readers = (scope.readers.get(name, ()), new_readers.get(name, ()))
        return scope.is_output(name) or any(node not in gone for group in readers for node in group)

    waiting = [node.scope.find(name) for node in replaced for name in node.inputs if name]
    while waiting:
        scope, name = tensor = waiting.pop()
        if is_needed(scope, name):
            continue
        node = new_producers.get(tensor) or scope.producers.get(name)
        if node is None:
            weights = scope.named("initializer", name)
            inputs = scope.named("input", name)
            if weights and (not inputs or model.proto.ir_version < 4):
                gone.update(dict.fromkeys([*weights, *inputs]))
        elif node not in gone and not node.bodies and not any(is_needed(scope, n) for n in node.outputs if n):
            gone[node] = None
            waiting += [scope.find(name) for name in node.inputs if name]
        gone.update(dict.fromkeys(new_weights.get(tensor, ())))

    for part in list(gone):
        for name in part.outputs if isinstance(part, Node) else [part.name]:
            tensor = Tensor(part.scope, name)
            successors = [new_producers[tensor]] if tensor in new_producers else new_weights.get(tensor, [])
            if all(successor in gone for successor in successors):
                gone.update(dict.fromkeys(part.scope.named("value_info", name)))
    return gone

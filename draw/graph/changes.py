"""The graph of a model with the differences from another marked in it."""

from collections.abc import Hashable

from ...graph.analysis.data_nodes import is_folded
from ...graph.analysis.facts import Facts
from ...graph.diff.report import Diff
from ...graph.ir.parts import Scope
from .box import Box
from .outline import View, boxes_for, folded_into, outline_scope
from .picture import Mark, Picture


def picture_of_changes(diff: Diff, scope: Scope, facts: Facts, view: View) -> tuple[Picture, dict[Hashable, Mark]]:
    """`scope` and `facts` are the new model's. Removed nodes hang from where their input was."""
    marks: dict[Hashable, Mark] = dict.fromkeys(diff.changed, Mark.CHANGED)
    marks.update(dict.fromkeys(diff.added, Mark.ADDED))
    if hidden := {node for node in scope.nodes if node in marks and is_folded(node, facts)}:
        users = [node for node in scope.nodes if node not in marks and hidden & folded_into(node, facts)]
        marks |= dict.fromkeys(users, Mark.CHANGED)
    boxes = outline_scope(scope, facts, view)
    old = Facts(diff.old.model)
    removed = [node for node in diff.removed if node.scope.path == scope.path and not is_folded(node, old)]
    drawn = {name for box in boxes for name in box.outputs}
    now = {a: b for before, after in diff.pairs.items() for a, b in zip(before.outputs, after.outputs, strict=False)}
    now |= {a.name: b.name for a, b in zip(diff.old.model.inputs(), diff.new.model.inputs(), strict=False)}
    now = {a: b for a, b in now.items() if b in drawn} | {
        name: f"{name} (removed)" for n in removed for name in n.outputs
    }

    def ghost(box: Box) -> Box:
        inputs = tuple(dict.fromkeys(now[name] for name in box.inputs if name in now))
        return box._replace(inputs=inputs, outputs=tuple(now[name] for name in box.outputs), sockets="")

    ghosts = map(ghost, boxes_for(removed, old, {}))
    return Picture([*boxes, *ghosts]), marks | dict.fromkeys(removed, Mark.REMOVED)

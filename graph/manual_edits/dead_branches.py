"""Branches that new sizes rule out. PyTorch exports `squeeze` as an If, whose Squeeze is invalid at any size but 1."""

from contextlib import ExitStack

from ..analysis.control_flow import taken_branch
from ..analysis.facts import Facts
from ..analysis.validity import fault
from ..build.inline import inline_branch
from ..ir.edit import Edit
from ..ir.model import with_bodies
from ..ir.parts import Node
from .vet import made


def without_invalid_branches(facts: Facts, edit: Edit) -> Edit:
    """The edit, and then each If as the branch that it always takes, where a runtime would refuse the other."""
    removed, added = dict.fromkeys(edit.removed), dict.fromkeys(edit.added)
    with ExitStack() as undo:
        undo.enter_context(made(facts, edit))
        while inlined := _first_inlined(facts):
            undo.enter_context(made(facts, inlined))
            removed |= dict.fromkeys(part for part in inlined.removed if part not in added)
            added = {part: None for part in (*added, *inlined.added) if part not in inlined.removed}
    return Edit(tuple(removed), tuple(added))


def _first_inlined(facts: Facts) -> Edit | None:
    for node in with_bodies(facts.model.main.in_file_order()):
        if isinstance(node, Node) and node.op == "If" and (taken := taken_branch(facts.operands(node))):
            dead = (part for body in node.bodies if body is not taken for part in with_bodies(body.in_file_order()))
            if any(isinstance(part, Node) and fault(facts, part) for part in dead):
                return inline_branch(facts, node, taken)
    return None

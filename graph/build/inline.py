"""Putting a body in the place of its node: a function's for a call, or the branch that an If always takes."""

from ..analysis.facts import Facts
from ..ir.assemble import assemble_body
from ..ir.edit import Edit
from ..ir.model import function_parts, with_bodies
from ..ir.parts import Node, Part, Scope
from .opset import missing_imports
from .splice import expanded, in_place_of, parts_after


def inline_call(facts: Facts, call: Node) -> Edit:
    """Functions that it calls in turn are inlined too. Each goes with its last caller."""
    model = facts.model
    protos = in_place_of(call, expanded(facts, call).graph, model.fresh_names(), call.inputs)
    removed: dict[Part, None] = {call: None}
    functions = called_from(facts, call)
    entries = {entry.body: entry for entry in model.main.entries("functions")}
    for function in functions * len(functions):  # in whatever order they call each other
        if all(caller in removed for caller in model.callers(function)):
            removed |= dict.fromkeys(function_parts(entries[function]))
    return Edit(tuple(removed), (*missing_imports(call.scope.top, functions), *parts_after(call, protos)))


def called_from(facts: Facts, call: Node) -> list[Scope]:
    """The functions that run when the node does."""
    found = [function] if (function := facts.model.callee(call)) else []
    for function in found:
        calls = (part for part in with_bodies(function.in_file_order()) if isinstance(part, Node))
        found += [each for each in dict.fromkeys(map(facts.model.callee, calls)) if each and each not in found]
    return found


def inline_branch(facts: Facts, node: Node, branch: Scope) -> Edit:
    protos = in_place_of(node, assemble_body(branch), facts.model.fresh_names())
    return Edit(tuple(with_bodies([node])), tuple(parts_after(node, protos)))

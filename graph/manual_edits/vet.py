"""Trying a hand edit out: refuse it, or add what has to follow from it. The model is left as it was."""

from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import replace

from ..analysis.facts import Facts
from ..analysis.sizes import Fact, Source
from ..analysis.validity import fault
from ..errors import InvalidGraph, UserError
from ..ir.edit import Edit
from ..ir.model import with_bodies
from ..ir.parts import Entry, Node, Part, Tensor
from .base import Effect, HandEdit, declaration, readers_of, stored_shapes


def vetted(facts: Facts, wish: HandEdit) -> Edit:
    model = facts.model
    edit = wish.edit(facts)
    # Knowing every fact beforehand is what tells which ones the edit changes.
    tensors = [Tensor(scope, name) for scope in model.scopes() for name in (*scope.producers, *scope.readers)]
    before = {tensor: facts[tensor] for tensor in tensors if tensor.scope.defines(tensor.name)}
    with made(facts, edit) as changed:
        suspects = [*edit.new_nodes, *sorted({reader for tensor in changed for reader in readers_of(tensor)})]
        suspects += [outer for node in suspects for outer in _around(facts, node)]
        faults = {node: found for node in dict.fromkeys(suspects) if (found := fault(facts, node))}
        unused = _unused(facts, edit, wish.sweeps_data)
        stale, fresh = _restated(facts, {t: before[t] for t in changed if t in before}, set(unused))
    # A node that was odd already is not this edit's doing.
    existing = [*edit.old_nodes, *(node for node in faults if node in node.scope.nodes)]
    was_odd = {node.outputs for node in existing if fault(facts, node)}
    if broken := [node for node in faults if node.outputs not in was_odd]:
        raise UserError(f"That would make {broken[0].label} invalid: {faults[broken[0]]}.")
    following = dict.fromkeys([*unused, *stale])
    removed = (*edit.removed, *(part for part in following if part not in edit.added))
    return Edit(removed, (*(part for part in edit.added if part not in following), *fresh))


def effect_of(wish: HandEdit, edit: Edit) -> Effect:
    """Even a mere rename matters to callers if it is that of an input or output."""
    entries = (part for part in edit.removed if isinstance(part, Entry) and part.scope.title == "main")
    visible = any(
        e.field == "output" or (e.field == "input" and not e.scope.entry("initializer", e.name)) for e in entries
    )
    return Effect.INTERFACE if visible and wish.effect == Effect.NONE else wish.effect


@contextmanager
def made(facts: Facts, edit: Edit) -> Generator[set[Tensor]]:
    """Make an edit for the length of a block, and give the tensors whose facts it changes."""
    touched = facts.model.apply(edit)
    try:
        _require_whole(edit)
        yield facts.refresh(touched)
    finally:
        facts.refresh(facts.model.apply(edit.reversed()))


def _around(facts: Facts, node: Node) -> list[Node]:
    """The nodes that hold this one in a body, or call the function that it is in."""
    scope = node.scope
    outer = [scope.holder] if scope.holder else facts.model.callers(scope) if scope.is_function else []
    return [each for direct in outer for each in (direct, *_around(facts, direct))]


def _require_whole(edit: Edit) -> None:
    for part in edit.removed:
        for name in filter(None, part.outputs if isinstance(part, Node) else [part.name]):
            scope = part.scope
            if not scope.find(name).scope.defines(name) and (scope.is_output(name) or name in scope.readers):
                user = "the graph's output" if scope.is_output(name) else min(scope.readers[name]).label
                raise UserError(f"That would leave {user} without its tensor {name}; bypass the node instead.")
    for node in edit.new_nodes:
        if missing := [name for name in node.inputs if name and not node.scope.find(name).scope.defines(name)]:
            raise UserError(f'There is no tensor "{missing[0]}" for {node.label} to read.')
    for scope in {node.scope for node in edit.new_nodes}:
        try:
            while scope:
                scope.sorted_nodes()
                scope = scope.parent
        except InvalidGraph as cycle:
            raise UserError(f"That would make a cycle: {cycle}.") from None


def _unused(facts: Facts, edit: Edit, data_too: bool) -> list[Part]:
    """Other data nodes stay, since a rewiring often takes two edits."""
    gone: dict[Part, None] = {}
    waiting = [node.scope.find(name) for node in edit.old_nodes for name in node.inputs if name]
    waiting += [
        Tensor(part.scope, part.name) for part in edit.removed if isinstance(part, Entry) and part.field == "output"
    ]

    def is_needed(tensor: Tensor) -> bool:
        return tensor.scope.is_output(tensor.name) or any(node not in gone for node in readers_of(tensor))

    while waiting:
        scope, name = tensor = waiting.pop()
        node = scope.producers.get(name)
        if not scope.defines(name) or node in gone or is_needed(tensor):
            continue
        constant = facts[tensor].source == Source.CONSTANT
        if node is None:
            if constant:
                entries = [*scope.named("initializer", name), *scope.named("input", name)]
                gone.update(dict.fromkeys([*entries, *stored_shapes(scope, [name])]))
        elif (constant or data_too) and not any(is_needed(Tensor(scope, output)) for output in node.outputs):
            parts = [*with_bodies([node]), *stored_shapes(scope, node.outputs)]
            gone.update(dict.fromkeys(parts))
            waiting += [part.scope.find(n) for part in parts if isinstance(part, Node) for n in part.inputs if n]
    return list(gone)


def _restated(facts: Facts, before: dict[Tensor, Fact], gone: set[Part]) -> tuple[list[Entry], list[Entry]]:
    """The stored shapes that no longer hold, and the outputs as they now are."""
    stale: list[Entry] = []
    fresh: list[Entry] = []
    for (scope, name), old in before.items():
        new = facts[Tensor(scope, name)]
        if scope.defines(name) and declaration(name, new) != declaration(name, old):
            outputs = [] if scope.is_function else scope.named("output", name)
            stale += [entry for entry in (*scope.named("value_info", name), *outputs) if entry not in gone]
            fresh += [replace(entry, proto=declaration(name, new)) for entry in outputs]
    return stale, fresh

"""Trying a hand edit out: refuse it, or add what has to follow from it. The model is left as it was."""

from collections.abc import Generator
from contextlib import contextmanager

from ..analysis.facts import Facts
from ..analysis.sizes import Source
from ..analysis.validity import fault
from ..build.unused import left_unused
from ..errors import InvalidGraph, UserError
from ..ir.edit import Edit
from ..ir.parts import Entry, Node, Tensor
from .base import Effect, HandEdit, readers_of
from .declarations import restated


def vetted(facts: Facts, wish: HandEdit) -> Edit:
    edit = wish.edit(facts)
    try:
        return _completed(facts, wish, edit)
    except UserError:
        if (wider := wish.widened(facts, lambda each: _is_valid(facts, wish, each))) is None:
            raise
        return _completed(facts, wish, wider)


def _is_valid(facts: Facts, wish: HandEdit, edit: Edit) -> bool:
    try:
        _completed(facts, wish, edit)
    except UserError:
        return False
    return True


def _completed(facts: Facts, wish: HandEdit, edit: Edit) -> Edit:
    model = facts.model
    # Knowing every fact beforehand is what tells which ones the edit changes.
    known = facts.known
    before = {t: known.get(t) or facts[t] for scope in model.scopes() for t in map(scope.own, scope.names())}

    def may_go(node: Node) -> bool:
        """Other data nodes stay, since a rewiring often takes two edits."""
        results = (before.get(Tensor(node.scope, name)) for name in node.outputs if name)
        return wish.sweeps_data or all(fact and fact.source == Source.CONSTANT for fact in results)

    unused = left_unused(model, edit.removed, edit.added, may_go)
    with made(facts, edit) as changed:
        suspects = [*edit.new_nodes, *sorted({reader for tensor in changed for reader in readers_of(tensor)})]
        suspects += [outer for node in suspects for outer in _around(facts, node)]
        found = {node: fault(facts, node, wish.drops_dead_branches) for node in dict.fromkeys(suspects)}
        faults = {node: cause for node, cause in found.items() if cause}
        recomputed = edit.new_nodes if wish.effect == Effect.BEHAVIOUR else []
        stale = restated(facts, before, changed, recomputed)
    # A node that was odd already is not this edit's doing.
    existing = [*edit.old_nodes, *(node for node in faults if node in node.scope.nodes)]
    was_odd = {node.outputs for node in existing if fault(facts, node)}
    if broken := [node for node in faults if node.outputs not in was_odd]:
        raise UserError(f"That would make {broken[0].label} invalid: {faults[broken[0]]}.")
    leaving = unused | dict.fromkeys(stale)
    fresh = [new for old, new in stale.items() if new and old not in unused]
    added = set(edit.added)
    return Edit(
        tuple(part for part in leaving if part not in added),
        (*(part for part in edit.added if part not in leaving), *fresh),
    )


def described(wish: HandEdit, edit: Edit) -> str:
    """What the edit does to the model, to follow the word "this"."""
    return "; ".join(filter(None, (effect_of(wish, edit), wish.also(edit))))


def effect_of(wish: HandEdit, edit: Edit) -> Effect:
    """Even a mere rename matters to callers if it is that of an input or output."""
    entries = (part for part in edit.removed if isinstance(part, Entry) and not part.scope.inside)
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

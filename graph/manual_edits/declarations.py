"""Keeping the shapes that a file declares true, when an edit changes the real ones."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache, partial

import onnx

from ..analysis.facts import Facts
from ..analysis.sizes import UNKNOWN, Fact, declared
from ..ir import ops
from ..ir.parts import Entry, Node, Scope, Tensor
from .base import declaration


def restated(
    facts: Facts, before: Mapping[Tensor, Fact], changed: set[Tensor], recomputed: Iterable[Node]
) -> dict[Entry, Entry | None]:
    """The declarations that the edit, which has been made, puts in doubt, each with what takes its place.

    Where inference reaches, those are the tensors whose facts changed. Behind an unknown op or a size that data
    decides, no fact changes though the shape may, so there it is every number that inference cannot confirm.
    """
    pairs = {t: (before[t], facts[t]) for t in changed if t in before and t.scope.defines(t.name)}
    written = cache(partial(declaration, ""))
    moved = {t for t, (old, new) in pairs.items() if written(old) != written(new)}
    settings = {t for t, (old, new) in pairs.items() if old.cells != new.cells and _may_set_sizes(new)}
    results = (Tensor(n.scope, name) for n in recomputed if n.op not in ops.UNARY for name in n.outputs if name)
    ranks_hold = all(pairs[tensor][0].rank == pairs[tensor][1].rank for tensor in moved)
    found: dict[Entry, Entry | None] = {}
    doubted = _downstream({*moved, *settings, *(t for t in results if facts[t].static is None)})
    for scope, names in doubted.items():
        stated = {entry.name for field in ("value_info", "output", "input") for entry in scope.entries(field)}
        for tensor in map(scope.own, sorted(names & stated)):
            for entry in _declarations(tensor):
                if tensor in moved or not _follows(declared(entry.proto.type), facts[tensor]):
                    found[entry] = _in_place_of(entry, facts[tensor], ranks_hold)
    return found


def _may_set_sizes(fact: Fact) -> bool:
    return fact.dtype in (onnx.TensorProto.INT32, onnx.TensorProto.INT64)


def _downstream(starts: set[Tensor]) -> dict[Scope, set[str]]:
    """By scope. Behind a node with bodies, that is also all that is computed in those."""
    found: defaultdict[Scope, set[str]] = defaultdict(set)
    waiting = sorted(starts, key=lambda tensor: tensor.scope.path)
    visited: set[Node] = set()
    for scope, name in waiting:
        found[scope].add(name)
        holders = [scope.holder] if scope.holder and scope.is_output(name) else []
        for node in (*map(scope.beside, scope.readers.get(name, ())), *holders):
            if node not in visited:
                visited.add(node)
                waiting += _written_by(node)
    return found


def _written_by(node: Node) -> list[Tensor]:
    written = [*map(node.scope.own, filter(None, node.outputs))]
    for body in node.bodies:
        written += [body.own(entry.name) for entry in body.entries("input")]
        written += [tensor for inner in body.in_file_order() for tensor in _written_by(inner)]
    return written


def _declarations(tensor: Tensor) -> list[Entry]:
    """A model's inputs are the user's to declare, and a function's ends have no types."""
    scope, name = tensor
    ends = (
        [] if scope.is_function else scope.named("output", name) + (scope.named("input", name) if scope.parent else [])
    )
    return [e for e in (*scope.named("value_info", name), *ends) if e.proto.type.HasField("tensor_type")]


def _follows(claim: Fact, fact: Fact) -> bool:
    """Whether a declaration states no rank and no number that inference does not."""
    if claim.shape is None or fact.shape is None or claim.rank != fact.rank:
        return claim.shape is None
    return all(
        stated == known for stated, known in zip(claim.shape, fact.shape, strict=True) if isinstance(stated, int)
    )


def _in_place_of(entry: Entry, fact: Fact, ranks_hold: bool) -> Entry | None:
    if entry.field == "value_info" and fact.shape is not None:
        return None
    claim = declared(entry.proto.type)
    # A model's output has to state a rank, and the old one is the best that there is.
    keeps_rank = claim.shape is not None and (ranks_hold or (entry.field == "output" and entry.scope.parent is None))
    shape = (UNKNOWN,) * len(claim.shape or ()) if fact.shape is None and keeps_rank else fact.shape
    return replace(entry, proto=declaration(entry.name, Fact(fact.dtype or claim.dtype, shape), entry.proto.doc_string))

"""Facts into and out of the bodies of If, Loop and Scan. What a body declares is a claim, and counts for nothing."""

from collections.abc import Callable, Sequence

import onnx

from ...maths.size import at_most, maximum
from ..ir.model import subgraphs
from ..ir.parts import Node, Scope, Tensor
from .operands import Operands
from .sizes import NOTHING, UNKNOWN, Dim, Fact, Size, agreed, declared, scopes_of

RunBody = Callable[[list[Fact]], list[Fact]]
"""The facts of a body's outputs, given those of its inputs."""


def taken_branch(operands: Operands) -> Scope | None:
    """Of an If whose condition is a constant."""
    node, given = operands
    if node.op != "If" or not given or (truth := _truth(given[0])) is None:
        return None
    branches = dict(zip((name for name, _ in subgraphs(node.proto)), node.bodies, strict=True))
    return branches.get("then_branch" if truth else "else_branch")


def entering(operands: Operands, body: Scope, run: RunBody | None) -> list[Fact]:
    """What holds for the body's inputs in every round. Without `run`, a carried value keeps only its type."""
    node, given = operands
    claims = [declared(entry.proto.type) for entry in body.entries("input")]
    if _is_scan(node):
        states = len(given) - node.attribute("num_scan_inputs", 0)
        slices = (_sliced(fact, axis) for fact, axis in zip(given[states:], _axes(node, "input"), strict=False))
        return [*(Fact(fact.dtype, fact.shape) for fact in given[:states]), *slices]
    if node.op != "Loop" or len(claims) < 2:
        return []
    # onnxruntime hands over the count and the condition in whichever of these two shapes the body declares.
    count, condition = (Fact(claim.dtype, claim.shape if claim.shape in ((), (1,)) else None) for claim in claims[:2])
    carried = [condition, *(Fact(fact.dtype, fact.shape) for fact in given[2:])]
    if run is None:
        return [count, *(Fact(fact.dtype) for fact in carried)]
    # Assume that the shapes are those of the first round, and drop what the body contradicts, until it agrees.
    while True:
        results = [*run([count, *carried]), *[NOTHING] * len(carried)]
        weaker = [Fact(old.dtype, agreed([old, new]).shape) for old, new in zip(carried, results, strict=False)]
        if all(old.shape == new.shape for old, new in zip(carried, weaker, strict=True)):
            return [count, *carried]
        carried = weaker


def leaving(operands: Operands, fact_of: Callable[[Tensor], Fact]) -> list[Fact]:
    """The facts of the node's own outputs."""
    node, given = operands

    def results(body: Scope) -> list[Fact]:
        return [_seen_from_outside(fact_of(body.find(entry.name)), body) for entry in body.entries("output")]

    if node.op == "If" and given:
        branches = [taken] if (taken := taken_branch(operands)) else node.bodies
        return [agreed(alternatives) for alternatives in zip(*map(results, branches), strict=False)]
    if node.op not in ("Loop", "Scan") or not (last := results(body := node.bodies[0])):
        return []
    if node.op == "Loop":
        trips, kept = _trips(operands, body, fact_of), max(len(given) - 2, 0)
        runs = at_most(1, trips)
        finals = [new if runs else agreed([first, new]) for first, new in zip(given[2:], last[1:], strict=False)]
        rows = list(zip(last, body.entries("output"), strict=True))[1 + kept :]
        # Where a loop does not run, onnxruntime takes the shape of its empty result from the declaration.
        rows = [fact if runs else Fact(fact.dtype, _as_declared(fact, entry.proto.type)) for fact, entry in rows]
        return [*finals, *(_stacked(fact, 0, trips) for fact in rows)]
    if not _is_scan(node):
        return [Fact(fact.dtype) for fact in last]
    states = len(given) - node.attribute("num_scan_inputs", 0)
    length = next(iter(scanned_lengths(operands)), UNKNOWN)
    rows = (_stacked(fact, axis, length) for fact, axis in zip(last[states:], _axes(node, "output"), strict=False))
    return [*(Fact(fact.dtype, fact.shape) for fact in given[:states]), *rows]


def scanned_lengths(operands: Operands) -> list[Dim]:
    """Of a Scan's inputs along their scan axes, as far as they are known. They have to be equal."""
    node, given = operands
    scanned = zip(given[len(given) - node.attribute("num_scan_inputs", 0) :], _axes(node, "input"), strict=False)
    lengths = [fact.shape[axis] for fact, axis in scanned if fact.shape and -len(fact.shape) <= axis < len(fact.shape)]
    return sorted(lengths, key=lambda size: isinstance(size, Size)) if _is_scan(node) else []


def _is_scan(node: Node) -> bool:
    """That of opset 8 has a batch axis and a length for each row, so there only types are known."""
    return node.op == "Scan" and node.scope.opset() >= 9


def _axes(scan: Node, side: str) -> Sequence[int]:
    return scan.attribute(f"scan_{side}_axes") or [0] * (len(scan.inputs) + len(scan.outputs))


def _sliced(fact: Fact, axis: int) -> Fact:
    if not fact.shape or not -(rank := len(fact.shape)) <= axis < rank:
        return Fact(fact.dtype)
    return Fact(fact.dtype, tuple(size for place, size in enumerate(fact.shape) if place != axis % rank))


def _stacked(fact: Fact, axis: int, length: Dim) -> Fact:
    if fact.shape is None or not -(rank := len(fact.shape) + 1) <= axis < rank:
        return Fact(fact.dtype)
    return Fact(fact.dtype, (*fact.shape[: axis % rank], length, *fact.shape[axis % rank :]))


def _as_declared(fact: Fact, claim: onnx.TypeProto) -> tuple[Dim, ...] | None:
    stated = declared(claim).shape or (UNKNOWN,) * (fact.rank or 0)
    return agreed([fact, Fact(shape=stated)]).shape


def _trips(operands: Operands, body: Scope, fact_of: Callable[[Tensor], Fact]) -> Dim:
    """Known only if the limit is, and neither the first condition nor the body's can end the loop before it."""
    node, given = operands
    if not given or given[0].value is None or given[0].value.size != 1:
        return UNKNOWN
    goes_on = body.entries("output")[0].name
    while (copy := body.producers.get(goes_on)) and copy.op == "Identity" and copy.input(0):
        goes_on = copy.inputs[0]
    handed_on = [goes_on] == [entry.name for entry in body.entries("input")[1:2]]
    if (node.input(1) and not _truth(given[1])) or not (handed_on or _truth(fact_of(body.find(goes_on)))):
        return UNKNOWN
    return maximum(limit, 0) if isinstance(limit := given[0].value.item(), int | Size) else UNKNOWN


def _truth(fact: Fact) -> bool | None:
    return bool(value.item()) if (value := fact.constant) is not None and value.size == 1 else None


def _seen_from_outside(fact: Fact, body: Scope) -> Fact:
    """A size that arises in a body is another in each round, and none at all in a branch that is not taken."""

    def arises_inside(size: Size) -> bool:
        return any(body in scope.outwards() for scope in scopes_of(size))

    shape = fact.shape and tuple(UNKNOWN if isinstance(dim, Size) and arises_inside(dim) else dim for dim in fact.shape)
    return Fact(fact.dtype, shape)

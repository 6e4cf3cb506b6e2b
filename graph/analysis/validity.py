"""Whether one node is valid on the inputs that it has."""

import re
from collections.abc import Hashable
from functools import lru_cache

import onnx

from ..errors import Undecided
from ..ir import ops
from ..ir.parts import Field, Node, Scope
from ..views.conv import Conv
from .control_flow import scanned_lengths, taken_branch
from .facts import CallFacts, Facts
from .operands import Operands
from .sizes import Fact, numpy_type, shape_text
from .tracked_graph import TrackedGraph

_OURS_TO_JUDGE = ops.CONVS | ops.BROADCASTING | {"Reshape", "SpaceToDepth"}


def fault(facts: Facts, node: Node, live_only: bool = False) -> str | None:
    """None also where it cannot be told, as for an op that we do not know.

    `live_only` overlooks a branch that is never taken. onnx's checker and onnxruntime do not.
    """
    if node.has_caller_attributes:
        return None
    if live_only and (_is_dead(facts, node.scope) or (node.bodies and taken_branch(facts.operands(node)))):
        return None
    if node.bodies:
        return _body_fault(facts, node)
    if function := facts.model.callee(node):
        inside = CallFacts(facts, node)
        bound = (Node(n.scope, n.order, inside.bound(n.proto), n.bodies) for n in function.sorted_nodes())
        faults = ((each, fault(inside, each, live_only)) for each in bound)
        return next((f"for {each.label} in {function.title}, {found}" for each, found in faults if found), None)
    operands = facts.operands(node)
    return _conv_fault(facts, node) or _schema_fault(facts, operands) or _shape_fault(facts, operands)


def _is_dead(facts: Facts, scope: Scope) -> bool:
    bodies = ((body, body.holder) for body in scope.outwards() if body.holder)
    return any(taken_branch(facts.operands(holder)) not in (None, body) for body, holder in bodies)


def misfit(reader: TrackedGraph, node: Node) -> str:
    """How a node's settings and operands contradict each other, or ""."""
    if node.op == "Slice":
        operands = reader.operands(node)
        lengths = {len(operands.cells(name)) for name in ("starts", "ends", "axes", "steps") if operands.has(name)}
        return "its starts, ends, axes and steps differ in length" if len(lengths) > 1 else ""
    if node.op not in ops.CONVS:
        return ""
    key = (node.form, *[fact.shape for fact in reader.operands(node).facts])
    if key in reader.facts.fitting:
        return ""
    if not (flaw := _conv_misfit(Conv(reader, node))):
        reader.facts.fitting.add(key)
    return flaw


def _conv_misfit(conv: Conv) -> str:
    reader = conv.reader
    data, weight, bias = (reader.fact(conv.operand(role)) for role in ("data", "weight", "bias"))
    if {data.rank, weight.rank} - {None, conv.rank + 2} or weight.count == 0:
        return f"its data or weights are not those of a {conv.rank}-D conv"
    if weight.static and [window.kernel for window in conv.written] != [*weight.static[2:]]:
        return "its kernel_shape is not that of its weights"
    inputs, outputs = conv.channels
    if (
        data.shape
        and isinstance(given := data.shape[1], int)
        and isinstance(inputs, int)
        and given != inputs * conv.groups
    ):
        return f"its weights take {inputs * conv.groups} channels, but it gets {given}"
    fits = bias.static is None or not isinstance(outputs, int) or bias.static == (outputs * conv.groups,)
    return "" if fits else "its bias is not one number for each output channel"


def _body_fault(facts: Facts, node: Node) -> str | None:
    """An If's branches have to give alike, and a Loop's body has to give what it takes."""

    def ends(body: Scope, kind: Field) -> list[Fact]:
        return [facts[body.find(entry.name)] for entry in body.entries(kind)]

    given = ends(node.bodies[0], "output")
    if node.op == "If":
        pairs, sides = zip(given, ends(node.bodies[-1], "output"), strict=False), "its branches give {} and {}"
    elif node.op == "Loop":
        pairs, sides = zip(facts.operands(node).facts[2:], given[1:], strict=False), "it takes {} and its body gives {}"
    elif node.op == "Scan" and node.scope.opset() >= 9:
        return _scan_fault(facts.operands(node), given)
    else:
        return None
    for a, b in pairs:
        if a.dtype and b.dtype and a.dtype != b.dtype:
            return sides.format(numpy_type(a.dtype), numpy_type(b.dtype))
        if a.shape is not None and b.shape is not None and a.rank != b.rank:
            return sides.format(shape_text(a.shape), shape_text(b.shape))
    return None


def _scan_fault(operands: Operands, results: list[Fact]) -> str | None:
    if len(lengths := {size for size in scanned_lengths(operands) if isinstance(size, int)}) > 1:
        return f"it scans {min(lengths)} steps of one input and {max(lengths)} of another"
    states = operands.facts[: len(operands.facts) - operands.node.attribute("num_scan_inputs", 0)]
    for state, result in zip(states, results, strict=False):
        if None not in (state.static, result.static) and state.static != result.static:
            return f"it takes {shape_text(state.shape)} and its body gives {shape_text(result.shape)}"
    return None


def _conv_fault(facts: Facts, node: Node) -> str | None:
    """Stricter than rules are: a file may get away with these, but an edit must not add them."""
    if node.op not in ops.CONVS or len(list(filter(None, node.inputs))) < 2:
        return None
    if min([*node.attribute("strides", [1]), *node.attribute("dilations", [1])]) < 1:
        return "strides and dilations are at least 1"
    if min(node.attribute("pads", [0]), default=0) < 0:
        return "its pads cannot be negative"
    conv = Conv(reader := TrackedGraph(facts, node.scope), node)
    if conv.auto_pad not in ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"):
        return "auto_pad is NOTSET, VALID, SAME_UPPER or SAME_LOWER"
    if conv.auto_pad != "NOTSET" and node.attribute("pads"):
        return "it cannot have both auto_pad and pads"
    try:
        return misfit(reader, node)
    except Undecided as unknown:
        return str(unknown) if reader.fact(conv.operand("weight")).static else None


def _schema_fault(facts: Facts, operands: Operands) -> str | None:
    node = operands.node
    if (key := (node.form, *map(_as_onnx_sees, operands.facts))) in facts.fitting:
        return None
    known = dict(zip(node.inputs, operands.facts, strict=True))
    if (schema := node.schema) is None or not all(fact.dtype for name, fact in known.items() if name):
        return None
    types = {"": onnx.TypeProto()}
    for name, fact in known.items():
        dtype, dims, _ = _as_onnx_sees(fact)
        types.setdefault(name, onnx.helper.make_tensor_type_proto(dtype, dims))
    values = {n: onnx.numpy_helper.from_array(f.constant) for n, f in known.items() if f.constant is not None}
    try:
        onnx.shape_inference.infer_node_outputs(schema, node.proto, types, values)
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, RuntimeError, ValueError) as error:
        return re.sub(r"\[\w+Error\] |\(op_type:[^)]*\): ", "", str(error)).strip().partition("\n")[0].rstrip(".")
    facts.fitting.add(key)
    return None


@lru_cache(maxsize=1024)
def _as_onnx_sees(fact: Fact) -> tuple[int, tuple[int | None, ...] | None, Hashable]:
    """It knows no formulas, so a node that it has passed needs no second look when only those change."""
    dims = None if fact.shape is None else tuple(dim if isinstance(dim, int) else None for dim in fact.shape)
    return fact.dtype, dims, None if fact.constant is None else fact.cells


def _shape_fault(facts: Facts, operands: Operands) -> str | None:
    """onnx's inference lets a kernel that does not fit through, and a Reshape that loses cells."""
    node = operands.node
    if node.op not in _OURS_TO_JUDGE:
        return None
    shapes = [fact.shape for name, fact in zip(node.inputs, operands.facts, strict=True) if name]
    if None not in shapes and facts.inferred(operands)[0].shape is None:
        return f"its settings do not fit an input of {shape_text(shapes[0])}"
    return None

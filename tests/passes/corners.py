"""Models of a few nodes, each at an edge of a rule, and all that the rule says about them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import onnx
import pytest
from oracle import assert_equivalent

from graphedit.graph.ir.assemble import assemble
from graphedit.graph.ir.model import Model
from graphedit.passes.kit.notes import Derivation, Remark
from graphedit.session.session import Session
from tests.passes.sketch import Sketch, as_it_is


class Ops(Sketch):
    """Each op is a method: `n.Relu(n.x(1, 4))`."""

    def __getattr__(self, op):
        return partial(self.add, op)

    def x(self, *shape, dtype=onnx.TensorProto.FLOAT):
        """A new input. The oracle makes a named size 12 and 18. With `None` the rank is not known."""
        for name in (size for size in shape if isinstance(size, str)):
            self.sizes = [self.sizes[0] | {name: 12}, self.sizes[1] | {name: 18}]
        return self.input(f"x{len(self.graph.input) or ''}", None if shape == (None,) else shape, dtype)

    def w(self, *shape):
        return self.noise(*shape)

    def several_of(self, op, count, *operands, **settings):
        outputs = [f"{op.lower()}{len(self.graph.node)}:{place}" for place in range(count)]
        self.add(op, *operands, outputs=outputs, **settings)
        return outputs


@dataclass
class Corner:
    outputs: Callable
    """Writes the nodes into an `Ops`, and gives the output or a tuple of them."""
    opset: int = 18
    shapes: dict | None = None
    """As the user gives them, for display."""
    packaging: Callable = as_it_is
    runs: bool = True
    """Whether onnxruntime and onnx's checker take the model."""


def corners(table):
    """Of a table that has, for each rule, corners by name."""
    rows = [(rule, name, each) for rule, named in table.items() for name, each in named.items()]
    cases = [(rule, each if isinstance(each, Corner) else Corner(each)) for rule, _, each in rows]
    return pytest.mark.parametrize(("rule", "corner"), cases, ids=[f"{rule.name}: {name}" for rule, name, _ in rows])


def judged_working(rule, corner):
    """The oracle judges each rewrite that may be asked for."""
    net = Ops(form="float", opset=corner.opset)
    outputs = corner.outputs(net)
    outputs = [outputs] if isinstance(outputs, str) else outputs
    model = net.finish(*outputs) if corner.runs else net.model(*outputs)
    corner.packaging(model)
    session = Session(Model(model), [rule], corner.shapes, verify=False)
    shown = working(session.matches(rule))
    for place in range(len(session.matches(rule)) * corner.runs):
        fresh = Session(Model(model), [rule], verify=False)
        if (match := fresh.matches(rule)[place]).is_sound:
            fresh.apply(match)
            assert_equivalent(model, assemble(fresh.model), net.runs()["sizes"])
    return shown


def working(matches):
    """Of each match and near miss: its nodes, conditions and notes, and the nodes that it would write."""
    lines = []
    for match in matches:
        lines.append(f"{match.status} at {match.at}: {' '.join(sorted({node.label for node in match.site.nodes}))}")
        lines += [f"  law: {law.name}" for law in match.site.laws]
        lines += [f"  {_condition(each)}" for each in match.site.conditions]
        lines += [f"  {_note(each)}" for each in match.site.notes]
        if not match.build:
            lines.append("  cannot be forced")
        elif match.is_sound:
            added = [part.proto for part in match.edit().added if isinstance(part.proto, onnx.NodeProto)]
            lines.append(f"  writes {' '.join(node.op_type for node in added) or 'nothing'}")
    return "\n".join(lines) or "no candidate"


def _condition(condition):
    if condition.holds:
        return f"✓ {condition.claim}: {condition.found}"
    return f"{'?' if condition.waivable else '✗'} {condition.claim}: {condition.found}; {condition.unblock}".strip("; ")


def _note(note):
    if isinstance(note, Derivation):
        text = " = ".join([note.name, *note.term.working]) + (f" ({note.remark})" if note.remark else "")
    elif isinstance(note, Remark):
        text = note.text
    else:
        window = " ".join(map("{}={}".format, ("k", "s", "d", "q₀", "q₁", "a"), note.window.amounts.values()))
        text = f"{note.size} cells, Pad {note.pad}, {'transposed ' * note.window.transposed}{window}"
    return f"{note.topic} {note.what}".strip() + f": {text}"

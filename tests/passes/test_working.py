"""All that each pass shows, pinned. Work a changed number out on paper before `--snapshot-update` accepts it."""

import onnx
import pytest

from graphedit.graph.ir.model import Model
from graphedit.passes.catalogue import RULES
from graphedit.passes.kit.notes import Derivation, Remark
from graphedit.samples.catalogue import FOLDER
from graphedit.session.session import Session


def working(rule, model, shapes=None):
    """Of each match and near miss: its nodes, conditions and notes, and the nodes that it would write."""
    lines = []
    for match in Session(Model(model), [rule], shapes, verify=False).matches(rule):
        lines.append(f"{match.status} at {match.at}: {' '.join(sorted({node.label for node in match.site.nodes}))}")
        lines += [f"  law: {law.name}" for law in match.site.laws]
        lines += [f"  {_condition(each)}" for each in match.site.conditions]
        lines += [f"  {_note(each)}" for each in match.site.notes]
        if match.build and match.is_sound:
            added = [part.proto for part in match.edit().added if isinstance(part.proto, onnx.NodeProto)]
            lines.append(f"  writes {' '.join(node.op_type for node in added) or 'nothing'}")
    return "\n".join(lines)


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


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_the_working_on_its_sample(rule, snapshot):
    assert working(rule, onnx.load(FOLDER / f"{rule.name}.onnx")) == snapshot

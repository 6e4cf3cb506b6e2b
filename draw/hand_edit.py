"""The preview of a hand edit."""

from collections import Counter

from rich.console import Group, RenderableType
from rich.text import Text

from ..graph.analysis.facts import Facts
from ..graph.analysis.sizes import declared
from ..graph.analysis.what_if import FactsAfterEdit
from ..graph.ir import ops
from ..graph.ir.parts import Entry
from ..graph.manual_edits.base import Effect, HandEdit
from ..graph.manual_edits.conversions import MakeStatic, SetOpset
from ..graph.manual_edits.vet import described, effect_of, made
from ..session.session import Session
from ..teach.arithmetic import conv_notes
from . import palette
from .graph.labels import wire_label
from .maths import Maths
from .subgraphs import Subgraphs
from .text import counted, plain, printable

MOST_LISTED = 8
CHECKED = "The whole model is run against what it was."


def hand_edit_preview(session: Session, wish: HandEdit) -> RenderableType:
    """Raises `UserError` with the reason if the edit is refused."""
    facts = session.facts
    if isinstance(wish, SetOpset):
        return _opset_preview(facts, wish)
    edit = session.vet(wish)
    effect = effect_of(wish, edit)
    heading = Text(
        f"{palette.HAND_EDITS[effect]} This {printable(described(wish, edit))}.",
        palette.GOOD if effect == Effect.NONE else f"bold {palette.CAUTION}",
    )
    with made(facts, edit) as changed:
        convs = [node for node in edit.new_nodes if node.op in ops.CONVS]
        maths = [Maths(conv_notes(facts, convs[0])), Text()] if len(convs) == 1 and effect != Effect.NONE else []
    listed = [
        plain(f"{sign} {part.field} {part.name} {_form(part)}", colour)
        for sign, colour, parts in (("−", palette.BAD, edit.removed), ("+", palette.GOOD, edit.added))
        for part in parts
        if isinstance(part, Entry) and part.field != "value_info" and part.scope.parent is None
    ]
    if len(listed) > MOST_LISTED:
        listed[MOST_LISTED // 2 : -MOST_LISTED // 2] = [Text(f"  and {len(listed) - MOST_LISTED} more", palette.QUIET)]
    if (affected := sum(bool(tensor.name) for tensor in changed)) and effect != Effect.NONE:
        listed.append(Text(f"{counted(affected, 'tensor')} affected", palette.QUIET))
    if isinstance(wish, MakeStatic):
        listed.append(Text(f"Then what computes sizes is folded away. {CHECKED}", palette.QUIET))
    scopes = {node.scope for node in (*edit.old_nodes, *edit.new_nodes)}
    drawable = len(scopes) == 1 and edit.old_nodes
    pictures = (
        [Subgraphs.of(edit.old_nodes, facts, edit, FactsAfterEdit(facts, edit, afresh=True)), Text()]
        if drawable
        else []
    )
    return Group(heading, *listed, Text(), *maths, *pictures)


def _opset_preview(facts: Facts, wish: SetOpset) -> RenderableType:
    spellings = wish.change(facts).spellings
    changes = Counter(
        (node.proto.op_type, " ".join(dict.fromkeys(proto.op_type for proto in protos)))
        for node, protos in spellings.items()
        if protos != [node.proto]
    )
    lines = [plain(f"{count} × {old}  ⇒  {new}") for (old, new), count in changes.most_common(MOST_LISTED)]
    same = counted(len(spellings) - changes.total(), "node")
    heading = Text(f"From opset {facts.model.main.opset()} to {wish.version}", palette.STRONG)
    return Group(heading, *lines, Text(f"{same} spelled as before. {CHECKED}", palette.QUIET))


def _form(entry: Entry) -> str:
    if entry.field == "initializer":
        return "×".join(map(str, entry.proto.dims))
    return wire_label(declared(entry.proto.type))

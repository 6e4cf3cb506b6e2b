"""Extracting a region of a model."""

from collections.abc import Sequence
from pathlib import Path

from ..draw.summary import summary
from ..graph.errors import UserError
from ..graph.ir.model import Model
from ..graph.manual_edits.base import listed
from ..graph.manual_edits.interface import CutDown
from ..session.check.whole import interface
from ..session.rejected import Rejected
from .opening import Conversions, open_session
from .terminal import Output, print_json
from .writing import print_not_written, print_whole_model, write


def cut(
    model: Path, inputs: Sequence[str], outputs: Sequence[str], out: Path, as_json: bool, conversions: Conversions
) -> int:
    if not listed(",".join([*inputs, *outputs])):
        raise UserError("Say where to cut: --inputs TENSORS, --outputs TENSORS, or both.")
    with open_session(model, conversions.shapes) as session:
        try:
            conversions.apply(session)
            starts, ends = (_tensors(session.model, names) for names in (inputs, outputs))
            session.edit_by_hand(CutDown(outputs=ends, inputs=starts))
            whole = write(session, out)
        except Rejected as rejected:
            print_not_written(rejected.finding)
            return 1
        reads, writes = interface(session.model)
        if as_json:
            print_json({"output": str(out), "inputs": reads, "outputs": writes})
        else:
            print_whole_model(whole)
            report = f"{', '.join(reads)} → {', '.join(writes)} · {summary(session.model, session.weights)}"
            Output().say(report, f"Wrote {out}")
    return 0


def _tensors(model: Model, given: Sequence[str]) -> str:
    """A node's name stands for its outputs, since that is the name which the graph and `lint` show."""
    main, names = model.main, list[str]()
    for name in listed(",".join(given)):
        nodes = [] if main.defines(name) else [node for node in main.nodes if node.proto.name == name]
        names += filter(None, nodes[0].outputs) if len(nodes) == 1 else [name]
    return ", ".join(names)

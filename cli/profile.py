"""Where a model's time goes."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..draw.profile import method_line, node_table, op_table, totals_line
from ..graph.manual_edits.base import scope_name
from ..session.profile import NodeCost, Profiling
from .opening import open_session
from .terminal import Output, print_json, progress_bar


def profile(model: Path, as_json: bool, shapes: Iterable[str]) -> int:
    with open_session(model, shapes) as session, progress_bar("timing"):
        [found] = Profiling(session.worker, [session.shown]).profiles()
    if as_json:
        print_json([*map(_json, found.costs)])
        if found.at_example_size:
            Output(stderr=True).say(method_line(found))
        return 0
    output = Output()
    output.print(node_table(found, name_width=max(output.width - 60, 24)), "", op_table(found), "")
    output.say(totals_line(found), method_line(found))
    return 0


def _json(cost: NodeCost) -> dict[str, Any]:
    place = {"at": cost.node.label, "inside": scope_name(cost.node.scope), "op": cost.node.op}
    return place | {"macs": cost.macs, "weights": cost.weights, "seconds": cost.seconds, "runs": cost.runs}

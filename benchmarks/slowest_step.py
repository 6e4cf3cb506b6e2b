"""`slowest_step.py MODEL` prints the CPU milliseconds of steps, from the request until the screen can be painted.

One line each for the median rewrite, the slowest, and the slowest hand edit. Undoing counts as a step.
A long preview follows the step's picture, so the last line has the longest time until a preview's lines are made.
"""

import gc
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from rich.console import Console

from graphedit.cli.main import GC_THRESHOLDS
from graphedit.graph.errors import UserError
from graphedit.graph.io.files import load
from graphedit.graph.manual_edits.base import HandEdit, unique_name
from graphedit.graph.manual_edits.kinds import HAND_EDITS
from graphedit.session.index import no_progress
from graphedit.session.session import Session
from graphedit.tui.state.capture import capture
from graphedit.tui.state.editor_state import EditorState

T = TypeVar("T")
PLACES = 3

gc.set_threshold(*GC_THRESHOLDS)
state, console = EditorState(Session(load(Path(sys.argv[1])), verify=False)), Console(width=62)


def spread(items: Sequence[T]) -> Sequence[T]:
    return items[:: max(len(items) // PLACES, 1)][:PLACES]


class Took(NamedTuple):
    """Milliseconds."""

    shown: float
    previewed: float
    name: str


def timed(action: Callable[[], object], name: str = "") -> Took:
    """As the driver goes about it. Afterwards the search catches up, as it does between two keys."""
    began = time.thread_time()
    action()
    console.render_lines((snapshot := capture(state, in_a_hurry=True)).tab.body)
    shown = time.thread_time()
    if snapshot.is_partial:
        console.render_lines(capture(state).tab.body)
    took = Took(1000 * (shown - began), 1000 * (time.thread_time() - began), name)
    while state.search_more(no_progress):
        pass
    capture(state)
    return took


def there_and_back(name: str, action: Callable[[], object]) -> list[Took]:
    return [timed(action, name), timed(partial(state.jump, 0), name)]


def edit(wish: HandEdit) -> None:
    state.stepped(state.session.edit_by_hand(wish))


timed(list)
rewrites, edits = list[Took](), list[Took]()
for rule, found in state.selection.listing.items():
    for match in spread([match for match in found.matches if not match.failed]):
        timed(partial(state.select, rule, match.root))
        rewrites += there_and_back(rule.name, partial(state.apply, False))
for node in spread([node for node in state.session.model.main.in_file_order() if node.op in ("Conv", "MatMul")]):
    timed(partial(state.navigation.go_to, node))
    for kind, *fields in (("rename-node", unique_name(node), "renamed"), ("insert", node.outputs[0], "Neg")):
        with suppress(UserError):
            edits += there_and_back(kind, partial(edit, HAND_EDITS[kind](*fields)))
with suppress(UserError):  # the dearest kind: each size that comes from the input is worked out again
    first = state.session.model.inputs()[0].name
    edits += there_and_back("renaming an input", partial(edit, HAND_EDITS["rename-tensor"](first, "renamed")))
print(f"{statistics.median(took.shown for took in rewrites):.0f} ms" if rewrites else "–")
for steps in (rewrites, edits):
    print("{0.shown:.0f} ms, {0.name}".format(max(steps)) if steps else "–")
last = max(rewrites + edits, key=lambda took: took.previewed, default=None)
print(f"{last.previewed:.0f} ms, {last.name}" if last else "–")

"""`slowest_step.py MODEL` prints the CPU milliseconds of steps, from the request until the screen can be painted.

One line each for the median rewrite, the slowest, the slowest hand edit, and a cut. Undoing counts as a step.
Then the longest wait for what follows a step's first picture, and for the preview in a hand edit's form.
"""

import gc
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from rich.console import Console

from graphedit.cli.main import GC_THRESHOLDS
from graphedit.draw.hand_edit import hand_edit_preview
from graphedit.graph.analysis.sizes import declared
from graphedit.graph.errors import UserError
from graphedit.graph.io.files import load
from graphedit.graph.manual_edits.base import HandEdit, unique_name
from graphedit.graph.manual_edits.kinds import HAND_EDITS
from graphedit.session.index import no_progress
from graphedit.session.session import Session
from graphedit.tui.state.capture import capture
from graphedit.tui.state.driver import collect_garbage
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
    complete: float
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
    collect_garbage()
    return took


def there_and_back(name: str, action: Callable[[], object]) -> list[Took]:
    return [timed(action, name), timed(partial(state.jump, 0), name)]


def rewrites() -> Iterator[Took]:
    for rule, found in state.selection.listing.items():
        for match in spread([match for match in found.matches if not match.failed]):
            timed(partial(state.select, rule, match.root))
            yield from there_and_back(rule.name, partial(state.apply, False))


def wishes() -> Iterator[HandEdit]:
    """Those at the first layer and at the input change every shape behind them."""
    model = state.session.model
    layers = [node for node in model.main.in_file_order() if node.op in ("Conv", "MatMul")]
    for node in spread(layers):
        timed(partial(state.navigation.go_to, node))
        name, tensor = unique_name(node), node.outputs[0]
        yield HAND_EDITS["rename-node"](name, "renamed")
        yield HAND_EDITS["rename-tensor"](tensor, "renamed")
        yield HAND_EDITS["insert"](tensor, "Neg")
        yield HAND_EDITS["add-output"](tensor)
        yield HAND_EDITS["set-attribute"](name, "pads", str([pad + 16 for pad in node.attribute("pads", [])]))
        yield HAND_EDITS["cut"](tensor)
        yield HAND_EDITS["cut"]("", tensor)
    for entry in model.inputs()[:1]:
        yield HAND_EDITS["rename-tensor"](entry.name, "renamed")
        shape = declared(entry.proto.type).shape or ()
        sizes = [dim if isinstance(dim, int) else 1 if axis == 0 else 32 for axis, dim in enumerate(shape)]
        yield HAND_EDITS["set-input"](entry.name, str(sizes))


def hand_edits(forms: list[float]) -> Iterator[Took]:
    """Each has been previewed in its form, as it always has on screen."""
    for wish in wishes():
        with suppress(UserError):
            began = time.thread_time()
            console.render_lines(hand_edit_preview(state.session, wish))
            forms.append(1000 * (time.thread_time() - began))
            yield from there_and_back(wish.kind, lambda wish=wish: state.stepped(state.session.edit_by_hand(wish)))


def slowest(steps: Iterable[Took]) -> str:
    return f"{took.shown:.0f} ms, {took.name}" if (took := max(steps, default=None)) else "–"


rewritten, edited, forms = list[Took](), list[Took](), list[float]()
for _view in ("node by node", "overview"):
    timed(list)
    rewritten += rewrites()
    edited += hand_edits(forms)
    state.navigation.toggle_overview(no_progress)
print(f"{statistics.median(took.shown for took in rewritten):.0f} ms" if rewritten else "–")
print(slowest(rewritten))
print(slowest(took for took in edited if took.name != "cut"))
print(slowest(took for took in edited if took.name == "cut").removesuffix(", cut"))
for times in ([took.complete for took in rewritten + edited], forms):
    print(f"{max(times):.0f} ms" if times else "–")
